"""Several windows summed, with allowance for labels that are still due."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.estimates.arrival import Arrival
from monitor.stats.sample import Floats


class Ratio(NamedTuple):
    counts: Floats  # two counts, by slice
    variances: Floats
    is_share: bool  # the first over both, and not over the second


@dataclass(frozen=True)
class PooledWindows:
    """Some windows taken as one sample. The arrays that it gives are by slice and flag."""

    series: CountSeries
    known: Floats | float = 1.0  # by window too: the share of events that are in; 0 if not known
    arrival: Arrival | None = None

    @cached_property
    def _usable(self) -> Floats:
        known = np.broadcast_to(self.known, self.series.by_flag.shape)
        return np.asarray((known > 0).any(axis=-1, keepdims=True), float)

    def total(self, by_window: Floats) -> Floats:
        """The sum over the windows for which it is known how many labels are in."""
        return np.asarray((by_window.T * self._usable.T).T.sum(axis=0))

    def share_known(self, weights: Floats) -> Floats:
        return self.total(weights * self.known) / np.maximum(self.total(weights), 1e-12)

    def doubt(self, known: Floats, at: int) -> Floats:
        """The variance of log `known`, which is itself estimated from earlier windows."""
        return self.arrival.log_variance(known, at) if self.arrival else np.zeros(2)

    @property
    def repeats(self) -> Floats:
        """By slice."""
        return np.asarray(self.series.repeats.mean(axis=0))

    @property
    def end(self) -> date:
        return self.series.windows[-1].end
