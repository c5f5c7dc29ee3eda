"""From a database URL to an engine, or to what must be installed first."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import URL, Engine, NullPool, create_engine
from sqlalchemy.exc import NoSuchModuleError

from monitor.config.connect_args import revealed
from monitor.config.database import describe, own_words
from monitor.errors import InputError
from monitor.sources.dialects import DIALECTS, dialect_of
from monitor.sources.dialects.base import Dialect


def make_engine(
    url: URL, timeout: timedelta, connect_args: Mapping[str, Any] | None = None
) -> Engine:
    """Connections are not pooled, so none goes stale between runs or outlives a fork."""
    dialect, seconds = dialect_of(url), max(round(timeout.total_seconds()), 1)
    arguments = {k: v for k, v in dialect.connect_arguments(seconds).items() if k not in url.query}
    arguments |= revealed(connect_args or {})
    try:
        engine = create_engine(
            url, poolclass=NullPool, hide_parameters=True, connect_args=arguments
        )
    except NoSuchModuleError:
        raise InputError(_no_dialect(dialect)) from None
    except ImportError as error:
        raise InputError(_no_driver(dialect, error)) from None
    dialect.prepare(engine, seconds)
    return engine


def _extra(dialect: Dialect) -> str:
    return f'riskwatch\'s "{dialect.extra}" extra'


def _no_dialect(dialect: Dialect) -> str:
    kind = dialect.url.get_backend_name()
    if dialect.extra and dialect.driver in dialect.drivers_of_extra:
        return f"To use {describe(dialect.url)}, install {_extra(dialect)}."
    if kind in DIALECTS:
        return f'"{dialect.driver}" is no driver for {dialect.title}. Begin the url with {kind}://.'
    return (
        f'"{kind}" is not a kind of database that is known. Begin the url with one of '
        f"{', '.join(DIALECTS)}, or install the SQLAlchemy dialect for it."
    )


def _no_driver(dialect: Dialect, error: ImportError) -> str:
    place = describe(dialect.url)
    if isinstance(error, ModuleNotFoundError):
        is_ours = dialect.extra and dialect.driver in dialect.drivers_of_extra
        what = _extra(dialect) if is_ours else f'the "{dialect.driver or error.name}" driver'
        return f'To use {place}, install {what}: there is no module "{error.name}".'
    library = f" It needs {dialect.system_library}." if dialect.system_library else ""
    why = own_words(error, dialect.url)
    return f"The driver for {place} is installed, but cannot be loaded: {why}.{library}"
