"""What a metric declares of itself is true of its formula."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.stats.metrics import METRICS, Needs
from monitor.stats.sample import UNKNOWN, Sample
from monitor.stats.totals import Totals

# A stay's flags are worked out before its sample is, and are tested with the stays.
OF_ROWS = {name: m for name, m in METRICS.items() if m.formula and Needs.STAYS not in m.needs}


@pytest.mark.parametrize("metric", OF_ROWS.values(), ids=OF_ROWS)
def test_a_metric_that_depends_on_flags_says_so(metric):
    rng = np.random.default_rng(0)
    score, lost = rng.random(400), rng.random(400) < 0.1
    sample = Sample(
        score,
        score > 0.3,
        np.where(lost, UNKNOWN, rng.random(400) < score).astype(np.int8),
        np.arange(400, dtype=np.uint64),
        probability=score,
        threshold=np.full(400, 0.3),
        overridden=rng.integers(0, 2, 400),
        treated=rng.random(400) < 0.5,
        label_delay=rng.random(400),
        label_late=rng.random(400) < 0.2,
        lost=lost,
    )
    values = [
        metric.formula(Totals(replace(sample, flagged=score > cut).ranked()))[0]
        for cut in (0.3, 0.7)
    ]
    assert (values[0] != pytest.approx(values[1])) == (Needs.FLAGS in metric.needs)
