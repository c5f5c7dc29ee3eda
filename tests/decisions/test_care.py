"""Under care that works, figures and decisions are those of the same hospital without it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from monitor.decisions.advice import advise
from monitor.decisions.care import without_care
from monitor.decisions.comparing import compare_challengers
from monitor.decisions.misses import count_misses
from monitor.decisions.selection import Selection, narrowed
from monitor.decisions.thresholds import Goal, choose_thresholds
from monitor.errors import InputError
from monitor.results.slices import OVERALL, Slice
from monitor.stats.logistic import fit_logistic
from tests.support import care
from tests.support.stays import THRESHOLD, make_stays
from tests.support.timelines import from_week, redraw

NORTH = Slice("site", "North")
TRUE_RECALL = care.true_recall(THRESHOLD)


def cared_for(stays, share=0.9, since=6):
    return care.give_care(stays, np.random.default_rng(5), share, since)


@pytest.mark.parametrize(
    ("kind", "has_reference", "share", "since"),
    [
        ("probability", True, 0.9, 6),
        ("probability", False, 1.0, 0),
        ("rank", True, 1.0, 0),
        ("rank", False, 0.9, 0),
    ],
)
def test_recall_and_the_threshold_are_those_without_care(kind, has_reference, share, since):
    figures, found = care.recall_and_threshold(0, kind, has_reference, share, since, per_week=4000)
    recall = figures["recall_without_care"]
    assert figures["recall"].ci_high < 0.65
    assert recall.ci_low < TRUE_RECALL < recall.ci_high < recall.ci_low + 0.08
    plain, cautious = (
        care.true_recall(found.choices[name].threshold, kind) for name in ("recall", "cautious")
    )
    assert plain == pytest.approx(care.TARGET, abs=0.035) and cautious > plain
    current = found.choices["current"].slices[OVERALL].metrics["recall"]
    assert current.value == pytest.approx(TRUE_RECALL, abs=0.035)


def test_a_rank_with_no_reference_does_not_page_for_care():
    stays = cared_for(make_stays(10, 2000), since=0)
    judged = care.hospital(stays, "rank", has_reference=False, alerts={"recall_floor": 0.7})
    assert "recall_low" not in {alert.rule for alert in judged.snapshot().alerts}
    assert judged.snapshot().status.misses == []


def test_care_that_prevents_flagged_events_does_not_make_the_model_look_like_guessing():
    stays = care.give_care(make_stays(17, 2000), np.random.default_rng(5), 0.95, 6, prevented=1.0)
    judged = care.hospital(stays, site=None)
    figures = judged.snapshot().trailing.slices[OVERALL].metrics
    assert figures["roc_auc"].ci_low < 0.5
    rows = judged.cohort().frame.query("intervention == 0")
    expected = roc_auc_score(rows["outcome"], rows["score"])
    assert figures["untreated_roc_auc"].value == pytest.approx(expected)
    assert judged.snapshot().status.verdict_on(OVERALL).reason == "sound"


@pytest.fixture(scope="module")
def riskier_north():
    """North's scores have always understated its risk, which the reference shows."""
    stays = make_stays(10, 3000)
    north = stays["site"] == "North"
    redraw(stays, north, expit(logit(stays["score"]) + 0.7))
    return stays, care.hospital(cared_for(stays), alerts={"recall_floor": 0.8})


def test_a_decision_counts_the_events_that_the_report_does(riskier_north):
    _, judged = riskier_north
    whole, results = judged.cohort(), judged.snapshot().trailing.slices
    north = Selection(slices={"site": ["North"]})
    for key, cohort in ((OVERALL, whole), (NORTH, narrowed(whole, north))):
        dealt = without_care(cohort, np.ones(len(cohort), bool))[0].sample
        recall = results[key].metrics["recall_without_care"].value
        assert dealt.flagged[dealt.outcome == 1].mean() == pytest.approx(recall, abs=0.002)
        assert count_misses(whole)[key].metrics["recall_without_care"].value == pytest.approx(
            recall
        )


def test_the_stored_remedy_reaches_the_floor_without_care(riskier_north):
    stays, judged = riskier_north
    cohort = judged.cohort()
    found = advise(cohort.frame, cohort.partitions, judged.model, cohort.today, cohort.risk)
    (remedy,) = (one for one in found.remedies if one.slice == NORTH)
    events = stays[(stays["site"] == "North") & stays["readmitted"]]  # none of them prevented
    chosen_on, tried_on = (
        (events.loc[from_week(events, *weeks), "score"] >= remedy.threshold).mean()
        for weeks in ((6, 8), (8, 10))
    )
    assert chosen_on == pytest.approx(0.8, abs=0.02)
    assert remedy.recall.ci_low < tried_on < remedy.recall.ci_high


def test_the_slope_under_care_is_that_of_the_untreated_rows(riskier_north):
    _, judged = riskier_north
    rows = judged.cohort().frame.query("intervention == 0")
    design = np.array([np.ones(len(rows)), logit(rows["score"])])
    (_, slope), _ = fit_logistic(design, rows["outcome"].to_numpy(float))
    figures = judged.snapshot().trailing.slices[OVERALL].metrics
    assert figures["untreated_calibration_slope"].value == pytest.approx(slope, abs=1e-4)
    assert figures["calibration_slope"].ci_high < figures["untreated_calibration_slope"].ci_low


def test_a_site_that_gives_more_care_does_not_lag_but_one_that_misses_more_does():
    stays = make_stays(10, 3000)
    north = stays["site"] == "North"
    only_north = cared_for(stays).where(north, stays.assign(treated=False))
    assert care.hospital(only_north).snapshot().status.lagging == ()

    stays.loc[north & from_week(stays, 6), "score"] /= 2
    assert care.hospital(cared_for(stays)).snapshot().status.lagging == (NORTH,)


def test_care_does_not_make_an_equal_challenger_look_better():
    """Care prevents the events that the champion flags, and spares those that only a rival does."""
    assert care.verdicts(0, rival_error=0.7) == ("not distinguishable",) * 2
    unrecorded = care.verdicts(0, rival_error=0.7, predictions={"intervention": None})
    assert unrecorded == ("better",) * 2
    assert care.verdicts(0, rival_error=0.2, kind="rank") == ("better",) * 2


def test_a_decision_is_refused_if_everyone_was_treated():
    stays = care.with_two_scores(0, 0.7, per_week=300).assign(treated=True)
    judged = care.hospital(stays, "rank", challengers=["rival"])
    assert judged.snapshot().trailing.slices[OVERALL].metrics["recall_without_care"].value is None
    cohort = judged.cohort()
    for decide in (compare_challengers, lambda rows: choose_thresholds(rows, Goal(recall=0.7))):
        with pytest.raises(InputError, match="untreated rows have too few events"):
            decide(cohort)
    found = advise(cohort.frame, cohort.partitions, judged.model, cohort.today, cohort.risk)
    assert found == replace(found, comparisons=(), remedies=())
