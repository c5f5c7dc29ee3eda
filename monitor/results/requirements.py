"""What a model must show before it is vouched for, and how far it has shown it."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate, widened
from monitor.stats.metrics import METRICS

RequirementState = Literal["met", "not met", "undecided"]
Source = Literal[
    "floor",  # from the config
    "reference",  # the slice's own past
    "expected",  # what its page tolerates, where the reference has too little of the slice
    "minimum",  # the least that any model must reach
    "ideal",  # of calibration
]
# Why a requirement is undecided.
Obstacle = Literal[
    "too few",  # outcomes, so the interval holds both the target and the harmful level
    "too small",  # and at this volume, a year of them would not decide it
    "no outcomes",  # no window has all of its labels yet
    "no target",  # there is no floor, and the reference is not mature
    "labels",  # they are in doubt
    "evidence",  # of harm is gathering in newer windows
]


@dataclass(frozen=True)
class Requirement:
    """One metric of one slice, against its target."""

    rule: str  # the paging rule that guards it
    slice: Slice
    metric: str
    form: str  # the metric that was judged: the same, or the one that allows for care
    target: float | None
    source: Source
    state: RequirementState
    estimate: Estimate  # its interval allows for noisy weeks
    # The windows that it was judged on: the headline's, or more of them for a small slice.
    start: date | None = None
    end: date | None = None
    noise: float = 0.0  # the standard deviation that was added for noisy weeks
    obstacle: Obstacle | None = None
    weeks_needed: int | None = None  # until it would probably be decided; None if that is not known
    is_paging: bool = False
    is_paging_early: bool = False  # on newer windows than those of its figure
    is_missed: bool = False  # its whole interval misses the target
    is_above: bool = False  # and lies over it
    is_worse_than_whole: bool = False  # clearly, so it is not just the whole's miss again

    @property
    def is_against_the_past(self) -> bool:
        return self.source in ("reference", "expected")


def with_noise(metric: str, estimate: Estimate, noise: float) -> Estimate:
    """With an interval that allows for weeks that differ by more than chance."""
    if estimate.value is None or estimate.ci_low is None or not noise:
        return estimate
    low, high = widened(estimate.value, *estimate.bounds, noise)
    is_share = METRICS[metric].unit == "ratio"
    low = max(low, 0.0) if estimate.ci_low >= 0 else low
    return replace(estimate, ci_low=low, ci_high=min(high, 1.0) if is_share else high)
