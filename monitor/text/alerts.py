"""Alerts in words: their titles, and a paragraph that a clinical lead can read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from monitor.alerts.counts.series import GONE_AFTER
from monitor.alerts.rules import RULES, grew_from
from monitor.alerts.rules.declaration import BlindnessRule
from monitor.config.model import Model
from monitor.config.timeline import SilentPeriod
from monitor.results.alerts import Alert, AlertEvent, Incident
from monitor.results.figures import Silence
from monitor.results.slices import OVERALL, Slice
from monitor.text import words
from monitor.text.policy import change_text, switch_sentences
from monitor.text.words import (
    listing,
    long_day,
    sentences,
    where,
)

BLIND_PREFIX = "Cannot tell: "
_MOST_PLACES = 5  # whose own figures one message gives, besides the lead's
ENDINGS = {
    "resolved": "Resolved",
    "accepted": "Accepted",
    "unwatched": "No longer watched",
    "superseded": "Superseded",
    "expired": "Expired",
}
_WHY_IT_ENDED = {
    "resolved": "has resolved.",
    "accepted": "is accepted, and not mended.",
    "unwatched": f"is closed, because its site or group has had no prediction for "
    f"{GONE_AFTER.days} days, or the config no longer watches it. Nothing shows that its fault was "
    "mended.",
    "superseded": "is closed, and not mended: another alert, a new reference, a new policy or the "
    "season now accounts for it.",
    "expired": "is closed, and not mended: the labels are still missing, but from windows that are "
    "too old to bear on today's figures.",
}


def rule_title(rule: str, topic: str = "") -> str:
    title = RULES[rule].title
    if topic and RULES[rule].by_input:
        return f"{title} in {words.feature_name(topic)}"
    return f"{title} ({topic})" if topic else title


def alert_title(alert: Alert) -> str:
    if warning := grew_from(alert):
        return f"{BLIND_PREFIX}{words.lower_first(warning.title)}"
    if isinstance(alert.figures, Silence) and alert.figures.resumed:
        return "Labels have a gap"
    title = rule_title(alert.rule, " or ".join(alert.suspects))
    return f"Outcomes are missing, or {words.lower_first(title)}" if alert.is_suspect else title


def place_of(alert: Alert, key: Slice | None = None) -> str:
    """Give the `key` to speak of that slice, where the alert stands for it among others."""
    return where(alert.slice if key is None or alert.slice.is_pocket else key)


def is_of_runs(alert: Alert) -> bool:
    """Whether it says that riskwatch itself is failing."""
    rule = RULES[alert.rule]
    return isinstance(rule, BlindnessRule) and not rule.escalates


def subject_of(alert: Alert, *others: Alert, places: Sequence[Slice] = ()) -> str:
    rule, more = RULES[alert.rule], f", and {len(others)} more" if others else ""
    inputs = " or ".join(name.strip("()") for name in alert.suspects)
    title = f"{rule.title} ({inputs})" if rule.by_input else alert_title(alert)
    named = listing([place_of(alert, key) for key in places or [alert.slice]], 3)
    return f"{title}{'' if is_of_runs(alert) else f' {named}'}{more}"


def related_lines(incident: Incident) -> list[str]:
    """What a message says of the other alerts of its fault."""
    lead, others = incident.lead, defaultdict(list)
    # A fault that has spread has its own figures in each place.
    places = [a for a in incident.others if a.rule == lead.rule and a.slice in incident.places]
    quoted = places[:_MOST_PLACES]
    for alert in incident.others:
        if (alert.rule, alert.slice) != (lead.topic, lead.slice) and alert not in quoted:
            others[RULES[alert.rule].title.lower()].append(alert.slice.in_words())
    also = [f"{rule} ({listing(list(dict.fromkeys(at)), 6)})" for rule, at in others.items()]
    lines = [alert.summary for alert in quoted if alert.summary]
    return lines + ([f"Probably the same fault: {'; '.join(also)}."] if also else [])


def ending_text(alert: Alert) -> str:
    return f"Alert {alert.id} {_WHY_IT_ENDED[alert.state]} It had said: {alert.summary}"


def summary(model: Model, alert: Alert) -> str:
    return sentences(*alert_sentences(model, alert))


def alert_sentences(model: Model, alert: Alert) -> list[str]:
    """All that there is to say of it, one point at a time."""
    figures = alert.figures
    if figures is None:
        return [alert.summary] if alert.summary else []
    changes = (change_text(model, alert, day, note) for day, note in figures.changes)
    said = RULES[alert.rule].says(model, alert)
    return [one for one in (*said, *switch_sentences(alert, figures.switches), *changes) if one]


def evidence_text(model: Model, cause: Alert) -> str:
    """Without the changes, which the page that it stands under has given."""
    figures = cause.figures and replace(cause.figures, changes=(), switches=())
    return summary(model, replace(cause, figures=figures))


def acknowledgement_text(model: Model, event: AlertEvent) -> str:
    by, day = f" by {event.who}" if event.who else "", event.at.astimezone(model.zone)
    return f"Acknowledged{by} on {long_day(day)}, {day:%H:%M}" + (
        f": {event.text}" if event.text else ""
    )


def silence_text(model: Model, silence: SilentPeriod) -> str:
    end = silence.moments(model.zone)[1]
    what = listing(silence.rules) if silence.rules else "alerts"
    place = f" at {silence.site}" if silence.site else ""
    return f"Silenced until {long_day(end)}, {end:%H:%M}: {what}{place}"


def silence_notes(model: Model, as_of: datetime, key: Slice = OVERALL) -> list[str]:
    """The silences in force. A slice's page leaves out their notes, which may be of other sites."""
    return [
        silence_text(model, silence) + (f'. "{silence.note}"' if key == OVERALL else ".")
        for silence in model.silences
        if silence.site is None or not Slice("site", silence.site).excludes(key)
        if silence.moments(model.zone)[0] <= as_of < silence.moments(model.zone)[1]
    ]
