"""Outcomes that match no prediction. A model that does not score everyone always has some."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

import numpy as np

from monitor.alerts.counts.series import WHOLE
from monitor.alerts.incidents.placing import where_it_lies
from monitor.alerts.rules.feeds.events import EventDays
from monitor.alerts.rules.feeds.sites import Feeds, dates_of
from monitor.ingest.reader import NO_TIME_FINDING
from monitor.results.calendar import DAY
from monitor.results.figures import Loss
from monitor.results.slices import OVERALL
from monitor.results.snapshot import RunState
from monitor.results.soundness import FeedFault
from monitor.stats.excursions import Excursion
from monitor.stats.noise import trailing_sum
from monitor.stats.sample import Floats

_SPOILS_FIGURES = 0.05  # of a feed's events


class _Share(NamedTuple):
    """Some of the labels, and all of them, by day after the usual span."""

    some: Floats
    labels: Floats
    usual: float

    def over(self, one: Excursion) -> tuple[float, float]:
        return float(self.some[one.positions].sum()), float(self.labels[one.positions].sum())


def _days(feeds: Feeds) -> list[date]:
    first = feeds.series.windows[0].start
    return [first + n * DAY for n in range((feeds.today - first).days + 1)]


def _share(feeds: Feeds, state: RunState, part: Mapping[date, int]) -> _Share | None:
    days, span = _days(feeds), feeds.usual_span
    some, orphans, matched = (
        np.array([counts.get(day, 0) for day in days], float)
        for counts in (part, state.orphans, state.matched)
    )
    labels, watched = orphans + matched, (span.end - days[0]).days
    # The first labels may be of predictions from before the source begins.
    usual = slice(
        max((span.start - days[0]).days, min(feeds.calendar.wait.days, watched // 2)), watched
    )
    if not (labels[usual].any() and some[watched:].any()):
        return None
    return _Share(some[watched:], labels[watched:], float(some[usual].sum() / labels[usual].sum()))


def undated_faults(feeds: Feeds, state: RunState) -> Iterator[FeedFault]:
    """A prediction with no time is in no window, so only its outcome can say when it was."""
    if (share := _share(feeds, state, state.undated)) is None:
        return
    for one in feeds.rises(*share, 7):
        (since, until), (count, among) = dates_of(feeds.usual_span.end, one), share.over(one)
        loss = Loss(
            since=since, until=until, count=count, among=among, usual=share.usual * among,
            reason=NO_TIME_FINDING, also=feeds.also(WHOLE),
        )  # fmt: skip
        windows = feeds.windows_with_events(since, until)
        yield FeedFault("bad_rows", OVERALL, "unseen", since, until, windows, loss, NO_TIME_FINDING)


def unmatched_faults(
    feeds: Feeds, state: RunState, events: EventDays | None, of_predictions: Sequence[FeedFault]
) -> list[FeedFault]:
    """Events are few among explicit labels, so unmatched events are also looked for alone."""
    faults = list(_unmatched(feeds, state, events, of_predictions))
    of_events = replace(state, orphans=state.orphan_events, matched=state.matched_events)
    more = _unmatched(feeds, of_events, events, of_predictions)
    return faults + [f for f in more if not any(f.overlaps(o.since, o.until) for o in faults)]


def _unmatched(
    feeds: Feeds, state: RunState, events: EventDays | None, of_predictions: Sequence[FeedFault]
) -> Iterator[FeedFault]:
    if (share := _share(feeds, state, state.orphans)) is None:
        return
    (orphans, labels, usual), days, span = share, _days(feeds), feeds.usual_span
    unseen = [f for f in of_predictions if f.effect == "unseen" and f.rule != "bad_rows"]
    # Outcomes of patients who were never scored are orphans too, and spoil no other figure.
    unscored = np.maximum(_by_volume(feeds, len(days)), _by_site(feeds, unseen, days))
    allowed = (usual + (1 - usual) * unscored)[-len(labels) :]
    lost = list(feeds.rises(orphans, labels, allowed, 7))
    others = [o for o in feeds.rises(orphans, labels, usual, 7) if not any(map(o.overlaps, lost))]

    for one in (*lost, *others):
        since, until = dates_of(span.end, one)
        if one in others and any(f.overlaps(since - feeds.calendar.wait, until) for f in unseen):
            continue
        count, among = share.over(one)
        rise = count / among - usual
        blamed, size = (
            _blamed(feeds, events, one, rise) if events and one in lost else ([WHOLE], 1.0)
        )
        is_held = bool(one in lost and rise / (1 - usual) > _SPOILS_FIGURES * size)
        for at in blamed:
            loss = Loss(
                since=since, until=until, count=count, among=among, usual=usual * among,
                is_held=is_held, also=feeds.also(at),
            )  # fmt: skip
            yield FeedFault(
                "labels_unmatched", feeds.slices[at], "held" if is_held else "unseen", since,
                until, feeds.windows_with_events(since, until), loss, is_total=is_held,
            )  # fmt: skip


def _blamed(
    feeds: Feeds, events: EventDays, one: Excursion, rise: float
) -> tuple[list[int], float]:
    """The feeds that are short of events, and their share of all events.

    An unmatched label has no site of its own, so this is the only way to place it.
    """
    seen, due = (a[one.positions].sum(axis=(0, 2)) for a in (events.seen, events.due))
    if len(due) > 3:  # each site is set against the others, since a season moves them all
        due = due * np.clip(np.median(seen[1:] / np.maximum(due[1:], 1)), 0.8, 1.2)
    short = due - seen
    short[WHOLE] = rise * due[WHOLE]  # the unmatched labels say how many are lost in all
    blamed = [feeds.slices.index(key) for key in where_it_lies(short, due, feeds.slices)]
    return blamed, float(due[blamed].sum() / due[WHOLE]) if due[WHOLE] else 1.0


def _by_site(feeds: Feeds, faults: Sequence[FeedFault], days: Sequence[date]) -> Floats:
    """By day: generously, the share of labels that are from sites known to lack predictions."""
    share, rows = np.zeros(len(days)), feeds.series.within(feeds.usual_span).predictions.sum(axis=0)
    for fault in faults:
        lasts = [fault.overlaps(day - feeds.calendar.wait, day + DAY) for day in days]
        share[lasts] += 1.5 * rows[feeds.slices.index(fault.slice)] / max(rows[WHOLE], 1)
    return np.minimum(share, 1)


def _by_volume(feeds: Feeds, days: int) -> Floats:
    """By day: at most, the share of labels whose predictions are missing, going by their number."""
    origin, rows = feeds.series.starts[0], np.zeros(days + 31)
    for window in feeds.windows:
        first = window.start.toordinal() - origin
        length = min((window.end - window.start).days, max(days - 1 - first, 1))
        if first >= 0:
            # Rows that could not be used are still there to be matched.
            unusable = sum(finding.rows for finding in window.findings if finding.dropped)
            rows[first : first + length] = (window.predictions + unusable) / length
    rows[days - 1] = rows[days - 2]
    rows = rows[:days]
    span = slice(*(max(day.toordinal() - origin, 0) for day in feeds.usual_span))
    usual, pools = max(rows[span].mean(), 1e-9), (7, max(feeds.calendar.wait.days, 7))
    short = 1 - np.min([trailing_sum(rows, n) / n for n in pools], axis=0) / usual
    ordinary = 0.05 + 2 / np.sqrt(7 * usual)  # what chance and a quiet week take off
    return np.asarray(np.where(short > ordinary, np.minimum(1.25 * short, 1), 0))
