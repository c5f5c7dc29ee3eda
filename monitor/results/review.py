"""One model over dates of the reader's choosing."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from monitor.config.model import Model
from monitor.errors import RiskwatchError
from monitor.results.periods import Period, Window
from monitor.results.snapshot import Snapshot
from monitor.results.status import MonitorStatus

Lack = Literal[
    "not mature",  # these three leave rows out of the outcome figures
    "labels missing",
    "labels purged",
    "rows purged",  # the store counted them, and the source no longer holds them
    "in doubt",  # outcomes count, and may be too few
]


@dataclass(frozen=True)
class Hole:
    """A part of some dates that the figures do not speak for."""

    lack: Lack
    dates: Window  # from its first day to its last; it may not fill them
    rows: int
    sites: tuple[str, ...] = ()  # if it is not of them all


@dataclass(frozen=True)
class Stretch:
    period: Period  # with no slices if there is no row
    holes: tuple[Hole, ...] = ()
    filled: Window | None = None  # from its first prediction to its last
    exact: Period | None = None  # before small groups were protected; `period` is as published


@dataclass(frozen=True)
class ModelReview:
    model: Model
    as_of: datetime
    chosen: Stretch
    before: Stretch | None = None
    reference: Period | None = None
    monitored: Snapshot | None = None  # None if it has never been run
    error: RiskwatchError | None = None  # why its source could not be read
    sharing_seed: bytes = field(default=b"", repr=False, compare=False)  # as a snapshot's
    status: MonitorStatus = field(default_factory=MonitorStatus)  # of the chosen dates
    unwatched: tuple[Window, ...] = ()  # the parts of them that went over a week with no run
