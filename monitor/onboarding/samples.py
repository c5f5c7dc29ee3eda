"""A look at the first rows of each table in a source, to learn what its columns hold."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import sqlalchemy as sa
from numpy.typing import NDArray
from pydantic import SecretStr

from monitor.config.database import describe, parse_url
from monitor.config.sources import ParseOptions, Source
from monitor.errors import InputError, RiskwatchError
from monitor.onboarding import names
from monitor.onboarding.folders import tables_in
from monitor.sources import cells
from monitor.sources.cells import AmbiguousCell, Raw
from monitor.sources.columns import Layout, raw_cells
from monitor.sources.connection import read_only
from monitor.sources.files import holds_json, read_cells
from monitor.sources.relation import Relation
from monitor.sources.times import NO_TIME, Instants, read_times
from monitor.stats.sample import Floats

_ROWS = 5000
_MAX_TABLES = 100
_MOSTLY = 0.9
_DATABASE_FILES = {".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite", ".duckdb": "duckdb"}
_TIME_WORDS = {"time", "date", "datetime", "timestamp", "at", "on", "ts", "dt", "dttm", "when"}


@dataclass(frozen=True, eq=False)
class ColumnSample:
    name: str
    cells: Raw  # one for each sampled row
    parsing: ParseOptions

    @cached_property
    def words(self) -> frozenset[str]:
        return names.words_in(self.name)

    @cached_property
    def counts(self) -> "pd.Series[int]":
        """Of each value that is not blank, commonest first."""
        return self.word_by_row.value_counts()

    @property
    def is_unique(self) -> bool:
        return len(self.counts) > _MOSTLY * len(self.cells)

    @property
    def is_boolean(self) -> bool:
        return not self.counts.empty and set(self.counts.index) <= cells.YES | cells.NO

    @property
    def is_time(self) -> bool:
        return self.times is not None and not self.words & names.PERSONAL

    @property
    def is_key(self) -> bool:
        """Whether it is named as an id is."""
        words = self.words
        is_named = words & names.KEY or words <= names.STAY or names.names_a_patient(words)
        return bool(is_named) and not words & names.SITE and not self.is_time

    @property
    def is_outcome(self) -> bool:
        return bool(self.words & names.OUTCOME) and not self.words & {"prior", "previous", "pred"}

    @cached_property
    def word_by_row(self) -> "pd.Series[str]":
        """Indexed by row, less the rows that are blank."""
        rows = np.flatnonzero(~pd.isna(self.cells))
        words = pd.Series([cells.as_word(cell) for cell in self.cells[rows]], rows, dtype=object)
        return words[~words.isin(cells.BLANK)]

    @cached_property
    def is_yes(self) -> NDArray[np.bool_]:
        """For each row."""
        words = self.word_by_row
        return np.isin(np.arange(len(self.cells)), words.index[words.isin(cells.YES)])

    @cached_property
    def number_by_row(self) -> Floats:
        """NaN where a row has none."""
        with suppress(AmbiguousCell, TypeError):  # TypeError: JSON and arrays cannot be hashed
            return cells.read_numbers(self.cells, self.parsing.decimal)[0]
        return np.full(len(self.cells), np.nan)

    @cached_property
    def numbers(self) -> Floats | None:
        """None unless it is a column of numbers."""
        numbers = self.number_by_row[np.isfinite(self.number_by_row)]
        return numbers if len(numbers) > _MOSTLY * self.counts.sum() else None

    @cached_property
    def times(self) -> Instants | None:
        # Many a number can be read as a date, so there the name must say that it is one.
        if self.numbers is not None and not self.words & _TIME_WORDS:
            return None
        try:
            times = read_times(self.cells, ZoneInfo("UTC"), self.parsing.date_format)[0]
        except AmbiguousCell:  # `check` will name the option that settles it
            return np.full(len(self.cells), NO_TIME)
        # A patient's history may reach back past the first year that is read, as Synthea's do.
        return times if (~np.isnat(times)).sum() > self.counts.sum() / 2 else None


@dataclass(frozen=True, eq=False)
class TableSample:
    source: Source
    columns: tuple[ColumnSample, ...]

    @property
    def name(self) -> str:
        return self.source.path.name if self.source.path else self.source.table or ""

    @property
    def has_lists(self) -> bool:
        return self.source.path is not None and holds_json(self.source.path)


Roles = dict[str, ColumnSample]  # by key in the config


def best(
    columns: Iterable[ColumnSample],
    test: Callable[[ColumnSample], bool],
    prefer: frozenset[str] = frozenset(),
) -> ColumnSample | None:
    """The first that passes the test, unless a later one has a preferred word in its name."""
    return max(filter(test, columns), key=lambda c: bool(c.words & prefer), default=None)


def sample_source(
    place: str,
    table: str | None,
    parsing: ParseOptions,
    tell: Callable[[str], None] = lambda _: None,
) -> list[TableSample]:
    """`place` is a database URL, a SQLite or DuckDB file, or data files.

    `tell` is told of the files in a folder that are passed over.
    """
    options = parsing.model_dump(exclude_defaults=True)
    if "://" not in place and (kind := _DATABASE_FILES.get(Path(place).suffix.lower())):
        place = f"{kind}:///{place}"
    if "://" not in place:

        @cache
        def sample(path: Path) -> TableSample:
            return _sample_file(path, Source(path=path, **options))

        paths = tables_in(Path(place), lambda path: [c.name for c in sample(path).columns], tell)
        return list(map(sample, paths))

    named = Source(url=SecretStr(place), table="any", **options)
    assert named.url is not None
    url = parse_url(named.url)
    with read_only(url, named.timeout) as connection:
        listed = [table] if table else _table_names(connection)
    if not 0 < len(listed) <= _MAX_TABLES:
        raise InputError(
            f"{describe(url)} has {len(listed) or 'no'} tables in its default schema. "
            "Name the right ones with --table and --labels-table, as SCHEMA.TABLE if need be."
        )
    found, refusals = [], []
    for name in sorted(listed):
        source = named.model_copy(update={"table": name})
        try:
            with read_only(url, source.timeout) as connection:
                found.append(_sample_table(Relation(connection, source), source))
        except RiskwatchError as error:  # an account may be let into only a few of the tables
            refusals.append(error)
    if not found:
        raise refusals[0]
    return found


def _table_names(connection: sa.Connection) -> list[str]:
    """As they are written in a config."""
    inspector = sa.inspect(connection)
    listed = {*inspector.get_table_names(), *inspector.get_view_names()}
    # Oracle and Snowflake mark a name that was made in lower case, and so needs quotation marks.
    return [f'"{name}"' if getattr(name, "quote", None) else str(name) for name in listed]


def _sample_table(relation: Relation, source: Source) -> TableSample:
    some = relation.select_values(relation.columns).limit(_ROWS)
    pairs = zip(relation.columns, relation.cells(some, relation.columns), strict=True)
    return TableSample(source, tuple(ColumnSample(c.name, raw, source) for c, raw in pairs))


def _sample_file(path: Path, source: Source) -> TableSample:
    frame = read_cells(path, Layout({}, source, resource="Encounter")).frame.head(_ROWS)
    # A patient's row must not end up in the config as the names of its columns.
    if np.isfinite(cells.read_numbers(frame.columns.to_numpy(object), ".")[0]).any():
        raise InputError(f"The first row of {path.name} has numbers. It must name the columns.")
    columns = (
        ColumnSample(name, raw_cells(frame.iloc[:, position]), source)
        for position, name in enumerate(frame.columns)
        if name
    )
    return TableSample(source, tuple(columns))
