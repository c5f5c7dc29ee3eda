"""Early estimates and drift, which each run works out afresh from the tallies."""

from collections.abc import Sequence
from datetime import date

import sqlalchemy as sa

from monitor.results.judgement import Drift, EarlyEstimate
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate
from monitor.store.periods import ESTIMATE_FIELDS, estimate_columns
from monitor.store.tables import drift, estimates

_DRIFT_FIELDS = (
    "window_start",
    "window_end",
    "feature",
    "psi",
    "p_value",
    "drifted",
    "missing_share",
    "reference_missing_share",
    "summary",
)


def slice_columns(key: Slice) -> dict[str, str]:
    return {"dimension": key.dimension, "group_name": key.group}


def save_estimates(connection: sa.Connection, model: str, found: Sequence[EarlyEstimate]) -> None:
    connection.execute(estimates.delete().where(estimates.c.model == model))
    rows = [
        {"model": model, "window_start": e.window_start, "metric": e.metric, "basis": e.basis}
        | slice_columns(e.slice)
        | estimate_columns(e.estimate)
        for e in found
    ]
    if rows:
        connection.execute(estimates.insert(), rows)


def load_estimates(connection: sa.Connection, model: str) -> list[EarlyEstimate]:
    found = [
        EarlyEstimate(
            row.window_start,
            Slice(row.dimension, row.group_name),
            row.metric,
            row.basis,
            Estimate(*(getattr(row, name) for name in ESTIMATE_FIELDS)),
        )
        for row in connection.execute(sa.select(estimates).where(estimates.c.model == model))
    ]
    return sorted(found, key=lambda e: (e.window_start, e.slice, e.metric))


def save_drift(connection: sa.Connection, model: str, found: Sequence[Drift], since: date) -> None:
    """Replace the figures of the windows that start on or after `since`."""
    connection.execute(drift.delete().where(drift.c.model == model, drift.c.window_start >= since))
    rows = [
        {"model": model, "row_count": d.rows, **slice_columns(d.slice)}
        | {name: getattr(d, name) for name in _DRIFT_FIELDS}
        for d in found
        if d.window_start >= since
    ]
    if rows:
        connection.execute(drift.insert(), rows)


def load_drift(connection: sa.Connection, model: str, since: date) -> list[Drift]:
    query = sa.select(drift).where(drift.c.model == model, drift.c.window_start >= since)
    found = [
        Drift(
            slice=Slice(row.dimension, row.group_name),
            rows=row.row_count,
            **{name: getattr(row, name) for name in _DRIFT_FIELDS},
        )
        for row in connection.execute(query)
    ]
    return sorted(found, key=lambda d: (d.window_start, d.slice, d.feature))
