"""A one-year model, judged by the deaths that come within 30 and 90 days."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score, roc_auc_score

from monitor.alerts.interim.waiting import _short_tail
from monitor.results.calendar import DAY
from monitor.results.interim import is_interim
from monitor.results.slices import OVERALL, Slice
from monitor.server.gauges.readings import model_readings
from tests.support.mortality import (
    THRESHOLD,
    as_registry,
    in_quarterly_batches,
    make_patients,
    shuffled,
)
from tests.support.project import Project
from tests.support.stays import week

PATIENTS = make_patients(30, per_week=1000)
ONLY_30 = {"interim": ["30d"]}


def after_a_run(project, patients, weeks, **keys):
    as_registry(project, patients, **keys).run(week(weeks))
    return project.snapshot()


def figure(snapshot, metric):
    return next(f for f in snapshot.status.interim if (f.slice, f.metric) == (OVERALL, metric))


def true_precision(found):
    rows = PATIENTS[PATIENTS["scored_at"].between(str(found.start), str(found.end))]
    died = rows["died_at"] - rows["scored_at"] <= found.days * DAY
    return precision_score(died, rows["score"] >= THRESHOLD)


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """Scores lose their meaning in week 18, and this is ten weeks later."""
    project = Project(tmp_path_factory.mktemp("broken"))
    after_a_run(project, shuffled(PATIENTS, week(18)), 28, alerts={"recall_floor": 0.7})
    return project


def test_figures_are_those_of_the_deaths_that_came_in_time(broken):
    patients, records = shuffled(PATIENTS, week(18)), broken.export("interim")
    assert {(r["within_days"], r["metric"]) for r in records} == {
        (days, metric) for days in (30, 90) for metric in ("recall", "precision", "roc_auc")
    }

    def oracle(record, start, end):
        rows = patients[patients["scored_at"].between(start, end)]
        rows = rows if record["group"] == "all" else rows[rows["site"] == record["group"]]
        died = rows["died_at"] - rows["scored_at"] <= record["within_days"] * DAY
        if record["metric"] == "roc_auc":  # from scores in bands
            return pytest.approx(roc_auc_score(died, rows["score"]), abs=0.01)
        score = recall_score if record["metric"] == "recall" else precision_score
        return pytest.approx(score(died, rows["score"] >= THRESHOLD))

    for record in records:
        assert record["value"] == oracle(record, record["window_start"], record["window_end"])
        assert record["reference"] == oracle(record, week(0), week(13))
        assert pd.Timestamp(record["window_end"]) + (record["within_days"] + 7) * DAY <= week(28)


def test_shuffled_scores_page_as_one_incident_that_no_floor_is_part_of(broken):
    snapshot = broken.snapshot()
    (lead,) = (alert for alert in snapshot.firing if alert.lead)
    assert lead.key == ("recall_low", OVERALL, "within 30 days")
    assert abs((pd.Timestamp(lead.opened_window) - week(18)).days) <= 14
    assert all(is_interim(page) and page.figures.floor is None for page in snapshot.firing)
    assert {one.state for one in snapshot.status.requirements} == {"undecided"}
    assert snapshot.status.verdict_on(OVERALL).reason == "failing"
    assert "interim" in [step.kind for step in snapshot.status.verdict_on(OVERALL).steps]


def test_every_output_marks_them(broken):
    snapshot, (model,) = broken.snapshot(), broken.config.models
    assert all(page.topic in page.summary for page in snapshot.firing)
    report = broken.folder / "report.html"
    assert broken.command("report", "--out", report).code == 0
    assert "Deaths within 90 days, among patients of" in report.read_text()
    with broken.store.reading() as connection:
        readings = model_readings(connection, model, 10_000, None)
    gauges = {r.labels[1:]: r.value for r in readings if r.name == "interim"}
    assert gauges["overall", "all", "recall", "30"] == figure(snapshot, "recall").estimate.value


def test_a_page_is_closed_when_its_horizon_is_no_longer_watched(project, broken):
    project.start_from(broken)
    snapshot = after_a_run(project, shuffled(PATIENTS, week(18)), 28, interim=[])
    assert {alert.state for alert in snapshot.alerts} == {"unwatched"}
    assert not snapshot.status.interim


def test_a_floor_that_the_first_days_miss_raises_nothing(project):
    floors = {"recall_floor": 0.95, "roc_auc_floor": 0.95, "precision_floor": 0.3}
    snapshot = after_a_run(project, PATIENTS, 28, alerts=floors, **ONLY_30)
    assert not snapshot.alerts
    assert figure(snapshot, "precision").estimate.ci_high < 0.3


def test_precision_pages_against_the_first_weeks_when_far_more_are_flagged(project):
    is_later = PATIENTS["scored_at"] >= week(14)
    patients = PATIENTS.assign(score=PATIENTS["score"].mask(is_later, PATIENTS["score"] ** 0.2))
    snapshot = after_a_run(project, patients, 30, reference=None, **ONLY_30)
    page = next(a for a in snapshot.firing if a.key == ("precision_low", OVERALL, "within 30 days"))
    assert page.figures.reference == figure(snapshot, "precision").reference.value


@pytest.mark.parametrize("rows", [True, PATIENTS["stay"] % 2 == 0], ids=["all", "half"])
def test_weeks_that_wait_for_a_quarterly_load_are_in_no_figure_or_page(project, rows):
    """The first load came on 4 April, and the second is two weeks away."""
    snapshot = after_a_run(project, in_quarterly_batches(PATIENTS, rows), 24, **ONLY_30)
    precision = figure(snapshot, "precision")
    assert not snapshot.alerts
    assert abs((pd.Timestamp(precision.end) + 30 * DAY - pd.Timestamp("2025-04-01")).days) <= 21
    assert precision.estimate.value == pytest.approx(true_precision(precision), rel=0.1)
    assert any("between two loads" in note for note in snapshot.status.notes)


def test_one_sites_late_load_does_not_hide_a_fault_at_another(project):
    patients = in_quarterly_batches(PATIENTS, PATIENTS["site"] == "North")
    is_broken = (patients["site"] == "West") & (patients["scored_at"] >= week(13))
    patients["score"] = patients["score"].mask(is_broken, 1 - patients["score"] ** 0.02)
    snapshot = after_a_run(project, patients, 25, **ONLY_30)
    assert {a.slice for a in snapshot.firing if is_interim(a)} == {Slice("site", "West")}


def test_dates_of_last_contact_that_lag_do_not_inflate_precision(project):
    """Survivors are seen about every five months, so most of the newest seem lost at once."""
    seen = week(28) - pd.to_timedelta(np.random.default_rng(0).integers(0, 150, len(PATIENTS)), "D")
    patients, column = PATIENTS.assign(seen=seen), {"followed_until": "seen"}
    snapshot = after_a_run(project, patients, 28, predictions=column, **ONLY_30)
    precision = figure(snapshot, "precision")
    assert precision.estimate.value == pytest.approx(true_precision(precision), rel=0.1)


def test_a_shortfall_waits_for_some_months_unless_it_is_total():
    def tail(share, days):
        seen = np.append(np.full(100, 20.0), np.full(days, 20 * share))
        return _short_tail(seen, np.ones_like(seen), DAY, 120 * DAY, 1)

    assert (tail(0.5, 60), tail(0, 300)) == (100, 100)
    assert (tail(0.85, 60), tail(0.5, 300)) == (None, None)
