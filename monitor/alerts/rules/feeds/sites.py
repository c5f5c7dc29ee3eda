"""The feed of the whole population and of each site, with what is usual for each."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime

import numpy as np

from monitor.alerts.counts.noise import SHARE_NOISE
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.departure import Change, chance_of, share_rise, significance
from monitor.alerts.incidents.placing import Episode, Evidence, gather
from monitor.config.model import Model
from monitor.measure.feeds import feed_slices
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Period, Window
from monitor.results.slices import OVERALL, Slice
from monitor.stats.excursions import Excursion, excursions
from monitor.stats.sample import Bools, Floats, Ints

RISE_LIMIT = 0.02  # in a share of rows or labels that are faulty
_FEWEST_FAULTY = 10
_ENOUGH_ROWS = 200  # that must be sound again, for a fault to have ended


class Feeds:
    """What every check of the feeds looks at. Its `slices` are overall and then each site."""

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
        if not (reference and self.series.within(reference)):
            reference = self.calendar.first_weeks({w.span: w.predictions for w in filled})
        self.usual_span = reference

    @property
    def significance(self) -> float:
        """Feeds are tested once a week, however long the windows are."""
        return significance(self.model, len(self.slices), 52)

    def rises(
        self, faulty: Floats, rows: Floats, usual: Floats | float, a_week: int
    ) -> Iterator[Excursion]:
        """The times in which the share of `rows` that is `faulty` runs over its `usual` value."""
        typical = float(np.min(usual, initial=1))

        def departs(excess: Floats, size: Floats, weeks: float) -> Bools:
            # The usual share is a sample too, and its weeks are as noisy.
            variance = 1.5 / np.maximum(size, 1) + 2 * SHARE_NOISE**2
            chance = chance_of(share_rise(typical * size + excess, size, typical), variance)
            limit = np.maximum(RISE_LIMIT * size, _FEWEST_FAULTY - 0.5)
            return Change(excess, limit, chance).departs(self.significance)

        # Where faults are common, their share also wanders further.
        clear = RISE_LIMIT / 2 + SHARE_NOISE * np.sqrt(typical * (1 - typical))
        return excursions(faulty - usual * rows, rows, departs, clear, _ENOUGH_ROWS, a_week)

    def placed(
        self, found: Sequence[Sequence[Excursion]], days: Ints, excess: Floats, variance: Floats
    ) -> Iterator[tuple[int, Excursion]]:
        """Each feed's excursions, with one fault told once: at its sites, or else overall.

        `days` is the ordinal of each position in the excursions and the arrays.
        """
        evidence, runs = Evidence(self.slices, days, excess, variance), {}
        for key, excursions_there in zip(self.slices, found, strict=True):
            for one in excursions_there:
                end = date.fromordinal(days[one.end]) if one.end else date.max
                dates = Window(date.fromordinal(days[one.first]), end)
                onset = Window(dates.start, dates.start)
                runs[Episode(slice=key, dates=dates, onset=onset, evidence=evidence)] = one
        for fault in gather(list(runs)):
            own = [(episode.slice, runs[episode]) for episode in fault.outbreaks]
            # A site can be the clear cause of the whole's fault before it shows one by itself.
            whole = [runs[episode] for episode in fault.episodes if episode.slice == OVERALL]
            has_run = {e.slice for e in runs if e.dates.overlaps(fault.lead.dates)}
            blamed = [(key, one) for key in fault.places if key not in has_run for one in whole]
            if blamed and fault.lead.slice == OVERALL:
                own = [(key, one) for key, one in own if key != OVERALL]
            yield from ((self.slices.index(key), one) for key, one in (*own, *blamed))

    def also(self, at: int) -> tuple[Slice, ...]:
        """The other feeds that a fault's alert stands for, so that it keeps its id if it is placed
        anew.
        """
        return (OVERALL,) if at else tuple(self.slices[1:])

    def windows_between(self, since: date, until: date | None) -> frozenset[date]:
        starts = (w.start for w in self.windows if w.end > since)
        return frozenset(start for start in starts if start < (until or date.max))

    def windows_with_events(self, since: date, until: date | None) -> frozenset[date]:
        """The windows whose events may fall in those dates.

        Few events come late in the horizon, but a label that has no time comes after it.
        """
        is_timed = self.model.labels.time and not self.model.labels.value
        reach = 0.75 * self.model.horizon if is_timed else self.calendar.wait
        return self.windows_between(since - reach, until)


def dates_of(first_day: date, one: Excursion) -> tuple[date, date | None]:
    """Of an excursion in a series of days."""
    return first_day + one.first * DAY, first_day + one.end * DAY if one.end else None
