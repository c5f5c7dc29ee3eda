"""A store only moves forward, and all of its history is read once a day."""

from datetime import UTC, datetime, timedelta

import pytest

import monitor
from monitor.pipeline.timing import is_full_read_due
from monitor.store.runs import finish_run, start_run
from monitor.store.tables import metadata
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.stays import THRESHOLD, make_stays, up_to_now, week

STAYS = make_stays(weeks=6, per_week=150)
CHANNELS = {"channels": [{"name": "chat", "url": "json://127.0.0.1:9/never-sent"}]}
NOON, HOUR = datetime(2026, 6, 1, 12, tzinfo=UTC), timedelta(hours=1)


def every_row(project):
    return [project.stored(f"SELECT * FROM {table}") for table in metadata.tables]


@pytest.fixture(scope="module")
def paged(tmp_path_factory):
    """Its feed stopped in week 6, which has paged by week 8."""
    project = Project(tmp_path_factory.mktemp("paged"))
    project.load(STAYS).run(week(8))
    assert "page" in {alert.severity for alert in project.snapshot().firing}
    return project


@pytest.fixture
def live(project, paged):
    return project.start_from(paged)


@pytest.mark.parametrize(
    ("as_of", "why"), [(week(5), "cannot take it back"), ("2199-01-01", "in the future")]
)
def test_a_run_into_the_past_or_the_future_is_refused_and_changes_nothing(live, as_of, why):
    before = every_row(live)
    refused = live.command("run", "--as-of", as_of)
    assert refused.code == 2 and why in refused.err
    with pytest.raises(monitor.InputError, match=why):
        monitor.run(live.config_file, as_of=as_of)
    assert every_row(live) == before


def test_a_run_can_be_repeated_as_of_the_time_that_it_printed(project):
    (first,) = project.load(up_to_now(STAYS)).command("run", "--format", "json").json()
    assert project.command("run", "--as-of", first["as_of"]).code == 0


def test_a_plain_run_takes_up_a_store_that_an_earlier_release_left_in_the_future(project):
    project.load(up_to_now(STAYS)).run(datetime.now(UTC) + timedelta(days=60))
    assert project.snapshot().firing
    assert project.command("run").code == 0
    assert project.snapshot().firing == ()


def test_a_view_of_the_past_is_what_a_run_then_gave_and_changes_nothing(live, tmp_path):
    (tmp_path / "then").mkdir()
    then, as_of = Project(tmp_path / "then", live.source_url), ("--as-of", week(5.5))
    then.run(week(5.5))
    before = every_row(live.configure(CHANNELS))
    assert live.export("metrics", *as_of) == then.export() != live.export()
    listed = live.command("alerts", "--format", "json", *as_of).json()
    assert listed == then.command("alerts", "--format", "json").json()
    assert listed[0]["alerts"] == []
    assert Page(live.command("report", "--out", "-", *as_of).out).text == Page.of(then).text
    frame = monitor.read_results(live.config_file, as_of=week(5.5))
    assert frame.equals(monitor.read_results(then.config_file))
    assert live.command("report", "--send", *as_of).code == 2
    assert every_row(live) == before


def test_a_view_needs_no_store_and_gives_the_error_of_its_source(project):
    assert project.load(STAYS).export("metrics", "--as-of", week(1))
    assert not list(project.folder.glob("riskwatch.db*"))
    project.sql("DROP TABLE labels")
    failed = project.command("alerts", "--as-of", week(1))
    assert failed.code == 2 and "labels" in failed.err


def test_a_plain_run_takes_in_a_back_fill_of_old_labels_the_next_day(project):
    def recall():
        return project.snapshot().reference.slices["overall", "all"].metrics["recall"].value

    flagged = STAYS["score"] >= THRESHOLD
    project.configure(reference={"start": week(0), "end": week(6)})
    project.load(STAYS.assign(readmitted=STAYS["readmitted"] & flagged)).run(week(40))
    project.load(STAYS)
    assert project.command("run", "--as-of", week(40) + 23 * HOUR).code == 0
    assert recall() == 1
    assert project.command("run", "--as-of", week(40) + 25 * HOUR).code == 0
    assert recall() == flagged[STAYS["readmitted"]].mean() < 0.9


@pytest.mark.parametrize(
    ("failures", "as_of_hours", "clock_hours", "is_due"),
    [
        pytest.param(0, 23, 23, False, id="within a day"),
        pytest.param(0, 23.99, 23.99, True, id="a daily job that starts a moment early"),
        pytest.param(0, 25, 0, True, id="a replay"),
        pytest.param(0, 0, 25, True, id="the same as-of time on another day"),
        pytest.param(1, 25, 25, True, id="a failed full read is no read"),
        pytest.param(2, 25, 25, False, id="full reads that keep failing give way"),
    ],
)
def test_when_a_full_read_is_due(project, failures, as_of_hours, clock_hours, is_due):
    with project.store.writing() as connection:
        for status in ("succeeded", *["failed"] * failures):
            finish_run(connection, start_run(connection, "m", NOON, NOON, True), status, NOON)
        as_of, now = NOON + as_of_hours * HOUR, NOON + clock_hours * HOUR
        assert is_full_read_due(connection, "m", as_of, now) == is_due


def test_a_look_at_another_time_is_never_stale_nor_in_the_future(live, tmp_path):
    past = live.command("report", "--as-of", week(10), "--out", tmp_path / "past.html")
    assert past.code == 0 and "days old" not in past.err
    ahead = live.command("alerts", "--as-of", "2199-01-01")
    assert ahead.code == 2 and "in the future" in ahead.err
