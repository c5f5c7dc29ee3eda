"""One epoch's charts, run over its mature windows and on through those that are maturing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from monitor.alerts.arrival import Arrival
from monitor.alerts.baseline import CHARTS, UNDER, Baseline
from monitor.alerts.charts import early_evidence, mature_evidence
from monitor.alerts.episodes import Episode, episodes
from monitor.alerts.ledger import COVERAGE_LIMIT, Ledger
from monitor.results.judgement import Alert
from monitor.stats.cusum import walk
from monitor.stats.sample import Bools, Floats


@dataclass(frozen=True)
class Signal:
    """One chart's episode."""

    chart: int
    at: int  # the slice's position
    episode: Episode
    early: bool


@dataclass(frozen=True)
class Charts:
    ledger: Ledger  # mature windows, then any that give early evidence
    mature: int  # how many of them are mature
    baseline: Baseline
    level: float
    arrival: Arrival | None  # of the windows that are not
    usual_coverage: Floats  # by slice

    @cached_property
    def evidence(self) -> Floats:
        is_mature = np.arange(len(self.ledger)) < self.mature
        mature = self.ledger.take(is_mature)
        parts = [mature_evidence(mature, self.baseline)]
        # Events are labelled first, so a window that is short of labels looks riskier than it is.
        parts[0][:, UNDER:] *= (mature.coverage >= self.usual_coverage - COVERAGE_LIMIT)[:, None]
        if self.arrival:
            parts.append(early_evidence(self.ledger.take(~is_mature), self.baseline, self.arrival))
        return np.concatenate(parts)

    @cached_property
    def path(self) -> Floats:
        return walk(np.where(self.ledger.gone[:, None], -np.inf, self.evidence), self.level)

    @cached_property
    def known(self) -> Floats:
        """Window, slice, flagged: the share of events that are in, or 0 if it cannot be told."""
        known = np.ones_like(self.ledger.by_flag)
        if self.arrival:
            known[self.mature :] = self.arrival.known * self.arrival.on_pace[:, None]
        return known

    def start_of(self, position: int) -> date:
        return self.ledger.windows[position].start

    def signals(self, firing: Sequence[Alert]) -> Iterator[Signal]:
        """`firing` are the stored alerts: one raised early goes on while its evidence does."""
        reached, at_zero = self.path >= self.level, self.path <= 0
        found = {}
        for chart, at in np.argwhere(reached.any(axis=0)).tolist():
            found[chart, at] = self._episodes(reached[:, chart, at], at_zero[:, chart, at])
        for alert in firing:
            if alert.early and alert.slice in self.ledger.slices and len(self.ledger):
                chart, at = (
                    CHARTS.index((alert.rule, alert.topic)),
                    self.ledger.slices.index(alert.slice),
                )
                later = (
                    e
                    for e in found.get((chart, at), ())
                    if e.cleared is None or self.start_of(e.cleared) > alert.opened_window
                )
                if not any(later) and not at_zero[-1, chart, at]:
                    began = int(np.flatnonzero(at_zero[:, chart, at]).max(initial=-1)) + 1
                    found.setdefault((chart, at), []).append(Episode(began, len(self.ledger), None))
        for (chart, at), runs in found.items():
            yield from (Signal(chart, at, run, early=run.fired >= self.mature) for run in runs)

    def _episodes(self, reached: Bools, at_zero: Bools) -> list[Episode]:
        """Early evidence can raise a page but not end one, since tomorrow's may differ."""
        runs = episodes(reached, at_zero)
        for count, run in enumerate(runs):
            if run.cleared is not None and run.cleared >= self.mature:
                return [*runs[:count], Episode(run.began, run.fired, None)]
        return runs
