"""Days on which a feed did no work: those declared closed, and those that had no row at all."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.config.model import Model
from monitor.results.calendar import DAY
from monitor.results.counts import DaySums
from monitor.results.periods import Period, Window
from monitor.stats.sample import Bools, Floats

_NEARLY_ALWAYS = 0.75  # of the usual span's Mondays, say, had rows, so an empty one stands out
_SCORED_AHEAD = 7 * DAY  # with a horizon up to this, rows may be of visits on a later day


class IdleDays:
    """Its arrays are by day and slice, from the series' first window to the day before `end`."""

    def __init__(self, model: Model, series: CountSeries, usual: Window, end: date) -> None:
        self._first = series.windows[0].start
        self._is_site = np.array([key.dimension == "site" for key in series.slices])
        days = [self._first + n * DAY for n in range((end - self._first).days)]
        sums = np.zeros((len(days), len(series.slices), len(DaySums._fields)))
        place = {key: at for at, key in enumerate(series.slices)}
        for window in series.windows:
            assert window.counts
            own = {place[k]: at for at, k in enumerate(window.watched_slices) if k in place}
            daily = window.counts.daily[list(own.values()), :, : sums.shape[-1]].swapaxes(0, 1)
            sums[self._days_of(window), list(own)] = daily[: max((end - window.start).days, 0)]
        self.sums = DaySums(*np.moveaxis(sums, -1, 0))

        has_rows = self.sums.rows > 0
        is_closed = np.array([model.is_closed(day) for day in days], bool)
        if model.horizon <= _SCORED_AHEAD:
            ahead = range(1, -(-model.horizon // DAY) + 1)
            is_eve = [any(model.is_closed(day + n * DAY) for n in ahead) for day in days]
            is_closed |= np.array(is_eve, bool) & ~has_rows[:, WHOLE]
        self.closed: Bools = np.broadcast_to(is_closed[:, None], has_rows.shape)
        # A site may have opened during the usual span.
        is_usual = np.array([usual.start <= day < usual.end for day in days], bool)[:, None]
        self._is_usual = is_usual & ~self.closed & np.maximum.accumulate(has_rows, axis=0)
        self.empty: Bools = ~has_rows & ~self.closed & (self._usual(has_rows) >= _NEARLY_ALWAYS)

    def _days_of(self, window: Window | Period) -> slice:
        return slice(*(max((day - self._first).days, 0) for day in (window.start, window.end)))

    def _usual(self, values: Floats | Bools) -> Floats:
        """For each day, the mean of its weekday in the usual span."""
        weekday = np.asarray(np.arange(len(values))[:, None] % 7 == np.arange(7), float)
        total, days = (weekday.T @ (a * self._is_usual) for a in (values, 1.0))
        return np.asarray(weekday @ (total / np.maximum(days, 1)))

    def shortfall(self, values: Floats, days: Bools) -> Floats:
        """How far these `days` fell short of the usual `values`. A site's is the whole's too."""
        short = np.maximum(self._usual(values) - values, 0) * days
        of_sites = short[:, self._is_site].sum(axis=1)
        short[:, WHOLE] = np.where(days[:, WHOLE], short[:, WHOLE], of_sites)
        return np.asarray(short)

    def lacking(self, values: Floats, days: Bools, windows: Sequence[Window | Period]) -> Floats:
        """The `shortfall` by window and slice."""
        short = self.shortfall(values, days)
        return np.array([short[self._days_of(window)].sum(axis=0) for window in windows])
