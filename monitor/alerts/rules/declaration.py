"""What a rule says of itself. Code outside this package asks a rule, and never tests its name."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from functools import reduce
from operator import or_
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.paging_test import Baseline, PagingTest
from monitor.alerts.rules.watch import Found, Watch
from monitor.config.alerts import Alerts
from monitor.config.model import Model
from monitor.results.alerts import Alert, Severity
from monitor.results.figures import Harm, Loss, Silence
from monitor.results.periods import SliceResult, has_care
from monitor.results.requirements import Requirement, Source
from monitor.results.slices import Slice
from monitor.results.status import Detection, StandingGap
from monitor.results.verdicts import Use
from monitor.stats.intervals import Bounds, Estimate
from monitor.stats.sample import Floats

Sentences = Sequence[str | None]


class Requires(Flag):
    """What a rule cannot be judged without."""

    NOTHING = 0
    PROBABILITY = auto()
    RANK = auto()
    SCORE = auto()  # a model may give flags alone
    REFERENCE = auto()
    REFERENCE_LABELS = auto()
    OVERRIDES = auto()
    LABEL_TIMES = auto()
    LABEL_FEED = auto()  # outcomes are given, and not worked out from stays
    PRECISION_FLOOR = auto()
    PRESENT = auto()  # it needs no reference, so it sees all of history once, in the era in force

    @classmethod
    def met_by(cls, model: Model, era: ReferenceEra) -> "Requires":
        met = {
            cls.PROBABILITY: model.risk_kind != "rank",
            cls.RANK: model.risk_kind == "rank" and model.has_score,
            cls.SCORE: model.has_score,
            cls.REFERENCE: era.reference,
            cls.REFERENCE_LABELS: era.labelled_reference,
            cls.OVERRIDES: model.predictions.override,
            cls.LABEL_TIMES: model.labels.time or model.labels.recorded,
            cls.LABEL_FEED: not model.labels.kind,
            cls.PRECISION_FLOOR: model.alerts.precision_floor,
            cls.PRESENT: era.ended is None,
        }
        return reduce(or_, (need for need, is_met in met.items() if is_met), cls.NOTHING)


@dataclass(frozen=True, kw_only=True)
class Rule:
    severity: ClassVar[Severity]
    name: str
    title: str
    fires: str  # when it does, for the manual
    needs: Requires = Requires.NOTHING
    bad: Literal["high", "low", "either"]
    says: Callable[[Model, Alert], Sentences]  # an alert's figures in words
    runbook: str  # the heading of its entry; for a warning, what its row says to look at
    metric: str | None = None  # whose trend shows it
    # What to draw where no metric shows it.
    chart: Literal["predictions", "flagged", "events", "missing", "drift"] = "predictions"
    counts_flags: bool = False  # its figure is a number of flags
    by_input: bool = False  # its topic is the name of an input, or the score
    wanders: bool = False  # it stays one alert when the slice that places it best changes
    explains_pages: bool = False  # it can be the evidence for a page, in that page's incident
    moves_with_policy: bool = False  # a new threshold can raise it
    moves_with_version: bool = False  # a new version of the model can raise it
    is_of_sight: bool = False  # it says that the monitor could not see, and nothing of the model
    can_be_accepted: bool = True
    # Whether the config still has the limit that an alert was raised against.
    is_set: Callable[[Model, Alert], bool] = lambda *_: True
    # These two are for a rule that the usual wording does not fit. Each replaces a part of it.
    toll: Callable[[Model, Alert], str | None] = lambda *_: None  # a sentence: how many patients
    meanwhile: str | None = None  # the step for clinicians; "{where}" is empty, or " at West"

    def form(self, result: SliceResult | None) -> str | None:
        """The metric of this result that its alerts quote."""
        return self.metric


@dataclass(frozen=True)
class Target:
    """What a figure must reach. One that is not missed is met once harm has been ruled out."""

    aim: float
    source: Source
    tolerated: Bounds  # it is missed when the whole interval lies outside these
    harmless: Bounds  # and harm is ruled out when the whole interval lies inside these
    needs_many_events: bool = True  # a standing gap is not found from few events
    # A further check, for a figure that can miss its target for an innocent reason.
    is_real: Callable[[SliceResult], bool] = lambda _: True

    @classmethod
    def at_least(cls, aim: float, source: Source, harmful: float, doubt: float = 0) -> "Target":
        """`doubt` is how much too high it may be, if it was itself measured."""
        return cls(aim, source, (aim - doubt, np.inf), (harmful, np.inf))

    def is_missed_by(self, estimate: Estimate) -> bool:
        low, high = estimate.bounds
        return high < self.tolerated[0] or low > self.tolerated[1]

    def is_safe(self, estimate: Estimate) -> bool:
        low, high = estimate.bounds
        return estimate.ci_low is not None and self.harmless[0] < low and high < self.harmless[1]


class Usual(NamedTuple):
    """What a slice's metric used to be."""

    value: float
    source: Source
    doubt: float = 0.0  # from the value to the lower end of its interval


