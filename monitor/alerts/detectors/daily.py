"""The last few days against the same weekdays in the reference.

This lets a warning fire before its window has ended. Arrays are by day and feed, where the feeds
are the whole population and each site.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.departure import Change, chance_either_way
from monitor.results.calendar import DAY
from monitor.results.counts import DaySums
from monitor.results.figures import Departure
from monitor.results.periods import Period
from monitor.stats.intervals import Estimate
from monitor.stats.noise import earlier, noise_of, trailing_sum
from monitor.stats.sample import Bools, Floats

_LONGEST = 7  # the most days that are pooled: a week, so that each weekday counts once


class Alarms(NamedTuple):
    """The windows in which some days gave an alarm. Its arrays are by window and slice."""

    series: CountSeries
    fires: Bools
    size: Floats  # as a multiple of the limit
    holds: Bools  # the alarm was on at the window's last day
    figures: Mapping[tuple[int, int], Departure]


class Pooled(NamedTuple):
    """Each day summed with the days just before it."""

    days: int
    rows: Floats
    total: Floats
    expected: Floats  # of as many rows on those weekdays
    reference_rows: Floats


class Trial(NamedTuple):
    """A test of each day, pooled with a fixed number of the days before it."""

    now: Floats
    usual: Floats
    rows: Floats
    change: Change


class DaySeries:
    def __init__(self, era: ReferenceEra, today: date) -> None:
        self._era, series = era, era.past
        self._feeds = np.flatnonzero(series.feeds)
        first = series.windows[0].start
        # Today is left out: its hours so far are not like a whole day's.
        self.ordinals = np.arange(first.toordinal(), min(series.windows[-1].end, today).toordinal())
        self._window = np.searchsorted(series.starts, self.ordinals, side="right") - 1
        self.in_reference = self.within(era.reference.windows if era.reference else ())
        self.sums = DaySums(*map(self._column, DaySums._fields))

    def within(self, windows: Sequence[Period]) -> Bools:
        starts = [window.start.toordinal() for window in windows]
        ends = np.array([window.end.toordinal() for window in self._era.past.windows])
        return np.isin(self._era.past.starts[self._window], starts) & (
            self.ordinals < ends[self._window]
        )

    @property
    def feeds(self) -> int:
        return len(self._feeds)

    def _column(self, name: str, is_input: bool = False) -> Floats:
        series = self._era.past
        feeds = [series.slices[at] for at in self._feeds.tolist()]
        found = np.zeros((len(self.ordinals) + 31, len(feeds)))
        for window in series.windows:
            counts, first = window.counts, window.start.toordinal() - series.starts[0]
            if counts and (not is_input or name in counts.daily_inputs):
                sums = DaySums._fields
                column = (
                    len(sums) + counts.daily_inputs.index(name) if is_input else sums.index(name)
                )
                for at, key in enumerate(feeds):
                    if key in window.slices:
                        days = counts.daily[window.position(key), :, column]
                        found[first : first + len(days), at] = days
        return found[: len(self.ordinals)]

    def missing(self, feature: str) -> Floats:
        return self._column(feature, is_input=True)

    def pools(self, values: Floats, rows: Floats, usual: Bools) -> Iterator[Pooled]:
        """Pools of one day, two days and so on. What to expect is learnt from the `usual` days."""
        weekday = np.asarray(self.ordinals[:, None] % 7 == np.arange(7), float)
        total, behind = (weekday @ (weekday[usual].T @ a[usual]) for a in (values, rows))
        known = behind > 0
        daily = (
            rows * known,
            values * known,
            rows * total / np.maximum(behind, 1e-12),
            behind * (rows > 0),
        )
        for days in range(1, _LONGEST + 1):
            yield Pooled(days, *(trailing_sum(a, days) for a in daily))

    def chance(self, change: Floats, variance: Floats, pooled: Pooled, prior: float) -> Floats:
        """The p-value of a change from the reference, with noise between weeks allowed for."""
        pools, settled = self._era.past.pools[self._feeds], int(self.in_reference.sum())
        noise = noise_of(change, variance, pools, prior, _LONGEST, settled)[:-1]
        share = pooled.rows / np.maximum(pooled.reference_rows, 1e-12)
        return chance_either_way(change, (variance + noise) * (1 + share))

    def alarms(self, trials: Sequence[Trial], significance: float) -> Alarms:
        series = self._era.past
        is_watched = (self.ordinals >= self._era.watched_from.toordinal())[:, None]
        chance = np.nan_to_num([trial.change.chance for trial in trials], nan=1)
        departs = np.array([trial.change.departs(significance / _LONGEST) for trial in trials])
        is_on = is_watched & departs.any(axis=0)
        multiples = np.nan_to_num([trial.change.size / trial.change.limit for trial in trials])
        begins = is_on & (earlier(is_on * 1.0, 1) != 1)
        fires = np.zeros(series.predictions.shape, bool)
        size, figures = np.zeros(fires.shape), {}
        for day, feed in np.argwhere(begins).tolist():
            w, at = int(self._window[day]), int(self._feeds[feed])
            # Its figures follow the alarm to the end of the window.
            while day + 1 < len(is_on) and self._window[day + 1] == w and is_on[day + 1, feed]:
                day += 1
            best = int(chance[:, day, feed].argmin())
            trial, last = trials[best], date.fromordinal(int(self.ordinals[day]))
            now, usual = float(trial.now[day, feed]), float(trial.usual[day, feed])
            fires[w, at], size[w, at] = True, multiples[:, day, feed].max()
            figures[w, at] = Departure(
                window=series.windows[w].start,
                estimate=Estimate(now),
                against=usual,
                is_higher=now > usual,
                rows=float(trial.rows[day, feed]),
                days=(last - best % _LONGEST * DAY, last),
            )
        holds = np.zeros_like(fires)
        last_days = np.flatnonzero(np.diff(self._window, append=-1))
        holds[np.ix_(self._window[last_days], self._feeds)] = is_on[last_days]
        return Alarms(series, fires, size, holds, figures)
