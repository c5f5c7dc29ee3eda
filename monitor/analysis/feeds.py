"""Label feeds that have gone quiet. Silence from a dead feed must not read as "no events"."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

from monitor.analysis.calendar import DAY, Calendar
from monitor.config.model import Model
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.results.tally import DELAY_STEPS, Tally
from monitor.stats.delay import known_share
from monitor.stats.intervals import wilson

DUE_WHEN_DEAD = 20  # a live feed misses this many in a row with probability e**-20
_RECENT_DAYS = 180
_TOLERATED_LOSS = 0.01  # of a window's events


@dataclass(frozen=True)
class QuietFeed:
    slice: Slice
    last_day: date | None  # None if no label has ever come
    due: float  # events that should have come since
    held: frozenset[date]  # starts of the windows that are missing them


def feed_slices(windows: Sequence[Period]) -> list[Slice]:
    sites = {key for window in windows for key in window.slices if key.dimension == "site"}
    return [OVERALL, *sorted(sites)] if windows else []


def is_unusual_silence(days_with_rows: Sequence[date], today: date, shortest: timedelta) -> bool:
    """Feeds that load weekly, or skip weekends, are silent for days when all is well."""
    last = max(days_with_rows)
    recent = sorted({day for day in days_with_rows if (last - day).days <= _RECENT_DAYS})
    gaps = sorted(np.diff([day.toordinal() for day in recent]).tolist())
    # The longest gap may have been an outage itself.
    usual = gaps[-2] if len(gaps) > 2 else max(gaps, default=0)
    return today - last > max(2 * usual * DAY, shortest)


def quiet_label_feeds(windows: Sequence[Period], model: Model, as_of: datetime) -> list[QuietFeed]:
    found = (_quiet_feed(key, windows, model, as_of) for key in feed_slices(windows))
    return [feed for feed in found if feed]


def _quiet_feed(
    key: Slice, windows: Sequence[Period], model: Model, as_of: datetime
) -> QuietFeed | None:
    calendar = Calendar.of(model)
    present = [(w, w.tally, w.position(key)) for w in windows if w.tally and key in w.slices]
    days = [
        window.start + int(day) * DAY
        for window, tally, at in present
        for day in np.flatnonzero(tally.arrivals[at])
    ]
    shortest = model.alerts.quiet_after
    if model.labels.value and not model.labels.recorded:
        shortest += model.label_lag  # their own time does not say when they reached the source
    if days and not is_unusual_silence(days, calendar.today(as_of), shortest):
        return None
    last_day = max(days, default=None)
    silent_from = calendar.midnight(last_day + DAY if last_day else present[0][0].start)

    complete = [(t, at) for w, t, at in present if calendar.matures(w) <= silent_from]
    rate = _event_rate(complete, [(tally, at) for _, tally, at in present])
    delays = sum(
        (tally.delays[at].sum(axis=0) for tally, at in complete), np.zeros(DELAY_STEPS + 1)
    )
    if delays.sum() < DUE_WHEN_DEAD:  # no curve to learn: an event is due only when it is overdue
        delays = np.eye(DELAY_STEPS + 1)[DELAY_STEPS - 1]

    due, held = 0.0, set()
    for window, tally, at in present:
        made = tally.made[at].sum(axis=0)
        now, then = (known_share(delays, calendar.ages(window, t)) for t in (as_of, silent_from))
        missing = float(made @ (now - then))
        due += rate * missing
        if missing > _TOLERATED_LOSS * made.sum():
            held.add(window.start)
    return QuietFeed(key, last_day, due, frozenset(held)) if due >= DUE_WHEN_DEAD else None


def _event_rate(complete: list[tuple[Tally, int]], every: list[tuple[Tally, int]]) -> float:
    """On the low side: from windows that the feed saw out, else half of what the model predicts."""
    if rows := sum(int(tally.rows[at].sum()) for tally, at in complete):
        events = sum(int(tally.events[at].sum()) for tally, at in complete)
        return wilson(events / rows, rows, z=1.0)[0]
    rows = sum(int(tally.rows[at].sum()) for tally, at in every)
    return sum(float(tally.risk[at].sum()) for tally, at in every) / max(rows, 1) / 2
