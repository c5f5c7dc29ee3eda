"""Why a figure changed: which patients, which inputs, and whether other patients came."""

from dataclasses import dataclass
from datetime import date

from monitor.results.alerts import AlertKey
from monitor.results.pockets import Pocket
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate


@dataclass(frozen=True)
class Split:
    """One metric's change since the reference. `mix` and `within` add up to it."""

    metric: str
    before: float
    after: float
    mix: Estimate  # other patients came
    within: Estimate  # the same patients fared differently


@dataclass(frozen=True)
class InputPart:
    """What one input accounts for, of the change in an explanation's first metric."""

    name: str
    mix: float  # through a shift in its values
    within: float  # through the pockets that it marks out

    @property
    def total(self) -> float:
        return self.mix + self.within


@dataclass(frozen=True)
class Explanation:
    slice: Slice  # whose figures changed
    start: date
    end: date
    reference: tuple[date, date]
    splits: tuple[Split, ...]  # the metric that the inputs are ranked by comes first
    inputs: tuple[InputPart, ...]  # the one that accounts for most comes first
    pockets: tuple[Pocket, ...]  # best first
    is_early: bool = False  # it allows for labels that are still due
    alerts: tuple[AlertKey, ...] = ()  # the pages of the incident that it explains
    moved_inputs: tuple[str, ...] = ()  # that had a warning when those pages began


@dataclass(frozen=True)
class ScoreEffect:
    """How far the shift in one input has moved the mean score, as a share of that mean."""

    window_start: date
    slice: Slice
    feature: str
    effect: float
