"""What a warning rule found in each window and slice, and the episodes that this makes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.daily import Alarms
from monitor.alerts.detectors.departure import Change
from monitor.alerts.detectors.spans import FiringSpan, firing_spans
from monitor.results.alerts import State
from monitor.results.figures import Departure, Figures
from monitor.stats.intervals import Estimate
from monitor.stats.sample import Bools, Floats

FiguresAt = Callable[[int, int], Figures]  # from the positions of a window and a slice


@dataclass(frozen=True)
class Checks:
    """Its arrays are by window and slice."""

    series: CountSeries
    size: Floats  # of the change, as a multiple of the least that matters
    fires: Bools
    clears: Bools
    figures: FiguresAt
    is_excused: Bools  # it clears because something else accounts for the change, which remains

    @classmethod
    def of(
        cls, series: CountSeries, change: Change, significance: float, figures: FiguresAt
    ) -> Self:
        size, fires = np.nan_to_num(change.size / change.limit), change.departs(significance)
        return cls(series, size, fires, change.is_back, figures, np.zeros_like(fires))

    def excusing(self, cells: Bools) -> Self:
        """Where a season, a new policy or another rule accounts for the change."""
        return replace(
            self, fires=self.fires & ~cells, clears=self.clears | cells,
            is_excused=cells & ~self.clears,
        )  # fmt: skip

    def with_days(self, alarms: Alarms | None) -> "Checks":
        """Add what single days showed before their window had ended."""
        if alarms is None:
            return self
        place = np.searchsorted(alarms.series.starts, self.series.starts)
        size = np.zeros(alarms.size.shape)
        fires, clears, is_excused = np.zeros((3, *size.shape), bool)
        size[place], fires[place] = self.size, self.fires
        clears[place], is_excused[place] = self.clears, self.is_excused

        def figures(w: int, at: int) -> Figures:
            if fires[w, at]:
                return self.figures(int(np.searchsorted(place, w)), at)
            return alarms.figures[w, at]

        size = np.where(alarms.fires & ~fires, alarms.size, size)
        return Checks(
            alarms.series, size, fires | alarms.fires, clears & ~alarms.holds, figures, is_excused
        )

    def spans(self) -> Iterator[tuple[int, FiringSpan]]:
        """Each span of windows in which the rule fired, after the position of its slice."""
        for at in np.flatnonzero(self.fires.any(axis=0)).tolist():
            gone = self.series.gone[:, at]
            for span in firing_spans(self.fires[:, at] & ~gone, self.clears[:, at] | gone):
                yield at, span

    def ending(self, cleared: int, at: int) -> State:
        if self.series.gone[cleared, at]:
            return "unwatched"
        return "superseded" if self.is_excused[cleared, at] else "resolved"


def against_usual(series: CountSeries, now: Floats, usual: Floats | float) -> FiguresAt:
    """The figures of a warning that quotes one number and its usual value or limit."""
    against = np.broadcast_to(usual, now.shape)
    return lambda w, at: Departure(
        window=series.start_of(w),
        estimate=Estimate(float(now[w, at])),
        against=float(against[w, at]),
        is_higher=bool(now[w, at] > against[w, at]),
    )
