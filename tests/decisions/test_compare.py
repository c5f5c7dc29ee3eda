import numpy as np
import pytest

import monitor
from monitor.results.slices import OVERALL, Slice
from tests.support.numbers import numbers
from tests.support.project import riskwatch
from tests.support.stays import THRESHOLD, week

KEYS = ["dimension", "group", "metric"]
RIVAL = "--challenger", "rival", "--threshold", THRESHOLD


def compare(stays, **options):
    cohort = monitor.from_frame(
        stays, "score", "readmitted", THRESHOLD, challenger="rival", **options
    )
    return monitor.compare(cohort)


def test_each_value_is_the_challengers_less_the_champions_on_the_rows_that_both_scored(stays):
    stays.loc[::7, "rival"] = stays.loc[::11, "score"] = np.nan
    found = compare(stays, by="site")
    both = stays.dropna(subset=["score", "rival"])
    champion, challenger = (
        monitor.evaluate(both, column, "readmitted", THRESHOLD, by="site").set_index(KEYS)
        for column in ("score", "rival")
    )
    ours = found.set_index(KEYS).loc[champion.index]
    assert ours["value"].tolist() == pytest.approx(list(challenger["value"] - champion["value"]))
    assert ours[["n", "positives", "support"]].equals(champion[["n", "positives", "support"]])
    scored = stays["score"].count()
    assert numbers(found.attrs["notes"][0]) == [scored - len(both), scored]


def test_equal_volume_gives_the_challenger_as_many_flags_in_each_slice(stays):
    found = compare(stays, by="site", challenger_threshold=0.5).set_index(["group", "metric"])
    for group, rows in (("all", stays), *stays.groupby("site")):
        top = rows.nlargest((rows["score"] >= THRESHOLD).sum(), "rival")
        matched = found.loc[group, "recall_at_equal_volume"]
        expected = top["readmitted"].sum() / rows["readmitted"].sum()
        assert matched["challenger_value"] == pytest.approx(expected)
        assert (matched["verdict"], found.loc[(group, "recall"), "verdict"]) == ("better", "worse")


def test_a_better_challenger_is_called_so_except_where_events_are_too_few(stays_file):
    records = riskwatch("compare", *stays_file, *RIVAL, "--by", "age", "--format", "json").json()
    found = {(r["group"], r["metric"]): r for r in records}
    for metric in ("roc_auc", "recall_at_equal_volume"):
        assert found["all", metric]["verdict"] == "better" and found["all", metric]["value"] > 0
        assert found["18", metric]["verdict"] is None


def test_rank_scores_get_no_metric_that_needs_a_probability(stays):
    metrics = set(compare(stays, score_kind="rank")["metric"])
    assert "roc_auc" in metrics and not {"brier", "net_benefit_at_equal_volume"} & metrics


def test_a_champion_that_flags_nothing_still_compares(stays):
    found = compare(stays.assign(score=stays["score"] / 100)).set_index("metric")
    assert found.loc["precision", "reason"] == "no flags"
    assert found.loc["net_benefit_at_equal_volume", "value"] == 0


def test_a_configured_challenger_is_stored_with_the_figures_that_the_command_gives(project, stays):
    challenger = {"score": "rival", "name": "trees", "threshold": 0.2}
    project.load(stays).configure(challengers=[challenger]).run()
    printed = project.command("compare", "--format", "json").json()
    printed = {(r["group"], r["metric"]): r for r in printed}
    stored = project.snapshot().trailing.advice.comparisons
    assert {c.slice.group for c in stored} == {"all", "North", "South"}
    for c in stored:
        suffix = "" if c.at == "own_threshold" else f"_at_{c.at}"
        r, d = printed[c.slice.group, c.metric + suffix], c.difference
        assert (r["challenger"], r["verdict"], r["n"]) == ("trees", c.verdict, c.rows)
        assert (r["value"], r["ci_low"], r["ci_high"]) == (d.value, d.ci_low, d.ci_high)
    recent = stays[stays["scored_at"] >= week(4)]
    assert printed["all", "flagged"]["challenger_value"] == (recent["rival"] >= 0.2).sum()


def test_any_column_of_a_configured_source_can_challenge(project, stays):
    records = project.load(stays).command("compare", "--challenger=rival", "--format=json").json()
    ranking = next(r for r in records if (r["group"], r["metric"]) == ("all", "roc_auc"))
    assert (ranking["challenger"], ranking["verdict"]) == ("rival", "better")


def test_recorded_flags_with_no_threshold_are_compared_at_equal_volume_only(project, stays):
    project.load(stays.assign(fired=stays["score"] >= 0.2))
    project.configure(threshold=None, predictions={"flag": "fired"}, challengers=["rival"])
    metrics = {r["metric"] for r in project.command("compare", "--format", "json").json()}
    assert {"roc_auc", "recall_at_equal_volume"} <= metrics and "recall" not in metrics
    assert project.command("compare").code == 0


def test_a_slice_that_the_challenger_barely_scored_is_not_stored(project, stays):
    stays.loc[stays.index[stays["site"] == "South"][:-3], "rival"] = np.nan
    project.load(stays).configure(challengers=["rival"]).run()
    shown = {c.slice for c in project.snapshot().trailing.advice.comparisons}
    assert OVERALL in shown and Slice("site", "South") not in shown


def test_a_challenger_with_no_scores_yet_does_not_stop_a_run(project, stays):
    project.load(stays.assign(rival=np.nan)).configure(challengers=["rival"]).run()
    assert project.snapshot().trailing.advice.comparisons == ()
    assert "has no score" in project.command("compare").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--threshold 0.1", "--challenger"),
        ("--challenger rival", "--threshold"),
        ("--challenger rivel --threshold 0.1", 'Did you mean "rival"?'),
        ("--challenger age --threshold 0.1", 'column "age" is outside 0-1'),
        ("--challenger rival --threshold 0.1 --challenger-threshold 7", "challenger's threshold 7"),
    ],
)
def test_a_bad_comparison_is_refused(stays_file, options, message):
    result = riskwatch("compare", *stays_file, *options.split())
    assert result.code == 2 and message in result.err


def test_a_group_that_is_ranked_better_can_be_served_worse_by_one_threshold(stays):
    rows = stays.dropna(subset=["score", "rival"]).copy()
    rows.loc[rows["site"] == "North", "rival"] /= 5
    found = compare(rows, by="site").set_index(["group", "metric"]).loc["North"]
    top, north = rows.nlargest((rows["score"] >= THRESHOLD).sum(), "rival"), rows["site"] == "North"
    caught = top.loc[top["site"] == "North", "readmitted"].sum()
    shared = found.loc["recall_at_shared_threshold"]
    assert shared["challenger_value"] == pytest.approx(caught / rows.loc[north, "readmitted"].sum())
    assert (found.loc["recall_at_equal_volume", "verdict"], shared["verdict"]) == (
        "better",
        "worse",
    )
