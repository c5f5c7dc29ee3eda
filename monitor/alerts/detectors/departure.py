"""The one test behind every warning: has a figure departed from its usual value?

A departure must be both large enough to matter and too unlikely to be chance. Large hospitals
would otherwise be warned of trifles, and small ones of luck.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from monitor.config.model import Model
from monitor.results.calendar import Calendar
from monitor.stats.sample import Bools, Floats
from monitor.stats.shift import angle

_TESTS_SHARING_BUDGET = 15  # the kinds of warning that test for chance


@dataclass(frozen=True)
class Change:
    """A figure against its usual value, in each of many cells. NaN cannot be judged."""

    size: Floats  # how far it has gone the bad way
    limit: Floats | float  # the least size that matters
    chance: Floats | float = 0.0  # how often luck and noisy weeks alone would go that far

    def departs(self, significance: float) -> Bools:
        return np.asarray((self.size > self.limit) & (self.chance < significance))

    @property
    def is_back(self) -> Bools:
        """Under half the limit. The gap keeps a figure near its limit from warning repeatedly."""
        return np.asarray(self.size < self.limit / 2)


def significance(model: Model, tests: int, times_a_year: float | None = None) -> float:
    """Each test's share of the budget for false warnings. By default they run once a window."""
    budget = model.alerts.false_warning_budget / _TESTS_SHARING_BUDGET
    return budget / ((times_a_year or Calendar.of(model).per_year) * max(tests, 1))


def chance_of(difference: Floats, variance: Floats | float) -> Floats:
    """How often chance alone gives a difference at least this far above zero."""
    return np.asarray(special.ndtr(-difference / np.sqrt(variance)))


def chance_either_way(difference: Floats, variance: Floats | float) -> Floats:
    return 2 * chance_of(np.abs(difference), variance)


def share_rise(hits: Floats, rows: Floats, usual: Floats | float) -> Floats:
    """The rise over a `usual` share, on the scale where chance has a variance of 1 / rows."""
    return angle(hits, rows) - angle(usual * rows, rows)


def count_fall(seen: Floats, usual: Floats) -> Floats:
    """The fall from a `usual` count, on the scale where chance has a variance of 1."""
    return np.asarray(2 * (np.sqrt(np.maximum(usual, 0)) - np.sqrt(np.maximum(seen, 0))))
