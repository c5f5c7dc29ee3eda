"""Slack's and PagerDuty's hosts are replaced by the receiver, so only requests are checked."""

import json
import logging

import pytest
from apprise.plugins import custom_json, pagerduty, slack

from monitor.delivery.sending import Delivered, send_test
from monitor.onboarding.check_setup import check_setup
from tests.support.mail import Receiver
from tests.support.servers import free_port


def test_a_webhook_gets_the_message_and_its_id(post, hook):
    post.configure(hook=hook.url)
    message = post.queue("hook", body="At <North> & *South*.")
    assert post.send() == Delivered(1)
    (request,) = hook.posts
    assert request.headers["Idempotency-Key"] == message.id
    assert request.json == {
        "version": "1.0",
        "id": message.id,
        "thread": message.thread,
        "model": "readmission",
        "kind": "page",
        "type": "failure",
        "title": "Recall fell",
        "message": "At <North> & *South*.",
        "attachments": [],
    }


def test_slack_gets_the_id_and_a_group_name_mentions_nobody(post, hook, monkeypatch):
    monkeypatch.setattr(slack.NotifySlack, "webhook_url", f"http://{hook.address}")
    post.configure(chat="slack://T0000/B0000/made0up")
    message = post.queue("chat", body="At <!channel> and <@U123>.")
    assert post.send() == Delivered(1)
    (attachment,) = hook.posts[0].json["attachments"]
    assert attachment["title"] == "Recall fell"
    assert message.id in attachment["text"].replace("\\", "")
    assert "<" not in attachment["text"]
    assert "http" not in json.dumps(hook.posts[0].json)


def test_teams_gets_a_card_over_verified_tls(post, tmp_path, monkeypatch):
    with Receiver(tmp_path) as hook:
        post.configure(teams=f"workflows://{hook.address}/flow1/{hook.SECRET}?pa=yes&rto=60")
        message = post.queue("teams", body="At <at>all</at>.")
        assert "certificate" in post.send().failures[0]
        assert not hook.posts
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", hook.ca_file)
        assert post.send(minutes=2) == Delivered(1)
    card = hook.posts[0].json["attachments"][0]["content"]
    title, text = (block["text"].replace("\\", "") for block in card["body"])
    assert (card["type"], title) == ("AdaptiveCard", "Recall fell")
    assert message.id in text
    assert "entities" not in card["msteams"]  # a group's name mentions nobody
    assert hook.posts[0].path.startswith("/powerautomate/automations/direct/workflows/flow1/")


@pytest.mark.parametrize("status", [400, 401, 404, 410])
def test_a_page_outlives_a_retired_teams_address(post, tmp_path, monkeypatch, status):
    with Receiver(tmp_path) as hook:
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", hook.ca_file)
        retired = f"workflows://{hook.address}/flow1/{hook.SECRET}?rto=60"
        post.configure(teams=retired)
        post.queue("teams")
        hook.status = status
        assert "retired" in post.send().failures[0]
        hook.status = 202
        post.configure(teams=f"{retired}&pa=yes")
        assert post.send(minutes=2) == Delivered(1)


def test_check_reads_teams_addresses_as_pasted_and_names_the_retired_ones(post):
    """Without --send-test, so nothing is contacted."""
    flow = "workflows/a1/triggers/manual/paths/invoke?api-version=1&sv=1.0&sig=s3cret"
    post.configure(
        pasted=f"https://a.powerplatform.example:443/powerautomate/automations/direct/{flow}\n",
        short="workflows://127.0.0.1/a1/s3cret?pa=yes",
        old=f"https://a.logic.azure.example:443/{flow}",
        old_short="workflows://127.0.0.1/a1/s3cret",
        connector="msteams://team/a/b/s3cret",
    )
    project = post.project
    checks = list(check_setup(project.config_file, project.config, project.store, send=False))[2:]
    assert [check.level for check in checks] == ["ok", "ok", "warning", "warning", "failed"]
    assert all("retired" in check.message for check in checks[2:])
    assert "s3cret" not in str(checks)


def test_a_resolution_closes_the_pagerduty_incident_that_the_page_opened(post, hook, monkeypatch):
    monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", f"http://{hook.address}")
    post.configure(pager="pagerduty://made0up@key")
    page = post.queue("pager", body="Long. " * 400)
    post.queue("pager", "Drift", "warning", thread="drift")
    post.queue("pager", "Recall is back", "resolved")
    assert post.send() == Delivered(3)
    opened, other, closed = (request.json for request in hook.posts)
    assert (opened["event_action"], opened["payload"]["severity"]) == ("trigger", "critical")
    assert len(opened["payload"]["summary"]) <= 1024
    assert opened["payload"]["custom_details"]["id"] == page.id
    assert opened["payload"]["custom_details"]["explanation"] == page.body
    assert closed["event_action"] == "resolve"
    assert closed["dedup_key"] == opened["dedup_key"] != other["dedup_key"]


@pytest.mark.parametrize(
    ("status", "backlog"),
    [(400, (0, 1)), (410, (1, 0)), (302, (1, 0)), (403, (1, 0)), (429, (1, 0)), (503, (1, 0))],
)
def test_only_a_status_that_judges_the_message_gives_it_up(post, hook, status, backlog):
    post.configure(hook=hook.url)
    post.queue("hook")
    hook.status = status
    assert f"HTTP {status}" in post.send().failures[0]
    assert post.backlog() == backlog


def test_the_cause_of_a_failure_is_known_whatever_is_logged(post, hook):
    post.configure(hook=hook.url, closed=f"json://127.0.0.1:{free_port()}")
    post.queue("hook")
    post.queue("closed")
    hook.status = 413
    logging.disable()
    try:
        unreached, refused = sorted(post.send().failures)
    finally:
        logging.disable(logging.NOTSET)
    assert "could not be reached." in unreached and "HTTP 413" in refused
    assert post.backlog() == (1, 1)


def test_a_receiver_that_hangs_times_out(post, hook):
    post.configure(hook=hook.url.replace("rto=60", "rto=0.2"))
    post.queue("hook")
    hook.answering.clear()
    assert "no answer in time" in post.send().failures[0]
    assert post.backlog() == (1, 0)


def test_a_plugin_that_raises_is_a_failed_send_without_its_words(post, hook, monkeypatch):
    def crash(self, **_):
        raise KeyError(self.fullpath)

    monkeypatch.setattr(custom_json.NotifyJSON, "send", crash)
    post.configure(hook=hook.url)
    post.queue("hook")
    assert post.send().failures == (
        'Channel "hook": Sending failed with KeyError. The message will be tried again.',
    )


def test_no_url_reaches_a_log_an_error_or_the_store(post, hook, caplog, capfd):
    secret = hook.SECRET
    channels = {
        "refusing": hook.url,
        "closed": f"json://user:{secret}@127.0.0.1:{free_port()}/{secret}",
        "unknown": f"nothing://{secret}",
        "malformed": f"json://[{secret}",
        "bare": secret,
        "bad_option": f"json://{hook.address}/?method={secret}",
    }
    post.configure(**channels)
    hook.status = 500
    for name in channels:
        post.queue(name)
    with caplog.at_level(1, logging.root.name):
        failures, errors = post.send().failures, send_test(post.project.config)
    assert len(failures) == len(channels)
    assert all(errors.values())
    rows = post.project.stored("SELECT * FROM rw_outbox")
    assert secret not in f"{failures}{errors}{rows}{caplog.text}{capfd.readouterr()}".lower()
