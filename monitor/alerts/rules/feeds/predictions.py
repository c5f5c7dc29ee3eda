"""Predictions that stop, that are fewer than usual, or that cannot be used."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from monitor.alerts.counts.seasons import recurs
from monitor.alerts.counts.series import GONE_AFTER, WHOLE
from monitor.alerts.detectors.departure import Change, chance_of, count_fall
from monitor.alerts.rules.feeds.idle import IdleDays
from monitor.alerts.rules.feeds.sites import Feeds
from monitor.ingest.episodes import AFTER_THE_EVENT
from monitor.ingest.repeats import COPIES
from monitor.measure.feeds import DUE_WHEN_DEAD, is_unusual_silence
from monitor.results.calendar import DAY
from monitor.results.counts import TIME_STEPS
from monitor.results.figures import Loss, Silence
from monitor.results.periods import Period
from monitor.results.slices import MISSING_GROUP, OVERALL, Slice
from monitor.results.soundness import FeedFault
from monitor.stats.excursions import Excursion, excursions
from monitor.stats.noise import trailing_sum
from monitor.stats.sample import Bools, Floats

FEWER_LIMIT = 0.4  # of the usual number of rows
_GAP_LIMIT = 0.25  # the same, where they are lost in whole days that had no row at all
_ROWS_NOISE = 0.1  # how much the number of rows differs between weeks, as a share
_ENOUGH_ROWS = 100  # that must come as usual again, for a fall to have ended
_ESTABLISHED = 14 * DAY  # a site's name that was seen for less may have been a slip


def prediction_faults(feeds: Feeds) -> list[FeedFault]:
    grid = RowGrid(feeds)
    bad = list(_bad_rows(feeds, grid))
    # Rows that come, and none of which can be used, are no silence.
    unusable = [fault for fault in bad if fault.is_total and not fault.until]
    quiet = [q for q in _silences(feeds) if not any(u.slice.contains(q.slice) for u in unusable)]
    return [*quiet, *bad, *_fewer_rows(feeds, grid, quiet)]


class RowGrid:
    """Rows by window and feed, for every window up to today's, even one that holds none."""

    def __init__(self, feeds: Feeds) -> None:
        calendar, first = feeds.calendar, feeds.windows[0].start
        days = (first + n * DAY for n in range((feeds.today - first).days + 1))
        self.spans = sorted(set(map(calendar.window_of, days)))
        self.starts = np.array([span.start.toordinal() for span in self.spans])
        self.a_week = feeds.series.lag
        self.is_usual = np.array([feeds.usual_span.covers(span) for span in self.spans])
        self.is_watched = np.array([[span.start >= feeds.usual_span.end] for span in self.spans])
        place = {span.start: w for w, span in enumerate(self.spans)}
        self.rows = np.zeros((len(self.spans), len(feeds.slices)))  # usable or not
        self.rows[[place[w.start] for w in feeds.series.windows]] = feeds.series.predictions

        def cells_of(window: Period, site: str | None) -> tuple[int, list[int]]:
            own = [feeds.slices.index(Slice("site", site))] if site else []
            return place[window.start], [WHOLE, *own]

        # Scores count when they were made. By their stays, the newest windows would look short.
        self.rows[[place[w.start] for w in feeds.windows if w.site_scores]] = 0
        for window in feeds.windows:
            for site, scores in window.site_scores:
                self.rows[cells_of(window, site)] += scores
        # Faults are counted in scores, and those of one stay come and go together.
        self.sharing = max(self.rows[:, WHOLE].sum() / feeds.series.predictions[:, WHOLE].sum(), 1)
        self.faulty: dict[str, Floats] = {}
        self.blinding: set[str] = set()
        copies = np.zeros_like(self.rows)
        for window in feeds.windows:
            dropped = {finding.reason for finding in window.findings if finding.dropped}
            for site, reason, rows, blinds in window.site_findings:
                cells = cells_of(window, site)
                self.faulty.setdefault(reason, np.zeros_like(self.rows))[cells] += rows
                self.rows[cells] += rows * (reason in dropped)
                copies[cells] += rows * (reason in COPIES)
                self.blinding |= {reason} if blinds else set()
        # Copies are not more patients. Counted, they would hide a fall, or their end look like one.
        self.distinct = self.rows - copies

    def dates(self, found: Excursion) -> tuple[date, date | None]:
        return self.spans[found.first].start, self.spans[found.end].start if found.end else None


def _bad_rows(feeds: Feeds, grid: RowGrid) -> Iterator[FeedFault]:
    rows = grid.rows * grid.is_watched
    for reason, counts in grid.faulty.items():
        if reason == AFTER_THE_EVENT:  # these follow the events, and are no fault
            continue
        before = grid.rows[grid.is_usual].sum(axis=0)
        usual = counts[grid.is_usual].sum(axis=0) / np.maximum(before, 1)
        usual, faulty = np.where(before > 0, usual, usual[WHOLE]), counts * grid.is_watched
        found = [
            list(
                feeds.rises(
                    faulty[:, at] / grid.sharing, rows[:, at] / grid.sharing, share, grid.a_week
                )
            )
            for at, share in enumerate(usual)
        ]
        variance = rows * (usual + 1e-3)
        for at, one in feeds.placed(
            found, grid.starts, faulty - usual * rows, variance * grid.sharing
        ):
            count, among = (float(a[one.positions, at].sum()) for a in (faulty, rows))
            since, until = grid.dates(one)
            blinds, newest = reason in grid.blinding, np.flatnonzero(rows[:, at])[-1]
            loss = Loss(
                since=since, until=until, count=count, among=among, usual=usual[at] * among,
                reason=reason, also=feeds.also(at),
            )  # fmt: skip
            yield FeedFault(
                "bad_rows", feeds.slices[at], "unseen" if blinds else "none", since, until,
                feeds.windows_between(since, until), loss, topic=reason,
                is_total=blinds and bool(faulty[newest, at] > 0.9 * rows[newest, at]),
            )  # fmt: skip


