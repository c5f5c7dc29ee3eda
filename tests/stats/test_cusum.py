import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit

from monitor.alerts.detectors.departure import chance_either_way
from monitor.stats.case_mix import split_change
from monitor.stats.cusum import risk_evidence, share_evidence, slope_evidence, walk
from monitor.stats.delay import known_share
from monitor.stats.shift import angle, noisy_p_value, pool_back, stability

ROWS, EVENTS = np.array([400.0, 300, 200, 100]), np.array([12.0, 20, 31, 35])
LOG_ODDS = np.array([-3.2, -2.5, -1.8, -0.9])


def log_likelihood(risk):
    return stats.binom.logpmf(EVENTS, ROWS, risk).sum()


def test_recall_evidence_is_a_binomial_likelihood_ratio():
    expected = stats.binom.logpmf(25, 40, 0.55) - stats.binom.logpmf(25, 40, 0.7)
    assert share_evidence(25, 15, 0.7, 0.55) == pytest.approx(expected)


@pytest.mark.parametrize("known", [1.0, 0.4])
def test_risk_evidence_is_a_likelihood_ratio_of_the_events_that_are_in(known):
    before, after = (log_likelihood(known * expit(LOG_ODDS + np.log(r))) for r in (1.1, 1.5))
    found = risk_evidence(ROWS, EVENTS, expit(LOG_ODDS), 1.1, 1.5, known).sum()
    assert found == pytest.approx(after - before)


def test_slope_evidence_is_a_profile_likelihood_ratio():
    def best(slope):
        return -optimize.minimize_scalar(lambda a: -log_likelihood(expit(a + slope * LOG_ODDS))).fun

    found = slope_evidence(ROWS, EVENTS, LOG_ODDS, np.array(0.85), np.array(0.55))
    assert found == pytest.approx(best(0.55) - best(0.85), abs=1e-4)


def test_the_sum_stays_between_zero_and_the_firing_level():
    path = walk(np.array([-3.0, 4, 9, -2, -20]), np.ones(5), np.zeros(5), 10)
    assert path.tolist() == [0, 4, 10, 8, 0]


def test_evidence_is_discounted_by_the_noise_known_when_the_sum_left_zero():
    path = walk(np.array([4.0, 4, -20, 4]), np.full(4, 100), np.array([0.01, 9, 9, 0.03]), 10)
    assert path.tolist() == [2, 4, 0, 1]


def test_known_share_is_the_cumulative_histogram_without_the_late_step():
    shares = known_share(np.array([2, 2, 4, 2]), np.array([-1, 0.5, 2, 3, 99]))
    assert shares == pytest.approx([0, 0.1, 0.4, 0.8, 0.8])


def test_stability_equals_the_textbook_psi_and_scipys_chi_square():
    now, then = np.array([50.0, 30, 20, 0]), np.array([300.0, 400, 300, 0])
    psi, by_chance, chi_square, freedom = stability(now, then)
    table = np.array([now[:3], then[:3]]) + 0.5
    a, b = table / table.sum(axis=1, keepdims=True)
    assert psi == pytest.approx(np.sum((a - b) * np.log(a / b)))
    assert by_chance == pytest.approx(2 * (1 / 101.5 + 1 / 1001.5))
    assert noisy_p_value(chi_square, freedom, 0) == pytest.approx(
        stats.chi2_contingency(table).pvalue
    )


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_a_share_that_has_not_moved_gives_small_p_values_as_rarely_as_it_should(share):
    hits = np.random.default_rng(0).binomial(1000, share, (2, 20_000))
    chance = chance_either_way(angle(hits[0], 1000) - angle(hits[1], 1000), 2 / 1000)
    assert (chance < 0.05).mean() == pytest.approx(0.05, abs=0.006)


def test_windows_pool_back_only_as_far_as_needed():
    sizes = np.array([[50.0], [100], [120], [300], [10]])
    assert pool_back(sizes, sizes, 200)[0].ravel().tolist() == [50, 150, 220, 300, 310]


def test_a_pure_shift_between_groups_is_put_down_to_case_mix():
    rng, rates = np.random.default_rng(0), np.array([0.8, 0.4])
    events = np.array([[1600, 400], [400, 600]])
    truth, covered = (0.4 - 0.8) * (0.8 - 0.4), []
    for _ in range(400):
        counts = rng.poisson(np.stack([events * rates, events * (1 - rates)], axis=1)) * 1.0
        mix, within = split_change(counts, counts, is_share=True)
        recalls = counts[:, 0].sum(axis=1) / counts.sum(axis=(1, 2))
        assert mix.value + within.value == pytest.approx(recalls[1] - recalls[0])
        assert mix.value < -abs(within.value)
        covered.append([mix.ci_low < truth < mix.ci_high, within.ci_low < 0 < within.ci_high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)
