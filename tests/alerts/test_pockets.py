"""Pages for patients whom the model fails, in no group that the config names."""

import tomllib
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from monitor.alerts.pockets.history import JointHistory
from monitor.disclosure.digits import Digits
from monitor.disclosure.pockets import disclosed_pocket
from monitor.results.slices import OVERALL, Slice
from monitor.text.acceptances import acceptance_entries
from tests.support.pockets import (
    FAULT_BEGINS,
    SETTINGS,
    during,
    early_on_many_medications,
    overlap,
    paging,
    rows_of,
    stays_with_inputs,
    with_odds,
)
from tests.support.stays import week

NORTH = Slice("site", "North")


def failing(odds=3.5, weeks=24, last=1000, where=early_on_many_medications):
    stays = stays_with_inputs(weeks)
    return with_odds(stays, where(stays) & during(stays, last=last), odds)


def lead_of(counted):
    (incident,) = paging(counted.snapshot())
    return incident.lead


def test_a_sound_model_has_no_pocket(counted):
    snapshot = counted.load(stays_with_inputs()).configure(**SETTINGS).run(week(24)).snapshot()
    assert snapshot.alerts == snapshot.status.standing_pockets == snapshot.status.explanations == ()


def test_a_pocket_pages_early_keeps_its_name_and_resolves_once_it_is_mended(counted):
    stays = failing(weeks=30, last=18)
    assert not counted.load(stays).configure(**SETTINGS).run(week(11)).snapshot().firing
    first = lead_of(counted.run(week(17)))
    assert (first.rule, first.early, first.figures.pocket.way) == ("pocket", True, "more")
    assert overlap(stays, first.slice, early_on_many_medications(stays)) > 0.6
    assert abs(first.opened_window - week(FAULT_BEGINS).date()).days <= 7
    for later in (20, 23):
        assert (lead_of(counted.run(week(later))).id, lead_of(counted).slice) == (
            first.id,
            first.slice,
        )
    ended = [a for a in counted.run(week(30)).snapshot().alerts if a.rule == "pocket"]
    assert [(a.id, a.state) for a in ended] == [(first.id, "resolved")]


def test_its_figures_are_those_of_a_plain_script(counted):
    stays = failing()
    counted.load(stays).configure(**SETTINGS, alerts={"early": False}).run(week(24))
    pocket = lead_of(counted).figures.pocket
    inside = rows_of(stays, pocket.slice.conditions)
    now = stays["scored_at"].between(pd.Timestamp(pocket.start), pd.Timestamp(pocket.end))

    def ratio(rows):
        return pytest.approx(stays["readmitted"][rows].sum() / stays["score"][rows].sum(), 1e-3)

    assert pocket.share == pytest.approx(inside[now].mean())
    assert pocket.ratio.value == ratio(inside & now) and pocket.others == ratio(~inside & now)
    assert pocket.before == ratio(inside & during(stays, 0, 8))
    events = stays[inside & now & stays["readmitted"]]
    as_before = stays["score"][inside & now].sum() * pocket.before
    assert pocket.events == pytest.approx(len(events) - as_before, 1e-3)
    assert pocket.recall == pytest.approx((events["score"] >= counted.model.threshold).mean())


def test_no_verdict_vouches_for_a_pocket_that_is_failing(counted):
    lead = lead_of(counted.load(failing()).configure(**SETTINGS).run(week(24)))
    for key in (OVERALL, NORTH):
        verdict = counted.snapshot().status.verdict_on(key)
        assert verdict.state == "needs attention"
        assert all(
            lead.slice in dict(verdict.unreliable)[use] for use in ("flags", "risk estimates")
        )
        assert lead.slice.in_words() in counted.verdict(key).sentence


def test_a_pocket_leads_the_page_of_a_subgroup_that_it_explains(counted):
    stays = failing(5, where=lambda stays: (stays["sex"] == "Male") & (stays["age"] > 71))
    (incident,) = paging(counted.load(stays).configure(**SETTINGS).run(week(24)).snapshot())
    assert {one.column for one in incident.lead.slice.conditions} == {"sex", "age"}
    assert Slice("sex", "Male") in [alert.slice for alert in incident.others]
    assert incident.places == [incident.lead.slice]