def _silences(feeds: Feeds) -> Iterator[FeedFault]:
    series, today = feeds.series, feeds.today
    made = series.made_by_step
    for at, key in enumerate(feeds.slices):
        by_day: dict[date, float] = {}
        for w, step in np.argwhere(made[:, at]).tolist():
            window = series.windows[w]
            days_in = ((step + 1) * (window.end - window.start).days - 1) // TIME_STEPS
            day = window.start + days_in * DAY
            by_day[day] = by_day.get(day, 0) + made[w, at, step]
        shortest = feeds.model.alerts.quiet_after
        if not (by_day and is_unusual_silence(feeds.model, list(by_day), today, shortest)):
            continue
        last = max(by_day)
        recent = [day for day in by_day if last - day < GONE_AFTER]
        daily = sum(by_day[day] for day in recent) / ((last - min(recent)).days + 1)
        # If every site has stopped, it is the model's feed and not the site that has gone.
        has_gone = key != OVERALL and series.windows[-1].end - last > GONE_AFTER
        was_regular = sum(by_day.values()) >= DUE_WHEN_DEAD
        if was_regular and daily * ((today - last).days - 1) >= DUE_WHEN_DEAD:
            is_feed = key == OVERALL or (
                key.group != MISSING_GROUP and last - min(by_day) >= _ESTABLISHED
            )
            yield FeedFault(
                "predictions_quiet", key, "unseen" if is_feed else "none", last + DAY, None,
                feeds.windows_between(last + DAY, None), Silence(last_day=last, rows=float(daily)),
                is_total=is_feed, has_gone=has_gone,
            )  # fmt: skip


def _fewer_rows(feeds: Feeds, grid: RowGrid, quiet: Sequence[FeedFault]) -> Iterator[FeedFault]:
    days = np.array([[(span.end - span.start).days] for span in grid.spans])
    idle = IdleDays(feeds.model, feeds.series, feeds.usual_span, feeds.today)
    closed, empty, all_empty = (
        idle.lacking(idle.sums.rows, which, grid.spans) * grid.sharing
        for which in (idle.closed, idle.empty, idle.empty & idle.empty[:, [WHOLE]])
    )
    rows = grid.distinct + closed  # a closed day counts as if it had its usual rows
    seen = (grid.distinct > 0)[grid.is_usual]
    # A site may have opened during the usual windows.
    open_days = (days[grid.is_usual] * np.maximum.accumulate(seen, axis=0)).sum(axis=0)
    usual = days * rows[grid.is_usual].sum(axis=0) / np.maximum(open_days, 1)
    # A window may still be loading until a later one has rows. One that stays empty is a silence.
    is_loaded = np.cumsum(grid.distinct[::-1], axis=0)[::-1] > grid.distinct
    usual = usual * grid.is_watched * is_loaded
    for fault in quiet:
        usual[[span.end > fault.since for span in grid.spans], feeds.slices.index(fault.slice)] = 0
    usual, lost = usual / grid.sharing, (usual - rows) * (usual > 0) / grid.sharing
    share = trailing_sum(lost, grid.a_week) / np.maximum(trailing_sum(usual, grid.a_week), 1e-9)
    lost[recurs(grid.starts, share, share > FEWER_LIMIT / 2, FEWER_LIMIT)] = 0
    closed = closed * (usual > 0) / grid.sharing
    # Rows that only came a day late were not lost.
    empty, all_empty = (np.minimum(a / grid.sharing, lost.clip(0)) for a in (empty, all_empty))
    if len(feeds.slices) > 1:
        for a in (usual, lost, closed, empty):
            a[:, WHOLE] = a[:, 1:].sum(axis=1)
        # A day on which no site had a row is one fault, of the whole.
        lost[:, 1:] -= all_empty[:, 1:]
        empty[:, 1:] -= all_empty[:, 1:]
    weighed = lost + empty * (FEWER_LIMIT / _GAP_LIMIT - 1)

    def departs(lacking: Floats, due: Floats, weeks: float) -> Bools:
        # The usual count is a sample too, which adds about a fifth to the variance by chance.
        variance = 1.2 + _ROWS_NOISE**2 * np.maximum(due, 0)
        chance = chance_of(count_fall(due - lacking, due), variance)
        return Change(lacking, FEWER_LIMIT * due, chance).departs(feeds.significance)

    found = [
        list(
            excursions(
                weighed[:, at], usual[:, at], departs, FEWER_LIMIT / 2, _ENOUGH_ROWS, grid.a_week
            )
        )
        for at in range(len(feeds.slices))
    ]
    for at, one in feeds.placed(found, grid.starts, lost, usual):
        count, due = (float(a[one.positions, at].sum()) for a in (lost, usual - closed))
        since, until = grid.dates(one)
        if not any(fault.slice.contains(feeds.slices[at]) for fault in quiet) or until:
            count, due = count * grid.sharing, due * grid.sharing
            loss = Loss(
                since=since, until=until, count=due - count, among=due, usual=due,
                also=feeds.also(at),
                is_in_whole_days=bool(2 * grid.sharing * empty[one.positions, at].sum() > count),
            )  # fmt: skip
            yield FeedFault(
                "predictions_low", feeds.slices[at], "unseen", since, until,
                feeds.windows_between(since, until), loss,
            )  # fmt: skip
