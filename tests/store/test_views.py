"""The views must tell the same story as `riskwatch export --published`."""

import pytest
import sqlalchemy as sa

from tests.support.project import Project
from tests.support.servers import fresh_database
from tests.support.stays import make_stays, week

METRIC_KEY = ("window_start", "dimension", "group", "metric", "basis")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def hospital(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    stays = make_stays(weeks=16, per_week=500, sites=("North", "South", "East"))
    stays.loc[stays.index % 250 == 0, "site"] = "Tiny"
    stays.loc[stays["scored_at"] >= week(7), "score"] /= 3
    with fresh_database(request.param, folder) as url:
        project = Project(folder, store_url=url).load(stays)
        project.configure(
            reference={"start": week(0).date(), "end": week(4).date()},
            features={"numeric": ["age"]},
            alerts={"recall_floor": 0.7},
        )
        project.run(week(14))
        project.run(week(16))
        yield project


def view(project, name, where="1 = 1"):
    with project.store.reading() as connection:
        rows = connection.execute(sa.text(f"SELECT * FROM riskwatch_{name} WHERE {where}"))
        return [{**row, "group": row.get("group_name")} for row in rows.mappings()]


def keyed(rows, key, values):
    table = {tuple(str(row[k]) for k in key): [row[v] for v in values] for row in rows}
    assert len(table) == len(rows)
    return table


@pytest.mark.parametrize("period", ["window", "trailing", "reference", "year"])
def test_the_metrics_view_equals_the_export(hospital, period):
    values = ("status", "value", "ci_low", "ci_high", "method", "positives", "support", "reason")
    exported = hospital.export("metrics", "--published", "--period", period)
    rows = view(hospital, "metrics", f"period = '{period}'")
    assert keyed(rows, METRIC_KEY, values) == keyed(exported, METRIC_KEY, values)


def test_export_alone_is_exact_and_holds_the_small_slices(hospital):
    exact, published = (
        keyed(hospital.export("metrics", *flags), METRIC_KEY, ("value", "method"))
        for flags in ((), ("--published",))
    )
    assert {key[2] for key in exact.keys() - published.keys()} == {"Tiny"}
    assert "blurred" not in {exact[key][1] for key in exact if key[-1] == "observed"}
    assert {key[2] for key in published if published[key] != exact[key]} == {"East"}


def test_the_year_is_its_windows_once_and_is_never_listed_as_a_window(hospital):
    counts = "metric = 'predictions' AND group_name = 'all' AND status = 'mature'"
    (year,) = view(hospital, "metrics", f"{counts} AND period = 'year'")
    for name, which in (("metrics", "period = 'window'"), ("revisions", "is_current")):
        windows = view(hospital, name, f"{counts} AND {which}")
        assert sum(row["value"] for row in windows) == year["value"]
    assert {row["basis"] for row in view(hospital, "metrics", "period = 'year'")} == {"observed"}


def test_a_window_that_is_not_mature_has_only_estimates_of_recall(hospital):
    rows = view(hospital, "metrics", "metric = 'recall' AND status <> 'mature'")
    assert rows
    assert "observed" not in {row["basis"] for row in rows}


def test_the_drift_view_equals_the_export(hospital):
    key, values = ("window_start", "dimension", "group", "feature"), ("psi", "drifted", "n")
    exported = hospital.export("drift", "--published")
    assert keyed(view(hospital, "drift"), key, values) == keyed(exported, key, values)


def test_the_alerts_view_equals_the_export(hospital):
    values = ("rule", "group", "severity", "state", "summary")
    exported = keyed(hospital.export("alerts"), ["id"], values)
    assert exported
    assert keyed(view(hospital, "alerts"), ["id"], values) == exported


def test_the_revisions_view_keeps_what_a_window_used_to_say(hospital):
    where = f"window_start = '{week(8).date()}' AND metric = 'predictions' AND group_name = 'all'"
    rows = sorted(view(hospital, "revisions", where), key=lambda row: row["revision"])
    assert [(r["status"], r["is_current"]) for r in rows] == [("maturing", False), ("mature", True)]


def test_an_earlier_revision_has_no_group_and_only_two_decimals(hospital):
    earlier = view(hospital, "revisions", "NOT is_current")
    assert {row["group"] for row in earlier} == {"all"}
    scores = [row["value"] for row in earlier if row["metric"] == "mean_score"]
    assert scores and all(0 < score == round(score, 2) for score in scores)


@pytest.mark.parametrize("name", ["metrics", "revisions", "drift"])
def test_no_view_shows_a_slice_that_is_too_small(hospital, name):
    rows = view(hospital, name)
    groups = {row["group"] for row in rows if row.get("period") != "year"}
    assert "all" in groups
    assert "Tiny" not in groups
    assert (
        min(row.get("predictions") or row["n"] for row in rows)
        >= hospital.config.models[0].min_cell
    )


def test_runs_and_models_are_listed(hospital):
    assert [row["status"] for row in view(hospital, "runs")] == ["succeeded"] * 2
    (model,) = view(hospital, "models")
    assert (model["model"], model["recall_floor"]) == ("readmission", 0.7)
