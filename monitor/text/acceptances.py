"""An incident as the `[[models.accepted]]` entries that accept it."""

import json
from datetime import date

from monitor.alerts.rules import PAGING_RULES, RULES, grew_from
from monitor.errors import InputError
from monitor.results.alerts import Alert, Incident
from monitor.results.figures import Blindness
from monitor.results.slices import OVERALL


def acceptance_entries(incident: Incident, day: date, note: str, until: date | None) -> str:
    """A page needs no entry of its own where it follows from the lead's slice under its rule."""
    lead = incident.lead
    if lead.state != "firing":
        raise InputError(f"Alert {lead.id} is not firing, so there is nothing to accept.")
    if until and until <= day:
        raise InputError(f"--until must be after {day}, the date of the results.")
    warning = grew_from(lead)
    lacks_labels = isinstance(lead.figures, Blindness) and lead.figures.lacks_labels
    if lacks_labels or not (warning or RULES[lead.rule]).can_be_accepted:
        raise InputError(
            "Missing labels and failing runs cannot be accepted. Silence them instead."
        )
    chosen: list[Alert] = []
    for alert in sorted(incident.alerts, key=lambda a: (a.slice != lead.slice, a.slice != OVERALL)):
        follows = alert.rule in PAGING_RULES and any(
            (c.rule, c.topic) == (alert.rule, alert.topic) and not c.slice.excludes(alert.slice)
            for c in chosen
        )
        if not follows and not grew_from(alert):
            chosen.append(alert)
    entries = []
    for alert in chosen:
        texts = {"rule": alert.rule, **alert.slice._asdict(), "topic": alert.topic, "note": note}
        lines = [
            f"{key} = {toml_value(text)}" for key, text in texts.items() if text or key == "note"
        ]
        lines += [f"until = {until}"] if until else []
        entries.append("\n".join(["[[models.accepted]]", f"date = {day}", *lines, ""]))
    return "\n".join(entries)


def toml_value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
