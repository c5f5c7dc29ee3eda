"""What a warning rule is given to look at, and where it leaves what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.checks import Verdicts
from monitor.alerts.detectors.confirming import ScoreMove
from monitor.alerts.detectors.daily import DaySeries
from monitor.alerts.detectors.drift import FeatureSeries, feature_series
from monitor.alerts.detectors.spans import FiringSpan
from monitor.alerts.incidents.changes import changes_near
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.calendar import Calendar
from monitor.results.counts import ReferenceProfile
from monitor.results.slices import Slice
from monitor.results.soundness import FeedFault
from monitor.results.status import BlindSpot

if TYPE_CHECKING:
    from monitor.alerts.rules.declaration import WarningRule

_RULES_SHARING_BUDGET = 14


def warning_significance(model: Model, tests_a_window: int) -> float:
    budget = model.alerts.false_warning_budget / _RULES_SHARING_BUDGET
    return budget / (Calendar.of(model).per_year * max(tests_a_window, 1))


@dataclass
class Watch:
    model: Model
    as_of: datetime
    era: ReferenceEra
    history: CountSeries  # every window, of every era
    profile: ReferenceProfile | None
    faults: Sequence[FeedFault]
    present_faults: Sequence[FeedFault]  # those that bear on today's verdict
    # Each warning, past or present, with the size of its shift.
    warnings: dict[Alert, float] = field(default_factory=dict)
    score_moves: list[ScoreMove] = field(default_factory=list)
    blind_spots: list[BlindSpot] = field(default_factory=list)

    @property
    def calendar(self) -> Calendar:
        return Calendar.of(self.model)

    @property
    def repeats(self) -> float:
        """How many rows say no more than one independent row would."""
        return self.profile.subject_repeats if self.profile else 1.0

    def significance(self, tests_a_window: int) -> float:
        return warning_significance(self.model, tests_a_window)

    @cached_property
    def days(self) -> DaySeries | None:
        return DaySeries(self.era, self.calendar.today(self.as_of)) if self.era.reference else None

    @property
    def is_settled_by_day(self) -> bool:
        """A stay that is still being scored may yet score higher, and be flagged."""
        return self.model.predictions.pick in (None, "first")

    def daily_significance(self, tests_a_day: int) -> float:
        return self.significance(tests_a_day) * self.calendar.per_year / 365

    @cached_property
    def features(self) -> list[FeatureSeries]:
        if self.profile is None:
            return []
        chance = self.significance(len(self.profile.bins) * len(self.history.slices))
        return list(feature_series(self.model, self.era, self.profile, chance))

    def follow(self, rule: "WarningRule", verdicts: Verdicts, topic: str = "") -> None:
        """An alert for each slice, for each span in which the rule is met there."""
        for at, span in verdicts.spans():
            self._add(rule, topic, verdicts, at, span)

    def follow_input(self, rule: "WarningRule", verdicts: Verdicts, topic: str) -> list[ScoreMove]:
        """One alert for all the slices in which an input moved together. Returns where and when."""
        moves = []
        for at, span, others in verdicts.gathered():
            also = tuple(verdicts.series.slices[other] for other in others)
            key, series = self._add(rule, topic, verdicts, at, span, also).slice, verdicts.series
            # The first days of a move may lie in the week before the one that shows it.
            start = series.windows[max(span.fired - series.lag, 0)].start
            end = date.max if span.cleared is None else series.windows[span.cleared].start
            moves += [ScoreMove(k, start, end) for k in (key, *also) if k == key or k.excludes(key)]
        return moves

    def _add(
        self,
        rule: "WarningRule",
        topic: str,
        verdicts: Verdicts,
        at: int,
        span: FiringSpan,
        also: tuple[Slice, ...] = (),
    ) -> Alert:
        series = verdicts.series
        key, opened = series.slices[at], series.windows[span.fired].start
        latest = int(np.flatnonzero(verdicts.fires[: span.cleared, at])[-1])
        changes = changes_near(self.model, opened, key, series.slices)
        figures = replace(verdicts.figures(latest, at), changes=changes, also=also)
        alert = Alert(rule.name, key, topic, "warning", "firing", opened, figures=figures)
        if span.cleared is not None:
            alert = alert.ended(series.ending(span.cleared, at), series.windows[span.cleared].start)
        self.warnings[alert] = float(abs(verdicts.size[latest, at]))
        return alert
