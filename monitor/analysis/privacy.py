"""Which slices are too small to publish. Every published output follows this one decision."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from monitor.analysis.slices import Partition
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice

# Two sets of slices that cover the same rows, so that their counts add up to the same total.
Equation = tuple[list[Slice], list[Slice]]


def withheld_slices(
    partitions: Sequence[Partition], min_cell: int, pooled_from: Sequence[Period] = ()
) -> frozenset[Slice]:
    """Slices under `min_cell` rows, and enough others that subtraction cannot recover them."""
    size = {
        k: int(n) for part in partitions for k, n in zip(part.slices, part.sizes(), strict=True)
    }
    hidden = {key for key, rows in size.items() if rows < min_cell}
    for key in size:
        # A pool, less the windows that show this slice, leaves the windows that withhold it.
        parts = [window.slices[key].predictions for window in pooled_from if key in window.withheld]
        if key != OVERALL and _recoverable(parts, min_cell):
            hidden.add(key)

    equations = list(_equations(partitions)) if hidden else []
    changed = True
    while changed:
        changed = False
        for left, right in equations:
            for side, other in ((left, right), (right, left)):
                exposed = _recoverable([size[key] for key in side if key in hidden], min_cell)
                if exposed and hidden.isdisjoint(other):
                    shown = [key for key in side if key not in hidden] or other
                    hidden.add(min(shown, key=lambda key: (size[key], key)))
                    changed = True
    return frozenset(hidden)


def _recoverable(hidden_sizes: list[int], min_cell: int) -> bool:
    """Whether knowing only the total of these would tell too much."""
    return len(hidden_sizes) == 1 or 0 < sum(hidden_sizes) < min_cell


def _equations(partitions: Sequence[Partition]) -> Iterator[Equation]:
    for pair in combinations(partitions, 2):
        shared = sorted(pair[0].values[0].keys() & pair[1].values[0].keys())
        sides: dict[tuple[str, ...], Equation] = defaultdict(lambda: ([], []))
        for side, part in enumerate(pair):
            for key, values in zip(part.slices, part.values, strict=True):
                sides[tuple(values[column] for column in shared)][side].append(key)
        yield from (equation for equation in sides.values() if all(equation))
