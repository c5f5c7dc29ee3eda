"""Deciding what is news, and putting it in the outbox: one message for one fault."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa

from monitor.analysis.fingerprint import fingerprint
from monitor.config.delivery import Channel
from monitor.config.model import Model
from monitor.config.root import Config
from monitor.results import words
from monitor.results.judgement import RULE_TITLES, Alert, StandingGap
from monitor.results.slices import OVERALL, Slice
from monitor.service.links import report_path
from monitor.store.alerts import load_alerts, load_announced, save_announced
from monitor.store.outbox import Message, enqueue, message_id

# A fault that reaches everyone this long after people were told of one part of it is news again.
_SPREAD_IS_NEWS = timedelta(days=14)

Incident = list[Alert]  # its lead first


@dataclass
class _News:
    as_of: datetime
    incidents: list[Incident] = field(default_factory=list)
    resolved: list[Alert] = field(default_factory=list)
    gaps: list[StandingGap] = field(default_factory=list)


def announce(
    connection: sa.Connection,
    config: Config,
    model: Model,
    gaps: Sequence[StandingGap],
    as_of: datetime,
    now: datetime,
) -> None:
    """Call in the transaction that stores the alerts, so that neither exists without the other."""
    channels = [c for c in config.channels if c.models is None or model.name in c.models]
    if not channels:
        return
    alerts = {alert.id: alert for alert in load_alerts(connection, model.name)}
    subjects = load_announced(connection, model.name)
    # Each firing alert is on record beside the alert whose message covered it.
    covered_by = dict(s.split()[1:] for s in subjects if s.startswith("alert "))
    news = _News(as_of)
    covering = _cover(alerts, covered_by, news)
    ended = set(covered_by.values()) - set(covering.values())
    news.resolved = [alerts[key] for key in sorted(ended) if alerts[key].state == "resolved"]
    gap_subjects = {f"gap {fingerprint(gap.rule, *gap.slice)}": gap for gap in gaps}
    news.gaps = [gap for subject, gap in gap_subjects.items() if subject not in subjects]

    for channel in channels:
        for message in _messages(news, model, channel, config.service.public_url):
            enqueue(connection, message, now)
    # A gap stays on record, so that a revision which moves it across the line is not news again.
    on_record = {s for s in subjects if s.startswith("gap ")} | gap_subjects.keys()
    on_record |= {f"alert {alert} {told}" for alert, told in covering.items()}
    save_announced(connection, model.name, on_record, now)


def _cover(alerts: dict[str, Alert], covered_by: dict[str, str], news: _News) -> dict[str, str]:
    """Which alert's message covers each firing alert. Incidents that none covers join the news."""
    as_of = news.as_of
    incidents: dict[tuple[str, str], Incident] = defaultdict(list)
    for alert in alerts.values():
        if alert.state == "firing":
            incidents[alert.severity, alert.incident].append(alert)

    covering: dict[str, str] = {}
    for incident in incidents.values():
        lead, before = incident[0], covered_by.get(incident[0].id)
        told = [alert for alert in incident if covered_by.get(alert.id) == alert.id]
        spread = lead.slice == OVERALL and all(
            alert.slice != OVERALL and as_of - (alert.opened_at or as_of) > _SPREAD_IS_NEWS
            for alert in told
        )
        if told and not spread:
            cover = told[0].id
        elif before and alerts[before].state == "resolved":
            cover = before  # the last charts of a fault that is ending
        else:
            cover = lead.id
            news.incidents.append(incident)
        covering |= {alert.id: alert.id if alert in told else cover for alert in incident}
    return covering


def _messages(news: _News, model: Model, channel: Channel, url: str | None) -> Iterator[Message]:
    """One for each new page. Warnings and gaps ride with the first, or share one of their own."""

    def message(
        kind: str, subject: str, parts: Sequence[str], about: Sequence[str], key: Slice = OVERALL
    ) -> Message:
        link = [f"{url.rstrip('/')}/{report_path(model.name, key)}"] if url else []
        synthetic = ["These results are from synthetic data."] if model.synthetic else []
        return Message(
            # An alert and its end share a thread, by which a paging service closes its incident.
            message_id(
                thread=[model.name, about[0]], news=[channel.name, kind, str(news.as_of), *about]
            ),
            model.name,
            kind,  # type: ignore[arg-type]
            f"[riskwatch] {model.name}: {subject}",
            "\n\n".join([*parts, *link, *synthetic]),
            channel.name,
        )

    wanted = [i for i in news.incidents if i[0].severity in channel.severities]
    pages = [incident for incident in wanted if incident[0].severity == "page"]
    warnings = [incident for incident in wanted if incident[0].severity == "warning"]
    gaps = news.gaps if "warning" in channel.severities else []
    lesser = [f"Warning: {_paragraphs(incident)}" for incident in warnings]
    lesser += [f"Standing gap: {gap.summary}" for gap in gaps]

    for count, incident in enumerate(pages):
        parts = [_paragraphs(incident), *(lesser if count == 0 else [])]
        yield message("page", _title(incident[0]), parts, [incident[0].id], incident[0].slice)
    if warnings and not pages:
        leads = [incident[0] for incident in warnings]
        yield message("warning", _titles(leads), lesser, [lead.id for lead in leads])
    elif gaps and not pages:
        subject = f"{len(gaps)} standing gap{'s' * (len(gaps) > 1)}"
        yield message("notice", subject, lesser, [repr((gap.rule, gap.slice)) for gap in gaps])
    for alert in news.resolved:
        if alert.severity in channel.severities:
            body = f"Alert {alert.id} has resolved. It had said: {alert.summary}"
            yield message("resolved", f"Resolved: {_title(alert)}", [body], [alert.id])


def _title(alert: Alert) -> str:
    topic = f" ({alert.topic.strip('()')})" if alert.topic else ""
    return f"{RULE_TITLES[alert.rule]}{topic} {words.where(alert.slice)}"


def _titles(alerts: Sequence[Alert]) -> str:
    return _title(alerts[0]) + (f", and {len(alerts) - 1} more" if len(alerts) > 1 else "")


def _paragraphs(incident: Incident) -> str:
    lead, others = incident[0], defaultdict(list)
    for alert in incident[1:]:
        others[RULE_TITLES[alert.rule].lower()].append(alert.slice.in_words())
    also = [f"{rule} ({words.listing(list(dict.fromkeys(at)), 6)})" for rule, at in others.items()]
    lines = [lead.summary]
    lines += [f"Probably the same fault: {'; '.join(also)}."] if also else []
    return "\n".join([*lines, f"To acknowledge: riskwatch ack {lead.id} --note TEXT"])
