import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, fbeta_score, precision_score, recall_score

import monitor
from monitor.decisions.thresholds import Goal, choose_thresholds
from monitor.results.too_few import NOT_ENOUGH
from tests.support.numbers import numbers
from tests.support.project import riskwatch
from tests.support.published import published_scores
from tests.support.stays import THRESHOLD, week


def choose(stays, goal, threshold=THRESHOLD, **options):
    return monitor.choose_threshold(
        monitor.from_frame(stays, "score", "readmitted", threshold, **options), **goal
    )


def figures(found, choice, group="all"):
    return found[(found["choice"] == choice) & (found["group"] == group)].set_index("metric")


def chosen(found):
    return found.groupby("choice")["threshold"].first().to_dict()


def test_the_published_threshold_is_reproduced(tmp_path):
    published_scores()[0].to_csv(tmp_path / "scores.csv")
    command = "threshold", tmp_path / "scores.csv", "--score", "score", "--label", "outcome"
    assert numbers(riskwatch(*command, "--recall", "0.70").out)[0] == 0.149347
    records = riskwatch(*command, "--recall", "0.70", "--format", "json").json()
    assert {round(r["threshold"], 6) for r in records if r["proposed"]} == {0.149347}


def test_it_is_chosen_on_earlier_rows_and_every_figure_is_of_later_ones(stays):
    found = choose(stays, {"recall": 0.8, "beta": 3}, time="scored_at", by="site")
    earlier, later = stays[stays["scored_at"] < week(4)], stays[stays["scored_at"] >= week(4)]
    events = earlier.loc[earlier["readmitted"], "score"]
    threshold = max(t for t in events if (events >= t).mean() >= 0.8)
    assert chosen(found)["recall"] == threshold > chosen(found)["cautious"]
    assert set(found["window_start"]) == {"2025-02-03"}

    for choice, cut in (("current", THRESHOLD), ("recall", threshold)):
        for group, rows in (("all", later), *later.groupby("site")):
            y, flags = rows["readmitted"], rows["score"] >= cut
            odds = THRESHOLD / (1 - THRESHOLD)
            ours = figures(found, choice, group)
            assert ours["value"].to_dict() == pytest.approx(
                {
                    "recall": recall_score(y, flags),
                    "precision": precision_score(y, flags),
                    "f1": f1_score(y, flags),
                    "f_beta": fbeta_score(y, flags, beta=3),
                    "net_benefit": (y & flags).mean() - (~y & flags).mean() * odds,
                    "flag_rate": flags.mean(),
                    "flags_per_week": flags.sum() / 4,
                    "flags_per_case": flags.sum() / (y & flags).sum(),
                }
            )
            assert ((ours["ci_low"] < ours["value"]) & (ours["value"] < ours["ci_high"])).all()


def test_without_dates_no_row_is_judged_by_a_threshold_that_it_helped_to_choose(stays):
    found = choose(stays, {"recall": 1}, subject="patient")
    events = stays.loc[stays["readmitted"], "score"]
    assert chosen(found)["recall"] == events.min()
    # On the rows that chose it, the recall would be 1.
    assert 0.98 < figures(found, "recall").loc["recall", "value"] < 1
    assert set(found["validation"]) == {"cross-fitted"}


