"""Label feeds that have gone quiet. Silence from a dead feed must not read as "no events"."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import median

import numpy as np

from monitor.config.model import Model
from monitor.results.calendar import DAY, Calendar
from monitor.results.counts import DELAY_STEPS, WindowCounts
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.stats.delay import known_share
from monitor.stats.intervals import wilson
from monitor.stats.sample import Floats

DUE_WHEN_DEAD = 20  # a live feed misses this many in a row with probability e**-20
LONGEST_BETWEEN_LOADS = timedelta(days=120)  # a quarterly load that is a month late
_A_LOAD = 10  # ordinary days' worth of labels that come on one day
_RECENT_LOADS = 4
_RECENT_DAYS = 180
# Of a window's events. Once the feed is back, a small loss cannot be told from chance.
_TOLERATED_LOSS, _TOLERATED_PAST_LOSS = 0.01, 0.1

_Entry = tuple[Period, WindowCounts, int]  # and the position of the slice in the counts


@dataclass(frozen=True)
class QuietFeed:
    slice: Slice
    last_day: date | None  # None if no label had come before
    resumed: date | None  # None while the silence lasts
    due: float  # events that should have come in it
    held: frozenset[date]  # starts of the windows that are missing them


def feed_slices(windows: Sequence[Period]) -> list[Slice]:
    sites = {key for window in windows for key in window.slices if key.dimension == "site"}
    return [OVERALL, *sorted(sites)] if windows else []


def is_unusual_silence(
    model: Model, days_with_rows: Sequence[date], today: date, shortest: timedelta
) -> bool:
    """Feeds that load weekly, or skip weekends, are silent for days when all is well."""
    last = max(days_with_rows)
    recent = sorted({day for day in days_with_rows if (last - day).days <= _RECENT_DAYS})
    gaps = sorted(np.diff([day.toordinal() for day in recent]).tolist())
    # The longest gap may have been an outage itself.
    usual = gaps[-2] if len(gaps) > 2 else max(gaps, default=0)
    longest = max(2 * usual * DAY, shortest)
    # A closure starts the wait again, unless the silence was already too long when it began.
    day = last
    while day < today and day - last <= longest:
        day += DAY
        last = day if model.is_closed(day) and day - last <= longest else last
    return day - last > longest


def large_loads(arrivals: Counter[date]) -> list[date]:
    """The days on which many days' worth of labels came at once, oldest first."""
    daily = arrivals.total() / ((max(arrivals) - min(arrivals)).days + 1) if arrivals else 0
    return sorted(day for day, n in arrivals.items() if n > max(_A_LOAD * daily, DUE_WHEN_DEAD))


def time_between_loads(windows: Sequence[Period], key: Slice) -> timedelta:
    """Where many of a feed's labels come in regular large loads. Otherwise it is zero."""
    loads = large_loads(arrivals_by_day(windows, key))
    gaps = [(later - earlier).days for earlier, later in pairwise(loads)][-_RECENT_LOADS:]
    usual = median(gaps or [0]) * DAY
    return usual if usual <= LONGEST_BETWEEN_LOADS else timedelta(0)


def quiet_label_feeds(windows: Sequence[Period], model: Model, as_of: datetime) -> list[QuietFeed]:
    """Each feed's silences that cost it events, oldest first."""
    feeds = (_Feed(key, windows, model, as_of) for key in feed_slices(windows))
    found = (feed.loss(*silence) for feed in feeds for silence in feed.silences())
    return [loss for loss in found if loss]


