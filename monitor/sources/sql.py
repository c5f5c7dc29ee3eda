"""A SQL table or query, filtered in the database so that only the rows asked for are read."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from monitor.config.limits import FIRST_YEAR, LAST_YEAR
from monitor.config.sources import Source
from monitor.errors import InputError
from monitor.sources.cells import Raw, as_words
from monitor.sources.columns import Layout, unreadable
from monitor.sources.dialects.base import Condition, Expression
from monitor.sources.fetching import joined
from monitor.sources.fhir import may_hold_references
from monitor.sources.keys import Lookup, lookups
from monitor.sources.relation import Relation, SqlColumn
from monitor.sources.table import DayCounts, MemoryTable, Table
from monitor.sources.times import ZONE_MARGIN, stored_days

_Number = int | float | Decimal
_Cells = dict[str, Raw]  # by role

_SAMPLED_TIMES = 5_000


class SqlTable:
    def __init__(self, connection: sa.Connection, source: Source, layout: Layout) -> None:
        self.name = f"Table {source.table}" if source.table else "The query"
        self._layout = layout
        self._relation = relation = Relation(connection, source)
        self._dialect = relation.dialect
        positions = layout.find([column.name for column in relation.columns], self.name)
        self._columns = {role: relation.columns[at] for role, at in positions.items()}
        self._filters: tuple[Condition, ...] = ()
        self._samples: dict[str, list[object]] = {}

    def count(self) -> int:
        return int(self._relation.rows(self._select(sa.func.count()))[0][0])

    def days(self, role: str, skip: tuple[date, date] | None = None) -> DayCounts:
        if self._example(role) is None:
            return DayCounts({}, self.count())
        day = self._day_of(role)
        if day is None:
            return self._in_memory.days(role)
        days = self._select(day.label("rw_day"))
        if skip:
            days = days.where(self._outside(role, *skip))
        listed = days.subquery("rw_days").c.rw_day
        counted = sa.select(listed).add_columns(sa.func.count()).group_by(listed)
        rows: Counter[date] = Counter()
        without_time = 0
        for value, count in self._relation.rows(counted):
            if found := _as_day(value):
                rows[found] += int(count)
            else:
                without_time += int(count)
        return DayCounts(dict(rows), without_time)

    def split(
        self, role: str, start: np.datetime64, end: np.datetime64
    ) -> tuple[MemoryTable, Table]:
        if self._day_of(role) is None:
            return self._in_memory.split(role, start, end)
        first, after = stored_days(start, end, self._stored_zone(role))
        column = self._columns[role].stored
        cells = self._cells(
            (), column >= self._bound(role, first), column < self._bound(role, after)
        )
        frame = self._parse(cells)
        # `days` counts "2025-01-06 25:61" under its day, so that day must get to report it.
        for row in np.flatnonzero(unreadable(frame, role)):
            cell = cells[role].item(row)
            if day := _as_day(cell // 86400 if isinstance(cell, _Number) else str(cell)[:10]):
                frame.loc[row, role] = np.datetime64(day, "us") + np.timedelta64(12, "h")
        return MemoryTable(self.name, frame), self._where(self._outside(role, first, after))

    def matching(self, role: str, keys: Raw, roles: Sequence[str] = ()) -> pd.DataFrame:
        example = self._example(role) if len(keys) else None
        if example is not None and may_hold_references(str(self._sample(role))):
            needed = [Lookup(keys.tolist(), None)]  # a reference has too many forms to ask for
        else:
            needed = lookups(self._columns[role].stored, example, keys.tolist(), self._dialect)
        if len(needed) == 1 and needed[0].condition is not None:
            frame = self._parse(self._cells(roles, needed[0].condition))
            # Few predictions have an event, so the rows found make a smaller set than the keys.
            wanted = set(frame[role].tolist()).intersection(keys.tolist())
            return frame[frame[role].isin(wanted)]
        parts = [part for lookup in needed for part in self._only_those_of(lookup, role, roles)]
        return self._parse(
            {name: joined([part[name] for part in parts]) for name in roles or self._columns}
        )

    def since(self, role: str, day: date) -> Table:
        if self._day_of(role) is None:
            return self
        # What lies before the first plausible year is a placeholder, and so of no known day.
        return self._where(self._outside(role, date(FIRST_YEAR, 1, 1), day - ZONE_MARGIN))

    def chunks(self) -> Iterator[pd.DataFrame]:
        return map(self._parse, self._stream(()))

    def some_times(self, role: str) -> pd.DataFrame:
        if self._example(role) is not None and self._day_of(role) is None:
            return self._in_memory.frame  # a part may not show whether the day comes first
        _, statement, columns = self._asking_for([role], [self._columns[role].stored.is_not(None)])
        (cells,) = self._relation.cells(statement.limit(_SAMPLED_TIMES), columns)
        return self._parse({role: cells})

    def count_distinct(self, role: str) -> int:
        distinct = sa.func.count(self._columns[role].stored.distinct())
        return int(self._relation.rows(self._select(distinct))[0][0])

    def has_repeats(self, role: str) -> bool:
        column = self._columns[role].stored
        key = self._dialect.trimmed(column) if isinstance(self._example(role), str) else column
        repeats = sa.func.count(column) - sa.func.count(key.distinct())
        return bool(self._relation.rows(self._select(repeats))[0][0])

    def word_counts(self, role: str) -> dict[str, int]:
        column = self._columns[role]
        rows = self._relation.rows(
            self._select(column.stored, sa.func.count()).group_by(column.stored)
        )
        counts: Counter[str] = Counter()
        for value, count in rows:
            if value is not None:
                counts[as_words(tuple(value) if isinstance(value, list) else value)] += int(count)
        return dict(counts)

    @cached_property
    def _in_memory(self) -> MemoryTable:
        """For times that the database cannot order, such as 06/01/2025."""
        return MemoryTable(self.name, self._parse(self._cells(())))

    def _where(self, condition: Condition) -> Table:
        narrowed = copy(self)
        narrowed._filters = (*self._filters, condition)
        return narrowed

    def _outside(self, role: str, first: date, after: date) -> Condition:
        column = self._columns[role].stored
        is_beside = (column < self._bound(role, first)) | (column >= self._bound(role, after))
        return is_beside | column.is_(None)

    def _only_those_of(self, lookup: Lookup, role: str, roles: Sequence[str]) -> Iterator[_Cells]:
        """So that two lookups never give one row twice, and a whole table is never held."""
        conditions = () if lookup.condition is None else (lookup.condition,)
        for part in self._stream(roles, *conditions):
            is_wanted = self._parse({role: part[role]})[role].isin(lookup.keys).to_numpy()
            yield {name: cells[is_wanted] for name, cells in part.items()}

    def _stored_zone(self, role: str) -> tzinfo | None:
        """The clock by which the database orders a time column, where that is certain."""
        example = self._example(role)
        if isinstance(example, str):  # each text may name a zone of its own
            return None
        if not isinstance(example, date):
            return UTC
        if self._columns[role].is_utc or getattr(example, "tzinfo", None):
            return UTC if self._dialect.compares_in_utc else None
        return self._layout.zone

    def _day_of(self, role: str) -> Expression | None:
        """SQL for the day of a time column, or None if the database cannot order its values."""
        column, example = self._columns[role].stored, self._example(role)
        if isinstance(example, date):
            return self._dialect.date_of_time(column)
        if isinstance(example, str) and re.match(r"\d{4}-\d\d-\d\d", example):
            is_day_first = (self._layout.parsing.date_format or "").startswith("%Y-%d")
            return None if is_day_first else self._dialect.date_of_text(column)
        if isinstance(example, _Number) and self._is_epoch_seconds(role, example):
            return self._dialect.floor(column / sa.literal_column("86400"))
        return None

    def _is_epoch_seconds(self, role: str, number: float | Decimal) -> bool:
        """Asked of the reader of cells, so that the filter and the rows cannot disagree."""
        try:
            read = self._parse({role: np.array([number], object)})[role].to_numpy()[0]
        except InputError:  # the whole column may settle what one cell does not
            return False
        return bool(
            abs((read - np.datetime64(0, "s")) / np.timedelta64(1, "s") - float(number)) < 1
        )

    def _bound(self, role: str, day: date) -> Expression | str | int:
        example = self._example(role)
        if isinstance(example, date):
            return self._dialect.midnight(day, example)
        if isinstance(example, str):
            return day.isoformat()  # sorts before that day's times, with a "T" or a space
        return int(datetime.combine(day, time(), UTC).timestamp())

    def _example(self, role: str) -> object:
        """One value, which shows how the column is stored. Declared types do not, in SQLite."""
        values = [value for value in self._sample(role) if value != ""]
        values = values or self._sample(role) or [None]
        usual = Counter(map(type, values)).most_common(1)[0][0]
        alike = sorted((value for value in values if type(value) is usual), key=str)
        return alike[len(alike) // 2]

    def _sample(self, role: str) -> list[object]:
        if role not in self._samples:
            column = self._columns[role]
            some = self._relation.select_values([column]).where(column.value.is_not(None))
            self._samples[role] = [value for (value,) in self._relation.rows(some.limit(101))]
        return self._samples[role]

    def _select(self, *columns: Any) -> sa.Select[Any]:
        return self._relation.select(*columns).where(*self._filters)

    def _cells(self, roles: Sequence[str], *conditions: Condition) -> _Cells:
        """Of the given roles, or all."""
        names, statement, columns = self._asking_for(roles, conditions)
        return dict(zip(names, self._relation.cells(statement, columns), strict=True))

    def _stream(self, roles: Sequence[str], *conditions: Condition) -> Iterator[_Cells]:
        names, statement, columns = self._asking_for(roles, conditions)
        for part in self._relation.stream(statement, columns):
            yield dict(zip(names, part, strict=True))

    def _asking_for(
        self, roles: Sequence[str], conditions: Sequence[Condition]
    ) -> tuple[Sequence[str], sa.Select[Any], list[SqlColumn]]:
        names = roles or list(self._columns)
        columns = [self._columns[role] for role in names]
        statement = self._relation.select_values(columns).where(*self._filters, *conditions)
        return names, statement, columns

    def _parse(self, cells: _Cells) -> pd.DataFrame:
        return self._layout.parse(cells, lambda _: self.name)


def _as_day(value: object) -> date | None:
    try:
        if isinstance(value, _Number):
            day = date(1970, 1, 1) + timedelta(days=int(value))
        else:
            day = date.fromisoformat(str(value).partition(" ")[0])
    except (ValueError, OverflowError):
        return None
    return day if FIRST_YEAR <= day.year <= LAST_YEAR else None
