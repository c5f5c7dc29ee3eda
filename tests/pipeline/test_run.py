import os
import re
import subprocess
import sys
from datetime import date

import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from monitor.errors import InputError
from monitor.results.slices import OVERALL
from monitor.results.status import BlindSpot
from monitor.store.encoding import unpack_counts
from monitor.text.status import note_text
from tests.support.project import LATER, Project
from tests.support.stays import THRESHOLD, make_stays, split, week

STAYS = make_stays(weeks=10, per_week=200)
REFERENCE = {"start": week(0), "end": week(3)}
WATCHED = {"reference": REFERENCE, "features": {"numeric": ["age"], "categorical": ["source"]}}


@pytest.fixture(params=["sqlite", "postgresql"])
def on_each_store(request, database, tmp_path):
    return Project(tmp_path, store_url=database(request.param)).load(STAYS).configure(**WATCHED)


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """One run in week 17, when every label is in."""
    project = Project(tmp_path_factory.mktemp("watched")).load(STAYS).configure(**WATCHED)
    project.run(week(17))
    return project


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """One run with no reference, long after the last stay."""
    project = Project(tmp_path_factory.mktemp("plain")).load(STAYS)
    project.run()
    return project


def everything(project):
    pools = [project.export("metrics", "--period", kind) for kind in ("trailing", "reference")]
    return project.export(), project.export("drift"), pools


def revisions(project):
    query = "SELECT window_start, max(revision) FROM rw_periods WHERE kind = 'window' GROUP BY 1"
    return [revision for _, revision in sorted(project.stored(query))]


def fresh_copy(project, folder, as_of, **settings):
    folder.mkdir()
    copy = Project(folder, project.source_url).configure(**settings)
    copy.run(as_of)
    return copy


def test_windows_and_pools_equal_scikit_learns_values(on_each_store):
    on_each_store.run()
    snapshot = on_each_store.snapshot()
    assert (snapshot.trailing.start, snapshot.reference.end) == (week(6).date(), week(3).date())
    for period in (*snapshot.windows, snapshot.trailing, snapshot.reference):
        rows = STAYS[STAYS["scored_at"].between(str(period.start), str(period.end), "left")]
        for key, result in period.slices.items():
            part = rows if key == OVERALL else rows[rows["site"] == key.group]
            outcome, score = part["readmitted"], part["score"]
            assert result.metrics["roc_auc"].value == pytest.approx(roc_auc_score(outcome, score))
            assert result.metrics["recall"].value == recall_score(outcome, score >= THRESHOLD)


def test_only_mature_windows_have_observed_outcomes(project):
    project.load(STAYS).run(week(9) + pd.Timedelta(hours=30))
    windows = project.snapshot().windows
    assert [w.status for w in windows] == ["mature"] * 3 + ["maturing"] * 6 + ["open"]
    for record in project.export():
        if record["metric"] in ("recall", "prevalence") and record["status"] != "mature":
            assert record["basis"] != "observed" and record["positives"] is None


def test_a_window_matures_exactly_when_its_last_label_is_due(project):
    due = week(1) + pd.Timedelta(days=37)
    project.load(STAYS.head(400)).run(due - pd.Timedelta(seconds=1))
    assert project.snapshot().trailing is None
    project.run(due)
    assert project.snapshot().trailing.end == week(1).date()


def test_the_same_run_twice_stores_nothing_new(on_each_store):
    on_each_store.run(week(12))
    before = everything(on_each_store), on_each_store.stored("SELECT count(*) FROM rw_metrics")
    assert on_each_store.run(week(12), full=True).windows_revised == 0
    assert before == (
        everything(on_each_store),
        on_each_store.stored("SELECT count(*) FROM rw_metrics"),
    )


def test_many_runs_end_where_one_run_does(on_each_store, watched):
    for number in (2, 5, 9, 13, 25, 27):
        on_each_store.run(week(number), full=False)
    assert everything(on_each_store) == everything(watched)


def test_deleting_a_label_revises_its_window_only_and_the_old_revision_stays(on_each_store):
    on_each_store.run(week(16))
    stay = STAYS[STAYS["readmitted"]]["stay"].iloc[0]
    on_each_store.sql(f"DELETE FROM labels WHERE stay = {stay}")
    assert on_each_store.run(week(16)).windows_revised == 1
    assert revisions(on_each_store) == [2] + [1] * 9
    before, after = on_each_store.stored(
        "SELECT positives FROM rw_slices JOIN rw_periods ON id = period_id WHERE kind = 'window' "
        "AND window_start = '2025-01-06' AND position = 0 ORDER BY revision"
    )
    assert after[0] == before[0] - 1


