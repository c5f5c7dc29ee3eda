"""A driver's rows, turned into one array for each column."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from monitor.sources.cells import Raw

# So few that each piece's objects are made, packed and freed within the processor's cache.
PIECE_ROWS = 2_000

_NUMBER_TYPES = {"integer": np.int64, "floating": np.float64}


def by_column(pieces: Iterable[Sequence[Sequence[Any]]], width: int) -> list[Raw]:
    """Every cell keeps its value: only columns of one kind of number stop being objects."""
    columns: list[list[Raw]] = [[] for _ in range(width)]
    for rows in pieces:
        grid = np.fromiter(chain.from_iterable(rows), object, len(rows) * width)
        for position, column in enumerate(columns):
            column.append(_packed(grid[position::width]))
    return [joined(column) for column in columns]


def _packed(cells: Raw) -> Raw:
    kind = pd.api.types.infer_dtype(cells, skipna=False)
    if kind in _NUMBER_TYPES:
        with suppress(OverflowError):  # past 63 bits
            return cells.astype(_NUMBER_TYPES[kind])
    if kind == "string" and len(set(cells[:100])) < 50:  # a few names, each held once
        texts = cells.tolist()
        return np.fromiter(map(dict[str, str]().setdefault, texts, texts), object, len(texts))
    return cells.copy()  # a view would keep the whole piece


def joined(pieces: list[Raw]) -> Raw:
    # NumPy would join integers and floats as floats, which rounds a long id.
    is_alike = len({piece.dtype for piece in pieces}) == 1
    return np.concatenate(pieces or [np.empty(0)], dtype=None if is_alike else object)
