"""Which values of a user's column may be printed. A rare one may be an id, a name or a note."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from monitor.config.limits import MAX_GROUP_NAME
from monitor.config.model import DEFAULT_MIN_CELL
from monitor.results.patients import PLENTY
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice

T = TypeVar("T")

UNNAMED = "(small groups)"  # stands for all of a dimension's groups that may not be named
_NAMEABLE_VALUES = 12  # a column with more values than the months of a year may be one of ids


def may_list_values(distinct: int) -> bool:
    return distinct <= _NAMEABLE_VALUES


def common_names(patients: Mapping[Any, int], min_cell: int) -> list[str]:
    """The values of an input that enough patients share, most common first."""
    fewest = max(min_cell, DEFAULT_MIN_CELL)
    common = [(-n, str(name)) for name, n in patients.items() if n >= fewest]
    return [name for _, name in sorted(common) if len(name) <= MAX_GROUP_NAME]


def identifying_groups(periods: Iterable[Period], min_cell: int) -> frozenset[Slice]:
    """The small groups whose very names may identify people, as record numbers and addresses do.

    Such a group never holds more than one patient, or is one of many that are nearly all small.
    """
    most: dict[Slice, int] = defaultdict(int)
    for period in periods:
        for key, result in period.slices.items():
            patients = result.patients.scored if result.patients else result.predictions
            most[key] = max(most[key], patients)
    groups: dict[str, list[Slice]] = defaultdict(list)
    for key in most.keys() - {OVERALL}:
        groups[key.dimension].append(key)
    found: set[Slice] = set()
    for keys in groups.values():
        small = [key for key in keys if most[key] < min(min_cell, PLENTY)]
        is_of_people = not may_list_values(len(keys)) and 2 * len(small) > len(keys)
        found.update(key for key in small if is_of_people or most[key] == 1)
    return frozenset(found)


def without_names(found: T, unnamed: Collection[Slice]) -> T:
    """Wherever one of those groups occurs in it, however deep, `UNNAMED` takes its place."""

    def renamed(part: Any) -> Any:
        if isinstance(part, Slice):
            return Slice(part.dimension, UNNAMED) if part in unnamed else part
        if type(part) in (tuple, frozenset):
            return type(part)(map(renamed, part))
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{f.name: renamed(getattr(part, f.name)) for f in fields(part)})
        return part

    return renamed(found) if unnamed else found
