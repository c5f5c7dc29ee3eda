"""A driver's rows, turned into one array for each column."""

import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import reduce
from operator import countOf, iconcat
from typing import Any

import numpy as np

from monitor.sources.cells import Raw

# So few that each piece's objects are made, packed and freed within the processor's cache.
PIECE_ROWS = 400

_NUMBER_CODES = {int: "q", float: "d"}  # with NumPy or pandas, a read takes a tenth longer


def by_column(pieces: Iterable[Sequence[Sequence[Any]]], width: int) -> list[Raw]:
    """Every cell keeps its value: only columns of one kind of number stop being objects."""
    columns: list[list[Raw]] = [[] for _ in range(width)]
    for rows in pieces:
        grid: list[Any] = reduce(iconcat, rows, [])
        for position, column in enumerate(columns):
            column.append(_packed(grid[position::width]))
    return [joined(column) for column in columns]


def _packed(cells: list[Any]) -> Raw:
    size = len(cells)
    if size and countOf(map(type, cells), kind := type(cells[0])) == size:
        if code := _NUMBER_CODES.get(kind):
            with suppress(struct.error):  # past 63 bits
                return np.frombuffer(struct.pack(f"{size}{code}", *cells), kind)
        if kind is str and len(set(cells[:100])) < 50:  # a few names, each held once
            return np.fromiter(map(dict[str, str]().setdefault, cells, cells), object, size)
    return np.fromiter(cells, object, size)


def joined(pieces: list[Raw]) -> Raw:
    # NumPy would join integers and floats as floats, which rounds a long id.
    is_alike = len({piece.dtype for piece in pieces}) == 1
    return np.concatenate(pieces or [np.empty(0)], dtype=None if is_alike else object)
