"""Checks of a source as its database sees it: its safeguards, and its indexes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import sqlalchemy as sa

from monitor.config.database import describe, parse_url
from monitor.config.model import Model
from monitor.config.sources import Source
from monitor.onboarding.checks import Check, ok, warning
from monitor.sources.columns import plain_name
from monitor.sources.connection import read_only
from monitor.sources.dialects import dialect_of
from monitor.sources.query_text import name_parts
from monitor.sources.relation import spelled


def check_tables(model: Model) -> Iterator[Check]:
    ours, theirs = model.predictions, model.labels
    urls = [parse_url(source.url) for source in (ours, theirs) if source.url]
    yield from dict.fromkeys(found for url in urls for found in _safeguards(url))

    their_key = theirs.id or theirs.episode or theirs.subject
    our_keys = [getattr(ours, model.label_key), ours.episode]
    yield from _advice(ours, "predictions", ours.time, our_keys)
    if theirs.kind:
        yield from _advice(theirs, "labels", None, [their_key, theirs.subject])
    else:
        yield from _advice(theirs, "labels", theirs.recorded or theirs.time, [their_key])


def _safeguards(url: sa.URL) -> Iterator[Check]:
    dialect = dialect_of(url)
    if not dialect.has_read_only:
        yield warning(
            "account",
            f"riskwatch cannot make its session on {describe(url)} read-only. "
            "Use an account that has only SELECT.",
        )
    if not dialect.has_timeout:
        yield warning(
            "timeout",
            f'"timeout" does not hold on {describe(url)}, so a query could run without end. '
            "Set a limit for the account in the database.",
        )


def _advice(
    source: Source, what: str, time: str | None, keys: Sequence[str | None]
) -> Iterator[Check]:
    if source.url is None:
        return
    url = parse_url(source.url)
    dialect = dialect_of(url)
    columns = " and ".join(f'"{name}"' for name in dict.fromkeys((time, *keys)) if name)
    if not dialect.has_indexes:
        yield ok("indexes", f"The {what} need none in {dialect.title}. Runs filter by {columns}.")
        return
    try:
        with read_only(url, source.timeout, source.connect_args) as connection:
            found = list(_table(connection, source.table, what, time, keys))
    # The rows have been read by now. A catalogue can be closed to the account, and dialects fail
    # on it in ways of their own.
    except Exception:
        yield ok("indexes", f"Those of the {what} cannot be listed. A run can use {columns}.")
        return
    yield from found or [
        ok("indexes", f"The {what} are a query or a view: index {columns} beneath it.")
    ]


def _table(
    connection: sa.Connection,
    written: str | None,
    what: str,
    time: str | None,
    keys: Sequence[str | None],
) -> Iterator[Check]:
    """Nothing, unless the source is a plain table."""
    if written is None:
        return
    inspector = sa.inspect(connection)
    *owners, last = name_parts(written)
    schema = ".".join(owners) or None
    alike = [name for name in inspector.get_table_names(schema) if name.lower() == last.lower()]
    if not alike:
        return
    table = last if last in alike else alike[0]
    name, quote = spelled(connection, written), connection.dialect.identifier_preparer.quote
    statements = [
        f"CREATE INDEX {quote(_index_name(table, column))} ON {name} ({quote(column)});"
        for column in _unindexed(inspector, schema, table, time, keys)
    ]
    if statements:
        advice = f"So that a run need not scan all {what}, have this run on the source:"
        yield warning("indexes", "\n".join([advice, *statements]))
    else:
        yield ok("indexes", f"The {what} have those that a run can use.")
    may_write = dialect_of(connection.engine.url).may_write(name)
    if may_write is not None and connection.scalar(sa.select(may_write)):
        yield warning("account", f"It could change {name}. Use one that has only SELECT.")


def _index_name(table: str, column: str) -> str:
    return re.sub(r"\W+", "_", f"{table}_by_{column}").lower()[:60]


def _unindexed(
    inspector: sa.Inspector,
    schema: str | None,
    table: str,
    time: str | None,
    keys: Sequence[str | None],
) -> Iterator[str]:
    indexes: list[Sequence[str | None]] = [
        inspector.get_pk_constraint(table, schema)["constrained_columns"],
        *(index["column_names"] for index in inspector.get_indexes(table, schema)),
    ]
    with suppress(NotImplementedError):  # a dialect may list these among the indexes instead
        indexes += [one["column_names"] for one in inspector.get_unique_constraints(table, schema)]
    leading = {columns[0] for columns in indexes if columns}
    for column in inspector.get_columns(table, schema):
        # Keys that are text are trimmed before they are compared, so an index is of no use.
        is_number = isinstance(column["type"], sa.Integer | sa.Numeric)
        wanted = {plain_name(name) for name in (time, *(keys if is_number else ())) if name}
        if plain_name(column["name"]) in wanted and column["name"] not in leading:
            yield column["name"]
