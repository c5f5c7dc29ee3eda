"""What was done to a model, where and when, and whether it worked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from monitor.results.periods import Window
from monitor.results.slices import OVERALL, Slice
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
    # If `note` joins several, each of them with the places that it is about.
    notes: tuple[tuple[str, tuple[Slice, ...]], ...] = ()

    @property
    def day(self) -> date:
        return self.reached[0][1]

    def is_within(self, dates: Window) -> bool:
        return any(dates.start <= day < dates.end for _, day in self.reached)

    def with_note(self, note: str, about: Sequence[Slice]) -> "ModelChange":
        notes = (*(self.notes or [(self.note, (OVERALL,))]), (note, tuple(about)))
        return replace(self, note=f"{self.note}. {note}", notes=notes)

    def only_in(self, *keys: Slice) -> "ModelChange":
        """With nothing of any other slice."""

        def is_ours(place: Slice) -> bool:
            return not all(map(place.excludes, keys))

        ours = [note for note, about in self.notes if any(map(is_ours, about))]
        return replace(
            self,
            note=". ".join(ours) or self.note,
            notes=(),
            reached=tuple((place, day) for place, day in self.reached if is_ours(place)),
            effects=tuple(effect for effect in self.effects if effect.slice in keys),
        )

    def days_in(self, key: Slice) -> list[date]:
        """The days on which it reached any of a slice's rows."""
        return [day for place, day in self.reached if not place.excludes(key)]
