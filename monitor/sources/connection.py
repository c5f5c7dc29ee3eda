"""A connection to a source that only reads and gives up in time, as far as its database allows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from sqlalchemy import URL, Connection
from sqlalchemy.exc import DataError, DBAPIError, ProgrammingError, SQLAlchemyError

from monitor.config.connect_args import texts_in
from monitor.config.database import cause, database_file, describe, own_words
from monitor.errors import InputError, RiskwatchError, UnavailableError
from monitor.sources.dialects import dialect_of
from monitor.sources.engines import make_engine

_USERS_MISTAKE = re.compile(
    "no such|syntax|denied|unknown column|not a database|read.?only|does not exist|not.found"
    "|invalid (object|column) name|invalid identifier|unresolved.column|unrecognized name"
    r"|insufficient.(privileges|permissions)|ORA-009\d\d",
    re.I,
)
_TIMED_OUT = re.compile(
    r"\binterrupted|timed out|timeout expired|(statement|warehouse|call) timeout"
    "|query.execution.timeout",
    re.I,
)
_QUOTED = re.compile(r"""(?<!\w)['"].*""")

# What drivers say when the fault is on this machine, and what mends it.
_FIXES = {
    "Can't open lib|Data source name not found": (
        "Install the ODBC driver that the url names, such as Microsoft's msodbcsql18."
    ),
    "DPI-1047": "Install Oracle Instant Client, or begin the url with oracle://, which needs none.",
    "unexpected keyword argument|invalid keyword argument|invalid connection option"
    "|incompatible function arguments": (
        'Check the names in "connect_args", and the options in the url.'
    ),
}


@contextmanager
def read_only(
    url: URL, timeout: timedelta, connect_args: Mapping[str, Any] | None = None
) -> Iterator[Connection]:
    """Errors raised inside come out as riskwatch's own, naming the database and the cause."""
    file, secrets = database_file(url), list(texts_in(connect_args))
    if file and not file.is_file():  # its driver would create it
        raise InputError(f"There is no database at {file}. Check the url in the config.")
    try:
        connection = make_engine(url, timeout, connect_args).connect()
    except RiskwatchError:
        raise
    except Exception as error:  # not only SQLAlchemy's: a cloud's sign-in has errors of its own
        raise _not_connected(error, url, secrets) from None
    try:
        with connection:
            dialect_of(url).restrict(connection, timeout.total_seconds())
            yield connection
    except SQLAlchemyError as error:
        raise _not_read(error, url, timeout, secrets) from None


def _not_connected(error: Exception, url: URL, secrets: Sequence[str]) -> RiskwatchError:
    words = own_words(error, url, secrets)
    message = f"Cannot connect to {describe(url)}: {words}."
    for sign, fix in _FIXES.items():
        if re.search(sign, words):
            return InputError(f"{message} {fix}")
    if database_file(url):
        return UnavailableError(f"{message} Check the file, and that nothing is writing to it.")
    return UnavailableError(
        f"{message} Check that the server is running, and the url in the config."
    )


def _not_read(
    error: SQLAlchemyError, url: URL, timeout: timedelta, secrets: Sequence[str]
) -> RiskwatchError:
    if isinstance(error, DBAPIError) and _TIMED_OUT.search(own_words(error, url)):
        speed_up = "Index" if dialect_of(url).has_indexes else "Cluster the table by"
        return UnavailableError(
            f"A query on {describe(url)} ran past its timeout of {timeout.total_seconds():g} s. "
            f'{speed_up} the time column, or raise "timeout" in the config.'
        )
    words = cause(error, url, secrets)
    is_of_names = _USERS_MISTAKE.search(words)
    if not is_of_names:
        words = _QUOTED.sub("...", words)  # whatever else a database quotes may be from a row
    message = f"Reading {describe(url)} failed: {words.removesuffix('.')}."
    if is_of_names or isinstance(error, ProgrammingError | DataError):
        return InputError(f"{message} Check the table or query in the config.")
    return UnavailableError(message)
