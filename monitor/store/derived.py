"""Early estimates and drift, which each run works out afresh from the counts."""

from collections.abc import Collection, Sequence
from datetime import date

import sqlalchemy as sa

from monitor.results.slices import Slice
from monitor.results.status import Drift, EarlyEstimate
from monitor.stats.intervals import Estimate
from monitor.store.rows import among, from_row, to_row
from monitor.store.tables import drift, estimates


def save_estimates(connection: sa.Connection, model: str, found: Sequence[EarlyEstimate]) -> None:
    connection.execute(estimates.delete().where(estimates.c.model == model))
    if rows := [to_row(estimates, e, model=model, **e.estimate.by_field()) for e in found]:
        connection.execute(estimates.insert(), rows)


def load_estimates(
    connection: sa.Connection,
    model: str,
    only_slices: Collection[Slice] | None = None,
    since: date = date.min,
    until: date = date.max,
) -> list[EarlyEstimate]:
    """Of the windows that start from `since` to `until`."""
    query = sa.select(estimates).where(estimates.c.model == model, among(estimates, only_slices))
    rows = connection.execute(query.where(estimates.c.window_start.between(since, until)))
    found = [from_row(EarlyEstimate, row, estimate=from_row(Estimate, row)) for row in rows]
    return sorted(found, key=lambda e: (e.window_start, e.slice, e.metric))


def save_drift(connection: sa.Connection, model: str, found: Sequence[Drift], since: date) -> None:
    """Replace the figures of the windows that start on or after `since`."""
    connection.execute(drift.delete().where(drift.c.model == model, drift.c.window_start >= since))
    if rows := [to_row(drift, d, model=model) for d in found if d.window_start >= since]:
        connection.execute(drift.insert(), rows)


def load_drift(
    connection: sa.Connection, model: str, since: date, only_slices: Collection[Slice] | None = None
) -> list[Drift]:
    query = sa.select(drift).where(drift.c.model == model, drift.c.window_start >= since)
    query = query.where(among(drift, only_slices))
    found = [from_row(Drift, row) for row in connection.execute(query)]
    return sorted(found, key=lambda d: (d.window_start, d.slice, d.feature))
