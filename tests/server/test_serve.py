"""The service as a real process."""

import json
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from tests.support.faults import beside, figures
from tests.support.mail import MailServer, Receiver
from tests.support.project import Project
from tests.support.proxy import Proxy
from tests.support.reports import Page
from tests.support.servers import free_port
from tests.support.service import Service, wait_for
from tests.support.stays import make_stays, week

STAYS = make_stays(weeks=6, per_week=150)
OFTEN = {"service": {"interval": "0.2s"}}


def statuses(project):
    return [status for (status,) in project.stored("SELECT status FROM rw_runs ORDER BY id")]


@pytest.fixture
def smtp():
    with MailServer() as server:
        yield server


def test_it_runs_at_start_serves_mails_takes_up_a_changed_config_and_ends_cleanly(project, smtp):
    mailing = {"top": {"email": smtp.settings}, "report": {"to": ["ml@hospital.example"]}}
    project.load(STAYS).configure(**mailing)
    with Service(project.config_file) as service:
        assert service.get("/healthz").status_code == 200
        assert service.wait_for_event("run_succeeded")["rows_read"] == len(STAYS)
        assert service.get("/readyz").status_code == 200
        scrape = service.scrape()
        assert scrape.value("predictions", group="all") == 4 * 150
        assert scrape.value("run_failures") == 0
        assert service.get("/").status_code < 400
        service.wait_for_event("sent")

        # A broken config leaves the last one running.
        flagged = scrape.value("flagged", group="all")
        project.config_file.write_text("[[models]]\nnam = 1")
        service.wait_for_event("config_failed")
        assert service.scrape().value("config_up") == 0
        assert service.scrape().value("flagged", group="all") == flagged
        assert 'unknown key "nam"' in Page(service.get("/").text).text

        project.configure(**mailing, threshold=0.05)  # and the next run is an hour away
        wait_for(lambda: service.scrape().value("flagged", group="all") > flagged)
        assert service.scrape().value("config_up") == 1

        assert service.stop() == 0
        assert service.events("stopped")
    assert [mail.to for mail in smtp.mails] == [["ml@hospital.example"]]


def test_sigterm_does_not_wait_for_a_store_that_has_fallen_silent(project, database):
    with Proxy(database("postgresql")) as link:
        project = beside(project.load(STAYS), "service", store_url=link.url)
        link.turn("silent", at="INSERT INTO rw_runs")
        with Service(project.config_file) as service, ThreadPoolExecutor(1) as scraping:
            wait_for(link.tripped.is_set)
            scraping.submit(service.scrape)
            assert service.get("/healthz").status_code == 200
            assert service.stop() == 0


def test_outages_show_and_the_next_tick_runs_and_the_log_holds_nothing_private(tmp_path, database):
    source = Project(tmp_path, database("postgresql")).load(STAYS)
    with Proxy(source.source_url) as source_link, Proxy(database("postgresql")) as store_link:
        password = sa.make_url(source_link.url).password or "hunter2-secret"
        url = sa.make_url(source_link.url).set(password=password).render_as_string(False)
        project = beside(source, "service", url, store_link.url).configure(OFTEN)
        with Service(project.config_file, token="t0ken-of-the-service") as service:
            service.wait_for_event("run_succeeded")
            recall = service.scrape().value("recall", group="all")

            source_link.state = "down"
            wait_for(lambda: service.get("/readyz").status_code == 503)
            assert "keep failing" in service.get("/readyz").text
            assert service.get("/healthz").status_code == 200
            assert service.scrape().value("run_failures") >= 3
            assert service.scrape().value("recall", group="all") == recall

            source_link.state, store_link.state = "up", "down"
            assert service.scrape().value("store_up") == 0
            assert service.scrape().value("recall", group="all") is None
            assert service.get("/readyz").text == "The store cannot be read.\n"

            store_link.state = "up"
            wait_for(lambda: service.get("/readyz").status_code == 200)
            assert service.scrape().value("recall", group="all") == recall

            # A database that quotes a cell in its error, and an id where a score should be.
            source.sql("ALTER TABLE predictions RENAME TO scores")
            source.sql(
                "CREATE VIEW predictions AS SELECT stay, patient, site, ('id ' || patient)::float "
                "AS score, localtimestamp - interval '2 days' AS scored_at FROM scores"
            )
            wait_for(lambda: "does not fit" in service.log, lambda: service.log)
            source.sql("DROP VIEW predictions")
            source.sql("CREATE VIEW predictions AS SELECT stay, patient, site, patient AS score, "
                       "localtimestamp - interval '2 days' AS scored_at FROM scores")  # fmt: skip
            wait_for(lambda: "outside 0-1" in service.log, lambda: service.log)
            service.get("/metrics?token=t0ken-of-the-service")
            assert service.stop() == 0

        errors = str(project.stored("SELECT error FROM rw_runs"))
    lines = [json.loads(line) for line in service.log.splitlines()]
    assert all({"time", "level", "message"} <= line.keys() for line in lines)
    private = [
        *STAYS["stay"],
        *STAYS["patient"],
        "t0ken-of-the-service",
        f":{password}@",
        "hunter2",
    ]
    assert not [value for value in private if str(value) in service.log + errors]


