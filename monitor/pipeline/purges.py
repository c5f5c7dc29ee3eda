"""Telling a source that has been purged of old rows from one that has been corrected."""

from collections.abc import Iterable
from datetime import date, datetime

import numpy as np

from monitor.results.calendar import DAY, Calendar
from monitor.results.counts import TIME_STEPS, WindowCounts
from monitor.results.periods import Period, Window
from monitor.stats.sample import Ints

_MANY_LABELS = 20


def first_day_with_rows(window: Window, counts: WindowCounts) -> date:
    step = int(np.argmax(counts.made[0].any(axis=0)))
    return window.start + (window.end - window.start) * (step + 1) // TIME_STEPS


def labels_purged_before(
    stored: Iterable[Period], first_label: datetime | None, calendar: Calendar
) -> date | None:
    """The day that labels now start on, if earlier ones are all gone. One may be a correction."""
    if first_label is None:
        return None
    lost = 0
    for window in stored:
        whole_days = (first_label - calendar.midnight(window.start)).days
        if window.counts and whole_days > 0:
            lost += int(window.counts.arrivals[0, :whole_days].sum())
    return calendar.today(first_label) + DAY if lost > 1 else None


def lost_predictions(stored: Period, fresh: Period | None, is_oldest: bool) -> bool:
    """Whether a purge has taken all of a window's predictions, or its first ones."""
    if stored.counts is None or fresh is None:
        return stored.counts is not None
    if fresh.counts is None:  # it may have been left with scores of stays that count later
        return is_oldest and bool(fresh.site_scores)
    before, after = stored.counts.made[0].sum(axis=0), fresh.counts.made[0].sum(axis=0)
    return is_oldest and _lost_its_start(before, after)


def lost_labels(stored: Period, fresh: Period | None, labels_from: date | None) -> bool:
    if stored.counts is None or fresh is None or fresh.counts is None:
        return False
    had, has = stored.counts.arrivals[0].sum(), fresh.counts.arrivals[0].sum()
    if labels_from and stored.start < labels_from and has < had:
        return True
    return bool(had >= _MANY_LABELS and not has)


def _lost_its_start(before: Ints, after: Ints) -> bool:
    first_left = int(np.argmax(after > 0))
    starts_later = first_left > np.argmax(before > 0)
    same_from_there = np.array_equal(before[first_left + 1 :], after[first_left + 1 :])
    # A single row gone is taken for a correction, wherever it lay.
    return same_from_there and bool(starts_later and before.sum() - after.sum() > 1)
