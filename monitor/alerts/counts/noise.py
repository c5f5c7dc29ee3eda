"""How much real windows differ from each other beyond chance, through seasons and outbreaks."""

from typing import NamedTuple, Self

import numpy as np

from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.stats.noise import noise_of, trailing_sum, with_lasting_part
from monitor.stats.sample import Floats, Ints

# Standard deviations between weeks, assumed until a hospital's own history says more.
OUTCOME_NOISE = 0.1  # of the outcome's log-odds
SHARE_NOISE = 0.04  # of a share's angle: what 0.1 in log-odds is to a share of a fifth

_SWING = 1.3  # standard deviations that a season may carry everyone; tuned on the benchmark
_SWING_LEARNT_BEFORE = 56  # days, so that a new fault cannot widen its own tolerance


class Noise(NamedTuple):
    """The variance between windows in each slice, as it was known at each point in time."""

    starts: Ints  # of the windows that it was learnt from
    learnt: Floats  # by window and slice: known before each of them, and then after the last

    @classmethod
    def learn(
        cls,
        past: CountSeries,
        in_reference: int,
        harm: Floats,
        variance: Floats,
        prior: float,
        repeats: Floats | None = None,
    ) -> Self:
        """From each `past` window's harm beyond the usual, and the variance of that by chance.

        That many `repeats` say no more than one independent row. By default, they are the past's.
        """
        repeats = past.repeats if repeats is None else repeats
        # Days are summed into weeks, since what moves one day moves its neighbours too.
        harm, variance = (
            trailing_sum(np.nan_to_num(a) / repeats, past.lag) for a in (harm, variance)
        )
        variance = np.where(variance > 1e-6, variance, np.nan)
        learnt = noise_of(harm / variance, 1 / variance, past.pools, prior, past.lag, in_reference)
        return cls(past.starts, learnt)

    @property
    def latest(self) -> Floats:
        return np.asarray(self.learnt[-1])

    def before(self, series: CountSeries) -> Floats:
        """By window and slice, from the windows before each."""
        return with_lasting_part(self.learnt[np.searchsorted(self.starts, series.starts)])

    def swing(self, series: CountSeries) -> Floats:
        """By window, in one column: how far a season may carry everyone, with nothing wrong."""
        known = np.searchsorted(self.starts, series.starts - _SWING_LEARNT_BEFORE)
        return np.asarray(_SWING * np.sqrt(self.learnt[known, WHOLE, None]))
