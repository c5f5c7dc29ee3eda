"""Every output gives the one stored judgement of a change."""

import numpy as np
import pytest

import monitor
from monitor.reports.page import render_report
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.stays import THRESHOLD, make_stays, week
from tests.support.timelines import NORTH, from_week, move_scores

NOTE = "=Retrained <b>twice</b>"
STAYS = make_stays(12, 900, sites=("North", "South"))
STAYS.loc[STAYS.index % 150 == 0, "site"] = "Tiny"  # six stays a week, which are never shown
IS_NEW = from_week(STAYS, 6) & (STAYS["site"] != "South")


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    stays = move_scores(STAYS.copy(), IS_NEW, -1.2).assign(version=np.where(IS_NEW, "v2", "v1"))
    project = Project(tmp_path_factory.mktemp("changes")).load(stays)
    changes = [{"date": week(6), "note": NOTE}, {"date": week(16), "note": "Later"}]
    project.configure(predictions={"version": "version"}, changes=changes).run(week(17))
    return project


def recalls(records):
    return {r["group"]: r for r in records if (r["kind"], r["metric"]) == ("version", "recall")}


def test_the_export_and_the_python_api_give_the_same_records(changed):
    records = changed.export("changes")
    frame = monitor.read_results(changed.config_file, "changes")
    assert list(frame) == list(records[0]) and list(frame.verdict) == [
        r["verdict"] for r in records
    ]
    found = recalls(records)["all"]
    assert (found["verdict"], found["date"]) == ("worse", "2025-02-17") and found["ci_high"] < 0
    later = monitor.read_results(changed.config_file, "changes", start=week(10).date())
    assert set(later.note) == {"Later"} and later.value.isna().all()


def test_the_report_and_the_review_show_it_with_its_dates(changed, tmp_path):
    found, review = recalls(changed.export("changes"))["all"], tmp_path / "review.html"
    dates = "--start", week(4).date(), "--end", week(12).date()
    assert changed.command("review", *dates, "--out", review).code == 0
    for page, section in (
        (Page.of(changed), "#changes"),
        (Page(review.read_text()), "#model-1-changes"),
    ):
        before, after, _, verdict = page.rows(f"{section} table")["Recall"]
        shown = before.split()[0], after.split()[0], verdict
        assert shown == (f"{found['before']:.2f}", f"{found['after']:.2f}", "Worse")
        assert page.texts(f"{section} h3")[-1].endswith(NOTE)
        assert "6 Jan to 16 Feb 2025" in " ".join(page.texts(f"{section} th"))


def test_a_sites_own_page_names_no_other_site(changed):
    page = Page(render_report(changed.config.models[0], changed.snapshot(), focus=NORTH))
    said = " ".join(page.texts("#changes"))
    assert "Worse" in said and "Tiny" not in said and "South" not in said


def test_the_digits_of_a_change_give_no_small_site_away(changed):
    found = recalls(changed.export("changes"))
    assert found["Tiny"]["before"] is None and found["Tiny"]["value"] is None
    # North covers for Tiny, so its exact figure and the whole's would give Tiny's.
    events = STAYS[~from_week(STAYS, 6) & STAYS["readmitted"] & (STAYS["site"] == "North")]
    exact = (events["score"] >= THRESHOLD).mean()
    assert 1e-6 < abs(found["North"]["before"] - exact) < 0.05
    figures = [found["all"][name] for name in ("before", "after", "value", "ci_low", "ci_high")]
    assert figures == [round(figure, 3) for figure in figures]
