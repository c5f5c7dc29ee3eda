import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from tests.support.project import Project
from tests.support.reports import Page

KEYS = ["window_start", "dimension", "group"]


def deployment(real_data, folder, url=None):
    project = Project(folder, url)
    subprocess.run([sys.executable, real_data / "load_sql.py", project.source_url], check=True)
    shutil.copyfile(real_data / "riskwatch.toml", project.config_file)
    if url:
        text = project.config_file.read_text()
        project.config_file.write_text(text.replace("sqlite:///hospital.db", url))
    return project


def assert_equals_expected(project, real_data, before="9999"):
    expected = pd.read_csv(real_data / "expected.csv")
    expected = expected[expected["window_start"] < before].set_index(KEYS)
    assert len(expected) >= 48
    records = pd.DataFrame(project.export())
    found = records.pivot(index=KEYS, columns="metric", values="value")
    found[["n", "positives"]] = records[records["metric"] == "recall"].set_index(KEYS)[
        ["n", "positives"]
    ]
    found = found.loc[expected.index, expected.columns]
    pd.testing.assert_frame_equal(
        found, expected, atol=1e-6, rtol=0, check_dtype=False, check_names=False
    )


def assert_reports_show_the_standing_faults_and_a_shareable_one_no_small_count(project):
    full, shared = Page.of(project), Page.of(project, shareable=True)
    for page in (full, shared):
        assert "Standing gap Calibration slope is off overall" in page.sections["summary"]
        assert "Paging" not in page.text
        assert len(page.html.encode()) < 1_500_000

    small_count = r"\[10-20\) (Standing gap )?\d+ ([1-9]|10) not enough data"
    assert re.search(small_count, full.sections["groups"])
    assert not re.search(small_count, shared.sections["groups"])


def assert_the_standing_pocket_is_what_a_plain_script_finds(snapshot, real_data):
    (pocket,) = snapshot.status.standing_pockets
    assert pocket.slice.group == "number_inpatient>1"
    stays = pd.read_csv(real_data / "predictions.csv.gz")
    events = stays["encounter_id"].isin(
        pd.read_csv(real_data / "readmissions.csv.gz")["encounter_id"]
    )
    log_odds, usual = logit(stays[["score"]]), stays["scored_at"] < "2025-04-07"
    risk = (
        LogisticRegression(C=1e9).fit(log_odds[usual], events[usual]).predict_proba(log_odds)[:, 1]
    )
    inside = stays["number_inpatient"] > 1
    then, later = (
        events[inside & rows].sum() / risk[inside & rows].sum() for rows in (usual, ~usual)
    )
    assert pocket.share == round(inside[usual].mean(), 2)
    assert pocket.ratio.value == pytest.approx(then, abs=0.025)
    assert pocket.ratio.ci_low < later < pocket.ratio.ci_high < 1


@pytest.mark.parametrize("kind", ["postgresql", "mariadb"])
def test_every_value_equals_scikit_learns_from_a_server(real_data, tmp_path, database, kind):
    """The first eight weeks. The whole year is compared below, from SQLite."""
    project = deployment(real_data, tmp_path, database(kind))
    assert project.command("run", "--as-of", "2025-04-10").code == 0
    assert_equals_expected(project, real_data, before="2025-03-03")


def test_a_year_of_real_data_fills_in_pages_nothing_and_shows_its_standing_faults(
    real_data, tmp_path
):
    project = deployment(real_data, tmp_path)
    assert project.command("run", "--as-of", "2025-07-01").code == 0
    records = pd.DataFrame(project.export())
    observed = records[
        records["metric"].isin(["recall", "precision"]) & (records["basis"] == "observed")
    ]
    assert set(records["status"]) == {"open", "maturing", "mature"}
    assert set(observed["status"]) == {"mature"} and observed["window_end"].max() == "2025-05-19"
    assert_reports_show_the_standing_faults_and_a_shareable_one_no_small_count(project)

    assert project.command("run", "--as-of", "2026-03-01", "--fail-on-alert").code == 3
    assert_equals_expected(project, real_data)
    snapshot = project.snapshot()
    assert {alert.rule for alert in snapshot.alerts} == {
        "predictions_quiet",
        "blind",
    }  # it has ended
    gaps = {
        (gap.rule, gap.slice.group): gap.estimate.value for gap in snapshot.status.standing_gaps
    }
    assert gaps == pytest.approx(
        {("calibration_slope", "all"): 1.6, ("recall_low", "[10-20)"): 0.3}, abs=0.05
    )
    assert_the_standing_pocket_is_what_a_plain_script_finds(snapshot, real_data)

    project.sql(
        "DELETE FROM readmissions WHERE encounter_id = (SELECT encounter_id FROM readmissions "
        "JOIN predictions USING (encounter_id) WHERE scored_at LIKE '2025-12-03%' LIMIT 1)"
    )
    assert project.run("2026-03-02").windows_revised == 1
