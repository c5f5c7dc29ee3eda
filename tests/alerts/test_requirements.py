"""A model is vouched for only on evidence: each requirement is met, not met or undecided."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from monitor.alerts.other_periods import judge_file
from monitor.results.slices import OVERALL
from monitor.stats.banded_auc import banded_auc
from monitor.stats.intervals import Estimate
from tests.support.figures import around, make_model, make_period, make_result, make_snapshot
from tests.support.stays import make_stays, week
from tests.support.timelines import (
    NORTH,
    SETTINGS,
    from_week,
    move_scores,
    pages,
    redraw,
    stream,
)


def by_metric(status, key=OVERALL):
    return {one.metric: one for one in status.requirements_of(key)}


def required(counted, key=OVERALL):
    return by_metric(counted.snapshot().status, key)


def firing(counted):
    return {(page.rule, page.slice) for page in pages(counted)}


@pytest.mark.parametrize(
    ("metric", "interval", "state"),
    [
        ("recall", (0.64, 0.72), "met"),
        ("recall", (0.54, 0.76), "undecided"),
        ("recall", (0.60, 0.68), "not met"),
        ("roc_auc", (0.72, 0.78), "met"),
        ("roc_auc", (0.69, 0.81), "undecided"),
        ("roc_auc", (0.71, 0.73), "not met"),
        ("precision", (0.26, 0.32), "met"),
        ("precision", (0.21, 0.33), "undecided"),
        ("precision", (0.23, 0.27), "not met"),
        ("observed_expected", (0.9, 1.2), "met"),
        ("observed_expected", (0.9, 1.5), "undecided"),
        ("observed_expected", (0.6, 0.8), "not met"),
        ("calibration_slope", (0.5, 1.1), "undecided"),
        ("calibration_slope", (1.3, 1.5), "not met"),
    ],
)
def test_the_state_follows_from_the_interval_and_gives_the_verdict(metric, interval, state):
    model = make_model(alerts={"recall_floor": 0.7, "roc_auc_floor": 0.75, "precision_floor": 0.3})
    figures = {"observed_expected": around(1.0), "precision": around(0.35)}
    figures[metric] = Estimate(sum(interval) / 2, *interval)
    status = make_snapshot(model, {OVERALL: make_result(**figures)}).status
    states = {name: one.state for name, one in by_metric(status).items()}
    assert states == dict.fromkeys(states, "met") | {metric: state} and len(states) == 5
    verdicts = {"met": "healthy", "undecided": "not enough data yet", "not met": "needs attention"}
    assert status.verdict_on(OVERALL).state == verdicts[state]


def test_a_file_whose_threshold_catches_nothing_falls_short():
    nothing = make_result(0, 200, 1, 1800, recall=Estimate(0.0, 0.0, 0.02))
    assert judge_file(make_period({OVERALL: nothing})).verdict_on(OVERALL).shortfall == "recall_low"


def test_with_no_floor_a_model_is_only_as_good_as_before(counted):
    counted.load(stream(16)).configure(**SETTINGS | {"alerts": {}}).run(week(16))
    shown = counted.verdict()
    assert shown.state == "healthy" and required(counted)["recall"].source == "reference"
    assert "as good as before" in shown.sentence and "relied on" not in shown.sentence


def test_a_small_site_pools_further_back_but_never_over_a_change(counted):
    counted.load(make_stays(34, 100, seed=1, sites=("North", "South")))
    headline = counted.configure(**SETTINGS).run(week(34)).snapshot().trailing
    pooled = required(counted, NORTH)["roc_auc"]
    assert pooled.start < week(20).date() < headline.start
    counted.configure(**SETTINGS, changes=[{"date": week(20), "note": "New forms"}]).run(week(34))
    assert required(counted, NORTH)["roc_auc"].start == week(20).date()


def test_a_trial_is_decided_in_about_the_weeks_that_it_said_it_needed(counted):
    floors = {"recall_floor": 0.7, "roc_auc_floor": 0.74}
    counted.load(make_stays(30, 300)).configure(alerts=floors).run(week(1))
    assert {one.obstacle for one in required(counted).values()} == {"no outcomes"}
    needed = max(one.weeks_needed for one in required(counted).values())
    assert 6 < needed < 20 and f"about {needed} more weeks" in counted.verdict().sentence
    assert counted.run(week(needed // 2)).verdict().state == "not enough data yet"
    assert counted.run(week(needed + 3)).verdict().state == "healthy"


def test_the_wait_is_never_shorter_than_that_for_labels_and_has_no_number_past_a_year(counted):
    counted.load(make_stays(2, 5000)).configure(alerts={"recall_floor": 0.7}).run(week(1))
    assert {one.weeks_needed for one in required(counted).values()} == {6}  # 37 days
    counted.load(make_stays(2, 10)).run(week(2))
    assert required(counted)["roc_auc"].obstacle == "too small"


def test_older_outcomes_do_not_vouch_for_a_model_while_newer_ones_gather_against_it(counted):
    stays = stream(16)
    move_scores(stays, from_week(stays, 12), -0.8)
    counted.load(stays).configure(**SETTINGS).run(week(15))
    recall = required(counted)["recall"]
    assert recall.estimate.ci_high > 0.7 and recall.state != "met"


@pytest.mark.parametrize("kind", ["probability", "rank"])
def test_a_ranking_that_decays_at_one_site_pages_there(counted, kind):
    stays = stream(22)
    redraw(stays, from_week(stays, 8, site="North"), expit(-1.6 + 0.25 * logit(stays["score"])))
    counted.load(stays).configure(**SETTINGS, score_kind=kind).run(week(22))
    sites = {key for rule, key in firing(counted) if rule == "roc_auc_low" and key[0] == "site"}
    assert sites == {NORTH} and required(counted, NORTH)["roc_auc"].state == "not met"
    assert "ranking" in dict(counted.snapshot().status.verdict_on(NORTH).unreliable)


@pytest.mark.parametrize("floor", [None, 0.19])
def test_precision_pages_only_if_it_has_a_floor(counted, floor):
    stays = stream(20)
    move_scores(stays, from_week(stays, 8), 1.5)
    alerts = {"recall_floor": 0.7, "precision_floor": floor}
    counted.load(stays).configure(**SETTINGS | {"alerts": alerts}).run(week(20))
    assert (("precision_low", OVERALL) in firing(counted)) == bool(floor)
    assert ("precision" in required(counted)) == bool(floor)
    assert "roc_auc_low" not in {rule for rule, _ in firing(counted)}


def test_roc_auc_from_bands_is_that_of_the_banded_scores_and_corrects_for_their_ties():
    rng = np.random.default_rng(0)
    score = rng.normal(size=40_000)
    event, band = rng.random(len(score)) < expit(score - 2), np.digitize(score, [0, 1])
    rows, events = (np.array([np.bincount(band, n), [0] * 3]) for n in (None, event))
    found, exact = banded_auc(rows, events), roc_auc_score(event, score)
    assert found.value == pytest.approx(roc_auc_score(event, band))
    assert abs(found.untied - exact) < (exact - found.value) / 2


def test_a_perfect_ranking_in_two_bands_needs_no_correction():
    found = banded_auc(np.array([[80.0, 0], [0, 20]]), np.array([[0.0, 0], [0, 20]]))
    assert (found.value, found.untied, found.sight) == (1, 1, 1)
