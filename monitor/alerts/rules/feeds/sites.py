"""The whole population and each site, as they were read, with what is usual for them."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
from scipy import special

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.rules.shares import SHARE_NOISE
from monitor.alerts.rules.watch import warning_significance
from monitor.config.model import Model
from monitor.measure.feeds import feed_slices
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Period, Window
from monitor.results.slices import OVERALL, Slice
from monitor.stats.excursions import Excursion, excursions
from monitor.stats.sample import Bools, Floats
from monitor.stats.shift import angle

RISE_LIMIT = 0.02  # in a share of rows or labels that are faulty
_FEWEST_FAULTY = 10
_ENOUGH_ROWS = 200
_FIRST_WEEKS = timedelta(weeks=13)  # which are the usual, where there is no reference
_MOST = 0.6
_CLEARLY = 3.0  # standard deviations


class Feeds:
    """`slices` are overall and then each site."""

    def __init__(
        self, model: Model, as_of: datetime, windows: Sequence[Period], reference: Window | None
    ) -> None:
        self.model, self.as_of, self.windows = model, as_of, windows
        self.calendar = Calendar.of(model)
        self.today = self.calendar.today(as_of)
        filled = [window for window in windows if window.slices]
        sites = {finding.site for window in windows for finding in window.site_findings}
        sites |= {site for window in windows for site, _ in window.site_scores}
        named = {Slice("site", site) for site in sites if site}
        self.slices = [OVERALL, *sorted(named.union(feed_slices(filled)[1:]))]
        self.series = CountSeries.as_read(filled, self.slices)
        first = filled[0].start
        self.usual_span = Window(first, self.calendar.window_of(first + _FIRST_WEEKS).start)
        if reference and self.series.within(reference):
            self.usual_span = reference

    @cached_property
    def sure_from(self) -> float:
        """The standard deviations at which a departure is beyond the budget for chance."""
        chance = warning_significance(self.model, len(self.slices)) * self.calendar.per_year / 52
        return float(-special.ndtri(chance))

    def rises(
        self, faulty: Floats, rows: Floats, usual: Floats | float, a_week: int
    ) -> Iterator[Excursion]:
        """Of the share that is `faulty`, over a `usual` that was learnt from as many again."""
        typical = float(np.min(usual, initial=1))

        def is_over(excess: Floats, size: Floats, weeks: float) -> Bools:
            rise = angle(typical * size + excess, size) - angle(typical * size, size)
            spread = np.sqrt(1.5 / np.maximum(size, 1) + 2 * SHARE_NOISE**2)
            is_large = excess >= np.maximum(RISE_LIMIT * size, _FEWEST_FAULTY)
            return np.asarray(is_large & (rise > self.sure_from * spread))

        # Where faults are common, their share also wanders further.
        clear = RISE_LIMIT / 2 + SHARE_NOISE * np.sqrt(typical * (1 - typical))
        return excursions(faulty - usual * rows, rows, is_over, clear, _ENOUGH_ROWS, a_week)

    def to_blame(self, excess: Floats, spread: Floats, in_all: float) -> list[int]:
        """Of what is off overall: the sites that make up most of it, or else overall itself."""
        present = np.flatnonzero(spread[1:] > 0) + 1
        off = [at for at in present.tolist() if excess[at] > _CLEARLY * spread[at]]
        return off if 0 < len(off) < len(present) and excess[off].sum() > _MOST * in_all else [0]

    def placed(
        self, found: Sequence[Sequence[Excursion]], excess: Floats, variance: Floats, a_week: int
    ) -> Iterator[tuple[int, Excursion]]:
        """From each feed's excursions: one fault is told once, at its sites or overall."""
        taken: list[tuple[int, Excursion]] = []
        for whole in found[0]:
            sums, spread = (a[whole.positions].sum(axis=0) for a in (excess, variance))
            taken += [(at, whole) for at in self.to_blame(sums, np.sqrt(spread), sums[0])]
        own = [(at, one) for at, each in enumerate(found) for one in each if at]

        def is_part(one: Excursion, whole: Excursion) -> bool:
            return one.overlaps(whole) and one.first > whole.first - 4 * a_week

        for at, whole in taken:
            if not at or not any(site == at and one.overlaps(whole) for site, one in own):
                yield at, whole
        for at, one in own:
            if not any(not site and is_part(one, whole) for site, whole in taken):
                yield at, one

    def also(self, at: int) -> tuple[Slice, ...]:
        """So that an alert stays the same one when more is learnt of where its fault lies."""
        return (OVERALL,) if at else tuple(self.slices[1:])

    def windows_between(self, since: date, until: date | None) -> frozenset[date]:
        starts = (w.start for w in self.windows if w.end > since)
        return frozenset(start for start in starts if start < (until or date.max))

    def windows_with_events(self, since: date, until: date | None) -> frozenset[date]:
        """Few events come late in the horizon, but a label with no time comes after it."""
        is_timed = self.model.labels.time and not self.model.labels.value
        reach = 0.75 * self.model.horizon if is_timed else self.calendar.wait
        return self.windows_between(since - reach, until)


def dates_of(first_day: date, one: Excursion) -> tuple[date, date | None]:
    """Of an excursion in a series of days."""
    return first_day + one.first * DAY, first_day + one.end * DAY if one.end else None
