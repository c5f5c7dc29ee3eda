"""What happened to a model on some dates, and what people did about it."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from monitor.alerts.rules import RULES
from monitor.config.model import Model
from monitor.results.alerts import Alert, incidents
from monitor.results.periods import Window
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.text import words
from monitor.text.alerts import ENDINGS, alert_title, rule_title, subject_of
from monitor.text.policy import policy_shift, switch_words


class Entry(NamedTuple):
    day: date
    kind: str
    mood: str
    text: str


def history(model: Model, snapshot: Snapshot, dates: Window) -> list[Entry]:
    """Whatever began or went on within the dates, oldest first."""
    found = [*_of_the_model(model, snapshot, dates), *_decisions(model, dates)]
    for incident in incidents(snapshot.alerts_within(dates)):
        found.append(_alert(model, incident.lead, len(incident.others)))
        # One acknowledgement can cover each alert of a fault.
        events = {(e.at, e.text): e for alert in incident.alerts for e in alert.acknowledgements}
        for event in events.values():
            by, note = f" by {event.name}" if event.name else "", event.text and f' "{event.text}"'
            day, text = event.at.astimezone(model.zone).date(), subject_of(incident.lead)
            found.append(Entry(day, "Acknowledged", "good", f"{text}, seen{by}.{note}"))
    return sorted(found, key=lambda entry: entry.day)


def _alert(model: Model, alert: Alert, others: int) -> Entry:
    kind, mood = ("Paged", "page") if alert.severity == "page" else ("Warning", "warning")
    found = words.long_day(alert.opened_at.astimezone(model.zone)) if alert.opened_at else None
    fate = "It is still firing."
    if alert.resolved_window:
        fate = f"{ENDINGS[alert.state]} as of {words.long_day(alert.resolved_window)}."
    text = words.sentences(
        f"{alert_title(alert)} {words.where(alert.slice)}"
        + (f", with {words.counted(others, 'related alert')}." if others else "."),
        found and f"Found on {found}.",
        fate,
    )
    return Entry(
        alert.opened_window,
        *(("Blind", "blind") if RULES[alert.rule].is_of_sight else (kind, mood)),
        text,
    )


def _of_the_model(model: Model, snapshot: Snapshot, dates: Window) -> Iterator[Entry]:
    for switch in snapshot.status.switches:
        if dates.start <= switch.day < dates.end:
            yield Entry(switch.day, "Version", "waiting", f"{switch_words(switch)}.")
    for change in model.changes:
        if dates.start <= change.date < dates.end:
            shift, reference = policy_shift(model, change.date, OVERALL), change.reference
            text = words.sentences(
                f"{change.note.rstrip('.')}.",
                shift and f"Flags went {shift}.",
                f"The reference became {words.dates(reference.start, reference.end)}."
                if reference
                else None,
            )
            yield Entry(change.date, "Change", "waiting", text)


def _decisions(model: Model, dates: Window) -> Iterator[Entry]:
    for one in model.accepted:
        if Window(one.date, one.until or date.max).overlaps(dates):
            what = f"{rule_title(one.rule)} {words.where(Slice(one.dimension, one.group))}"
            until = f", until {words.long_day(one.until)}" if one.until else ""
            yield Entry(one.date, "Accepted", "gap", f'{what}{until}. "{one.note}"')
    for silence in model.silences:
        days = Window(*silence.days(model.zone))
        if days.overlaps(dates):
            what = words.listing(silence.rules) if silence.rules else "All alerts"
            place = f" at {silence.site}" if silence.site else ""
            text = f'{what}{place}, {words.dates(*days)}. "{silence.note}"'
            yield Entry(days.start, "Silenced", "waiting", text)
