"""What people have yet to be told: a new incident, its spread to more places, and its end."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from monitor.alerts.lifecycle.silences import is_silenced, silence_of
from monitor.alerts.rules import RULES
from monitor.config.model import Model
from monitor.results.alerts import Alert, Incident, incidents
from monitor.results.fingerprint import fingerprint
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus, NewSlice, StandingGap
from monitor.store.alerts import (
    announce_once,
    forget_announced,
    load_alerts,
    load_announced,
    save_alert,
)


class Spread(NamedTuple):
    """An incident that people know of has reached more places."""

    incident: Incident
    places: Sequence[Slice]
    told_by: str  # the alert whose message first told of it


@dataclass(frozen=True)
class News:
    incidents: Sequence[Incident]
    ended: Sequence[Alert]
    gaps: Sequence[StandingGap]
    new_slices: Sequence[NewSlice]
    spread: Sequence[Spread] = ()


def take_news(
    connection: Connection, model: Model, status: MonitorStatus, as_of: datetime, now: datetime
) -> News:
    """What is new for the model's own channels. From here on it counts as told. What is silenced
    waits.
    """
    alerts = {alert.id: alert for alert in load_alerts(connection, model.name)}
    new, covering = _cover(alerts)
    covering |= {
        a.id: a.covered_by for a in alerts.values() if a.covered_by and _waits(model, as_of, a)
    }
    for alert in alerts.values():
        save_alert(connection, model.name, replace(alert, covered_by=covering.get(alert.id)), alert)
    ended = {a.covered_by for a in alerts.values() if a.covered_by} - set(covering.values())

    def is_new(kind: str, rule: str | None, key: Slice) -> bool:
        subject = f"{kind} {fingerprint(*filter(None, [rule]), *key)}"
        is_quiet = silence_of(model, as_of, rule, key)
        return not is_quiet and announce_once(connection, model.name, subject, now)

    return News(
        new,
        [alerts[key] for key in sorted(ended) if alerts[key].state != "firing"],
        # A gap stays on record, so a revision which moves it across the line is not news again.
        [g for g in status.standing_gaps if not g.accepted and is_new("gap", g.rule, g.slice)],
        [n for n in status.new_slices if is_new("new", None, n.slice)],
        list(_spread(connection, model, alerts.values(), covering, now)),
    )


def take_site_news(
    connection: Connection, model: Model, channel: str, site: Slice, as_of: datetime, now: datetime
) -> News:
    """A site's channel hears of the site's own alerts, even where the whole model's lead them."""
    told = load_announced(connection, model.name)
    ours = [own for alert in load_alerts(connection, model.name) if (own := _at(site, alert))]
    ours = [alert for alert in ours if not _waits(model, as_of, alert)]

    def record(alert: Alert, role: str = "part") -> str:
        return _told_site(channel, alert, role)

    new = []
    for incident in _by_severity(ours):
        if told.isdisjoint(map(record, incident.alerts)):
            new.append(Incident(incident.lead))
            announce_once(connection, model.name, record(incident.lead, "lead"), now)
        for alert in incident.alerts:
            announce_once(connection, model.name, record(alert), now)
    return News(new, take_site_endings(connection, model.name, channel, ours), (), ())


def _at(site: Slice, alert: Alert) -> Alert | None:
    """One input's warning can stand for several sites, and its figures are of the worst one."""
    if site.contains(alert.slice):
        return alert
    if site not in Incident(alert).places:
        return None
    summary = f"{RULES[alert.rule].title} at {site.group}, as at another site: {alert.topic}."
    return replace(alert, slice=site, summary=summary, figures=None)


def take_site_endings(
    connection: Connection, model: str, channel: str, alerts: Iterable[Alert]
) -> list[Alert]:
    """Those of the alerts that have ended, and that led a message to this site's channel."""
    told = load_announced(connection, model)
    over = [a for a in alerts if a.state != "firing" and _told_site(channel, a, "part") in told]
    records = [_told_site(channel, alert, role) for alert in over for role in ("part", "lead")]
    forget_announced(connection, model, records)
    return [alert for alert in over if _told_site(channel, alert, "lead") in told]


