"""The test that starts where the scores moved: are they still right, or is risk as it was before?

Scores move rarely, and that fixes when and where to look. So this needs far less evidence than a
CUSUM, which must be ready for a fault at any time and place.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from monitor.alerts.counts.noise import OUTCOME_NOISE
from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.detectors.paging_test import TOLERATED_ODDS, Baseline
from monitor.results.slices import Slice
from monitor.stats.cusum import firing_level, matching_intercept, risk_evidence, scale_odds
from monitor.stats.logistic import logit
from monitor.stats.noise import trailing_sum
from monitor.stats.sample import Bools, Floats, Ints

BUDGET_SHARE = 0.5  # of the false pages. The CUSUMs and the search for pockets have the rest
_LASTS = timedelta(weeks=9)  # long enough for a month of moved scores to get their labels
_FEWEST_A_YEAR = 2  # moves that the budget is shared among
_LEAST_MOVE = np.log(1.15)  # in log-odds; under it, right and wrong scores are too alike to test
_DOUBT = 2.0  # evidence at which moved scores are no longer taken at their word
_SEASON = timedelta(weeks=6)  # before a move, which show how the season is running
_PRIOR_EVENTS = 100  # that draw those weeks towards the reference
_SEASON_LASTS = 0.7  # the share of those weeks' departure that is expected to go on


class ScoreMove(NamedTuple):
    slice: Slice
    start: date  # of the window in which the scores may have begun to move
    end: date  # of the last window in which they were still away
    seen: date  # the start of the first window that showed the move


class Confirmed(NamedTuple):
    """What the test found, by window and slice."""

    wrong: Bools  # the first window in which the test is sure that the scores are wrong
    moved: Bools  # the scores had moved that way
    right: Bools  # they moved here or in some of these rows, and outcomes do not speak against them


def _repeats(series: CountSeries) -> Floats:
    return np.asarray(series.repeats * series.design_effect())


class Confirmation:
    """Runs the test from each move of the scores. Its arrays are by window and slice."""

    def __init__(self, baseline: Baseline, series: CountSeries, moves: Sequence[ScoreMove]) -> None:
        assert baseline.reference
        self._budget = baseline.model.page_budget
        self._series = series
        self._moves = moves
        self._bands, self._risk = series.untreated, baseline.expected.of(series.untreated)
        before, now = baseline.reference.bands.over_windows(), series.bands
        rows = before.rows.sum(axis=(-1, -2))
        was = (before.rows * baseline.expected.of(before)).sum(axis=(-1, -2)) / np.maximum(rows, 1)
        # The shift in log-odds that would make a window's scores expect the reference's rate again.
        rows_now, log_odds = (
            a.reshape(*a.shape[:2], -1) for a in (now.rows, logit(baseline.expected.of(now)))
        )
        shift = matching_intercept(rows_now, log_odds, rows_now.sum(axis=-1) * was)
        self._shift = shift * (rows > 0)
        past = baseline.past.untreated
        risk = baseline.expected.of(past)
        beyond, variance = (
            a.sum(axis=(-1, -2))
            for a in (past.events - past.rows * risk, past.rows * risk * (1 - risk))
        )
        noise = baseline.noise(beyond, variance, OUTCOME_NOISE, _repeats(baseline.past))
        self._noise = noise.learnt[np.searchsorted(noise.starts, series.starts)]
        # Half way to the move leaves room for an ordinary season. A wider one needs more.
        self._tolerated = np.maximum(noise.swing(series) - np.log(TOLERATED_ODDS), 0)

    def test(self, direction: int, known: Floats, at_most: Floats) -> Confirmed:
        """Test scores that fell if `direction` is 1, and scores that rose if it is -1.

        `known` is the share of events expected to be in, and `at_most` the share that may be in.
        The scores get the benefit of the difference.
        """
        series = self._series
        wrong, moved, right, doubted = np.zeros((4, *series.predictions.shape), bool)
        for key, start, end, _ in self._moves:
            at, days = series.slices.index(key), series.starts - start.toordinal()
            windows = np.flatnonzero((days >= 0) & (series.starts < end.toordinal()))
            if not len(windows):
                continue
            evidence, is_apart = self._evidence(direction, windows, at, known, at_most)
            total = np.cumsum(evidence)
            is_sure = (total >= self._level(start)) & (days[windows] < _LASTS.days)
            wrong[windows[is_sure][:1], at], moved[windows, at] = True, is_apart
            if is_apart.any() or (direction * self._shift[windows, at]).max() > _LEAST_MOVE:
                touched = np.flatnonzero(series.sharing_rows_with(key))
                right[np.ix_(windows[total < _DOUBT], touched)] = True
                doubted[np.ix_(windows[total >= _DOUBT], touched)] = True
        return Confirmed(wrong, moved, right & ~doubted)

    def _evidence(
        self, direction: int, windows: Ints, at: int, known: Floats, at_most: Floats
    ) -> tuple[Floats, Bools]:
        """By window: the log-likelihood ratio, and whether the two states were far enough apart."""
        rows, events, risk, share_in = (
            a[windows, at]
            for a in (self._bands.rows, self._bands.events, self._risk, at_most[..., None])
        )
        risk = scale_odds(risk, self._season(windows[0], known))
        right = np.exp(direction * self._tolerated[windows[0]])
        wrong = (
            np.exp(self._shift[windows, at])[:, None, None]
            * (known[windows, at][..., None] + 1e-9)
            / (share_in + 1e-9)
        )
        counts = (direction * np.log(wrong / right) > _LEAST_MOVE) & (share_in > 0)
        evidence = risk_evidence(rows, events, risk, right, wrong, share_in) * counts
        variance = rows * risk * share_in * (1 - risk * share_in)
        information = trailing_sum(variance.sum(axis=(1, 2)), self._series.lag)
        worth = _repeats(self._series)[windows, at] + self._noise[windows[0], at] * information
        return evidence.sum(axis=(1, 2)) / worth, counts.any(axis=(1, 2))

    def _season(self, first: int, known: Floats) -> float:
        """The odds of everyone's outcomes in the weeks before a move, over those expected."""
        starts = self._series.starts
        before = (starts <= starts[first]) & (starts > starts[first] - _SEASON.days)
        due = (self._bands.rows * self._risk * known[..., None])[before, WHOLE].sum()
        seen = (self._bands.events * (known[..., None] > 0))[before, WHOLE].sum()
        # Drawn towards the reference, since those weeks are noisy too.
        prior = _PRIOR_EVENTS * self._series.design_effect()[first, WHOLE]
        return float(((seen + prior) / (due + prior)) ** _SEASON_LASTS)

    def _level(self, start: date) -> float:
        """The evidence needed. Scores that are right reach it once in e**level moves, at most."""
        in_the_year = sum(0 <= (start - move.start).days < 365 for move in self._moves)
        return firing_level(1, max(in_the_year, _FEWEST_A_YEAR), self._budget * BUDGET_SHARE)
