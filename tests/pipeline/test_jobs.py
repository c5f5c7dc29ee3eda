"""Each row is read once, and a pool is the same however its rows were come by."""

from collections import Counter

import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from monitor.ingest.reader import Reader
from monitor.pipeline.plan import Plan
from monitor.results.slices import OVERALL
from tests.support.project import Project
from tests.support.stays import make_stays, week

STAYS = make_stays(weeks=14, per_week=120)
FEATURES = {"numeric": ["age"]}


def reference(first, last):
    return {"start": week(first), "end": week(last)}


@pytest.fixture
def reads(monkeypatch):
    """How often each stay was read."""
    seen, read = Counter(), Reader.read

    def counted(reader, span):
        rows = read(reader, span)
        seen.update(rows.frame["id"].astype(int))
        return rows

    monkeypatch.setattr(Reader, "read", counted)
    return seen


def pools(project):
    snapshot = project.snapshot()
    return snapshot.trailing, snapshot.reference


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({"reference": reference(2, 4)}, id="windows on both sides of the reference"),
        pytest.param({"reference": reference(0, 12)}, id="pools that overlap"),
        pytest.param(
            {
                "reference": reference(0, 2),
                "changes": [{"date": week(6), "note": "New", "reference": reference(3, 5)}],
            },
            id="a second reference",
        ),
    ],
)
def test_a_first_run_reads_each_row_once_and_its_pools_are_exact(project, reads, settings):
    run = project.load(STAYS).configure(features=FEATURES, **settings).run()
    assert reads == Counter(STAYS["stay"]) and run.rows_read == len(STAYS)
    for pool in pools(project):
        rows = STAYS[STAYS["scored_at"].between(str(pool.start), str(pool.end), "left")]
        found = pool.slices[OVERALL].metrics
        for name, oracle in (
            ("roc_auc", roc_auc_score),
            ("average_precision", average_precision_score),
        ):
            expected = oracle(rows["readmitted"], rows["score"])
            assert found[name].value == pytest.approx(expected, abs=1e-12)


def test_settled_windows_are_read_only_for_a_pool_that_has_changed(project, reads):
    project.load(STAYS).configure(reference=reference(0, 2), revisit="7d").run(week(13))
    weeks = (STAYS.set_index("stay")["scored_at"] - week(0)) // pd.Timedelta(weeks=1)
    for as_of, expected in (13, range(6, 13)), (14, range(4, 14)):
        reads.clear()
        project.run(week(as_of), full=False)
        assert reads == Counter(weeks.index[weeks.isin(expected)])


def test_a_pool_that_was_not_foreseen_is_read_again_and_is_the_same(project, tmp_path, monkeypatch):
    project.load(STAYS).configure(reference=reference(0, 2)).run()
    monkeypatch.setattr(Plan, "likely_pools", lambda plan: [])
    (tmp_path / "again").mkdir()
    again = Project(tmp_path / "again", project.source_url).configure(reference=reference(0, 2))
    again.run()
    assert pools(again) == pools(project)
