"""Telling a source that has been purged of old rows from one that has been corrected."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from monitor.analysis.calendar import DAY
from monitor.results.periods import Period
from monitor.stats.sample import Ints

_MANY_LABELS = 20


def labels_purged_before(stored: Sequence[Period], first_label_day: date | None) -> date | None:
    """The day that labels now start on, if many were once known before it."""
    if first_label_day is None:
        return None
    lost = sum(
        int(window.tally.arrivals[0, : max((first_label_day - DAY - window.start).days, 0)].sum())
        for window in stored
        if window.tally
    )
    return first_label_day if lost >= _MANY_LABELS else None


def was_purged(
    stored: Period, fresh: Period | None, is_oldest: bool, labels_from: date | None
) -> bool:
    """Whether a mature window's stored result knows more than the source still does."""
    if stored.status != "mature" or stored.tally is None:
        return False
    if fresh is None or fresh.tally is None:
        return fresh is None
    before, after = stored.tally.made[0].sum(axis=0), fresh.tally.made[0].sum(axis=0)
    if is_oldest and after.sum() < before.sum() and _lost_its_start(before, after):
        return True
    had, has = stored.tally.arrivals[0].sum(), fresh.tally.arrivals[0].sum()
    if labels_from and stored.start < labels_from and has < had:
        return True
    return bool(had >= _MANY_LABELS and not has)


def _lost_its_start(before: Ints, after: Ints) -> bool:
    first_left = int(np.argmax(after > 0))
    same_from_there = np.array_equal(before[first_left + 1 :], after[first_left + 1 :])
    # A single row gone is taken for a correction, wherever it lay.
    return same_from_there and bool(before.sum() - after.sum() > 1)
