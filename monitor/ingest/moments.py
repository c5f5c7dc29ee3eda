"""Comparing times of which some are dates.

A date is a whole day. Where either side of a comparison is a date, both sides are compared as
calendar days in the model's zone. A comparison with a missing time is false.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Self
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.ingest.rows import Days
from monitor.sources.dates import date_role
from monitor.sources.times import Instants, clocks
from monitor.stats.sample import Bools, Ints

Waits = NDArray[np.timedelta64]

_REST_OF_A_DAY = np.timedelta64(1, "D") - np.timedelta64(1, "us")
_NO_WAIT = np.timedelta64(0, "us")


@dataclass(frozen=True, eq=False, repr=False)  # no repr, since these are patients' times
class Moments:
    at: Instants  # for a date, when its day began
    is_date: Bools
    zone: ZoneInfo

    @classmethod
    def of(cls, frame: pd.DataFrame, role: str, zone: ZoneInfo) -> Self:
        return cls(frame[role].to_numpy(), frame[date_role(role)].to_numpy(), zone)

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return replace(self, at=self.at[rows], is_date=self.is_date[rows])

    def columns(self, role: str) -> dict[str, Any]:
        """For a frame from which `of` can take them again."""
        return {role: self.at, date_role(role): self.is_date}

    def as_dates(self) -> Self:
        """The same moments, to be compared by calendar day whatever the other side is."""
        return replace(self, is_date=np.ones(len(self.at), bool))

    @property
    def days(self) -> Days:
        return clocks(self.at, self.zone).astype("datetime64[D]")

    @property
    def latest(self) -> Instants:
        """To sort a date after the times of its day. It is an hour out when the clocks change."""
        return np.asarray(self.at + self.is_date * _REST_OF_A_DAY)

    def until(self, other: "Moments") -> Waits:
        """The wait, which is in whole days where either is a date."""
        wait: Waits = (other.at - self.at).astype("timedelta64[us]")
        by_day = self.is_date | other.is_date
        wait[by_day] = other[by_day].days - self[by_day].days
        return wait

    def is_before(self, other: "Moments") -> Bools:
        return self.until(other) > _NO_WAIT

    def is_at_or_before(self, other: "Moments") -> Bools:
        """A date is at no instant, so it is neither at nor before anything on its own day."""
        is_at = (self.at == other.at) & ~self.is_date & ~other.is_date
        return np.asarray(is_at | self.is_before(other))

    def is_beyond(self, horizon: timedelta, start: "Moments") -> Bools:
        """Whether each lies after the horizon that runs from its `start`.

        With a date, all of the day on which the horizon ends is inside it. From a date, a horizon
        of 30 days ends on day 30, and one of 12 hours may end on the next day.
        """
        beyond: Bools = self.at > start.at + np.timedelta64(horizon)
        by_day = self.is_date | start.is_date
        start = start[by_day]
        clock = clocks(start.at, self.zone)
        latest = np.where(start.is_date, start.days + _REST_OF_A_DAY, clock)
        last_day = (latest + np.timedelta64(horizon)).astype("datetime64[D]")
        beyond[by_day] = self[by_day].days > last_day
        return beyond
