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


OVERALL = Slice("overall", "all")
