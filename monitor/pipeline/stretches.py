"""A review's figures: any dates, read from the source again and measured as one sample."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import pairwise, starmap
from math import sqrt

import numpy as np
import pandas as pd

from monitor.alerts.other_periods import judge_dates
from monitor.config.model import Model
from monitor.decisions.cohort import within
from monitor.disclosure.masks import Masks
from monitor.disclosure.names import without_names
from monitor.disclosure.requirements import quoting
from monitor.disclosure.small_slices import shown
from monitor.errors import RiskwatchError
from monitor.ingest.flagging import stated_thresholds
from monitor.ingest.reader import read_windows
from monitor.ingest.rows import Days, local_days, sites_of, without_outcomes
from monitor.ingest.survey import Survey, survey
from monitor.measure.care import CareCounts, with_care_allowed_for
from monitor.measure.expected import risk_without_care
from monitor.measure.nesting import find_nests
from monitor.measure.partitions import partition
from monitor.measure.periods import model_sample
from monitor.measure.slices import measure_slices
from monitor.measure.weights import weigh
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Period, Window
from monitor.results.review import Hole, Lack, ModelReview, Stretch
from monitor.results.slices import OVERALL
from monitor.results.snapshot import Snapshot
from monitor.results.unsound import Cells, unsound_feeds
from monitor.sources.opening import forget_files
from monitor.stats.metrics import METRICS, Metric
from monitor.stats.sample import Bools
from monitor.stats.shares import COUNTS
from monitor.store.database import Store
from monitor.store.models import as_monitored
from monitor.store.periods import load_counts
from monitor.store.published import load_secret, sharing_seed
from monitor.store.snapshots import load_snapshot

_WITHOUT_OUTCOMES: tuple[Lack, ...] = ("not mature", "labels missing", "labels purged")
_CORRECTIONS = 0.02  # of a window's rows or events, which may go without there being a purge


def review_model(
    model: Model, store: Store, dates: Window, now: datetime, compared: bool
) -> ModelReview:
    """As of the last run, since only a run can tell which windows lack their labels.

    If `compared`, the dates before and the reference are measured too.
    """
    with store.reading() as connection:
        stored = load_snapshot(connection, model.name, curves=False, small_slices=True)
        monitored = load_snapshot(connection, model.name, curves=False)
        model, secret = as_monitored(connection, model), load_secret(connection, model.name)
        counted = load_counts(connection, model.name) if model.predictions.intervention else []
    as_of, calendar = stored.as_of if stored else now, Calendar.of(model)
    reference, seed = monitored.reference if monitored else None, sharing_seed(secret)
    failure = None
    try:
        seen = survey(model, as_of)
        chosen = _stretch(seen, stored, dates, secret, counted)
        before = _stretch(seen, stored, dates_before(dates), secret, counted) if compared else None
        # A reference that was recorded after the dates set no standard for them.
        references = calendar.references(model, as_of)
        own = calendar.references(model, min(as_of, calendar.midnight(dates.end - DAY)))
        own = own or references[:1]
        if compared and own and not (stored and own[-1] == references[-1]):
            measured = _stretch(seen, stored, own[-1], secret, counted).period
            reference = shown(measured) if measured.slices else None
    except RiskwatchError as error:
        chosen, before, failure = Stretch(_empty(dates)), None, error
    finally:
        forget_files()
    review = ModelReview(model, as_of, chosen, before, reference, monitored, failure, seed)
    status = quoting(judge_dates(review), shown(chosen.period))
    return replace(review, status=without_names(status, chosen.period.unnamed))


def dates_before(dates: Window) -> Window:
    """As long again. The quarter before a quarter is a quarter, however many days each has."""
    start, end = dates
    if start.day == end.day == 1:
        month = 2 * (12 * start.year + start.month) - (12 * end.year + end.month) - 1
        return Window(date(month // 12, month % 12 + 1, 1), start)
    return Window(start - (end - start), start)


def _empty(dates: Window) -> Period:
    return Period("review", *dates, "mature", None, {})


def _stretch(
    seen: Survey,
    stored: Snapshot | None,
    dates: Window,
    secret: bytes,
    with_counts: Sequence[Period],
) -> Stretch:
    model = seen.reader.model
    on_record = [w for w in stored.windows if w.span.overlaps(dates)] if stored else []
    # Whole windows are read, so that each can be set against what the store has of it.
    windows = [window for window in seen.windows() if window.overlaps(dates)]
    frame = pd.DataFrame({"time": np.array([], "datetime64[us]"), "outcome": []})
    if windows:
        spans = seen.spans(seen.sizes(windows))
        frame = read_windows(seen.reader, spans, windows, drop=("id", "number:"))
    days = local_days(frame, model.zone)
    purged = _joined(list(_purged_rows(days, on_record, dates)))
    chosen = within(days, *dates)
    if not chosen.any():
        return Stretch(_empty(dates), purged)

    left_out, holes, sites = np.zeros(len(frame), bool), [], sites_of(frame, model)
    for lack, rows in _lacking(seen, stored, frame, days, sites, on_record).items():
        if (rows := rows & chosen & ~left_out).any():
            at = set(sites[rows]) if model.site and set(sites[rows]) < set(sites[chosen]) else ()
            holes.append(Hole(lack, _span(days[rows]), int(rows.sum()), tuple(sorted(at))))
            left_out |= rows & (lack in _WITHOUT_OUTCOMES)
    period = _measured(frame[chosen].reset_index(drop=True), model, dates, left_out[chosen])
    if risk := risk_without_care(model, with_counts, seen.reader.as_of, dates.end):
        sound = weigh(without_outcomes(frame, left_out)[chosen], model, left_out[chosen])
        care = CareCounts.of_rows(sound, partition(sound, model.shown_dimensions), model, risk)
        period = replace(period, slices=with_care_allowed_for(period.slices, care))
    if any(hole.lack == "not mature" for hole in holes):
        period = replace(period, status="maturing")

    def counted(span: Window) -> Period:
        rows = within(days, *span)
        counts = [METRICS[name] for name in COUNTS]
        part = _measured(frame[rows].reset_index(drop=True), model, span, left_out[rows], counts)
        return replace(part, kind="window")

    # A reader can set the review against the stored windows, or against a review of other dates.
    known = {window.span: window for window in on_record}
    spans = [span for span in _parts(windows, dates) if within(days, *span).any()]
    parts = [known.get(span) or counted(span) for span in spans]
    masks = Masks(secret, model.min_cell, [*parts, period], on_record)
    return Stretch(masks.published(period), (*purged, *holes), _span(days[chosen]), period)


def _parts(windows: Sequence[Window], dates: Window) -> Iterator[Window]:
    """The windows, cut where the dates begin or end inside one."""
    for window in windows:
        cuts = [day for day in dates if window.start < day < window.end]
        yield from starmap(Window, pairwise([window.start, *cuts, window.end]))


def _measured(
    frame: pd.DataFrame,
    model: Model,
    dates: Window,
    left_out: Bools,
    metrics: Sequence[Metric] | None = None,
) -> Period:
    parts = partition(frame, model.shown_dimensions)
    stated = stated_thresholds(frame, model, dates.end - DAY)
    held = left_out if left_out.any() else None
    sample = model_sample(weigh(frame, model, held), model, held)
    return replace(
        _empty(dates),
        threshold=stated.common,
        site_thresholds=stated.by_site,
        slices=measure_slices(sample, parts, metrics),
        nests=find_nests(parts),
    )


def _lacking(
    seen: Survey,
    stored: Snapshot | None,
    frame: pd.DataFrame,
    days: Days,
    sites: "pd.Series[str]",
    on_record: Sequence[Period],
) -> dict[Lack, Bools]:
    """The rows with each lack. A row counts for the first that it has."""

    def rows_of(cells: Cells) -> Bools:
        rows = np.zeros(len(frame), bool)
        for feed, window in cells:
            rows |= within(days, *window) & (feed == OVERALL or (sites == feed.group).to_numpy())
        return rows

    def is_purged(record: Period) -> bool:
        rows = within(days, *record.span)
        return _has_lost_events(record, int(rows.sum()), int(is_event[rows].sum()))

    calendar, is_event = Calendar.of(seen.reader.model), (frame["outcome"] == 1).to_numpy()
    first_due = calendar.window_of(calendar.today(seen.reader.as_of - calendar.wait)).start
    held, suspect = unsound_feeds(stored, calendar)
    return {
        "not mature": days >= np.datetime64(first_due),
        "labels missing": rows_of(held),
        "labels purged": rows_of({(OVERALL, r.span) for r in on_record if is_purged(r)}),
        "in doubt": rows_of(suspect),
    }


def _has_lost_events(record: Period, rows: int, events: int) -> bool:
    """Events that were purged must not read as patients who did well."""
    kept = min(rows / record.predictions, 1)
    due = kept * (record.slices[OVERALL].positives or 0)
    chance = 3 * sqrt(due * (1 - kept))  # where only some of its rows are left
    return due - events > max(_CORRECTIONS * due, 2) + chance


def _purged_rows(days: Days, on_record: Sequence[Period], dates: Window) -> Iterator[Hole]:
    for record in on_record:
        lost = record.predictions - int(within(days, *record.span).sum())
        if lost > _CORRECTIONS * record.predictions:
            span = Window(max(record.start, dates.start), min(record.end, dates.end))
            share = (span.end - span.start) / (record.end - record.start)
            yield Hole("rows purged", span, round(lost * share))


def _joined(holes: Sequence[Hole]) -> tuple[Hole, ...]:
    if not holes:
        return ()
    span = Window(holes[0].dates.start, holes[-1].dates.end)
    return (Hole(holes[0].lack, span, sum(hole.rows for hole in holes)),)


def _span(days: Days) -> Window:
    return Window(days.min().item(), days.max().item() + DAY)
