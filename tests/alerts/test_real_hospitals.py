"""A sound model in a hospital that is not ideal must not page, and a faulty one still must."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from monitor.results.slices import OVERALL, Slice
from tests.support.stays import FIRST_MONDAY, THRESHOLD, week
from tests.support.timelines import (
    NORTH,
    SETTINGS,
    firing_incidents,
    from_week,
    leads,
    move_scores,
    pages,
    redraw,
    shifted,
    stream,
)

WEST = Slice("site", "West")


def noisy(noise, weeks=30, odds_from_20=1.0):
    stays = stream(weeks, per_week=1500)
    number = (stays["scored_at"] - FIRST_MONDAY).dt.days // 7
    effects = np.random.default_rng(4).normal(0, noise, weeks)[number]
    effects += np.log(odds_from_20) * (number >= 20)
    return redraw(stays, number >= 0, shifted(stays["score"], effects))


def detection(counted, rule="risk_underestimated", key=OVERALL):
    (found,) = (c for c in counted.snapshot().status.detections if (c.rule, c.slice) == (rule, key))
    return found


def test_noisy_weeks_page_nothing_and_lengthen_the_time_to_detect(counted):
    counted.load(noisy(0)).configure(**SETTINGS).run(week(30))
    calm = detection(counted)
    counted.load(noisy(0.3)).run(week(30))
    assert counted.snapshot().alerts == ()
    assert calm.noise < 0.09 and detection(counted).noise == pytest.approx(0.3, rel=0.35)
    assert detection(counted).weeks_to_detect > 2 * calm.weeks_to_detect


def test_a_fault_pages_through_noise_and_is_not_learnt_as_it(counted):
    counted.load(noisy(0.1)).configure(**SETTINGS).run(week(30))
    sound = detection(counted).noise
    counted.load(noisy(0.1, odds_from_20=2)).run(week(30))
    assert leads(counted) == [("risk_underestimated", OVERALL)]
    assert detection(counted).noise < 1.3 * sound


def with_new_site(weeks, patients=-1.2, scores=0.0, scores_from=8):
    """West opens in week 8, with 40% of the stays."""
    stays = stream(weeks, per_week=2000)
    stays.loc[stays.index % 5 < 2, "site"] = "West"
    stays = stays[from_week(stays, 8) | (stays["site"] != "West")].reset_index(drop=True)
    west = stays["site"] == "West"
    redraw(move_scores(stays, west, patients), west, stays["score"])
    return move_scores(stays, west & from_week(stays, scores_from), scores)


def test_a_low_risk_site_that_goes_live_is_a_notice_and_no_alert(counted):
    stays = with_new_site(20)
    counted.load(stays).configure(**SETTINGS).run(week(20))
    snapshot = counted.snapshot()
    assert snapshot.trailing.slices[OVERALL].metrics["recall"].ci_high < 0.7
    assert snapshot.alerts == ()
    (new,) = snapshot.status.new_slices
    scores = stays["score"][stays["site"] == "West"]
    assert (new.slice, new.first_window) == (WEST, week(8).date())
    assert new.predicted_recall == pytest.approx(
        scores[scores >= THRESHOLD].sum() / scores.sum(), abs=0.03
    )


def test_a_new_site_where_the_model_is_wrong_pages(counted):
    counted.load(with_new_site(20, patients=0, scores=-1)).configure(**SETTINGS).run(week(20))
    assert [key for _, key in leads(counted)] == [WEST]


def test_a_new_site_comes_to_be_judged_by_its_own_history(counted):
    counted.load(with_new_site(38, scores=-1, scores_from=28)).configure(**SETTINGS).run(week(28))
    assert counted.snapshot().status.new_slices == () and pages(counted) == []
    counted.run(week(38))
    (page,) = (a for a in pages(counted) if (a.rule, a.slice) == ("recall_low", WEST))
    assert page.figures.predicted is None and 0.3 < page.figures.reference < 0.5


def with_care(scores=0.0):
    """From week 6, care reaches 90% of flagged patients and halves their events."""
    stays, rng = stream(20, per_week=2000), np.random.default_rng(2)
    risk = stays["score"].copy()
    move_scores(stays, from_week(stays, 12), scores)
    flagged = stays["score"] >= THRESHOLD
    stays["treated"] = from_week(stays, 6) & flagged & (rng.random(len(stays)) < 0.9)
    return redraw(stays, stays["treated"], risk / 2)


def test_care_that_works_pages_only_where_it_is_not_recorded(project):
    stays = with_care()
    project.load(stays).configure(**SETTINGS).run(week(20))
    assert "risk_overestimated" in {alert.rule for alert in pages(project)}

    project.configure(**SETTINGS, predictions={"intervention": "treated"}).run(week(20))
    snapshot = project.snapshot()
    assert snapshot.firing == ()
    found = {name: e.value for name, e in snapshot.trailing.slices[OVERALL].metrics.items()}
    rows = stays[from_week(stays, 10, 14)]
    flags = rows[rows["score"] >= THRESHOLD]
    rates = flags.groupby("treated")["readmitted"].mean()
    totals = rows.groupby("treated")[["readmitted", "score"]].sum()
    ratios = totals["readmitted"] / totals["score"]
    assert found["intervention_rate"] == pytest.approx(flags["treated"].mean())
    for name, expected in (("prevalence", rates), ("observed_expected", ratios)):
        assert [found[f"untreated_{name}"], found[f"treated_{name}"]] == pytest.approx([*expected])
    without_care = found["recall_without_care"]
    assert found["recall"] < 0.66
    assert without_care == pytest.approx(flags["score"].sum() / rows["score"].sum(), abs=0.03)


def test_a_real_fall_in_recall_under_the_same_care_pages(counted):
    counted.load(with_care(scores=-0.6))
    counted.configure(**SETTINGS, predictions={"intervention": "treated"}).run(week(18))
    assert ("recall_low", OVERALL) in {(alert.rule, alert.slice) for alert in pages(counted)}


def test_a_lasting_slope_page_under_care_quotes_the_untreated_rows(counted):
    stays = stream(20, per_week=1500)
    flattened = expit(-1.8 + 0.4 * (logit(stays["score"]) + 2.1))
    redraw(stays, from_week(stays, 6), flattened)
    stays["treated"] = (stays["score"] >= THRESHOLD) & (stays["stay"] % 2 == 0)
    counted.load(stays).configure(**SETTINGS, predictions={"intervention": "treated"}).run(week(20))
    (page,) = (a for a in pages(counted) if (a.rule, a.slice) == ("calibration_slope", OVERALL))
    assert page.figures.estimate.ci_low < 0.4 < page.figures.estimate.ci_high


@pytest.mark.parametrize("log_odds", [-2.6, 6.5])
def test_rounded_scores_give_the_calibration_of_the_unrounded(project, log_odds):
    stays = stream(8, per_week=3000)
    everyone = stays["stay"] > 0
    redraw(move_scores(stays, everyone, log_odds), everyone, stays["score"])
    found = []
    for scores in (stays["score"], stays["score"].round(2)):
        project.load(stays.assign(score=scores))
        project.configure(
            **SETTINGS | {"alerts": {}, "subgroups": []}, threshold=0.02, trailing=12
        ).run(week(14), full=True)
        metrics = project.snapshot().trailing.slices[OVERALL].metrics
        found.append([metrics[f"calibration_{name}"].value for name in ("slope", "intercept")])
    assert scores.isin([0, 1]).mean() > 0.15
    assert found[1] == pytest.approx(found[0], abs=0.06)
    assert pages(project) == [] and project.snapshot().status.standing_gaps == ()


def test_scores_that_move_with_their_patients_warn_and_do_not_page(counted):
    stays = stream(22)
    north = from_week(stays, 12, site="North")
    redraw(move_scores(stays, north, -0.7), north, stays["score"])
    counted.load(stays).configure(**SETTINGS).run(week(22))
    assert pages(counted) == [] and list(firing_incidents(counted)) == [("drift", NORTH)]


def test_scores_that_move_alone_page_before_a_cusum_would(counted):
    def first_page():
        for day in range(10, 70, 6):
            counted.run(week(12) + pd.Timedelta(days=day))
            if pages(counted):
                return day, pages(counted)[0]
        return None

    stays = stream(22)
    counted.load(move_scores(stays, from_week(stays, 12, site="North"), -0.6))
    counted.configure(**SETTINGS)
    day, page = first_page()
    assert day <= 35 and page.slice == NORTH and page.figures.scores_moved
