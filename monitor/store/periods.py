"""Windows and pools, and their revisions."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date
from typing import Any

import sqlalchemy as sa

from monitor.results.advice import Advice
from monitor.results.periods import Finding, Period, SiteFinding, SliceResult, VersionDay
from monitor.results.slices import Nest, Slice
from monitor.stats.curves import Curves
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS
from monitor.store import drafts
from monitor.store.encoding import from_json, pack_counts, to_json, unpack_counts
from monitor.store.tables import metrics, periods, slices

PeriodKey = tuple[str, date, date]
Condition = sa.ColumnElement[bool]

_METRIC_ORDER = {name: position for position, name in enumerate(METRICS)}


@dataclass(frozen=True)
class _Details:
    """The parts of a period that no query looks into. A new field needs a default."""

    findings: tuple[Finding, ...] = ()
    advice: Advice | None = None
    site_findings: tuple[SiteFinding, ...] = ()
    held_sites: tuple[str, ...] = ()
    site_thresholds: tuple[tuple[str, float | None], ...] = ()
    versions: tuple[VersionDay, ...] = ()
    funnel: tuple[tuple[str, int], ...] = ()
    nests: tuple[Nest, ...] = ()
    site_scores: tuple[tuple[str | None, int], ...] = ()


def key_of(period: Period) -> PeriodKey:
    return period.kind, period.start, period.end


def newest(model: str) -> Condition:
    """The last revision of every period that the model has ever had."""
    every = periods.alias()
    return periods.c.id.in_(
        sa.select(sa.func.max(every.c.id))
        .where(every.c.model == model)
        .group_by(every.c.kind, every.c.window_start, every.c.window_end)
    )


def current(model: str) -> Condition:
    """The periods that the model's last run stands by."""
    return (periods.c.model == model) & periods.c.is_current


def load_periods(
    connection: sa.Connection,
    which: Condition,
    only_metrics: Collection[str] | None = None,
    counts: bool = False,
    curves: bool = False,
) -> list[Period]:
    """Oldest first."""
    ids = sa.select(periods.c.id).where(which)
    measured: dict[tuple[int, int], dict[str, Estimate]] = defaultdict(dict)
    query = sa.select(metrics).where(metrics.c.period_id.in_(ids))
    if only_metrics is not None:
        query = query.where(metrics.c.metric.in_(only_metrics))
    rows = sorted(connection.execute(query), key=lambda row: _METRIC_ORDER.get(row[2], 0))
    for period_id, position, metric, *estimate in rows:
        measured[period_id, position][metric] = Estimate(*estimate)

    results: dict[int, dict[Slice, SliceResult]] = defaultdict(dict)
    withheld: dict[int, set[Slice]] = defaultdict(set)
    columns = [c if curves or c.name != "curves" else sa.null() for c in slices.c]
    query = sa.select(*columns).where(slices.c.period_id.in_(ids)).order_by(slices.c.position)
    for row in connection.execute(query):
        period_id, position, dimension, group, n, labelled, positives, support, hidden, drawn = row
        key = Slice(dimension, group)
        results[period_id][key] = SliceResult(
            n, labelled, positives, support, measured[period_id, position],
            drawn and from_json(Curves, drawn),
        )  # fmt: skip
        if hidden:
            withheld[period_id].add(key)

    wanted = [column for column in periods.c if counts or column.name != "tally"]
    query = sa.select(*wanted).where(which).order_by(periods.c.window_start, periods.c.id)
    return [
        Period(
            row.kind,
            row.window_start,
            row.window_end,
            row.status,
            row.threshold,
            results[row.id],
            frozenset(withheld[row.id]),
            counts=unpack_counts(row.tally) if counts and row.tally else None,
            fingerprint=row.fingerprint,
            **vars(from_json(_Details, row.details)),
        )
        for row in connection.execute(query)
    ]


def save_periods(
    connection: sa.Connection,
    model: str,
    run_id: int,
    measured: Iterable[Period],
    standing: Sequence[Period],
) -> list[Period]:
    """Store what was `measured`, and make `standing` the current set. Returns what was revised."""
    c = periods.c
    query = sa.select(c.kind, c.window_start, c.window_end, c.id, c.revision, c.digest)
    stored = {tuple(row[:3]): row for row in connection.execute(query.where(newest(model)))}
    ids = {key: row.id for key, row in stored.items()}
    revised = []
    for period in measured:
        before, digest = stored.get(key_of(period)), _digest(period)
        inputs = {
            "fingerprint": period.fingerprint,
            "tally": period.counts and pack_counts(period.counts),
        }
        if before and drafts.unmarked(before.digest) == digest:
            # A label that arrives early changes the tally, but no figure anyone has been given.
            connection.execute(periods.update().where(c.id == before.id).values(inputs))
            continue
        if before is None:
            revision = 1
        elif drafts.is_replaced_by(before.digest, period):
            _delete(connection, before.id)
            revision = before.revision
        else:
            connection.execute(periods.update().where(c.id == before.id).values(tally=None))
            revision = before.revision + 1
        ids[key_of(period)] = _insert(
            connection,
            period,
            model=model,
            revision=revision,
            run_id=run_id,
            digest=drafts.marked(digest, period),
            **inputs,
        )
        revised.append(period)

    wanted = {ids[key_of(period)] for period in standing}
    marked = set(connection.scalars(sa.select(c.id).where(current(model))))
    for changed, is_current in ((marked - wanted, False), (wanted - marked, True)):
        connection.execute(periods.update().where(c.id.in_(changed)).values(is_current=is_current))
    return revised


def _details(period: Period) -> str:
    values = {field.name: getattr(period, field.name) for field in fields(_Details)}
    return to_json(_Details, _Details(**values))


def _digest(period: Period) -> str:
    shown = (period.status, period.threshold, period.slices, sorted(period.withheld))
    return hashlib.blake2b(f"{shown}{_details(period)}".encode(), digest_size=16).hexdigest()


def _delete(connection: sa.Connection, period_id: int) -> None:
    for table in (metrics, slices):
        connection.execute(table.delete().where(table.c.period_id == period_id))
    connection.execute(periods.delete().where(periods.c.id == period_id))


def _insert(connection: sa.Connection, period: Period, **columns: Any) -> int:
    statement = periods.insert().values(
        kind=period.kind,
        window_start=period.start,
        window_end=period.end,
        status=period.status,
        threshold=period.threshold,
        details=_details(period),
        is_current=False,
        **columns,
    )
    period_id: int = connection.execute(statement.returning(periods.c.id)).scalar_one()
    slice_rows, metric_rows = [], []
    for position, (key, result) in enumerate(period.slices.items()):
        place = {"period_id": period_id, "position": position}
        slice_rows.append(
            {
                **place,
                "dimension": key.dimension,
                "group_name": key.group,
                "predictions": result.predictions,
                "labelled": result.labelled,
                "positives": result.positives,
                "support": result.support,
                "withheld": key in period.withheld,
                "curves": result.curves and to_json(Curves, result.curves),
            }
        )
        for name, estimate in result.metrics.items():
            metric_rows.append({**place, "metric": name, **estimate.by_field()})
    if slice_rows:
        connection.execute(slices.insert(), slice_rows)
        connection.execute(metrics.insert(), metric_rows)
    return period_id
