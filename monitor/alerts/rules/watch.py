"""What a warning rule is given to look at, and how its checks become alerts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.checks import Checks
from monitor.alerts.detectors.confirming import ScoreMove
from monitor.alerts.detectors.daily import DaySeries
from monitor.alerts.detectors.departure import significance
from monitor.alerts.detectors.drift import FeatureSeries, feature_series
from monitor.alerts.incidents.changes import changes_near
from monitor.alerts.incidents.placing import Evidence
from monitor.alerts.incidents.symptoms import Symptom
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.calendar import Calendar
from monitor.results.counts import SCORE_FEATURE, ReferenceProfile
from monitor.results.soundness import FeedFault
from monitor.results.status import BlindSpot

if TYPE_CHECKING:
    from monitor.alerts.rules.declaration import WarningRule

Found = Symptom | ScoreMove | BlindSpot

# A change that is just at its rule's limit counts as this many standard deviations of one row,
# which is what the limit for drift comes to. It puts all warnings on one scale for placing.
_LIMIT_IN_DEVIATIONS = 0.3


@dataclass(frozen=True)
class Watch:
    model: Model
    as_of: datetime
    era: ReferenceEra
    history: CountSeries  # every window, of every era
    profile: ReferenceProfile | None
    faults: Sequence[FeedFault]
    present_faults: Sequence[FeedFault]  # those that bear on today's verdict

    @property
    def calendar(self) -> Calendar:
        return Calendar.of(self.model)

    @property
    def repeats(self) -> float:
        """How many rows say no more than one independent row would."""
        return self.profile.subject_repeats if self.profile else 1.0

    @property
    def significance(self) -> float:
        """For a test that is made once a window, overall and at each site."""
        return significance(self.model, int(self.history.feeds.sum()))

    def daily_significance(self, tests_a_feed: int = 1) -> float:
        return significance(self.model, tests_a_feed * int(self.history.feeds.sum()), 365)

    @cached_property
    def days(self) -> DaySeries | None:
        return DaySeries(self.era, self.calendar.today(self.as_of)) if self.era.reference else None

    @property
    def is_settled_by_day(self) -> bool:
        """A stay that is still being scored may yet score higher, and be flagged."""
        return self.model.predictions.pick in (None, "first")

    @cached_property
    def features(self) -> list[FeatureSeries]:
        if self.profile is None:
            return []
        chance = significance(self.model, len(self.profile.bins) * len(self.history.slices))
        every = feature_series(self.model, self.era, self.profile, chance)
        return [one for one in every if self.model.has_score or one.name != SCORE_FEATURE]

    def alerts(
        self, rule: "WarningRule", checks: Checks, topic: str = "", **traits: Any
    ) -> Iterator[Symptom]:
        """An alert for each span of windows in which the rule was met in a slice."""
        series = checks.series
        if not checks.fires.any():
            return
        # A slice's usual size, so that one whose rows have stopped still carries its weight.
        rows = np.broadcast_to(series.predictions.mean(axis=0) / self.repeats, checks.size.shape)
        evidence = Evidence(
            series.slices, series.starts, _LIMIT_IN_DEVIATIONS * checks.size * rows, rows
        )
        for at, span in checks.spans():
            key, opened = series.slices[at], series.start_of(span.fired)
            latest = int(checks.fires[: span.cleared, at].nonzero()[0][-1])
            changes = changes_near(self.model, opened, key, series.slices)
            figures = replace(checks.figures(latest, at), changes=changes)
            alert = Alert(rule.name, key, topic, "warning", "firing", opened, figures=figures)
            if span.cleared is not None:
                alert = alert.ended(checks.ending(span.cleared, at), series.start_of(span.cleared))
            yield Symptom.of(alert, self.calendar, evidence=evidence, **traits)
