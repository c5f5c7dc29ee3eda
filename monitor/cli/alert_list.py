"""What `riskwatch alerts` prints for one model."""

import textwrap
from typing import Any

from monitor.config.model import Model
from monitor.export.explanations import standing_records
from monitor.export.records import alert_records
from monitor.export.requirements import requirement_records
from monitor.results.alerts import Alert, incidents
from monitor.results.snapshot import Snapshot
from monitor.text.alerts import ENDINGS, acknowledgement_text, silence_notes
from monitor.text.explanations import standing_text
from monitor.text.requirements import Table, table_text
from monitor.text.terminal import printable
from monitor.text.verdict import verdict
from monitor.text.weighting import review_advice, weighting_note


def alert_list_text(model: Model, snapshot: Snapshot, history: bool = False) -> str:
    def told(alert: Alert) -> list[str]:
        return [alert.summary, *(acknowledgement_text(model, e) for e in alert.acknowledgements)]

    blindness, status = verdict(model, snapshot).blindness, snapshot.status
    entries = [("CANNOT TELL", [blindness])] if blindness else []
    for incident in incidents(snapshot.firing):
        lead = incident.lead
        more = f", with {len(incident.others)} related" if incident.others else ""
        entries.append((f"{lead.severity.upper()} {lead.id}{more}", told(lead)))
        for other in incident.others:
            if other.rule == lead.rule and other.slice in set(incident.places) - {lead.slice}:
                how = "It also shows here" if other.slice.is_pocket else "It has spread"
                entries.append((f"{how}, {other.severity.upper()} {other.id}", [other.summary]))
        for cause in incident.evidence[:1]:
            entries.append((f"Its evidence, WARNING {cause.id}", [cause.summary]))
    if not snapshot.firing:
        entries.append(("Nothing is firing.", []))
    entries += [("SILENCE", [note]) for note in silence_notes(model, snapshot.as_of)]
    entries += [(f"SILENCED {i.lead.id}", told(i.lead)) for i in incidents(snapshot.silenced)]
    entries += [("STANDING GAP", [gap.summary]) for gap in status.standing_gaps]
    entries += [("STANDING POCKET", [standing_text(model, p)]) for p in status.standing_pockets]
    entries += [("NEW", [new.summary]) for new in status.new_slices]
    entries += [("NOTE", [note]) for note in _notes(model, snapshot)]
    for alert in snapshot.ended if history else ():
        head = f"{ENDINGS[alert.state].upper()} {alert.id}, {alert.resolved_window}"
        entries.append((head, told(alert)))
    wrap = textwrap.TextWrapper(96, initial_indent="  ", subsequent_indent="  ").fill
    blocks = (
        "\n".join([head, *(wrap(printable(line)) for line in lines)]) for head, lines in entries
    )
    table = table_text(Table.of(snapshot))
    return "".join(f"{block.rstrip()}\n\n" for block in (*blocks, table) if block)


def _notes(model: Model, snapshot: Snapshot) -> list[str]:
    weighting = (say(snapshot.trailing, unit=model.unit) for say in (weighting_note, review_advice))
    return [*filter(None, weighting), *snapshot.status.notes]


def alert_list_record(model: Model, snapshot: Snapshot, history: bool) -> dict[str, Any]:
    judged, status = verdict(model, snapshot), snapshot.status
    states = ("firing", "silenced")
    return {
        "model": model.name,
        "as_of": snapshot.as_of.isoformat(timespec="seconds"),
        "verdict": judged.state,
        "summary": judged.sentence,
        "cannot_tell": judged.blindness or None,
        "alerts": [r for r in alert_records(snapshot) if history or r["state"] in states],
        "requirements": list(requirement_records(snapshot)),
        "standing_gaps": [
            {
                "rule": g.rule,
                **g.slice._asdict(),
                "accepted": bool(g.accepted),
                "summary": g.summary,
            }
            for g in status.standing_gaps
        ],
        "standing_pockets": list(standing_records(model, status.standing_pockets)),
        "notes": [*(new.summary for new in status.new_slices), *_notes(model, snapshot)],
    }
