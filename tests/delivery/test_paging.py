"""Paging services close what they open. Requests are captured, and none leaves the process."""

import json
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from apprise import URLBase

from monitor.alerts.lifecycle.record import record_alerts
from monitor.delivery.notices import announce
from monitor.delivery.paging import KEY_ATTRIBUTES
from monitor.delivery.sending import Delivered, send_due, send_test
from monitor.results.alerts import Alert
from monitor.results.slices import Slice
from monitor.results.status import MonitorStatus

KEY = "0a1b2c3d4e5f60718293a4b5c6d7e8f9"
UUID = "0a1b2c3d-4e5f-4071-8293-a4b5c6d7e8f9"
# By plugin: a made-up URL, the field that holds the key, and the field and value that close.
SERVICES = {
    "NotifyFireHydrant": (f"firehydrant://{KEY}", "idempotency_key", "status", "CLOSED"),
    "NotifyGoAlert": (f"goalerts://a.example/{UUID}", "dedup", "action", "close"),
    "NotifyILert": (f"ilert://{KEY}", "alertKey", "eventType", "RESOLVE"),
    "NotifyIncidentIO": (f"incidentio://{KEY}/{KEY}", "deduplication_key", "status", "resolved"),
    "NotifyJira": (f"jira://{KEY}/@ada/@bo", "alias", "action", "close"),
    "NotifyOpsgenie": (f"opsgenie://{KEY}/@ada/@bo?region=eu", "alias", "action", "close"),
    "NotifyOpsiMate": (f"opsimates://{KEY}@opsimate.example", "id", "status", "resolved"),
    "NotifyPagerDuty": (f"pagerduty://{KEY}@key", "dedup_key", "event_action", "resolve"),
    "NotifyPagerTree": (f"pagertree://int_{KEY[:11]}", "id", "event_type", "resolve"),
    "NotifySIGNL4": (f"signl4://{KEY}", "X-S4-ExternalID", "X-S4-Status", "resolved"),
    "NotifySplunk": ("splunk://a@b1?action=critical", "entity_id", "message_type", "RECOVERY"),
    "NotifySquadcast": (f"squadcast://{KEY}", "event_id", "status", "resolve"),
}  # fmt: skip
NOW = datetime(2026, 3, 2, tzinfo=UTC)


class Pager:
    """Stands in for one service, and keeps its incidents as that service would."""

    def __init__(self, plugin):
        self.url, self._key, self._field, self._closing = SERVICES[plugin]
        self.opened, self.open, self.status = [], set(), 200

    def send(self, request, **_):
        fields, address = json.loads(request.body), urlsplit(request.url)
        if parse_qs(address.query).get("identifierType") == ["alias"]:
            *_, fields["alias"], fields["action"] = address.path.split("/")
        if self.status == 200 and fields.get(self._field) == self._closing:
            self.open.remove(fields[self._key])
        elif self.status == 200:
            self.opened.append(fields[self._key])
            self.open.add(fields[self._key])
        response = requests.Response()
        response.status_code, response._content = self.status, b'{"requestId": "1"}'
        return response


@pytest.fixture
def pager(request, monkeypatch):
    pager = Pager(getattr(request, "param", "NotifyOpsgenie"))
    monkeypatch.setattr(requests.Session, "send", pager.send)
    monkeypatch.setattr(URLBase, "throttle", lambda *_, **__: None)
    return pager


@pytest.mark.parametrize("pager", KEY_ATTRIBUTES, indirect=True)
def test_each_alert_has_its_own_key_and_its_end_closes_only_that(post, pager):
    post.configure(pager=pager.url)
    page = post.queue("pager", body="Long. " * 2000)
    warning = post.queue("pager", "Drift", "warning", thread="drift")
    assert post.send() == Delivered(2)
    assert pager.opened == [page.thread, warning.thread]
    post.queue("pager", "Recall is back", "resolved")
    assert post.send() == Delivered(1)
    assert pager.open == {warning.thread}

    assert send_test(post.project.config) == {"pager": None}
    assert (len(pager.opened), pager.open) == (3, {warning.thread})


@pytest.mark.parametrize("kind", ["notice", "resolved"])
def test_a_message_that_the_service_did_not_take_is_not_sent(post, pager, kind):
    post.configure(pager=pager.url)
    post.queue("pager", kind=kind)
    pager.status = 401
    assert "HTTP 401" in post.send().failures[0]
    assert post.backlog() == (1, 0)


def alert(rule, severity, site):
    return Alert(rule, Slice("site", site), "", severity, "firing", date(2026, 1, 5), "It is so.")


ALERTS = [
    alert("recall_low", "page", "North"),
    alert("predictions_quiet", "warning", "North"),
    alert("predictions_quiet", "warning", "South"),
]


def tell(project, alerts, day, **channel):
    config, as_of = project.configure({"channels": [channel]}).config, NOW + timedelta(days=day)
    with project.store.writing() as connection:
        record_alerts(connection, "readmission", alerts, as_of, as_of.date())
        announce(connection, config, config.models[0], MonitorStatus(), as_of, as_of)
    assert send_due(config, project.store, as_of).failures == ()


@pytest.mark.parametrize("sites", [None, ["North", "South"]])
@pytest.mark.parametrize("ending", ["resolved", "unwatched", "accepted"])
def test_every_ending_closes_its_own_incident(project, pager, ending, sites):
    channel = {"name": "pager", "url": pager.url, "sites": sites}
    tell(project, ALERTS, 0, **channel)
    assert len(pager.open) == 3
    ended = [replace(one, state=ending, resolved_window=NOW.date()) for one in ALERTS]
    tell(project, [*ended[:2], ALERTS[2]], 1, **channel)
    assert len(pager.open) == 1
    tell(project, ended, 2, **channel)
    assert (len(pager.opened), pager.open) == (3, set())


@pytest.mark.parametrize(
    "narrower", [{"severities": ["page"]}, {"sites": ["East"]}, {"models": []}]
)
def test_a_channel_that_now_asks_for_less_still_closes_what_it_has_open(project, pager, narrower):
    tell(project, ALERTS, 0, name="pager", url=pager.url)
    tell(project, ALERTS, 1, name="pager", url=pager.url, **narrower)
    assert len(pager.open) == 3
    tell(project, [], 2, name="pager", url=pager.url, **narrower)
    assert pager.open == set()
