"""What could be done about a model, worked out on its newest mature windows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, Self

from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate
from monitor.stats.paired import Preference
from monitor.stats.updates import Method

At = Literal[
    "own_threshold",
    "equal_volume",  # the challenger has as many flags as the champion in this slice
    "shared_threshold",  # it has as many in all, under one threshold, as it would if it were used
]


@dataclass(frozen=True)
class Comparison:
    """One metric of a challenger against the champion, on the rows that both scored."""

    challenger: str
    slice: Slice
    metric: str
    at: At
    champion_value: float | None
    challenger_value: float | None
    difference: Estimate  # challenger minus champion, with its paired interval
    verdict: Preference | None  # None where neither direction is better, or data are too few
    rows: int


@dataclass(frozen=True)
class ThresholdProposal:
    """A threshold for one slice that meets a recall target, tried on rows that did not pick it."""

    slice: Slice
    target: float
    threshold: float
    recall: Estimate
    flags_a_week: float
    flags_a_week_now: float
    recall_now: float | None = None  # of today's flags, on the rows that it was tried on
    tried_from: date | None = None  # earlier rows chose it. None if all rows took turns at both


@dataclass(frozen=True)
class Recalibration:
    """The update that is recommended for the whole model, tried on rows that did not fit it."""

    method: Method
    observed_expected: tuple[float | None, float | None]  # before and after
    calibration_slope: tuple[float | None, float | None]
    threshold: float | None  # keeps today's flags


@dataclass(frozen=True)
class Advice:
    """Stored as JSON with the trailing pool. A new field needs a default."""

    comparisons: tuple[Comparison, ...] = ()
    remedies: tuple[ThresholdProposal, ...] = ()
    recalibration: Recalibration | None = None

    def without(self, withheld: Collection[Slice]) -> Self:
        return replace(
            self,
            comparisons=tuple(c for c in self.comparisons if c.slice not in withheld),
            remedies=tuple(r for r in self.remedies if r.slice not in withheld),
        )
