"""What could be done about a model, worked out on its newest mature windows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, Self

from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate

Verdict = Literal["better", "worse", "not distinguishable"]


@dataclass(frozen=True)
class Comparison:
    """One metric of a challenger against the champion, on the rows that both scored."""

    challenger: str
    slice: Slice
    metric: str
    at: Literal["own_threshold", "equal_volume"]
    champion_value: float | None
    challenger_value: float | None
    difference: Estimate  # challenger minus champion, with its paired interval
    verdict: Verdict | None  # None where neither direction is better, or data are too few
    rows: int


@dataclass(frozen=True)
class Advice:
    """Stored as JSON with the trailing pool. A new field needs a default."""

    comparisons: tuple[Comparison, ...] = ()

    def without(self, withheld: Collection[Slice]) -> Self:
        return replace(
            self, comparisons=tuple(c for c in self.comparisons if c.slice not in withheld)
        )
