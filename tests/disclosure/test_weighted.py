"""A blurred figure stays weighted, and gives no count of labels back."""

import numpy as np
import pytest

from benchmarks.weights import Case, make_rows
from monitor.disclosure.blurring import Blur, blurred, table_of
from monitor.measure.partitions import partition
from monitor.measure.periods import model_sample
from monitor.measure.slices import measure_slices
from monitor.measure.weights import weigh
from monitor.results.slices import OVERALL


@pytest.fixture(scope="module")
def exact():
    case = Case(recall=0.65)
    rows = weigh(make_rows(np.random.default_rng(0), case, 8, is_noisy=False), case.model)
    sample, parts = model_sample(rows, case.model), partition(rows, {})
    return measure_slices(sample, parts, with_curves=True)[OVERALL]


def with_more_misses(exact, more):
    table = table_of(exact) + np.array([0, 0, more, 0, 0, 0])
    return blurred(exact, Blur(tuple(table.tolist()), b"seed", 8.0))


def test_a_moved_patient_takes_a_rounded_weight_along(exact):
    shown = with_more_misses(exact, 3)
    caught, missed = (shown.counts[name] for name in ("true_positives", "false_negatives"))
    weight = shown.estimated["false_negatives"] / missed
    assert missed == exact.counts["false_negatives"] + 3
    assert weight == round(weight) == pytest.approx(20, abs=2)
    assert shown.metrics["recall"].value == pytest.approx(caught / (caught + weight * missed))
    assert np.ptp(shown.metrics["recall"].bounds) > np.ptp(exact.metrics["recall"].bounds)


def test_no_other_figure_shows_how_many_misses_there_really_were(exact):
    ratios = [with_more_misses(exact, n).metrics["observed_expected"].value for n in (0, 3)]
    assert ratios[1] / ratios[0] == pytest.approx(1 + 60 / exact.rows_of("recall"), abs=0.025)
    assert exact.curves and with_more_misses(exact, 0).curves is None
