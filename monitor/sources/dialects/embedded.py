"""Databases that are a file, and run inside this process."""

import json
import re
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from monitor.config.database import database_file
from monitor.sources.cells import Raw
from monitor.sources.dialects.base import (
    BLANKS,
    Condition,
    Description,
    Dialect,
    Expression,
    KeyType,
    driver_connection,
)


class SQLite(Dialect):
    title = "SQLite"
    has_read_only = True
    mixes_types = True
    unpack = "SELECT value AS k FROM json_each(:rw_keys)"
    parameters = 30_000

    def connect_arguments(self, seconds: int) -> dict[str, Any]:
        return {"timeout": min(seconds, 30)} if self.driver in ("", "pysqlite") else {}

    def restrict(self, connection: sa.Connection, seconds: float) -> None:
        connection.exec_driver_sql("PRAGMA query_only = ON")
        driver = driver_connection(connection)

        @sa.event.listens_for(connection, "before_cursor_execute")
        def restart_clock(*_: object) -> None:
            deadline = time.monotonic() + seconds
            driver.set_progress_handler(lambda: time.monotonic() > deadline, 1_000_000)

    def floor(self, number: Expression) -> Expression:
        return sa.cast(number, sa.Integer)  # some builds have no floor()

    def trimmed(self, column: Expression) -> Expression:
        return sa.func.trim(sa.cast(column, sa.String), BLANKS)

    def among(self, column: Expression, keys: Sequence[str], kind: KeyType) -> Condition:
        if kind == "text":
            return super().among(column, keys, kind)
        # JSON's numbers are stored as the column's are: what does not fit an integer is a float.
        listed = sa.func.json_each(json.dumps(list(map(int, keys)))).table_valued("value")
        return column.in_(sa.select(listed.c.value))


class DuckDB(Dialect):
    title = "DuckDB"
    extra = "duckdb"
    has_read_only = True
    has_indexes = False
    compares_in_utc = True
    unpack = """SELECT unnest(from_json(:rw_keys, '["VARCHAR"]')) AS k"""
    # As arrays, other types lose something: a decimal its digits, and a time its zone.
    _FIT_ARRAYS = re.compile("BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DOUBLE|VARCHAR|TIMESTAMP")

    def connect_arguments(self, seconds: int) -> dict[str, Any]:
        # A file that is open for writing locks out every other reader.
        return {"read_only": True} if database_file(self.url) else {}

    def restrict(self, connection: sa.Connection, seconds: float) -> None:
        # SQLAlchemy has begun a transaction, and one is read-only from its start or not at all.
        connection.exec_driver_sql("SET TimeZone = 'UTC'; COMMIT; BEGIN TRANSACTION READ ONLY")
        driver = driver_connection(connection)
        clocks: list[threading.Timer] = []  # there is no timeout, but a query can be interrupted

        @sa.event.listens_for(connection.engine, "close")
        def stop_clock(*_: object) -> None:
            while clocks:
                clocks.pop().cancel()

        @sa.event.listens_for(connection, "before_cursor_execute")
        def restart_clock(*_: object) -> None:
            stop_clock()
            clocks.append(threading.Timer(seconds, driver.interrupt))
            clocks[0].daemon = True
            clocks[0].start()

    def readable(self, column: Expression, description: Description) -> Expression:
        if str(description[1]) == "TIMESTAMP":  # in an array, "infinity" is a day in year 294247
            return sa.case((sa.func.isfinite(column), column))
        return column

    def fetch_columns(self, cursor: Any) -> list[Raw]:
        """The driver makes arrays four times as fast as rows."""
        if all(self._FIT_ARRAYS.fullmatch(str(kind)) for _, kind, *_ in cursor.description):
            return list(map(_unmasked, cursor.fetchnumpy().values()))
        return super().fetch_columns(cursor)

    def trimmed(self, column: Expression) -> Expression:
        return sa.func.trim(sa.cast(column, sa.String), BLANKS)


def _unmasked(column: Raw) -> Raw:
    """With None for a null. As floats, long ids beside one would lose their last digits."""
    if not np.ma.is_masked(column):
        return np.asarray(column)
    return np.where(np.ma.getmaskarray(column), None, np.asarray(column))  # type: ignore[call-overload, no-any-return]
