"""Each paging test's evidence, summed over the mature windows and on through the maturing ones.

This is a CUSUM: the sum never falls below 0, and a page fires when it reaches the firing level.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra
from monitor.alerts.counts.series import COVERAGE_LIMIT, CountSeries
from monitor.alerts.detectors.confirming import BUDGET_SHARE, Confirmation, ScoreMove
from monitor.alerts.detectors.paging_test import Baseline, PagingTest
from monitor.alerts.detectors.spans import FiringSpan, firing_spans
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.standards.references import no_laxer_than
from monitor.config.model import Model
from monitor.results.alerts import Alert, AlertKey
from monitor.results.calendar import Calendar
from monitor.results.periods import Window
from monitor.results.soundness import FeedFault
from monitor.stats.cusum import firing_level, likely_starts, walk
from monitor.stats.noise import trailing_sum
from monitor.stats.sample import Bools, Floats

if TYPE_CHECKING:
    from monitor.alerts.rules.declaration import PagingRule

OWN_HISTORY = timedelta(weeks=13)  # of mature windows, after which a new slice is judged by them
POCKETS_SHARE = 0.1  # of the false pages, which is left to the search for pockets


class Layer(NamedTuple):
    """One standard's evidence, by window and slice. It counts only in its `cells`.

    A slice's standard changes with a new reference or an acceptance, and each adds a layer.
    """

    cells: Bools
    test: PagingTest
    steps: Floats  # the evidence that each window adds
    information: Floats  # one over the variance of a window's estimate by chance
    noise: Floats  # the variance between windows
    moved: Bools  # the scores had moved the way that would set this test off


class Excess(NamedTuple):
    """By window and slice. The harm over the information estimates the shift."""

    harm: Floats  # beyond the usual
    information: Floats  # the variance of the harm, if rows were independent and weeks all alike
    variance: Floats  # with repeated rows and noisy weeks allowed for


@dataclass(frozen=True)
class Cusum:
    """The running sum of evidence for one test, by window and slice."""

    test: PagingTest  # with the standards now in force
    layers: Sequence[Layer]  # a later one lies over those before
    path: Floats  # the sum after each window, between 0 and the firing level
    known: Floats  # by flag too: the share of events that are in, or 0 if it cannot be told
    confirmed: Bools  # the test that starts where the scores moved took it to the firing level
    moved: Bools  # the scores had moved its way
    recovered: Bools  # the test that starts at a recorded change took it back to 0

    def as_it_stood(self, window: int, at: int) -> "Cusum":
        """With the standard that was in force in that window and slice."""
        last = min(window, len(self.path) - 1)
        return replace(self, test=[x.test for x in self.layers if x.cells[last, at]][-1])

    def excess(self, series: CountSeries) -> Excess:
        harm, variance = map(np.nan_to_num, self.test.excess(series, self.known))
        between = self.test.noise.before(series) * trailing_sum(variance, series.lag)
        return Excess(harm, variance, variance * (self.test.repeats(series) + between))


@dataclass(frozen=True)
class Signal:
    """One CUSUM's firing span in one slice."""

    cusum: Cusum
    at: int  # the slice's position
    span: FiringSpan
    early: bool
    onset: Window  # the windows in which it may have begun
    excess: Excess
    accepted_on: date | None = None  # if an acceptance ended it

    @property
    def key(self) -> AlertKey:
        test = self.cusum.test
        return test.rule.name, test.baseline.past.slices[self.at], test.topic


