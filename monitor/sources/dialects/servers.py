"""Database servers that find rows by an index."""

from collections.abc import Sequence
from datetime import date
from math import ceil
from typing import Any

import sqlalchemy as sa

from monitor.sources.dialects.base import (
    BLANKS,
    CONNECT_SECONDS,
    Description,
    Dialect,
    Expression,
    as_json,
    driver_connection,
    milliseconds,
)
from monitor.sources.query_text import QueryParts, split_for_sql_server


class PostgreSQL(Dialect):
    title = "PostgreSQL"
    extra, drivers_of_extra = "postgres", ("psycopg",)
    system_library = "libpq (libpq5 on Debian and Ubuntu)"
    has_read_only = True
    compares_in_utc = True
    unpack = "SELECT unnest(CAST(:rw_keys AS TEXT[])) AS k"
    parameters = 60_000
    _TIME_TYPES = (1082, 1114, 1184)  # date, timestamp and timestamptz

    def connect_arguments(self, seconds: int) -> dict[str, Any]:
        for_libpq = {
            "connect_timeout": CONNECT_SECONDS,
            # Without these a server that vanishes leaves a read waiting for hours.
            "keepalives_idle": 30,
            "keepalives_interval": 10,
            "keepalives_count": 3,
            "tcp_user_timeout": 60_000,
        }
        if self.driver == "psycopg":
            # A pooler hands a session on, and with it the names of its prepared statements.
            return {**for_libpq, "prepare_threshold": None}
        return for_libpq if self.driver == "psycopg2" else {}

    def prepare(self, engine: sa.Engine, seconds: int) -> None:
        if self.driver == "psycopg":
            from monitor.sources.dialects.postgres_silence import give_up_on_silence

            give_up_on_silence(engine, seconds + 1)  # the server's own timeout comes first

    def restrict(self, connection: sa.Connection, seconds: float) -> None:
        run = connection.exec_driver_sql
        # Local to the transaction, so that a connection pooler cannot pass them on.
        run("SET TRANSACTION READ ONLY")
        run(f"SET LOCAL statement_timeout = {milliseconds(seconds)}")
        run("SET LOCAL timezone = 'UTC'")
        run("SET LOCAL datestyle = 'ISO'")

    def may_write(self, table: str) -> Expression | None:
        return sa.func.has_table_privilege(table, "INSERT, UPDATE, DELETE, TRUNCATE")

    def readable(self, column: Expression, description: Description) -> Expression:
        if description[1] in self._TIME_TYPES:
            return sa.case((sa.func.isfinite(column), column))  # psycopg fails on "infinity"
        return column

    def date_of_time(self, column: Expression) -> Expression:
        return sa.cast(sa.cast(column, sa.Date), sa.String)  # text can spell "infinity"

    def trimmed(self, column: Expression) -> Expression:
        return sa.func.btrim(sa.cast(column, sa.String), BLANKS)

    def packed(self, keys: Sequence[str]) -> sa.BindParameter[Any]:
        # The planner sees how long an array is, and can choose between an index and a scan.
        return sa.bindparam("rw_keys", keys, sa.ARRAY[str](sa.Text))


class MySQL(Dialect):
    title = "MySQL"
    extra, drivers_of_extra = "mysql", ("pymysql",)
    has_read_only = True
    compares_in_utc = True
    parameters = 100_000
    _TIMESTAMP = 7  # the protocol's code for the one type that is an instant

    def connect_arguments(self, seconds: int) -> dict[str, Any]:
        limits = {"connect_timeout": CONNECT_SECONDS, "read_timeout": seconds}
        return limits if self.driver == "pymysql" else {}

    def restrict(self, connection: sa.Connection, seconds: float) -> None:
        run = connection.exec_driver_sql
        run("SET time_zone = '+00:00'")
        if getattr(connection.dialect, "is_mariadb", False):
            run(f"SET max_statement_time = {seconds:f}")
        else:
            run(f"SET max_execution_time = {milliseconds(seconds)}")
        run("START TRANSACTION READ ONLY")

    def comes_in_utc(self, description: Description) -> bool:
        return bool(description[1] == self._TIMESTAMP)

    def trimmed(self, column: Expression) -> Expression:
        text: Expression = sa.cast(column, sa.String)
        for blank in "\n\r \t\xa0 ":  # its TRIM takes one string, and not a set of characters
            text = sa.func.trim(sa.literal(blank).op("FROM")(text))
        return text


