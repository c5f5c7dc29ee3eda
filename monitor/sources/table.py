"""What the analysis asks of a source, and the answer for one that is held in memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Protocol

import numpy as np
import pandas as pd

from monitor.sources.cells import Raw


@dataclass(frozen=True)
class DayCounts:
    """Rows by the day of a time column. A row may be counted a day early or late."""

    rows: dict[date, int] = field(default_factory=dict)
    without_time: int = 0  # empty, unreadable or implausible


class Table(Protocol):
    """Frames have one typed column for each role of the table's layout."""

    name: str

    def count(self) -> int: ...

    def days(self, role: str, skip: tuple[date, date] | None = None) -> DayCounts:
        """Rows on the days in `skip` (end exclusive) need not be counted."""

    def split(
        self, role: str, start: np.datetime64, end: np.datetime64
    ) -> "tuple[MemoryTable, Table]":
        """In memory, the rows with start <= time < end and perhaps more. Then all the rest."""

    def matching(self, role: str, keys: Raw, roles: Sequence[str] = ()) -> pd.DataFrame:
        """Rows whose key is one of `keys`: the given roles, or all."""

    def since(self, role: str, day: date) -> "Table":
        """This table, less any rows from before that day that it is quicker to leave out."""

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Every row, a part at a time."""

    def some_times(self, role: str) -> pd.DataFrame:
        """Enough rows of a time column to show how it is written."""

    def has_repeats(self, role: str) -> bool: ...

    def count_distinct(self, role: str) -> int: ...

    def word_counts(self, role: str) -> dict[str, int]: ...


@dataclass(eq=False)
class MemoryTable:
    name: str
    frame: pd.DataFrame
    left_out: Mapping[str, int] = field(default_factory=dict)  # a file's rows that are no data
    hidden: int = 0  # rows that a sheet does not show

    def count(self) -> int:
        return len(self.frame)

    def days(self, role: str, skip: tuple[date, date] | None = None) -> DayCounts:
        days = self.frame[role].to_numpy().astype("datetime64[D]")
        distinct, counts = np.unique(days[~np.isnat(days)], return_counts=True)
        rows = dict(zip(distinct.tolist(), counts.tolist(), strict=True))
        return DayCounts(rows, int(np.isnat(days).sum()))

    def between(self, role: str, start: np.datetime64, end: np.datetime64) -> pd.DataFrame:
        times = self.frame[role].to_numpy()
        inside = (times >= start) & (times < end)
        return self.frame.copy(deep=False) if inside.all() else self.frame[inside]

    def split(
        self, role: str, start: np.datetime64, end: np.datetime64
    ) -> "tuple[MemoryTable, Table]":
        return self, MemoryTable(self.name, self.frame.iloc[:0])

    def matching(self, role: str, keys: Raw, roles: Sequence[str] = ()) -> pd.DataFrame:
        return self.frame[self.frame[role].isin(keys)]

    def since(self, role: str, day: date) -> Table:
        return self

    def chunks(self) -> Iterator[pd.DataFrame]:
        yield self.frame

    def some_times(self, role: str) -> pd.DataFrame:
        return self.frame

    def count_distinct(self, role: str) -> int:
        return int(self.frame[role].nunique())

    def has_repeats(self, role: str) -> bool:
        return bool(self.frame[role].dropna().duplicated().any())

    def word_counts(self, role: str) -> dict[str, int]:
        return {str(word): int(n) for word, n in self.frame[role].value_counts().items() if n}
