"""An alert as people read it: a lead that takes ten seconds, its evidence, and what to do."""

from dataclasses import dataclass
from datetime import date

from monitor.alerts.incidents.dates import fault_dates
from monitor.alerts.rules import PAGING_RULES, RULES, grew_from
from monitor.alerts.rules.declaration import FeedRule
from monitor.config.model import Model
from monitor.results.alerts import Alert, incidents
from monitor.results.calendar import Calendar
from monitor.results.figures import Blindness, Harm, Loss, Silence
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.text import words
from monitor.text.advice import steps_for_alert
from monitor.text.alerts import alert_sentences, subject_of
from monitor.text.meanwhile import Caution, meanwhile
from monitor.text.words import about, long_day, plural, sentences


@dataclass(frozen=True)
class Briefing:
    title: str  # what, and where
    lead: str  # since when, and how many patients
    evidence: tuple[str, ...]
    clinicians: str | None  # their step for the meantime. None once the alert has ended
    team: tuple[str, ...]  # commands stand between backticks


def briefing(
    model: Model, snapshot: Snapshot, alert: Alert, focus: Slice | None = None
) -> Briefing:
    """With `focus`, no other slice is named. Give the alert as that slice's reader may see it."""
    said = alert_sentences(model, alert)
    lead = _lead(model, snapshot, alert, said)
    evidence = tuple(sentence for sentence in said if sentence not in lead)
    if alert.state != "firing":
        return Briefing(subject_of(alert), sentences(*lead), evidence, None, ())
    key = alert.slice if focus and focus.contains(alert.slice) else focus or OVERALL
    return Briefing(
        subject_of(alert),
        sentences(*lead),
        evidence,
        meanwhile(model, _cautions(snapshot, alert, key)),
        tuple(steps_for_alert(model, snapshot, alert, key)),
    )


def _cautions(snapshot: Snapshot, alert: Alert, key: Slice) -> list[Caution]:
    """Its own, and those of the pages of its fault, in the places that the reader may know of."""
    (incident,) = incidents(snapshot.incident_of(alert).alerts)
    pages = [one for one in incident.alerts if one.rule in PAGING_RULES and key.contains(one.slice)]
    placed = [page for page in pages if key != OVERALL or page.slice in incident.places]
    return [Caution.of(one) for one in placed or [alert]]


def _lead(model: Model, snapshot: Snapshot, alert: Alert, said: list[str]) -> list[str]:
    rule, figures = grew_from(alert) or RULES[alert.rule], alert.figures
    toll = rule.toll(model, alert) if figures else None
    if isinstance(figures, Harm):
        doubt = said[:1] if figures.suspect_labels else []
        count = toll or _events(model, alert, figures) or _scored(model, snapshot, alert)
        if alert.slice.is_pocket and not count:  # on one slice's own page
            count = (
                "Its figures take in other patients too, so they are in the whole model's report."
            )
        return [*filter(None, [_course(model, alert), count]), *doubt]
    feed = figures.feed if isinstance(figures, Blindness) else figures
    if isinstance(rule, FeedRule) and isinstance(feed, Silence | Loss):
        return rule.tells(model, alert.slice, feed)[:2]
    if rule.is_of_sight or not figures:
        return said[:1] or [_course(model, alert)]
    return [
        *filter(None, [*said[:1], _course(model, alert), toll or _scored(model, snapshot, alert)])
    ]


def _course(model: Model, alert: Alert) -> str:
    start, end = fault_dates(alert, Calendar.of(model))
    began = f"It began about {long_day(start)}"
    if alert.state != "firing" and end < date.max:
        return f"{began}, and its alert ended on {long_day(end)}."
    return f"{began}{', by an early estimate' * alert.early}."


def _events(model: Model, page: Alert, harm: Harm) -> str | None:
    """What the fault has cost. A number that allows for labels still due says so."""
    if harm.events is None or harm.suspect_labels:
        return None
    rule = PAGING_RULES[page.rule]
    is_counted = not harm.is_projected or (harm.events_counted or 0) >= 1
    count = max((harm.events_counted if harm.is_projected and is_counted else harm.events) or 0, 1)
    events = model.outcome if count < 1.5 else plural(model.outcome)
    if rule.remedy == "threshold":
        excess = f"about {about(count)} more unflagged {events} than usual"
        cost = f"about {about(count)} more {events} than usual went unflagged"
    else:
        more = "fewer" if rule.bad == "low" else "more"
        excess = f"about {about(count)} {more} {events} than the scores predicted"
        cost = f"there {'was' if count < 1.5 else 'were'} {excess}"
    if not is_counted:  # most of them may not have happened yet
        return f"Once all outcomes are in, that is projected to make {excess}."
    if harm.is_projected and (projected := about(max(harm.events, count))) != about(count):
        return f"So far {cost}, and outcomes that are still due should make that {projected}."
    return f"In that time, {cost}."


def _scored(model: Model, snapshot: Snapshot, alert: Alert) -> str | None:
    """How many were scored while it held. None unless every window of that time may be shown."""
    key, start, end = alert.slice, alert.opened_window, alert.resolved_window or date.max
    during = [window for window in snapshot.windows if start <= window.start < end]
    if not during or snapshot.windows[0].start > start or any(key in w.withheld for w in during):
        return None
    count = sum(window.slices[key].predictions for window in during if key in window.slices)
    place = "" if key == OVERALL else f" {words.where(key)}"
    verb = "have been" if alert.state == "firing" else "were"
    units = plural(model.unit)
    return f"About {about(count)} {units} {verb} scored{place} in that time." if count else None
