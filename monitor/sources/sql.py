"""A SQL table or query, filtered in the database so that only the rows asked for are read."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from monitor.config.limits import FIRST_YEAR, LAST_YEAR
from monitor.config.sources import Source
from monitor.sources.cells import Raw, as_word
from monitor.sources.columns import Layout, unreadable
from monitor.sources.keys import key_conditions
from monitor.sources.table import DayCounts, MemoryTable, Table
from monitor.sources.times import EPOCH_SECONDS

Expression = sa.ColumnElement[Any]

_CHUNK_ROWS = 250_000
_MYSQL_TIMESTAMP = 7  # the protocol's code for the one MySQL type that is an instant
# A stored time may be in any zone, so filters are this much wider than asked and trimmed after.
_ZONE_MARGIN = timedelta(days=1)


def selectable(source: Source) -> sa.FromClause:
    if source.query:
        query = source.query.strip().rstrip(";").replace(":", r"\:")
        return sa.text(f"{query}\n").columns().subquery("source")
    schema, _, table = (source.table or "").rpartition(".")
    return sa.table(table, schema=schema or None).alias("source")


class SqlTable:
    def __init__(self, connection: sa.Connection, source: Source, layout: Layout) -> None:
        self.name = f"Table {source.table}" if source.table else "The query"
        self._connection, self._layout = connection, layout
        self._dialect = connection.dialect.name
        self._from = selectable(source)
        self._filter: Expression = sa.true()
        with connection.execute(self._select(sa.text("*")).where(sa.false())) as probe:
            names, types = list(probe.keys()), [column[1] for column in probe.cursor.description]
        positions = layout.find(names, self.name)
        # Qualified, because SQLite reads an unknown name in quotation marks as text.
        self._columns: dict[str, Expression] = {
            role: sa.column(sa.quoted_name(names[at], True), _selectable=self._from)
            for role, at in positions.items()
        }
        is_mysql = self._dialect in ("mysql", "mariadb")
        self._in_utc = {
            r for r, at in positions.items() if is_mysql and types[at] == _MYSQL_TIMESTAMP
        }
        self._examples: dict[str, object] = {}

    def count(self) -> int:
        return int(self._rows(self._select(sa.func.count()))[0][0])

    def days(self, role: str, skip: tuple[date, date] | None = None) -> DayCounts:
        day = self._day_of(role)
        if day is None:
            return self._in_memory.days(role)
        column = self._columns[role]
        days = self._select(day.label("day"))
        if skip:
            outside = (column < self._bound(role, skip[0])) | (column >= self._bound(role, skip[1]))
            days = days.where(outside | column.is_(None))
        listed = days.subquery().c.day
        rows: Counter[date] = Counter()
        without_time = 0
        for value, count in self._rows(sa.select(listed, sa.func.count()).group_by(listed)):
            if found := _as_day(value):
                rows[found] += count
            else:
                without_time += count
        return DayCounts(dict(rows), without_time)

    def between(self, role: str, start: np.datetime64, end: np.datetime64) -> pd.DataFrame:
        if self._day_of(role) is None:
            return self._in_memory.between(role, start, end)
        first, last = (moment.astype("datetime64[D]").item() for moment in (start, end))
        column = self._columns[role]
        rows = self._rows(
            self._select_roles(()).where(
                column >= self._bound(role, first - _ZONE_MARGIN),
                column < self._bound(role, last + 2 * _ZONE_MARGIN),
            )
        )
        frame = self._parse(rows, ())
        # `days` counts "2025-01-06 25:61" under its day, so that day must get to report it.
        position = list(self._columns).index(role)
        for row in np.flatnonzero(unreadable(frame, role)):
            if day := _as_day(str(rows[row][position])[:10]):
                frame.loc[row, role] = np.datetime64(day, "us") + np.timedelta64(12, "h")
        return MemoryTable(self.name, frame).between(role, start, end)

    def matching(self, role: str, keys: Raw, roles: Sequence[str] = ()) -> pd.DataFrame:
        rows: list[Any] = []
        for condition in key_conditions(
            self._columns[role], self._example(role), keys, self._dialect
        ):
            rows += self._rows(self._select_roles(roles).where(condition))
        frame = self._parse(rows, roles)
        return frame[frame[role].isin(keys)]  # a database may compare without regard to case

    def since(self, role: str, day: date) -> Table:
        narrowed = copy(self)
        if self._day_of(role) is not None:
            column = self._columns[role]
            narrowed._filter = (column >= self._bound(role, day - _ZONE_MARGIN)) | column.is_(None)
        return narrowed

    def chunks(self) -> Iterator[pd.DataFrame]:
        statement = self._select_roles(())
        with self._connection.execute(statement.execution_options(stream_results=True)) as result:
            for rows in result.partitions(_CHUNK_ROWS):
                yield self._parse([tuple(row) for row in rows], ())

    def has_repeats(self, role: str) -> bool:
        column = self._columns[role]
        repeats = sa.func.count(column) - sa.func.count(column.distinct())
        return bool(self._rows(self._select(repeats))[0][0])

    def word_counts(self, role: str) -> dict[str, int]:
        column = self._columns[role]
        counts: Counter[str] = Counter()
        for value, count in self._rows(self._select(column, sa.func.count()).group_by(column)):
            if value is not None:
                counts[as_word(value)] += count
        return dict(counts)

    @property
    def _is_sqlite(self) -> bool:
        return self._dialect == "sqlite"

    @cached_property
    def _in_memory(self) -> MemoryTable:
        """For times that the database cannot order, such as 06/01/2025."""
        return MemoryTable(self.name, self._parse(self._rows(self._select_roles(())), ()))

    def _day_of(self, role: str) -> Expression | None:
        """SQL for the day of a time column, or None if the database cannot order its values."""
        column, example = self._columns[role], self._example(role)
        if isinstance(example, str):
            if not re.match(r"\d{4}-\d\d-\d\d", example):
                return None
            return sa.func.substr(column, 1, 10)
        if isinstance(example, int | float | Decimal):
            if not EPOCH_SECONDS[0] <= example < EPOCH_SECONDS[1]:
                return None
            days = column / sa.literal_column("86400")
            return sa.cast(days, sa.Integer) if self._is_sqlite else sa.func.floor(days)
        # As text, because drivers fail on dates such as PostgreSQL's "infinity".
        return sa.cast(sa.cast(column, sa.Date), sa.String)

    def _bound(self, role: str, day: date) -> str | float | datetime:
        example = self._example(role)
        if isinstance(example, str):
            return day.isoformat()  # sorts before that day's times, with a "T" or a space
        if isinstance(example, int | float | Decimal):
            return int(datetime.combine(day, time(), UTC).timestamp())
        return datetime.combine(day, time())

    def _example(self, role: str) -> object:
        """One value, which shows how the column is stored. Declared types do not, in SQLite."""
        if role not in self._examples:
            column = self._columns[role]
            rows = self._rows(self._select(column).where(column.is_not(None)).limit(101))
            values = [value for (value,) in rows if value != ""] or [None]
            usual = Counter(map(type, values)).most_common(1)[0][0]
            alike = sorted((value for value in values if type(value) is usual), key=str)
            self._examples[role] = alike[len(alike) // 2]
        return self._examples[role]

    def _select(self, *columns: Any) -> sa.Select[Any]:
        return sa.select(*columns).select_from(self._from).where(self._filter)

    def _select_roles(self, roles: Sequence[str]) -> sa.Select[Any]:
        chosen = (
            self._columns[role].label(f"c{n}") for n, role in enumerate(roles or self._columns)
        )
        return self._select(*chosen)

    def _rows(self, statement: sa.Executable) -> list[Any]:
        driver_error = self._connection.dialect.loaded_dbapi.Error
        with self._connection.execute(statement) as result:
            try:
                # Straight from the driver, which halves the time that a large read takes.
                return list(result.cursor.fetchall())
            except driver_error as error:
                raise DBAPIError.instance(None, None, error, driver_error) from None

    def _parse(self, rows: list[Any], roles: Sequence[str]) -> pd.DataFrame:
        roles = roles or list(self._columns)
        grid = np.empty((len(rows), len(roles)), object)
        if rows:
            grid[:] = rows
        raw = {role: np.ascontiguousarray(grid[:, n]) for n, role in enumerate(roles)}
        for role in self._in_utc & raw.keys():
            raw[role] = pd.to_datetime(raw[role], utc=True, errors="coerce").to_numpy(object)
        return self._layout.parse(raw, lambda _: self.name)


def _as_day(value: object) -> date | None:
    try:
        if isinstance(value, int | float | Decimal):
            day = date(1970, 1, 1) + timedelta(days=int(value))
        else:
            day = date.fromisoformat(str(value))
    except (ValueError, OverflowError):
        return None
    return day if FIRST_YEAR <= day.year <= LAST_YEAR else None
