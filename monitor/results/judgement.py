"""What the rules make of a model's results."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from monitor.results.periods import Basis
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate

State = Literal["firing", "resolved"]
Severity = Literal["page", "warning"]

PAGING_RULES = ("recall_low", "risk_underestimated", "risk_overestimated", "calibration_slope")
WARNING_RULES = (
    "drift",
    "missing_values",
    "alert_volume",
    "over_capacity",
    "override_rate",
    "overridden_outcomes",
    "label_delay",
    "label_coverage",
    "predictions_quiet",
    "labels_quiet",
    "metric_limit",
)
RULE_TITLES = {
    "recall_low": "Recall is low",
    "risk_underestimated": "Risk is underestimated",
    "risk_overestimated": "Risk is overestimated",
    "calibration_slope": "Calibration slope is off",
    "drift": "Drift",
    "missing_values": "Missing values",
    "alert_volume": "Flag volume has changed",
    "over_capacity": "Flags are over capacity",
    "override_rate": "Override rate has changed",
    "overridden_outcomes": "More outcomes after overrides",
    "label_delay": "Labels are late",
    "label_coverage": "Fewer outcomes are known",
    "predictions_quiet": "Predictions have stopped",
    "labels_quiet": "Labels have stopped",
    "metric_limit": "A limit is passed",
}


@dataclass(frozen=True)
class EarlyEstimate:
    """An outcome metric of a window whose labels are still due."""

    window_start: date
    slice: Slice
    metric: str
    basis: Basis
    estimate: Estimate


@dataclass(frozen=True)
class Drift:
    """One feature of one slice, against the reference. `(score)` is the model's score."""

    window_start: date
    window_end: date
    slice: Slice
    feature: str
    psi: float
    p_value: float
    drifted: bool
    rows: int  # of this window and the earlier ones pooled with it
    missing_share: float
    reference_missing_share: float
    summary: str | None = None  # which way it moved; given where it drifted


@dataclass(frozen=True)
class Distribution:
    """The shares behind the newest drift figure of a feature."""

    slice: Slice
    feature: str
    bins: list[str]
    reference: list[float]
    current: list[float]


@dataclass(frozen=True)
class Chart:
    """Where one paging rule stands for one slice."""

    rule: str
    slice: Slice
    evidence: float  # as a share of the firing level, 0 to 1
    baseline: float  # the recall, odds ratio or slope that is tolerated
    detects: float  # the one that the chart is tuned to catch
    weeks_to_detect: float | None  # of data, once it has happened; None if beyond ten years
    summary: str


@dataclass(frozen=True)
class StandingGap:
    """A slice that was already short of its target in the reference. Shown, never paged."""

    rule: str
    slice: Slice
    metric: str
    estimate: Estimate
    target: float
    summary: str


@dataclass(frozen=True)
class Alert:
    rule: str
    slice: Slice
    topic: str  # the feature or metric, where a rule has several; else empty
    severity: Severity
    state: State
    opened_window: date
    summary: str
    resolved_window: date | None = None
    early: bool = False  # rests on windows whose labels are still due
    # Alerts that one fault explains share an incident. Its lead is the slice that explains it best.
    incident: str = ""
    lead: bool = True
    # The store sets the rest.
    id: str = ""
    opened_at: datetime | None = None
    resolved_at: datetime | None = None
    acknowledged_at: datetime | None = None
    note: str | None = None

    @property
    def key(self) -> tuple[str, Slice, str]:
        """Corrections can move the opening window, so it is no part of what an alert is."""
        return self.rule, self.slice, self.topic


@dataclass(frozen=True)
class Outlook:
    """What holds as of the last run. Each run replaces it."""

    charts: tuple[Chart, ...] = ()
    standing_gaps: tuple[StandingGap, ...] = ()
    distributions: tuple[Distribution, ...] = ()
    notes: tuple[str, ...] = ()  # what cannot be judged yet, and why


@dataclass(frozen=True)
class Judgement:
    estimates: tuple[EarlyEstimate, ...] = ()
    drift: tuple[Drift, ...] = ()
    alerts: tuple[Alert, ...] = ()  # past and present
    outlook: Outlook = Outlook()
