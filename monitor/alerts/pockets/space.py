"""Every pocket that can be searched, and how its sums follow from the cells of the joint counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from monitor.results.conditions import Condition, Test
from monitor.results.counts import Bins
from monitor.results.joint import tables_of
from monitor.results.slices import OVERALL, Slice
from monitor.stats.sample import Floats, Ints

Part = tuple[str, int]  # a column, and the position of one of its conditions

_SIDES: tuple[Test, Test] = ("<=", ">")


@dataclass(frozen=True)
class PocketSpace:
    """Arrays have cells or pockets as their last axis. Pockets are in the order of the tables."""

    bins: Mapping[str, Bins]
    paired: Sequence[str]
    site: str | None = None  # the column, which a pocket calls "site" as a slice does

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {column: len(bins.labels) for column, bins in self.bins.items()}

    @cached_property
    def tables(self) -> dict[tuple[str, ...], slice]:
        return dict(tables_of(self.sizes, self.paired))

    @cached_property
    def cells(self) -> int:
        return int(max(cells.stop for cells in self.tables.values()))

    @cached_property
    def _conditions(self) -> dict[str, list[Condition]]:
        return {
            column: _conditions(self.name_of(column), bins) for column, bins in self.bins.items()
        }

    @cached_property
    def _meets(self) -> dict[str, Floats]:
        """By condition and bin: 1 where the bin meets the condition."""
        return {column: _meets(bins) for column, bins in self.bins.items()}

    @cached_property
    def _counts(self) -> Ints:
        """Of each table's pockets."""
        return np.array([np.prod([len(self._meets[c]) for c in table]) for table in self.tables])

    def name_of(self, column: str) -> str:
        return "site" if column == self.site else column

    def by_pocket(self, by_table: Sequence[float]) -> Floats:
        return np.repeat(np.array(by_table, float), self._counts)

    def table(self, cells: Floats, *columns: str) -> Floats:
        """With an axis for each column's bins."""
        if columns not in self.tables:
            return np.swapaxes(self.table(cells, *columns[::-1]), -1, -2)
        shape = (*cells.shape[:-1], *(self.sizes[column] for column in columns))
        return cells[..., self.tables[columns]].reshape(shape)

    def whole(self, cells: Floats) -> Floats:
        """The sum over every row, with an axis of one in place of the cells."""
        return np.asarray(cells[..., next(iter(self.tables.values()))].sum(axis=-1, keepdims=True))

    def totals(self, cells: Floats) -> Floats:
        """Each pocket's sum."""
        lead, sums = cells.shape[:-1], []
        for columns in self.tables:
            table = self.table(cells, *columns)
            table = table.reshape(-1, table.shape[-1]) @ self._meets[columns[-1]].T
            if columns[1:]:
                table = self._meets[columns[0]] @ table.reshape(
                    -1, self.sizes[columns[0]], table.shape[-1]
                )
            sums.append(table.reshape(*lead, -1))
        return np.concatenate(sums, axis=-1)

    def parts(self, pocket: int) -> list[Part]:
        ends = np.cumsum(self._counts)
        table = int(np.searchsorted(ends, pocket, side="right"))
        columns = list(self.tables)[table]
        within = pocket - (ends[table] - self._counts[table])
        places = np.unravel_index(within, [len(self._meets[column]) for column in columns])
        return list(zip(columns, map(int, places), strict=True))

    def slice_of(self, pocket: int) -> Slice:
        return Slice.pocket([self._conditions[column][at] for column, at in self.parts(pocket)])

    def find(self, key: Slice) -> int | None:
        """The pocket that has this slice's rows. If an edge has moved since, the nearest serves."""
        columns = {self.name_of(column): column for column in self.bins}
        wanted = {columns.get(one.column, ""): one for one in key.conditions}
        table = tuple(column for column in self.bins if column in wanted)
        if key == OVERALL or len(table) < len(key.conditions) or table not in self.tables:
            return None
        places = [_nearest(wanted[column], self._conditions[column]) for column in table]
        if -1 in places:
            return None
        within = np.ravel_multi_index(places, [len(self._meets[column]) for column in table])
        return int(self._counts[: list(self.tables).index(table)].sum() + within)

    def membership(self, pocket: int, weight: Floats) -> Floats:
        """By cell: the share of its `weight` that is in the pocket.

        It is exact in the pocket's own table. In the others it is estimated from how each column
        goes with each of the pocket's, since three columns are never counted together.
        """
        share = np.ones(self.cells)
        for column, at in self.parts(pocket):
            meets = self._meets[column][at]
            given = {other: self._given(weight, column, meets, other) for other in self.bins}
            for columns, cells in self.tables.items():
                by_column = [
                    given[c] if c == column or column not in columns else np.ones(self.sizes[c])
                    for c in columns
                ]
                share[cells] *= np.outer(by_column[0], by_column[1] if columns[1:] else 1).ravel()
        inside = self.totals(weight)[pocket]
        for cells in self.tables.values():
            share[cells] *= inside / max(share[cells] @ weight[cells], 1e-12)
        return np.minimum(share, 1)

    def _given(self, weight: Floats, column: str, meets: Floats, other: str) -> Floats:
        """The share that meets a condition on one column, in each bin of another."""
        if other == column:
            return meets
        if column not in self.paired or other not in self.paired:
            return np.ones(self.sizes[other])
        table = self.table(weight, column, other)
        return np.asarray(meets @ table / np.maximum(table.sum(axis=0), 1e-12))

    def inside(self, key: Slice) -> "tuple[PocketSpace, Ints] | None":
        """The pockets of one more condition inside a site or group, and where their cells lie."""
        pocket = self.find(key)
        if pocket is None or len(parts := self.parts(pocket)) > 1 or parts[0][0] not in self.paired:
            return None
        (column, at), positions = parts[0], np.arange(self.cells, dtype=float)
        others = {
            other: bins
            for other, bins in self.bins.items()
            if other in self.paired and other != column
        }
        row = int(self._meets[column][at].argmax())
        cells = [self.table(positions, column, other)[row] for other in others]
        return (
            (PocketSpace(others, (), self.site), np.concatenate(cells).astype(int))
            if cells
            else None
        )

    def cells_from(self, other: "PocketSpace") -> tuple[Ints, Ints]:
        """The cells that both have: where they lie in this space, and where in the other."""
        shared = [table for table in self.tables if table in other.tables]
        here, there = (
            np.concatenate([np.arange(space.tables[t].start, space.tables[t].stop) for t in shared])
            for space in (self, other)
        )
        return here, there


def _conditions(name: str, bins: Bins) -> list[Condition]:
    if bins.names is not None:
        found = [Condition(name, "==", value) for value in bins.names]
    else:
        found = [Condition(name, test, edge) for test, edge in product(_SIDES, bins.edges or ())]
    return [*found, Condition(name, "missing")]


def _meets(bins: Bins) -> Floats:
    """In the order of `_conditions`."""
    size = len(bins.labels)
    missing = np.eye(size)[-1:]
    if bins.names is not None:
        return np.vstack([np.eye(size)[: len(bins.names)], missing])
    up_to = np.tri(len(bins.edges or ()), size)
    return np.vstack([up_to, 1 - up_to - missing, missing])


def _nearest(wanted: Condition, conditions: Sequence[Condition]) -> int:
    """Its position, or -1."""
    if not isinstance(edge := wanted.value, float):
        return conditions.index(wanted) if wanted in conditions else -1
    alike = {
        at: float(one.value or 0) for at, one in enumerate(conditions) if one.test == wanted.test
    }
    return min(alike, key=lambda at: abs(alike[at] - edge), default=-1)
