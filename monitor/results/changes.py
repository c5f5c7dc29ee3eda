"""What was done to a model, where and when."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from monitor.results.slices import Slice

ChangeKind = Literal["version", "policy", "change"]


@dataclass(frozen=True)
class ModelChange:
    """A change in the config, or one version's rollout over any number of sites."""

    kind: ChangeKind
    note: str
    # The day on which it reached each site, or the whole model. The earliest comes first.
    reached: tuple[tuple[Slice, date], ...]

    @property
    def day(self) -> date:
        return self.reached[0][1]

    def days_in(self, key: Slice) -> list[date]:
        """The days on which it reached any of a slice's rows."""
        return [day for place, day in self.reached if not place.excludes(key)]
