"""What the rules make of a model's results, besides its alerts."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from monitor.results.alerts import Alert
from monitor.results.changes import ModelChange
from monitor.results.explanations import Explanation, ScoreEffect
from monitor.results.figures import Headline, Movement, Silence, Switch
from monitor.results.interim import InterimFigure
from monitor.results.periods import Basis, Period, Window
from monitor.results.pockets import Pocket
from monitor.results.requirements import Requirement
from monitor.results.slices import Slice
from monitor.results.soundness import Doubt
from monitor.results.verdicts import Verdict
from monitor.stats.intervals import Estimate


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
    seasonal: bool = False  # it drifted, as it did in that season a year before
    movement: Movement | None = None  # the figures of the summary, which are not stored


@dataclass(frozen=True)
class Distribution:
    """The shares behind the newest drift figure of a feature."""

    slice: Slice
    feature: str
    bins: list[str]
    reference: list[float]
    current: list[float]


@dataclass(frozen=True)
class Detection:
    """Where one paging rule stands for one slice."""

    rule: str
    slice: Slice
    evidence: float  # as a share of the firing level, 0 to 1
    baseline: float  # the recall, odds ratio or slope that is tolerated
    detects: float  # the one that its CUSUM is tuned to catch
    weeks_to_detect: float | None  # of data, once it has happened; None if beyond ten years
    noise: float | None = None  # the standard deviation between windows, in log-odds or slope


@dataclass(frozen=True)
class Accepted:
    day: date
    note: str
    until: date | None


@dataclass(frozen=True)
class StandingGap:
    """A slice that was short of its target in the reference, or is accepted so. Never paged."""

    rule: str
    slice: Slice
    metric: str
    estimate: Estimate
    target: float
    is_above: bool = False  # the figure was over its target, and not under
    summary: str = ""
    lasts: bool = True  # its requirement is not yet met
    caught: tuple[int, int] | None = None  # flagged events and all, where too few for a rate
    accepted: Accepted | None = None
    headline: Headline | None = None


@dataclass(frozen=True)
class NewSlice:
    """A site or group that the reference lacks."""

    slice: Slice
    first_window: date
    predicted_recall: float | None  # by its own scores
    summary: str = ""


@dataclass(frozen=True)
class MonitorStatus:
    """What holds as of the last run. Each run replaces it."""

    detections: tuple[Detection, ...] = ()
    standing_gaps: tuple[StandingGap, ...] = ()
    distributions: tuple[Distribution, ...] = ()
    notes: tuple[str, ...] = ()  # what cannot be judged yet, and why
    new_slices: tuple[NewSlice, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    suspect_windows: tuple[tuple[Slice, date], ...] = ()  # whose outcomes may be missing
    switches: tuple[Switch, ...] = ()
    changes: tuple[ModelChange, ...] = ()
    requirements: tuple[Requirement, ...] = ()  # by slice, the whole model's first
    # The groups whose recall is clearly lower than everyone else's, widest gap first.
    lagging: tuple[Slice, ...] = ()
    lagging_over_the_year: tuple[Slice, ...] = ()
    verdicts: tuple[Verdict, ...] = ()  # the whole model's, and then each slice's
    standing_pockets: tuple[Pocket, ...] = ()  # already there in the reference, and never paged
    explanations: tuple[Explanation, ...] = ()  # of the incidents that are paging
    score_effects: tuple[ScoreEffect, ...] = ()  # of the newest drift figures
    interim: tuple[InterimFigure, ...] = ()  # shortest horizon first

    @property
    def misses(self) -> list[Requirement]:
        """Those whose whole interval misses the target, paging or not."""
        return [one for one in self.requirements if one.is_missed]

    def explanation_of(self, alert: Alert) -> Explanation | None:
        found = (one for one in self.explanations if alert.key in one.alerts)
        return next(found, None) if alert.state == "firing" else None

    def requirements_of(self, key: Slice) -> list[Requirement]:
        return [one for one in self.requirements if one.slice == key]

    def verdict_on(self, key: Slice) -> Verdict:
        """A slice that has never had a prediction shares any doubt about the model's feeds."""
        is_unseen = any(doubt.applies_to(key) for doubt in self.doubts)
        unknown = Verdict(key, "unseen" if is_unseen else "no rows")
        return next((verdict for verdict in self.verdicts if verdict.slice == key), unknown)

    def lacks_outcomes(self, key: Slice, pool: Period) -> bool:
        """Whether some outcomes may be missing from a slice's figures in this pool."""
        return any(
            pool.start <= start < pool.end and not feed.excludes(key)
            for feed, start in self.suspect_windows
        )


@dataclass(frozen=True)
class BlindSpot:
    """Something that cannot be judged, and what its note quotes."""

    reason: Literal[
        "no predictions", "reference not mature", "reference empty", "reference to come",
        "off pace", "no delays", "purged", "unknown site", "idle limit",
        "old silence", "gone", "new reference", "accepted", "interim waits",
    ]  # fmt: skip
    day: date | None = None
    name: str = ""
    count: int = 0
    span: Window | None = None
    note: str = ""
    silence: tuple[Slice, Silence] | None = None
