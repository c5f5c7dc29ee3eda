"""What a rule says of itself."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from functools import reduce
from operator import or_
from typing import ClassVar, Literal

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra
from monitor.alerts.detectors.paging_test import Baseline, PagingTest
from monitor.alerts.rules.watch import Watch
from monitor.config.model import Model
from monitor.results.alerts import Severity
from monitor.results.periods import SliceResult
from monitor.results.slices import Slice
from monitor.results.status import StandingGap
from monitor.stats.sample import Floats


class Requires(Flag):
    """What a rule cannot be judged without."""

    NOTHING = 0
    PROBABILITY = auto()
    REFERENCE = auto()
    REFERENCE_LABELS = auto()
    OVERRIDES = auto()
    LABEL_TIMES = auto()
    LABEL_FEED = auto()  # outcomes are given, and not worked out from stays
    PRESENT = auto()  # it needs no reference, so it sees all of history once, in the era in force

    @classmethod
    def met_by(cls, model: Model, era: ReferenceEra) -> "Requires":
        met = {
            cls.PROBABILITY: model.risk_kind != "rank",
            cls.REFERENCE: era.reference,
            cls.REFERENCE_LABELS: era.labelled_reference,
            cls.OVERRIDES: model.predictions.override,
            cls.LABEL_TIMES: model.labels.time or model.labels.recorded,
            cls.LABEL_FEED: not model.labels.kind,
            cls.PRESENT: era.ended is None,
        }
        return reduce(or_, (need for need, is_met in met.items() if is_met), cls.NOTHING)


@dataclass(frozen=True, kw_only=True)
class Rule:
    severity: ClassVar[Severity]
    name: str
    title: str
    needs: Requires = Requires.NOTHING
    bad: Literal["high", "low", "either"]
    metric: str | None = None  # whose trend shows it
    runbook: str  # the heading of its entry; for a warning, what its row says to look at
    by_input: bool = False  # its topic is a feature
    wanders: bool = False  # it stays one alert when the slice that places it best changes


@dataclass(frozen=True, kw_only=True)
class PagingRule(Rule):
    severity = "page"
    tests: tuple[Callable[["PagingRule", Baseline], PagingTest], ...]  # each has a CUSUM
    # Whether the reference's pool already missed the target, by its whole interval.
    standing_gap: Callable[["PagingRule", Model, Slice, SliceResult], StandingGap | None]
    # The metric to quote where care is recorded. None where no measured figure allows for care.
    metric_under_care: str | None = None
    concern: str = ""  # for the calibration tile


@dataclass(frozen=True, kw_only=True)
class WarningRule(Rule):
    severity = "warning"
    watch: Callable[["WarningRule", Watch], None]
    explains_pages: bool = False  # it can be the evidence for a page, in that page's incident

    def harm(self, change: Floats) -> Floats:
        """How far a change goes the bad way."""
        return np.abs(change) if self.bad == "either" else change if self.bad == "high" else -change


@dataclass(frozen=True, kw_only=True)
class BlindnessRule(Rule):
    """A page that is about the monitor's sight, and not about the model."""

    severity = "page"
