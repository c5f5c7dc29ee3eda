"""The source changes under the monitor's feet."""

import pandas as pd
import pytest

from monitor.errors import InputError, UnavailableError
from tests.support.faults import at_each_statement, contents, figures
from tests.support.project import Project
from tests.support.stays import make_stays, split, week

STAYS = make_stays(weeks=8, per_week=200)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("measured")).load(STAYS)
    project.run(week(14))
    return project


def test_rows_that_commit_after_later_ones_are_counted_once(tmp_path, database, measured):
    late = (STAYS["scored_at"] < week(2)) & (STAYS["stay"] % 3 == 0)
    project = Project(tmp_path, database("postgresql")).load(STAYS[~late])
    with project.engine.begin() as slow_writer:
        for name, rows in zip(("predictions", "labels"), split(STAYS[late]), strict=True):
            rows.to_sql(name, slow_writer, if_exists="append", index=False)
        assert project.run(week(14)).rows_read == (~late).sum()

    assert project.run(week(14)).windows_revised == 2
    assert figures(project) == figures(measured)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("tables", [("predictions",), ("labels",), ("predictions", "labels")])
def test_purging_old_rows_changes_no_result(project, measured, tables, full):
    project.start_from(measured)
    before = figures(project)
    cutoff = week(4) + pd.Timedelta(days=3)
    for table in tables:
        column = {"predictions": "scored_at", "labels": "recorded_at"}[table]
        project.sql(f"DELETE FROM {table} WHERE {column} < '{cutoff}'")

    assert project.run(week(14), full=full).windows_revised == 0
    assert figures(project) == before


@pytest.mark.parametrize("table", ["predictions", "labels"])
def test_a_source_that_is_empty_during_a_reload_fails_the_run_and_keeps_the_results(
    project, measured, table
):
    project.start_from(measured)
    before = contents(project)
    project.sql(f"DELETE FROM {table}")
    with pytest.raises(UnavailableError, match=f"source of {table} is empty"):
        project.run(week(14))
    assert contents(project) == before
    assert project.stored("SELECT status FROM rw_runs ORDER BY id") == [("succeeded",), ("failed",)]
    assert project.load(STAYS).run(week(14)).windows_revised == 0
    assert contents(project) == before


@pytest.mark.parametrize("table", ["predictions", "labels"])
def test_a_reload_that_begins_in_mid_run_leaves_no_wrong_result(tmp_path, database, table):
    project = Project(tmp_path, database("postgresql")).load(STAYS.head(600))
    project.run(week(14))
    before, emptied = contents(project), []

    def empty_it(_, statement):
        if "AS c3" in statement and not emptied:  # the survey is over
            emptied.append(True)
            project.sql(f"DELETE FROM {table}")

    with at_each_statement(empty_it), pytest.raises(UnavailableError):
        project.run(week(14))
    assert contents(project) == before


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "mariadb"])
def test_a_renamed_column_is_named_and_nothing_is_lost(tmp_path, database, kind):
    project = Project(tmp_path, database(kind)).load(STAYS.head(600))
    project.run(week(14))
    before = figures(project)
    project.sql("ALTER TABLE predictions RENAME COLUMN score TO score_v2")
    with pytest.raises(InputError, match=r'no column "score"\. Did you mean "score_v2"'):
        project.run(week(14))
    assert figures(project) == before

    assert project.configure(predictions={"score": "score_v2"}).run(week(14)).windows_revised == 0
    assert figures(project) == before
