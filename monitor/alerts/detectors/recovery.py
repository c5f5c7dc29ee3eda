"""The fresh test of recovery that a recorded change starts.

A CUSUM must be ready for a recovery at any time, so it takes as much evidence to come down as it
took to go up. A change on record fixes when to look, and so far less evidence is enough.
"""

from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from monitor.alerts.counts.series import COVERAGE_LIMIT, WHOLE
from monitor.alerts.detectors.cusums import Cusums, Signal
from monitor.alerts.detectors.paging_test import PagingTest
from monitor.stats.noise import trailing_sum
from monitor.stats.sample import Bools, Floats

_LEVEL = float(np.log(20))  # of evidence. A harmful state reaches it once in 20 tests, at most
_CLEARLY_BETTER = 2.5  # standard errors; with `_LEVEL`, tuned on the benchmark of changes
_DOUBT = 1.0  # evidence of harm since the change, over which a follower goes on by itself
_FEWEST_DAYS = 21  # of outcomes since the change, so that one good week ends nothing
_LASTS = timedelta(weeks=26)  # after which the CUSUM is left to itself
_NEARLY_ALL = 0.9  # of a window's events must be in, for it to count before it is mature
# The last labels of such a window seldom move the evidence by this much. A page that is firing
# needs it to spare, so that they do not bring the page back tomorrow.
_MARGIN = 0.5


class _Weighed(NamedTuple):
    """By window and slice. Each is 0 where a window cannot be used."""

    evidence: Floats  # of harm
    harm: Floats
    information: Floats
    variance: Floats


class Recovery:
    """Its methods answer by window: whether the page could end there."""

    def __init__(self, cusums: Cusums) -> None:
        series = cusums.series
        known = np.ones_like(series.by_flag)
        known[cusums.mature :] = 0
        if (arrival := cusums.arrival) and series.singles is None:
            # A maturing window still counts the rows that will never get a label.
            is_labelled = cusums.usual_coverage >= 1 - COVERAGE_LIMIT
            known[cusums.mature :] = arrival.known * (arrival.on_pace & is_labelled)[:, None]
        self._usable = (known.min(axis=-1) >= _NEARLY_ALL) & ~cusums.unsound
        self._usable[: cusums.mature] &= cusums.is_covered
        self._usable &= series.due > 0
        events = series.events / known.clip(_NEARLY_ALL, 1)[..., None, None]
        self._series = replace(series, events=np.minimum(events, series.rows))
        self._is_early = np.arange(len(series)) >= cusums.mature
        self._weighed: dict[PagingTest, _Weighed] = {}

    def is_shown(self, signal: Signal, first: int, attempt: int, is_firing: bool) -> Bools:
        """The windows from `first` on rule out harm, and are clearly better than the fault's.

        Each half needs the other. A partial fix is better and still harmful, and a mild fault
        that nothing has touched may not look harmful. Each further `attempt` at one fault needs
        more evidence, so that recording changes cannot end a page by luck.
        """
        test, at = signal.cusum.as_it_stood(first, signal.at).test, signal.at
        evidence, *excess = (a[:, at] for a in self._weigh(test))
        harm, information, variance = (_since(first, a) + 1e-9 for a in excess)
        was, weight, spread = (a[signal.span.began : first].sum() + 1e-9 for a in excess)
        # What all slices share can last through a season, so it does not average out.
        season = test.noise.before(self._series)[first, WHOLE] / 2
        error = np.sqrt(variance / information**2 + spread / weight**2 + season)
        margin = _MARGIN * self._is_early * is_firing
        is_better = (was / weight - harm / information) / error >= _CLEARLY_BETTER + margin / 4
        is_harmless = -_since(first, evidence) >= _LEVEL + 2 * np.log(attempt) + margin
        return np.asarray(is_better & is_harmless & self._can_end(first, at))

    def is_not_in_doubt(self, signal: Signal, first: int, is_firing: bool) -> Bools:
        """For a page that only follows from another: its own windows do not speak of harm."""
        test, at = signal.cusum.as_it_stood(first, signal.at).test, signal.at
        most = _DOUBT - _MARGIN * self._is_early * is_firing
        is_quiet = _since(first, self._weigh(test).evidence[:, at]) <= most
        return np.asarray(is_quiet & self._can_end(first, at))

    def _can_end(self, first: int, at: int) -> Bools:
        series, usable = self._series, self._usable[:, at]
        days = np.array([(window.end - window.start).days for window in series.windows])
        is_in_time = series.starts < series.starts[first] + _LASTS.days
        return np.asarray(usable & is_in_time & (_since(first, days * usable) >= _FEWEST_DAYS))

    def _weigh(self, test: PagingTest) -> _Weighed:
        if test not in self._weighed:
            series = self._series
            harm, information = map(
                np.nan_to_num, test.excess(series, np.ones_like(series.by_flag))
            )
            between = test.noise.before(series) * trailing_sum(information, series.lag)
            worth = test.repeats(series) + between
            evidence = np.nan_to_num(test.evidence(series, None)) / worth
            every = evidence, harm, information, information * worth
            self._weighed[test] = _Weighed(*(a * self._usable for a in every))
        return self._weighed[test]


def _since(first: int, by_window: Floats) -> Floats:
    """The running sum from that window on, and 0 before it."""
    return np.cumsum(by_window * (np.arange(len(by_window)) >= first))
