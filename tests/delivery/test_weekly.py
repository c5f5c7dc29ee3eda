import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from threading import Barrier
from typing import get_args

import pytest

from monitor.alerts.lifecycle.record import record_alerts
from monitor.delivery.sending import send_due
from monitor.delivery.weekly import queue_due_reports, send_report_now
from monitor.errors import RiskwatchError, UnavailableError
from monitor.reports import building
from monitor.reports.email import write_email
from monitor.results.alerts import Alert
from monitor.results.slices import Slice
from monitor.store import archive, outbox
from monitor.text import words
from monitor.text.freshness import staleness
from monitor.text.verdict import VerdictState
from tests.support.mail import MailServer
from tests.support.numbers import numbers
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.stays import make_stays

ADA, BEN = "ada@hospital.example", "ben@hospital.example"
MONDAY = datetime(2025, 4, 14, 7, 0, tzinfo=UTC)
FLOOR = {"recall_floor": 0.6}
MINUTE, WEEK = timedelta(minutes=1), timedelta(weeks=1)


@pytest.fixture
def smtp():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("weekly"))
    project.configure(alerts=FLOOR)
    project.load(make_stays(weeks=14, sites=("Northgate", "Southwold"))).run(MONDAY - MINUTE)
    return project


@pytest.fixture
def configure(project, smtp, measured):
    """The project has results from just before MONDAY."""

    def configure(timezone="UTC", service=None, **report):
        sections = {"email": smtp.settings, "service": service or {}}
        project.configure(sections, timezone=timezone, alerts=FLOOR, report={"to": [ADA]} | report)

    configure()
    project.start_from(measured)
    return configure


def tick(project, now):
    """As a service that has just started does it. How many reports it queued."""
    queued = queue_due_reports(project.config, project.store, now)
    send_due(project.config, project.store, now)
    return queued


def archived(project):
    with project.store.reading() as connection:
        entries = archive.list_reports(connection, "readmission")
        return [(e, archive.load_report(connection, "readmission", n)) for n, e in entries.items()]


def parts(mail):
    """The plain text, the HTML and the attached report."""
    (attachment,) = mail.message.iter_attachments()
    text, html = (mail.message.get_body((kind,)).get_content() for kind in ("plain", "html"))
    return text, html, attachment.get_payload(decode=True)


def about(subject):
    """Whom a subject names, and the verdict's state."""
    return subject.partition(":")[0], re.search("|".join(get_args(VerdictState)), subject)[0]


def test_the_email_arrives_once_with_its_charts_and_the_archived_report(project, smtp, configure):
    configure(service={"public_url": "https://riskwatch.example/"})
    assert [tick(project, MONDAY + minutes * MINUTE) for minutes in (0, 1, 9000)] == [1, 0, 0]

    (mail,) = smtp.mails
    text, html, report = parts(mail)
    assert (mail.to, about(mail.message["Subject"])) == ([ADA], ("readmission", "healthy"))
    assert words.long_day(MONDAY) in mail.message["Subject"]
    recall = project.snapshot().trailing.slices["overall", "all"].metrics["recall"]
    assert words.number("recall", recall.value) in text and words.interval("recall", recall) in text
    assert f">{recall.value:.2f}<" in html
    assert 'href="https://riskwatch.example/models/readmission"' in html

    pictures = [part for part in mail.message.walk() if part.get_content_type() == "image/png"]
    assert len(pictures) == 5
    assert all(picture.get_content().startswith(b"\x89PNG") for picture in pictures)
    assert re.findall(r'src="(.*?)"', html) == [f"cid:{p['Content-ID'][1:-1]}" for p in pictures]

    ((entry, kept),) = archived(project)
    assert kept == report
    assert (entry.period, entry.subject) == ("2025-04-14", mail.message["Subject"])


def test_a_site_is_sent_only_its_own_results(project, smtp, configure):
    configure(sites={"Northgate": [BEN]})
    alert = Alert("recall_low", Slice("site", "Southwold"), "", "page", "firing", date.min, "Fell.")
    project.pretend([alert], MONDAY)
    assert tick(project, MONDAY) == 2

    whole, site = smtp.mails
    assert (whole.to, site.to) == ([ADA], [BEN])
    assert [about(subject) for subject in smtp.subjects] == [
        ("readmission", "needs attention"),
        ("readmission at Northgate", "healthy"),
    ]
    assert all("Southwold" in str(part) for part in parts(whole))
    assert not any("Southwold" in str(part) for part in parts(site))


def test_a_misspelt_site_is_told_so(project, smtp, configure):
    configure(to=[], sites={"northgate": [ADA], "Southwold": [BEN]})
    tick(project, MONDAY)
    misspelt, right = (parts(mail)[:2] for mail in smtp.mails)
    assert all('"northgate"' in part for part in misspelt)
    assert not any('"Southwold"' in part for part in right)


