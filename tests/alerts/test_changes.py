"""Did the change work? Each case has a known truth."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from benchmarks.changes import (
    AT_ONE_SITE,
    EVERYWHERE,
    ROLLOUT,
    SOUND,
    VERSIONS,
    WEEKS,
    rolled_out,
    verdicts_on,
    versions,
)
from benchmarks.dealt import Dealt, span_of
from benchmarks.stream import FAULTY_SITE, TO_RECALL_055, Case
from monitor.alerts.changes.effects import judge_changes
from monitor.config.timeline import Change
from monitor.results.slices import OVERALL, Slice
from tests.support.stays import THRESHOLD, week
from tests.support.timelines import NORTH, SETTINGS, from_week, move_scores, stream

SAME = "not distinguishable"


def effect(change, metric="recall", key=OVERALL):
    (found,) = [e for e in change.effects if (e.metric, e.slice) == (metric, key)]
    return found


def judged(dealt):
    return judge_changes(dealt.facts(WEEKS), ())


@pytest.mark.parametrize("name", [name for name in VERSIONS if name.startswith("Identical")])
def test_an_identical_version_is_not_called_better_or_worse(name):
    assert [verdicts_on(VERSIONS[name](seed), [19]) for seed in range(2)] == [[{SAME}]] * 2


@pytest.mark.parametrize("site", [None, FAULTY_SITE])
def test_a_worse_version_is_found_and_its_interval_holds_the_truth(site):
    rollout = AT_ONE_SITE if site else EVERYWHERE
    (change,) = judged(rolled_out(0, rollout, site=site, scores=TO_RECALL_055))
    recall = effect(change)
    assert recall.verdict == effect(change, "observed_expected").verdict == "worse"
    assert recall.difference.ci_low < -0.15 < recall.difference.ci_high
    assert (change.kind, change.control_sites) == ("version", 4 if site else 0)


def test_what_unchanged_sites_show_too_is_taken_out():
    (change,) = judged(rolled_out(0, AT_ONE_SITE, patients=-0.5))
    recall = effect(change)
    assert recall.after.value - recall.before.value < -0.12
    assert recall.verdict == SAME and abs(recall.difference.value) < 0.07


def test_a_rollback_cuts_short_its_own_site_and_hides_no_other():
    def with_rollback(week):
        return versions(EVERYWHERE | ({"A": np.inf} if week >= ROLLOUT + 4 else {}), week)

    cases = [SOUND] * ROLLOUT + [Case(scores=TO_RECALL_055)] * (WEEKS - ROLLOUT)
    rollout, rollback = judged(Dealt(0, cases, versions=with_rollback))
    lengths = {site: np.ptp(effect(rollout, key=Slice("site", site)).dates_after) for site in "AB"}
    assert lengths == {"A": timedelta(weeks=4), "B": timedelta(weeks=13)}
    assert effect(rollout).verdict == "worse"
    assert rollback.reached == ((Slice("site", "A"), span_of(ROLLOUT + 4).start),)


def test_a_staged_rollout_is_one_change_and_takes_the_note_that_is_dated_with_it():
    dealt = VERSIONS["Identical, a site every two weeks"](0)
    noted = Change(date=span_of(ROLLOUT).start - timedelta(days=2), note="Retrained")
    facts = replace(dealt.facts(WEEKS), model=dealt.model.model_copy(update={"changes": (noted,)}))
    (change,) = judge_changes(facts, ())
    assert len(change.reached) == 5 and change.note == 'Version "v2" replaced "v1". Retrained'


def test_a_fix_is_compared_with_its_fault_once_its_outcomes_are_in(counted):
    stays = stream(26)
    move_scores(stays, from_week(stays, 8, 16, "North"), -0.9)
    counted.load(stays).configure(**SETTINGS, changes=[{"date": week(16), "note": "Mended North"}])
    (change,) = counted.run(week(19)).snapshot().status.changes
    assert effect(change).verdict == SAME and "still due" in effect(change).difference.reason

    (change,) = counted.run(week(26)).snapshot().status.changes
    recall = effect(change, key=NORTH)
    assert recall.verdict == effect(change, "observed_expected").verdict == "better"
    assert recall.dates_before == (week(8).date(), week(16).date())
    for figure, weeks in ((recall.before, (8, 16)), (recall.after, (16, 20))):
        events = stays[from_week(stays, *weeks, "North") & stays["readmitted"]]
        assert figure.value == pytest.approx((events["score"] >= THRESHOLD).mean())


@pytest.mark.parametrize("keys", [{}, {"score_kind": "rank"}])
def test_a_change_with_no_outcomes_before_it_has_nothing_to_compare(counted, keys):
    counted.load(stream(10)).configure(changes=[{"date": week(0), "note": "Live"}], **keys)
    for day, reason in ((week(2), "outcomes are still due"), (week(10), "not enough data")):
        (change,) = counted.run(day).snapshot().status.changes
        assert {(e.verdict, e.difference.reason) for e in change.effects} == {(SAME, reason)}


def test_a_model_with_no_sites_and_daily_windows_has_its_changes_judged(counted):
    lowered = {"date": week(6), "note": "Lowered", "threshold": 0.06}
    counted.load(stream(14)).configure(site=None, window="day", changes=[lowered])
    (change,) = counted.run(week(14)).snapshot().status.changes
    assert {e.slice for e in change.effects} == {OVERALL} and change.kind == "policy"
    assert (effect(change).verdict, effect(change, "observed_expected").verdict) == ("better", SAME)
    assert effect(change, "precision").difference.value < -0.03  # though no floor is set
