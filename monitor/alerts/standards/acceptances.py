"""Problems that are accepted: each stops paging at its level, with what only followed from it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from monitor.alerts.detectors.cusums import Cusum, Cusums, Signal
from monitor.alerts.detectors.paging_test import PagingTest
from monitor.alerts.estimates.pooled import Stretch
from monitor.alerts.standards.references import LEVEL_OVER, accepted_states, as_if_complete
from monitor.config.timeline import Acceptance
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.figures import Harm
from monitor.results.slices import Slice
from monitor.results.soundness import FeedFault
from monitor.results.status import Accepted, StandingGap
from monitor.stats.intervals import Estimate


def accept_page(cusums: Cusums, accepted: Acceptance) -> tuple[list[Signal], list[StandingGap]]:
    """Moves the sums to the accepted level. Returns the signals that this ends, and its gap."""
    key, day = Slice(accepted.dimension, accepted.group), accepted.date
    if key not in cusums.series.slices:
        return [], []

    def firing_then() -> dict[tuple[str, int], Signal]:
        return {
            (s.cusum.test.topic, s.at): s
            for s in cusums.signals(())
            if accepted.is_of(s.cusum.test.rule.name, s.cusum.test.topic)
            and cusums.start_of(s.span.began) < day
            and (s.span.cleared is None or cusums.start_of(s.span.cleared) > day)
        }

    at, before = cusums.series.slices.index(key), firing_then()
    gaps: list[StandingGap] = []
    for k, cusum in enumerate(cusums.each):
        if accepted.is_of(cusum.test.rule.name, cusum.test.topic):
            signal = before.get((cusum.test.topic, at))
            began = cusums.start_of(signal.span.began) if signal else day - LEVEL_OVER
            if level := _level(cusums, k, at, began, day):
                cusums.each[k] = _at_level(cusums, cusum, level, at, began, day)
                gaps += _gap(cusum.test, level, at, accepted)
    after = firing_then()
    ended = [signal for place, signal in before.items() if place not in after]
    # What came after that day is no part of what was accepted.
    if (later := int(np.searchsorted(cusums.series.starts, day.toordinal()))) < len(cusums.series):
        ended = [replace(s, span=replace(s.span, cleared=later)) for s in ended]
    return ended, gaps[:1]


def _level(cusums: Cusums, k: int, at: int, began: date, day: date) -> PagingTest | None:
    """The test that has the weeks before that day as its reference."""
    cusum, series = cusums.each[k], cusums.series
    counted = (cusum.known[:, at].min(axis=-1) > 0) & (series.starts < day.toordinal())
    counted &= series.starts >= began.toordinal()
    last = min(series.starts[counted].max(initial=0), day.toordinal())
    counted &= series.starts > last - LEVEL_OVER.days
    if stretch := as_if_complete(series.take(counted), cusum.known[counted], at):
        level = cusums.tests_of(replace(cusums.baseline, reference=stretch, history=stretch))[k]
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


def _gap(
    test: PagingTest, level: PagingTest, at: int, accepted: Acceptance
) -> Iterator[StandingGap]:
    stretch, rule = level.baseline.reference, test.rule
    assert stretch and rule.metric
    target = 1.0 if rule.metric != "recall" else test.baseline.model.alerts.recall_floor
    yield StandingGap(
        rule.name,
        stretch.slices[at],
        rule.metric,
        level.figures(Stretch(stretch), at).estimate or Estimate(None, reason="not enough data"),
        target or float(test.usual[at]),
        accepted=Accepted(accepted.date, accepted.note, accepted.until),
    )


def accept_warning(alert: Alert, acceptances: Iterable[Acceptance]) -> Alert:
    """One that had begun by that day. If it clears and comes again, that is another."""
    for accepted in acceptances:
        if (
            alert.state == "firing"
            and accepted.is_of(alert.rule, alert.topic)
            and alert.covers(Slice(accepted.dimension, accepted.group))
            and alert.opened_window <= accepted.date
        ):
            return alert.ended("accepted", accepted.date)
    return alert


def is_accepted(fault: FeedFault, acceptances: Sequence[Acceptance]) -> bool:
    """Labels that are known to be missing stay missing, whatever is accepted."""
    return fault.effect != "held" and any(
        a.is_of(fault.rule, fault.topic)
        and fault.slice == Slice(a.dimension, a.group)
        and fault.since <= a.date < (fault.until or date.max)
        for a in acceptances
    )


def with_expiry(page: Alert, acceptances: Iterable[Acceptance], today: date) -> Alert:
    ended = [
        a.until
        for a in acceptances
        if a.is_of(page.rule, page.topic) and page.slice == Slice(a.dimension, a.group)
        if a.until and page.opened_window < a.until <= today
    ]
    if not (ended and isinstance(page.figures, Harm)):
        return page
    return replace(page, figures=replace(page.figures, accepted_until=max(ended)))
