import numpy as np
import pytest

from monitor.stats.intervals import Estimate, wilson
from monitor.stats.pooling import pooled


def test_the_interval_of_a_pooled_figure_holds_the_truth():
    rng = np.random.default_rng(0)

    def version(truth):
        sizes = rng.integers(20, 90, 10)
        shares = rng.binomial(sizes, truth) / sizes
        parts = [(Estimate(s, *wilson(s, n)), n) for s, n in zip(shares, sizes, strict=True)]
        assert pooled(parts).value == pytest.approx(shares @ sizes / sizes.sum())
        return pooled(parts)

    found = [version(0.6) for _ in range(1000)]
    assert 0.92 < np.mean([d.ci_low < 0.6 < d.ci_high for d in found]) < 0.97
