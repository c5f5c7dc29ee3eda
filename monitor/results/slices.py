"""The name of a part of the population."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.results.column_names import column_name
from monitor.results.conditions import Condition, conditions_text, parse_conditions
from monitor.stats.sample import Ints

MISSING_GROUP = "(missing)"
POCKET = "(pocket)"  # the dimension of every pocket. Its group is its conditions, as text


class Slice(NamedTuple):
    dimension: str
    group: str

    @classmethod
    def of(cls, dimension: str, values: Collection[str]) -> "Slice":
        """An intersection joins its values with "*". If one holds a "*" itself, all are escaped."""
        if len(values) > 1 and any("*" in value for value in values):
            values = [re.sub(r"[*\\]", r"\\\g<0>", value) for value in values]
        return cls(dimension, "*".join(values))

    @classmethod
    def pocket(cls, conditions: Collection[Condition]) -> "Slice":
        """The patients who meet some conditions on the inputs, which the config need not name."""
        return cls(POCKET, conditions_text(conditions))

    @property
    def is_pocket(self) -> bool:
        return self.dimension == POCKET

    @property
    def home(self) -> "Slice":
        """The slice whose report tells of it. A pocket has no report of its own."""
        return OVERALL if self.is_pocket else self

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """What its rows meet."""
        if self.is_pocket:
            return parse_conditions(self.group)
        return tuple(
            Condition(column, "missing")
            if value == MISSING_GROUP
            else Condition(column, "==", value)
            for column, value in self.by_column().items()
        )

    @property
    def values(self) -> list[str]:
        """One for each column of the dimension."""
        joins = self.dimension.count("*")
        if not joins or self.group.count("*") == joins:
            return self.group.split("*", joins)
        escaped = re.findall(r"(?:^|\*)((?:\\.|[^*\\])*)", self.group, re.DOTALL)
        return [re.sub(r"\\(.)", r"\1", value, flags=re.DOTALL) for value in escaped]

    def in_words(self) -> str:
        if self.is_pocket:
            site = [one for one in self.conditions if one[:2] == ("site", "==")]
            rest = " and ".join(one.in_words() for one in self.conditions if one not in site)
            return " ".join(
                ["patients", *(f"at {one.value}" for one in site), *[f"with {rest}"] * bool(rest)]
            )
        columns = " × ".join(map(column_name, self.dimension.split("*")))
        return "overall" if self == OVERALL else f"{columns} {' × '.join(self.values)}"

    def contains(self, other: "Slice") -> bool:
        return self.by_column().items() <= other.by_column().items()

    def excludes(self, other: "Slice") -> bool:
        """Whether no row can be in both."""
        theirs = other.by_column()
        return any(theirs.get(column, value) != value for column, value in self.by_column().items())

    def is_beside(self, other: "Slice") -> bool:
        """Whether it is another group of the same dimension, as one site is to another."""
        return self.dimension == other.dimension and self != other

    def by_column(self) -> dict[str, str]:
        if self.is_pocket:  # A pocket that names a site lies inside that site.
            named = {c.column: str(c.value) for c in self.conditions if c.test == "=="}
            return {POCKET: self.group} | named
        columns = [] if self == OVERALL else self.dimension.split("*")
        return dict(zip(columns, self.values, strict=False))


OVERALL = Slice("overall", "all")


class Nest(NamedTuple):
    """A group whose rows are just those of some groups of another dimension: a site's wards."""

    whole: Slice
    parts: tuple[Slice, ...]


Dimensions = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Partition:
    """One dimension: its slices in order of name, and which of them each row is in."""

    slices: list[Slice]
    values: list[dict[str, str]]  # of each slice, by column
    codes: Ints

    def members(self) -> list[Ints]:
        """The rows of each slice, in their given order."""
        order = np.argsort(self.codes.astype(np.int16), kind="stable")
        return np.split(order, np.cumsum(self.sizes())[:-1])

    def sizes(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.slices))
