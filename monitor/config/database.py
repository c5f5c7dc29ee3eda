"""Database URLs in the config, and words about a database that are safe to show."""

import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError

from monitor.errors import InputError

_DEFAULT_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
    "mssql": "mssql+pyodbc",
    "oracle": "oracle+oracledb",
}
_NOT_A_FILE = (":memory:", "file:", "md:", "motherduck:")
_SECRET_OPTION = re.compile("pass|pwd|token|secret|key|credentials|odbc_connect", re.I)
_ABOUT_A_VALUE = re.compile(
    r"\bvalue\b|with text|for key|conversion|(not|n't|failed to|unable to) (convert|cast|parse)"
    "|' is not recognized|invalid (date|time)",
    re.I,
)


def parse_url(secret: SecretStr) -> URL:
    try:
        url = make_url(secret.get_secret_value())
    except (ArgumentError, ValueError):
        url = None
    # An unescaped @ in a password spills the rest of it into the host, which messages show.
    if url is None or "@" in f"{url.host}{url.database if url.host else ''}":
        raise InputError(
            "A database url in the config cannot be read. Write it like sqlite:///hospital.db or "
            "postgresql://user:password@host/database, with any @ in the password as %40."
        )
    return url.set(drivername=_DEFAULT_DRIVERS.get(url.drivername, url.drivername))


def database_file(url: URL) -> Path | None:
    """Where the database is, if it is a file on this machine."""
    name = url.database if url.get_backend_name() in ("sqlite", "duckdb") else None
    return Path(name) if name and not name.startswith(_NOT_A_FILE) else None


def describe(url: URL) -> str:
    """Which database, without credentials or options, either of which may be secret."""
    if url.get_backend_name() == "sqlite" or database_file(url):
        return url.database or "SQLite"
    return str(
        URL.create(url.get_backend_name(), host=url.host, port=url.port, database=url.database)
    )


def cause(error: Exception, url: URL, secrets: Iterable[str] = ()) -> str:
    """The database's own words, unless they may quote a value from a row."""
    original, words = _from_driver(error), own_words(error, url, secrets)
    is_of_data = isinstance(error, DataError) or str(getattr(original, "sqlstate", ""))[:2] == "22"
    if is_of_data or _ABOUT_A_VALUE.search(words):
        return f"a value does not fit its type ({type(original).__name__})"
    return words


def own_words(error: Exception, url: URL, secrets: Iterable[str] = ()) -> str:
    """Without the url's secrets or those given. Safe to show only if no row has been touched."""
    words = _first_sentence(_from_driver(error))
    options = url.normalized_query
    in_url = [text for name in options if _SECRET_OPTION.search(name) for text in options[name]]
    # The longest first, so that a secret which holds another is hidden whole.
    for secret in sorted(filter(None, (url.password, *in_url, *secrets)), key=len, reverse=True):
        words = words.replace(secret, "***")
    return words.rstrip(".")[:300]


def _from_driver(error: Exception) -> BaseException:
    return error.orig if isinstance(error, DBAPIError) and error.orig else error


def _first_sentence(error: BaseException) -> str:
    """Later lines quote the statement, or a row. Drivers put codes before their words."""
    words: object = error.args or error
    while isinstance(words, tuple) and words:
        words = words[-1]
    text = words.decode(errors="replace") if isinstance(words, bytes) else str(words)
    lines = [line.strip() for line in text.strip().splitlines()] or [type(error).__name__]
    # "SQL compilation error:" and the like only introduce the next line.
    is_heading = lines[0].endswith(":") or "compilation error" in lines[0]
    return " ".join(lines[: 1 + is_heading])
