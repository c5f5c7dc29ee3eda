"""Alerts, their changes of state, and what people have been told of them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from monitor.errors import InputError
from monitor.results.judgement import Alert
from monitor.results.slices import OVERALL, Slice
from monitor.store.derived import slice_columns
from monitor.store.tables import alert_events, alerts, announced

_SAME_NAME = (
    "id",
    "rule",
    "topic",
    "severity",
    "state",
    "opened_window",
    "resolved_window",
    "summary",
    "early",
    "incident",
    "opened_at",
    "resolved_at",
    "acknowledged_at",
    "note",
)


@dataclass(frozen=True)
class AlertEvent:
    happened_at: datetime
    event: str  # fired, resolved or acknowledged
    text: str


def load_alerts(connection: sa.Connection, model: str, firing_only: bool = False) -> list[Alert]:
    """Firing first, pages before warnings, then the most recent, each lead before its incident."""
    query = sa.select(alerts).where(alerts.c.model == model)
    if firing_only:
        query = query.where(alerts.c.state == "firing")
    found = [
        Alert(
            slice=Slice(row.dimension, row.group_name),
            lead=row.is_lead,
            **{name: getattr(row, name) for name in _SAME_NAME},
        )
        for row in connection.execute(query)
    ]
    return sorted(
        found,
        key=lambda a: (
            a.state, a.severity, not a.lead, -a.opened_window.toordinal(), a.slice != OVERALL, a.key
        ),
    )  # fmt: skip


def save_alerts(
    connection: sa.Connection, model: str, judged: Sequence[Alert], as_of: datetime, today: date
) -> None:
    """Make the store agree with a judgement, keeping the id of every alert that goes on."""
    stored, verdicts = defaultdict(list), defaultdict(list)
    for alert in load_alerts(connection, model):
        stored[alert.key].append(alert)
    for alert in judged:
        verdicts[alert.key].append(alert)

    for key in sorted(stored.keys() | verdicts.keys()):
        _reconcile(connection, model, stored[key], verdicts[key], as_of, today)


def _reconcile(
    connection: sa.Connection,
    model: str,
    known: Sequence[Alert],
    judged: Sequence[Alert],
    as_of: datetime,
    today: date,
) -> None:
    was_firing = next((a for a in known if a.state == "firing"), None)
    now_firing = next((a for a in judged if a.state == "firing"), None)
    past = [a for a in judged if a.state == "resolved"]
    # An episode that began and ended between two runs is history too.
    new = [a for a in past if not any(_overlap(a, other) for other in known)]

    if was_firing and now_firing:
        _update(connection, was_firing, **_judged_columns(now_firing))
    elif was_firing:
        endings = (a.resolved_window for a in past if _overlap(a, was_firing))
        ended = max(filter(None, endings), default=today)
        if was_firing.opened_at and as_of < was_firing.opened_at:
            ended = was_firing.opened_window - timedelta(days=1)  # see `has_happened`
        _update(connection, was_firing, state="resolved", resolved_window=ended, resolved_at=as_of)
        _log(connection, was_firing.id, as_of, "resolved", "")
    elif now_firing:
        # A correction, or the return from a look back, can show that an alert never ended.
        same = (a for a in known if not has_happened(a) or _overlap(a, now_firing, touching=False))
        if before := next(same, None):
            reopened = {"state": "firing", "resolved_window": None, "resolved_at": None}
            _update(connection, before, **reopened, **_judged_columns(now_firing))
            _log(connection, before.id, as_of, "fired", now_firing.summary)
        else:
            new.append(now_firing)
    for number, alert in enumerate(new, start=len(known) + 1):
        _insert(connection, model, alert, number, as_of)


def has_happened(alert: Alert) -> bool:
    """A run as of a time before an alert sets it aside, by ending it before it opens."""
    return (alert.resolved_window or date.max) >= alert.opened_window


def _overlap(one: Alert, other: Alert, touching: bool = True) -> bool:
    ends = (one.resolved_window or date.max, other.resolved_window or date.max)
    start = max(one.opened_window, other.opened_window)
    return start < min(ends) or (touching and start == min(ends))


def _judged_columns(alert: Alert) -> dict[str, Any]:
    names = ("opened_window", "summary", "early", "incident")
    return {"is_lead": alert.lead} | {name: getattr(alert, name) for name in names}


def _insert(connection: sa.Connection, model: str, alert: Alert, number: int, at: datetime) -> None:
    identity = "\0".join((model, alert.rule, *alert.slice, alert.topic, str(number)))
    # The letter keeps spreadsheets from reading an id such as 12e45678 as a number.
    alert_id = "a" + hashlib.blake2b(identity.encode(), digest_size=5).hexdigest()
    connection.execute(
        alerts.insert().values(
            id=alert_id,
            model=model,
            rule=alert.rule,
            topic=alert.topic,
            severity=alert.severity,
            state=alert.state,
            resolved_window=alert.resolved_window,
            opened_at=at,
            resolved_at=at if alert.state == "resolved" else None,
            **slice_columns(alert.slice),
            **_judged_columns(alert),
        )
    )
    _log(connection, alert_id, at, "fired", alert.summary)
    if alert.state == "resolved":
        _log(connection, alert_id, at, "resolved", "")


def _update(connection: sa.Connection, alert: Alert, **columns: Any) -> None:
    connection.execute(alerts.update().where(alerts.c.id == alert.id).values(columns))


def _log(connection: sa.Connection, alert_id: str, at: datetime, event: str, text: str) -> None:
    connection.execute(
        alert_events.insert().values(alert_id=alert_id, happened_at=at, event=event, text=text)
    )


def load_events(connection: sa.Connection, alert_id: str) -> list[AlertEvent]:
    c = alert_events.c
    query = sa.select(c.happened_at, c.event, c.text).where(c.alert_id == alert_id).order_by(c.id)
    return [AlertEvent(*row) for row in connection.execute(query)]


def acknowledge(connection: sa.Connection, alert_id: str, note: str, now: datetime) -> int:
    """Acknowledge an alert and, if it leads an incident, the rest of it. Returns how many."""
    c = alerts.c
    row = connection.execute(sa.select(alerts).where(c.id == alert_id)).first()
    if row is None:
        raise InputError(f'There is no alert "{alert_id}". `riskwatch alerts` lists them.')
    which = c.id == alert_id
    if row.is_lead and row.incident and row.state == "firing":
        which |= (c.model == row.model) & (c.incident == row.incident) & (c.state == "firing")
    update = alerts.update().where(which).values(acknowledged_at=now, note=note)
    ids = connection.scalars(update.returning(c.id)).all()
    for one in ids:
        _log(connection, one, now, "acknowledged", note)
    return len(ids)


def load_announced(connection: sa.Connection, model: str) -> set[str]:
    return set(connection.scalars(sa.select(announced.c.subject).where(announced.c.model == model)))


def save_announced(
    connection: sa.Connection, model: str, subjects: Collection[str], now: datetime
) -> None:
    before = load_announced(connection, model)
    over = announced.c.subject.in_(before - set(subjects))
    connection.execute(announced.delete().where(announced.c.model == model, over))
    for subject in set(subjects) - before:
        connection.execute(
            announced.insert().values(model=model, subject=subject, announced_at=now)
        )
