import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from benchmarks.coverage import coverage
from monitor.stats.curves import curves
from monitor.stats.intervals import effective_size, newcombe, percentile, wilson
from monitor.stats.measure import applicable, measure, support
from monitor.stats.metrics import METRICS
from monitor.stats.resampling import RESAMPLES, cell_weights, subject_weights
from monitor.stats.sample import Sample
from monitor.stats.totals import Totals

THRESHOLD = 0.3


def sample_of(score, outcome, subject=None):
    score, outcome = np.array(score, float), np.array(outcome, np.int8)
    ids = np.random.default_rng(1).integers(0, 2**63, len(score)).astype(np.uint64)
    ids = ids if subject is None else ids[subject]
    return Sample(score, score >= THRESHOLD, outcome, ids, score, np.full(len(score), THRESHOLD))


def measured(sample):
    return measure(Totals(sample.ranked()), applicable(sample))


def calibrated(count, seed=0):
    rng = np.random.default_rng(seed)
    score = expit(rng.normal(-1.6, 1.1, count))
    return score, rng.random(count) < score


def by_scikit_learn(score, outcome, weight=None):
    flagged, weighted = score >= THRESHOLD, {"sample_weight": weight}
    undefined = {"zero_division": np.nan, **weighted}
    both = 0 < outcome.sum() < len(outcome)
    return {
        "accuracy": sk.accuracy_score(outcome, flagged, **weighted),
        "precision": sk.precision_score(outcome, flagged, **undefined),
        "recall": sk.recall_score(outcome, flagged, **undefined),
        "specificity": sk.recall_score(1 - outcome, ~flagged, **undefined),
        "npv": sk.precision_score(1 - outcome, ~flagged, **undefined),
        "f1": sk.f1_score(outcome, flagged, **undefined),
        "f2": sk.fbeta_score(outcome, flagged, beta=2, **undefined),
        "roc_auc": sk.roc_auc_score(outcome, score, **weighted) if both else np.nan,
        "average_precision": (
            sk.average_precision_score(outcome, score, **weighted) if outcome.any() else np.nan
        ),
        "brier": sk.brier_score_loss(outcome, score, pos_label=1, **weighted),
    }


scores = st.one_of(st.sampled_from([0.0, 0.1, THRESHOLD, 0.5, 1.0]), st.floats(0, 1))
tables = st.lists(st.tuples(scores, st.sampled_from([0, 1])), min_size=1, max_size=120)


@given(tables)
def test_point_values_equal_scikit_learns_ties_included(rows):
    sample = sample_of(*zip(*rows, strict=True))
    found = measured(sample)
    for name, expected in by_scikit_learn(sample.score, sample.outcome.astype(int)).items():
        if np.isnan(expected):
            assert found[name].value is None and found[name].reason, name
        else:
            assert found[name].value == pytest.approx(expected, abs=1e-12), name


@given(tables, st.randoms(use_true_random=False))
def test_no_figure_depends_on_the_order_of_rows(rows, random):
    sample = sample_of(*zip(*rows, strict=True))
    order = np.array(random.sample(range(len(rows)), len(rows)))
    assert measured(sample.take(order)) == measured(sample)


@given(tables)
def test_every_figure_is_a_finite_number_inside_its_interval_or_has_a_reason(rows):
    for name, found in measured(sample_of(*zip(*rows, strict=True))).items():
        if found.value is None:
            assert found.reason and found.ci_low is None, name
        elif found.ci_low is None:
            assert found.method == "exact" or found.reason, name
        else:
            assert -np.inf < found.ci_low <= found.value <= found.ci_high < np.inf, name


