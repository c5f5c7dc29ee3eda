"""A Poisson bootstrap whose weights are shared by every slice, window and model.

Each subject owns the RESAMPLES bytes that start where its hashed id points into one fixed pool.
So resamples are repeatable, clustered by subject and paired across any two statistics, and no
weight is ever drawn at run time.
"""

import hashlib
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import pdtr

from monitor.stats.ordering import run_sizes
from monitor.stats.sample import Floats, Ints

RESAMPLES = 1000
_POOL_SIZE = 1 << 20
_MAX_WEIGHT = 9  # exceeded by one Poisson(1) draw in ten million
_ROWS_PER_BLOCK = 255 // _MAX_WEIGHT  # their weights can be added as bytes
_BLOCKS_PER_PASS = 256  # their sums fit 16 bits, and the processor's cache


@cache
def _pool() -> NDArray[np.void]:
    """One item at each offset, as NumPy gathers items faster than rows."""
    # A hash, since NumPy does not promise the same random stream in every release.
    size = _POOL_SIZE + RESAMPLES
    uniform = np.frombuffer(hashlib.shake_128(b"riskwatch").digest(4 * size), "<u4")
    steps = pdtr(np.arange(_MAX_WEIGHT), 1.0) * 2.0**32
    weights = (uniform > steps.astype(np.uint32)[:, None]).sum(axis=0, dtype=np.uint8)
    return np.ndarray(_POOL_SIZE, f"V{RESAMPLES}", weights, strides=(1,))


def _offsets(subjects: NDArray[np.uint64]) -> Ints:
    return (subjects & np.uint64(_POOL_SIZE - 1)).view(np.int64)


def subject_weights(subjects: NDArray[np.uint64]) -> NDArray[np.uint8]:
    """How often each subject appears in each resample: rows by RESAMPLES."""
    return _pool()[_offsets(subjects)].view(np.uint8).reshape(-1, RESAMPLES)


def cell_weights(subjects: NDArray[np.uint64], starts: Ints) -> NDArray[np.float32]:
    """Total weight of each run of rows beginning at `starts`: cells by RESAMPLES.

    Seven digits are far more than an interval has, and half the bytes take half the time.
    """
    sizes = run_sizes(starts, len(subjects))
    blocks = -(-sizes // _ROWS_PER_BLOCK)
    cell = np.repeat(np.arange(len(starts)), blocks)
    place = (np.arange(len(cell)) - (np.cumsum(blocks) - blocks)[cell]) * _ROWS_PER_BLOCK
    first_row, length = starts[cell] + place, np.minimum(sizes[cell] - place, _ROWS_PER_BLOCK)

    resampled = np.zeros((len(starts), RESAMPLES), np.float32)
    for first in range(0, len(cell), _BLOCKS_PER_PASS):
        part = slice(first, first + _BLOCKS_PER_PASS)
        longest_first = np.argsort(-length[part], kind="stable")
        sums = _block_sums(subjects, first_row[part][longest_first], length[part][longest_first])
        cells = cell[part]
        edges = np.searchsorted(cells, np.arange(cells[0], cells[-1] + 2))
        # A sparse product adds runs several times faster than `reduceat`, four weights to a word.
        shape = len(edges) - 1, len(cells)
        runs = csr_array((np.ones(len(cells), np.uint64), np.argsort(longest_first), edges), shape)
        by_cell = runs @ sums.astype(np.uint16).view(np.uint64)
        resampled[cells[0] : cells[-1] + 1] += by_cell.view(np.uint16)
    return resampled


def with_sample(exact: ArrayLike, resampled: Floats) -> Floats:
    """Along the last axis: the sample's own value, in full precision, and then each resample's."""
    values = np.empty((*resampled.shape[:-1], 1 + RESAMPLES))
    values[..., 0], values[..., 1:] = exact, resampled
    return values


def _block_sums(subjects: NDArray[np.uint64], first_row: Ints, length: Ints) -> NDArray[np.uint8]:
    """Of blocks that come longest first. Each round adds one more row to all that have one."""
    pool, rounds = _pool(), np.arange(length[0])
    offsets = _offsets(subjects.take(first_row + rounds[:, None], mode="clip"))
    sums = pool[offsets[0]].view(np.uint8)
    for row, blocks in zip(
        offsets[1:], np.searchsorted(-length, -rounds[1:]).tolist(), strict=True
    ):
        sums[: blocks * RESAMPLES] += pool[row[:blocks]].view(np.uint8)
    return np.asarray(sums).reshape(-1, RESAMPLES)
