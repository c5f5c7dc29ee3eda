"""The record of alerts in the store: each opens, goes on with its id, and ends."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import count

from sqlalchemy import Connection

from monitor.alerts.rules import RULES
from monitor.results.alerts import Alert
from monitor.results.slices import OVERALL, Slice
from monitor.store.alerts import load_alerts, log_event, save_alert

Step = tuple[Alert | None, Alert]  # an alert as it was stored, if it was, and as it becomes


def record_alerts(
    connection: Connection, model: str, judged: Sequence[Alert], as_of: datetime, today: date
) -> None:
    """Make the store agree with an assessment, keeping the id of every alert that goes on."""
    for was, alert in changes(model, load_alerts(connection, model), judged, as_of, today):
        save_alert(connection, model, alert, was)
        if was is None or alert.state == "firing" != was.state:
            log_event(connection, alert, as_of, "fired", alert.summary)
        if alert.state != "firing":
            log_event(connection, alert, as_of, alert.state)


def changes(
    model: str, known: Sequence[Alert], judged: Sequence[Alert], as_of: datetime, today: date
) -> list[Step]:
    """How the `known` alerts must change, to agree with the `judged` alerts."""
    stored, found = defaultdict(list), defaultdict(list)
    for alert in known:
        stored[_family(alert)].append(alert)
    for alert in judged:
        found[_family(alert)].append(alert)
    ids = {alert.id for alert in known}
    steps = [
        (was, alert if was else _opened(model, alert, ids, as_of))
        for key in sorted(stored.keys() | found.keys())
        for was, alert in _steps(stored[key], found[key], as_of, today)
    ]
    return list(_with_incident_ids(steps))


def _with_incident_ids(steps: Sequence[Step]) -> Iterator[Step]:
    """An incident keeps its id as it spreads, even when another alert comes to lead it."""
    firing = [(was, alert) for was, alert in steps if alert.state == "firing" and alert.incident]
    going_on = [(was, alert) for was, alert in firing if was and was.state == "firing"]
    # If two incidents merge, the first to page gives its id. If one splits, its lead keeps the id.
    going_on.sort(key=lambda step: (not step[0].lead, step[0].severity, step[0].opened_at))
    names: dict[str, str] = {}
    for stored, alert in going_on:
        if stored.incident and stored.incident not in names.values():
            names.setdefault(alert.incident, stored.incident)
    for _, alert in firing:
        if alert.lead and alert.incident not in names:
            # An incident is named after its lead, which may have named another that it has left.
            fresh = (f"i{alert.id[1:9]}{'' if n == 1 else n}" for n in count(1))
            names[alert.incident] = next(name for name in fresh if name not in names.values())
    seen = {
        (alert.incident, alert.severity): alert
        for was, alert in firing
        if alert.acknowledged_at and not (was and _is_seen_only_at_sites(was))
    }
    for was, alert in steps:
        if alert.state == "firing":
            # To acknowledge a page is to acknowledge the pages that join it, but a warning's
            # acknowledgement does not cover the page that follows.
            if (other := seen.get((alert.incident, alert.severity))) and not alert.acknowledged_at:
                alert = replace(alert, acknowledged_at=other.acknowledged_at, note=other.note)
            alert = replace(alert, incident=names.get(alert.incident, alert.incident))
        yield was, alert


def _is_seen_only_at_sites(alert: Alert) -> bool:
    """A site's reader cannot answer for the other sites that a fault reaches."""
    return {event.site is not None for event in alert.acknowledgements} == {True}


def stop_watching(connection: Connection, model: str, now: datetime) -> None:
    """End every alert of a model that will not be run again."""
    for alert in load_alerts(connection, model, firing_only=True):
        ended = alert.ended("unwatched", max(now.date(), alert.opened_window))
        save_alert(connection, model, replace(ended, resolved_at=now), alert)
        log_event(connection, ended, now, ended.state)


def _family(alert: Alert) -> tuple[str, Slice, str]:
    """What a stored alert and a judged alert must share, to be the same alert."""
    return (alert.rule, OVERALL, alert.topic) if RULES[alert.rule].wanders else alert.key


def _steps(
    known: Sequence[Alert], judged: Sequence[Alert], as_of: datetime, today: date
) -> Iterator[Step]:
    """Match one family's stored alerts to its judged alerts."""
    past = [a for a in judged if a.state != "firing"]
    # One that began and ended between two runs is history too, unless it was too old to be raised.
    unseen = (a for a in past if not any(_overlap(a, other) for other in known))
    yield from ((None, alert) for alert in unseen if alert.state != "expired")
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
        # It is no longer found: a wider alert has taken it in, or its data was mended.
        is_merged = any(a.state == "firing" and _shares_a_slice(a, was) for a in judged)
        ended, state = max(ends, default=(today, "resolved"))
        state = "superseded" if is_merged and state == "resolved" else state
        yield was, replace(was.ended(state, ended), resolved_at=as_of)


def _opened(model: str, alert: Alert, taken: set[str], as_of: datetime) -> Alert:
    """Give it the first id of its rule, slice and topic that is not yet `taken`."""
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
