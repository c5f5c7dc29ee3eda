import csv
import io
from datetime import UTC, date, datetime

import pandas as pd
import pytest
from sklearn import metrics

import monitor
from monitor.alerts.lifecycle.acknowledge import acknowledge
from monitor.pipeline.stretches import dates_before, review_model
from monitor.results.periods import Window
from monitor.results.slices import OVERALL
from tests.support.numbers import numbers
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.stays import THRESHOLD, make_stays, week

START, END = "2025-03-05", "2025-05-10"  # a Wednesday and a Saturday
DATES = ("--start", START, "--end", END)
ZONE = "America/Phoenix"
NOW = datetime(2026, 10, 1, tzinfo=UTC)
CARD = {
    "owner": "Quality <b>office</b>",
    "protected_inputs": ["sex"],
    "next_review": date(2025, 6, 1),
}


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """Two models of the same stays. From week 10 the second's scores at South are too low."""
    stays = make_stays(24, 700, seed=5)
    is_broken = (stays["site"] == "South") & (stays["scored_at"] >= week(10))
    stays["second"] = stays["score"].where(~is_broken, stays["score"] / 3)
    stays["version"] = (stays["scored_at"] >= week(12)).map({False: "v1", True: "v2"})
    project = Project(tmp_path_factory.mktemp("review"))
    times = stays.select_dtypes("datetime")
    # The source gives UTC, and the dates are the hospital's own.
    in_utc = {name: (times[name] + pd.Timedelta(hours=7)).astype(str) + "Z" for name in times}
    project.load(stays.assign(**in_utc))
    common = {
        "timezone": ZONE,
        "subgroups": ["sex"],
        "reference": {"start": week(0), "end": week(8)},
        "alerts": {"recall_floor": 0.6},
    }
    sound = project.model(name="sound", **common)
    broken = project.model(
        name="broken",
        predictions={"score": "second", "version": "version"},
        card=CARD,
        features={"numeric": ["age"]},
        changes=[{"date": week(10), "note": "New feed"}, {"date": week(22), "note": "Too late"}],
        silences=[{"start": week(9), "end": week(10), "note": "Upgrade"}],
        accepted=[{"date": week(11), "rule": "alert_volume", "note": "Known"}],
        **common,
    )
    project.configure({"models": [sound, broken]}).run(week(24))
    page = next(a for a in project.snapshot("broken").firing if a.severity == "page")
    with project.store.writing() as connection:
        acknowledge(connection, page.id, "Looking", week(24).tz_localize("UTC").to_pydatetime())
    return project, stays


def local(stays, start, end):
    return stays[stays["scored_at"].between(start, end, inclusive="left")]


@pytest.fixture(scope="module")
def reviewed(hospital):
    return monitor.review(hospital[0].config_file, start=START, end=END)


def test_its_figures_equal_scikit_learns_on_those_dates(hospital, reviewed):
    rows, compared = local(hospital[1], START, END), 0
    assert set(reviewed["window_start"]) == {START} and set(reviewed["window_end"]) == {END}
    for (model, dimension, group), records in reviewed.groupby(["model", "dimension", "group"]):
        if dimension in ("overall", "site", "sex"):
            part = rows if dimension == "overall" else rows[rows[dimension] == group]
            label, score = part["readmitted"], part["score" if model == "sound" else "second"]
            expected = {
                "predictions": len(part),
                "recall": metrics.recall_score(label, score >= THRESHOLD),
                "precision": metrics.precision_score(label, score >= THRESHOLD),
                "roc_auc": metrics.roc_auc_score(label, score),
                "average_precision": metrics.average_precision_score(label, score),
                "brier": metrics.brier_score_loss(label, score),
                "observed_expected": label.sum() / score.sum(),
            }
            found = records.set_index("metric")["value"]
            assert found[list(expected)].to_dict() == pytest.approx(expected, abs=1e-9)
            compared += 1
    assert compared == 10


def test_the_first_page_ranks_the_models_and_each_has_its_periods(hospital, reviewed):
    page = Page(reviewed.attrs["html"])
    assert page.texts("#ranking h2") == ["broken", "sound"]
    assert [len(page.select(f"#ranking li.{mood}")) for mood in ("page", "good")] == [1, 1]
    rows = page.rows("#model-2-periods table")
    before = local(hospital[1], "2024-12-29", START)
    reference = local(hospital[1], week(0), week(8))
    for cell, part in zip(
        rows["Recall"], (local(hospital[1], START, END), before, reference), strict=True
    ):
        recall = metrics.recall_score(part["readmitted"], part["score"] >= THRESHOLD)
        assert numbers(cell)[0] == round(recall, 3)
    assert {"North", "South", "Female", "Male"} <= page.rows("#model-1-gaps table").keys()


def test_the_card_and_the_timeline_hold_what_is_on_record(reviewed):
    page = Page(reviewed.attrs["html"])
    terms = dict(zip(page.texts("#model-1-card dt"), page.texts("#model-1-card dd"), strict=True))
    assert terms["Owner"] == CARD["owner"] and "passed" in terms["Next review"]
    assert "developer" in terms["Not recorded"].lower()
    kinds = set(page.texts("#model-1-timeline .badge"))
    assert kinds >= {"Paged", "Change", "Version", "Silenced", "Accepted"}
    assert "Acknowledged" not in kinds  # which was done after these dates
    assert "Too late" not in page.sections["model-1-timeline"]
    inputs = page.texts("#model-1-questions dd")[2]
    assert "sex" in inputs and "age" in inputs  # one that is listed, and one that should be


