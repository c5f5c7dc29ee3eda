"""Alerts, their changes of state, and what people have been told of them."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from monitor.results.alerts import Alert, AlertEvent, by_urgency
from monitor.results.figures import Figures
from monitor.store.encoding import from_json, to_json
from monitor.store.rows import from_row, to_row
from monitor.store.tables import alert_events, alerts, announced

_IS_OPEN = alerts.c.state.in_(("firing", "silenced"))
_Reach = dict[AlertEvent, set[str]]  # each acknowledgement, and the alerts that it was made on


def load_alerts(connection: sa.Connection, model: str, firing_only: bool = False) -> list[Alert]:
    """Most urgent first."""
    query = sa.select(alerts).where(alerts.c.model == model)
    if firing_only:
        query = query.where(_IS_OPEN)
    acknowledged = _acknowledgements(connection, model)
    found = [
        from_row(
            Alert,
            row,
            state="firing" if row.state == "silenced" else row.state,
            silenced=row.state == "silenced",
            figures=row.figures and from_json(Figures, row.figures),  # type: ignore[arg-type]
            acknowledgements=_of_alert(acknowledged[row.incident or row.id], row.id),
        )
        for row in connection.execute(query)
    ]
    return by_urgency(found)


def _acknowledgements(connection: sa.Connection, model: str) -> dict[str, _Reach]:
    """By incident, oldest first. An alert that is in no incident has them under its own id."""
    query = sa.select(alert_events, alerts.c.incident).join(alerts).order_by(alert_events.c.id)
    found: dict[str, _Reach] = defaultdict(lambda: defaultdict(set))
    for row in connection.execute(
        query.where(alerts.c.model == model, alert_events.c.event == "acknowledged")
    ):
        found[row.incident or row.alert_id][_event(row)].add(row.alert_id)
    return found


def _of_alert(of_incident: _Reach, alert_id: str) -> tuple[AlertEvent, ...]:
    """An acknowledgement is of the whole incident, unless it was made for one site."""
    return tuple(e for e, ids in of_incident.items() if e.site is None or alert_id in ids)


def load_history_of(connection: sa.Connection, alert_id: str) -> list[AlertEvent]:
    query = sa.select(alert_events).filter_by(alert_id=alert_id).order_by(alert_events.c.id)
    return [_event(row) for row in connection.execute(query)]


def _event(row: sa.Row[Any]) -> AlertEvent:
    return AlertEvent(row.happened_at, row.event, row.text, row.name, row.verified, row.site)


def newest_event(connection: sa.Connection) -> int | None:
    """Its number, which grows whenever an alert of any model fires, ends or is acknowledged."""
    number: int | None = connection.scalar(sa.select(sa.func.max(alert_events.c.id)))
    return number


def model_of_alert(connection: sa.Connection, alert_id: str) -> str | None:
    model: str | None = connection.scalar(sa.select(alerts.c.model).where(alerts.c.id == alert_id))
    return model


def models_with_open_alerts(connection: sa.Connection) -> set[str]:
    """An alert is open while it fires, and until the people who were told of it hear of its end."""
    is_open = _IS_OPEN | alerts.c.covered_by.is_not(None)
    return set(connection.scalars(sa.select(alerts.c.model).where(is_open).distinct()))


def save_alert(connection: sa.Connection, model: str, alert: Alert, was: Alert | None) -> None:
    """Only what differs is written, so a run cannot undo an acknowledgement made meanwhile."""
    row = _row(model, alert)
    if was is None:
        connection.execute(alerts.insert().values(row))
    elif changed := dict(row.items() - _row(model, was).items()):
        connection.execute(alerts.update().where(alerts.c.id == alert.id).values(changed))


def _row(model: str, alert: Alert) -> dict[str, Any]:
    figures = alert.figures and to_json(type(alert.figures), alert.figures)
    return to_row(alerts, alert, model=model, figures=figures, state=alert.shown_state)


def hold_alert(connection: sa.Connection, alert_id: str) -> None:
    """Until this transaction ends, another that asks for the same alert waits."""
    connection.execute(sa.select(alerts.c.id).where(alerts.c.id == alert_id).with_for_update())


def log_event(
    connection: sa.Connection,
    alert: Alert,
    at: datetime,
    event: str,
    text: str = "",
    **by: str | bool | None,
) -> None:
    """`by` takes the fields of `AlertEvent` that say who acknowledged."""
    connection.execute(
        alert_events.insert().values(
            alert_id=alert.id, happened_at=at, event=event, text=text, **by
        )
    )


def announce_once(connection: sa.Connection, model: str, subject: str, now: datetime) -> bool:
    """Puts it on record that people are told of `subject`. False if they already were."""
    if connection.scalar(sa.select(announced).filter_by(model=model, subject=subject)):
        return False
    connection.execute(announced.insert().values(model=model, subject=subject, announced_at=now))
    return True


def load_announced(connection: sa.Connection, model: str) -> set[str]:
    return set(connection.scalars(sa.select(announced.c.subject).filter_by(model=model)))


def forget_announced(connection: sa.Connection, model: str, subjects: Collection[str]) -> None:
    connection.execute(
        announced.delete().filter_by(model=model).where(announced.c.subject.in_(subjects))
    )
