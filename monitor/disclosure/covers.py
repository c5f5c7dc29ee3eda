"""Which large groups take noise, so that subtraction cannot recover a hidden one.

With ward C hidden, the total less wards A and B would be ward C. So ward A, the largest, is its
cover: A's counts are blurred, and B's stay exact.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations

from monitor.results.periods import Period
from monitor.results.slices import Slice

# Two sets of slices that hold the same rows, so that their counts add up to the same totals.
Equation = tuple[list[Slice], list[Slice]]

# Its groups are bands of the score, so one that is never flagged cannot cover one that is.
TIERS = "tier"
# Of groups that are about as large as each other, the first by name covers every week. If they took
# turns, all of them would be blurred in the pools. Weekly counts seldom differ by more than this.
_AS_LARGE = 0.7


def covers(period: Period, hidden: Collection[Slice], earlier: Collection[Slice]) -> set[Slice]:
    """Enough groups that every sum which holds a hidden group also holds a blurred one.

    `earlier` covers are chosen again. Otherwise each would be exact in one of two publications.
    """

    def best(keys: list[Slice]) -> Slice:
        keys = [key for key in keys if period.slices[key].positives is not None] or keys
        keys = [key for key in keys if key in earlier] or keys
        largest = max(period.slices[key].predictions for key in keys)
        return min(key for key in keys if period.slices[key].predictions >= _AS_LARGE * largest)

    inexact = set(hidden)
    if any(key.dimension == TIERS for key in hidden):
        inexact.update(key for key in period.slices if key.dimension == TIERS)
    equations = [*_nested(period), *_crossed(period.slices)] if hidden else []
    settled = 0
    while settled < len(inexact):
        settled = len(inexact)
        for left, right in equations:
            unknown = [key for key in (*left, *right) if key in inexact]
            if not unknown or (len(unknown) > 1 and not set(unknown).issubset(hidden)):
                continue
            side, other = (left, right) if unknown[0] in left else (right, left)
            if unknown[-1] not in side:  # both sides are hidden, so their total is unknown
                continue
            if exact := [key for key in side if key not in inexact]:
                inexact.add(best(exact))
            elif len(unknown) == 1:  # several that fill a shown group leave nothing to work out
                inexact.add(best(other))
    return inexact.difference(hidden)


def _nested(period: Period) -> Iterator[Equation]:
    """A site and its wards."""
    return (([whole], list(parts)) for whole, parts in period.nests)


def _crossed(keys: Collection[Slice]) -> Iterator[Equation]:
    """The total and each dimension, and a site and its cells of site × sex."""
    dimensions: dict[str, dict[Slice, dict[str, str]]] = defaultdict(dict)
    for key in keys:
        dimensions[key.dimension][key] = key.by_column()
    for pair in combinations(dimensions.values(), 2):
        first, second = (next(iter(groups.values())).keys() for groups in pair)
        shared = sorted(first & second)
        if first and second and not shared:  # it follows from each one's equation with the total
            continue
        sides: dict[tuple[str, ...], Equation] = defaultdict(lambda: ([], []))
        for side, groups in enumerate(pair):
            for key, values in groups.items():
                sides[tuple(values[column] for column in shared)][side].append(key)
        yield from (equation for equation in sides.values() if all(equation))
