"""What was done to a model, where and when, and whether it worked."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from monitor.results.periods import Window
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate

ChangeKind = Literal["version", "policy", "change"]
Comparison = Literal["better", "worse", "not distinguishable"]


@dataclass(frozen=True)
class Effect:
    """What a change did to one metric. Overall, it is of the sites that changed, together."""

    slice: Slice
    metric: str
    before: Estimate
    after: Estimate
    difference: Estimate  # less what unchanged sites and the season account for
    verdict: Comparison = "not distinguishable"
    dates_before: Window | None = None  # None while there is nothing to compare
    dates_after: Window | None = None


@dataclass(frozen=True)
class ModelChange:
    """A change in the config, or one version's rollout over any number of sites."""

    kind: ChangeKind
    note: str
    # The day on which it reached each site, or the whole model. The earliest comes first.
    reached: tuple[tuple[Slice, date], ...]
    effects: tuple[Effect, ...] = ()
    control_sites: int = 0  # that did not change, and have outcomes from before and after

    @property
    def day(self) -> date:
        return self.reached[0][1]

    def is_within(self, dates: Window) -> bool:
        return any(dates.start <= day < dates.end for _, day in self.reached)

    def only_in(self, key: Slice) -> "ModelChange":
        """With nothing of any other slice."""
        reached = tuple((place, day) for place, day in self.reached if not place.excludes(key))
        effects = tuple(effect for effect in self.effects if effect.slice == key)
        return replace(self, reached=reached, effects=effects)

    def days_in(self, key: Slice) -> list[date]:
        """The days on which it reached any of a slice's rows."""
        return [day for place, day in self.reached if not place.excludes(key)]
