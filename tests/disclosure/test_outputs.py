"""Small groups in what a real run publishes."""

import numpy as np
import pandas as pd
import pytest

import monitor
from benchmarks.privacy import HOSPITALS, attack, watch
from monitor.disclosure.masks import Masks
from monitor.ingest.table import TableSpec
from monitor.measure.periods import evaluate_table
from monitor.results.slices import Slice
from tests.support.numbers import numbers
from tests.support.project import Project, riskwatch
from tests.support.reports import Page
from tests.support.service import scraper
from tests.support.stays import THRESHOLD, make_stays, week

NORTH, CLINIC = Slice("site", "North"), Slice("site", "Clinic")


def test_a_year_of_everything_that_is_published_pins_no_small_count(tmp_path):
    hospital = HOSPITALS["small wards inside sites"]
    stays, edges, notes = watch(tmp_path, hospital, "month", 12, seed=0)
    for output in ("revisions", "api", "gauges", "report"):
        assert notes.published[output] and notes.published[output] <= notes.published["metrics"]

    unprotected = attack(stays, edges, hospital, notes.unprotected, set())
    assert unprotected.pinned == unprotected.guessed == unprotected.counts >= 30
    protected = attack(stays, edges, hospital, notes.facts, notes.blurred)
    assert protected.pinned == 0 and protected.guessed < protected.counts / 2


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """A clinic of three patients a week, and a day unit whose four patients keep coming back."""
    stays = make_stays(8, 400, sites=("North", "North", "South")).assign(ward="General")
    stays.loc[5::133, "site"] = "Clinic"
    stays.loc[::25, "ward"] = "Day unit"
    stays.loc[::25, "patient"] = np.resize([1, 2, 3, 4], 128)
    stays["record"] = "none"
    stays.loc[stays["patient"] == 1, "record"] = "MRN-4417"
    project = Project(tmp_path_factory.mktemp("small")).load(stays)
    project.configure(
        subgroups=["ward", "record"], reference={"start": week(0), "end": week(3)}
    ).run()
    return stays, project


def test_patients_are_counted_and_not_their_stays(hospital):
    snapshot = hospital[1].snapshot()
    for period in (*snapshot.windows, snapshot.trailing, snapshot.reference, snapshot.year):
        assert Slice("ward", "Day unit") in period.withheld
    assert CLINIC in snapshot.year.slices  # its 25 patients are all different


def test_a_value_that_identifies_a_patient_is_never_printed(hospital):
    _, project = hospital
    review = monitor.review(project.config_file, start=week(0).date(), end=week(8).date())
    views = [project.stored(f"SELECT * FROM riskwatch_{v}") for v in ("metrics", "drift", "alerts")]
    pages = Page.of(project).html, Page.of(project, shareable=True).html, review.attrs["html"]
    assert all("Day unit" in page for page in pages)
    gauges = scraper(project.config, project.store)().text
    outputs = *pages, *views, gauges, project.snapshot()
    assert not any("MRN-4417" in str(output) for output in outputs)


def test_a_review_of_the_headline_dates_gives_the_headline_counts(hospital):
    _, project = hospital
    pool = project.snapshot().trailing
    page = Page(monitor.review(project.config_file, start=pool.start, end=pool.end).attrs["html"])
    rows = page.select("table.forest")[0].rows()
    for key in (NORTH, CLINIC):
        (cells,) = (cells for name, cells in rows.items() if name.startswith(key.group))
        assert key in pool.blurred
        assert numbers(cells[0]) == [pool.slices[key].predictions, pool.slices[key].positives]


def test_a_view_of_another_time_has_the_noise_of_the_store(hospital):
    _, project = hospital
    with project.store.writing() as connection:
        connection.exec_driver_sql("UPDATE rw_secret SET secret = x'07'")
    project.run()
    options = ("metrics", "--published", "--period", "trailing")
    assert project.export(*options, "--as-of", "2026-09-01") == project.export(*options)


def test_the_figures_that_are_no_counts_do_not_give_the_counts_back():
    stays = make_stays(1, 150, sites=("North",))
    stays.loc[:4, "site"] = "Clinic"
    exact = evaluate_table(stays, TableSpec("score", "readmitted", THRESHOLD, by=["site"]))

    def events_implied(result):
        ratio, risk = (result.metrics[name].value for name in ("observed_expected", "mean_score"))
        return round(ratio * risk * result.predictions)

    true = exact.slices[NORTH]
    assert events_implied(true) == true.positives
    said = [Masks(bytes([n]), 11, [exact]).published(exact).slices[NORTH] for n in range(100)]
    said = [result for result in said if result.support != "insufficient"]
    moved = [result for result in said if result.positives != true.positives]
    assert len(moved) > 10 and all(events_implied(r) == r.positives for r in moved)
    assert len({result.metrics["calibration_intercept"].value for result in said}) > 5
    assert said[0].metrics["roc_auc"].value == round(true.metrics["roc_auc"].value, 2)


def test_the_page_of_a_file_names_no_patient_and_is_the_same_each_time(tmp_path):
    stays = make_stays(1, 400).assign(name=pd.Series(np.arange(400) // 2).map("Patient {}".format))
    stays.loc[:2, "site"] = "Clinic"
    stays.to_csv(tmp_path / "scores.csv")
    options = ("--score", "score", "--label", "readmitted", "--threshold", THRESHOLD)
    options += ("--by", "name", "--by", "site", "--format", "html")
    first, second = (riskwatch("evaluate", tmp_path / "scores.csv", *options).out for _ in "12")
    assert first == second and "Patient 1" not in first
    assert {"North", "South"} <= set(Page(first).texts("#groups th bdi"))


def test_the_table_of_a_file_lists_no_group_of_one_patient(tmp_path):
    stays = make_stays(1, 400)
    stays.loc[:2, "site"] = ["Ada Byron", "Alan Turing", "Grace Hopper"]
    stays.to_csv(tmp_path / "scores.csv")
    options = ("--score", "score", "--label", "readmitted", "--threshold", THRESHOLD)
    table = riskwatch("evaluate", tmp_path / "scores.csv", *options, "--by", "site").out
    assert "site North" in table and "Ada" not in table and "3 groups of one patient" in table
