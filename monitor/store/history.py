"""A model's published figures, one window at a time, for histories too long to hold in memory."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime

import sqlalchemy as sa

from monitor.disclosure.small_slices import without_small_slices
from monitor.results.slices import Slice
from monitor.results.snapshot import Snapshot
from monitor.store.derived import load_estimates
from monitor.store.periods import current, load_periods
from monitor.store.rows import among
from monitor.store.tables import estimates, metrics, periods, slices


@dataclass(frozen=True)
class WindowFigures:
    """Observed figures and early estimates. None stands for every metric, or every slice."""

    connection: sa.Connection
    model: str
    metric: str | None
    keys: Collection[Slice] | None

    def counts(self, since: date) -> list[tuple[date, int]]:
        """How many each window has, oldest first."""
        start, s, m, e = periods.c.window_start, slices.c, metrics.c, estimates.c
        shown = (
            sa.select(start, s.dimension, s.group_name)
            .join_from(periods, slices)
            .where(self._is_window, start >= since, ~s.withheld, among(slices, self.keys))
        )
        of_slice = sa.select(sa.func.count()).where(
            m.period_id == s.period_id, m.position == s.position, self._is_metric(metrics)
        )
        observed = shown.with_only_columns(start, sa.func.sum(of_slice.scalar_subquery()))
        early = sa.select(e.window_start, sa.func.count()).where(
            e.model == self.model,
            sa.tuple_(e.window_start, e.dimension, e.group_name).in_(shown),
            self._is_metric(estimates),
        )
        found: Counter[date] = Counter()
        for query in (observed.group_by(start), early.group_by(e.window_start)):
            for day, count in self.connection.execute(query):
                found[day] += int(count)
        return sorted(found.items())

    def of(self, start: date) -> Snapshot:
        """A snapshot that holds nothing but one window's."""
        which = self._is_window & (periods.c.window_start == start)
        wanted = [self.metric] if self.metric else None
        windows = load_periods(self.connection, which, wanted, only_slices=self.keys)
        early = load_estimates(self.connection, self.model, self.keys, start, start)
        return without_small_slices(
            Snapshot(
                self.model, datetime.min.replace(tzinfo=UTC), "", "", tuple(windows),
                estimates=tuple(one for one in early if self.metric in (None, one.metric)),
            )
        )  # fmt: skip

    @property
    def _is_window(self) -> sa.ColumnElement[bool]:
        return current(self.model) & (periods.c.kind == "window")

    def _is_metric(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.metric == self.metric if self.metric else sa.true()
