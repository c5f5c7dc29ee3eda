"""Whether too few events can be put down to lost labels at all.

Where each row gets a label of its own, an event that is lost leaves a row with none. If no such
rows are there, the fall is real, and it is for the paging rules to judge.
"""

from collections.abc import Collection
from datetime import date

import numpy as np

from monitor.alerts.rules.feeds.events import EventDays
from monitor.alerts.rules.feeds.sites import Feeds
from monitor.stats.intervals import Z95


def is_real_fall(
    feeds: Feeds, events: EventDays, at: int, starts: Collection[date], short: float
) -> bool:
    """Of one feed that is `short` of events, in the windows with these `starts`."""
    if not feeds.model.labels.value:
        return False
    series, coverage = feeds.series, events.usual_coverage[at]
    # Only a row that is this old can have had its event on a day that is watched.
    wait = events.grace if feeds.model.labels.time else events.grace + feeds.model.horizon
    unlabelled = variance = seen = due = 0.0
    is_waiting = False
    for w, window in enumerate(series.windows):
        if window.start not in starts or not window.counts or not series.predictions[w, at]:
            continue
        is_mature = feeds.calendar.status(window, feeds.as_of) == "mature"
        is_old = is_mature | (feeds.calendar.ages(window, feeds.as_of - wait) > 0)
        unignored = series.unignored[w, at] / np.maximum(series.by_flag[w, at], 1)
        rows = series.made[w, at] @ is_old * unignored  # by flag
        labelled = window.counts.arrivals[window.position(feeds.slices[at])].sum()
        lacking, by_chance = rows @ coverage - labelled, rows @ (coverage * (1 - coverage))
        if not is_mature and lacking > Z95 * np.sqrt(by_chance):
            is_waiting = True  # for the labels of non-events, perhaps, which come last
            continue
        unlabelled += lacking if is_mature else max(lacking, 0)
        variance += by_chance
        if is_mature:
            seen, due = seen + events.seen_by_window[w, at], due + events.due_by_window[w, at]
    # While the newest windows cannot say, the older ones must show the fall by themselves.
    explained = max(unlabelled, 0) + Z95 * np.sqrt(variance)
    return bool(explained < (due - seen - Z95 * np.sqrt(due) if is_waiting else short) / 2)
