"""SQL that finds rows by a long list of keys, which are text whatever the column's type."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from monitor.sources.dialects.base import Condition, Dialect, Expression, KeyType, as_json

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]?\d+)?", re.I | re.A)
_WHOLE = re.compile(r"-?\d{1,38}", re.A)  # as many digits as every database has
_HEX = re.compile("([0-9a-f]{2})+")
_SPREAD_OF_A_RANGE = 2  # so that at most half of the ids in it are not wanted


class Lookup(NamedTuple):
    """One query. It may find rows with other keys too, such as those in another case."""

    keys: list[str]
    condition: Condition | None  # None if the database cannot be given the keys


def lookups(column: Expression, example: object, keys: list[str], dialect: Dialect) -> list[Lookup]:
    """As few as will find every key. `example` is a value of the column."""
    if example is None:
        return []
    if isinstance(example, bytes):
        return list(_by_bytes(column, keys, dialect))
    if not isinstance(example, int | float | Decimal):
        return list(_by_list(column, keys, "text", dialect))
    digits = "".join(keys)
    if digits.isascii() and digits.isdecimal() and max(map(len, keys)) <= 18:  # as is usual
        numbers = np.fromstring(" ".join(keys), np.int64, sep=" ")
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < _SPREAD_OF_A_RANGE * len(keys):  # ids from a counter need no list
            return [Lookup(keys, column.between(low, high))]
        return list(_by_list(column, keys, "integer", dialect))

    whole = list(filter(_WHOLE.fullmatch, keys))
    others = [key for key in keys if not _WHOLE.fullmatch(key)] if len(whole) < len(keys) else []
    if any(map(_NUMBER.fullmatch, others)):  # fractions, which no type holds as all others do
        return [Lookup(keys, None)]
    is_wide = any(len(key) > 18 and abs(int(key)) >= 2**63 for key in whole)
    return [
        *_by_list(column, whole, "wide" if is_wide else "integer", dialect),
        *_by_list(column, others if dialect.mixes_types else [], "text", dialect),
    ]


def _by_list(
    column: Expression, keys: list[str], kind: KeyType, dialect: Dialect
) -> Iterator[Lookup]:
    if dialect.unpack:
        for part in _within_bytes(keys, dialect.list_bytes):
            yield Lookup(part, dialect.among(column, part, kind))
    elif dialect.parameters:
        for part in _parts(keys, dialect.parameters):
            if kind == "text":
                yield Lookup(part, dialect.trimmed(column).in_(part))
            else:
                yield Lookup(part, column.in_(list(map(int, part))))
    elif keys:
        yield Lookup(keys, None)


def _by_bytes(column: Expression, keys: list[str], dialect: Dialect) -> Iterator[Lookup]:
    """A key may be the bytes' text, or their hexadecimal."""
    if dialect.parameters:
        for part in _parts(keys, dialect.parameters // 2):
            spelled = [*map(str.encode, part), *map(bytes.fromhex, filter(_HEX.fullmatch, part))]
            yield Lookup(part, column.in_(spelled))
    elif keys:
        yield Lookup(keys, None)


def _within_bytes(keys: list[str], limit: int) -> list[list[str]]:
    size = len(as_json(keys))
    if size <= limit or len(keys) == 1:
        return [keys] if keys else []
    parts = _parts(keys, max(len(keys) * limit // size * 19 // 20, 1))  # keys differ in length
    return [small for part in parts for small in _within_bytes(part, limit)]


def _parts(keys: list[str], size: int) -> list[list[str]]:
    return [keys[at : at + size] for at in range(0, len(keys), size)]
