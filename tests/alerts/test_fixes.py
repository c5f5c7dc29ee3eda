"""A recorded change starts a fresh test of recovery."""

import numpy as np
import pytest

from benchmarks.changes import FAULTS, FIX, SOUND, pages_in, resolves_unmended, with_fix
from benchmarks.stream import FAULTY_SITE, Case
from monitor.alerts.incidents.changes import places_of
from monitor.config.timeline import Change
from monitor.results.slices import OVERALL, Slice
from tests.support.stays import week
from tests.support.timelines import NORTH, SETTINGS, from_week, leads, move_scores, pages, stream

MENDED = {"date": week(16), "note": "Feed mended"}


def broken(until=16, site="North"):
    stays = stream(26)
    return move_scores(stays, from_week(stays, 8, until, site), -0.7)


def steps(counted):
    return [step.kind for step in counted.snapshot().status.verdict_on(OVERALL).steps]


def test_a_recorded_fix_ends_the_whole_incident_sooner_and_it_stays_ended(counted):
    counted.load(broken(site=None)).configure(**SETTINGS, changes=[MENDED]).run(week(18))
    assert leads(counted) == [("recall_low", OVERALL)] and len(pages(counted)) > 6
    raised = {page.id for page in pages(counted)}
    for day in (week(24), week(24) + np.timedelta64(2, "D"), week(26)):
        assert pages(counted.run(day)) == []
    assert raised <= {page.id for page in pages(counted, "resolved")}
    assert pages(counted.configure(**SETTINGS).run(week(24)))


def test_a_fix_that_leaves_the_fault_harmful_ends_nothing(counted):
    stays = broken(until=99)
    move_scores(stays, from_week(stays, 8, 16, "North"), -1.0)
    counted.load(stays).configure(**SETTINGS, changes=[MENDED]).run(week(26))
    assert ("recall_low", NORTH) in leads(counted)
    assert not [page for page in pages(counted, "resolved") if page.slice == NORTH]


def test_a_lower_threshold_mends_recall_and_leaves_the_page_for_risk(counted):
    lowered = MENDED | {"threshold": 0.06}
    counted.load(broken(until=99)).configure(**SETTINGS, changes=[lowered]).run(week(25))
    assert {page.rule for page in pages(counted) if page.slice == NORTH} == {"risk_underestimated"}


def test_no_remedy_is_worked_out_from_weeks_before_a_change_in_the_same_rows(counted):
    counted.load(broken(until=99)).configure(**SETTINGS, changes=[MENDED])
    assert "remedy" in steps(counted.run(week(15)))
    assert "older rows" in steps(counted.run(week(23)))
    assert not {"remedy", "challengers"} & set(steps(counted))
    assert "remedy" in steps(counted.run(week(26))) and "older rows" not in steps(counted)
    counted.configure(**SETTINGS, changes=[MENDED | {"sites": ["East"]}])
    assert "remedy" in steps(counted.run(week(23)))


def test_a_site_that_a_fix_missed_does_not_end_with_the_whole():
    everywhere, missed = Case(scores=-0.5), Case(site=FAULTY_SITE, scores=-0.5)
    found = pages_in(with_fix(0, everywhere, missed).facts(FIX + 9))
    firing = {page.slice for page in found if page.state == "firing"}
    assert Slice("site", FAULTY_SITE) in firing and Slice("site", "A") not in firing


def test_in_noisy_weeks_a_complete_fix_resolves_and_one_that_did_nothing_does_not():
    fault = FAULTS["One site's scores fall by 0.5"]
    mended = [pages_in(with_fix(seed, fault, SOUND).facts(FIX + 8)) for seed in range(3)]
    assert sum({page.state for page in found} == {"resolved"} for found in mended) >= 2
    assert [resolves_unmended(fault, seed) for seed in range(2)] == [False, False]


@pytest.mark.parametrize(
    ("keys", "sites"),
    [
        ({"note": "A new feed"}, []),
        ({"note": "A new feed at B"}, ["B"]),
        ({"note": "Mended everywhere but B", "sites": ["A"]}, ["A"]),
        ({"note": "Asked for by A", "site_thresholds": {"B": 0.2}}, ["B"]),
        ({"note": "Asked for by A", "threshold": 0.2}, []),
    ],
)
def test_where_a_change_applies(keys, sites):
    slices = [OVERALL, Slice("site", "A"), Slice("site", "B")]
    expected = [Slice("site", site) for site in sites] or [OVERALL]
    assert places_of(Change(date=week(1).date(), **keys), slices) == expected
