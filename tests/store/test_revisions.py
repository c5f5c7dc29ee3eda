from datetime import UTC

import pandas as pd
import pytest

from monitor.results.slices import OVERALL, Slice
from monitor.store.revisions import load_revisions
from monitor.store.tables import reports
from monitor.text import words
from tests.support.numbers import numbers
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.stays import make_stays, week


@pytest.fixture
def stays():
    """Two of the first week's readmissions at North reach the record in week 9."""
    stays = make_stays(8)
    late = stays[stays["readmitted"] & (stays["site"] == "North")].index[:2]
    stays.loc[late, "recorded_at"] = week(9) + pd.Timedelta(days=1)
    return stays


def revisions(project, key=OVERALL):
    as_of = project.snapshot().as_of
    with project.store.reading() as connection:
        return load_revisions(connection, "readmission", as_of, key)


def record_report(project, as_of, audience=""):
    moment = as_of.to_pydatetime().replace(tzinfo=UTC)
    row = {"created_at": moment, "as_of": moment, "subject": "", "html": b""}
    with project.store.writing() as connection:
        connection.execute(
            reports.insert().values(
                model="readmission", audience=audience, period=str(as_of), **row
            )
        )


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_late_label_is_a_revision_and_a_window_that_matured_is_not(
    tmp_path, database, stays, kind
):
    project = Project(tmp_path, store_url=database(kind)).load(stays)
    project.run(week(9))
    assert revisions(project) == []
    project.run(week(10))
    (revision,) = revisions(project)
    events = stays.loc[stays["scored_at"] < week(1), "readmitted"].sum()
    assert revision.start == week(0).date()
    assert (revision.before.positives, revision.after.positives) == (events - 2, events)
    assert revisions(project, Slice("site", "South")) == []
    *_, table = Page.of(project).select("#data table")
    rows, positives, *_ = table.rows()[words.dates(week(0).date(), week(1).date())]
    assert (numbers(rows), numbers(positives)) == ([300], [events - 2, events])
    assert "→" not in Page.of(project, shareable=True).sections["data"]


def test_revisions_count_from_the_last_report_to_that_audience(project, stays):
    project.load(stays)
    for number in (9, 10, 11):
        project.run(week(number))
    assert revisions(project) == []  # no report, and nothing in the past week

    record_report(project, week(9))
    record_report(project, week(10), "North")
    assert len(revisions(project)) == 1
    assert revisions(project, Slice("site", "North")) == []

    record_report(project, week(11))  # of these very results
    assert len(revisions(project)) == 1


def test_a_withheld_slice_has_no_revisions(project, stays):
    project.load(stays).configure(min_cell=200)
    project.run(week(9))
    project.run(week(10))
    assert len(revisions(project)) == 1
    assert revisions(project, Slice("site", "North")) == []


def test_a_late_label_does_not_tell_which_subgroups_its_patient_is_in(project, stays):
    project.load(stays).configure(subgroups=["sex"])
    project.run(week(9))
    project.run(week(10))
    assert len(revisions(project)) == 1
    assert not any(revisions(project, Slice("sex", sex)) for sex in ("Female", "Male"))


def test_a_figure_that_moved_in_its_last_digits_is_no_revision(project, stays):
    project.load(stays).run(week(9))
    project.run(week(10))
    assert len(revisions(project)) == 1
    first_week = (
        "SELECT {}(id) FROM rw_periods WHERE kind = 'window' AND window_start = '2025-01-06'"
    )
    old, new = (f"({first_week.format(end)})" for end in ("min", "max"))
    with project.store.writing() as connection:
        for table, column, value, same in (
            ("rw_metrics", "value", "n.value * (1 + 1e-15)", "AND n.metric = rw_metrics.metric"),
            ("rw_slices", "positives", "n.positives", ""),
        ):
            connection.exec_driver_sql(
                f"UPDATE {table} SET {column} = (SELECT {value} FROM {table} n WHERE "
                f"n.period_id = {new} AND n.position = {table}.position {same}) "
                f"WHERE period_id = {old}"
            )
    assert revisions(project) == []


def revisions_of_the_second_week(project):
    return project.stored(
        "SELECT revision, status, predictions FROM riskwatch_revisions WHERE dimension = 'overall' "
        "AND metric = 'predictions' AND window_start = '2025-01-13' ORDER BY revision"
    )


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_an_open_window_is_replaced_and_not_revised(tmp_path, database, stays, kind):
    project = Project(tmp_path, store_url=database(kind)).load(stays)
    for as_of in (week(1.25), week(1.5)):
        project.run(as_of)
        so_far = stays["scored_at"].between(week(1), as_of).sum()
        assert revisions_of_the_second_week(project) == [(1, "open", so_far)]
    assert project.run(week(1.5), full=True).windows_revised == 0
    project.run(week(2))
    assert revisions_of_the_second_week(project) == [(1, "maturing", 300)]


def test_labels_that_arrive_add_no_revision_to_a_maturing_window_and_a_correction_does(
    project, stays
):
    labels = stays[["stay", "readmitted", "recorded_at"]].assign(
        recorded_at=stays["scored_at"] + pd.Timedelta(days=9)
    )
    project.load(stays).write(labels=labels)
    project.configure(labels={"value": "readmitted", "time": None})
    for as_of in (2.5, 3):
        project.run(week(as_of))
        known = labels["recorded_at"][300:600].le(week(as_of)).mean()
        coverage = project.snapshot().windows[1].slices[OVERALL].metrics["label_coverage"]
        assert coverage.value == pytest.approx(known)
    assert revisions_of_the_second_week(project) == [(1, "maturing", 300)]
    project.sql(f"UPDATE predictions SET score = 0.9 WHERE stay = {stays['stay'][400]}")
    project.run(week(3))
    assert revisions_of_the_second_week(project) == [(1, "maturing", 300), (2, "maturing", 300)]


def test_an_open_windows_revision_from_an_earlier_release_stays(project, stays):
    project.load(stays).run(week(1.25))
    with project.store.writing() as connection:
        connection.exec_driver_sql("UPDATE rw_periods SET digest = replace(digest, 'draft ', '')")
    (earlier,) = revisions_of_the_second_week(project)
    project.run(week(1.5))
    project.run(week(2))
    assert revisions_of_the_second_week(project) == [earlier, (2, "maturing", 300)]
