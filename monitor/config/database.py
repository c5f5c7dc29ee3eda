"""From a database URL in the config to an engine, with errors that are safe to show."""

import re
from datetime import timedelta
from typing import Any

from pydantic import SecretStr
from sqlalchemy import URL, Engine, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, NoSuchModuleError, SQLAlchemyError

from monitor.errors import InputError

_CONNECT_SECONDS = 10
_DEFAULT_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}
_EXTRAS = {"psycopg": "postgres", "pymysql": "mysql"}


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


def describe(url: URL) -> str:
    """Which database, without credentials or options, either of which may be secret."""
    bare = URL.create(url.get_backend_name(), host=url.host, port=url.port, database=url.database)
    return url.database or "SQLite" if url.get_backend_name() == "sqlite" else str(bare)


def make_engine(url: URL, timeout: timedelta) -> Engine:
    """Connections are not pooled, so none goes stale between runs or outlives a fork."""
    seconds = max(round(timeout.total_seconds()), 1)
    options: dict[str, dict[str, Any]] = {
        "sqlite": {"timeout": min(seconds, 30)},
        "postgresql": {
            "connect_timeout": _CONNECT_SECONDS,
            # Without these a server that vanishes leaves a read waiting for hours.
            "keepalives_idle": 30,
            "keepalives_interval": 10,
            "keepalives_count": 3,
            "tcp_user_timeout": 60_000,
        },
        "pymysql": {"connect_timeout": _CONNECT_SECONDS, "read_timeout": seconds},
    }
    driver = url.drivername.partition("+")[2]
    known = url.get_backend_name() if driver in ("", "pysqlite", "psycopg", "psycopg2") else driver
    arguments = {k: v for k, v in options.get(known, {}).items() if k not in url.query}
    try:
        engine = create_engine(
            url, poolclass=NullPool, hide_parameters=True, connect_args=arguments
        )
    except NoSuchModuleError:
        raise InputError(f'"{url.drivername}" is not a kind of database that is known.') from None
    except ImportError as error:
        extra = _EXTRAS.get(driver)
        fix = f'riskwatch\'s "{extra}" extra' if extra else f"the {error.name} package"
        raise InputError(f"To use {describe(url)}, install {fix}.") from None
    if engine.driver == "psycopg":
        from monitor.config.postgres import give_up_on_silence

        give_up_on_silence(engine, seconds + 1)  # the server's own timeout comes first
    return engine


def cause(error: SQLAlchemyError, url: URL) -> str:
    """The database's own words, unless they may quote a value from a row."""
    original = error.orig if isinstance(error, DBAPIError) and error.orig else error
    words = str(original.args[-1] if original.args else original).strip().partition("\n")[0]
    if isinstance(error, DataError) or re.search(r"(?i)\bvalue\b|with text|for key", words):
        return f"a value does not fit its type ({type(original).__name__})"
    for secret in (url.password, *url.normalized_query.get("password", ())):
        words = words.replace(secret, "***") if secret else words
    return words.rstrip(".")[:300]
