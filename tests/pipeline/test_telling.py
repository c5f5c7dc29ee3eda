"""Who is told when runs fail."""

from datetime import UTC, datetime, timedelta

import pytest

from monitor.errors import InputError, RiskwatchError
from monitor.pipeline.run import RunOptions, run_models
from monitor.store.runs import start_run
from tests.support.reports import Page
from tests.support.stays import make_stays, week

STAYS = make_stays(weeks=4, per_week=150)
CHANNELS = {"channels": [{"name": "chat", "url": "json://127.0.0.1:9/never-sent"}]}
HOUR = timedelta(hours=1)


def told(project):
    return [kind for (kind,) in project.stored("SELECT kind FROM rw_outbox ORDER BY created_at")]


def test_a_day_of_failed_runs_is_told_once_and_again_on_recovery(project):
    project.load(STAYS).configure(CHANNELS).run(week(2))
    project.sql("ALTER TABLE predictions RENAME TO away")
    for hours, messages in ((1, []), (23, []), (26, ["page"]), (50, ["page"])):
        with pytest.raises(RiskwatchError) as failure:
            project.run(week(2) + hours * HOUR)
        assert told(project) == messages
    assert str(failure.value) in project.snapshot().firing[0].summary
    page = Page(project.command("report", "--out", "-").out)
    assert page.texts(".verdict h2") == ["Cannot tell"] and str(failure.value) in page.text
    assert str(failure.value) not in Page.of(project, shareable=True).text

    project.sql("ALTER TABLE away RENAME TO predictions")
    with pytest.raises(InputError, match="cannot take it back"):  # That would resolve the page.
        project.run(week(2) + 2 * HOUR)
    project.run(week(2) + 51 * HOUR)
    assert (told(project), project.snapshot().firing) == (["page", "resolved"], ())


def test_a_run_that_a_restart_cut_short_is_no_failure(project):
    project.load(STAYS).run(week(2))
    with project.store.writing() as connection:
        for _ in range(3):
            start_run(connection, "readmission", datetime.now(UTC), datetime.now(UTC), False)
    assert project.snapshot().runs.failures == 0


def test_a_few_scores_out_of_range_are_bad_rows_and_a_new_scale_stops_the_run(project):
    project.load(STAYS.assign(score=STAYS["score"].mask(STAYS.index % 200 == 0, 1.2))).run()
    assert [(f.rows, f.dropped) for f in project.snapshot().findings if "range" in f.reason] == [
        (3, True)
    ]
    rescaled = (STAYS["site"] == "North") & (STAYS["scored_at"] > week(3))
    with pytest.raises(InputError, match="outside 0-1"):
        project.load(STAYS.assign(score=STAYS["score"].mask(rescaled, 100 * STAYS["score"]))).run(
            full=True
        )


def test_a_store_that_comes_back_empty_is_made_again(project):
    config, store = project.load(STAYS).config, project.store
    for _ in range(2):
        outcomes = run_models(config, config.models, store, RunOptions(week(2).to_pydatetime()))
        assert outcomes["readmission"].id == 1
        for file in project.folder.glob("riskwatch.db*"):
            file.unlink()