def test_the_command_gives_the_same_in_each_format(hospital, reviewed, tmp_path, monkeypatch):
    project, one = hospital[0], ("--model", "sound")
    as_json = project.command("review", *DATES, *one, "--format", "json").json()
    values = reviewed.loc[reviewed["model"] == "sound", "value"]
    pd.testing.assert_series_equal(pd.DataFrame(as_json)["value"], values, check_index=False)
    as_csv = project.command("review", *DATES, *one, "--format", "csv", "--shareable").out
    rounded = [r for r in csv.DictReader(io.StringIO(as_csv)) if r["metric"] == "true_positives"]
    assert len(rounded) == 5
    assert all(int(r[name]) % 5 == 0 for r in rounded for name in ("value", "n", "positives"))
    monkeypatch.chdir(tmp_path)
    assert project.command("review", *DATES, "--shareable").code == 0
    page = Page((tmp_path / f"review-{START}-{END}.html").read_text(encoding="utf-8"))
    assert page.texts("#ranking h2") == ["broken", "sound"]
    assert "Looking" not in page.text
    assert all(n % 5 == 0 for text in page.texts("td.size") for n in numbers(text))


def reviewing(project, start, end):
    dates = Window(week(start).date(), week(end).date())
    return review_model(project.config.models[0], project.store, dates, NOW, compared=False).chosen


def holes(stretch):
    return {hole.lack: (*hole.dates, hole.rows) for hole in stretch.holes}


def span(start, end, rows):
    return week(start).date(), week(end).date(), rows


def test_rows_that_are_not_mature_are_named_and_count_in_no_outcome_figure(project):
    stays = make_stays(12, 300)
    project.load(stays).run(week(12))
    found = reviewing(project, 2, 12)
    assert holes(found) == {"not mature": span(6, 12, 1800)}
    result = found.period.slices[OVERALL]
    assert (result.predictions, result.labelled) == (3000, 1200)
    assert result.positives == stays["readmitted"][600:1800].sum()
    assert found.period.status == "maturing"
    too_new = project.command(
        "review", "--start", "2025-03-10", "--end", "2025-04-30", "--out", "-"
    )
    assert Page(too_new.out).texts("#ranking .heading .badge") == ["Not enough data yet"]
    assert 900 in numbers(too_new.err)


def test_what_a_purged_source_no_longer_holds_is_named(project):
    stays = make_stays(12, 300)
    project.load(stays).run(week(20))
    project.sql("DELETE FROM predictions WHERE stay < 7000600")
    project.sql("DELETE FROM labels WHERE stay < 7001200")
    found = reviewing(project, 0, 8)
    assert holes(found) == {"rows purged": span(0, 2, 600), "labels purged": span(2, 4, 600)}
    result = found.period.slices[OVERALL]
    assert (result.labelled, result.positives) == (1200, stays["readmitted"][1200:2400].sum())
    assert holes(reviewing(project, 0, 1)) == {"rows purged": span(0, 1, 300)}


def test_a_site_whose_labels_stopped_is_left_out_and_the_timeline_says_so(project):
    stays = make_stays(20, 700)
    is_lost = (stays["site"] == "South") & (stays["recorded_at"] >= week(12))
    project.load(stays.assign(readmitted=stays["readmitted"] & ~is_lost))
    project.configure(reference={"start": week(0), "end": week(6)}).run(week(20))
    found = reviewing(project, 12, 14)
    north = stays[8400:9800].query("site == 'North'")
    assert holes(found).keys() == {"labels missing"}
    assert found.period.slices[OVERALL].positives == north["readmitted"].sum()
    html = project.command("review", "--start", "2025-03-31", "--end", "2025-04-14", "--out", "-")
    assert "Blind" in Page(html.out).texts("#model-1-timeline .badge")
    assert Page(html.out).select("#ranking li.blind")


def test_a_broken_source_costs_only_its_own_model(project):
    models = [project.model(name="good"), project.model(name="bad", predictions={"table": "gone"})]
    project.load(make_stays(4, 300)).configure({"models": models})
    done = project.command("review", "--start", "2025-01-06", "--end", "2025-02-03", "--out", "-")
    assert done.code != 0 and "gone" in done.err
    page = Page(done.out)
    assert page.texts("#ranking h2") == ["bad", "good"]
    assert page.texts("#ranking .badge")[0] == "Cannot tell"
    with pytest.raises(monitor.RiskwatchError, match="gone"):
        monitor.review(project.config_file, "bad", start="2025-01-06", end="2025-02-03")


@pytest.mark.parametrize(
    ("start", "end"),
    [("2025-02-01", "2025-02-01"), ("1/2/2025", "2025-03-01"), ("0025-01-01", "2025-03-01")],
)
def test_wrong_dates_are_refused(project, start, end):
    done = project.command("review", "--start", start, "--end", end)
    assert (done.code, done.out) == (monitor.InputError.exit_code, "")


@pytest.mark.parametrize(
    ("start", "end", "before"),
    [
        ("2025-04-01", "2025-07-01", "2025-01-01"),
        ("2025-01-01", "2026-01-01", "2024-01-01"),
        ("2025-03-01", "2025-04-01", "2025-02-01"),
        ("2025-03-05", "2025-03-19", "2025-02-19"),
    ],
)
def test_the_period_before_is_as_long(start, end, before):
    start, end, before = map(date.fromisoformat, (start, end, before))
    assert dates_before(Window(start, end)) == (before, start)
