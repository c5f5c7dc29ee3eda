"""The short email that carries a report."""

import email.policy
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from email.message import EmailMessage
from functools import partial
from typing import Any

from monitor.config.model import Model
from monitor.reports import method
from monitor.reports.catalogue import known_slices
from monitor.reports.gaps import year_note
from monitor.reports.page import templates
from monitor.reports.png import trend_png
from monitor.reports.scope import Scope
from monitor.reports.tiles import tiles_of
from monitor.results.alerts import incidents
from monitor.results.slices import Slice
from monitor.results.snapshot import Snapshot
from monitor.text import words
from monitor.text.advice import for_clinicians, what_to_do
from monitor.text.alerts import silence_notes
from monitor.text.briefing import briefing
from monitor.text.policy import switch_words
from monitor.text.requirements import Table
from monitor.text.verdict import miss_text, verdict

_MOST_LISTED = 5  # of alerts, and of gaps: Gmail cuts a body off near 102 KB
_CHART = {"width": 130, "height": 48}


@dataclass(frozen=True)
class Email:
    subject: str
    text: str
    mime: bytes  # text, HTML with its charts, and the attachment; no addresses


def write_email(
    model: Model,
    snapshot: Snapshot,
    report: str,
    *,
    focus: Slice | None = None,
    link: str | None = None,
    alert_link: Callable[[str], str] | None = None,
) -> Email:
    """`report` is attached unchanged."""
    scope = Scope.of(model, snapshot, focus)
    judged, tiles = verdict(model, snapshot, focus), tiles_of(scope)
    day = snapshot.as_of.astimezone(model.zone).date()
    title = f"{model.name} at {focus.group}" if focus else model.name
    causes = "; ".join(filter(None, (judged.detail, judged.blind_cause)))
    state = f"{judged.state} ({causes})" if causes else judged.state
    firing = incidents(scope.snapshot.firing)
    charts = {t.metric: trend_png(t.trend, **_CHART) for t in tiles if len(t.trend.known) > 1}
    facts: dict[str, Any] = {
        "title": title,
        "model": model,
        "scope": scope,
        "as_of": method.as_of(model, scope),
        "unknown": focus.group if focus and focus not in known_slices(snapshot) else "",
        "verdict": judged,
        "requirements": Table.of(snapshot),
        "firing": firing,
        "told": partial(briefing, model, snapshot, focus=focus),
        "alert_link": alert_link,
        "clinicians": for_clinicians(model, snapshot, focus),
        "advice": [step.replace("`", "") for step in what_to_do(model, snapshot, focus)],
        "gaps": [
            *(miss_text(snapshot, miss) for miss in scope.under_the_floor),
            *(gap.summary for gap in scope.snapshot.status.standing_gaps if gap.lasts),
        ],
        "year_note": year_note(scope),
        "notes": [*silence_notes(model, snapshot.as_of, scope.key), *_new_versions(scope)],
        "most": _MOST_LISTED,
        "tiles": tiles,
        "coverage": " ".join(method.coverage(model, scope)).strip(),
        "charts": charts,
        "size": _CHART,
        "link": link,
    }
    text = templates().get_template("email/report.txt").render(facts)

    mail = EmailMessage(email.policy.SMTP.clone(cte_type="7bit"))
    mail.set_content(text)
    mail.add_alternative(
        templates().get_template("email/report.html").render(facts), subtype="html"
    )
    _, page = mail.iter_parts()
    for metric, png in charts.items():
        page.add_related(png, "image", "png", cid=f"<{metric}@riskwatch>", disposition="inline")
    name = re.sub(r"[^\w]+", "-", f"{title[:80]} {day}")
    mail.add_attachment(
        report.encode(), "text", "html", filename=f"{name}.html", params={"charset": "utf-8"}
    )
    subject = f"{title}: {state}, {words.long_day(day)}"
    return Email(subject, text, mail.as_bytes())


def _new_versions(scope: Scope) -> list[str]:
    """Until the headline figures are all of the new one."""
    since = scope.headline.start if scope.headline else date.min
    recent = (switch for switch in reversed(scope.snapshot.status.switches) if switch.day > since)
    return [f"{switch_words(switch)} on {words.long_day(switch.day)}." for switch in recent]