def test_settled_windows_are_read_again_only_by_a_full_run_or_a_new_config(project):
    project.load(STAYS).configure(revisit="14d").run(week(15))
    project.sql("UPDATE predictions SET score = 0.9 WHERE stay = 7000001")
    quick = project.run(week(15))
    assert (quick.windows_read, quick.windows_revised, quick.is_full) == (3, 0, False)
    assert project.run(week(15), full=True).windows_revised == 1
    assert project.configure(revisit="14d", threshold=0.2).run(week(15)).windows_revised == 10


def test_older_history_that_is_loaded_later_is_found_without_a_full_run(project):
    project.load(STAYS[400:800]).run()
    assert project.load(STAYS[:800]).run().windows_revised == 2


def test_row_order_batch_size_and_workers_change_no_digit(project, tmp_path, monkeypatch):
    project.load(STAYS).configure(**WATCHED).run(week(12), workers=2)
    expected = everything(project)
    monkeypatch.setattr("monitor.ingest.survey.BATCH_ROWS", 300)
    project.load(STAYS.sample(frac=1, random_state=0))
    assert everything(fresh_copy(project, tmp_path / "a", week(12), **WATCHED)) == expected


def test_the_hosts_zone_does_not_matter(project, tmp_path):
    project.load(STAYS[STAYS["scored_at"] >= week(7)]).configure(timezone="America/New_York")
    command = [sys.executable, "-m", "monitor", "run", "--as-of", "2025-03-10T00:30"]
    subprocess.run(
        command, cwd=project.folder, env={**os.environ, "TZ": "Asia/Shanghai"}, check=True
    )
    other = fresh_copy(project, tmp_path / "a", "2025-03-10T04:30Z", timezone="America/New_York")
    assert project.export() == other.export()


@pytest.mark.parametrize(("day", "hours"), [("2025-03-30", 23), ("2025-10-26", 25)])
def test_daily_windows_lose_and_double_no_row_at_a_clock_change(project, day, hours):
    times = pd.date_range(pd.Timestamp(day, tz="UTC") - pd.Timedelta(days=2), periods=120, freq="h")
    stays = STAYS.head(120).assign(scored_at=times.astype(str), readmitted=False)
    project.load(stays).configure(window="day", timezone="Europe/Berlin").run()
    sizes = {
        window.start: window.predictions for window in project.snapshot(small_slices=True).windows
    }
    assert sizes[date.fromisoformat(day)] == hours and sum(sizes.values()) == 120


def test_a_change_to_monthly_windows_leaves_only_months(project, plain):
    project.start_from(plain).configure(window="month").run()
    assert [w.start.isoformat() for w in project.snapshot().windows] == [
        "2025-01-01",
        "2025-02-01",
        "2025-03-01",
    ]


@pytest.mark.parametrize(
    "purge",
    [
        ["DELETE FROM predictions WHERE scored_at < '2025-01-30'"],
        ["DELETE FROM labels WHERE recorded_at < '2025-02-15'"],
        [
            "DELETE FROM predictions WHERE scored_at < '2025-02-05'",
            "DELETE FROM labels WHERE stay NOT IN (SELECT stay FROM predictions)",
        ],
    ],
)
def test_purged_source_rows_change_no_result(project, watched, purge):
    project.start_from(watched).configure(**WATCHED)
    before = everything(watched)
    for statement in purge:
        project.sql(statement)
    for full in (False, True, True):
        assert project.run(week(17), full=full).windows_revised == 0
        assert everything(project) == before
    assert project.snapshot().findings == ()


def test_a_nightly_purge_of_one_day_of_labels_wears_no_window_away(project):
    project.load(STAYS).run(week(17))
    before = project.export()
    for day in range(12, 20):
        project.sql(f"DELETE FROM labels WHERE recorded_at < '{week(0) + pd.Timedelta(days=day)}'")
        project.run(week(17), full=True)
    assert project.export() == before


def test_a_model_with_no_rows_yet_runs_and_says_so(project):
    project.load(STAYS.head(0)).configure(**WATCHED).run()
    assert project.export() == []
    note = note_text(project.config.models[0], BlindSpot("no predictions"))
    assert project.snapshot().status.notes == (note,)


