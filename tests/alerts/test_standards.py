"""New references and acceptances: what each slice is held to."""

import tomllib

import pytest

from monitor.results.slices import OVERALL
from monitor.text.verdict import verdict
from tests.support.stays import week
from tests.support.timelines import (
    EAST,
    NORTH,
    SETTINGS,
    from_week,
    leads,
    move_scores,
    pages,
    stream,
)

RANKS = SETTINGS | {"score_kind": "rank"}  # so that calibration cannot page


def accepted(day, **more):
    place = {"dimension": "site", "group": "North"}
    rules = ("recall_low", "rank_rate_high")
    return [{"date": week(day), "rule": rule, "note": "Known", **place, **more} for rule in rules]


@pytest.mark.parametrize(
    ("site", "key"),
    [(None, None), ("North", NORTH), ("East", EAST)],
    ids=["same", "worse", "another"],
)
def test_an_acceptance_covers_one_slice_at_one_level(counted, site, key):
    stays = stream(weeks=30)
    move_scores(stays, from_week(stays, 7, site="North"), -1.3)
    if site:
        move_scores(stays, from_week(stays, 19, site=site), -1.2)
    counted.load(stays).configure(**RANKS, accepted=accepted(16)).run(week(30))
    assert leads(counted) == ([("recall_low", key)] if key else [])
    let_off = {alert.slice for alert in pages(counted, "accepted")}
    assert NORTH in let_off and (site or OVERALL in let_off)
    if key == NORTH:
        (page,) = (alert for alert in pages(counted) if alert.lead)
        assert page.figures.standard == "accepted level" and page.opened_window >= week(17).date()


def test_a_better_reference_raises_the_standard(counted):
    stays = stream(weeks=30)
    move_scores(stays, ~from_week(stays, 8, 20), -0.9)
    change = {"date": week(8), "note": "Better", "reference": {"start": week(8), "end": week(14)}}
    counted.load(stays).configure(**RANKS).run(week(30))
    assert "recall_low" not in {page.rule for page in pages(counted)}
    counted.configure(**RANKS, changes=[change]).run(week(30))
    assert leads(counted) == [("recall_low", OVERALL)]


def test_drift_of_the_score_is_put_down_to_a_switch_that_is_found_site_by_site(project):
    stays = stream(weeks=14)
    is_new = from_week(stays, 9.43, site="North") | from_week(stays, 11, site="East")
    move_scores(stays, is_new, 0.8)
    stays["version"] = (is_new | (stays.index % 50 == 0)).map({True: "2.0", False: "1.4"})
    project.load(stays).configure(**RANKS, predictions={"version": "version"}).run(week(14))
    snapshot = project.snapshot()
    switches = [(s.slice, s.day) for s in snapshot.status.switches]
    assert switches == [(NORTH, week(9.43).date()), (EAST, week(11).date())]
    (drift,) = (alert for alert in snapshot.firing if alert.rule == "drift")
    assert drift.figures.switches and "put down to the new version" in drift.summary
    assert not [a for a in snapshot.alerts if "version" in a.slice.dimension]


def test_a_closed_site_can_be_accepted_and_then_the_rest_is_healthy(project):
    stays = stream(weeks=16)
    project.load(stays[~from_week(stays, 13, site="North")]).configure(**RANKS).run(week(16))
    (page,) = (alert for alert in project.snapshot().firing if alert.lead)
    entries = project.command("accept", page.id, "--note", 'Closed, "for good"').out
    project.configure(**RANKS, accepted=tomllib.loads(entries)["models"]["accepted"]).run(week(16))
    snapshot = project.snapshot()
    assert snapshot.firing == () and {a.state for a in snapshot.alerts} == {"accepted"}
    assert verdict(project.config.models[0], snapshot).state == "healthy"