def test_a_site_that_explains_it_as_well_leads(counted):
    stays = failing(where=lambda stays: stays["site"] == "North")
    assert lead_of(counted.load(stays).configure(**SETTINGS).run(week(24))).slice == NORTH
    assert not any(alert.slice.is_pocket for alert in counted.snapshot().alerts)


def test_a_pocket_at_one_site_leaves_the_other_site_healthy(counted):
    stays = failing(5, where=lambda stays: (stays["site"] == "North") & (stays["age"] > 79))
    lead = lead_of(counted.load(stays).configure(**SETTINGS).run(week(24)))
    assert NORTH.contains(lead.slice) and lead.slice.in_words().startswith(
        "patients at North with age"
    )
    assert counted.verdict(Slice("site", "South")).state == "healthy"


def test_a_pocket_in_one_ward_is_no_fault_of_another_site(counted):
    stays = failing(5, where=lambda stays: (stays["site"] == "North") & (stays["stay"] % 7 == 0))
    stays["source"] = stays["site"].str[0] + (stays["stay"] % 7).astype(str)
    lead = lead_of(counted.load(stays).configure(**SETTINGS).run(week(24)))
    assert lead.slice.group == "source=N0"
    assert lead.covers(NORTH) and not lead.covers(Slice("site", "South"))


def test_a_fault_of_everyone_s_is_not_hidden_behind_a_pocket(counted):
    stays = stays_with_inputs()
    inside, late = early_on_many_medications(stays), during(stays)
    stays = with_odds(with_odds(stays, late, 1.8), inside & late, 7, seed=1)
    leads = [
        one.lead.slice
        for one in paging(counted.load(stays).configure(**SETTINGS).run(week(24)).snapshot())
    ]
    assert OVERALL in leads and sum(key.is_pocket for key in leads) == 1


def test_shuffled_scores_are_found_though_the_level_of_risk_is_right(counted):
    stays = stays_with_inputs()
    rows = (stays["age"] > 83) & during(stays)
    stays.loc[rows, "score"] = np.random.default_rng(0).permutation(stays["score"][rows])
    lead = lead_of(counted.load(stays).configure(**SETTINGS).run(week(24)))
    pocket = lead.figures.pocket
    assert pocket.way == "ranking" and pocket.recall < pocket.recall_before - 0.2
    assert overlap(stays, lead.slice, stays["age"] > 83) > 0.6


def test_an_input_that_is_zeroed_for_some_names_those_patients(counted):
    stays = stays_with_inputs()
    stays["source"] = stays["source"].mask(stays["stay"] % 9 == 0, "Nursing home")
    rows = (stays["source"] == "Nursing home") & during(stays)
    stays.loc[rows, "medications"] = 0
    stays.loc[rows, "score"] /= 3
    lead = lead_of(counted.load(stays).configure(**SETTINGS).run(week(24)))
    assert ("source", "==", "Nursing home") in lead.slice.conditions
    assert lead.figures.pocket.recall < 0.4


@pytest.mark.parametrize("kind", ["rank", "care"])
def test_the_search_works_for_ranks_and_under_care(counted, kind):
    stays, settings = failing(), dict(SETTINGS)
    if kind == "rank":
        settings |= {"score_kind": "rank", "threshold": 12}
        stays["score"] = (100 * stays["score"]).round()
    else:
        settings |= {"predictions": {"intervention": "treated"}}
        stays["treated"] = (stays["score"] > 0.125) & (stays["stay"] % 2 == 0) & during(stays, 9)
        stays["readmitted"] &= ~(stays["treated"] & (stays["stay"] % 4 == 0))
    lead = lead_of(counted.load(stays).configure(**settings).run(week(24)))
    assert overlap(stays, lead.slice, early_on_many_medications(stays)) > 0.6
    assert (lead.figures.pocket.recall is None) == (kind == "care")


def test_care_that_reaches_one_pocket_raises_no_page(counted):
    stays = stays_with_inputs()
    stays["treated"] = (stays["medications"] > 18) & (stays["stay"] % 5 > 0) & during(stays)
    stays["readmitted"] &= ~stays["treated"]
    counted.load(stays).configure(**SETTINGS, predictions={"intervention": "treated"})
    assert not paging(counted.run(week(24)).snapshot())


