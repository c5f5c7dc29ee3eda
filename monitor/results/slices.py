"""The name of a part of the population."""

from typing import NamedTuple

MISSING_GROUP = "(missing)"


class Slice(NamedTuple):
    dimension: str
    group: str

    def in_words(self) -> str:
        return (
            "overall" if self == OVERALL else f"{self.dimension} {self.group}".replace("*", " × ")
        )

    def contains(self, other: "Slice") -> bool:
        return self._values().items() <= other._values().items()

    def excludes(self, other: "Slice") -> bool:
        """Whether no row can be in both."""
        theirs = other._values()
        return any(theirs.get(column, value) != value for column, value in self._values().items())

    def _values(self) -> dict[str, str]:
        columns = [] if self == OVERALL else self.dimension.split("*")
        return dict(zip(columns, self.group.split("*", len(columns) - 1), strict=False))


OVERALL = Slice("overall", "all")