def test_a_model_that_fails_does_not_stop_the_others(project):
    broken = project.model(name="broken", predictions={"table": "gone"})
    project.load(STAYS.head(200)).configure({"models": [broken, project.model()]})
    result = project.command("run")
    assert result.code == 1 and "Error: broken:" in result.err
    assert {record["model"] for record in project.export()} == {"readmission"}


def test_no_id_reaches_the_store_even_when_one_is_given_as_a_feature(project):
    predictions, labels = split(STAYS)
    project.write(predictions=predictions.assign(mrn=predictions["patient"]), labels=labels)
    settings = {"reference": REFERENCE, "features": {"categorical": ["mrn"]}}
    with pytest.raises(InputError, match='"mrn" has one value for each "patient"'):
        project.configure(**settings).run()
    project.configure(**settings, predictions={"subject": None}).run()  # nothing says what it is
    tables = [
        name for (name,) in project.stored("SELECT name FROM sqlite_master WHERE type = 'table'")
    ]
    tables.remove("rw_secret")  # random bytes
    cells = [
        cell for table in tables for row in project.stored(f"SELECT * FROM {table}") for cell in row
    ]
    text = " ".join(str(unpack_counts(c) if isinstance(c, bytes) else c) for c in cells)
    numbers = {int(number) for number in re.findall(r"(?<![\w.])\d{7}\b", text)}
    assert len(cells) > 5000 and not numbers & {*STAYS["stay"], *STAYS["patient"]}

    with pytest.raises(InputError, match="more than the limit of 500"):
        project.configure(subgroups=["mrn"], predictions={"subject": None}).run()


def test_a_shorter_horizon_that_leaves_no_event_is_not_taken_for_a_purge(project):
    project.load(STAYS.head(400).assign(score=0.01)).run()
    project.configure(horizon="6h").run()
    assert {r["value"] for r in project.export() if r["metric"] == "prevalence"} == {0}


def test_a_pool_is_not_measured_again_from_purged_labels(project, watched):
    project.start_from(watched).configure(**WATCHED)
    before = project.export("metrics", "--period", "reference")
    project.sql("DELETE FROM labels WHERE recorded_at < '2025-02-05'")
    project.configure(**WATCHED, alerts={"recall_floor": 0.7}).run(week(17), full=True)
    assert project.export("metrics", "--period", "reference") == before


def test_kept_windows_are_noted_and_can_be_forgotten_for_good(project, plain, tmp_path):
    project.start_from(plain)
    project.load(STAYS[STAYS["scored_at"] >= week(2)]).run(full=True)
    project.run()
    note = note_text(project.config.models[0], BlindSpot("purged", count=2))
    assert note in project.snapshot().status.notes
    assert project.command("run", "--forget-purged", "--as-of", LATER).code == 0
    project.run(full=True)
    assert project.export() == fresh_copy(project, tmp_path / "a", LATER).export()


def test_rows_deleted_from_a_batch_that_shares_one_time_are_a_correction(project):
    stays = STAYS.assign(scored_at=STAYS["scored_at"].dt.to_period("W").dt.start_time).head(600)
    project.load(stays).run()
    assert project.load(stays.iloc[5:]).run(full=True).windows_revised == 1


def test_two_references_that_end_on_one_date_each_keep_their_own_profile(project):
    stays = make_stays(weeks=10, per_week=400)
    stays["age"] = stays["age"].mask(stays["scored_at"] < week(2))
    later = {"date": week(7), "note": "Shorter", "reference": {"start": week(2), "end": week(4)}}
    project.load(stays).configure(
        features={"numeric": ["age"]}, reference={"start": week(0), "end": week(4)}, changes=[later]
    ).run()
    drift = [d for d in project.snapshot().drift if (d.feature, d.slice.group) == ("age", "all")]
    assert [d.reference_missing_share for d in drift] == [0.5] * 3 + [0.0] * 3


def test_editing_or_adding_a_note_measures_nothing_again(project):
    change = {"date": week(4), "note": "Fewr flags", "threshold": 0.2}
    project.load(make_stays()).configure(changes=[change]).run()
    notes = [change | {"note": "Fewer flags"}, {"date": week(5), "note": "New ward"}]
    again = project.configure(changes=notes).run()
    assert (again.is_full, again.rows_read) == (False, 0)
    assert project.configure(changes=[change | {"threshold": 0.3}]).run().windows_revised == 4
