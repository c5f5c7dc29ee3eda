"""Closed days, and labels that are complete, in a clinic whose every visit has a status."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from monitor.alerts.rules.feeds.labels import _has_faded
from monitor.measure.feeds import is_unusual_silence
from monitor.results.slices import OVERALL
from monitor.stats.excursions import Excursion
from tests.support.clinic import as_clinic, make_visits
from tests.support.figures import make_model
from tests.support.stays import week

SHUT = [date(2025, 2, 27), date(2025, 2, 28)]  # the Thursday and Friday of week 7


def alerts(project, as_of):
    project.run(as_of)
    return project.snapshot().alerts


def test_two_closed_days_give_one_warning_that_names_the_setting(project):
    as_clinic(project, make_visits(9, shut=SHUT))
    (alert,) = alerts(project, "2025-03-05")
    assert (alert.rule, alert.slice) == ("predictions_low", OVERALL)
    assert (alert.figures.count, alert.figures.usual) == pytest.approx((450, 750))
    assert '"closed"' in alert.summary


@pytest.mark.parametrize("window", ["week", "day"])
def test_declared_days_give_none(project, window):
    as_clinic(project, make_visits(9, shut=SHUT), closed=SHUT, window=window)
    assert not alerts(project, "2025-03-05")


def test_visits_that_are_scored_ahead_leave_their_gap_before_the_closure(project):
    visits = make_visits(9, shut=SHUT)
    visits["scored_at"] -= pd.Timedelta(days=2)
    assert not alerts(as_clinic(project, visits, closed=SHUT, horizon="3d"), "2025-03-05")


def test_a_closure_does_not_hide_a_loss_on_the_days_that_were_worked(project):
    visits = make_visits(9, shut=SHUT)
    is_lost = visits["scored_at"].between(week(7), week(8)) & (visits["stay"] % 5 > 0)
    found = alerts(as_clinic(project, visits[~is_lost], closed=SHUT), "2025-03-05")
    (low,) = (alert for alert in found if alert.rule == "predictions_low" and alert.lead)
    assert low.figures.count / low.figures.usual == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("day", ["2025-03-03", "2025-03-16"])
def test_a_storm_that_cancels_every_visit_for_a_week_loses_no_label(project, day):
    visits = make_visits(10, per_day=300)
    visits.loc[visits["scored_at"].between(week(7), week(8)), "status"] = "Cancelled"
    assert not alerts(as_clinic(project, visits, {"ignore": ["Cancelled"]}), day)


def test_holidays_are_those_of_the_region_with_their_days_in_lieu():
    us, scotland = make_model(holidays="us"), make_model(holidays="GB-sct")
    assert us.is_closed(date(2025, 11, 27))
    assert us.is_closed(date(2026, 7, 3))  # the fourth is a Saturday
    assert not us.is_closed(date(2025, 1, 2))
    assert scotland.is_closed(date(2025, 1, 2))


@pytest.mark.parametrize(
    ("last", "today", "is_silent"), [(19, 36, False), (19, 40, True), (12, 30, True)]
)
def test_silence_is_counted_from_the_end_of_a_closure(last, today, is_silent):
    """Days count from 1 December. The clinic shuts from the 22nd to 2 January."""
    days = [date(2025, 11, 30) + timedelta(n) for n in range(-60, 41)]
    weekdays = [day for day in days if day.weekday() < 5]
    model = make_model(closed=[d for d in weekdays if date(2025, 12, 22) <= d <= date(2026, 1, 2)])
    worked = [day for day in weekdays if day <= days[60 + last]]
    assert is_unusual_silence(model, worked, days[60 + today], timedelta(3)) == is_silent


@pytest.mark.parametrize("becomes", ["Completed", None])
def test_too_few_events_are_suspected_only_where_rows_lack_labels(project, becomes):
    visits = make_visits(11, per_day=300)
    is_gone = (visits["scored_at"] >= week(7)) & (visits["lot"] > visits["score"] / 2)
    visits.loc[is_gone & (visits["status"] == "No Show"), "status"] = becomes
    as_clinic(project, visits)
    for day in ("2025-03-08", "2025-03-23"):
        rules = {alert.rule for alert in alerts(project, day)}
        assert ("labels_missing" in rules) == (becomes is None)
    assert project.snapshot().status.verdict_on(OVERALL).reason == (
        "failing" if becomes else "unseen"
    )


def test_a_shortfall_that_has_ended_fades_as_events_go_on():
    due = np.ones(400)
    lost = np.where(np.arange(400) < 50, 0.5, 0)
    assert not _has_faded(Excursion(0, 50), lost[:100], due[:100], 1)
    assert _has_faded(Excursion(0, 50), lost, due, 1)
    assert not _has_faded(Excursion(0, None), lost, due, 1)
    assert not _has_faded(Excursion(0, 50), 20 * lost, 20 * due, 1)  # too many for chance
