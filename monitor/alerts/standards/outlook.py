"""What counts add to the headline figures: longer periods, and how fast evidence is coming."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.paging_test import Baseline
from monitor.alerts.rules.declaration import PagingRule
from monitor.results.periods import Window
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate
from monitor.stats.measure import support
from monitor.stats.sample import Bools

LONGEST_POOL = 52  # weeks
_POOLS = (8, 13, 26, LONGEST_POOL)


class Figure(NamedTuple):
    estimate: Estimate
    dates: Window

    @property
    def weeks(self) -> float:
        return (self.dates.end - self.dates.start).days / 7


@dataclass(frozen=True)
class Outlook:
    """Every slice's figure is worked out together, and only when one of them is asked for."""

    baseline: Baseline
    series: CountSeries  # every window
    breaks: Sequence[tuple[Slice, date]]  # no pool reaches back over such a day, in that slice
    weeks_to_outcomes: float  # until the first window is mature
    weeks_to_reference: float  # until the first reference is mature
    _figures: dict[tuple[str, int], list[Estimate]] = field(default_factory=dict)

    def further_back(self, rule: PagingRule, key: Slice, headline: Window) -> Iterator[Figure]:
        """Over ever longer periods that end with the headline's, if they have enough outcomes."""
        if key not in self._position:
            return
        at, start = self._position[key], headline.start
        for weeks, pool in self._pools.items():
            filled = np.flatnonzero(pool.predictions[:, at])
            if not len(filled) or pool.start_of(filled[0]) >= start:
                continue
            start, events = pool.start_of(filled[0]), pool.events_by_flag[:, at].sum()
            if support(events, pool.represented[:, at].sum() - events) != "insufficient":
                yield Figure(self._pooled(rule, weeks, pool)[at], Window(start, headline.end))

    def foreseen(self, rule: PagingRule, key: Slice) -> Figure | None:
        """The figure that recent windows would give, if their outcomes were as their scores say."""
        pool, at = self._as_scored, self._position.get(key)
        if at is None or not pool.events_by_flag[:, at].any():
            return None
        first = pool.start_of(int(np.flatnonzero(pool.predictions[:, at])[0]))
        return Figure(self._pooled(rule, 0, pool)[at], Window(first, pool.windows[-1].end))

    def weeks_with_outcomes(self, key: Slice) -> float:
        """Those that a pool could reach. The window that is waited for counts as one."""
        year = self._pools[LONGEST_POOL]
        windows = zip(year.windows, year.predictions[:, self._position[key]], strict=True)
        return max(sum((w.end - w.start).days for w, rows in windows if rows) / 7, 1)

    def _pooled(self, rule: PagingRule, weeks: int, pool: CountSeries) -> list[Estimate]:
        if (rule.metric, weeks) not in self._figures:
            self._figures[rule.metric, weeks] = rule.pooled(self.baseline, pool)
        return self._figures[rule.metric, weeks]

    @cached_property
    def _position(self) -> dict[Slice, int]:
        return {key: at for at, key in enumerate(self.series.slices)}

    @cached_property
    def _pools(self) -> dict[int, CountSeries]:
        year = self.series.mature.newest(timedelta(weeks=LONGEST_POOL))
        year = year.only(self._unbroken(year))
        return {weeks: year.newest(timedelta(weeks=weeks)) for weeks in _POOLS}

    def _unbroken(self, series: CountSeries) -> Bools:
        since = np.zeros(len(series.slices))
        for key, day in self.breaks:
            since = np.maximum(since, series.sharing_rows_with(key) * day.toordinal())
        return np.asarray(series.starts[:, None] >= since)

    @cached_property
    def _as_scored(self) -> CountSeries:
        recent = (self.series.ended or self.series).newest(timedelta(weeks=_POOLS[0]))
        risk = np.nan_to_num(self.baseline.expected.of(recent.bands))
        return replace(recent, events=recent.rows * risk[..., None, :], singles=None)
