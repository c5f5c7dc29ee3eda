from datetime import UTC, date, datetime

import pytest

from monitor.results.too_few import NOT_ENOUGH
from monitor.stats.metrics import METRICS
from monitor.text import words
from tests.support.numbers import numbers
from tests.support.project import riskwatch
from tests.support.reports import Page
from tests.support.stays import make_stays


@pytest.fixture
def monitored(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.load(make_stays(4, 150))
    project.configure({"models": [project.model(), project.model(name="second model")]}).run()
    return project


def test_each_model_gets_a_file_named_after_it(monitored):
    result = monitored.command("report")
    assert (result.code, result.out) == (0, "")
    for name in ("readmission", "second model"):
        assert f"{name}-report.html" in result.err
        html = (monitored.folder / f"{name}-report.html").read_text(encoding="utf-8")
        assert f"<title>{name}: " in html


def test_a_dash_is_stdout(monitored):
    result = monitored.command("report", "--model", "readmission", "--out", "-", "--shareable")
    assert result.out.startswith("<!doctype html>")
    assert len(Page(result.out).texts(".masthead .tag")) == 1
    assert not list(monitored.folder.glob("*.html"))


def test_old_results_come_with_a_warning(project):
    project.load(make_stays(1)).run("2025-01-13")
    result = project.command("report", "--out", "-")
    assert words.long_day(date(2025, 1, 13)) in Page(result.out).texts(".masthead")[0]
    age = datetime.now(UTC) - project.snapshot().as_of
    assert age.days in numbers(result.err)


def test_bad_usage_says_what_to_do_and_loses_nothing(monitored):
    one = ("--model", "readmission")
    for arguments, advice in (
        (("--out", "a.html"), "Choose with --model"),
        (("--model", "other"), "The config has: readmission"),
        (("--send", "--shareable"), "cannot go with --shareable"),
        ((*one, "--send"), "nobody to send to"),
        ((*one, "--out", "missing/a.html"), "Cannot write"),
        *(
            ((*one, "--out", name), "is an input")
            for name in ("riskwatch.toml", "riskwatch.db", "hospital.db")
        ),
    ):
        result = monitored.command("report", *arguments)
        assert (result.code, advice in result.err) == (2, True), result.err
    assert monitored.run().status == "succeeded"


def test_before_the_first_run_it_says_to_run(project):
    result = project.command("report", "--out", "-")
    assert (result.code, result.out) == (2, "")
    assert "Run `riskwatch run` first" in result.err


def evaluate(tmp_path, stays, *more):
    stays.to_csv(tmp_path / "scores.csv", index=False)
    columns = ("--score", "score", "--label", "readmitted", "--threshold", "0.125")
    result = riskwatch("evaluate", tmp_path / "scores.csv", *columns, "--format", "html", *more)
    assert result.code == 0, result.err
    return Page(result.out)


def test_evaluate_gives_the_sections_that_apply_to_one_file(tmp_path):
    stays = make_stays(4, sites=("North", "South", "<East>"))
    stays.loc[:2, "site"], stays.loc[3, "score"] = "Annex", None
    page = evaluate(tmp_path, stays, "--by", "site", "--by", "sex")
    sections, events = page.sections, stays.dropna().query("readmitted")
    assert list(sections) == [
        "",
        "summary",
        "performance",
        "requirements",
        "groups",
        "data",
        "method",
    ]
    caught = (events["score"] >= 0.125).sum()
    assert numbers(page.texts(".tile .context")[0])[:2] == [caught, len(events)]
    assert "Decision curve" in sections["performance"]
    assert "Annex" in sections["groups"] and "Annex" not in page.texts("#groups th bdi")
    assert "<East>" in sections["groups"]
    ((reason, (rows, effect)),) = page.rows("#data table").items()
    assert "unreadable score" in reason and rows == "1" and effect


def test_evaluate_shows_no_figure_of_a_tiny_file_and_only_counts_of_a_small_one(tmp_path):
    tiny, small = (evaluate(tmp_path, make_stays(1)[:rows]) for rows in (5, 20))
    assert tiny.texts("#summary .coverage b") and "performance" not in tiny.sections
    assert sum(numbers(small.texts(".confusion table")[0])) == 20
    assert small.rows("table.metrics")[METRICS["recall"].title][0] == NOT_ENOUGH
