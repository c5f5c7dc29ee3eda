"""A first look at a model's sources: which windows hold rows, and whether labels find them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd

from monitor.config.limits import MAX_WINDOWS
from monitor.config.model import Model
from monitor.errors import InputError
from monitor.ingest.false_stays import refuse_handful_of_stays
from monitor.ingest.far_times import far_label_times
from monitor.ingest.labels import (
    Vocabulary,
    events_without_time,
    known_at,
    learn_vocabulary,
    still_to_come,
)
from monitor.ingest.reader import MidnightDates, Reader
from monitor.ingest.readmissions import near_misses
from monitor.ingest.screening import odd_rows
from monitor.ingest.standards import did_not_happen
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Finding, Window, merge_findings
from monitor.sources.dates import midnight_dates
from monitor.sources.opening import label_layout, open_table, prediction_layout
from monitor.sources.table import Table
from monitor.sources.times import instant
from monitor.stats.sample import UNKNOWN

BATCH_ROWS = 250_000


@dataclass(frozen=True)
class LabelAudit:
    """Labels known by the as-of time, by the day of the event, or else of its record.

    A reload may rewrite the times of recording. A label with no time is filed under `date.min`.
    """

    matched: Mapping[date, int]
    without_time: int
    orphans: Mapping[date, int]  # with no prediction
    first: datetime | None
    undated: Mapping[date, int] = field(default_factory=dict)  # matched to one that has no time
    # Of explicit labels, the positive ones among `matched` and `orphans`.
    matched_events: Mapping[date, int] = field(default_factory=dict)
    orphan_events: Mapping[date, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Survey:
    reader: Reader
    days: Mapping[date, int]  # predictions, give or take a day; settled days are left out
    without_time: int
    prediction_rows: int
    audit: LabelAudit
    findings: tuple[Finding, ...] = ()  # of the sources as a whole

    @property
    def no_predictions(self) -> bool:
        return not self.prediction_rows

    @property
    def no_labels(self) -> bool:
        return not self.reader.label_rows

    def windows(self) -> list[Window]:
        """Every window that may hold a surveyed row."""
        calendar = Calendar.of(self.reader.model)
        today = self.reader.today
        near = {day + shift * DAY for day in self.days for shift in (-1, 0, 1)}
        windows = sorted({calendar.window_of(day) for day in near if day <= today})
        if len(windows) > MAX_WINDOWS:
            raise InputError(
                f"The predictions span {len(windows):,} windows, more than the limit of "
                f"{MAX_WINDOWS:,}. Use a longer window, or a query that leaves out the oldest."
            )
        return windows

    def batches(self, sizes: Mapping[Window, int], parts: int = 1) -> list[list[Window]]:
        """Runs of windows small enough to read at once, and at least `parts` if worth it."""
        limit = min(BATCH_ROWS, max(sum(sizes.values()) // parts, BATCH_ROWS // 10))
        batches: list[list[Window]] = []
        rows = 0
        for window in sorted(sizes):
            # A long gap may be settled history, which must not be read again.
            apart = bool(batches) and window.start - batches[-1][-1].end > 31 * DAY
            if not batches or apart or (rows and rows + sizes[window] > limit):
                batches.append([])
                rows = 0
            batches[-1].append(window)
            rows += sizes[window]
        return batches

    def spans(self, sizes: Mapping[Window, int]) -> list[Window]:
        return [Window(batch[0].start, batch[-1].end) for batch in self.batches(sizes)]

    def sizes(self, windows: Sequence[Window]) -> dict[Window, int]:
        calendar = Calendar.of(self.reader.model)
        rows: Counter[Window] = Counter()
        for day, count in self.days.items():
            rows[calendar.window_of(day)] += count
        return {window: rows[window] for window in windows}


def survey(
    model: Model, as_of: datetime, settled: Window | None = None, had_repeats: bool = False
) -> Survey:
    """`settled` is the stretch of history that need not be looked at.

    An id that is in it and comes again is found by the next survey that does look at it.
    """
    with (
        open_table(model.predictions, prediction_layout(model)) as predictions,
        open_table(model.labels, label_layout(model)) as labels,
    ):
        refuse_handful_of_stays(predictions, prediction_layout(model))
        source, vocabulary = model.labels, None
        if source.value:
            counts = labels.word_counts("value")
            vocabulary = learn_vocabulary(
                counts,
                source.value,
                source.positive,
                source.negative,
                source.pending,
                source.ignore,
            )
        recent = predictions
        if settled:
            recent = predictions.since("time", settled.end - Calendar.of(model).wait)
        has_repeats = bool(model.predictions.id) and (
            bool(settled and had_repeats) or recent.has_repeats("id")
        )
        days = predictions.days("time", settled and (settled.start, settled.end - DAY))
        far = far_label_times(model, labels, days.rows, settled, as_of.date())
        dates = MidnightDates(
            midnight_dates(predictions, prediction_layout(model).time_roles, model.zone),
            midnight_dates(labels, label_layout(model).time_roles, model.zone),
        )
        return Survey(
            Reader(model, as_of, has_repeats, vocabulary, labels.count(), dates),
            days.rows,
            days.without_time,
            predictions.count(),
            _audit(
                model,
                (recent, predictions) if settled else (recent,),
                labels,
                as_of,
                settled.end if settled else None,
                has_undated=days.without_time > 0,
                vocabulary=vocabulary,
            ),
            merge_findings([*odd_rows(predictions, labels), *far, *near_misses(source, labels)]),
        )


def _audit(
    model: Model,
    predictions: Sequence[Table],
    labels: Table,
    as_of: datetime,
    since: date | None,
    has_undated: bool,
    vocabulary: Vocabulary | None,
) -> LabelAudit:
    if model.labels.kind:  # most stays have no prediction, and are no event
        return LabelAudit({}, 0, {}, None)
    clock = "recorded" if model.labels.recorded else "time" if model.labels.time else None
    if clock and since:
        labels = labels.since(clock, since - model.assumed_delay)
    timeless, firsts = 0, []
    counts: dict[str, Counter[date]] = defaultdict(Counter)
    roles = [model.label_key, *(["time"] if has_undated else [])]
    for rows_read in labels.chunks():
        chunk = rows_read[~did_not_happen(rows_read)]
        if vocabulary:  # a visit that is to come, or was called off, need have no prediction
            is_idle = chunk["value"].isin(vocabulary.pending | vocabulary.ignored).to_numpy()
            is_idle = is_idle & (vocabulary.read(chunk["value"])[0] == UNKNOWN)
            chunk = chunk[~is_idle & ~still_to_come(chunk, vocabulary, instant(as_of), model)]
        known = known_at(chunk, model.assumed_delay)
        timeless += int(events_without_time(chunk).sum())
        seen = ~(known > instant(as_of))
        happened = chunk["time"].fillna(pd.Series(known, chunk.index)) if "time" in chunk else known
        keys, days = chunk["key"][seen], np.asarray(happened)[seen].astype("datetime64[D]")
        has_prediction, has_no_time = np.zeros((2, len(keys)), bool)
        for table in predictions:  # the likeliest rows first, which nearly always settle it
            distinct = pd.unique(keys[~has_prediction].dropna().to_numpy())
            found = table.matching(model.label_key, distinct, roles)
            has_prediction |= keys.isin(found[model.label_key]).to_numpy()
            if has_undated:
                has_no_time |= keys.isin(
                    found.loc[found["time"].isna(), model.label_key]
                ).to_numpy()
        is_event = vocabulary.read(chunk["value"])[0][seen] == 1 if vocabulary else False
        kinds = {
            "matched": has_prediction,
            "orphans": ~has_prediction,
            "undated": has_no_time,
            "matched_events": has_prediction & is_event,
            "orphan_events": ~has_prediction & is_event,
        }
        for kind, rows in kinds.items():
            counts[kind].update(day or date.min for day in days[rows].tolist())
        firsts += np.sort(known[seen & ~np.isnat(known)])[:1].tolist()
    first = min(firsts).replace(tzinfo=UTC) if firsts else None
    by_kind = {kind: dict(counts[kind]) for kind in ("matched", "orphans", *counts)}
    return LabelAudit(without_time=timeless, first=first, **by_kind)
