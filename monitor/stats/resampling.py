"""A Poisson bootstrap whose weights are shared by every slice, window and model.

Each subject owns the RESAMPLES bytes that start where its hashed id points into one fixed pool.
So resamples are repeatable, clustered by subject and paired across any two statistics, and no
weight is ever drawn at run time.
"""

import hashlib
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import pdtr

from monitor.stats.sample import Floats, Ints

RESAMPLES = 1000
_POOL_SIZE = 1 << 20
_MAX_WEIGHT = 9  # exceeded by one Poisson(1) draw in ten million
# Eight weights are added at once as one 64-bit integer. No byte carries within this many rows.
_ROWS_PER_BLOCK = 255 // _MAX_WEIGHT
_BLOCKS_PER_PASS = 64  # keeps the gathered weights in the processor's cache


@cache
def _pool() -> NDArray[np.uint8]:
    # A hash, since NumPy does not promise the same random stream in every release.
    size = _POOL_SIZE + RESAMPLES
    uniform = np.frombuffer(hashlib.shake_128(b"riskwatch").digest(4 * size), "<u4")
    steps = pdtr(np.arange(_MAX_WEIGHT), 1.0) * 2.0**32
    return sliding_window_view(np.searchsorted(steps, uniform).astype(np.uint8), RESAMPLES)


def subject_weights(subjects: NDArray[np.uint64]) -> NDArray[np.uint8]:
    """How often each subject appears in each resample: rows by RESAMPLES."""
    return _pool()[(subjects % _POOL_SIZE).astype(np.intp)]


def cell_weights(subjects: NDArray[np.uint64], starts: Ints) -> Floats:
    """Total weight of each run of rows beginning at `starts`: cells by 1 + RESAMPLES.

    Column 0 is the sample itself, in which every row has weight 1.
    """
    sizes = np.diff(starts, append=len(subjects))
    place_in_cell = np.arange(len(subjects)) - np.repeat(starts, sizes)
    block_edges = np.append(np.flatnonzero(place_in_cell % _ROWS_PER_BLOCK == 0), len(subjects))
    block_cell = np.searchsorted(starts, block_edges[:-1], side="right") - 1

    weights = np.zeros((len(starts), 1 + RESAMPLES))
    weights[:, 0] = sizes
    for first in range(0, len(block_cell), _BLOCKS_PER_PASS):
        edges = block_edges[first : first + _BLOCKS_PER_PASS + 1]
        packed = subject_weights(subjects[edges[0] : edges[-1]]).view(np.uint64)
        blocks = _sum_runs(packed, edges - edges[0]).view(np.uint8)
        cells = block_cell[first : first + _BLOCKS_PER_PASS]
        if cells[-1] - cells[0] + 1 < len(cells):
            cell_edges = np.searchsorted(cells, np.arange(cells[0], cells[-1] + 2))
            blocks = _sum_runs(blocks.astype(np.uint16).view(np.uint64), cell_edges).view(np.uint16)
        weights[cells[0] : cells[-1] + 1, 1:] += blocks
    return weights


def _sum_runs(rows: NDArray[np.uint64], edges: Ints) -> NDArray[np.unsignedinteger]:
    """Sum consecutive rows. A sparse product does this several times faster than `reduceat`."""
    count = len(rows)
    runs = csr_array((np.ones(count, np.uint64), np.arange(count), edges), (len(edges) - 1, count))
    return np.asarray(runs @ rows)
