"""What is known of a model within one interim horizon, in the shape that paging takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property, partial
from typing import Self

import numpy as np

from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.detectors.paging_test import Baseline, PagingTest
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.facts import Facts
from monitor.alerts.interim.waiting import waiting_windows
from monitor.alerts.rules import PAGING_RULES
from monitor.alerts.rules.declaration import PagingRule
from monitor.measure.feeds import time_between_loads
from monitor.results.calendar import DAY, Calendar
from monitor.results.interim import interim_topic
from monitor.results.periods import Window
from monitor.results.slices import OVERALL
from monitor.results.soundness import FeedFault
from monitor.stats.sample import Bools

# A score is the risk over the full horizon, so calibration cannot be judged within a shorter one.
METRICS = ("recall", "precision", "roc_auc")
_STEADY_LAG = timedelta(days=31)  # labels that may take longer are too uneven for early evidence


@dataclass(frozen=True)
class InterimFacts(Facts):
    """Its model has the interim horizon as its own, and its windows have that horizon's counts."""

    # By window and slice: a feed that has some of these rows has yet to bring their events.
    waiting: Bools = field(default_factory=lambda: np.zeros((0, 0), bool))

    @classmethod
    def of(cls, facts: Facts, days: int) -> Self | None:
        model = facts.model.within(days)
        calendar = Calendar.of(model)
        windows = [
            replace(w, counts=counts, status=calendar.status(w, facts.as_of), held_sites=())
            for w in facts.windows
            if w.counts and (counts := w.counts.interim.get(days))
        ]
        if not windows:
            return None
        series = CountSeries.of(windows)
        by_feed = waiting_windows(facts, series, days)
        windows = [
            replace(w, status="maturing") if waits and w.status == "mature" else w
            for w, waits in zip(windows, by_feed[:, WHOLE], strict=True)
        ]
        shares_rows = np.array([series.sharing_rows_with(key) for key in series.slices])
        faults = [_within(fault, [w.span for w in windows], days) for fault in facts.faults]
        return cls(
            model, facts.as_of, windows, None, facts.profiles, faults, facts.firing,
            waiting=by_feed @ shares_rows,
        )  # fmt: skip

    @property
    def days(self) -> int:
        return self.model.horizon.days

    @cached_property
    def series(self) -> CountSeries:
        series = super().series
        return replace(series.only(~self.waiting), made=series.made)

    @property
    def paging_rules(self) -> list[PagingRule]:
        def marked(make: type[PagingTest], rule: PagingRule, baseline: Baseline) -> PagingTest:
            test = make(rule, baseline)
            test.topic = interim_topic(self.days)
            if baseline.history is None:  # Only a reference can set an interim standard.
                test.usual = test.tolerated = np.full(baseline.slices, np.nan)
            elif rule.metric != "roc_auc":  # which has a margin of its own
                # The reference has few events this early, and no floor bounds a lucky one. So the
                # standard lies about two standard errors under it, in place of the usual one.
                test.tolerated = test.tolerated**2 / test.usual
            return test

        return [
            replace(rule, tests=tuple(partial(marked, make) for make in rule.tests))  # type: ignore[arg-type]
            for rule in PAGING_RULES.values()
            if rule.tests and rule.metric in METRICS
        ]

    def arrival(self, maturing: CountSeries) -> Arrival | None:
        """The curve of delays is an average, and is wrong on most days of a long cycle of loads."""
        is_steady = self.model.label_lag <= _STEADY_LAG and not self.waiting[-1, WHOLE]
        if not is_steady or time_between_loads(self.windows, OVERALL):
            return None
        return super().arrival(maturing)


def _within(fault: FeedFault, spans: Sequence[Window], days: int) -> FeedFault:
    """Lost labels spoil only the windows whose first days they fall in."""
    if not fault.is_of_labels:
        return fault
    spoilt = (span.start for span in spans if fault.overlaps(span.start, span.end + days * DAY))
    return replace(fault, windows=frozenset(spoilt))