def test_calibration_and_net_benefit_equal_independent_calculations():
    score, outcome = calibrated(3000)
    score = expit(0.7 * logit(score) - 0.2)
    found = {name: e.value for name, e in measured(sample_of(score, outcome)).items()}
    fit = LogisticRegression(C=1e12, tol=1e-10).fit(logit(score)[:, None], outcome)
    shift = brentq(lambda a: expit(logit(score) + a).sum() - outcome.sum(), -5, 5)
    tenths = np.argsort(score).reshape(10, -1)
    flagged, prevalence = score >= THRESHOLD, outcome.mean()
    expected = {
        "calibration_slope": fit.coef_[0, 0],
        "calibration_intercept": shift,
        "observed_expected": outcome.sum() / score.sum(),
        "ece": np.abs((outcome - score)[tenths].mean(axis=1)).mean(),
        "scaled_brier": 1 - np.mean((score - outcome) ** 2) / (prevalence * (1 - prevalence)),
        "net_benefit": np.mean(flagged & outcome) - np.mean(flagged & ~outcome) * 0.3 / 0.7,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_resamples_follow_scikit_learn_run_on_the_same_weights():
    score, outcome = calibrated(1500)
    sample = sample_of(score, outcome).ranked()
    weights, totals = subject_weights(sample.subject), Totals(sample)
    slow = [by_scikit_learn(sample.score, sample.outcome, weights[:, b]) for b in range(60)]
    for name in slow[0]:
        expected, fast = np.array([one[name] for one in slow]), METRICS[name].formula(totals)[1:61]
        assert np.std(fast - expected) < 0.12 * np.std(expected), name
        assert np.std(fast) == pytest.approx(np.std(expected), rel=0.03), name


def test_the_slopes_interval_is_as_wide_as_theory_says():
    score, outcome = calibrated(6000)
    design = np.array([np.ones_like(score), logit(score)])
    error = np.sqrt(np.linalg.inv((design * score * (1 - score)) @ design.T)[1, 1])
    slope = measured(sample_of(score, outcome))["calibration_slope"]
    assert slope.ci_high - slope.ci_low == pytest.approx(2 * 1.96 * error, rel=0.12)


def test_cell_weights_equal_plain_sums_even_for_one_subject_in_thousands_of_rows():
    subjects = np.random.default_rng(2).integers(0, 2**63, 9000).astype(np.uint64)
    subjects[3000:] = subjects[0]
    starts = np.array([0, 1, 30, 2500, 2501, 3000])
    expected = np.add.reduceat(subject_weights(subjects).astype(int), starts)
    assert np.array_equal(cell_weights(subjects, starts), expected)


def test_weights_are_poisson_with_mean_one():
    weights = subject_weights(np.arange(0, 10**6, RESAMPLES, dtype=np.uint64))
    shares = np.bincount(weights.ravel())[:5] / weights.size
    assert shares == pytest.approx(stats.poisson.pmf(range(5), 1), abs=0.002)


def test_scoring_each_patient_five_times_does_not_narrow_the_interval():
    score, outcome = calibrated(1000)
    again = np.repeat(np.arange(1000), 5)
    once = measured(sample_of(score, outcome))
    repeated = measured(sample_of(score[again], outcome[again], again))
    ids = sample_of(score[again], outcome[again]).subject[:1000]
    assert effective_size(outcome[again] * 1.0, np.repeat(ids, 5)) == pytest.approx(1000)
    for name in ("recall", "roc_auc", "brier"):
        widths = [found[name].ci_high - found[name].ci_low for found in (once, repeated)]
        assert widths[1] == pytest.approx(widths[0], rel=0.1), name


@pytest.mark.parametrize(("events", "rows_a_patient"), [(10, 1), (10, 5), (60, 1), (60, 5)])
def test_intervals_cover_a_known_truth(events, rows_a_patient):
    for name, share in coverage(events, rows_a_patient, runs=300).items():
        assert 0.90 <= share <= 0.99, name


def test_twenty_negative_unflagged_rows_give_counts_and_reasons():
    found = measured(sample_of(np.linspace(0.01, 0.2, 20), [0] * 20))
    counts = ("true_positives", "false_positives", "false_negatives", "true_negatives")
    assert [found[name].value for name in counts] == [0, 0, 0, 20]
    assert (found["recall"].value, found["recall"].reason) == (None, "no events")
    assert (found["precision"].value, found["precision"].reason) == (None, "no flags")
    assert found["roc_auc"].value is None and found["average_precision"].value is None
    assert found["accuracy"].value == 1 and found["accuracy"].ci_low < 0.9
    assert found["observed_expected"].value == 0 and found["observed_expected"].ci_high > 1


def test_one_row_gets_values_but_no_interval():
    assert all(found.ci_low is None for found in measured(sample_of([0.9], [1])).values())


def test_few_events_switch_to_closed_forms_and_say_so():
    score, outcome = calibrated(80)
    found = measured(sample_of(score, outcome))
    assert 10 <= outcome.sum() < 30
    methods = [found[name].method for name in ("recall", "roc_auc", "average_precision", "brier")]
    assert methods == ["wilson", "newcombe", "wilson", "bootstrap"]
    assert [support(9, 500), support(500, 29), support(30, 30)] == ["insufficient", "low", "ok"]


@pytest.mark.parametrize(("hits", "rows"), [(0, 12), (9, 10), (30, 30), (7, 200)])
def test_wilson_equals_scipys(hits, rows):
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert wilson(hits / rows, rows) == pytest.approx(tuple(expected))


def test_newcombe_is_not_degenerate_for_a_perfect_ranking():
    low, high = newcombe(1.0, 10, 90)
    assert 0.8 < low < 0.97 and high == 1


def test_undefined_resamples_are_skipped_and_too_many_give_no_interval():
    values = np.random.default_rng(0).normal(size=1000)
    values[:50] = np.nan
    assert percentile(values) == pytest.approx(np.nanpercentile(values, [2.5, 97.5]))
    values[:200] = np.nan
    assert percentile(values) is None


def test_curves_lie_on_scikit_learns_and_stay_small():
    score, outcome = calibrated(20_000)
    score = score.round(3)
    drawn = curves(Totals(sample_of(score, outcome).ranked()))
    points = drawn.operating_points
    false_rate, recall, cuts = sk.roc_curve(outcome, score, drop_intermediate=False)
    precision, _, precision_cuts = sk.precision_recall_curve(outcome, score)
    at = np.searchsorted(-cuts, -np.array(points.threshold))
    assert 50 < len(at) <= 101 and points.recall[-1] == 1
    assert points.recall == pytest.approx(recall[at], abs=1e-6)
    assert points.false_positive_rate == pytest.approx(false_rate[at], abs=1e-6)
    expected = precision[np.searchsorted(precision_cuts, points.threshold)]
    assert points.precision == pytest.approx(expected, abs=1e-6)

    cut = drawn.decision.threshold[20]
    benefit = np.mean((score >= cut) * np.where(outcome, 1, -cut / (1 - cut)))
    assert drawn.decision.model[20] == pytest.approx(benefit, abs=1e-4)
    assert (sum(drawn.scores.events), sum(drawn.calibration.rows)) == (outcome.sum(), 20_000)
    calibration = drawn.calibration
    assert calibration.smooth_observed == pytest.approx(calibration.smooth_predicted, abs=0.03)
    assert calibration.observed == pytest.approx(calibration.predicted, abs=0.03)


def test_a_mask_that_splits_cells_is_counted_exactly_in_every_resample():
    sample = sample_of(*calibrated(500)).ranked()
    mask = np.random.default_rng(2).random(500) < 0.3
    (counts,) = Totals(sample).count(mask)
    assert counts.tolist() == [mask.sum(), *subject_weights(sample.subject)[mask].sum(axis=0)]