def test_many_alerts_keep_the_body_short_and_stay_text(project, smtp, configure):
    summary = "<script>alert(1)</script> " * 400
    alerts = [
        Alert("drift", Slice("site", f"<b>{n}"), "age", "warning", "firing", date.min, summary)
        for n in range(60)
    ]
    with project.store.writing() as connection:
        record_alerts(connection, "readmission", alerts, MONDAY, MONDAY.date())
    tick(project, MONDAY)
    text, html, _ = parts(smtp.mails[0])
    body = next(smtp.mails[0].message.iter_parts())
    assert len(body.as_bytes()) < 100_000
    assert [55] in map(numbers, Page(html).texts("p"))
    assert "<script>" in text
    assert "<script>" not in html


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_two_replicas_that_both_write_the_report_send_one(
    project, smtp, configure, database, kind, monkeypatch
):
    project.store_url = database(kind)
    configure()
    project.run(MONDAY)
    both_found_it_due, build = Barrier(2, timeout=120), building.build_report

    def build_together(*arguments, **options):
        both_found_it_due.wait()
        return build(*arguments, **options)

    monkeypatch.setattr(building, "build_report", build_together)
    with ThreadPoolExecutor(2) as replicas:
        assert sorted(replicas.map(lambda _: tick(project, MONDAY), "ab")) == [0, 1]
    assert (len(smtp.mails), len(archived(project))) == (1, 1)


def test_a_report_is_archived_and_queued_together_or_not_at_all(project, configure, monkeypatch):
    def lose_the_store(*_):
        raise UnavailableError("The store went away.")

    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(outbox, "enqueue", lose_the_store)
        tick(project, MONDAY)
    assert archived(project) == []
    assert tick(project, MONDAY + MINUTE) == 1


def test_after_downtime_only_the_newest_report_is_sent(project, smtp, configure):
    queue_due_reports(project.config, project.store, MONDAY)  # and then the service stopped
    back = MONDAY + 3 * WEEK + timedelta(days=2)
    project.run(back)
    assert tick(project, back) == 1
    assert [words.long_day(back) in subject for subject in smtp.subjects] == [True]


def test_the_hour_that_autumn_repeats_brings_one_report(project, smtp, configure):
    configure("Europe/London", schedule="daily 01:30")
    midnight = datetime(2025, 10, 26, tzinfo=UTC)
    project.run(midnight)
    tick(project, midnight)  # Saturday's
    queued = [tick(project, midnight + minutes * MINUTE) for minutes in (29, 30, 60, 90, 91, 150)]
    assert queued == [0, 1, 0, 0, 0, 0]


def test_a_new_schedule_or_a_clock_set_back_repeats_nothing(project, configure):
    tick(project, MONDAY + MINUTE)
    configure(schedule="mon 09:00")
    assert tick(project, MONDAY + 121 * MINUTE) == 0
    configure(schedule="sun 07:00")
    assert tick(project, MONDAY + 122 * MINUTE) == 0
    configure()
    assert tick(project, MONDAY) == 0


def test_old_results_wait_for_a_run_and_then_say_that_they_are_old(project, smtp, configure):
    assert tick(project, MONDAY + WEEK) == 0
    assert tick(project, MONDAY + WEEK + 60 * MINUTE) == 1
    config, snapshot = project.config, replace(project.snapshot(), days_old=7)
    warning = staleness(snapshot.runs, 7)
    assert numbers(warning) == [7] and all(warning in str(part) for part in parts(smtp.mails[0]))
    chartless = replace(snapshot, windows=snapshot.windows[-1:])
    assert smtp.subjects == [write_email(config.models[0], chartless, "").subject]


def test_a_report_after_failed_runs_says_so_at_once(project, smtp, configure):
    project.sql("DROP TABLE predictions")
    with pytest.raises(RiskwatchError):
        project.run(MONDAY + WEEK)
    assert tick(project, MONDAY + WEEK) == 1
    warning = staleness(project.snapshot().runs, 7)
    assert warning and warning in parts(smtp.mails[0])[0]


def test_a_model_with_no_results_sends_nothing(project, smtp):
    project.configure({"email": smtp.settings}, report={"to": [ADA]})
    assert tick(project, MONDAY) == 0
    result = project.command("report", "--send")
    assert (result.code, smtp.mails) == (2, [])
    assert "has no results yet" in result.err


def test_nothing_is_drawn_when_nothing_is_due(project, configure, monkeypatch):
    tick(project, MONDAY)
    monkeypatch.delattr(building, "build_report")
    monkeypatch.delattr("monitor.delivery.weekly.load_snapshot")
    assert tick(project, MONDAY + MINUTE) == 0


def test_send_now_sends_each_time_and_leaves_the_schedule_alone(project, smtp, configure):
    assert project.command("report", "--send").code == 0
    send_report_now(project.config, project.config.models[0], project.store, MONDAY + MINUTE)
    assert tick(project, MONDAY + 2 * MINUTE) == 1
    assert len({mail.message["Message-ID"] for mail in smtp.mails}) == len(archived(project)) == 3


def test_send_now_fails_aloud_and_leaves_nothing_to_be_sent_twice(project, smtp, configure):
    smtp.reply = "451 Try later"
    result = project.command("report", "--send")
    assert result.code == 1
    assert "451 Try later. Nothing was sent." in result.err
    assert archived(project) == project.stored("SELECT * FROM rw_outbox") == []


def test_send_now_needs_recipients(project):
    result = project.command("report", "--send")
    assert result.code == 2
    assert 'Set "to" in [models.report]' in result.err
