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


def by_column(pieces: Iterable[Sequence[Sequence[Any]]], width: int) -> list[Raw]:
    """Every cell keeps its value: only columns of one kind of number stop being objects."""
    columns: list[list[Raw]] = [[] for _ in range(width)]
    for rows in pieces:
        grid = np.fromiter(chain.from_iterable(rows), object, len(rows) * width)
        for position, column in enumerate(columns):
            column.append(_compact(grid[position::width]))
    return [joined(column) for column in columns]


def _compact(cells: Raw) -> Raw:
    match pd.api.types.infer_dtype(cells, skipna=False):
        case "integer":
            with suppress(OverflowError):  # past 63 bits
                return cells.astype(np.int64)
        case "floating":
            return cells.astype(float)
        case "string" if len(set(cells[:100])) < 50:  # a few names, each held once
            names = cells.tolist()
            return np.fromiter(map(dict[str, str]().setdefault, names, names), object, len(names))
    return cells.copy()  # so that the other columns' objects are freed


def joined(pieces: list[Raw]) -> Raw:
    # NumPy would join integers and floats as floats, which rounds a long id.
    is_alike = len({piece.dtype for piece in pieces}) == 1
    return np.concatenate(pieces or [np.empty(0)], dtype=None if is_alike else object)
