"""Counts by the bins of one input and of two. Pockets and explanations come from these."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from monitor.stats.sample import Floats

CLASSES = 4  # of an input, in a relation: low, middle, high and missing, or the commonest names


class Sums(NamedTuple):
    """Sums over some rows. From `rows` on, they leave out rows that had care or have no label."""

    made: Floats  # predictions
    patients: Floats  # at least this many, since one patient's rows add up to 1 in a window
    # For tests. A row's risk is the one that the reference gave its score.
    rows: Floats
    events: Floats
    expected: Floats  # summed risk
    places: Floats  # each row's risk, times its place: the log-odds of that risk
    place_squares: Floats  # the same, with the place squared
    event_places: Floats
    delays: Floats  # days that the events took to be known
    # For figures. These are weighted, where labels are sampled or patients are lost.
    weight: Floats
    observed: Floats  # events
    weight_squares: Floats  # of the events
    caught: Floats  # flagged events
    predicted: Floats  # by the model itself; for a rank score, the same as `expected`

    def each(self, change: Callable[[Floats], Floats]) -> "Sums":
        return Sums(*map(change, self))


@dataclass(frozen=True)
class JointPlan:
    """What a reference fixes for these counts."""

    log_odds: tuple[float, ...]  # of the outcome in the reference, for each band of scores
    paired: tuple[str, ...]  # the columns that are always counted two at a time
    related: tuple[tuple[str, str], ...]  # the pairs whose relation is watched for drift
    classes: Mapping[str, tuple[int, ...]]  # of each bin. A relation is counted in these


def tables_of(
    sizes: Mapping[str, int], paired: Sequence[str]
) -> Iterator[tuple[tuple[str, ...], slice]]:
    """The columns of each table, and where its cells lie. `sizes` are each column's bins.

    Every column has a table of its own, and then every two of the `paired` columns have one.
    """
    start = 0
    for columns in (*combinations(sizes, 1), *combinations([c for c in sizes if c in paired], 2)):
        cells = sizes[columns[0]] * (sizes[columns[1]] if columns[1:] else 1)
        yield columns, slice(start, start + cells)
        start += cells