class SqlServer(Dialect):
    title = "SQL Server"
    extra, drivers_of_extra = "mssql", ("pyodbc", "pymssql")
    system_library = "unixODBC (libodbc2 on Debian and Ubuntu)"
    # The inner cast is for drivers that send long text as NTEXT, which OPENJSON refuses.
    unpack = (
        "SELECT CAST([value] AS NVARCHAR(450)) AS k FROM OPENJSON(CAST(:rw_keys AS NVARCHAR(MAX)))"
    )
    list_bytes = 8_000_000

    @property
    def has_timeout(self) -> bool:
        return self.driver in ("pyodbc", "pymssql")

    def connect_arguments(self, seconds: int) -> dict[str, Any]:
        limits = {"login_timeout": CONNECT_SECONDS, "timeout": seconds}
        return limits if self.driver == "pymssql" else {}

    def restrict(self, connection: sa.Connection, seconds: float) -> None:
        if self.driver == "pyodbc":
            driver_connection(connection).timeout = ceil(seconds)

    def split(self, query: str) -> QueryParts:
        return split_for_sql_server(query)

    def date_of_text(self, column: Expression) -> Expression:
        return sa.func.substring(column, sa.literal_column("1"), sa.literal_column("10"))

    def midnight(self, day: date, example: date) -> Expression:
        # pymssql sends text, and as a DATETIME a British login reads 2025-01-06 as 1 June.
        return sa.cast(sa.literal(day.isoformat()), sa.DATE)

    def trimmed(self, column: Expression) -> Expression:
        blanks = sa.literal(BLANKS, sa.NVARCHAR(len(BLANKS)))
        text = sa.func.trim(blanks.op("FROM")(sa.cast(column, sa.NVARCHAR(450))))
        # Two collations cannot be compared unless one is named. Drivers differ on a GUID's case.
        return text.collate("Latin1_General_CI_AS")


class _Clob(sa.types.UserDefinedType[str]):
    """SQLAlchemy sends its own CLOB as plain text, of which a query takes only 4,000 bytes."""

    cache_ok = True

    def get_dbapi_type(self, dbapi: Any) -> Any:
        return dbapi.DB_TYPE_CLOB


class Oracle(Dialect):
    title = "Oracle"
    extra, drivers_of_extra = "oracle", ("oracledb",)
    has_read_only = True
    # By default an error would give no keys, and so no labels.
    unpack = (
        "SELECT k FROM JSON_TABLE(:rw_keys, '$[*]' ERROR ON ERROR "
        "COLUMNS (k VARCHAR2(4000) PATH '$'))"
    )
    list_bytes = 8_000_000
    integer_type = wide_type = "NUMBER"

    def restrict(self, connection: sa.Connection, seconds: float) -> None:
        driver_connection(connection).call_timeout = milliseconds(seconds)
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")

        @sa.event.listens_for(connection, "before_cursor_execute")
        def fetch_more_at_once(_: object, cursor: Any, *__: object) -> None:
            cursor.arraysize = 5000  # the default is a round trip for each 100 rows

    def readable(self, column: Expression, description: Description) -> Expression:
        # The driver drops a time's zone without converting it.
        return sa.func.sys_extract_utc(column) if self.comes_in_utc(description) else column

    def comes_in_utc(self, description: Description) -> bool:
        return description[1].name in ("DB_TYPE_TIMESTAMP_TZ", "DB_TYPE_TIMESTAMP_LTZ")

    def date_of_time(self, column: Expression) -> Expression:
        return sa.func.trunc(column)  # a DATE keeps its time of day

    def trimmed(self, column: Expression) -> Expression:
        return sa.func.ltrim(sa.func.rtrim(sa.func.to_char(column), BLANKS), BLANKS)

    def packed(self, keys: Sequence[str]) -> sa.BindParameter[Any]:
        return sa.bindparam("rw_keys", as_json(keys), _Clob())
