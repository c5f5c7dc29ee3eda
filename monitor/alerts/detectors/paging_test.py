"""What a paging rule holds each slice to, and the test that gathers its evidence."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.estimates.expected import ExpectedRisk
from monitor.alerts.estimates.pooled import Ratio, Stretch
from monitor.config.model import Model
from monitor.results.figures import Harm, Standard
from monitor.stats.noise import noise_of, trailing_sum, with_lasting_part
from monitor.stats.sample import Bools, Floats, Ints

if TYPE_CHECKING:
    from monitor.alerts.rules.declaration import PagingRule

TOLERATED_ODDS = 1.1  # of the outcome, over those predicted
OUTCOME_NOISE = 0.1  # in log-odds: how much weeks are taken to differ, until history says more


_SWING = 1.3  # standard deviations of the noise that all slices share
_SWING_LEARNT_BEFORE = 56  # days, so that a fault cannot widen what is tolerated of it


class Noise(NamedTuple):
    """The variance between windows, by slice."""

    starts: Ints  # of the windows that it was learnt from
    learnt: Floats  # as it was known before each of them, and after the last

    @property
    def latest(self) -> Floats:
        return np.asarray(self.learnt[-1])

    def before(self, series: CountSeries) -> Floats:
        return with_lasting_part(self.learnt[np.searchsorted(self.starts, series.starts)])

    def swing(self, series: CountSeries) -> Floats:
        """By window, in one column: how far a season may carry everyone, with nothing wrong."""
        known = np.searchsorted(self.starts, series.starts - _SWING_LEARNT_BEFORE)
        return np.asarray(_SWING * np.sqrt(self.learnt[known, :1]))


@dataclass(frozen=True)
class Baseline:
    model: Model
    reference: CountSeries | None  # its mature windows
    past: CountSeries  # the mature windows from its start on, which noise is learnt from
    # The reference, and the first windows of each newer slice that has come to be judged by those.
    history: CountSeries | None

    @property
    def slices(self) -> int:
        return len(self.past.slices)

    @cached_property
    def repeats(self) -> Floats:
        """By slice: how many of the history's predictions share the average event."""
        assert self.history
        events = self.history.events_by_flag.sum(axis=-1)
        shared = (self.history.repeats * events).sum(axis=0)
        return np.asarray(np.maximum(shared, 1) / np.maximum(events.sum(axis=0), 1))

    @cached_property
    def is_new(self) -> Bools:
        """By slice: there is a reference, and it has no history."""
        known = self.history.predictions.any(axis=0) if self.history else np.ones(self.slices, bool)
        return np.asarray(~known)

    def history_of(self, at: int) -> CountSeries | None:
        in_reference = self.reference and self.reference.predictions[:, at].any()
        return None if self.is_new[at] else self.reference if in_reference else self.history

    def or_overall(self, by_slice: Floats) -> Floats:
        return np.where(self.is_new, by_slice[0], by_slice)

    @cached_property
    def expected(self) -> ExpectedRisk:
        return ExpectedRisk(self.reference, self.model.score_kind == "rank")

    def noise(self, harm: Floats, variance: Floats, prior: float) -> Noise:
        """From the excess of the `past` windows."""
        past = self.past
        # Days are summed into weeks, since what moves one day moves its neighbours too.
        harm, variance = (
            trailing_sum(np.nan_to_num(a) / past.repeats, past.lag) for a in (harm, variance)
        )
        variance = np.where(variance > 1e-6, variance, np.nan)
        settled = len(self.reference or ())
        learnt = noise_of(harm / variance, 1 / variance, past.pools, prior, past.lag, settled)
        return Noise(past.starts, learnt)


class PagingTest(ABC):
    """A tolerated state against a harmful one. Its arrays are by slice, or by window and slice.

    `known` is the share of events that are in, by window, slice and flag.
    """

    topic = ""
    is_early = False  # it can be judged on windows whose labels are still due
    needs_coverage = True  # a window that is short of labels would mislead it
    direction = 0  # 1 if scores that are too low would set it off, and -1 if too high
    prior_noise = 0.05  # the standard deviation between windows, until history says more
    worse = 1  # 1 if a higher state is the more harmful, and -1 if a lower
    standard: Standard = "reference"
    usual: Floats  # in the reference
    tolerated: Floats  # NaN where the slice has no test

    def __init__(self, rule: "PagingRule", baseline: Baseline) -> None:
        self.rule, self.baseline = rule, baseline
        self.set_by = [self] * baseline.slices  # the test that each slice's standard comes from

    def holding(self, slices: Bools, other: "PagingTest", tolerated: Floats | None = None) -> Self:
        """With another test's standard in some slices."""
        test = copy(self)
        test.usual = np.where(slices, other.usual, self.usual)
        test.tolerated = np.where(
            slices, other.tolerated if tolerated is None else tolerated, self.tolerated
        )
        test.set_by = [(other if taken else self).set_by[at] for at, taken in enumerate(slices)]
        test.noise = self.noise
        return test

    def fixed_states(self, recent: CountSeries) -> Floats:
        """What is tolerated, of a new slice too."""
        return np.where(self.baseline.is_new, self.states(recent)[0], self.tolerated)

    @abstractmethod
    def evidence(self, series: CountSeries, arrival: Arrival | None) -> Floats:
        """The log-likelihood ratio of harmful to tolerated. Mature windows have no `arrival`."""

    @abstractmethod
    def evidence_if_harmed(self, recent: CountSeries) -> Floats:
        """What a window like the `recent` ones would add on average, in the harmful state."""

    @abstractmethod
    def excess(self, series: CountSeries, known: Floats) -> tuple[Floats, Floats]:
        """Harm beyond the usual, and its variance. One over the other estimates the shift."""

    @abstractmethod
    def figures(self, bad: Stretch, at: int) -> Harm: ...

    def if_patients_changed(self) -> "PagingTest | None":
        """The test for scores that have moved and are still right, if it is another one."""
        return None

    def ratio(self, stretch: Stretch) -> Ratio | None:
        """The counts that its metric is made of. None if it cannot be split by case mix."""
        return None

    @abstractmethod
    def states(self, recent: CountSeries) -> tuple[Floats, Floats]:
        """The tolerated and the harmful, for windows like these."""

    @cached_property
    def noise(self) -> Noise:
        past = self.baseline.past
        return self.baseline.noise(*self.excess(past, np.ones_like(past.by_flag)), self.prior_noise)

    @property
    def reference_noise(self) -> Floats:
        """The variance that noise adds to a figure of the whole reference. Set `usual` first."""
        reference = self.baseline.reference
        return (
            self.noise.learnt[0] * reference.lag / len(reference) if reference else 0 * self.usual
        )
