"""Weighted figures, held to scikit-learn's `sample_weight` and to published and plain formulas."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from monitor.stats import thresholds
from monitor.stats.curves import curves
from monitor.stats.metrics import METRICS
from monitor.stats.paired import AtVolume, paired_totals
from monitor.stats.resampling import subject_weights
from monitor.stats.sample import UNKNOWN
from monitor.stats.totals import Totals
from monitor.stats.updates import fit_isotonic, fit_line
from monitor.stats.weights import (
    at_one_sided_sites,
    follow_up_weights,
    is_sampled,
    sampling_weights,
)
from tests.stats.test_measure import (
    THRESHOLD,
    by_scikit_learn,
    calibrated,
    measured,
    sample_of,
    scores,
)

weights = st.one_of(st.sampled_from([0.0, 1.0, 20.0]), st.floats(1, 50))
rows = st.tuples(scores, st.sampled_from([0, 1, UNKNOWN]), weights)
tables = st.lists(rows, min_size=1, max_size=80)


def weighted(score, outcome, weight):
    return replace(sample_of(score, outcome), weight=np.array(weight, float))


def uneven(count=2000):
    score, outcome = calibrated(count)
    weight = np.where(score < THRESHOLD, 5, 1) * np.random.default_rng(3).uniform(1, 2, count)
    return weighted(expit(0.7 * logit(score) - 0.2), outcome, weight).ranked()


@given(tables)
def test_point_values_equal_scikit_learns_with_sample_weights(table):
    sample = weighted(*zip(*table, strict=True))
    found, used = measured(sample), sample.take(sample.weights > 0)
    if not len(used):
        assert found["recall"].value is None
        return
    for name, expected in by_scikit_learn(
        used.score, used.outcome.astype(int), used.weight
    ).items():
        if np.isnan(expected):
            assert found[name].value is None and found[name].reason, name
        else:
            assert found[name].value == pytest.approx(expected, abs=1e-9), name
    for name, one in found.items():
        assert one.ci_low is None or -np.inf < one.ci_low <= one.value <= one.ci_high < np.inf, name


def test_counts_are_of_labels_and_their_estimates_are_weighted():
    sample = uneven()
    found = {name: one.value for name, one in measured(sample).items()}
    names = "true_negatives", "false_positives", "false_negatives", "true_positives"
    for prefix, weight in (("", None), ("estimated_", sample.weight)):
        table = sk.confusion_matrix(sample.outcome, sample.flagged, sample_weight=weight)
        assert [found[prefix + name] for name in names] == pytest.approx(table.ravel())
    assert found["flag_rate"] == pytest.approx(sample.flagged.mean())


def test_weights_of_one_change_no_figure_and_no_interval():
    plain = sample_of(*calibrated(800))
    ones = measured(replace(plain, weight=np.ones(800)))
    for name, one in measured(plain).items():
        assert (ones[name].value, *ones[name].bounds) == pytest.approx((one.value, *one.bounds))


def test_a_whole_weight_is_that_many_copies_of_a_row():
    score, outcome = calibrated(600)
    copies = np.random.default_rng(0).integers(1, 5, 600)
    heavy = weighted(score, outcome, copies)
    copied = sample_of(np.repeat(score, copies), np.repeat(outcome, copies))
    ours, theirs = measured(heavy), measured(copied)
    for name in (name for name in theirs if METRICS[name].is_weighted):
        assert ours[name].value == pytest.approx(theirs[name].value, abs=1e-7), name
    ours, theirs = (curves(Totals(each.ranked())) for each in (heavy, copied))
    assert ours.operating_points == theirs.operating_points
    assert ours.calibration.observed == theirs.calibration.observed
    for rule, goal in ((thresholds.for_recall, 0.8), (thresholds.least_costly, 4)):
        assert rule(heavy, goal) == rule(copied, goal)
    assert thresholds.cautious_for_recall(heavy, 0.8) < thresholds.cautious_for_recall(copied, 0.8)


def test_calibration_and_its_updates_equal_weighted_fits():
    sample = uneven()
    score, outcome, weight = sample.score, sample.outcome.astype(float), sample.weight
    found = {name: one.value for name, one in measured(sample).items()}
    fit = LogisticRegression(C=1e12, tol=1e-10).fit(logit(score)[:, None], outcome, weight)
    shift = brentq(lambda a: (expit(logit(score) + a) - outcome) @ weight, -5, 5)
    assert found["calibration_slope"] == pytest.approx(fit.coef_[0, 0], abs=1e-5)
    assert found["calibration_intercept"] == pytest.approx(shift, abs=1e-5)
    assert found["observed_expected"] == pytest.approx(outcome @ weight / (score @ weight))
    assert fit_line(score, outcome, weight).slope == pytest.approx(fit.coef_[0, 0], abs=1e-5)
    steps = IsotonicRegression().fit(score, outcome, weight).predict(score).round(6)
    assert set(fit_isotonic(score, outcome, weight).new) == {0, 1, *steps}


def test_resamples_follow_scikit_learn_run_on_the_product_of_both_weights():
    sample = uneven(1500)
    drawn, totals = subject_weights(sample.subject) * sample.weight[:, None], Totals(sample)
    slow = [by_scikit_learn(sample.score, sample.outcome, drawn[:, b]) for b in range(40)]
    for name in slow[0]:
        expected, fast = np.array([one[name] for one in slow]), METRICS[name].formula(totals)[1:41]
        assert np.std(fast - expected) < 0.2 * np.std(expected), name
        assert np.std(fast) == pytest.approx(np.std(expected), rel=0.05), name


def test_equal_volume_is_of_rows_and_its_recall_is_weighted():
    champion = uneven(1000)
    score = champion.score + np.random.default_rng(5).normal(0, 0.05, 1000)
    matched = AtVolume(paired_totals(replace(champion, score=score)), paired_totals(champion))
    flagged = score >= np.sort(score)[-champion.flagged.sum()]
    expected = sk.recall_score(champion.outcome, flagged, sample_weight=champion.weight)
    assert METRICS["recall"].values(matched)[0] == pytest.approx(expected)
    assert METRICS["flag_rate"].values(matched)[0] == pytest.approx(champion.flagged.mean())


def test_an_audit_that_found_no_miss_does_not_vouch_for_recall():
    outcome = np.repeat([1, 0, 0], [300, 300, 60])
    score = np.repeat([0.9, 0.9, 0.1], [300, 300, 60])
    found = measured(weighted(score, outcome, np.where(score > 0.5, 1, 20)))
    # 60 clean reviews leave room for 3.7 misses, each of which stands for 20.
    most = 20 * stats.chi2.ppf(0.975, 2) / 2
    assert found["recall"].bounds == pytest.approx((300 / (300 + most), 1))
    assert found["precision"].ci_high - found["precision"].ci_low < 0.09


def arms(flagged, unflagged):
    """Each is the events, the non-events and the rows with no label."""
    outcome = np.repeat([1, 0, UNKNOWN] * 2, [*flagged, *unflagged])
    return outcome, np.arange(len(outcome)) < sum(flagged), np.zeros(len(outcome), int)


@pytest.mark.parametrize(
    ("flagged", "unflagged", "expected"),
    [
        pytest.param((60, 60, 0), (2, 50, 1000), True, id="an audit"),
        pytest.param((1, 0, 0), (0, 1, 29), True, id="one day of an audit"),
        pytest.param((60, 60, 0), (0, 0, 1000), True, id="only flags"),
        pytest.param((231, 32, 166), (27, 54, 140), True, id="liver scans"),
        pytest.param((60, 60, 30), (40, 800, 210), False, id="a fifth missing all round"),
        pytest.param((6000, 6000, 100), (4000, 80000, 2500), False, id="a gap of no weight"),
        pytest.param((2, 0, 1), (5, 95, 0), False, id="one label missing"),
        pytest.param((600, 0, 600), (300, 0, 9000), False, id="only events are recorded"),
        pytest.param((600, 200, 400), (300, 3000, 6000), False, id="non-events are late"),
        pytest.param((0, 0, 60), (0, 0, 1000), False, id="no label at all"),
    ],
)
def test_what_counts_as_sampled(flagged, unflagged, expected):
    assert is_sampled(*arms(flagged, unflagged)) is expected


def test_each_site_has_its_own_coverage_unless_it_is_too_small_to_show_one():
    audited, whole = ((50, 50, 0), (2, 48, 950)), ((50, 50, 0), (40, 160, 0))
    tiny, flags_only = ((2, 1, 0), (0, 1, 9)), ((50, 50, 0), (0, 0, 300))
    sites = [arms(*site) for site in (audited, whole, tiny, flags_only)]
    outcome, flagged = (np.concatenate([site[n] for site in sites]) for n in (0, 1))
    site = np.repeat(range(4), [len(one[0]) for one in sites])
    weight = sampling_weights(outcome != UNKNOWN, flagged, site)
    assert is_sampled(outcome, flagged, site)
    assert [weight[site == n].max() for n in range(4)] == pytest.approx([20, 1, 1510 / 251, 1])
    assert (at_one_sided_sites(outcome != UNKNOWN, flagged, site) == (site == 3)).all()


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), max_size=60))
def test_follow_up_weights_give_the_kaplan_meier_risk_ties_included(table):
    until, is_lost = map(np.array, zip(*table, (10, False), strict=True))
    weight, is_event = follow_up_weights(until / 10, is_lost, []), ~is_lost & (until < 10)
    curve = stats.ecdf(stats.CensoredData.right_censored(until, ~is_event)).cdf
    assert weight.sum() == pytest.approx(len(until))
    assert weight[is_event].sum() / len(until) == pytest.approx(curve.evaluate(9))
