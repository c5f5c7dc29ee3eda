"""Which groups are too small to show, and which may not even be named."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from monitor.results.patients import PLENTY
from monitor.results.periods import Period, SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot

WITHHELD = "withheld"
UNNAMED = "(small groups)"  # stands for all of a dimension's groups that may not be named

# Hiding a group only when all had the event would itself say that all had it. With two patients
# spared, each of them still cannot tell that everyone else had it.
FEWEST_SPARED = 3
_NAMEABLE_VALUES = 12  # a column with more values than the months of a year may be one of ids


def is_too_small(patients: float, min_cell: int) -> bool:
    return 0 < patients < min_cell


def has_few_patients(result: SliceResult, min_cell: int) -> bool:
    """Then none of its figures is shown."""
    patients = result.patients.scored if result.patients else PLENTY
    return result.predictions < min_cell or patients < min(min_cell, PLENTY)


def gives_outcomes_away(result: SliceResult, min_cell: int) -> bool:
    """Few of its patients have a known outcome, or nearly all of those had the event."""
    if min_cell <= 1 or not (result.labelled and result.patients):
        return False
    _, labelled, spared, _ = result.patients
    return labelled < min(min_cell, PLENTY) or spared < min(FEWEST_SPARED, labelled)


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


def may_list_values(distinct: int) -> bool:
    return distinct <= _NAMEABLE_VALUES


def shown(period: Period) -> Period:
    """Without its withheld slices. `withheld` keeps those of their names that may be printed."""
    slices = {key: result for key, result in period.slices.items() if key not in period.withheld}
    names = (
        Slice(key.dimension, UNNAMED) if key in period.unnamed else key for key in period.withheld
    )
    return replace(
        period,
        slices=slices,
        withheld=frozenset(names),
        unnamed=frozenset(),
        counts=None,
        nests=(),
        advice=period.advice and period.advice.without(period.withheld),
    )


def without_small_slices(snapshot: Snapshot) -> Snapshot:
    hidden = {(window.start, key) for window in snapshot.windows for key in window.withheld}
    return replace(
        snapshot,
        windows=tuple(map(shown, snapshot.windows)),
        trailing=snapshot.trailing and shown(snapshot.trailing),
        reference=snapshot.reference and shown(snapshot.reference),
        year=snapshot.year and shown(snapshot.year),
        estimates=tuple(e for e in snapshot.estimates if (e.window_start, e.slice) not in hidden),
        drift=tuple(d for d in snapshot.drift if (d.window_start, d.slice) not in hidden),
    )


def count_if_shown(window: Period, key: Slice, count: float) -> float | None:
    return None if key in window.withheld else float(count)