@pytest.mark.parametrize("time", [None, "scored_at"])
def test_the_order_of_rows_changes_nothing(stays, time):
    ordered, shuffled = (
        choose(rows, {"recall": 0.8}, time=time)
        for rows in (stays, stays.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(ordered, shuffled)


def test_a_capacity_gives_the_lowest_threshold_within_it(stays):
    found = choose(stays, {"capacity": 100}, time="scored_at")
    earlier = stays.loc[stays["scored_at"] < week(4), "score"]
    assert (earlier >= chosen(found)["capacity"]).sum() == 400
    assert set(found.loc[found["proposed"], "choice"]) == {"capacity"}


def test_scores_made_once_a_week_count_as_whole_weeks(stays):
    mondays = stays["scored_at"].dt.to_period("W").dt.start_time
    found = choose(stays.assign(scored_at=mondays), {"recall": 0.8}, 0, time="scored_at")
    assert figures(found, "current").loc["flags_per_week", "value"] == 500


def test_it_says_when_no_threshold_meets_both_recall_and_capacity(stays_file):
    command = "threshold", *stays_file, "--weeks", 8, "--recall", 0.8, "--capacity"
    result = riskwatch(*command, 50, "--format", "json")
    assert numbers(result.err) == [0.8, 50]
    assert riskwatch(*command, 50).out.split()[:10] == result.err.split()[:10]
    assert {(r["choice"], r["proposed"]) for r in result.json()} == {
        ("recall", False), ("cautious", False), ("capacity", False),
    }  # fmt: skip
    roomy = riskwatch(*command, 400, "--format", "json").json()
    assert {r["choice"] for r in roomy if r["proposed"]} == {"recall"}


def test_a_cost_ratio_also_sets_the_weights_of_net_benefit_even_for_a_rank_score(stays):
    deciles = stays.assign(score=pd.qcut(stays["score"], 10, labels=False) + 1)
    found = choose(deciles, {"cost_ratio": 5}, 9, score_kind="rank")
    y, flags = deciles["readmitted"], deciles["score"] >= 9
    benefit = figures(found, "current").loc["net_benefit", "value"]
    assert benefit == pytest.approx((y & flags).mean() - (~y & flags).mean() / 5)
    assert chosen(found)["cost"] in (7, 8, 9)


def test_a_goal_that_no_threshold_serves_is_explained(stays_file, stays):
    same = stays.assign(score=0.2)
    found = choose(same, {"cost_ratio": 1}, None)
    assert found.empty and len(found.attrs["notes"]) == 1
    result = riskwatch("threshold", *stays_file, "--weeks", 1, "--capacity", 0.5, "--format=json")
    assert result.json() == [] and result.err


def test_a_threshold_that_does_not_hold_on_later_rows_comes_with_a_warning(stays):
    fallen = np.where(stays["scored_at"] >= week(4), stays["score"] / 2, stays["score"])
    found = choose(stays.assign(score=fallen), {"recall": 0.8}, time="scored_at")
    assert figures(found, "recall").loc["recall", "ci_high"] < 0.8
    has_changed, fell_short = found.attrs["notes"]
    assert "current recall" in has_changed and "fell short" in fell_short


def test_a_configured_model_brings_its_own_goals(project, stays):
    alerts = {"recall_floor": 0.8, "capacity": 20}
    project.load(stays).configure(alerts=alerts, window="day", trailing=28)
    found = choose_thresholds(monitor.from_config(project.config_file), Goal())
    assert (found.goal, found.proposed) == (Goal(recall=0.8, capacity=140), None)


def test_the_current_threshold_is_the_newest_that_was_configured(project, stays):
    change = {"date": week(7).date(), "note": "Lowered", "threshold": 0.05}
    project.load(stays).configure(changes=[change])
    found = monitor.choose_threshold(monitor.from_config(project.config_file), recall=0.8)
    later = stays[stays["scored_at"] >= week(6)]
    expected = recall_score(later["readmitted"], later["score"] >= 0.05)
    assert figures(found, "current").loc["recall", ["threshold", "value"]].tolist() == [
        0.05,
        expected,
    ]


def test_a_slice_with_too_few_events_shows_no_figures(stays_file):
    out = riskwatch("threshold", *stays_file, "--recall", 0.8, "--by", "age").out
    line = next(line for line in out.splitlines() if line.startswith("age 18"))
    assert line.split()[2:] == NOT_ENOUGH.split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give a goal"),
        ("--recall 70", "such as 0.7 for 70%"),
        ("--recall nan", "such as 0.7 for 70%"),
        ("--capacity 0", "capacity must be above 0"),
        ("--capacity 100", "--weeks"),
        ("--capacity 100 --weeks 0", "weeks must be above 0"),
        ("--recall 0.7 --beta inf", "beta must be above 0"),
        ("--recall 0.7 --cost-ratio 5", "no recall or capacity"),
        ("--recall 0.7 --slice age=18", "at least 10 people with each"),
    ],
)
def test_a_bad_goal_is_refused(stays_file, options, message):
    result = riskwatch("threshold", *stays_file, *options.split())
    assert (result.code, result.out) == (2, "")
    assert message in result.err