class _Feed:
    def __init__(
        self, key: Slice, windows: Sequence[Period], model: Model, as_of: datetime
    ) -> None:
        self._key, self._model, self._as_of = key, model, as_of
        self._calendar = Calendar.of(model)
        self._windows = [
            (w, w.counts, w.position(key)) for w in windows if w.counts and key in w.slices
        ]

    def silences(self) -> Iterator[tuple[date | None, date | None]]:
        """The days of the labels before and after each unusual silence, where there are any."""
        model = self._model
        arrivals = arrivals_by_day([window for window, _, _ in self._windows], self._key)
        days = sorted(arrivals)
        yield None, min(days, default=None)
        if not days:
            return
        shortest = model.alerts.quiet_after
        if model.labels.value and not model.labels.recorded:
            shortest += model.label_lag  # their own time does not say when they reached the source
        if len(days) == 1:  # A feed that has loaded once may take as long to load again.
            first_wait = days[0] - self._windows[0][0].start
            shortest = max(shortest, min(2 * first_wait, LONGEST_BETWEEN_LOADS))
        daily = sum(arrivals.values()) / ((days[-1] - days[0]).days + 1)
        usual = median([(later - earlier).days for earlier, later in pairwise(days)] or [1]) * DAY
        for earlier, later in pairwise(days):
            gap = later - earlier
            if gap > max(2 * usual, shortest) and daily * gap.days >= DUE_WHEN_DEAD / 2:
                yield earlier, later
        if is_unusual_silence(model, days, self._calendar.today(self._as_of), shortest):
            yield days[-1], None

    def loss(self, last_day: date | None, resumed: date | None) -> QuietFeed | None:
        calendar, as_of = self._calendar, self._as_of
        began = calendar.midnight(last_day + DAY if last_day else self._windows[0][0].start)
        ended = min(calendar.midnight(resumed), as_of) if resumed else as_of
        touched, complete = [], []
        for entry in self._windows:
            if calendar.matures(entry[0]) > began and calendar.midnight(entry[0].start) < ended:
                touched.append(entry)
            elif calendar.matures(entry[0]) <= as_of:
                complete.append(entry)
        if resumed and not complete:
            return None  # nothing says what should have come
        delays = self._delays(complete)
        rate = self._event_rate(complete or touched, delays, as_of if complete else began)

        due = expected = arrived = 0.0
        held = set()
        for entry in touched:
            window, counts, at = entry
            before, after, now = (self._rows_in(entry, delays, t) for t in (began, ended, as_of))
            rows, missing = counts.made[at].sum(), after - before
            if self._model.labels.value:
                ignored = 0 if counts.ignored is None else counts.ignored[at].sum()
                missing = min(missing, rows - ignored - counts.arrivals[at].sum())
            if missing > (_TOLERATED_PAST_LOSS if resumed else _TOLERATED_LOSS) * rows:
                held.add(window.start)
                due += rate * missing
                expected += rate * now
                arrived += float(counts.events[at].sum())
        # A feed that comes back usually brings its backlog.
        caught_up = resumed is not None and arrived > expected - due / 2
        if due < DUE_WHEN_DEAD or caught_up:
            return None
        return QuietFeed(self._key, last_day, resumed, due, frozenset(held))

    def _delays(self, complete: Sequence[_Entry]) -> Floats:
        """Windows that a silence cut short make delays look shorter, and so fewer events due."""
        for entries, fewest in ((complete, DUE_WHEN_DEAD), (self._windows, 1)):
            delays = sum(
                (t.delays[at].sum(axis=0) for _, t, at in entries), np.zeros(DELAY_STEPS + 1)
            )
            if delays.sum() >= fewest:
                return delays
        at_the_deadline = np.zeros(DELAY_STEPS + 1)
        at_the_deadline[DELAY_STEPS - 1] = 1  # an event is due only once it is overdue
        return at_the_deadline

    def _rows_in(self, entry: _Entry, delays: Floats, moment: datetime) -> float:
        """How many of a window's predictions would show their event by then, if they had one."""
        window, counts, at = entry
        share = known_share(delays, self._calendar.ages(window, moment))
        return float(counts.made[at].sum(axis=0) @ share)

    def _event_rate(self, entries: Sequence[_Entry], delays: Floats, until: datetime) -> float:
        """On the low side. For a feed that has never sent an event, half of what is predicted."""
        events = sum(int(counts.events[at].sum()) for _, counts, at in entries)
        if rows := max(sum(self._rows_in(entry, delays, until) for entry in entries), events):
            return wilson(events / rows, rows, z=1.0)[0]
        if self._model.score_kind == "rank":
            return 0.0
        risk = sum(float(counts.risk[at].sum()) for _, counts, at in entries)
        return risk / max(sum(int(counts.rows[at].sum()) for _, counts, at in entries), 1) / 2


def arrivals_by_day(windows: Sequence[Period], key: Slice) -> Counter[date]:
    arrivals: Counter[int] = Counter()
    for window in windows:
        if window.counts and key in window.slices:
            counts = window.counts.arrivals[window.position(key)]
            days = np.flatnonzero(counts)
            ordinals = days + window.start.toordinal()
            arrivals.update(dict(zip(ordinals.tolist(), counts[days].tolist(), strict=True)))
    return Counter({date.fromordinal(day): count for day, count in arrivals.items()})
