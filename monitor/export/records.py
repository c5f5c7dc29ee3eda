"""Results as flat records, which JSON, CSV, the API and data frames all share."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, Field

from monitor.results.alerts import Severity, ShownState
from monitor.results.periods import Basis, Period, Status
from monitor.results.slices import Slice
from monitor.results.snapshot import Snapshot
from monitor.results.too_few import FEW, is_few
from monitor.stats.intervals import Estimate
from monitor.stats.measure import Support
from monitor.stats.metrics import METRICS, Needs

Record = dict[str, Any]


class MetricRecord(BaseModel):
    model: str
    window_start: date
    window_end: date
    status: Status = Field(description="Whether the window's labels are all due.")
    dimension: str
    group: str
    metric: str
    value: float | None = Field(description="Null where undefined; `reason` then says why.")
    ci_low: float | None
    ci_high: float | None
    method: str | None = Field(description="How the interval was worked out.")
    basis: Basis = Field(
        description="Whether it is observed, scaled up from early labels, or from scores alone."
    )
    n: int = Field(description="The rows behind the figure.")
    positives: int | None = Field(description="The events among those rows.")
    support: Support | None = Field(
        description="Whether there are enough events. Show no rate that is `insufficient`."
    )
    reason: str | None


class DriftRecord(BaseModel):
    model: str
    window_start: date
    window_end: date
    dimension: str
    group: str
    feature: str = Field(description="An input, a group's column, or `(score)`.")
    psi: float = Field(description="The population stability index against the reference period.")
    p_value: float = Field(description="How often chance and noisy weeks would give such an index.")
    drifted: bool = Field(description="Whether the shift is both large and beyond chance.")
    n: int = Field(
        description="The rows behind it, with those of any earlier windows that were added."
    )
    missing_share: float = Field(description="The share of values that are missing.")
    reference_missing_share: float = Field(description="That share in the reference period.")
    summary: str | None = Field(description="Which way the values moved, if they drifted.")
    seasonal: bool = Field(description="It drifted, as it did in that season a year before.")
    score_effect: float | None = Field(
        description="Of the newest window: the share by which this shift moved the predicted risk."
    )


class AcknowledgementRecord(BaseModel):
    at: datetime
    name: str | None
    verified: bool | None = Field(
        description="Whether a sign-in vouches for the name. Null if it came from `riskwatch ack`."
    )
    note: str


class AlertRecord(BaseModel):
    id: str = Field(description="What `ack`, `accept` and `explain` take.")
    model: str
    rule: str = Field(description="The rule's name.")
    dimension: str
    group: str
    severity: Severity = Field(description="How urgent it is.")
    state: ShownState = Field(
        description="Whether it still holds, or how it ended. Only `resolved` means mended."
    )
    opened_window: date = Field(description="About when the fault began.")
    summary: str = Field(description="The alert in words.")
    topic: str | None = Field(
        description="The input, limit, direction or interim horizon that it is about."
    )
    resolved_window: date | None = Field(description="When it ended.")
    early: bool = Field(description="Whether it rests on windows whose labels are still due.")
    incident: str | None = Field(description="Shared by alerts that one fault explains.")
    lead: bool = Field(description="Whether it leads its incident.")
    acknowledged_at: datetime | None = Field(description="When it was last acknowledged.")
    note: str | None = Field(description="The newest note that an acknowledgement gave.")
    acknowledgements: list[AcknowledgementRecord] = Field(
        description="Each one's `at`, `name`, `verified` (by a sign-in) and `note`."
    )


METRIC_FIELDS = tuple(MetricRecord.model_fields)
DRIFT_FIELDS = tuple(DriftRecord.model_fields)
ALERT_FIELDS = tuple(AlertRecord.model_fields)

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
    known = (
        vars(period)
        | key._asdict()
        | estimate.by_field()
        | {
            "model": model,
            "window_start": period.start if dated else None,
            "window_end": period.end if dated else None,
            "metric": metric,
            "value": round(estimate.value or 0) if whole else estimate.value,
            "basis": basis,
            "n": result.labelled if of_labelled else result.predictions,
        }
    )
    if is_few(estimate.value):
        known |= {"value": FEW, "reason": str(FEW)}
    return _record(METRIC_FIELDS, vars(result) | known)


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
    effects = {
        (e.window_start, e.slice, e.feature): e.effect for e in snapshot.status.score_effects
    }
    for d in snapshot.drift:
        known = vars(d) | d.slice._asdict() | {"model": snapshot.model, "n": d.rows}
        effect = effects.get((d.window_start, d.slice, d.feature))
        yield _record(DRIFT_FIELDS, known, score_effect=effect)


def alert_records(snapshot: Snapshot) -> Iterator[Record]:
    for a in snapshot.alerts:
        blanks = {"topic": a.topic or None, "incident": a.incident or None}
        history = [
            {"at": _plain(e.at), "name": e.name, "verified": e.verified, "note": e.text}
            for e in a.acknowledgements
        ]
        known = vars(a) | a.slice._asdict() | blanks
        yield _record(
            ALERT_FIELDS, known, model=snapshot.model, state=a.shown_state, acknowledgements=history
        )


def _record(names: Sequence[str], known: Record, **more: object) -> Record:
    known = known | more
    return {name: _plain(known[name]) for name in names}


def _plain(value: object) -> object:
    if is_few(value):
        return None
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return value.isoformat() if isinstance(value, date) else value


def to_json(records: Iterable[Record]) -> str:
    return "".join(json_lines(records))


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    """A JSON list with one record a line, piece by piece."""
    encode, before = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode, "[\n"
    for record in records:
        yield before + encode(record)
        before = ",\n"
    yield "[]\n" if before == "[\n" else "\n]\n"


def to_csv(records: Sequence[Record], fields: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, fields))
    writer.writerows([_csv_cell(record[name]) for name in fields] for record in records)
    return text.getvalue()


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    # A spreadsheet would run such text as a formula. The apostrophe makes it text.
    value = f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    return value.replace("\r", " ")


def pool_records(snapshot: Snapshot, kind: str) -> Iterator[Record]:
    if pool := getattr(snapshot, kind):
        yield from period_records(snapshot.model, pool)
