"""A connection to a source database that can only read, and that gives up in time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from sqlalchemy import URL, Connection, event
from sqlalchemy.exc import DataError, DBAPIError, ProgrammingError, SQLAlchemyError

from monitor.config.database import cause, describe, make_engine
from monitor.errors import InputError, UnavailableError

_USERS_MISTAKE = (
    "no such",
    "syntax",
    "denied",
    "unknown column",
    "not a database",
    "readonly",
    "read-only",
    "read only",
)
_TIMED_OUT = ("interrupted", "timeout", "timed out")


@contextmanager
def read_only(url: URL, timeout: timedelta) -> Iterator[Connection]:
    """Errors raised inside come out as riskwatch's own, naming the database and the cause."""
    file = url.database if url.get_backend_name() == "sqlite" else None
    # SQLite would create the file.
    if file and not file.startswith("file:") and not Path(file).is_file():
        raise InputError(f"There is no database at {file}. Check the url in the config.")
    engine = make_engine(url, timeout)
    try:
        connection = engine.connect()
    except SQLAlchemyError as error:
        raise UnavailableError(
            f"Cannot connect to {describe(url)}: {cause(error, url)}. "
            "Check that the server is running, and the url in the config."
        ) from None
    try:
        with connection:
            _restrict(connection, timeout.total_seconds())
            yield connection
    except SQLAlchemyError as error:
        raise _explained(error, url, timeout) from None


def _restrict(connection: Connection, seconds: float) -> None:
    run = connection.exec_driver_sql
    match connection.dialect.name:
        case "sqlite":
            run("PRAGMA query_only = ON")
            _interrupt_after(connection, seconds)
        case "postgresql":
            # Local to the transaction, so that a connection pooler cannot pass them on.
            run("SET TRANSACTION READ ONLY")
            run(f"SET LOCAL statement_timeout = {max(round(seconds * 1000), 1)}")
            run("SET LOCAL timezone = 'UTC'")
            run("SET LOCAL datestyle = 'ISO'")
        case "mysql" | "mariadb":
            run("SET time_zone = '+00:00'")
            if getattr(connection.dialect, "is_mariadb", False):
                run(f"SET max_statement_time = {seconds:f}")
            else:
                run(f"SET max_execution_time = {round(seconds * 1000)}")
            run("START TRANSACTION READ ONLY")


def _interrupt_after(connection: Connection, seconds: float) -> None:
    driver = connection.connection.driver_connection
    assert driver is not None

    @event.listens_for(connection, "before_cursor_execute")
    def restart_clock(*_: object) -> None:
        deadline = time.monotonic() + seconds
        driver.set_progress_handler(lambda: time.monotonic() > deadline, 1_000_000)


def _explained(error: SQLAlchemyError, url: URL, timeout: timedelta) -> Exception:
    words = cause(error, url)
    message = f"Reading {describe(url)} failed: {words}."
    mistaken = any(sign in words.lower() for sign in _USERS_MISTAKE)
    if mistaken or isinstance(error, ProgrammingError | DataError):
        return InputError(f"{message} Check the table or query in the config.")
    if isinstance(error, DBAPIError) and any(sign in words.lower() for sign in _TIMED_OUT):
        return UnavailableError(
            f"A query on {describe(url)} ran past its timeout of {timeout.total_seconds():g} s. "
            'Index the time column, or raise "timeout" in the config.'
        )
    return UnavailableError(message)
