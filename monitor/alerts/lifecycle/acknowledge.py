"""Finding an alert by the id that a person gives, and acknowledging its incident."""

from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from monitor.errors import InputError
from monitor.results.alerts import Alert, Incident, incidents
from monitor.results.slices import Slice
from monitor.store.alerts import hold_alert, load_alerts, log_event, model_of_alert, save_alert


@dataclass(frozen=True)
class Acknowledged:
    alerts: int  # that it covers
    is_new: bool  # else it repeats one that is on record


def find_incident(connection: Connection, alert_id: str) -> tuple[str, Incident]:
    """Its model, and the incident that an alert leads, or else that alert alone."""
    model = model_of_alert(connection, alert_id)
    if model is None:
        raise InputError(f'There is no alert "{alert_id}". `riskwatch alerts` lists them.')
    alerts = load_alerts(connection, model)
    every = [*incidents(a for a in alerts if a.state == "firing"), *map(Incident, alerts)]
    return model, next(incident for incident in every if incident.lead.id == alert_id)


def acknowledge(
    connection: Connection,
    alert_id: str,
    note: str,
    now: datetime,
    name: str | None = None,
    verified: bool | None = None,
    site: str | None = None,
) -> Acknowledged:
    """Acknowledge the whole incident of any of its alerts, or with `site`, that site's part."""
    hold_alert(connection, alert_id)  # a double click sends two at once
    model, incident = find_incident(connection, alert_id)
    named = incident.lead
    firing = load_alerts(connection, model, firing_only=True)
    others = [
        a for a in firing if named.incident and a.incident == named.incident and a.id != alert_id
    ]
    covered = [named, *others] if site is None else _part_of(Slice("site", site), [named, *others])
    said = {(e.text, e.name, e.verified, e.site) for e in named.acknowledgements}
    if (note, name, verified, site) in said and all(alert.acknowledged_at for alert in covered):
        return Acknowledged(len(covered), is_new=False)
    for alert in covered:
        seen = replace(alert, acknowledged_at=now, note=note or alert.note or "")
        save_alert(connection, model, seen, alert)
        log_event(
            connection, alert, now, "acknowledged", note, name=name, verified=verified, site=site
        )
    return Acknowledged(len(covered), is_new=True)


def _part_of(site: Slice, alerts: list[Alert]) -> list[Alert]:
    """The site's own alerts. If the fault lies only there, also those that echo it."""
    (incident,) = incidents(alerts)
    is_only_there = incident.lead.lies_within(site) and not any(
        site.excludes(key) for alert in alerts for key in alert.slices
    )
    return alerts if is_only_there else [alert for alert in alerts if alert.lies_within(site)]
