"""Input that could give no sound figure is refused."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import monitor
from monitor.errors import InputError
from tests.ingest.test_labels import events, read, same_day
from tests.support.project import Project
from tests.support.stays import make_stays, split

EVERY = {"episode": "visit", "pick": "every"}


@pytest.mark.parametrize("score", ["[0.6, 0.4]", None])
def test_a_run_in_which_no_score_can_be_read_exits_2_and_keeps_the_results(project, score):
    stays = make_stays(weeks=2, per_week=50)
    project.load(stays).run()
    before = project.export()
    project.write(predictions=split(stays)[0].assign(score=score))
    said = project.command("run")
    assert said.code == 2 and 'Column "score" must hold one number' in said.err
    assert project.command("check").code == 2
    assert project.export() == before


def test_one_window_of_unreadable_scores_is_only_a_finding(project):
    stays = make_stays(weeks=2, per_week=50)
    run = project.load(stays.assign(score=stays["score"].mask(stays.index >= 50))).run()
    assert (run.rows_read, run.rows_dropped) == (100, 50)


def scores(rows, visits, every="1s"):
    times = pd.date_range("2025-03-03 10:00", periods=rows, freq=every)
    return same_day(rows).assign(scored_at=times, visit=np.arange(rows) % visits)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.parametrize(("rows", "every"), [(3100, "1s"), (200, "1D")])
def test_an_episode_column_of_a_handful_of_values_is_refused(tmp_path, database, kind, rows, every):
    project = Project(tmp_path, database(kind))
    project.write(predictions=scores(rows, 3, every), labels=events())
    said = project.configure(predictions=EVERY | {"subject": None}).command("check")
    assert said.code == 2 and f'"visit" has only 3 different values in {rows:,} rows' in said.out


def test_a_pilots_few_stays_are_not_refused(project):
    rows = scores(300, 3, "1h")
    project.write(predictions=rows.assign(patient=rows["visit"]), labels=events())
    assert read(project.configure(predictions=EVERY)).frame["score_count"].tolist() == [100] * 3


def test_an_episode_that_many_patients_share_is_refused(project):
    rows = scores(300, 50)
    project.write(predictions=rows, labels=events())
    with pytest.raises(InputError, match='"visit" gives one value to several patients'):
        read(project.configure(predictions=EVERY))
    columns = {"episode": "visit", "time": "scored_at", "event_time": "at", "subject": "patient"}
    with pytest.raises(InputError, match="several patients"):
        monitor.evaluate(rows.assign(at=None), "score", threshold=0.1, horizon="1d", **columns)


def test_an_event_filed_under_every_score_takes_memory_in_proportion_to_the_rows(project):
    rows = scores(3000, 3)
    labels = events(*[(key, "2025-03-04 10:00", None) for key in rows["stay"]])
    project.write(predictions=rows, labels=labels).configure(predictions=EVERY | {"subject": None})
    tracemalloc.start()
    try:
        assert read(project).frame["outcome"].tolist() == [1, 1, 1]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20e6  # the three million pairs of a score and an event would take over 100 MB
