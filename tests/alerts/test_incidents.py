"""One cause is one incident, and two causes are two."""

import pytest

from monitor.results.alerts import incidents
from monitor.results.slices import OVERALL, Slice
from tests.support.stays import THRESHOLD, make_stays, week
from tests.support.timelines import (
    EAST,
    NORTH,
    SETTINGS,
    firing_incidents,
    from_week,
    leads,
    move_scores,
    pages,
    redraw,
    shifted,
    stream,
)


def found_in(counted, stays, as_of):
    counted.load(stays).configure(**SETTINGS, features={"numeric": ["age"]}).run(week(as_of))
    return list(firing_incidents(counted).values())


def test_a_missing_input_is_the_evidence_of_the_page_that_it_causes(counted):
    stays = stream(18)
    north = from_week(stays, 10, site="North")
    stays["age"] = move_scores(stays, north, -1)["age"].mask(north)
    (incident,) = found_in(counted, stays, 18)
    assert (incident.lead.severity, incident.lead.slice) == ("page", NORTH)
    assert [(a.rule, a.topic) for a in incident.evidence] == [
        ("missing_values", "age"),
        ("drift", "(score)"),
    ]


def test_an_input_that_went_missing_months_later_is_no_evidence(counted):
    stays = stream(26)
    move_scores(stays, from_week(stays, 8, site="North"), -1)
    stays["age"] = stays["age"].mask(from_week(stays, 22, site="North"))
    page, warning = found_in(counted, stays, 26)
    assert page.pages and (warning.lead.rule, warning.others) == ("missing_values", ())


def test_an_old_alert_is_not_filed_under_a_new_fault(counted):
    stays = stream(34)
    redraw(stays, from_week(stays, 7), shifted(stays["score"], 0.6))
    move_scores(stays, from_week(stays, 26, site="North"), -1.2)
    found = {incident.lead.slice: incident for incident in found_in(counted, stays, 34)}
    assert set(found) == {OVERALL, NORTH}
    assert min(alert.opened_window for alert in found[NORTH].alerts) >= week(23).date()
    assert ("risk_underestimated", NORTH) in {(a.rule, a.slice) for a in found[OVERALL].alerts}


def test_scores_that_rose_do_not_explain_risk_that_is_underestimated(counted):
    stays = stream(18)
    changed = from_week(stays, 10)
    redraw(stays, changed, shifted(stays["score"], 1.3))
    page, *others = found_in(counted, move_scores(stays, changed, 0.6), 18)
    assert page.lead.rule == "risk_underestimated" and page.evidence == []
    assert "drift" in {incident.lead.rule for incident in others}


SIX = tuple("ABCDEF")


def followed(counted, weeks):
    """The ids of the incidents that page, run by run."""
    ids = []
    for as_of in weeks:
        firing = incidents(counted.run(week(as_of)).snapshot().firing)
        ids.append({incident.lead.incident for incident in firing if incident.pages})
    return ids


@pytest.mark.parametrize("seed", range(3))
def test_one_slow_rise_in_risk_is_one_incident_from_first_to_last(counted, seed):
    stays = make_stays(44, 1500, seed=seed, sites=SIX[:4])
    weeks_in = (stays["scored_at"] - week(8)).dt.days.clip(lower=0) / 7
    redraw(stays, from_week(stays, 8), shifted(stays["score"], 0.025 * weeks_in))
    counted.load(stays).configure(**SETTINGS)
    assert len(set().union(*followed(counted, range(20, 45, 4)))) == 1
    assert leads(counted) == [("risk_underestimated", OVERALL)]


def test_a_fault_that_spreads_from_site_to_site_stays_one_incident(counted):
    stays = make_stays(36, 3000, sites=SIX)
    for number, site in enumerate(SIX):
        move_scores(stays, from_week(stays, 12 + 3 * number, site=site), -1.2)
    counted.load(stays).configure(**SETTINGS)
    early = followed(counted, (16, 19, 22))
    (incident,) = incidents(counted.snapshot().firing)
    assert {key.group for key in incident.places} >= {"A", "B"}
    assert counted.verdict(Slice("site", "F")).state == "healthy"
    assert len(set().union(*early, *followed(counted, (25, 28, 32, 36)))) == 1
    assert not [alert for alert in counted.snapshot().alerts if alert.state == "resolved"]


def test_sites_that_fail_half_a_year_apart_have_an_incident_each(counted):
    stays = stream(44)
    move_scores(stays, from_week(stays, 8, site="North") | from_week(stays, 36, site="East"), -1.3)
    found = found_in(counted, stays, 44)
    assert sorted(incident.places for incident in found) == [[EAST], [NORTH]]


def test_drift_that_spreads_gives_each_site_its_own_date_and_is_never_resolved(counted):
    stays = make_stays(30, 1600, sites=SIX[:4])
    began = stays["site"].map({"A": week(11), "B": week(18), "C": week(23), "D": week(23)})
    stays.loc[stays["scored_at"] >= began, "age"] += 30
    counted.load(stays).configure(**SETTINGS, features={"numeric": ["age"]})
    followed(counted, (14, 21, 30))
    (alert,) = counted.snapshot().alerts
    assert (alert.state, alert.opened_window) == ("firing", week(11).date())
    assert alert.began_in(Slice("site", "B")) == week(18).date()
    assert (Slice("site", "B"), week(18).date()) in alert.figures.outbreaks


def test_a_page_dates_the_move_of_the_scores_by_the_scores(counted):
    """Risk has crept up since week 7, so the page may be older than the move that confirms it."""
    stays = stream(30)
    redraw(stays, from_week(stays, 7), shifted(stays["score"], 0.25))
    move_scores(stays, from_week(stays, 22, site="North"), -1.2)
    found_in(counted, stays, 30)
    moved = {page.figures.scores_moved for page in pages(counted) if page.slice == NORTH}
    assert moved - {None} == {week(22).date()}


def test_the_missed_events_that_are_counted_are_told_from_those_that_are_projected(counted):
    stays = stream(18)
    move_scores(stays, from_week(stays, 8), -1.0)
    found_in(counted, stays, 18)
    (harm,) = (page.figures for page in pages(counted) if page.key == ("recall_low", OVERALL, ""))
    complete = stays[stays["readmitted"] & from_week(stays, 8, 12)]
    missed = harm.reference * len(complete) - (complete["score"] >= THRESHOLD).sum()
    assert harm.is_projected and harm.events > 1.5 * missed
    assert harm.events_counted == pytest.approx(missed, rel=0.1)
