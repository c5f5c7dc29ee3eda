"""Problems that a person has accepted. Each stops firing, and fires again if it gets worse."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np

from monitor.alerts.detectors.cusums import Cusum, Cusums, Signal
from monitor.alerts.detectors.paging_test import PagingTest
from monitor.alerts.estimates.pooled import PooledWindows
from monitor.alerts.rules import RULES
from monitor.alerts.standards.references import LEVEL_OVER, accepted_states, as_if_complete
from monitor.config.model import Model
from monitor.config.timeline import Acceptance
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.figures import Harm
from monitor.results.periods import Window
from monitor.results.slices import Slice
from monitor.results.soundness import FeedFault
from monitor.results.status import Accepted, StandingGap
from monitor.stats.intervals import Estimate


@dataclass(frozen=True)
class Acceptances:
    in_force: Sequence[Acceptance]  # oldest first
    expired: Sequence[Acceptance]

    @classmethod
    def on(cls, today: date, model: Model) -> Self:
        every = sorted(model.accepted, key=lambda one: one.date)
        expired = [one for one in every if one.until and one.until <= today]
        return cls([one for one in every if one.holds_on(today)], expired)

    def covering(
        self, rule: str, topic: str, places: Sequence[Slice], dates: Window
    ) -> Acceptance | None:
        """The acceptance of a problem that was going on at its date. A recurrence is a new one."""
        return next(
            (
                one
                for one in self.in_force
                if one.is_of(rule, topic) and _slice(one) in places
                if dates.start <= one.date < dates.end
            ),
            None,
        )

    def excuses(self, fault: FeedFault) -> bool:
        """Labels that are known to be missing stay missing, whatever is accepted."""
        dates = Window(fault.since, fault.until or date.max)
        accepted = self.covering(fault.rule, fault.topic, [fault.slice], dates)
        return accepted is not None and fault.effect != "held"

    def applied_to(self, alert: Alert) -> Alert:
        """End a warning that is accepted. A page says so if an acceptance of it has run out."""
        if isinstance(alert.figures, Harm):
            ended = [
                one.until
                for one in self.expired
                if one.is_of(alert.rule, alert.topic) and _slice(one) == alert.slice
                if one.until and alert.opened_window < one.until
            ]
            until = max(ended, default=None)
            return replace(alert, figures=replace(alert.figures, accepted_until=until))
        also = alert.figures.also if alert.figures and RULES[alert.rule].by_input else ()
        dates = Window(alert.opened_window, date.max)
        accepted = self.covering(alert.rule, alert.topic, [alert.slice, *also], dates)
        is_accepted = accepted and alert.state == "firing"
        return alert.ended("accepted", accepted.date) if accepted and is_accepted else alert

    def lowering(self, cusums: Cusums) -> tuple[Cusums, list[Signal], list[StandingGap]]:
        """Hold each accepted page's slice to the level that it had then.

        Returns the sums against those levels, the signals that this ends, and the accepted gaps.
        """
        ended: list[Signal] = []
        gaps: dict[tuple[str, Slice], StandingGap] = {}
        for accepted in (one for one in self.in_force if _slice(one) in cusums.series.slices):
            before = _firing_on(cusums, accepted)
            cusums, found = _lowered(cusums, accepted, before)
            after = _firing_on(cusums, accepted)
            # What came after that day is no part of what was accepted.
            later = int(np.searchsorted(cusums.series.starts, accepted.date.toordinal()))
            for signal in (signal for place, signal in before.items() if place not in after):
                cleared = later if later < len(cusums.series) else signal.span.cleared
                span = replace(signal.span, cleared=cleared)
                ended.append(replace(signal, span=span, accepted_on=accepted.date))
            gaps |= {(gap.rule, gap.slice): gap for gap in found[:1]}
        return cusums, ended, list(gaps.values())


def _slice(accepted: Acceptance) -> Slice:
    return Slice(accepted.dimension, accepted.group)


def _firing_on(cusums: Cusums, accepted: Acceptance) -> dict[tuple[str, int], Signal]:
    """The accepted rule's signals on that date, by topic and the position of their slice."""
    if not any(accepted.is_of(one.test.rule.name, one.test.topic) for one in cusums.each):
        return {}
    start_of, day = cusums.series.start_of, accepted.date
    return {
        (signal.cusum.test.topic, signal.at): signal
        for signal in cusums.signals(())
        if accepted.is_of(signal.cusum.test.rule.name, signal.cusum.test.topic)
        and start_of(signal.span.began) < day
        and (signal.span.cleared is None or start_of(signal.span.cleared) > day)
    }


def _lowered(
    cusums: Cusums, accepted: Acceptance, firing: dict[tuple[str, int], Signal]
) -> tuple[Cusums, list[StandingGap]]:
    at, day = cusums.series.slices.index(_slice(accepted)), accepted.date
    gaps: list[StandingGap] = []
    for position, cusum in enumerate(cusums.each):
        if accepted.is_of(cusum.test.rule.name, cusum.test.topic):
            signal = firing.get((cusum.test.topic, at))
            began = cusums.series.start_of(signal.span.began) if signal else day - LEVEL_OVER
            if level := _level(cusums, position, at, began, day):
                cusums = cusums.with_cusum(
                    position, _at_level(cusums, cusum, level, at, began, day)
                )
                gaps.append(_gap(cusum.test, level, at, accepted))
    return cusums, gaps


def _level(cusums: Cusums, position: int, at: int, began: date, day: date) -> PagingTest | None:
    """The same test, with the weeks before the acceptance as its reference."""
    cusum, series = cusums.each[position], cusums.series
    counted = (cusum.known[:, at].min(axis=-1) > 0) & (series.starts < day.toordinal())
    counted &= series.starts >= began.toordinal()
    last = min(series.starts[counted].max(initial=0), day.toordinal())
    counted &= series.starts > last - LEVEL_OVER.days
    if weeks := as_if_complete(series.take(counted), cusum.known[counted], at):
        level = cusums.tests_of(replace(cusums.baseline, reference=weeks, history=weeks))[position]
        level.standard = "accepted level"
        return level
    return None


def _at_level(
    cusums: Cusums, cusum: Cusum, level: PagingTest, at: int, began: date, day: date
) -> Cusum:
    touched, tolerated = accepted_states(cusum.test, level, at)
    is_own = np.arange(len(touched)) == at
    test = level.holding(touched, level, tolerated)
    cells = cusums.cells_from(began - LEVEL_OVER / 4) & touched
    layer = cusums.layer(cells, test, None)
    # What was known on that day is accepted, however bad.
    steps = np.where(~cusums.cells_from(day - 6 * DAY) & is_own, -np.inf, layer.steps)
    in_force = cusum.test.holding(touched, test)
    return cusums.summed([*cusum.layers, layer._replace(steps=steps)], in_force)


def _gap(test: PagingTest, level: PagingTest, at: int, accepted: Acceptance) -> StandingGap:
    weeks, rule = level.baseline.reference, test.rule
    assert weeks
    target = rule.target(test.baseline.model.alerts, None)
    estimate = level.figures(PooledWindows(weeks), at).estimate
    return StandingGap(
        rule.name,
        weeks.slices[at],
        rule.metric,
        estimate or Estimate(None, reason="not enough data"),
        target.aim if target and target.source != "minimum" else float(test.usual[at]),
        is_above=test.worse > 0,
        accepted=Accepted(accepted.date, accepted.note, accepted.until),
    )
