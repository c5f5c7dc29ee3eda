"""A warning rule's verdicts on each window and slice, and the stretches that they make."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.daily import Alarms
from monitor.alerts.detectors.spans import FiringSpan, firing_spans
from monitor.alerts.incidents.changes import NEAR
from monitor.results.figures import Departure, Figures
from monitor.stats.intervals import Estimate
from monitor.stats.sample import Bools, Floats


@dataclass(frozen=True)
class Verdicts:
    """Arrays are by window and slice, as are the positions that `figures` is given."""

    series: CountSeries
    size: Floats  # of the shift, in proportion to the share of rows that it touches
    fires: Bools
    clears: Bools
    figures: Callable[[int, int], Figures]

    def with_days(self, era: ReferenceEra, alarms: Alarms | None) -> "Verdicts":
        """Over all of the era's past, with what the days saw before their window had ended."""
        if alarms is None:
            return self
        place = np.searchsorted(era.past.starts, self.series.starts)
        size, (fires, clears) = np.zeros(alarms.size.shape), np.zeros((2, *alarms.size.shape), bool)
        size[place], fires[place], clears[place] = self.size, self.fires, self.clears

        def figures(w: int, at: int) -> Figures:
            return (
                self.figures(int(np.searchsorted(place, w)), at)
                if fires[w, at]
                else alarms.figures[w, at]
            )

        size = np.where(alarms.fires & ~fires, alarms.size, size)
        return Verdicts(era.past, size, fires | alarms.fires, clears & ~alarms.holds, figures)

    def spans(self) -> Iterator[tuple[int, FiringSpan]]:
        for at in np.flatnonzero(self.fires.any(axis=0)).tolist():
            gone = self.series.gone[:, at]
            yield from (
                (at, span)
                for span in firing_spans(self.fires[:, at] & ~gone, self.clears[:, at] | gone)
            )

    def gathered(self) -> Iterator[tuple[int, FiringSpan, list[int]]]:
        """Spans that overlap in time as one: the slice that places it best, and the others."""
        spans = sorted(self.spans(), key=lambda pair: pair[1].fired)
        while spans:
            together, end = [spans[0]], self._end(spans[0][1])
            for at, span in spans[1:]:
                if span.fired < end:
                    together.append((at, span))
                    end = max(end, self._end(span))
            lead, keys, starts = self._lead(together), self.series.slices, self.series.starts
            began = min(span.fired for at, span in together if at == lead)
            # Another site that moves months later has a cause of its own.
            apart = [
                (at, s)
                for at, s in together
                if keys[at].excludes(keys[lead])
                and abs(starts[s.fired] - starts[began]) > NEAR.days
            ]
            ours = [(at, s) for at, s in together if (at, s) not in apart]
            if apart:
                ours = [(at, s) for at, s in ours if keys[at].dimension == keys[lead].dimension]
            first = min(span.fired for _, span in ours)
            end = max(self._end(span) for _, span in ours)
            is_over = end < len(self.series)
            others = {at for at, span in ours if is_over or span.cleared is None} - {lead}
            if not is_over and all(s.cleared is not None for at, s in ours if at == lead):
                lead = self._lead([(at, span) for at, span in ours if span.cleared is None])
            yield lead, FiringSpan(first, first, end if is_over else None), sorted(others - {lead})
            spans = [pair for pair in spans if pair in apart or pair not in together]

    def _end(self, span: FiringSpan) -> int:
        return len(self.series) if span.cleared is None else span.cleared

    def _lead(self, spans: Sequence[tuple[int, FiringSpan]]) -> int:
        """The worst slice, unless the whole has moved by far more than that slice can explain."""
        windows = slice(min(s.fired for _, s in spans), max(self._end(s) for _, s in spans))
        size = np.abs(self.size[windows]).sum(axis=0)
        rows = self.series.predictions[windows].sum(axis=0)
        met = sorted({at for at, _ in spans})
        worst = max(met, key=lambda at: size[at])
        halfway = (1 + rows[worst] / rows[0]) / 2
        return 0 if met[0] == 0 and size[0] >= 0.9 * halfway * size[worst] else worst


def departure(
    series: CountSeries, now: Floats, against: Floats | float
) -> Callable[[int, int], Departure]:
    """For `Verdicts`: a figure by window and slice, against its usual value or limit."""
    usual = np.broadcast_to(against, now.shape)
    return lambda w, at: Departure(
        window=series.windows[w].start,
        estimate=Estimate(float(now[w, at])),
        against=float(usual[w, at]),
        is_higher=bool(now[w, at] > usual[w, at]),
    )
