"""A window's rows, counted by the bins of each input and of each two inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from monitor.config.model import Model
from monitor.ingest.rows import as_probability, exempt_rows, had_care, without_outcomes
from monitor.measure.bins import bin_of, feature_roles, is_countable, score_bands
from monitor.measure.newcomers import without_newcomers
from monitor.measure.weights import row_weights
from monitor.results.counts import ReferenceProfile, WindowCounts
from monitor.results.joint import CLASSES, Sums, tables_of
from monitor.results.slices import Partition
from monitor.stats.logistic import expit
from monitor.stats.sample import UNKNOWN, Bools, Floats, Ints

_ROWS_AT_ONCE = 20_000  # which bounds the memory that a large window takes
_STEP = 2.0**-10  # that sums are rounded to, so that they pack small


def with_joint_counts(
    counts: WindowCounts,
    frame: pd.DataFrame,
    partitions: Sequence[Partition],
    model: Model,
    profile: ReferenceProfile | None,
    mature: bool,
    held: Bools | None = None,
) -> WindowCounts:
    """New sites and groups are left out, as are the outcomes of the rows that are `held`."""
    roles = feature_roles(model)
    # The profile of a purged reference may be older than the config's list of inputs.
    if not (
        profile
        and profile.joint
        and all(is_countable(n, profile.bins, roles) for n in profile.bins)
    ):
        return counts
    frame = frame if held is None else without_outcomes(frame, held)
    if kept := without_newcomers(partitions, profile):
        frame = frame[kept[0]]
    bins = {name: bin_of(frame[roles[name]], one) for name, one in profile.columns.items()}
    paired = list(profile.joint.paired)
    values = np.column_stack(_row_values(frame, model, profile, mature))
    return replace(
        counts,
        joint=_summed(values, bins, profile.sizes, paired),
        joint_key=profile.joint_key,
        paired=paired,
        relations=_relations(bins, profile, model.site),
    )


def _relations(
    bins: Mapping[str, Ints], profile: ReferenceProfile, site: str | None
) -> Ints | None:
    assert profile.joint
    if not profile.joint.related:
        return None
    classes = {name: np.array(of_bin)[bins[name]] for name, of_bin in profile.joint.classes.items()}
    sites, start = (profile.sizes[site], bins[site] * np.intp(CLASSES**2)) if site else (1, 0)
    tables = [
        np.bincount(start + classes[a] * CLASSES + classes[b], minlength=sites * CLASSES**2)
        for a, b in profile.joint.related
    ]
    return np.stack([table.reshape(sites, CLASSES, CLASSES) for table in tables], axis=1)


def _summed(
    values: Floats, bins: Mapping[str, Ints], sizes: Mapping[str, int], paired: Sequence[str]
) -> Floats:
    """From `values` by row and field to their sums by field and cell."""
    tables = list(tables_of(sizes, paired))
    sums = np.zeros((tables[-1][1].stop, values.shape[1]))
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        cells = np.empty((len(tables), len(values[rows])), np.int32)
        for cell, ((first, *second), place) in zip(cells, tables, strict=True):
            cell[:] = bins[first][rows]
            for name in second:
                cell *= sizes[name]
                cell += bins[name][rows]
            cell += place.start
        # One column for each row, with a 1 in each of the cells that the row falls in.
        starts = np.arange(0, cells.size + 1, len(tables), dtype=np.int32)
        shape = len(sums), cells.shape[1]
        sums += (
            sparse.csc_array((np.ones(cells.size), cells.T.ravel(), starts), shape) @ values[rows]
        )
    return np.asarray(np.round(sums.T / _STEP) * _STEP)


def _row_values(frame: pd.DataFrame, model: Model, profile: ReferenceProfile, mature: bool) -> Sums:
    """In a window that is not `mature`, a row with no label counts as having no event so far."""
    assert profile.joint
    score, outcome = frame["score"].to_numpy(), frame["outcome"].to_numpy()
    exempt = exempt_rows(frame)
    is_due = outcome != UNKNOWN if mature else exempt is None or ~exempt
    counted = ~had_care(frame) & is_due
    event = counted & (outcome == 1)
    place = np.array(profile.joint.log_odds)[
        score_bands(score, model.score_kind, profile.rank_edges)
    ]
    risk = expit(place) * counted
    weight = counted * (row_weights(frame) if mature else 1.0)
    predicted = as_probability(score, model.risk_kind) if model.predicts_risk else None
    waited = (frame["known"].to_numpy() - frame["time"].to_numpy()) / np.timedelta64(1, "D")
    patient = pd.factorize(frame["subject"].to_numpy())[0]
    return Sums(
        made=np.ones(len(frame)),
        patients=1 / np.bincount(patient)[patient],
        rows=counted * 1.0,
        events=event * 1.0,
        expected=risk,
        places=risk * place,
        place_squares=risk * place**2,
        event_places=event * place,
        delays=event * np.nan_to_num(waited).clip(0, 2 * model.horizon.days + 1).round(),
        weight=weight,
        observed=weight * event,
        weight_squares=weight**2 * event,
        caught=weight * event * frame["flagged"].to_numpy(),
        predicted=weight * (risk if predicted is None else predicted),
    )
