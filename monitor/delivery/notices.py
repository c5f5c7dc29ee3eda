"""News, put in the outbox: one message for one fault, and one for its end."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property, partial

import sqlalchemy as sa

from monitor.alerts.lifecycle.notify import (
    News,
    alerts_that_are_over,
    note_opened,
    take_endings,
    take_last_news,
    take_news,
    take_site_endings,
    take_site_news,
)
from monitor.config.delivery import Channel
from monitor.config.model import Model
from monitor.config.root import Config
from monitor.delivery.bodies import Body
from monitor.reports.links import alert_path, report_path
from monitor.reports.scope import WINDOWS_SHOWN
from monitor.results.alerts import Alert, Incident
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.status import MonitorStatus
from monitor.store.outbox import Kind, Message, enqueue, message_id
from monitor.store.snapshots import load_snapshot
from monitor.text import words
from monitor.text.alerts import BLIND_PREFIX, ENDINGS, ending_text, subject_of


def announce(
    connection: sa.Connection,
    config: Config,
    model: Model,
    status: MonitorStatus,
    as_of: datetime,
    now: datetime,
) -> None:
    """Call in the transaction that stores the alerts, so that neither exists without the other."""
    if not config.channels:
        return
    listening = [c for c in config.channels if c.models is None or model.name in c.models]
    of_model = [take_news(connection, model, status, as_of, now)] if listening else []
    over = alerts_that_are_over(connection, model, as_of)

    @cache
    def snapshot() -> Snapshot:
        """Most runs have no news, and need not load it. Runs can fail before there is one."""
        stored = load_snapshot(connection, model.name, WINDOWS_SHOWN[model.window], curves=False)
        return stored or Snapshot(model.name, as_of, "", "")

    for channel in config.channels:
        writer = _Writer(model.name, channel, as_of, config.service.public_url, model.synthetic)
        sites = [Slice("site", site) for site in channel.sites or ()]
        heard: dict[Slice | None, News] = {}
        if channel in listening:
            heard = {
                s: take_site_news(connection, model, channel.name, s, as_of, now) for s in sites
            }
            heard = heard or {None: of_model[0]}
        ended = writer.wanted(alert for news in heard.values() for alert in news.ended)
        # A channel hears the end of what it has open, even if it no longer asks for such alerts.
        ended += take_endings(connection, model.name, channel.name, [*ended, *over])
        for site, news in heard.items():
            for lead in writer.wanted(incident.lead for incident in news.incidents):
                note_opened(connection, model.name, channel.name, lead, now)
            new_body = partial(_body, model, snapshot, site)
            for message in (*writer.openings(news, new_body), *writer.updates(news, new_body)):
                enqueue(connection, message, now)
        for message in writer.endings(_each_once(ended)):
            enqueue(connection, message, now)


def announce_departure(
    connection: sa.Connection, config: Config, model: str, now: datetime
) -> None:
    """Close all that the channels have open for a model that has left the config."""
    alerts, untold = take_last_news(connection, model)
    for channel in config.channels:
        writer = _Writer(model, channel, now)
        of_sites = take_site_endings(connection, model, channel.name, alerts)
        ended = writer.wanted(of_sites if channel.sites or channel.models else untold)
        ended += take_endings(connection, model, channel.name, alerts)
        for alert in _each_once(ended):
            enqueue(connection, writer.departure(alert), now)


def _body(model: Model, snapshot: Callable[[], Snapshot], site: Slice | None) -> Body:
    return Body(model, snapshot(), site)


def _notices(body: Body, news: News) -> list[str]:
    return [*body.of_gaps(news.gaps), *(arrival.summary for arrival in news.new_slices)]


def _each_once(alerts: Iterable[Alert]) -> list[Alert]:
    return list({alert.id: alert for alert in alerts}.values())


@dataclass(frozen=True)
class _Writer:
    """Writes one model's messages for one channel."""

    model: str
    channel: Channel
    as_of: datetime
    public_url: str | None = None
    is_synthetic: bool = False

    def wanted(self, alerts: Iterable[Alert]) -> list[Alert]:
        return [alert for alert in alerts if alert.severity in self.channel.severities]

    def openings(self, news: News, new_body: Callable[[], Body]) -> Iterator[Message]:
        """One message for each new page. Warnings and notices ride with the first, or share one.

        A paging service keeps each message open under its own key, so there nothing rides.
        """
        incidents = [i for i in news.incidents if i.lead.severity in self.channel.severities]
        pages = [incident for incident in incidents if incident.lead.severity == "page"]
        warnings = [incident for incident in incidents if incident.lead.severity == "warning"]
        has_notices = "warning" in self.channel.severities and bool(news.gaps or news.new_slices)
        riding = news if has_notices else None
        if incidents and self._is_a_paging_service:
            yield from (self._opening(new_body(), [one]) for one in (*pages, *warnings))
        elif pages:
            yield self._opening(new_body(), pages[:1], warnings, riding)
            yield from (self._opening(new_body(), [incident]) for incident in pages[1:])
            return
        elif warnings:
            yield self._opening(new_body(), warnings, (), riding)
            return
        if has_notices and news.gaps:
            subject = words.counted(len(news.gaps), "standing gap")
            about = [repr((gap.rule, gap.slice)) for gap in news.gaps]
            yield self._message("notice", subject, _notices(new_body(), news), about)
        elif has_notices:
            new, notices = [one.slice for one in news.new_slices], _notices(new_body(), news)
            subject = f"Now watching {words.listing([key.in_words() for key in new])}"
            yield self._message("notice", subject, notices, list(map(repr, new)), new[0])

    def endings(self, ended: Sequence[Alert]) -> Iterator[Message]:
        """However an alert ended, its message is of the kind "resolved", which closes it."""
        paged = {alert.slice for alert in ended if alert.severity == "page"}
        for alert in ended:
            key, about = OVERALL, subject_of(alert).removeprefix(BLIND_PREFIX)
            if alert.state == "unwatched":
                is_a_repeat = alert.severity == "warning" and alert.slice in paged
                if is_a_repeat and not self._is_a_paging_service:
                    continue
                key = alert.slice
            subject = f"{ENDINGS[alert.state]}: {about}"
            yield self._message("resolved", subject, [ending_text(alert)], [alert.id], key)

    def updates(self, news: News, new_body: Callable[[], Body]) -> Iterator[Message]:
        """An update is in the first message's thread, so a paging service opens nothing new."""
        for incident, places, told_by in news.spread:
            if self.wanted([lead := incident.lead]):
                subject = f"Update: {subject_of(lead, places=places)} too"
                kind: Kind = "update" if lead.severity == "page" else "warning"
                told = self._told_of(new_body(), incident)
                yield self._message(kind, subject, [told], [told_by], places[0])

    def departure(self, alert: Alert) -> Message:
        body = (
            f'"{self.model}" has left the config, so it is no longer watched. Alert {alert.id} is '
            f"closed. It had said: {alert.summary}"
        )
        subject = f"No longer watched: {subject_of(alert).removeprefix(BLIND_PREFIX)}"
        return self._message("resolved", subject, [body], [alert.id])

    @cached_property
    def _is_a_paging_service(self) -> bool:
        from monitor.delivery.chat import is_paging_service  # Apprise is slow to load.

        return self.channel.url is not None and is_paging_service(self.channel.url)

    def _opening(
        self,
        body: Body,
        incidents: Sequence[Incident],
        riding: Sequence[Incident] = (),
        notices: News | None = None,
    ) -> Message:
        leads, severity = [incident.lead for incident in incidents], incidents[0].lead.severity
        parts = [self._told_of(body, incident) for incident in (*incidents, *riding)]
        parts += _notices(body, notices) if notices else []
        key = leads[0].slice if severity == "page" else OVERALL
        return self._message(
            severity,
            subject_of(*leads, places=incidents[0].places),
            parts,
            [a.id for a in leads],
            key,
        )

    def _told_of(self, body: Body, incident: Incident) -> str:
        links = self._links(alert_path(self.model, incident.lead.id))
        return body.of_incident(incident, links[0] if links else None)

    def _links(self, path: str) -> list[str]:
        return [f"{self.public_url.rstrip('/')}/{path}"] if self.public_url else []

    def _message(
        self,
        kind: Kind,
        subject: str,
        parts: Sequence[str],
        about: Sequence[str],
        key: Slice = OVERALL,
    ) -> Message:
        synthetic = ["These results are from synthetic data."] if self.is_synthetic else []
        # An alert and its end share a thread, by which a paging service closes its incident.
        thread, news = [self.model, about[0]], [self.channel.name, kind, str(self.as_of), *about]
        return Message(
            message_id(thread, news),
            self.model,
            kind,
            f"[riskwatch] {self.model}: {subject}",
            "\n\n".join([*parts, *self._links(report_path(self.model, key)), *synthetic]),
            self.channel.name,
        )