def test_patients_who_return_sooner_raise_no_early_page(counted):
    stays = stays_with_inputs(20, 4000)
    soon = stays["age"] > 79
    for name in ("readmitted_at", "recorded_at"):
        stays.loc[soon, name] = stays["scored_at"] + (stays[name] - stays["scored_at"]) / 8
    assert not paging(counted.load(stays).configure(**SETTINGS).run(week(20)).snapshot())


def test_where_patients_are_lost_only_weighted_weeks_are_searched(project):
    stays = stays_with_inputs(18, 600)
    is_lost = (stays["age"] > 70) & (stays["stay"] % 3 > 0) & ~stays["readmitted"]
    stays["last_seen"] = (stays["scored_at"] + pd.Timedelta(days=1)).where(is_lost)
    project.load(stays).configure(**SETTINGS, predictions={"followed_until": "last_seen"})
    with mock.patch.object(JointHistory, "of", wraps=JointHistory.of) as made:
        project.run(week(18))
    searched = [call.args[4] for call in made.call_args_list if call.args[4:]]
    assert searched == [{}] and not paging(project.snapshot())


def test_a_few_patients_with_many_stays_are_no_pocket(counted):
    stays = stays_with_inputs()
    rows = (stays["age"] > 86) & (stays["source"] == "Planned")
    stays = with_odds(stays, rows & during(stays), 12)
    stays.loc[rows, "stay"] %= 4  # which `counted` takes for the patient
    stays["age"] = stays["age"].mask(~rows, stays["age"].clip(upper=79))
    for alert in counted.load(stays).configure(**SETTINGS).run(week(24)).snapshot().alerts:
        if alert.slice.is_pocket:
            assert stays["stay"][rows_of(stays, alert.slice.conditions)].nunique() >= 11
    assert all(
        overlap(stays, a.slice, rows) < 1 for a in counted.snapshot().alerts if a.slice.is_pocket
    )


def test_a_standing_pocket_is_listed_and_never_pages(counted):
    stays = stays_with_inputs()
    inside = early_on_many_medications(stays)
    snapshot = (
        counted.load(stays := with_odds(stays, inside, 3))
        .configure(**SETTINGS)
        .run(week(24))
        .snapshot()
    )
    (pocket,) = snapshot.status.standing_pockets
    assert not paging(snapshot) and overlap(stays, pocket.slice, inside) > 0.6
    rows = stays[rows_of(stays, pocket.slice.conditions)]
    in_the_long_run = (rows["readmitted"].sum() / rows["score"].sum()) / (
        stays["readmitted"].sum() / stays["score"].sum()
    )
    assert 1 < pocket.ratio.ci_low < in_the_long_run < pocket.ratio.ci_high


def test_an_accepted_pocket_is_an_exception_and_pages_again_if_it_gets_worse(counted):
    stays = failing(weeks=40)
    stays = with_odds(stays, early_on_many_medications(stays) & during(stays, 28), 25, seed=1)
    (incident,) = paging(counted.load(stays).configure(**SETTINGS).run(week(22)).snapshot())
    entries = acceptance_entries(incident, week(22).date(), "A known gap", None)
    counted.configure(**SETTINGS, accepted=tomllib.loads(entries)["models"]["accepted"])
    snapshot, key = counted.run(week(28)).snapshot(), incident.lead.slice
    assert [a.state for a in snapshot.alerts if a.slice.is_pocket] == ["accepted"]
    assert not paging(snapshot) and key in snapshot.status.verdict_on(OVERALL).exceptions
    again = [a for a in counted.run(week(40)).snapshot().firing if a.slice.is_pocket]
    assert [(a.slice, a.figures.standard) for a in again] == [(key, "accepted level")]
    assert again[0].opened_window >= week(26).date()


def test_a_published_ratio_is_moved_by_a_few_events_however_wide_its_interval(counted):
    stays = stays_with_inputs()
    counted.load(with_odds(stays, stays["medications"] > 18, 0.4)).configure(**SETTINGS)
    (exact,) = counted.run(week(24)).snapshot().status.standing_pockets
    assert exact.ratio.ci_high < 1
    for secret in range(20):
        shown = disclosed_pocket(Digits(counted.model, {}, bytes([secret]), []), exact)
        assert shown.ratio.value == pytest.approx(exact.ratio.value, abs=0.035)
        assert shown.step is None
