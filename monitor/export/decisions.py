"""Decisions as flat records: the shape of metrics, with a few more fields."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date

import pandas as pd

from monitor.decisions.cohort import ALL_DATES, Cohort
from monitor.decisions.comparing import ChallengerResult
from monitor.decisions.formulas import formula, sql
from monitor.decisions.holdout import Holdout
from monitor.decisions.recalibrating import Recalibrated
from monitor.decisions.thresholds import Thresholds
from monitor.export.records import Record, metric_record, period_records
from monitor.measure.slices import measure_slices
from monitor.results.periods import Finding, Kind, Period, SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate

_NUMBERS = (
    "value", "ci_low", "ci_high", "threshold", "champion_value", "challenger_value", "change",
    "change_low", "change_high",
)  # fmt: skip

_VALIDATION = "`later rows` or `cross-fitted`: how the judging rows were kept apart."
_CARE = "Whether treated rows count as they would without care."
# By command: the fields that its records have besides those of a metric.
MORE_FIELDS = {
    "threshold": {
        "choice": "`current`, `recall`, `cautious`, `capacity` or `cost`.",
        "threshold": "The threshold of that choice.",
        "proposed": "Whether it is the choice that meets the goal.",
        "validation": _VALIDATION,
        "allows_for_care": _CARE,
    },
    "recalibrate": {
        "update": "`none`, `intercept`, `logistic` or `isotonic`.",
        "recommended": "Whether it is the update to use.",
        "change": "The metric's change from having no update.",
        "change_low": "The lower end of that change's interval.",
        "change_high": "The upper end.",
        "verdict": "`better`, `worse` or `not distinguishable`.",
        "threshold": "The threshold on the new score that keeps today's flags.",
        "formula": "The update as a formula.",
        "sql": "The update as a SQL expression.",
        "validation": _VALIDATION,
    },
    "compare": {
        "challenger": "The challenger's name. `value` is its figure less the model's.",
        "champion_value": "The model's own figure.",
        "challenger_value": "The challenger's figure.",
        "verdict": "`better`, `worse` or `not distinguishable`.",
        "allows_for_care": _CARE,
    },
}


def threshold_records(cohort: Cohort, found: Thresholds) -> Iterator[Record]:
    for name, choice in found.choices.items():
        period = _period(cohort, choice.slices, found.holdout.later_from)
        for record in period_records(_model(cohort), period):
            yield record | {
                "choice": name,
                "threshold": choice.threshold,
                "proposed": name == found.proposed,
                "validation": _validation(found.holdout),
                "allows_for_care": cohort.care is not None,
            }


def recalibration_records(found: Recalibrated) -> Iterator[Record]:
    cohort = found.cohort
    judged = cohort.take(found.holdout.judging)
    sizes = measure_slices(judged.sample, judged.partitions[:1], metrics=())
    period = _period(cohort, sizes, found.holdout.later_from)
    for method, candidate in found.candidates.items():
        update = candidate.update
        for metric, estimate in candidate.metrics.items():
            difference = candidate.changes.get(metric)
            change = difference.estimate if difference else Estimate(None)
            yield metric_record(_model(cohort), period, OVERALL, metric, estimate) | {
                "update": method,
                "recommended": method == found.recommended,
                "change": change.value,
                "change_low": change.ci_low,
                "change_high": change.ci_high,
                "verdict": difference and difference.verdict,
                "threshold": candidate.threshold,
                "formula": update and formula(update, cohort),
                "sql": update and sql(update, cohort),
                "validation": _validation(found.holdout),
            }


def comparison_records(
    cohort: Cohort, compare_challengers: Iterable[ChallengerResult]
) -> Iterator[Record]:
    for contest in compare_challengers:
        period = _period(cohort, contest.sizes)
        for c in contest.comparisons:
            record = metric_record(_model(cohort), period, c.slice, c.metric, c.difference)
            if c.at != "own_threshold":
                # A name of its own keeps one record for each slice and metric. Ties split a flag.
                record |= {"metric": f"{c.metric}_at_{c.at}", "value": c.difference.value}
            yield record | {
                "challenger": c.challenger,
                "champion_value": c.champion_value,
                "challenger_value": c.challenger_value,
                "verdict": c.verdict,
                "allows_for_care": cohort.care is not None,
            }


def count_records(cohort: Cohort, counts: Mapping[Slice, SliceResult]) -> Iterator[Record]:
    return period_records(_model(cohort), _period(cohort, counts))


def case_records(cases: pd.DataFrame) -> list[Record]:
    times = cases["time"].map(lambda time: time.isoformat(" ", "seconds"), na_action="ignore")
    rows = cases.assign(time=times).to_dict("records")
    return [{str(name): None if pd.isna(cell) else cell for name, cell in r.items()} for r in rows]


def to_frame(
    records: Iterable[Record], findings: Iterable[Finding], notes: Iterable[str] = ()
) -> pd.DataFrame:
    frame = pd.DataFrame(records)
    frame = frame.astype({name: float for name in _NUMBERS if name in frame})
    return annotated(frame, findings, notes)


def annotated(
    frame: pd.DataFrame, findings: Iterable[Finding], notes: Iterable[str] = ()
) -> pd.DataFrame:
    frame.attrs = {"findings": {f.reason: f.rows for f in findings}, "notes": list(notes)}
    return frame


def _period(
    cohort: Cohort, slices: Mapping[Slice, SliceResult], start: date | None = None
) -> Period:
    span = cohort.span or ALL_DATES
    kind: Kind = "trailing" if cohort.span else "table"
    return Period(kind, start or span.start, span.end, "mature", cohort.threshold, slices)


def _model(cohort: Cohort) -> str | None:
    return cohort.model.name if cohort.model else None


def _validation(holdout: Holdout) -> str:
    return "later rows" if holdout.later_from else "cross-fitted"
