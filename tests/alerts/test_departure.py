import numpy as np
import pytest
from scipy import stats

from monitor.alerts.detectors.departure import Change, chance_of, count_fall, share_rise


def test_a_change_departs_only_if_it_is_both_large_and_unlikely():
    change = Change(np.array([2, 2, 0.7, 0.4, np.nan]), 1.0, np.array([1e-9, 0.5, 1e-9, 1e-9, 0]))
    assert change.departs(0.01).tolist() == [True, False, False, False, False]
    assert change.is_back.tolist() == [False, False, False, True, False]


@pytest.mark.parametrize("hits", [225, 240])
def test_the_chance_of_a_share_is_near_the_binomial(hits):
    chance = chance_of(share_rise(np.array(hits - 0.5), np.array(1000), 0.2), 1 / 1000)
    assert chance == pytest.approx(stats.binom.sf(hits - 1, 1000, 0.2), rel=0.2)


@pytest.mark.parametrize("seen", [170, 155])
def test_the_chance_of_a_count_is_near_the_poisson(seen):
    chance = chance_of(count_fall(np.array(seen + 0.5), np.array(200)), 1)
    assert chance == pytest.approx(stats.poisson.cdf(seen, 200), rel=0.3)
