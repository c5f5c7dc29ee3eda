"""How much later labels may come because the service was closed while they were due."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import NamedTuple

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.config.model import Model
from monitor.results.calendar import DAY, Calendar
from monitor.results.counts import DELAY_STEPS
from monitor.results.periods import Window
from monitor.stats.sample import Floats

_SATURDAY = 5


class Postponed(NamedTuple):
    """By window and slice, and at most."""

    steps: Floats  # added to the mean delay
    overdue: Floats  # the share of labels that this takes past their deadline


def postponed(series: CountSeries, model: Model, usual: Floats) -> Postponed:
    """`usual` counts events by their delay in steps.

    A visit that is scored on the eve of a closure takes place after it, and no one records an
    outcome in between. So the clock may stop for each label that is on its way when one begins.
    """
    calendar, delays = Calendar.of(model), np.arange(DELAY_STEPS + 1)
    made = series.made.sum(axis=-2)  # window, slice, time
    added = np.zeros((len(series), made.shape[-1], len(delays)))
    end = series.windows[-1].end + calendar.wait + DAY
    for closure in _closures(model, series.windows[0].start, end):
        for w, window in enumerate(series.windows):
            if window.start < closure.end and closure.start <= window.end + calendar.wait:
                closes, opens = (calendar.ages(window, calendar.midnight(d)) for d in closure)
                lasts = (opens - closes.clip(0)).clip(0)
                added[w] += lasts[:, None] * (delays + 1 > closes[:, None])
    is_overdue = (delays < DELAY_STEPS) & (added > 0) & (delays + 1 + added > DELAY_STEPS)
    rows, events = made / made.sum(axis=-1, keepdims=True).clip(1), usual / max(usual.sum(), 1)
    return Postponed(*(np.einsum("wst,wt->ws", rows, a @ events) for a in (added, is_overdue)))


def _closures(model: Model, start: date, end: date) -> Iterator[Window]:
    """Each takes in the weekend that it adjoins."""
    days = (start + n * DAY for n in range((end - start).days))
    for _, group in groupby(days, lambda day: model.is_closed(day) or day.weekday() >= _SATURDAY):
        run = list(group)
        if any(map(model.is_closed, run)):
            yield Window(run[0], run[-1] + DAY)
