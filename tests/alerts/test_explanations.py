"""Which inputs account for a change, and whether other patients came. The truth is known."""

import numpy as np
import pytest
from scipy.special import expit, logit

from monitor.alerts.explaining.explanations import explain
from monitor.alerts.pockets.history import JointHistory
from monitor.results.periods import Window
from monitor.results.slices import OVERALL, Slice
from tests.support.pockets import (
    SETTINGS,
    during,
    early_on_many_medications,
    paging,
    stays_with_inputs,
    with_odds,
)
from tests.support.stays import week


def explained(counted, stays, key=OVERALL, metric="prevalence"):
    counted.load(stays).configure(**SETTINGS).run(week(24))
    ((span, profile),) = counted.facts.profiles.items()
    history = JointHistory.of(counted.model, profile, span, counted.facts.windows)
    return explain(history, history.within(Window(week(10).date(), week(18).date())), key, metric)


def holds(part, value):
    return part.ci_low < value < part.ci_high


def test_other_patients_came(counted):
    stays = stays_with_inputs(per_week=3000)
    stays = stays[~(during(stays) & (stays["medications"] < 15) & (stays["stay"] % 4 > 0))]
    found = explained(counted, stays)
    split, (now, then) = found.splits[0], (stays[during(stays, *w)] for w in ((10, 18), (0, 8)))
    assert (split.before, split.after) == pytest.approx(
        (then["readmitted"].mean(), now["readmitted"].mean())
    )
    assert holds(split.mix, now["score"].mean() - then["score"].mean()) and split.mix.ci_low > 0
    assert holds(split.within, 0) and not found.pockets
    assert found.inputs[0].name == "medications"
    # Age and the source do not bear on risk, and a long stay only goes with more medications.
    parts = {one.name: one.mix for one in found.inputs}
    assert max(abs(parts["age"]), abs(parts["source"])) < parts["medications"] / 10
    assert sum(parts.values()) == pytest.approx(split.mix.value)


def test_the_same_patients_fared_differently(counted):
    stays = stays_with_inputs()
    rows = early_on_many_medications(stays) & during(stays)
    found = explained(counted, with_odds(stays, rows, 5))
    added = ((expit(logit(stays["score"]) + np.log(5)) - stays["score"]) * rows)[
        during(stays, 10, 18)
    ]
    split = found.splits[0]
    assert holds(split.mix, 0) and holds(split.within, added.mean())
    assert split.mix.value + split.within.value == pytest.approx(split.after - split.before)
    first, second, *rest = found.inputs
    assert {first.name, second.name} == {"medications", "stay_days"}
    assert first.within + second.within == pytest.approx(added.mean(), rel=0.3)
    assert all(abs(one.total) < first.total / 5 for one in rest)


def test_an_input_that_goes_missing_at_a_site_accounts_for_that_site_s_change(counted):
    stays, north = stays_with_inputs(), Slice("site", "North")
    rows = (stays["site"] == "North") & during(stays)
    stays.loc[rows, "medications"] = np.nan
    stays.loc[rows, "score"] /= 2.5
    found = explained(counted, stays, north, "recall")
    split = found.splits[0]
    assert (found.slice, split.metric, found.inputs[0].name) == (north, "recall", "medications")
    assert found.inputs[0].total == pytest.approx(split.after - split.before, rel=0.2)
    (incident,) = paging(counted.snapshot())
    of_page = counted.snapshot().status.explanation_of(incident.lead)
    assert (of_page.slice, of_page.inputs[0].name, of_page.is_early) == (north, "medications", True)


def test_drift_is_ranked_by_its_effect_on_the_scores(counted):
    stays = stays_with_inputs()
    late = during(stays)
    stays = stays[~(late & (stays["stay_days"] < 6) & (stays["stay"] % 3 > 0))]
    stays.loc[late, "age"] += 40  # the larger drift, in an input that the scores do not use
    status = counted.load(stays).configure(**SETTINGS).run(week(24)).snapshot().status
    effects = {one.feature: one.effect for one in status.score_effects if one.slice == OVERALL}
    rise = stays["score"][during(stays)].mean() / stays["score"][~during(stays)].mean() - 1
    assert effects["stay_days"] > rise / 2 and abs(effects["age"]) < 0.03
    assert sum(effects.values()) == pytest.approx(rise, abs=0.04)
