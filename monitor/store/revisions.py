"""Figures of mature windows that have changed since people were last told them."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

import sqlalchemy as sa

from monitor.disclosure.small_slices import shown
from monitor.results.periods import Period, SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.store.periods import current, load_periods
from monitor.store.tables import periods, reports, runs

REVISED_METRICS = ("predictions", "recall", "precision", "roc_auc", "observed_expected")
_WITHOUT_A_REPORT = timedelta(days=7)


@dataclass(frozen=True)
class Revision:
    """One slice of one window, as it stood at `since` and as it stands now."""

    since: datetime
    start: date
    end: date
    slice: Slice
    before: SliceResult
    after: SliceResult


def load_revisions(
    connection: sa.Connection, model: str, as_of: datetime, key: Slice = OVERALL
) -> list[Revision]:
    """Newest window first. A window that has only matured since then is new, not revised.

    A subgroup has none, since one late label would show in every group that its patient is in.
    """
    if key.dimension not in (OVERALL.dimension, "site"):
        return []
    since = _last_told(connection, model, as_of, key)
    c, old = periods.c, periods.alias()
    told = (
        sa.select(sa.func.max(old.c.id))
        .join(runs, runs.c.id == old.c.run_id)
        .where(old.c.model == model, old.c.kind == "window", runs.c.as_of <= since)
        .group_by(old.c.window_start, old.c.window_end)
    )
    replaced = c.id.in_(told) & ~c.is_current & (c.status == "mature")
    before = {(p.start, p.end): p for p in load_periods(connection, replaced, REVISED_METRICS)}
    starts = [start for start, _ in before]
    standing = current(model) & (c.kind == "window") & c.window_start.in_(starts)
    found = []
    for period in reversed(load_periods(connection, standing, REVISED_METRICS)):
        was, now = _shown(before.get((period.start, period.end)), key), _shown(period, key)
        if was and now and _figures(was) != _figures(now):
            found.append(Revision(since, period.start, period.end, key, was, now))
    return found


def _last_told(connection: sa.Connection, model: str, as_of: datetime, key: Slice) -> datetime:
    """A report of these very results is no baseline: it would hide what that report listed."""
    audiences = ["", key.group] if key.dimension == "site" else [""]
    sent = sa.select(reports.c.as_of).where(reports.c.model == model, reports.c.as_of < as_of)
    for audience in reversed(audiences):
        newest = sent.where(reports.c.audience == audience).order_by(reports.c.as_of.desc())
        moment: datetime | None = connection.scalar(newest.limit(1))
        if moment:
            return moment
    return as_of - _WITHOUT_A_REPORT


def _shown(period: Period | None, key: Slice) -> SliceResult | None:
    return shown(period).slices.get(key) if period and period.status == "mature" else None


def _figures(result: SliceResult) -> tuple[object, ...]:
    """Another machine or release may add up in another order, which revises nothing."""
    values = {name: e.value and round(e.value, 9) for name, e in result.metrics.items()}
    return result.positives, values
