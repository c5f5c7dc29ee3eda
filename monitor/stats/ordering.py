"""Sorting rows, and finding the runs of equal values among them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def order_by(first: NDArray[Any], *tie_breakers: NDArray[Any]) -> NDArray[np.intp]:
    """As `np.lexsort` with the keys reversed, but only tied rows are sorted by the later keys."""
    order = np.argsort(first)
    values = first[order]
    is_tied = np.zeros(len(order), bool)
    is_tied[1:] = values[1:] == values[:-1]
    is_tied[:-1] |= is_tied[1:].copy()
    tied = np.sort(order[is_tied])
    order[is_tied] = tied[np.lexsort([key[tied] for key in (*tie_breakers[::-1], first)])]
    return order


def dense_ranks(values: NDArray[Any]) -> NDArray[np.uint64]:
    """Each value's place among the distinct ones, from 1."""
    order = np.argsort(values)
    is_first = np.zeros(len(values), bool)
    is_first[run_starts(values[order])] = True
    ranks = np.empty(len(values), np.uint64)
    ranks[order] = np.cumsum(is_first, dtype=np.uint32)
    return ranks


def run_starts(values: NDArray[Any]) -> NDArray[np.intp]:
    """Where each run of equal values begins."""
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return np.flatnonzero(is_first)


def run_sizes(starts: NDArray[Any], rows: int) -> NDArray[np.intp]:
    """How many of the rows each run holds."""
    return np.asarray(np.append(starts[1:], rows) - starts)
