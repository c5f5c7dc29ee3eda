"""What happened to a model on some dates, and what people did about it."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from monitor.alerts.incidents.dates import exact_start
from monitor.alerts.lifecycle.episodes import Episode
from monitor.alerts.rules import RULES, WARNING_RULES
from monitor.config.model import Model
from monitor.results.alerts import Incident, incidents
from monitor.results.calendar import DAY
from monitor.results.counts import SCORE_FEATURE
from monitor.results.periods import Window
from monitor.results.review import ModelReview
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.text import words
from monitor.text.alerts import ENDINGS, rule_title, subject_of
from monitor.text.policy import policy_shift, switch_words


class Entry(NamedTuple):
    day: date
    kind: str
    mood: str
    text: str


def history(review: ModelReview, snapshot: Snapshot, faults: Iterable[Episode]) -> list[Entry]:
    """Whatever began or went on within the dates, oldest first."""
    model, dates = review.model, review.chosen.period.span
    found = [
        *(Entry(gap.start, "Blind", "blind", unwatched_text([gap])) for gap in review.unwatched),
        *_of_the_model(model, snapshot, dates),
        *_decisions(model, dates),
        *(_fault(model, episode) for episode in faults),
        *_acknowledgements(model, snapshot, dates),
    ]
    return sorted(found, key=lambda entry: entry.day)


def unwatched_text(gaps: Sequence[Window]) -> str:
    when = words.listing([f"from {words.dates(*gap)}" for gap in gaps])
    return f"No run succeeded {when}, so no fault could be found then."


def inputs_text(incident: Incident) -> str:
    """The inputs that went wrong in a fault. Each is named once, by the first rule to find it."""
    said: dict[str, str] = {}
    for rule in WARNING_RULES.values():
        found = (a for a in incident.others if a.rule == rule.name and a.topic != SCORE_FEATURE)
        for alert in sorted(found, key=lambda a: a.slice not in incident.places):
            if rule.broken_input:
                fault = f"had {rule.broken_input[0]} {words.where(alert.slice)}"
                said.setdefault(alert.topic, f"the input {' or '.join(alert.suspects)} {fault}")
    return words.listing(list(said.values()))


def _fault(model: Model, episode: Episode) -> Entry:
    lead, others = episode.incident.lead, len(episode.incident.others)
    zone, start, inputs = model.zone, episode.dates.start, inputs_text(episode.incident)
    found, told = (at and at.astimezone(zone).date() for at in (episode.found_at, episode.told_at))
    text = words.sentences(
        subject_of(lead, places=episode.incident.places)
        + (f", with {words.counted(others, 'related alert')}." if others else "."),
        f"It began {'on' if exact_start(lead) else 'about'} {words.long_day(start)}"
        + (f", and was found on {words.long_day(found)}." if found else "."),
        f"In the same fault, {inputs}." if inputs else None,
        _telling(episode, told if told != found else None),
        _fate(episode),
    )
    return Entry(start, *_kind(episode), text)


def _telling(episode: Episode, later: date | None) -> str | None:
    if episode.is_silenced:
        return "A silence kept it back, so no one was told."
    if episode.told_at is None:
        return "It had ended by then, so no one was told."
    if later is None:
        return None
    if episode.told_at != episode.incident.lead.opened_at:
        return f"A silence kept it back until {words.long_day(later)}."
    return f"It paged on {words.long_day(later)}." if episode.has_paged else None


def _fate(episode: Episode) -> str:
    state, end = episode.incident.lead.state, episode.dates.end
    if state != "firing":
        return ENDINGS[state] + (f" as of {words.long_day(end)}." if end < date.max else ".")
    if end < date.max:
        return f"It lasted to {words.long_day(end - DAY)}, and still spoils figures."
    return "It has not ended."


def _kind(episode: Episode) -> tuple[str, str]:
    """With its mood."""
    if RULES[episode.incident.lead.rule].is_of_sight:
        return "Blind", "blind"
    if episode.is_silenced:
        return "Held back", "warning"
    if episode.incident.pages:
        return "Paged" if episode.has_paged else "Found later", "page"
    return "Warning", "warning"


def _acknowledgements(model: Model, snapshot: Snapshot, dates: Window) -> Iterator[Entry]:
    for incident in incidents(snapshot.alerts):
        # One acknowledgement can cover each alert of a fault.
        events = {(e.at, e.text): e for alert in incident.alerts for e in alert.acknowledgements}
        for event in events.values():
            by, note = f" by {event.who}" if event.who else "", event.text and f' "{event.text}"'
            day, text = event.at.astimezone(model.zone).date(), subject_of(incident.lead)
            if dates.start <= day < dates.end:
                yield Entry(day, "Acknowledged", "good", f"{text}, seen{by}.{note}")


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
