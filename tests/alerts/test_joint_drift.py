"""Inputs whose relation moves, though neither does alone."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import chi2_contingency

from monitor.results.alerts import incidents
from monitor.results.slices import OVERALL, Slice
from monitor.stats.relations import closeness, relation_change
from monitor.text.explanations import change_text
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


def test_a_shuffle_before_scoring_is_one_incident_that_blames_either_input(counted):
    stays, rng = stays_with_inputs(24, 2500), np.random.default_rng(1)
    age = rng.normal(size=len(stays))
    kidney = (0.6 * age + 0.8 * rng.normal(size=len(stays))).round(2)
    stays["readmitted"] = rng.random(len(stays)) < expit(-2.2 + 1.1 * kidney)
    kidney[during(stays)] = rng.permutation(kidney[during(stays)])
    stays = stays.assign(age=age.round(2), kidney=kidney, score=expit(-2.2 + 1.1 * kidney))
    settings = SETTINGS | {"features": {"numeric": ["age", "kidney"]}}
    snapshot = counted.load(stays).configure(**settings).run(week(24)).snapshot()
    (incident,) = incidents(snapshot.firing)
    assert incident.lead.slice == OVERALL and "pocket" in {a.rule for a in incident.others}
    assert "age or kidney stopped going with the other inputs" in incident.lead.summary
    told = change_text(counted.model, snapshot.status.explanation_of(incident.lead))
    assert "age or kidney" in told and "The split holds only if the input is sound" in told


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
