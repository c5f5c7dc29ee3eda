"""Finding an alert by the id that a person gives, and acknowledging its incident."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from monitor.errors import InputError
from monitor.results.alerts import Incident, incidents
from monitor.store.alerts import load_alerts, log_event, model_of_alert, save_alert


def find_incident(connection: Connection, alert_id: str) -> tuple[str, Incident]:
    """Its model, and the incident that an alert leads, or else that alert alone."""
    model = model_of_alert(connection, alert_id)
    if model is None:
        raise InputError(f'There is no alert "{alert_id}". `riskwatch alerts` lists them.')
    alerts = load_alerts(connection, model)
    every = [*incidents(a for a in alerts if a.state == "firing"), *map(Incident, alerts)]
    return model, next(incident for incident in every if incident.lead.id == alert_id)


def acknowledge(
    connection: Connection, alert_id: str, note: str, now: datetime, name: str | None = None
) -> int:
    """Acknowledge the whole incident of any of its alerts. Returns how many alerts that covers."""
    model, incident = find_incident(connection, alert_id)
    named = incident.lead
    firing = load_alerts(connection, model, firing_only=True)
    others = [
        a for a in firing if named.incident and a.incident == named.incident and a.id != alert_id
    ]
    for alert in (named, *others):
        seen = replace(alert, acknowledged_at=now, note=note or alert.note or "")
        save_alert(connection, model, seen, alert)
        log_event(connection, alert, now, "acknowledged", note, name)
    return 1 + len(others)
