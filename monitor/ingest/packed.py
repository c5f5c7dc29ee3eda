"""A window's rows, held in little memory until the rest of their pool has been read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from monitor.ingest.rows import DayOfScores, Faulty, Rows

_NEARLY_ALL_DISTINCT = ("time", "subject", "content")


class _Coded(NamedTuple):
    distinct: NDArray[Any]
    codes: NDArray[Any]


_Column = _Coded | NDArray[Any] | pd.Categorical


@dataclass(frozen=True, eq=False, repr=False)  # no repr, since these are patients' rows
class PackedRows:
    """They have no ids, and share no column with the larger frame that they were cut from."""

    size: int
    columns: dict[str, _Column]
    faults: Sequence[Faulty]
    scored: Sequence[DayOfScores]

    @classmethod
    def of(cls, rows: Rows) -> Self:
        columns = {name: _pack(rows.frame[name]) for name in rows.frame.columns if name != "id"}
        return cls(len(rows.frame), columns, rows.faults, rows.scored)

    def without(self, *prefixes: str) -> Self:
        kept = {name: c for name, c in self.columns.items() if not name.startswith(prefixes)}
        return replace(self, columns=kept)

    def unpacked(self) -> Rows:
        return Rows(stacked([self]), self.faults, self.scored)


def stacked(parts: Sequence[PackedRows], only: Sequence[str] = ()) -> pd.DataFrame:
    """Built a column at a time, so that no row is held twice."""
    parts = [part for part in parts if part.size] or parts[:1]  # an empty one has loose types
    names = only or parts[0].columns
    columns = {name: _joined([part.columns[name] for part in parts]) for name in names}
    return pd.DataFrame(columns, copy=False)


def _pack(column: "pd.Series[Any]") -> _Column:
    if isinstance(column.array, pd.Categorical):
        return column.array.copy()
    values = column.to_numpy()
    is_wide = values.dtype.kind in "fiM" and values.itemsize == 8
    if is_wide and column.name not in _NEARLY_ALL_DISTINCT:
        codes, distinct = pd.factorize(values.view(np.int64))
        if 2 * len(distinct) < len(values):
            small = np.min_scalar_type(len(distinct))
            return _Coded(distinct.view(values.dtype), codes.astype(small))
    return values.copy()


def _joined(pieces: Sequence[Any]) -> NDArray[Any] | pd.Categorical:
    if isinstance(pieces[0], pd.Categorical):
        return union_categoricals(list(pieces))
    return np.concatenate([p.distinct[p.codes] if isinstance(p, _Coded) else p for p in pieces])
