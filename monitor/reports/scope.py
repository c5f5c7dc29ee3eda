"""What one report is about: a model or a file, and the whole population or one slice of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Self

from monitor.alerts.rules import judged_form
from monitor.config.model import SCORE_CEILING, Grain, Model, ScoreKind
from monitor.config.timeline import Change, SilentPeriod
from monitor.disclosure.small_slices import WITHHELD
from monitor.reports.focus import only_slice
from monitor.results.calendar import DAY
from monitor.results.periods import Basis, Period, SliceResult, has_care
from monitor.results.requirements import Requirement
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.soundness import Doubt
from monitor.results.too_few import is_few, published
from monitor.results.verdicts import Badge, Verdict
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS
from monitor.text.policy import policy_shift
from monitor.text.weighting import review_advice, weighting_note
from monitor.text.words import figure, long_day, one, plural, sentence_case

# How far back a report looks, so that its size does not grow with the model's age.
WINDOWS_SHOWN: dict[Grain, int] = {"day": 120, "week": 104, "month": 36}


@dataclass(frozen=True)
class Scope:
    """The defaults describe a single file, which has no config."""

    snapshot: Snapshot
    score_kind: ScoreKind
    key: Slice = OVERALL
    outcome: str = "event"
    unit: str = "row"
    grain: Grain = "week"
    floors: Mapping[str, float] = field(default_factory=dict)  # by metric
    capacity: int | None = None
    changes: tuple[Change, ...] = ()
    today: date = date.min  # of the results
    model: Model | None = None
    end: date = date.max  # of a review's dates

    @classmethod
    def of(cls, model: Model, snapshot: Snapshot, focus: Slice | None = None) -> Self:
        key = focus or OVERALL
        snapshot = replace(snapshot, windows=snapshot.windows[-WINDOWS_SHOWN[model.window] :])
        today = snapshot.as_of.astimezone(model.zone).date()
        changes = tuple(change for change in model.changes if change.date <= today)
        if key != OVERALL:
            snapshot = only_slice(snapshot, key)
            # A note may be about another site.
            changes = tuple(change.model_copy(update={"note": ""}) for change in changes)
        return cls(
            snapshot, model.risk_kind, key, model.outcome, model.unit, model.window,
            model.alerts.floors, model.alerts.capacity_of(*key), changes, today, model,
        )  # fmt: skip

    @property
    def floor(self) -> float | None:
        return self.floors.get("recall")

    @property
    def outcomes(self) -> str:
        return plural(self.outcome)

    @property
    def an_outcome(self) -> str:
        return one(self.outcome)

    @property
    def units(self) -> str:
        return plural(self.unit)

    @property
    def flag(self) -> str:
        """What one flagged row is called. A stay with many scores may raise many alarms."""
        return f"flagged {self.unit}" if self.has_many_scores else "flag"

    @property
    def until(self) -> date:
        """Where charts end: they run on after the last prediction, so that a stop shows."""
        return min(self.today, self.end)

    @property
    def headline(self) -> Period | None:
        return self.snapshot.trailing

    @property
    def newest(self) -> Period | None:
        """For figures that need no outcome: the last window that has ended, if one has."""
        if self.headline and self.headline.kind == "review":
            return self.headline
        windows = self.snapshot.windows
        ended = [window for window in windows if window.status != "open"] or windows
        return ended[-1] if ended else self.headline

    @property
    def result(self) -> SliceResult | None:
        return self.headline.slices.get(self.key) if self.headline else None

    @cached_property
    def has_many_scores(self) -> bool:
        periods = filter(None, (self.headline, self.newest))
        return any("flags_fired" in r.metrics for period in periods for r in period.slices.values())

    @property
    def has_score(self) -> bool:
        if self.model:
            return self.model.has_score
        return self.result is None or "mean_score" in self.result.metrics

    @property
    def is_weighted(self) -> bool:
        return self.result is not None and self.result.is_weighted

    @property
    def weighting(self) -> str | None:
        """Which labels are missing from the headline, and what was done about that."""
        return weighting_note(self.headline, self.key, self.unit)

    @property
    def review_advice(self) -> str | None:
        return review_advice(self.headline, self.key, self.unit)

    @property
    def verdict(self) -> Verdict:
        return self.snapshot.status.verdict_on(self.key)

    @property
    def doubts(self) -> list[Doubt]:
        return [doubt for doubt in self.snapshot.status.doubts if doubt.applies_to(self.key)]

    @property
    def badges(self) -> dict[Slice, Badge]:
        return {one.slice: one.badge for one in self.snapshot.status.verdicts if one.badge}

    def misses(self, metric: str) -> list[Requirement]:
        return [miss for miss in self.snapshot.status.misses if miss.metric == metric]

    def over_a_longer_time(self, miss: Requirement) -> str | None:
        """Its figure and dates, if it took more windows than the headline's to show the miss."""
        if not (self.headline and miss.start and miss.start < self.headline.start):
            return None
        return f"{figure(miss.metric, miss.estimate)} since {long_day(miss.start)}"

    @property
    def under_the_floor(self) -> list[Requirement]:
        """The groups that are, and that have no page or standing gap of their own to say so."""
        found = (miss for miss in self.misses("recall") if miss.slice != self.key and self.floor)
        badges = self.badges
        return [miss for miss in found if badges.get(miss.slice) == "under"]

    def has_suspect_labels(self, key: Slice | None = None) -> bool:
        return self.snapshot.has_suspect_labels(key or self.key)

    @cached_property
    def early(self) -> dict[tuple[date, Slice, str, Basis], Estimate]:
        """The estimates that have a value, by window, slice, metric and basis."""
        return {
            (e.window_start, e.slice, e.metric, e.basis): e.estimate
            for e in self.snapshot.estimates
            if e.estimate.value is not None
        }

    def has_estimates(self, basis: Basis) -> bool:
        return any(key[-1] == basis for key in self.early)

    def estimate(self, period: Period | None, metric: str, key: Slice | None = None) -> Estimate:
        """A figure as people may see it. Without a value, it says why."""
        key = key or self.key
        if period is None:
            return Estimate(None, reason="outcomes are still due")
        if key not in period.slices:
            return Estimate(None, reason=WITHHELD if key in period.withheld else f"no {self.units}")
        result = period.slices[key]
        if period.held_sites and result.positives is None and metric not in result.metrics:
            return Estimate(None, reason="labels are missing")
        if period.kind == "review" and result.positives is None and metric not in result.metrics:
            return Estimate(None, reason="no outcomes to count")
        return published(result, metric)

    def value(self, metric: str, key: Slice | None = None) -> float | None:
        """Of the headline period."""
        return self.estimate(self.headline, metric, key).value

    @property
    def has_care(self) -> bool:
        return self.result is not None and has_care(self.result)

    def form(self, metric: str, period: Period | None = None) -> str:
        """The form of a metric that a target applies to: under care, the one that allows for it."""
        period = period or self.headline
        return judged_form(metric, period.slices.get(self.key) if period else None)

    def judged(self, metric: str, key: Slice | None = None) -> Estimate:
        """The headline figure that a target applies to."""
        return self.estimate(self.headline, self.form(metric), key)

    def events(self, period: Period | None, key: Slice | None = None) -> int | None:
        result = period.slices.get(key or self.key) if period else None
        return result.positives if result else None

    @property
    def labelled_flags(self) -> int | None:
        """Those that precision is of, which two rounded cells may not add up to."""
        right, wrong = self.value("true_positives"), self.value("false_positives")
        if right is None or wrong is None or is_few(right):
            return None
        precision = self.value("precision")
        return round(right / precision if precision and not self.is_weighted else right + wrong)

    @property
    def threshold_as_risk(self) -> float | None:
        threshold = self.headline.threshold if self.headline else None
        ceiling = SCORE_CEILING.get(self.score_kind)
        return threshold / ceiling if ceiling and threshold is not None else None

    def meaning(self, metric: str) -> str:
        """A metric's declared meaning, in this model's own words."""
        ours = {
            "event": self.outcome,
            "prediction": self.unit,
            "non-event": f"{self.unit} with no {self.outcome}",
            "events": self.outcomes,
            "predictions": self.units,
            "non-events": f"{self.units} with no {self.outcome}",
        }

        def ours_for(match: re.Match[str]) -> str:
            word = ours[match[2].lower()]
            return one(word) if match[1] else word

        generic = r"(?i)\b(an? )?((?:non-)?events?|predictions?)\b"
        meaning = re.sub(generic, ours_for, METRICS[metric].meaning)
        return sentence_case(meaning.replace("of flags", f"of {plural(self.flag)}"))

    def threshold_words(self, period: Period | None = None) -> str:
        """Follows a figure that depends on the threshold."""
        period = period or self.headline
        if period is None or period.threshold is None:
            if period is None or self.model is None or self.model.predictions.flag:
                return "as recorded"
            top = self.model.policy_on(period.end - DAY).top
            if self.threshold_moved(period.start, period.end):
                return "under the policy of the day"
            return f"as the top {top.count:,} a {top.per}" if top else "at each site's threshold"
        if self.threshold_moved(period.start, period.end):
            return f"at the threshold of the day, latterly {period.threshold:.15g}"
        return f"at threshold {period.threshold:.15g}"

    def threshold_moved(self, start: date, end: date) -> bool:
        days = (change.date for change in self.changes if start < change.date < end)
        return any(self.model and policy_shift(self.model, day, self.key) for day in days)

    def is_watched(self, key: Slice) -> bool:
        """Tiers and versions have tables of their own, and no verdict."""
        model = self.model
        return (
            model is None
            or key.dimension not in model.shown_dimensions.keys() - model.dimensions.keys()
        )

    @property
    def silences(self) -> list[SilentPeriod]:
        every = self.model.silences if self.model else ()
        return [s for s in every if s.site is None or not Slice("site", s.site).excludes(self.key)]
