import pytest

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
    assert "Counts of 1 to 10 hidden" in result.out
    assert not list(monitored.folder.glob("*.html"))


def test_old_results_come_with_a_warning(project):
    project.load(make_stays(1)).run("2025-01-13")
    result = project.command("report", "--out", "-")
    assert "as of 13 Jan 2025" in result.out
    assert "days old" in result.err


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
    sections = evaluate(tmp_path, stays, "--by", "site", "--by", "sex").sections
    events = stays.dropna().query("readmitted")
    assert list(sections) == ["", "summary", "performance", "groups", "data", "method"]
    assert f"{(events['score'] >= 0.125).sum()} of {len(events)} events" in sections["summary"]
    assert "Decision curve" in sections["performance"]
    assert sections["groups"].count("Annex") == 1  # as withheld
    assert "<East>" in sections["groups"]
    assert "unreadable score 1 Left out" in sections["data"]


@pytest.mark.parametrize(("rows", "words"), [(5, "too few rows"), (20, "only counts are given")])
def test_evaluate_says_when_a_file_is_too_small(tmp_path, rows, words):
    assert (
        words
        in evaluate(tmp_path, make_stays(1)[:rows]).sections[
            "summary" if rows < 11 else "performance"
        ]
    )