def _told_site(channel: str, alert: Alert, role: str) -> str:
    return f"site {fingerprint(channel, alert.id, role)}"


def note_opened(
    connection: Connection, model: str, channel: str, alert: Alert, now: datetime
) -> None:
    """Record that a channel was told of an alert, so that it is certain to be told of the end."""
    announce_once(connection, model, _opened(channel, alert), now)


def take_endings(
    connection: Connection, model: str, channel: str, over: Iterable[Alert]
) -> list[Alert]:
    """Those of the alerts that this channel has open. From here on they count as closed."""
    on_record = load_announced(connection, model)
    endings = [alert for alert in over if _opened(channel, alert) in on_record]
    forget_announced(connection, model, [_opened(channel, alert) for alert in endings])
    return endings


def alerts_that_are_over(connection: Connection, model: Model, as_of: datetime) -> list[Alert]:
    """Those that have ended, unless they are silenced or their message covers one that fires."""
    alerts = load_alerts(connection, model.name)
    covering = {alert.covered_by for alert in alerts if alert.state == "firing"}
    ended = (alert for alert in alerts if alert.state != "firing" and alert.id not in covering)
    return [alert for alert in ended if not _waits(model, as_of, alert)]


def take_last_news(connection: Connection, model: str) -> tuple[list[Alert], list[Alert]]:
    """For a model whose alerts have all ended: every alert, and those whose end is still untold."""
    alerts = load_alerts(connection, model)
    covering = {alert.covered_by for alert in alerts}
    for alert in alerts:
        save_alert(connection, model, replace(alert, covered_by=None), alert)
    return alerts, [alert for alert in alerts if alert.id in covering]


def _opened(channel: str, alert: Alert) -> str:
    return f"open {fingerprint(channel, alert.id)}"


def _waits(model: Model, as_of: datetime, alert: Alert) -> bool:
    return alert.silenced if alert.state == "firing" else is_silenced(model, as_of, alert)


def _by_severity(alerts: Iterable[Alert]) -> list[Incident]:
    """Warnings are told by themselves, since they come before their page, and to other people."""
    firing = [alert for alert in alerts if alert.shown_state == "firing"]
    firing.sort(key=lambda alert: list(RULES).index(alert.rule))
    return [i for s in ("page", "warning") for i in incidents(a for a in firing if a.severity == s)]


def _cover(alerts: Mapping[str, Alert]) -> tuple[list[Incident], dict[str, str]]:
    """The incidents that no message covers yet, and whose message covers each firing alert."""
    new: list[Incident] = []
    covering: dict[str, str] = {}
    for incident in _by_severity(alerts.values()):
        lead = incident.lead
        told = [alert for alert in incident.alerts if alert.covered_by == alert.id]
        earlier = [a.covered_by for a in incident.alerts if a.covered_by in alerts]
        # The alert that told of a fault may have ended, while the rest of the fault goes on.
        ended = [one for one in earlier if one and alerts[one].state != "firing"]
        cover = told[0].id if told else ended[0] if ended else lead.id
        new += [] if told or ended else [incident]
        covering |= {alert.id: alert.id if alert in told else cover for alert in incident.alerts}
    return new, covering


def _spread(
    connection: Connection,
    model: Model,
    alerts: Iterable[Alert],
    covering: Mapping[str, str],
    now: datetime,
) -> Iterator[Spread]:
    """Each site that an incident has newly reached. One that is everywhere cannot spread."""
    on_record = load_announced(connection, model.name)
    for incident in _by_severity(alerts):
        told_by = covering[incident.lead.id]
        messages = {covering[alert.id] for alert in incident.alerts}
        known = {
            s.split()[-1] for s in on_record if s.split()[:2] in (["place", m] for m in messages)
        }
        places = [key for key in incident.places if key == OVERALL or key.dimension == "site"]
        for key in incident.places:
            announce_once(connection, model.name, f"place {told_by} {fingerprint(*key)}", now)
        reached = [key for key in places if fingerprint(*key) not in known]
        if reached and known and fingerprint(*OVERALL) not in known:
            yield Spread(incident, reached, told_by)
