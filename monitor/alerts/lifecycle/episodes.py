"""What became of each fault that held on some past dates: when it was found, and who was told."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from monitor.alerts.incidents.dates import fault_dates
from monitor.alerts.lifecycle.silences import silence_over
from monitor.config.model import Model
from monitor.results.alerts import Alert, Incident, incidents
from monitor.results.calendar import Calendar
from monitor.results.periods import Window


@dataclass(frozen=True)
class Episode:
    incident: Incident
    dates: Window  # of the fault. The end is `date.max` while it lasts
    found_at: datetime | None  # the run that raised the first of its alerts
    told_at: datetime | None  # when its lead was due to be sent. None if it never was
    is_silenced: bool = False  # for as long as it has lasted

    @property
    def has_paged(self) -> bool:
        return self.incident.pages and self.told_at is not None


def episodes(
    model: Model, alerts: Iterable[Alert], dates: Window, as_of: datetime
) -> list[Episode]:
    """Those that held on any of the dates. One that ended as the first day began did not."""
    calendar = Calendar.of(model)
    within = (alert for alert in alerts if fault_dates(alert, calendar).overlaps(dates))
    return [_episode(model, incident, as_of) for incident in incidents(within)]


def _episode(model: Model, incident: Incident, as_of: datetime) -> Episode:
    lead, calendar = incident.lead, Calendar.of(model)
    dates = fault_dates(lead, calendar)
    found_at = min(filter(None, (alert.opened_at for alert in incident.alerts)), default=None)
    if lead.resolved_at and lead.resolved_at == lead.opened_at:  # it was over when it was found
        return Episode(incident, dates, found_at, None)
    told_at = lead.opened_at or as_of
    while silence := silence_over(model, told_at, lead):
        told_at = silence.moments(model.zone)[1]
    # It was silenced when last judged. Unless that silence began later, it was so from the start.
    starts = (silence.moments(model.zone)[0] for silence in model.silences)
    was_heard = any(told_at < at <= as_of and silence_over(model, at, lead) for at in starts)
    is_silenced = lead.silenced and not was_heard
    return Episode(incident, dates, found_at, None if is_silenced else told_at, is_silenced)
