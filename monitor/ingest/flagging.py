"""The flagging policy: which predictions count as flagged, for every command and output."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from monitor.config.model import TIER_COLUMN, Model
from monitor.config.policy import FlagPolicy, Top
from monitor.ingest.rows import content_hashes, local_days, sites_of
from monitor.results.calendar import Calendar
from monitor.sources.opening import group_role
from monitor.sources.times import instant
from monitor.stats.sample import UNKNOWN, Bools, Floats

_DISAGREEMENT = 0.02  # of the rows that either flags, past which a threshold is contradicted


class StatedThresholds(NamedTuple):
    common: float | None
    by_site: tuple[tuple[str, float | None], ...]  # only if they differ


def flag_rows(frame: pd.DataFrame, model: Model) -> Bools:
    """Adds `flagged`, `threshold` (NaN where there is none) and any tier. A recorded flag wins.

    Returns the rows that the policy can decide. The frame must hold whole days, without repeats.
    """
    thresholds, (flagged, decided) = np.full(len(frame), np.nan), np.zeros((2, len(frame)), bool)
    for policy, rows in _policies(frame, model):
        part = frame if rows.all() else frame[rows]
        thresholds[rows], flagged[rows] = apply_policy(part, model, policy)
        decided[rows] = bool(policy.top) | ~np.isnan(thresholds[rows])
    frame["threshold"], frame["flagged"] = thresholds, flagged
    if "flag" in frame:
        frame["flagged"] = frame["flagged"].where(frame["flag"] == UNKNOWN, frame["flag"] == 1)
    if model.tiers:
        tier = np.searchsorted(sorted(model.tiers.values()), frame["score"], side="right")
        frame[group_role(TIER_COLUMN)] = pd.Categorical.from_codes(tier, pd.Index(model.tier_names))
    return decided


def _policies(frame: pd.DataFrame, model: Model) -> Iterator[tuple[FlagPolicy, Bools]]:
    days = [change.date for change in model.changes if change.is_of_policy]
    starts = np.array([instant(Calendar.of(model).midnight(day)) for day in days], "datetime64[us]")
    which = np.searchsorted(starts, frame["time"].to_numpy(), side="right")
    for number, day in enumerate([date.min, *days]):
        if (rows := which == number).any():
            yield model.policy_on(day), rows


def has_policy_changed(frame: pd.DataFrame, model: Model, today: date) -> bool:
    """For any of these rows, since it was scored."""
    now = model.policy_on(today)
    return any(
        then.at(site) != now.at(site)
        for then, rows in _policies(frame, model)
        for site in set(sites_of(frame[rows], model))
    )


def apply_policy(frame: pd.DataFrame, model: Model, policy: FlagPolicy) -> tuple[Floats, Bools]:
    """Each row's threshold, and whether it is flagged."""
    thresholds = np.full(len(frame), np.nan if policy.threshold is None else policy.threshold)
    if policy.top:
        return np.full(len(frame), np.nan), _on_the_list(frame, model, policy.top)
    if policy.site_thresholds:
        own = sites_of(frame, model).map(dict(policy.site_thresholds)).to_numpy(float)
        thresholds = np.where(np.isnan(own), thresholds, own)
    return thresholds, frame["score"].to_numpy() >= thresholds


def _on_the_list(frame: pd.DataFrame, model: Model, top: Top) -> Bools:
    """A tie goes to the earlier prediction, and then by a hash of who it is about."""
    days = local_days(frame, model.zone).astype(int)
    lists = (days + 3) // 7 if top.per == "week" else days  # day 0 was a Thursday
    who = content_hashes(frame[[r for r in ("id", "episode", "subject", "time") if r in frame]])
    order = np.lexsort((who, frame["time"], -frame["score"].to_numpy()))
    sites = pd.factorize(sites_of(frame, model))[0]
    place = np.empty(len(frame), int)
    place[order] = pd.Series(order).groupby([sites[order], lists[order]]).cumcount()
    return place < top.count


def contradicted_sites(frame: pd.DataFrame, model: Model) -> dict[str, float]:
    """Where recorded flags do not follow the threshold: the share of flags on which they differ."""
    if not model.predictions.flag:
        return {}
    # A score that equals the threshold may have been rounded up to it.
    rows = frame[frame["threshold"].notna() & (frame["score"] != frame["threshold"])]
    by_score = rows["score"] >= rows["threshold"]
    counts = pd.DataFrame({"odd": by_score != rows["flagged"], "any": by_score | rows["flagged"]})
    sums = counts.groupby(sites_of(rows, model).fillna("")).sum()
    share = sums["odd"] / sums["any"]
    return {str(site): float(n) for site, n in share[share > _DISAGREEMENT].items()}


def stated_thresholds(frame: pd.DataFrame, model: Model, day: date) -> StatedThresholds:
    """Those of that day which may be printed beside these rows."""
    policy, wrong = model.policy_on(day), contradicted_sites(frame, model)
    sites = sorted(site or "" for site in sites_of(frame, model).unique()) or [""]
    each = {site: None if site in wrong else policy.threshold_at(site) for site in sites}
    if len(distinct := set(each.values())) == 1:
        return StatedThresholds(distinct.pop(), ())
    return StatedThresholds(None, tuple(each.items()))
