"""Metrics for one data frame."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial

import pandas as pd

from monitor.api.arguments import naming_bad_arguments
from monitor.config.as_of import parse_as_of
from monitor.config.model import ScoreKind
from monitor.config.sources import LabelValue
from monitor.errors import InputError
from monitor.export.records import METRIC_FIELDS, period_records
from monitor.ingest.table import TableSpec, stay_columns
from monitor.measure.periods import evaluate_table
from monitor.pipeline.workers import on_one_thread
from monitor.sources.columns import Column
from monitor.sources.frames import Frame
from monitor.text.weighting import review_advice, weighting_note


@naming_bad_arguments
def evaluate(
    frame: Frame,
    score: str | None = None,
    label: str | None = None,
    threshold: float | None = None,
    *,
    flag: str | None = None,
    positive: LabelValue | None = None,
    negative: LabelValue | list[LabelValue] | None = None,
    by: str | Sequence[str | Sequence[str]] = (),
    subject: str | None = None,
    score_kind: ScoreKind = "probability",
    metrics: Sequence[str] | None = None,
    episode: str | None = None,
    time: str | None = None,
    event_time: str | None = None,
    horizon: timedelta | str | None = None,
    snooze: timedelta | str | None = None,
    min_lead: timedelta | str | None = None,
    as_of: date | str | None = None,
) -> pd.DataFrame:
    """Measures one table, and gives a row for each metric and slice, with its 95% interval.

    `frame` is a pandas or polars data frame, or an Arrow table. The last two need the `parquet`
    extra.

    `score`, `label`, `by` and `subject` name columns. A row is flagged when its score is at least
    `threshold`, unless the column `flag` says what was decided. It then needs no `score`.

    Where flagged and unflagged rows are labelled at clearly different rates, outcome figures are
    weighted. Their `method` then begins with "weighted", and `result.attrs["notes"]` says more.

    An entry of `by` that is a list is an intersection. Rows that share a `subject`
    are resampled together. `metrics` keeps only those named.

    For stays with many scores, give `episode`, `time`, `event_time` and `horizon`, and no `label`.
    A stay has no outcome if its horizon had not passed when the frame was extracted. `as_of` says
    when that was, and is otherwise worked out from the rows.

    A value that does not exist is missing, and its `reason` says why. Rows that could not be used
    are counted in `result.attrs["findings"]`. Raises InputError if the input cannot be read.
    """
    by = [by] if isinstance(by, str) else by
    metrics = [metrics] if isinstance(metrics, str) else metrics
    if threshold is None and flag is None:
        raise InputError('Give a "threshold", or the "flag" column.')
    extra = {} if flag is None else {"flag": Column(flag, "boolean")}
    spec = TableSpec(
        score,
        label,
        threshold,
        positive,
        negative,
        by,
        subject,
        score_kind if score else "rank",
        extra=extra,
        stays=stay_columns(
            episode,
            time,
            event_time,
            parse_as_of(as_of, "as_of"),
            datetime.now(UTC),
            horizon=horizon,
            snooze=snooze,
            min_lead=min_lead,
        ),
    )
    period = on_one_thread(partial(evaluate_table, frame, spec, metrics))
    result = pd.DataFrame(period_records(None, period), columns=list(METRIC_FIELDS))
    result = result.astype(dict.fromkeys(("value", "ci_low", "ci_high"), float))
    result.attrs["findings"] = {finding.reason: finding.rows for finding in period.findings}
    result.attrs["notes"] = list(filter(None, (weighting_note(period), review_advice(period))))
    return result
