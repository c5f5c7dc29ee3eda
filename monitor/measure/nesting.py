"""Dimensions that nest, as wards do in sites, and so let a reader subtract."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from monitor.results.slices import Nest, Partition
from monitor.stats.sample import Bools


def find_nests(partitions: Sequence[Partition]) -> tuple[Nest, ...]:
    """Between dimensions that share no column. For the others it follows from their names."""
    found: list[Nest] = []
    for one, other in combinations((part for part in partitions if len(part.slices) > 1), 2):
        if one.values[0].keys().isdisjoint(other.values[0]):
            meets = np.zeros((len(one.slices), len(other.slices)), bool)
            meets[one.codes, other.codes] = True
            found += [*_nests(one, other, meets), *_nests(other, one, meets.T)]
    return tuple(found)


def _nests(outer: Partition, inner: Partition, meets: Bools) -> Iterator[Nest]:
    is_shared = meets.sum(axis=0) > 1
    for at in np.flatnonzero(~meets[:, is_shared].any(axis=1)):
        yield Nest(outer.slices[at], tuple(inner.slices[n] for n in np.flatnonzero(meets[at])))
