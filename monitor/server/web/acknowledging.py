"""Acknowledging an incident for a viewer, from a form or from the API."""

import re
from datetime import UTC, datetime

from fastapi import HTTPException

from monitor.alerts.lifecycle.acknowledge import Acknowledged, acknowledge
from monitor.results.alerts import Alert
from monitor.results.slices import OVERALL
from monitor.server.web.access import audit
from monitor.server.web.access.routes import refusal
from monitor.server.web.reader import Reader, Results

LONGEST_NOTE = 2000
LONGEST_NAME = 100
# Control characters, halves of a UTF-16 pair, and the marks that make text run backwards.
_NOT_TEXT = re.compile("[\0-\b\v-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def obstacle(reader: Reader, results: Results, alert: Alert) -> str | None:
    """Why this viewer cannot acknowledge an alert that they can see."""
    if not reader.viewer.may_acknowledge:
        return (
            "Anyone on the network can open these pages, so alerts cannot be acknowledged here. "
            "That needs a token or sign-in."
        )
    assert results.of_all_sites
    stored = next(one for one in results.of_all_sites.alerts if one.id == alert.id)
    if not stored.lies_within(results.place_of(alert)):
        return "This alert is not only about your site, so the model's team acknowledges it."
    return None


def acknowledge_as_viewer(
    reader: Reader, results: Results, alert: Alert, note: str, typed_name: str
) -> Acknowledged:
    """A name that was typed counts only where no sign-in gives one."""
    if why := obstacle(reader, results, alert):
        raise refusal(reader.request, f"an acknowledgement of {alert.id}", why)
    person, place = reader.viewer.person, results.place_of(alert)
    name = person.signature if person else _text("name", " ".join(typed_name.split()), LONGEST_NAME)
    if not name:
        raise HTTPException(422, "Give your name, so that others know who has seen this alert.")
    note = _text("note", "\n".join(note.strip().splitlines()), LONGEST_NOTE)
    site = None if place == OVERALL else place.group
    with reader.store.writing() as connection:
        done = acknowledge(connection, alert.id, note, datetime.now(UTC), name, bool(person), site)
    if done.is_new:
        model = results.model.name
        audit.record(
            reader.request, "acknowledged", f'acknowledged {alert.id} of "{model}".',
            who=None if person else f"{name} (unverified)",
            model=model, alert=alert.id, verified=bool(person),
        )  # fmt: skip
    return done


def _text(what: str, text: str, longest: int) -> str:
    if len(text) > longest:
        raise HTTPException(
            422, f"The {what} has {len(text):,} characters. The most is {longest:,}."
        )
    if found := _NOT_TEXT.search(text):
        raise HTTPException(422, f"The {what} holds a control character, U+{ord(found[0]):04X}.")
    return text
