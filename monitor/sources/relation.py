"""A source's table or query as something to select from, and its cells as the driver gives them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from monitor.config.sources import Source
from monitor.sources.cells import Raw
from monitor.sources.dialects import dialect_of
from monitor.sources.dialects.base import Description, Expression
from monitor.sources.fetching import by_column
from monitor.sources.query_text import QueryParts, name_parts, without_semicolons

Rows = list[tuple[Any, ...]]

_ALIAS = "rw_source"
_STREAMED_ROWS = 2_000  # in each round trip
_PIECES_IN_A_PART = 250_000 // _STREAMED_ROWS


@dataclass(frozen=True, eq=False)
class SqlColumn:
    name: str
    stored: Expression  # to filter by, so that an index can serve
    value: Expression  # to select
    is_utc: bool

    def as_stored(self, cells: Raw) -> Raw:
        """With the zone that the driver dropped put back."""
        if self.is_utc:
            return np.asarray(pd.to_datetime(cells, utc=True, errors="coerce").to_numpy(object))
        return cells


class Relation:
    def __init__(self, connection: sa.Connection, source: Source) -> None:
        self._connection = connection
        self.dialect = dialect_of(connection.engine.url)
        self._parts = self.dialect.split(without_semicolons(source.query or ""))
        self._from: sa.FromClause
        if source.query is not None:
            self._from = _verbatim(self._parts.inner).columns().subquery(_ALIAS)
        else:
            name = sa.quoted_name(spelled(connection, source.table or ""), quote=False)
            self._from = sa.table(name).alias(_ALIAS)
        with self._executed(self.select(sa.text("*")).where(sa.text("0 = 1"))) as probe:
            # Not probe.keys(), which Oracle's and Snowflake's dialects put in lower case.
            self.columns = [self._column(description) for description in probe.cursor.description]

    def select(self, *columns: Any) -> sa.Select[Any]:
        return sa.select(*columns).select_from(self._from)

    def select_values(self, columns: Sequence[SqlColumn]) -> sa.Select[Any]:
        return self.select(*(column.value.label(f"c{n}") for n, column in enumerate(columns)))

    def rows(self, statement: sa.Select[Any]) -> Rows:
        with self._executed(statement) as result:
            return list(map(tuple, result.cursor.fetchall()))

    def cells(self, statement: sa.Select[Any], columns: Sequence[SqlColumn]) -> list[Raw]:
        """An array for each of the `columns` that the statement selects."""
        with self._executed(statement) as result:
            return _as_stored(self.dialect.fetch_columns(result.cursor), columns)

    def stream(
        self, statement: sa.Select[Any], columns: Sequence[SqlColumn]
    ) -> Iterator[list[Raw]]:
        """As `cells`, a part at a time."""
        with self._executed(statement, stream_results=True) as result:
            pieces = result.partitions(_STREAMED_ROWS)
            for first in pieces:
                part = chain([first], islice(pieces, _PIECES_IN_A_PART - 1))
                yield _as_stored(by_column(part, len(columns)), columns)

    @contextmanager
    def _executed(self, select: sa.Select[Any], **options: Any) -> Iterator[sa.CursorResult[Any]]:
        driver_error = self._connection.dialect.loaded_dbapi.Error
        is_split = self._parts.before or self._parts.after
        statement = _Surrounded(select, self._parts) if is_split else select
        with self._connection.execute(statement, execution_options=options) as result:
            try:
                yield result
            except driver_error as error:
                raise DBAPIError.instance(None, None, error, driver_error) from None

    def _column(self, description: Description) -> SqlColumn:
        name = description[0]
        # Qualified, because SQLite reads an unknown name in quotation marks as text.
        stored: Expression = sa.column(sa.quoted_name(name, True), _selectable=self._from)
        return SqlColumn(
            name=name,
            stored=stored,
            value=self.dialect.readable(stored, description),
            is_utc=self.dialect.comes_in_utc(description),
        )


def spelled(connection: sa.Connection, table: str) -> str:
    """A table's name as this database quotes it. Dialects differ on how many parts they allow."""
    quote = connection.dialect.identifier_preparer.quote
    return ".".join(part and quote(part) for part in name_parts(table))


def _as_stored(arrays: Sequence[Raw], columns: Sequence[SqlColumn]) -> list[Raw]:
    return [column.as_stored(cells) for column, cells in zip(columns, arrays, strict=True)]


def _verbatim(sql: str) -> sa.TextClause:
    return sa.text(sql.replace(":", r"\:") + "\n")  # the new line ends a comment


class _Surrounded(sa.Executable, sa.ClauseElement):
    """A statement, with those parts of the user's query that cannot stand inside it."""

    inherit_cache = False

    def __init__(self, select: sa.Select[Any], parts: QueryParts) -> None:
        self.clauses = (_verbatim(parts.before), select, _verbatim(parts.after))


@compiles(_Surrounded)
def _compile(statement: _Surrounded, compiler: SQLCompiler, **options: Any) -> str:
    return " ".join(compiler.process(clause, **options) for clause in statement.clauses)
