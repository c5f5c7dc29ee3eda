"""Windows of prediction time, in the model's zone."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from statistics import median
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from monitor.config.model import Grain, Model
from monitor.config.timeline import Reference
from monitor.errors import InputError
from monitor.results.counts import DELAY_STEPS, TIME_STEPS
from monitor.results.periods import Period, Status, Window
from monitor.stats.sample import Floats

DAY = timedelta(days=1)
FIRST_WEEKS = 13  # a quarter of a year, which is also the length advised for a given reference
_FULL_ENOUGH = 0.75  # of the usual rows; a working week that lacks two of its days has fewer


@dataclass(frozen=True)
class Calendar:
    grain: Grain
    zone: ZoneInfo
    wait: timedelta  # from a prediction until its label is due

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model.window, model.zone, model.horizon + model.label_lag)

    @property
    def per_year(self) -> int:
        return {"day": 365, "week": 52, "month": 12}[self.grain]

    @property
    def delay_step(self) -> timedelta:
        return max(self.wait, timedelta(hours=1)) / DELAY_STEPS

    def window_of(self, day: date) -> Window:
        match self.grain:
            case "day":
                return Window(day, day + DAY)
            case "week":
                monday = day - day.weekday() * DAY
                return Window(monday, monday + 7 * DAY)
            case "month":
                first = day.replace(day=1)
                return Window(first, (first + 31 * DAY).replace(day=1))

    def midnight(self, day: date) -> datetime:
        # In UTC, because adding to a zoned time would step over clock changes.
        return datetime.combine(day, time(), self.zone).astimezone(UTC)

    def today(self, as_of: datetime) -> date:
        return as_of.astimezone(self.zone).date()

    def matures(self, window: Window | Period) -> datetime:
        return self.midnight(window.end) + self.wait

    def status(self, window: Window | Period, as_of: datetime) -> Status:
        if as_of < self.midnight(window.end):
            return "open"
        return "maturing" if as_of < self.matures(window) else "mature"

    def whole_windows(self, reference: Reference) -> Window:
        """The stretch of whole windows inside a reference."""
        start = self.window_of(reference.start - DAY).end
        end = self.window_of(reference.end).start
        if end <= start:
            raise InputError(
                f"The reference {reference.start} to {reference.end} holds no whole {self.grain}. "
                "Widen it. Weeks start on Monday, and the end is exclusive."
            )
        return Window(start, end)

    def references(self, model: Model, as_of: datetime) -> list[Window]:
        """Those in force. Only one that is given from the start need not wait for its labels."""
        later = (c.reference for c in model.changes if c.date <= self.today(as_of))
        spans = [self.whole_windows(given) for given in (model.reference, *later) if given]
        at_once = 0 if model.first_weeks else 1
        return spans[:at_once] + [s for s in spans[at_once:] if self.status(s, as_of) == "mature"]

    def first_weeks(self, rows: Mapping[Window, int]) -> Window:
        """Thirteen weeks, or three months, from the first that is full. Some window must have rows.

        A model seldom goes live on a Monday, and a few test rows may come long before it does.
        """
        longer = replace(self, grain="week") if self.grain == "day" else self
        sizes: Counter[Window] = Counter()
        for window, count in rows.items():
            sizes[longer.window_of(window.start)] += count
        filled, length = sorted(+sizes), FIRST_WEEKS * longer.per_year // 52
        for at, first in enumerate(filled):
            span, following = first, filled[at : at + length]
            for _ in range(length - 1):
                span = Window(span.start, longer.window_of(span.end).end)
            is_full = sizes[first] >= _FULL_ENOUGH * median(sizes[one] for one in following)
            if is_full and all(map(span.covers, following[:2])):
                break
        return span

    def passed_first_weeks(self, rows: Mapping[Window, int], as_of: datetime) -> Window | None:
        """The first weeks, once they have ended and predictions have reached their end."""
        if not (ends := [window.end for window, count in rows.items() if count]):
            return None
        span = self.first_weeks(rows)
        return span if max(ends) >= span.end and self.status(span, as_of) != "open" else None

    def ages(self, window: Window | Period, moment: datetime) -> Floats:
        """At `moment`, the age in delay steps of the predictions in each step of a window."""
        start, end = self.midnight(window.start), self.midnight(window.end)
        middles = (np.arange(TIME_STEPS) + 0.5) * ((end - start) / TIME_STEPS / self.delay_step)
        return np.asarray((moment - start) / self.delay_step - middles)
