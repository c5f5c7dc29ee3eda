"""Labels that come late, in a clinic that scores each visit on the working day before it."""

import json
from datetime import date
from itertools import pairwise

import pandas as pd
import pytest

from monitor.results.slices import OVERALL
from tests.support.clinic import as_clinic, make_visits

SHUT = [date(2025, 2, day) for day in range(24, 29)]  # all of week 7


def scored_the_day_before(project, shut=(), slower=0, **keys):
    visits = make_visits(11, shut=shut).assign(site="North")
    days = visits["scored_at"].drop_duplicates()
    starts = visits["scored_at"].map(dict(pairwise(days)))
    visits["starts_at"] = starts + pd.Timedelta(hours=3)
    is_slow = visits["scored_at"] >= "2025-02-17"
    visits["recorded_at"] = starts + pd.to_timedelta(12 + 24 * slower * is_slow, "h")
    as_clinic(project, visits, {"time": "starts_at"}, **keys)
    project.write(labels=visits[["stay", "status", "starts_at", "recorded_at"]].dropna())
    return project


def late_labels(project):
    project.run("2025-03-24")
    alerts = project.snapshot().alerts
    return {a.topic: a for a in alerts if (a.rule, a.slice) == ("label_delay", OVERALL)}


def test_a_short_horizon_is_named_by_the_warning_and_by_check_with_one_share(project):
    scored_the_day_before(project, horizon="2d", closed=[date(2025, 2, 14)])
    late = late_labels(project)["after label_lag"]
    assert [alert.state for alert in project.snapshot().alerts if alert.key == late.key] == [
        "firing"
    ]
    assert late.figures.estimate.value == pytest.approx(0.2, abs=0.08)  # those of Fridays
    assert "over 3 days after the prediction" in late.summary and '"horizon"' in late.summary

    def horizon_checks():
        found = json.loads(project.command("check", "--format", "json").out)
        return [one["message"] for one in found if one["topic"] == "horizon"]

    (said,) = horizon_checks()
    assert float(said.split("%")[0]) == pytest.approx(20, abs=3) and 'horizon = "4d"' in said
    scored_the_day_before(project, horizon="4d")
    assert not horizon_checks()


@pytest.mark.parametrize(("horizon", "topic"), [("4d", "after label_lag"), ("12d", "slower")])
@pytest.mark.parametrize("is_declared", [True, False])
def test_a_closure_makes_labels_late_unless_it_is_declared(project, horizon, topic, is_declared):
    scored_the_day_before(project, SHUT, horizon=horizon, closed=SHUT * is_declared)
    found = late_labels(project)
    assert not found if is_declared else topic in found


@pytest.mark.parametrize(("slower", "is_paused"), [(0, False), (3, True)])
def test_a_closure_excuses_no_more_than_its_own_days(project, slower, is_paused):
    scored_the_day_before(project, SHUT, slower, horizon="12d", closed=SHUT)
    project.run("2025-03-08")
    assert any("usual pace" in note for note in project.snapshot().status.notes) == is_paused
    assert ("slower" in late_labels(project)) == is_paused
