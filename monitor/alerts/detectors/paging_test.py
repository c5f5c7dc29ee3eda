"""What a paging rule holds each slice to, and the test that gathers its evidence."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from monitor.alerts.counts.noise import Noise
from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.estimates.expected import learn_risk
from monitor.alerts.estimates.pooled import PooledWindows, Ratio
from monitor.config.model import Model
from monitor.measure.expected import ExpectedRisk, stand_in_reference
from monitor.results.figures import Harm, Standard
from monitor.stats.sample import Bools, Floats

if TYPE_CHECKING:
    from monitor.alerts.rules.declaration import PagingRule

# The odds of the outcome, over those predicted, that a sound model may have. Ordinary seasons
# move them about this far.
TOLERATED_ODDS = 1.1


@dataclass(frozen=True)
class Baseline:
    """The history that a paging test learns what is usual from."""

    model: Model
    reference: CountSeries | None  # its mature windows
    past: CountSeries  # the mature windows from its start on, which noise is learnt from
    # The reference, and the first windows of each newer slice that has come to be judged by those.
    history: CountSeries | None
    # What a rank score is held to. It is a field, so that it is kept by a copy that has an
    # acceptance's weeks as its reference.
    rank_rates: ExpectedRisk | None = None

    def __post_init__(self) -> None:
        if self.rank_rates is None and self.reference and self.model.risk_kind == "rank":
            rates = self.expected.for_everyone() if self.expected.is_known else None
            object.__setattr__(self, "rank_rates", rates)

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
        """By slice: the reference lacks it, and it has no history of its own yet."""
        known = self.history.predictions.any(axis=0) if self.history else np.ones(self.slices, bool)
        return np.asarray(~known)

    def history_of(self, at: int) -> CountSeries | None:
        """The windows that this slice's usual state comes from, or None if it is new."""
        in_reference = self.reference and self.reference.predictions[:, at].any()
        return None if self.is_new[at] else self.reference if in_reference else self.history

    def or_overall(self, by_slice: Floats) -> Floats:
        """A new slice borrows the whole population's value."""
        return np.where(self.is_new, by_slice[WHOLE], by_slice)

    @cached_property
    def expected(self) -> ExpectedRisk:
        stand_in = {window.start for window in stand_in_reference(self.model, self.past.windows)}
        reference = self.reference or self.past.where(lambda window: window.start in stand_in)
        return learn_risk(reference, self.model.score_kind == "rank")

    def noise(self, harm: Floats, variance: Floats, prior: float, repeats: Floats) -> Noise:
        """Learn the noise from the harm in the `past` windows."""
        return Noise.learn(self.past, len(self.reference or ()), harm, variance, prior, repeats)


class PagingTest(ABC):
    """Weighs a tolerated state, such as a recall of 0.70, against a harmful one, such as 0.55.

    Its arrays are by slice, or by window and slice. An argument called `known` is the share of
    events whose labels have arrived, by window, slice and flag.
    """

    topic = ""
    is_early = False  # it can be judged on windows whose labels are still due
    needs_coverage = True  # a window that is short of labels would mislead it
    direction = 0  # 1 if scores that are too low would set it off, and -1 if too high
    prior_noise = 0.05  # the standard deviation between windows, until history says more
    # How far beyond its noise its state can move, in a season that moves the log-odds of the event
    # rate by 1.
    follows_event_rate = 0.0
    worse = 1  # 1 if a higher state is the more harmful, and -1 if a lower
    standard: Standard = "reference"  # where `usual` comes from
    usual: Floats  # each slice's state in the reference
    tolerated: Floats  # NaN where the slice has no test

    def __init__(self, rule: "PagingRule", baseline: Baseline) -> None:
        self.rule, self.baseline = rule, baseline
        self.set_by = [self] * baseline.slices  # the test that each slice's standard comes from

    def holding(self, slices: Bools, other: "PagingTest", tolerated: Floats | None = None) -> Self:
        """A copy of this test that holds some `slices` to the `other` test's standard."""
        test = copy(self)
        test.usual = np.where(slices, other.usual, self.usual)
        test.tolerated = np.where(
            slices, other.tolerated if tolerated is None else tolerated, self.tolerated
        )
        test.set_by = [(other if taken else self).set_by[at] for at, taken in enumerate(slices)]
        test.noise = self.noise
        return test

    def flagged_share(self, series: CountSeries) -> Floats | float | None:
        """By slice: the share of its variance that flagged rows bring, or None if not known."""
        return None

    def repeats(self, series: CountSeries) -> Floats:
        """By window and slice: how many of the counted rows say what one independent row would.

        An event that several predictions share counts once, and so does a label of any weight.
        """
        if series.weight_sums is None:
            return series.repeats
        return np.asarray(series.repeats * series.design_effect(self.flagged_share(series)))

    def weights_effect(self, series: CountSeries) -> Floats:
        """By slice: the part of `repeats` that weights bring, in all these windows together."""
        has_weights = series.weight_sums is not None
        return series.pooled_effect(self.flagged_share(series) if has_weights else None)

    @property
    def history_repeats(self) -> Floats:
        """As `repeats`, by slice, of the whole history."""
        assert self.baseline.history
        return np.asarray(self.baseline.repeats * self.weights_effect(self.baseline.history))

    def fixed_states(self, recent: CountSeries) -> Floats:
        """What each slice is tolerated at, with a value for new slices too."""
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
    def figures(self, bad: PooledWindows, at: int) -> Harm:
        """What a page says of the slice at position `at`, over the windows that were bad."""

    def if_patients_changed(self) -> "PagingTest | None":
        """The test to use where the scores moved and are still right, if it is another test."""
        return None

    def ratio(self, stretch: PooledWindows) -> Ratio | None:
        """The two counts that its metric is made of, or None if case mix cannot explain it."""
        return None

    @abstractmethod
    def states(self, recent: CountSeries) -> tuple[Floats, Floats]:
        """The tolerated state and the harmful state, for windows like the `recent` ones."""

    @cached_property
    def noise(self) -> Noise:
        past = self.baseline.past
        excess = self.excess(past, np.ones_like(past.by_flag))
        return self.baseline.noise(*excess, self.prior_noise, self.repeats(past))

    @property
    def reference_noise(self) -> Floats:
        """The variance that noise adds to a figure of the whole reference. Set `usual` first."""
        reference = self.baseline.reference
        return (
            self.noise.learnt[0] * reference.lag / len(reference) if reference else 0 * self.usual
        )
