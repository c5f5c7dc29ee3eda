"""Inputs whose relation moves, though neither does alone."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from monitor.results.slices import OVERALL, Slice
from monitor.stats.relations import closeness, relation_change
from tests.support.pockets import SETTINGS, during, stays_with_inputs
from tests.support.stays import week


def warnings(counted, stays, when=14):
    return counted.load(stays).configure(**SETTINGS).run(week(when)).snapshot().alerts


@pytest.mark.parametrize("site", [None, "South"])
def test_a_shuffled_column_is_one_warning_that_resolves_when_the_join_is_mended(counted, site):
    stays = stays_with_inputs(20, 2500)
    rows = during(stays, 10, 14) & (stays["site"] == site if site else True)
    stays.loc[rows, "stay_days"] = np.random.default_rng(0).permutation(stays["stay_days"][rows])
    (alert,) = warnings(counted, stays, 13)
    assert (alert.rule, alert.state, alert.figures.way) == ("joint_drift", "firing", "weaker")
    assert {alert.topic, *alert.figures.partners} == {"medications", "stay_days"}
    assert alert.slice == (Slice("site", site) if site else OVERALL)
    assert alert.opened_window == week(10).date()
    assert [(a.id, a.state) for a in counted.run(week(20)).snapshot().alerts] == [
        (alert.id, "resolved")
    ]


def test_a_relation_that_is_new_is_found_too(counted):
    stays = stays_with_inputs(14)
    late = np.random.default_rng(0).permutation(stays.index[during(stays)])
    in_order = late[np.argsort(stays["stay_days"][late].to_numpy(), kind="stable")]
    stays.loc[in_order, "age"] = np.sort(stays["age"][late])
    (alert,) = warnings(counted, stays)
    assert (alert.rule, alert.topic, alert.figures.way) == ("joint_drift", "age", "stronger")


def test_an_input_that_moves_by_itself_has_only_its_own_warning(counted):
    stays = stays_with_inputs(14)
    stays.loc[during(stays), "medications"] = 0
    assert [(alert.rule, alert.topic) for alert in warnings(counted, stays)] == [
        ("drift", "medications")
    ]


def test_a_shift_in_the_margins_is_no_change_of_relation():
    then = np.array([[900.0, 300, 100], [400, 700, 300], [100, 400, 800]]) * 10
    shifted = then * [[3], [1], [0.5]] * [0.4, 1, 2]
    assert relation_change(shifted, then)[0] < 0.1
    apart = np.full((3, 3), 4000.0)
    squares, freedom = relation_change(then, apart)
    oracle = chi2_contingency(then, lambda_="freeman-tukey")
    assert (squares, freedom) == (pytest.approx(oracle.statistic, rel=0.01), oracle.dof)
    assert closeness(then) == pytest.approx(chi2_contingency(then).statistic / then.sum())
