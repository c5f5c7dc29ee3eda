"""Each pocket's outcomes, set against everyone else's in the same weeks.

What moves everyone, such as a season or labels that are still due, drops out of this comparison.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import xlogy

from monitor.alerts.pockets.space import PocketSpace
from monitor.results.joint import Sums
from monitor.stats.sample import Bools, Floats

_TINY = 1e-9


@dataclass(frozen=True)
class Outcomes:
    """The `Sums` that tests use."""

    rows: Floats
    events: Floats
    expected: Floats
    places: Floats
    place_squares: Floats
    event_places: Floats

    @classmethod
    def of(cls, sums: Sums) -> Self:
        return cls(*(getattr(sums, field.name) for field in fields(cls)))

    def each(self, change: Any) -> Self:
        return type(self)(*map(change, vars(self).values()))

    def with_risks_times(self, factor: Floats) -> Self:
        scaled = ("expected", "places", "place_squares")
        return replace(self, **{name: getattr(self, name) * factor for name in scaled})

    @property
    def mean_place(self) -> Floats:
        """That an event is expected to have."""
        return self.places / np.maximum(self.expected, _TINY)

    @property
    def slope(self) -> tuple[Floats, Floats]:
        """How far the events' places exceed those expected, and what chance gives that.

        One over the other estimates the calibration slope less 1, so -1 is a ranking of no use.
        """
        spread = self.place_squares / np.maximum(self.expected, _TINY) - self.mean_place**2
        return self.event_places - self.events * self.mean_place, self.events * spread.clip(0)


@dataclass(frozen=True)
class Contrast:
    """Its arrays have pockets as their last axis. Each week expects as many events as it had."""

    inside: Outcomes
    whole: Outcomes

    @classmethod
    def of(
        cls,
        space: PocketSpace,
        cells: Outcomes,
        weeks: Bools | None = None,
        only: Any = slice(None),
    ) -> Self:
        """By week, or else over some `weeks` together. `only` chooses among the pockets."""
        cells = cells.with_risks_times(
            space.whole(cells.events) / np.maximum(space.whole(cells.expected), _TINY)
        )
        if weeks is not None:
            cells = cells.each(lambda sums: weeks @ sums)
        return cls(cells.each(lambda sums: space.totals(sums)[..., only]), cells.each(space.whole))

    @cached_property
    def outside(self) -> Outcomes:
        inside, whole = vars(self.inside).values(), vars(self.whole).values()
        rest = Outcomes(*(all_of - part for part, all_of in zip(inside, whole, strict=True)))
        return replace(rest, events=rest.events.clip(0), expected=rest.expected.clip(0))

    @cached_property
    def share(self) -> Floats:
        return self.inside.rows / np.maximum(self.whole.rows, _TINY)

    @cached_property
    def due(self) -> Floats:
        """The events that it would have had, if it had fared like everyone else."""
        outside = self.outside
        return np.asarray(self.inside.expected * (outside.events + 0.5) / (outside.expected + 0.5))

    @cached_property
    def information(self) -> Floats:
        """One over the variance of its log risk against everyone else's, if events were rare."""
        both = self.inside.expected * self.outside.expected
        return np.asarray(both / np.maximum(self.whole.events, _TINY))

    @cached_property
    def dispersion(self) -> Floats:
        """A common outcome varies less than a rare one."""
        risks = (one.expected / np.maximum(one.rows, _TINY) for one in (self.inside, self.whole))
        return np.asarray(1 - np.minimum(*risks).clip(0, 0.8))

    def log_likelihood(self, ratio: Floats) -> Floats:
        """That its risk is `ratio` times everyone else's, given how many events there were."""
        expected = ratio * self.inside.expected + self.outside.expected.clip(_TINY)
        return np.asarray(xlogy(self.inside.events, ratio) - self.whole.events * np.log(expected))

    @property
    def own_slope(self) -> Floats:
        """Less 1, and drawn a little towards 0."""
        excess, weight = self.inside.slope
        return excess / (weight + 1)

    @cached_property
    def slope(self) -> tuple[Floats, Floats]:
        """Its slope less everyone else's, and one over the variance of that."""
        (excess, weight), (others, their_weight) = self.inside.slope, self.outside.slope
        difference = excess / np.maximum(weight, _TINY) - others / np.maximum(their_weight, _TINY)
        information = weight * their_weight / np.maximum(weight + their_weight, _TINY)
        return difference * (information > 1e-3), information
