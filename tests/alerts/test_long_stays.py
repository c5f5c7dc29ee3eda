"""A ward whose stays outlast a window, so that the newest windows' stays are not yet over."""

import numpy as np
import pandas as pd
import pytest

from monitor.results.slices import Slice
from tests.support.stays import week

PICKS = ["every", "first", "last", "max"]
NOW = week(22) + pd.Timedelta(hours=6)


def steady_ward(a_day=10, days=14):
    """Stays begin at even intervals, and each is scored twice a day, lower at its end."""
    stay, step = np.divmod(np.arange(a_day * 7 * 23 * 2 * days), 2 * days)
    scores = pd.DataFrame(
        {
            "stay": stay,
            "scored_at": week(0) + pd.to_timedelta(1440 // a_day * stay + 720 * step, unit="m"),
            "score": np.random.default_rng(0).uniform(0.001, 0.02, len(stay)).round(4),
            "site": np.where(stay % 2, "North", "South"),
        }
    )
    scores.loc[step == 2 * days - 1, "score"] /= 4
    last = scores[(step == 2 * days - 1) & (stay % 5 == 0)]
    scores.loc[last.index, "score"] = 0.5
    return scores, last[["stay"]].assign(onset_at=last["scored_at"] + pd.Timedelta(hours=1))


def watch(project, scores, onsets, pick, **keys):
    return project.write(predictions=scores, labels=onsets).configure(
        horizon="12h" if pick == "every" else "30d",
        label_lag="1d",
        reference={"start": week(3), "end": week(13)},
        predictions={"id": None, "subject": None, "episode": "stay", "pick": pick},
        labels={"id": None, "episode": "stay", "time": "onset_at", "recorded": None},
        **keys,
    )


def shortfalls(project):
    project.run(NOW)
    return [alert for alert in project.snapshot().alerts if alert.rule == "predictions_low"]


@pytest.mark.parametrize("pick", PICKS)
def test_a_steady_ward_raises_nothing(project, pick):
    watch(project, *steady_ward(a_day=4), pick).run(NOW)
    assert [alert.summary for alert in project.snapshot().alerts] == []


@pytest.mark.parametrize("pick", PICKS)
def test_lost_scores_are_counted_in_the_week_that_lost_them(project, pick):
    scores, onsets = steady_ward()
    is_hit = scores["scored_at"].between(week(21), week(22), "left") & (scores["site"] == "North")
    is_lost = is_hit & (scores.index % 4 > 0)
    (alert,) = shortfalls(watch(project, scores[~is_lost], onsets, pick))
    assert (alert.slice, alert.figures.since) == (Slice("site", "North"), week(21).date())
    assert alert.figures.count == pytest.approx((is_hit & ~is_lost).sum())
    assert alert.figures.usual == pytest.approx(is_hit.sum())


def test_a_window_in_which_no_stay_begins_still_has_its_scores(project):
    scores, onsets = steady_ward(days=28)
    scores = scores[scores["stay"] // 70 != 18]
    onsets = onsets[onsets["stay"].isin(scores["stay"])]
    assert shortfalls(watch(project, scores, onsets, "every")) == []


def test_a_purge_that_leaves_a_window_only_scores_of_later_stays_changes_no_result(project):
    scores, onsets = steady_ward(a_day=2)
    watch(project, scores, onsets, "last").run(NOW)
    before = project.export("metrics", "--end", week(6).date())
    # Of the stays that are scored in the fifth week's last hours, none ends in them.
    is_purged = scores["scored_at"] < week(5) - pd.Timedelta(hours=12)
    is_purged |= scores.groupby("stay")["scored_at"].transform("max") < week(5)
    project.write(predictions=scores[~is_purged]).run(NOW, full=True)
    after = project.export("metrics", "--end", week(6).date())
    fifth = [
        [r for r in rows if r["window_start"] == str(week(4).date())] for rows in (before, after)
    ]
    assert fifth[0] and fifth[0] == fifth[1]


def test_check_looks_past_the_last_scores_of_an_extract_of_stays(project):
    scores, onsets = steady_ward(a_day=2)
    longest = scores.iloc[[-1] * 100].assign(scored_at=pd.date_range(week(25), periods=100))
    said = watch(project, pd.concat([scores, longest]), onsets, "every").command("check")
    assert said.code == 0, said.out
    assert "stays with a known outcome" in " ".join(said.out.split())


@pytest.mark.parametrize("score", [0.01, None])
def test_the_verdict_stands_while_the_newest_window_has_no_stay_to_measure(project, score):
    scores, onsets = steady_ward()
    scores = scores[scores["stay"] < 22 * 70]
    scores = scores.assign(score=scores["score"].where(scores["scored_at"] < week(22), score))
    watch(project, scores, onsets, "every", score_kind="rank")
    before, after = (
        project.command("run", "--as-of", moment.isoformat(), "--format", "json").json()[0]
        for moment in (week(22) - pd.Timedelta(hours=1), NOW)
    )
    assert after["verdict"] == before["verdict"] == "healthy"