class PageWords(NamedTuple):
    """What is said of a paging rule, besides its page."""

    miss: Callable[[Requirement, str], str]  # a sentence, from a miss and its figure
    # The finding, and what precedes its figure.
    gap: Callable[[Model, StandingGap], tuple[str, str]]
    badge: str  # for its tile
    noise: Callable[[Model, Detection], str] | None = None  # by how much weeks differ
    advice: str | None = None  # before its remedy, or in place of one
    state_prefix: str = ""  # of its tolerated and harmful states, if they are not of its metric


@dataclass(frozen=True, kw_only=True)
class PagingRule(Rule):
    severity = "page"
    moves_with_version: bool = True
    metric: str
    metric_under_care: str  # the form of it that allows for recorded care
    use: Use  # what it shows that the model cannot be relied on for
    also_spoils: tuple[Use, ...] = ()
    target: Callable[[Alerts, Usual | None], Target | None] = lambda *_: None
    # Its metric, by slice, from counts. Only a rule with a target needs it.
    pooled: Callable[[Baseline, CountSeries], list[Estimate]] = lambda *_: []
    # The standard deviation between weeks until history says more, in its tests' units, and what
    # one of those units is worth at a value of its metric.
    prior_noise: float = 0.05
    unit_at: Callable[[float], float] = lambda _: 1.0
    tests: tuple[Callable[["PagingRule", Baseline], PagingTest], ...]  # each has a CUSUM
    # Whose events, if lost from the label feed, would raise it with nothing wrong in the model.
    imitated_by: tuple[Literal["flagged", "unflagged", "both"], ...] = ()
    words: PageWords
    remedy: Literal["threshold", "recalibration", "new rates"] | None = None

    def form(self, result: SliceResult | None) -> str:
        return self.judged(result)[0] if result else self.metric

    def judged(self, result: SliceResult) -> tuple[str, Estimate]:
        """The form of its metric that applies to this result, and that form's figure."""
        if self.metric_under_care in result.metrics:
            return self.metric_under_care, result.metrics[self.metric_under_care]
        if has_care(result):
            return self.metric, Estimate(None, reason="care is not allowed for")
        return self.metric, result.metrics.get(self.metric, Estimate(None, reason="not measured"))


@dataclass(frozen=True, kw_only=True)
class WarningRule(Rule):
    severity = "warning"
    watch: Callable[["WarningRule", Watch], Iterable[Found]]
    doubts_labels: bool = False  # while it fires, outcome figures cannot be vouched for
    # For an input: what has happened to it, and a remark that goes with the advice to mend it.
    broken_input: tuple[str, str | None] | None = None

    def harm(self, change: Floats) -> Floats:
        """How far a change goes the bad way."""
        return np.abs(change) if self.bad == "either" else change if self.bad == "high" else -change


@dataclass(frozen=True, kw_only=True)
class FeedRule(WarningRule):
    """A warning that a feed has stopped, or half works."""

    is_of_sight: bool = True
    tells: Callable[[Model, Slice, Silence | Loss], list[str]]  # the finding, then what to do
    may_be_real: bool = False  # a real fall in risk looks the same, and may be accepted


@dataclass(frozen=True, kw_only=True)
class BlindnessRule(Rule):
    """A page that is about the monitor's sight, and not about the model."""

    severity = "page"
    is_of_sight: bool = True
    can_be_accepted: bool = False
    escalates: bool = False  # its topic is the rule of the warning that it grew from


def harm_of(page: Alert) -> Harm:
    assert isinstance(page.figures, Harm)
    return page.figures
