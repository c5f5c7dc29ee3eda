"""Windows and pools, and their revisions."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any

import sqlalchemy as sa

from monitor.results.advice import Advice
from monitor.results.patients import Patients
from monitor.results.periods import Finding, Period, SiteFinding, SliceResult, VersionDay
from monitor.results.slices import Nest, Slice
from monitor.stats.curves import Curves
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS
from monitor.store import drafts
from monitor.store.encoding import from_json, pack_counts, to_json, unpack_counts
from monitor.store.rows import among
from monitor.store.tables import metrics, periods, slices

PeriodKey = tuple[str, date, date]
Condition = sa.ColumnElement[bool]

_MARKS = ("withheld", "blurred", "unnamed")  # each is a column of slices, and a set in a period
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


def named_slices(connection: sa.Connection, model: str) -> list[Slice]:
    """Of all the model's history, but for those whose names may not be shown."""
    query = sa.select(slices.c.dimension, slices.c.group_name).join(periods).distinct()
    return [
        Slice(*row) for row in connection.execute(query.where(current(model), ~slices.c.unnamed))
    ]


def load_periods(
    connection: sa.Connection,
    which: Condition,
    only_metrics: Collection[str] | None = None,
    counts: bool = False,
    curves: bool = False,
    exact: bool = False,
    only_slices: Collection[Slice] | None = None,
) -> list[Period]:
    """Oldest first. The figures are the published ones, unless they are asked for `exact`."""
    ids = sa.select(periods.c.id).where(which)
    measured: dict[tuple[int, int], dict[str, Estimate]] = defaultdict(dict)
    chosen = slices.c.period_id.in_(ids) & among(slices, only_slices)
    query = sa.select(metrics).where(metrics.c.period_id.in_(ids))
    if only_slices is not None:
        places = sa.select(slices.c.period_id, slices.c.position).where(chosen)
        query = sa.select(metrics).where(
            sa.tuple_(metrics.c.period_id, metrics.c.position).in_(places)
        )
    if only_metrics is not None:
        query = query.where(metrics.c.metric.in_(only_metrics))
    rows = sorted(connection.execute(query), key=lambda row: _METRIC_ORDER.get(row[2], 0))
    for period_id, position, metric, *estimate in rows:
        measured[period_id, position][metric] = Estimate(*estimate)

    results: dict[int, dict[Slice, SliceResult]] = defaultdict(dict)
    marked: dict[tuple[int, str], set[Slice]] = defaultdict(set)
    unread = {"curves": not curves, "exact": not exact, "patients": not exact}
    columns = [sa.null().label(c.name) if unread.get(c.name) else c for c in slices.c]
    query = sa.select(*columns).where(chosen).order_by(slices.c.position)
    for row in connection.execute(query):
        key = Slice(row.dimension, row.group_name)
        results[row.period_id][key] = _result(row, measured[row.period_id, row.position], curves)
        for mark in _MARKS:
            if getattr(row, mark):
                marked[row.period_id, mark].add(key)

    wanted = [column for column in periods.c if counts or column.name != "counts"]
    query = sa.select(*wanted).where(which).order_by(periods.c.window_start, periods.c.id)
    return [
        Period(
            row.kind,
            row.window_start,
            row.window_end,
            row.status,
            row.threshold,
            results[row.id],
            counts=unpack_counts(row.counts) if counts and row.counts else None,
            fingerprint=row.fingerprint,
            **{mark: frozenset(marked[row.id, mark]) for mark in _MARKS},  # type: ignore[arg-type]
            **_loaded_details(row, exact),
        )
        for row in connection.execute(query)
    ]


def load_counts(connection: sa.Connection, model: str) -> list[Period]:
    """The mature windows with their counts, and no metric."""
    which = current(model) & (periods.c.kind == "window") & (periods.c.status == "mature")
    return load_periods(connection, which, only_metrics=(), counts=True, exact=True)


def _result(row: sa.Row[Any], metrics: dict[str, Estimate], curves: bool) -> SliceResult:
    if row.exact:
        result = from_json(SliceResult, row.exact)
        wanted = {name: figure for name, figure in result.metrics.items() if name in metrics}
        return replace(result, metrics=wanted, curves=result.curves if curves else None)
    return SliceResult(
        row.predictions, row.labelled, row.positives, row.support, metrics,
        row.curves and from_json(Curves, row.curves),
        row.patients and from_json(Patients, row.patients),
    )  # fmt: skip


def _loaded_details(row: sa.Row[Any], exact: bool) -> dict[str, Any]:
    details = vars(from_json(_Details, row.details))
    if row.published_advice and not exact:
        return details | {"advice": from_json(Advice, row.published_advice)}
    return details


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
            "counts": period.counts and pack_counts(period.counts),
        }
        if before and drafts.unmarked(before.digest) == digest:
            # A label that arrives early changes the counts, but no figure anyone has been given.
            connection.execute(periods.update().where(c.id == before.id).values(inputs))
            continue
        if before is None:
            revision = 1
        elif drafts.is_replaced_by(before.digest, period):
            _delete(connection, before.id)
            revision = before.revision
        else:
            connection.execute(periods.update().where(c.id == before.id).values(counts=None))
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
    shown = (period.status, period.threshold, period.slices)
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
    _insert_slices(connection, period_id, period, period)
    return period_id


def replace_published(
    connection: sa.Connection, period_id: int, exact: Period, published: Period, mask: str
) -> None:
    for table in (metrics, slices):
        connection.execute(table.delete().where(table.c.period_id == period_id))
    _insert_slices(connection, period_id, exact, published)
    advice = published.advice and to_json(Advice, published.advice)
    update = periods.update().where(periods.c.id == period_id)
    connection.execute(update.values(mask=mask, published_advice=advice))


def _insert_slices(
    connection: sa.Connection, period_id: int, exact: Period, published: Period
) -> None:
    slice_rows, metric_rows = [], []
    for position, (key, result) in enumerate(published.slices.items()):
        place, true = {"period_id": period_id, "position": position}, exact.slices[key]
        is_exact = result.metrics == true.metrics
        slice_rows.append(
            {
                **place,
                "dimension": key.dimension,
                "group_name": key.group,
                "predictions": result.predictions,
                "labelled": result.labelled,
                "positives": result.positives,
                "support": result.support,
                "curves": result.curves and to_json(Curves, result.curves),
                **{mark: key in getattr(published, mark) for mark in _MARKS},
                "exact": None if is_exact else to_json(SliceResult, true),
                "patients": true.patients and to_json(Patients, true.patients),
            }
        )
        for name, estimate in result.metrics.items():
            metric_rows.append({**place, "metric": name, **estimate.by_field()})
    if slice_rows:
        connection.execute(slices.insert(), slice_rows)
        connection.execute(metrics.insert(), metric_rows)
