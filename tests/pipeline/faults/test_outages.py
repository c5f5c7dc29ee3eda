"""A database goes away, hangs or refuses to be written."""

import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from monitor.errors import UnavailableError
from monitor.store import database as store_module
from tests.support.faults import at_each_statement, beside, contents
from tests.support.project import Project
from tests.support.proxy import Proxy
from tests.support.servers import fresh_database
from tests.support.stays import make_stays, week

STAYS = make_stays(weeks=3, per_week=150)
EARLIER = week(7)  # when one window is mature


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """By kind of store: what it holds after each of two runs that meet no fault."""
    found = {}
    for kind in ("sqlite", "postgresql"):
        folder = tmp_path_factory.mktemp("clean")
        with fresh_database(kind, folder) as store_url:
            clean = Project(folder, store_url=store_url).load(STAYS)
            clean.run(EARLIER)
            before = contents(clean)
            clean.run()
            found[kind] = before, contents(clean)
    return found


def assert_fails_and_recovers(victim, undisturbed, break_it, mend_it, message):
    before, after = undisturbed[sa.make_url(victim.store_url).get_backend_name()]
    assert before != after
    victim.run(EARLIER)

    break_it()
    with pytest.raises(UnavailableError, match=message):
        victim.run()
    mend_it()
    assert contents(victim) == before
    victim.run()
    assert contents(victim) == after


@pytest.mark.parametrize("kind", ["postgresql", "mariadb"])
@pytest.mark.parametrize("state", ["down", "silent"])
def test_a_source_that_fails_in_mid_run_loses_nothing(tmp_path, database, undisturbed, kind, state):
    source = Project(tmp_path, database(kind)).load(STAYS)
    with Proxy(source.source_url) as proxy:
        victim = beside(source, "victim", proxy.url)

        def break_it():
            victim.configure(predictions={"timeout": "1s"} if state == "silent" else {})
            proxy.turn(state, at="AS c3")  # the query for a window's predictions

        def mend_it():
            assert proxy.tripped.is_set()
            victim.configure()
            proxy.state = "up"

        message = "ran past its timeout" if state == "silent" else "Reading .* failed"
        assert_fails_and_recovers(victim, undisturbed, break_it, mend_it, message)
        statuses = victim.stored("SELECT status FROM rw_runs ORDER BY id")
        assert statuses == [("succeeded",), ("failed",), ("succeeded",)]


@pytest.mark.parametrize(
    ("kind", "forever"),
    [
        (
            "sqlite",
            "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
            "SELECT max(i) FROM n) > 0",
        ),
        ("postgresql", "pg_sleep(600) IS NOT NULL"),
        ("mariadb", "sleep(600) = 0"),
    ],
)
def test_a_query_that_hangs_is_given_up_and_names_the_setting(
    tmp_path, database, undisturbed, kind, forever
):
    victim = Project(tmp_path, database(kind)).load(STAYS)
    slow = {"table": None, "query": f"SELECT * FROM predictions WHERE {forever}", "timeout": "0.3s"}
    assert_fails_and_recovers(
        victim,
        undisturbed,
        lambda: victim.configure(predictions=slow),
        victim.configure,
        '"timeout"',
    )


@pytest.mark.parametrize(
    "at",
    [
        "FROM rw_periods",
        "INSERT INTO rw_metrics",
        "UPDATE rw_runs SET status=$1::VARCHAR, finished_at",
    ],
)
def test_a_store_that_goes_away_in_mid_run_loses_nothing(project, database, undisturbed, at):
    with Proxy(database("postgresql")) as proxy:
        victim = beside(project.load(STAYS), "victim", store_url=proxy.url)
        assert_fails_and_recovers(
            victim,
            undisturbed,
            lambda: proxy.turn("down", at),
            lambda: setattr(proxy, "state", "up"),
            "Cannot use the store",
        )
        assert ("interrupted",) in victim.stored("SELECT status FROM rw_runs")


def test_a_store_that_falls_silent_is_given_up(project, database, monkeypatch):
    with Proxy(database("postgresql")) as proxy:
        store = beside(project, "victim", store_url=proxy.url).store
        store.migrate()
        monkeypatch.setattr(store_module, "_TIMEOUT", store_module._TIMEOUT / 120)
        store = store_module.Store(store_module.SecretStr(proxy.url))
        proxy.turn("silent", at="SELECT 42")
        with pytest.raises(UnavailableError, match="Cannot use"), store.reading() as connection:
            connection.exec_driver_sql("SELECT 42")


def test_a_store_that_has_become_read_only_fails_the_run_and_can_still_be_read(
    project, database, undisturbed
):
    victim = beside(project.load(STAYS), "victim", store_url=database("postgresql"))
    url = sa.make_url(victim.store_url)
    admin = Project(project.folder, database("postgresql"))

    def read_only(setting):
        admin.sql(f"ALTER DATABASE {url.database} SET default_transaction_read_only = {setting}")
        assert victim.export()

    assert_fails_and_recovers(
        victim,
        undisturbed,
        lambda: read_only("on"),
        lambda: read_only("off"),
        "read-only transaction",
    )


def test_a_disk_that_fills_in_mid_run_loses_nothing(project, undisturbed):
    victim = project.load(STAYS)

    def no_more_pages(connection, _):
        if isinstance(connection, sqlite3.Connection):
            connection.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size

    assert_fails_and_recovers(
        victim,
        undisturbed,
        lambda: sa.event.listen(sa.Engine, "connect", no_more_pages),
        lambda: sa.event.remove(sa.Engine, "connect", no_more_pages),
        "disk is full",
    )


def test_a_store_that_is_no_database_is_refused_and_left_as_it_is(project):
    (project.folder / "riskwatch.db").write_text("not a database, " * 100)
    result = project.load(STAYS).command("run")
    assert result.code == 1
    assert "file is not a database" in result.err
    assert (project.folder / "riskwatch.db").read_text() == "not a database, " * 100


def test_a_run_that_lost_its_lock_gives_way_to_the_one_that_took_over(project, database):
    clean = beside(project.load(STAYS), "clean", store_url=database("postgresql"))
    victim = beside(project, "victim", store_url=database("postgresql"))
    server, taken_over = Project(project.folder, victim.store_url), []

    def take_over(_, statement):
        if "FROM labels" in statement and not taken_over:
            taken_over.append(True)
            server.sql(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory' "
                "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            )
            victim.run()

    with at_each_statement(take_over), pytest.raises(UnavailableError):
        victim.run()
    clean.run()
    assert contents(victim) == contents(clean)


def test_a_reader_does_not_hold_up_a_run_or_see_half_of_it(project):
    project.load(STAYS).run(EARLIER)
    with closing(sqlite3.connect(project.folder / "riskwatch.db")) as reader:
        reader.execute("BEGIN")
        before = reader.execute("SELECT count(*) FROM rw_metrics").fetchone()
        assert project.run().windows_revised
        assert reader.execute("SELECT count(*) FROM rw_metrics").fetchone() == before
