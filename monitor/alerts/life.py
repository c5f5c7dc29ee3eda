"""An alert's life: it opens, goes on, is acknowledged and ends."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import count

from sqlalchemy import Connection

from monitor.alerts.rules import RULES
from monitor.errors import InputError
from monitor.results.alerts import Alert, Incident, incidents
from monitor.results.slices import OVERALL, Slice
from monitor.store.alerts import load_alerts, log_event, model_of_alert, save_alert


def record_alerts(
    connection: Connection, model: str, judged: Sequence[Alert], as_of: datetime, today: date
) -> None:
    """Make the store agree with a judgement, keeping the id of every alert that goes on."""
    stored, verdicts = defaultdict(list), defaultdict(list)
    known = load_alerts(connection, model)
    for alert in known:
        stored[_family(alert)].append(alert)
    for alert in judged:
        verdicts[_family(alert)].append(alert)
    ids = {alert.id for alert in known}
    steps = [
        (was, alert if was else _opened(model, alert, ids, as_of))
        for key in sorted(stored.keys() | verdicts.keys())
        for was, alert in _steps(stored[key], verdicts[key], as_of, today)
    ]
    # An incident is named after its lead, whose id is new each time that it fires.
    names = {a.incident: f"i{a.id[1:9]}" for _, a in steps if a.state == "firing" and a.lead}
    for was, alert in steps:
        if alert.state == "firing" and alert.incident:
            alert = replace(alert, incident=names.get(alert.incident, alert.incident))
        save_alert(connection, model, alert, was)
        if was is None or alert.state == "firing" != was.state:
            log_event(connection, alert, as_of, "fired", alert.summary)
        if alert.state != "firing":
            log_event(connection, alert, as_of, alert.state)


def stop_watching(connection: Connection, model: str, now: datetime) -> None:
    """End every alert of a model that will not be run again."""
    for alert in load_alerts(connection, model, firing_only=True):
        ended = alert.ended("unwatched", max(now.date(), alert.opened_window))
        save_alert(connection, model, replace(ended, resolved_at=now), alert)
        log_event(connection, ended, now, ended.state)


def _family(alert: Alert) -> tuple[str, Slice, str]:
    return (alert.rule, OVERALL, alert.topic) if RULES[alert.rule].wanders else alert.key


def _steps(
    known: Sequence[Alert], judged: Sequence[Alert], as_of: datetime, today: date
) -> Iterator[tuple[Alert | None, Alert]]:
    """For one family: each alert that changes, as it was and as it becomes."""
    past = [a for a in judged if a.state != "firing"]
    # One that began and ended between two runs is history too.
    yield from ((None, a) for a in past if not any(_overlap(a, other) for other in known))
    free, places = list(known), {alert.slice for alert in known if alert.state == "firing"}
    for now in sorted(
        (a for a in judged if a.state == "firing"), key=lambda a: a.slice not in places
    ):
        # A correction can show that an alert never ended.
        same = [
            a
            for a in free
            if _shares_a_slice(a, now) and (a.state == "firing" or _overlap(a, now, touching=False))
        ]
        if was := min(same, key=lambda a: (a.state, a.slice != now.slice), default=None):
            free.remove(was)
        yield was, _carried_on(was, now) if was else now
    for was in (alert for alert in free if alert.state == "firing"):
        ends = [(a.resolved_window or today, a.state) for a in past if _overlap(a, was)]
        ended, state = max(ends, default=(today, "resolved"))
        yield was, replace(was.ended(state, ended), resolved_at=as_of)


def _opened(model: str, alert: Alert, taken: set[str], as_of: datetime) -> Alert:
    """With the first id of its rule, slice and topic that is not yet `taken`."""
    names = ("\0".join((model, alert.rule, *alert.slice, alert.topic, str(n))) for n in count(1))
    # The letter keeps spreadsheets from reading an id such as 12e45678 as a number.
    ids = ("a" + hashlib.blake2b(name.encode(), digest_size=5).hexdigest() for name in names)
    taken.add(alert_id := next(one for one in ids if one not in taken))
    resolved_at = None if alert.state == "firing" else as_of
    return replace(alert, id=alert_id, opened_at=as_of, resolved_at=resolved_at)


def _shares_a_slice(one: Alert, other: Alert) -> bool:
    return one.covers(other.slice) or other.covers(one.slice)


def _carried_on(was: Alert, now: Alert) -> Alert:
    kept = ["id", "opened_at", "note", "covered_by"]
    # When an acceptance ends, no one has yet seen that the problem is back.
    kept += [] if was.state == "accepted" else ["acknowledged_at"]
    return replace(now, **{name: getattr(was, name) for name in kept})


def _overlap(one: Alert, other: Alert, touching: bool = True) -> bool:
    end = min(one.resolved_window or date.max, other.resolved_window or date.max)
    start = max(one.opened_window, other.opened_window)
    return _shares_a_slice(one, other) and (start < end or (touching and start == end))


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
    """Acknowledge an alert and, if it leads an incident, the rest of it. Returns how many."""
    model, incident = find_incident(connection, alert_id)
    chosen = incident.alerts
    for alert in chosen:
        save_alert(
            connection,
            model,
            replace(alert, acknowledged_at=now, note=note or alert.note or ""),
            alert,
        )
        log_event(connection, alert, now, "acknowledged", note, name)
    return len(chosen)
