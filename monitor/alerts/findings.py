"""What a verdict is reached from. A run, a review and a single file each supply their own."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from monitor.alerts.rules import is_failure
from monitor.alerts.standards.outlook import Outlook
from monitor.config.alerts import Alerts
from monitor.config.model import Model
from monitor.results.alerts import Alert, Incident, incidents
from monitor.results.figures import Harm
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus
from monitor.results.verdicts import Use


@dataclass(frozen=True)
class Findings:
    """Its periods hold exact figures."""

    model: Model | None  # None for a single file
    headline: Period | None  # the period that the verdict is of
    windows: Sequence[Period]
    alerts: Sequence[Alert]  # those that hold, silenced or not, most urgent first
    reference: Period | None = None
    year: Period | None = None
    is_incomplete: bool = False  # some of the period's rows or labels could not be seen
    outlook: Outlook | None = None  # only a run has the counts for it
    floors: Alerts = field(default_factory=Alerts)  # for a single file

    @property
    def settings(self) -> Alerts:
        return self.model.alerts if self.model else self.floors

    @cached_property
    def uses(self) -> list[Use]:
        """A rank score estimates no risk."""
        if self.model:
            has_risks = self.model.risk_kind != "rank"
        else:
            has_risks = bool(self.headline and "brier" in self.headline.slices[OVERALL].metrics)
        return ["flags", "risk estimates"] if has_risks else ["flags"]

    @property
    def has_score(self) -> bool:
        """A model that gives flags alone ranks no one."""
        if self.model:
            return self.model.has_score
        return bool(self.headline and "mean_score" in self.headline.slices[OVERALL].metrics)

    @cached_property
    def incidents(self) -> list[Incident]:
        return incidents(alert for alert in self.alerts if not alert.silenced)

    @cached_property
    def placed_pages(self) -> list[Alert]:
        """The pages about the model, less those that only echo a fault that lies elsewhere."""
        every = incidents(self.alerts)
        return [a for one in every for a in one.alerts if is_failure(a) and a.slice in one.places]

    def inherited_by(self, key: Slice) -> list[Alert]:
        """A page of a wider slice holds here too, unless this slice's own figures rule it out."""
        return [
            page
            for page in self.placed_pages
            if page.slice != key and page.slice.contains(key)
            if not any(own.rule == page.rule and own.covers(key) for own in self.alerts)
            if not (isinstance(page.figures, Harm) and key in page.figures.spares)
        ]

    def watched(self, period: Period | None) -> list[Slice]:
        """Its slices, less tiers and versions, which have tables of their own and no verdict."""
        model = self.model
        only_shown = model.shown_dimensions.keys() - model.dimensions.keys() if model else set()
        return [key for key in period.slices if key.dimension not in only_shown] if period else []

    def sound_slices(self, period: Period | None, status: MonitorStatus) -> list[Slice]:
        """Those that are watched, and whose outcomes in this period are not in doubt."""
        return [k for k in self.watched(period) if period and not status.lacks_outcomes(k, period)]
