"""Rows whose labels are due, with a weight for each label where some never come.

There are two such cases, and every figure allows for both through the one `weight` column: labels
that are sampled, and patients who are lost to follow-up.
"""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

from monitor.config.model import Model, ScoreKind
from monitor.ingest.rows import exempt_rows, to_sample
from monitor.ingest.table import TableSpec
from monitor.results.calendar import DAY
from monitor.sources.opening import group_role
from monitor.stats.sample import UNKNOWN, Bools, Floats, Ints, Sample
from monitor.stats.weights import (
    at_one_sided_sites,
    follow_up_weights,
    is_sampled,
    sampling_weights,
)


def weigh(frame: pd.DataFrame, model: Model, held: Bools | None = None) -> pd.DataFrame:
    """The rows of a window or a pool, once its labels are due.

    With equal weights they come back as they are. Otherwise they gain `weight`, and `one_sided` if
    labels are sampled, and `lost_to_follow_up` if patients are lost, who then have no outcome.
    Rows that are `held` get no weight.
    """
    due = np.ones(len(frame), bool) if held is None else ~held
    if (exempt := exempt_rows(frame)) is not None:
        due = due & ~exempt
    if "followed_days" in frame:
        frame = _for_the_lost(frame, due, _sites(frame, model.site), model.horizon)
    return _for_the_sampled(frame, due, _sites(frame, model.site)) if model.labels.value else frame


def weigh_table(frame: pd.DataFrame, spec: TableSpec) -> pd.DataFrame:
    """As `weigh`. A table names no site, so that is a subgroup called "site", if there is one."""
    if spec.stays:  # its outcomes are events, so none is a sample
        return frame
    site = next((name for name in spec.dimensions if name.casefold() == "site"), None)
    return _for_the_sampled(frame, np.ones(len(frame), bool), _sites(frame, site))


def _for_the_sampled(frame: pd.DataFrame, due: Bools, site: Ints) -> pd.DataFrame:
    outcome, flagged = frame["outcome"].to_numpy(), frame["flagged"].to_numpy()
    due = due & ~lost_rows(frame)
    is_labelled = outcome[due] != UNKNOWN
    if is_labelled.all():
        return frame
    arms = flagged[due], site[due]
    if not is_sampled(outcome[due], *arms):
        return frame
    weight, one_sided = row_weights(frame) * due, np.zeros(len(frame), bool)
    weight[due] *= sampling_weights(is_labelled, *arms)
    one_sided[due] = at_one_sided_sites(is_labelled, *arms)
    return frame.assign(weight=weight, one_sided=one_sided)


def lost_rows(frame: pd.DataFrame) -> Bools:
    is_marked = "lost_to_follow_up" in frame
    return frame["lost_to_follow_up"].to_numpy() if is_marked else np.zeros(len(frame), bool)


def row_weights(frame: pd.DataFrame) -> Floats:
    """Usually 1. It is 0 for a row that has no outcome, or whose site labels one arm only."""
    weights = own_weights(frame)
    return weights * ~frame["one_sided"].to_numpy() if "one_sided" in frame else weights


def own_weights(frame: pd.DataFrame) -> Floats:
    """As `row_weights`, for a figure of one arm, to which a one-sided site does add."""
    weight = frame["weight"].to_numpy() if "weight" in frame else 1.0
    return np.where(frame["outcome"].to_numpy() == UNKNOWN, 0.0, weight)


def weighted_sample(
    frame: pd.DataFrame, kind: ScoreKind, has_score: bool, label_lag: timedelta | None = None
) -> Sample:
    sample = to_sample(frame, kind, label_lag)
    sample = sample if has_score else replace(sample, unscored=np.ones(len(frame), bool))
    if "weight" not in frame:
        return sample
    return replace(
        sample,
        weight=row_weights(frame),
        lost=lost_rows(frame) if "lost_to_follow_up" in frame else None,
        one_sided=frame["one_sided"].to_numpy() if "one_sided" in frame else None,
    )


def _sites(frame: pd.DataFrame, site: str | None) -> Ints:
    if site is None:
        return np.zeros(len(frame), int)
    return np.asarray(frame[group_role(site)].cat.codes.to_numpy().astype(int) + 1)


def _for_the_lost(frame: pd.DataFrame, due: Bools, site: Ints, horizon: timedelta) -> pd.DataFrame:
    outcome, days = frame["outcome"].to_numpy(), frame["followed_days"].to_numpy()
    is_lost = due & (outcome != 1) & (days < horizon / DAY)
    if not is_lost.any():
        return frame
    until = np.minimum(days / (horizon / DAY), 1)
    if not (due & (outcome == 0) & ~is_lost).any():
        # No one is known to have been spared, so the events alone would stand for everyone.
        is_lost = due
    # Those at high risk may be lost sooner, and each site keeps track in its own way.
    arm = frame["flagged"].to_numpy()[due].astype(int)
    weight = np.zeros(len(frame))
    weight[due] = follow_up_weights(until[due], is_lost[due], [arm, 2 * site[due] + arm])
    outcome = np.where(is_lost, UNKNOWN, outcome).astype(np.int8)
    return frame.assign(outcome=outcome, weight=weight, lost_to_follow_up=is_lost)
