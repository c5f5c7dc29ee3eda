"""What riskwatch asks of a kind of database, and what it assumes of one that it does not know."""

import json
from collections.abc import Sequence
from datetime import date, datetime, time
from itertools import repeat, takewhile
from typing import Any, Literal

import sqlalchemy as sa

from monitor.sources.cells import Raw
from monitor.sources.fetching import PIECE_ROWS, by_column
from monitor.sources.query_text import QueryParts

Expression = sa.ColumnElement[Any]
Condition = sa.ColumnElement[bool]
Description = Sequence[Any]  # of a column, as the driver gives it: name, type code, sizes
KeyType = Literal["text", "integer", "wide"]  # a wide integer takes more than 64 bits

BLANKS = " \t\r\n\xa0"  # that may pad a key
CONNECT_SECONDS = 10


class Dialect:
    title = "this kind of database"
    extra: str | None = None  # of riskwatch, which installs what this database needs
    drivers_of_extra: tuple[str, ...] = ("",)  # as a url names them after its "+"
    system_library: str | None = None  # that the driver loads

    has_read_only = False
    has_indexes = True
    compares_in_utc = False  # a time without a zone, against a column that has one
    mixes_types = False  # text may share a column with numbers

    # Keys go as one parameter, which `unpack` makes into rows of text in a column `k`.
    unpack: str | None = None
    list_bytes = 100_000_000
    integer_type, wide_type = "BIGINT", "DECIMAL(38, 0)"
    parameters = 0  # in one statement, where they are so many that each key can be one

    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.driver = url.drivername.partition("+")[2]

    @property
    def has_timeout(self) -> bool:
        return type(self) is not Dialect

    def connect_arguments(self, seconds: int) -> dict[str, Any]:
        return {}

    def prepare(self, engine: sa.Engine, seconds: int) -> None:
        """Called once the driver is loaded, and before any connection."""

    def restrict(self, connection: sa.Connection, seconds: float) -> None:
        """Make the connection read-only, and limit its queries' time, as far as that is offered."""

    def may_write(self, table: str) -> Expression | None:
        """Whether the account could change this table, if the database tells."""
        return None

    def split(self, query: str) -> QueryParts:
        return QueryParts(before="", inner=query, after="")

    def readable(self, column: Expression, description: Description) -> Expression:
        """What to select, where the driver would spoil or refuse the column's own values."""
        return column

    def fetch_columns(self, cursor: Any) -> list[Raw]:
        """Straight from the driver, which halves the time that a large read takes."""
        pieces = map(cursor.fetchmany, repeat(PIECE_ROWS))
        return by_column(takewhile(len, pieces), len(cursor.description))

    def comes_in_utc(self, description: Description) -> bool:
        """Whether the column's times come without a zone, though they are instants."""
        return False

    def date_of_time(self, column: Expression) -> Expression:
        return sa.cast(column, sa.Date)

    def date_of_text(self, column: Expression) -> Expression:
        return sa.func.substr(column, sa.literal_column("1"), sa.literal_column("10"))

    def floor(self, number: Expression) -> Expression:
        return sa.func.floor(number)

    def midnight(self, day: date, example: date) -> Expression:
        """To compare with a column that holds `example`."""
        return sa.literal(datetime.combine(day, time()))

    def trimmed(self, column: Expression) -> Expression:
        return column

    def packed(self, keys: Sequence[str]) -> sa.BindParameter[Any]:
        return sa.bindparam("rw_keys", as_json(keys), sa.String)

    def among(self, column: Expression, keys: Sequence[str], kind: KeyType) -> Condition:
        """May hold for other keys too, such as those in another case."""
        number = {"integer": self.integer_type, "wide": self.wide_type}.get(kind)
        key = f"CAST(k AS {number})" if number else "k"
        listed = sa.text(f"SELECT {key} FROM ({self.unpack}) rw_list")
        listed = listed.bindparams(self.packed(keys))
        return (column if number else self.trimmed(column)).in_(listed.columns(sa.column("k")))


def as_json(keys: Sequence[str]) -> str:
    return json.dumps(keys, separators=(",", ":"))


def driver_connection(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection


def milliseconds(seconds: float) -> int:
    """Zero would mean no limit, and databases take no more than 32 bits."""
    return min(max(round(seconds * 1000), 1), 2**31 - 1)