class Cusums:
    """Every test's sum for one model. The sums run on through all of the `eras`."""

    def __init__(
        self,
        model: Model,
        rules: Sequence["PagingRule"],
        life: CountSeries,
        eras: Sequence[ReferenceEra],
        arrival_of: Callable[[CountSeries], Arrival | None],
        moves: Sequence[ScoreMove],
        faults: Sequence[FeedFault] = (),
    ) -> None:
        watched = life.within(Window(eras[0].watched_from, date.max)).ended
        is_mature = np.array([window.status == "mature" for window in watched.windows], bool)
        is_newer = np.arange(len(watched)) > np.flatnonzero(is_mature).max(initial=-1)
        # A larger audit than usual would look like more misses, until its window is mature.
        is_early = model.alerts.early and not life.is_sampled
        self.arrival = arrival_of(watched.take(is_newer)) if is_early else None
        # Mature windows, then any that give early evidence.
        self.series = watched.take(is_mature | (is_newer & (self.arrival is not None)))
        self.mature = int(is_mature.sum())  # how many of those windows are mature
        self.unsound = unsound_cells(self.series, faults) & ~self.series.gone
        self._parts = watched.take(is_mature), watched.take(is_newer)
        self._moves = moves
        self._makers = [partial(make, rule) for rule in rules for make in rule.tests]
        self.usual_coverage = (eras[-1].labelled_reference or life.mature).usual_coverage

        # Each standard's tests, with the cells that it holds for until a later one takes over.
        stages: list[tuple[Bools, list[PagingTest], Confirmation | None]] = []
        for era in eras:
            reference, before = era.labelled_reference, stages[-1][1] if stages else []
            past = life.within(Window(era.span.start if era.span else date.min, date.max)).mature
            self.baseline = Baseline(model, reference, past, reference)
            cells = self.cells_from(era.watched_from)
            tests = self._tests(before)
            is_later = self._adopt_own_history(tests)
            can_confirm = moves and reference and self.series
            confirmation = Confirmation(self.baseline, self.series, moves) if can_confirm else None
            stages.append((cells, tests, confirmation))
            if is_later is not None:
                stages.append((cells & is_later, self._tests(before), confirmation))
        count = max(sum(int(np.isfinite(test.tolerated).sum()) for test in stages[-1][1]), 1)
        budget = model.page_budget * (1 - BUDGET_SHARE - POCKETS_SHARE)
        self.level = firing_level(Calendar.of(model).per_year, count, budget)
        self.each = [
            self.summed(
                [self.layer(cells, tests[k], check) for cells, tests, check in stages], test
            )
            for k, test in enumerate(stages[-1][1])
        ]

    def cells_from(self, day: date) -> Bools:
        is_later = self.series.starts[:, None] >= day.toordinal()
        return np.broadcast_to(is_later, self.series.predictions.shape)

    def _tests(self, before: Sequence[PagingTest]) -> list[PagingTest]:
        tests = self.tests_of(self.baseline)
        for earlier in {one for test in before for one in test.set_by}:
            earlier.standard = "earlier reference"
        return list(map(no_laxer_than, tests, before)) if before else tests

    def tests_of(self, baseline: Baseline) -> list[PagingTest]:
        return [make(baseline) for make in self._makers]

    def _evidence(self, test: PagingTest) -> Floats:
        mature, maturing = self._parts
        gained = np.zeros_like(self.series.predictions)
        gained[: self.mature] = test.evidence(mature, None)
        # Where labels are short all round, weights may only have been set off by late non-events.
        needs_coverage = test.needs_coverage | mature.sampled[:, None]
        gained[: self.mature] *= self.is_covered | ~needs_coverage
        if self.arrival and test.is_early:
            gained[self.mature :] = test.evidence(maturing, self.arrival) * self.arrival.on_pace
        return np.asarray(np.nan_to_num(gained, nan=0) / test.repeats(self.series))

    @property
    def is_covered(self) -> Bools:
        """Events are labelled first, so a window short of labels looks riskier than it is."""
        return self._parts[0].coverage >= self.usual_coverage - COVERAGE_LIMIT

    def _adopt_own_history(self, tests: Sequence[PagingTest]) -> Bools | None:
        """Make a new slice's first windows its reference, unless they show harm.

        Returns the cells that come after those windows, or None if no slice has adopted any.
        """
        baseline, series, past = self.baseline, self.series, self.baseline.past
        if not (baseline.reference and baseline.is_new.any() and self.mature):
            return None
        until = series.starts[(series.predictions > 0).argmax(axis=0)] + OWN_HISTORY.days
        is_first = series.starts[:, None] < until
        adopted = baseline.is_new & (until <= self._parts[0].windows[-1].end.toordinal())
        for test in tests if adopted.any() else ():
            adopted &= (self._evidence(test) * is_first).sum(axis=0) <= 0
        if not adopted.any():
            return None
        cells = np.isin(past.starts, baseline.reference.starts)[:, None] | (
            adopted & (past.starts[:, None] < until)
        )
        self.baseline = replace(baseline, history=past.only(cells).take(cells.any(axis=1)))
        return np.asarray(adopted & ~is_first)

    def layer(self, cells: Bools, test: PagingTest, confirmation: Confirmation | None) -> Layer:
        series, evidence = self.series, self._evidence(test)
        known = self._known(test)
        confirmed, moved, is_excused = np.zeros((3, *evidence.shape), bool)
        if confirmation and test.direction:
            usable = known.copy()
            usable[: self.mature] *= self.is_covered[..., None]
            at_most = usable.copy()
            if self.arrival:
                at_most[self.mature :] = self.arrival.at_most * (known[self.mature :] > 0)
            found = confirmation.test(test.direction, usable, at_most)
            # It speaks for a rule only if the rule's own evidence since the move agrees.
            since_move = trailing_sum(evidence * found.moved, 9 * series.lag)
            confirmed = found.wrong & (since_move > 0)
            moved, is_excused = found.moved, found.right & ~confirmed
        # Without a held site, the rest are other patients than the reference's.
        is_excused = is_excused | (series.held > 0)
        if is_excused.any() and (excused := test.if_patients_changed()):
            evidence = np.where(is_excused, np.minimum(self._evidence(excused), evidence), evidence)
        information = np.nan_to_num(test.excess(series, known)[1]) / test.repeats(series)
        steps, noise = np.where(confirmed, np.inf, evidence), test.noise.before(series)
        return Layer(cells, test, steps, trailing_sum(information, series.lag), noise, moved)

    def _known(self, test: PagingTest) -> Floats:
        known = np.ones_like(self.series.by_flag)
        if arrival := self.arrival:
            known[self.mature :] = arrival.known * arrival.on_pace[:, None] * test.is_early
        return known

    def summed(
        self, layers: Sequence[Layer], in_force: PagingTest, recovered: Bools | None = None
    ) -> Cusum:
        top = layers[::-1]
        recovered = np.zeros_like(self.unsound) if recovered is None else recovered
        steps, information, noise, moved = (
            np.select([layer.cells for layer in top], [getattr(layer, name) for layer in top])
            for name in ("steps", "information", "noise", "moved")
        )
        steps = np.where(self.series.gone | recovered, -np.inf, steps)
        path = walk(steps, information, noise, self.level, self.unsound)
        known = self._known(in_force)
        return Cusum(in_force, layers, path, known, steps == np.inf, moved > 0, recovered)

    def with_cusum(self, position: int, cusum: Cusum) -> "Cusums":
        changed = copy(self)
        changed.each = [*self.each[:position], cusum, *self.each[position + 1 :]]
        return changed

    def with_recoveries(self, ends: Sequence[tuple[Signal, int]]) -> "Cusums":
        """Take each signal's sum back to 0, in the window at that position."""
        changed = self
        for position, cusum in enumerate(self.each):
            recovered = cusum.recovered.copy()
            for signal, window in ends:
                recovered[window, signal.at] |= signal.cusum.layers is cusum.layers
            if (recovered != cusum.recovered).any():
                summed = self.summed(cusum.layers, cusum.test, recovered)
                changed = changed.with_cusum(position, summed)
        return changed

    def move_behind(self, signal: Signal) -> date | None:
        """When the scores moved, if the test that starts at such a move raised this signal."""
        at, span = signal.at, signal.span
        confirmed = np.flatnonzero(signal.cusum.confirmed[span.began : span.fired + 1, at])
        if not len(confirmed):
            return None
        day, key = self.series.start_of(span.began + confirmed[0]), self.series.slices[at]
        return max(m.seen for m in self._moves if m.slice == key and m.start <= day < m.end)

    def cannot_judge(self, raised_early: Alert) -> bool:
        """Whether early evidence is paused, so an alert that it raised can be neither confirmed nor
        cleared.
        """
        key, opened = raised_early.slice, raised_early.opened_at
        if not (self.arrival and opened and key in self.series.slices):
            return False
        is_paused = not self.arrival.on_pace[self.series.slices.index(key)]
        return is_paused and self.series.start_of(self.mature) < opened.date()

    def signals(self, raised_early: Sequence[Alert]) -> Iterator[Signal]:
        """Every span in which a sum was firing. An alert that was raised early goes on while any of
        its evidence does.
        """
        opened = {alert.key: alert.opened_window for alert in raised_early}
        for cusum in self.each if self.series else ():
            excess: dict[PagingTest, Excess] = {}
            for at, key in enumerate(self.series.slices):
                at_zero = cusum.path[:, at] <= 0
                spans = self._spans(cusum, at)
                since = opened.get((cusum.test.rule.name, key, cusum.test.topic))
                ends = (span.cleared for span in spans)
                if (
                    since
                    and not at_zero[-1]
                    and not any(end is None or self.series.start_of(end) > since for end in ends)
                ):
                    began = int(np.flatnonzero(at_zero).max(initial=-1)) + 1
                    spans.append(FiringSpan(began, len(self.series), None))
                for before, span in zip([None, *spans], spans, strict=False):
                    then = cusum.as_it_stood(span.fired, at)
                    excess[then.test] = excess.get(then.test) or then.excess(self.series)
                    earliest = (before and before.cleared) or 0
                    yield self._dated(then, at, span, excess[then.test], earliest)

    def _dated(
        self, cusum: Cusum, at: int, span: FiringSpan, excess: Excess, earliest: int
    ) -> Signal:
        """Find when the fault began. Chance can lift a sum off 0 long before that."""
        harm, _, variance = excess
        windows = slice(earliest, span.fired + 1)
        found = likely_starts(harm[windows, at], variance[windows, at])
        first, likeliest, last = (earliest + position for position in found)
        began = likeliest if span.began < first else span.began
        if cusum.moved[began, at] and (
            cusum.moved[first, at] or cusum.confirmed[windows, at].any()
        ):
            # The scores date it better than outcomes can.
            still = np.flatnonzero(~cusum.moved[:began, at])
            began = max(int(still.max(initial=-1)) + 1, earliest)
        onset = Window(
            self.series.start_of(min(first, began)), self.series.windows[max(last, began)].end
        )
        return Signal(
            cusum, at, replace(span, began=began), span.fired >= self.mature, onset, excess
        )

    def _spans(self, cusum: Cusum, at: int) -> list[FiringSpan]:
        """Early evidence can raise a page, but tomorrow's may differ. So only a test of recovery,
        which keeps a margin, can end a page on it.
        """
        path = cusum.path[:, at]
        can_end = (np.arange(len(path)) < self.mature) | cusum.recovered[:, at]
        return firing_spans(path >= self.level, path <= 0, can_end)


def unsound_cells(series: CountSeries, faults: Iterable[FeedFault]) -> Bools:
    """By window and slice: a fault of the feeds makes the evidence there unsound."""
    cells = np.zeros(series.predictions.shape, bool)
    for fault in faults:
        if fault.effect != "none" and not fault.has_gone:
            windows = [window.start in fault.windows for window in series.windows]
            cells |= np.outer(windows, series.sharing_rows_with(fault.slice)).astype(bool)
    return cells