def test_sigterm_ends_a_run_that_hangs_and_a_send_that_hangs(tmp_path, database):
    stays = STAYS.assign(score=STAYS["score"] / 5)
    source = Project(tmp_path, database("postgresql")).load(stays)
    with Proxy(source.source_url) as link, Receiver() as chat:
        project = beside(source, "service", link.url)
        channels = [{"name": "chat", "url": f"{chat.url}?rto=300"}]
        project.configure({"channels": channels}, alerts={"recall_floor": 0.7}).run(week(12))
        before = figures(project)
        link.turn("silent", at="AS c3")
        chat.answering.clear()
        with Service(project.config_file) as service:
            wait_for(lambda: link.tripped.is_set() and chat.asked.is_set())
            assert service.scrape().value("outbox_messages") >= 1
            assert service.stop() == 0
    assert statuses(project) == ["succeeded", "interrupted"]
    assert figures(project) == before
    assert project.stored("SELECT id FROM rw_outbox WHERE sent_at IS NULL")


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_one_replica_does_the_work_and_the_other_takes_over_when_it_dies(tmp_path, database, kind):
    source, store_url = Project(tmp_path, database("postgresql")).load(STAYS), database(kind)
    with Proxy(source.source_url) as link:
        first = beside(source, "first", link.url, store_url)
        second = beside(source, "second", None, store_url).configure(OFTEN)
        link.turn("silent", at="AS c3")
        with Service(first.config_file) as doomed, _after(link.tripped, second) as survivor:
            survivor.wait_for_event("run_skipped")
            assert statuses(second) == ["running"]
            assert "no results yet" in survivor.get("/readyz").text
            doomed.process.kill()
            survivor.wait_for_event("run_succeeded")
            manual = second.command("run")  # waits its turn
            assert manual.code == 0, manual.err

    source.run()
    assert statuses(second)[:2] == ["interrupted", "succeeded"]
    assert figures(second) == figures(source)
    assert second.stored("SELECT max(revision) FROM rw_periods") == [(1,)]


def _after(event, project):
    wait_for(event.is_set)
    return Service(project.config_file)


@pytest.mark.parametrize("address", ["9464", "localhost", "127.0.0.1:99999", "", "a b:1"])
def test_a_bad_address_is_a_usage_error(project, address):
    result = project.command("serve", "--listen", address)
    assert (result.code, "is not HOST:PORT" in result.err) == (2, True)


def test_it_will_not_listen_beyond_loopback_without_a_token(project, monkeypatch):
    monkeypatch.delenv("RISKWATCH_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It listened."))
    result = project.command("serve", "--listen", "0.0.0.0:9464")
    assert (result.code, "Set RISKWATCH_TOKEN" in result.err) == (2, True)


def test_a_store_that_is_away_at_start_ends_it(tmp_path):
    project = Project(tmp_path, store_url=f"postgresql://me@127.0.0.1:{free_port()}/store")
    result = project.command("serve", "--listen", "127.0.0.1:0")
    assert (result.code, "Cannot use the store" in result.err) == (1, True)


def test_a_port_that_is_taken_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = project.command("serve", "--listen", f"127.0.0.1:{port}")
    assert result.code == 1
    assert f"Cannot listen on 127.0.0.1 port {port}: Address already in use" in result.err


@pytest.mark.parametrize("command", [["serve", "--listen", "127.0.0.1:0"], ["run"], ["check"]])
def test_a_store_from_a_newer_release_is_refused_untouched(project, command):
    project.load(STAYS).store.migrate()
    with closing(sqlite3.connect(project.folder / "riskwatch.db")) as store:
        store.execute("UPDATE rw_version SET version_num = '9999'")
        store.commit()
        before = list(store.iterdump())
        result = project.command(*command)
        assert list(store.iterdump()) == before
    assert result.code == 2
    assert "from a newer riskwatch" in result.out + result.err
