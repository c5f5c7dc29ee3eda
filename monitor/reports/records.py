"""Results as flat records, which JSON, CSV, the API and data frames all share."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

from monitor.results.periods import Basis, Period
from monitor.results.slices import Slice
from monitor.results.snapshot import Snapshot
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS, Needs

Record = dict[str, Any]

METRIC_FIELDS = (
    "model", "window_start", "window_end", "status", "dimension", "group", "metric", "value",
    "ci_low", "ci_high", "method", "basis", "n", "positives", "support", "reason",
)  # fmt: skip
DRIFT_FIELDS = (
    "model", "window_start", "window_end", "dimension", "group", "feature", "psi", "p_value",
    "drifted", "n", "missing_share", "reference_missing_share", "summary",
)  # fmt: skip
ALERT_FIELDS = (
    "id", "model", "rule", "dimension", "group", "severity", "state", "opened_window", "summary",
    "topic", "resolved_window", "early", "incident", "lead", "acknowledged_at", "note",
)  # fmt: skip

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def metric_record(
    model: str | None,
    period: Period,
    key: Slice,
    metric: str,
    estimate: Estimate,
    basis: Basis = "observed",
) -> Record:
    result, dated = period.slices[key], period.kind != "table"
    declared = METRICS.get(metric)
    of_labelled = declared and Needs.LABELS in declared.needs and result.labelled is not None
    whole = declared and declared.unit == "count" and estimate.value is not None
    values = (
        model,
        period.start.isoformat() if dated else None,
        period.end.isoformat() if dated else None,
        period.status,
        *key,
        metric,
        round(estimate.value or 0) if whole else estimate.value,
        estimate.ci_low,
        estimate.ci_high,
        estimate.method,
        basis,
        result.labelled if of_labelled else result.predictions,
        result.positives,
        result.support,
        estimate.reason,
    )
    return dict(zip(METRIC_FIELDS, values, strict=True))


def period_records(model: str | None, period: Period) -> Iterator[Record]:
    for key, result in period.slices.items():
        for metric, estimate in result.metrics.items():
            yield metric_record(model, period, key, metric, estimate)


def window_records(snapshot: Snapshot) -> Iterator[Record]:
    """Each calendar window's observed values, then its estimates."""
    for window in snapshot.windows:
        yield from period_records(snapshot.model, window)
        for early in snapshot.estimates:
            if early.window_start == window.start and early.slice in window.slices:
                yield metric_record(
                    snapshot.model, window, early.slice, early.metric, early.estimate, early.basis
                )


def drift_records(snapshot: Snapshot) -> Iterator[Record]:
    for d in snapshot.drift:
        values = (
            snapshot.model, d.window_start.isoformat(), d.window_end.isoformat(), *d.slice,
            d.feature, d.psi, d.p_value, d.drifted, d.rows, d.missing_share,
            d.reference_missing_share, d.summary,
        )  # fmt: skip
        yield dict(zip(DRIFT_FIELDS, values, strict=True))


def alert_records(snapshot: Snapshot) -> Iterator[Record]:
    for a in snapshot.alerts:
        values = (
            a.id, snapshot.model, a.rule, *a.slice, a.severity, a.state,
            a.opened_window.isoformat(), a.summary, a.topic or None,
            a.resolved_window and a.resolved_window.isoformat(), a.early, a.incident or None,
            a.lead, a.acknowledged_at and a.acknowledged_at.isoformat(timespec="seconds"), a.note,
        )  # fmt: skip
        yield dict(zip(ALERT_FIELDS, values, strict=True))


def to_json(records: Sequence[Record]) -> str:
    """One record a line."""
    lines = (json.dumps(record, ensure_ascii=False, allow_nan=False) for record in records)
    return "[\n" + ",\n".join(lines) + "\n]\n" if records else "[]\n"


def to_csv(records: Sequence[Record], fields: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, fields))
    writer.writerows([_csv_cell(record[name]) for name in fields] for record in records)
    return text.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    # A spreadsheet would run such text as a formula. The apostrophe makes it text.
    value = f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return value.replace("\r", " ")
