"""SQL that finds rows by a long list of keys, which are text whatever the column's type."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import sqlalchemy as sa

from monitor.sources.cells import Raw

_PARAMETERS = {"sqlite": 30_000, "postgresql": 60_000, "mysql": 100_000, "mariadb": 100_000}
_PARAMETERS_ELSEWHERE = 1000


def key_conditions(
    column: sa.ColumnElement[Any], example: object, keys: Raw, dialect: str
) -> Iterator[sa.ColumnElement[bool]]:
    """One condition for each query that is needed. `example` is a value of the column."""
    wanted: list[Any] = keys.tolist()
    numeric, binary = isinstance(example, int | float | Decimal), isinstance(example, bytes)
    if binary:
        wanted = [bytes.fromhex(key) for key in wanted if re.fullmatch("([0-9a-f]{2})+", key)]
    elif numeric:
        # Only SQLite lets text share a column with numbers.
        wanted = [k for k in _as_integers(wanted) if dialect == "sqlite" or isinstance(k, int)]
    else:
        column = sa.func.trim(sa.cast(column, sa.String))
    if not wanted:
        return

    # These two take any number of keys as one parameter, and so read the table once.
    if dialect == "sqlite" and not binary:
        listed = sa.func.json_each(json.dumps(wanted)).table_valued("value")
        yield column.in_(sa.select(listed.c.value))
    elif dialect == "postgresql" and not binary:
        array = sa.ARRAY[Any](sa.BigInteger if numeric else sa.Text)
        yield column.in_(sa.select(sa.func.unnest(sa.cast(sa.literal(wanted, array), array))))
    else:
        size = _PARAMETERS.get(dialect, _PARAMETERS_ELSEWHERE)
        yield from (column.in_(wanted[at : at + size]) for at in range(0, len(wanted), size))


def _as_integers(keys: list[str]) -> list[int | str]:
    """Keys that no 64-bit integer spells stay text."""
    return [
        int(key) if key.removeprefix("-").isdecimal() and (len(key) < 19 or _fits(key)) else key
        for key in keys
    ]


def _fits(digits: str) -> bool:
    return len(digits) <= 20 and abs(int(digits)) < 2**63
