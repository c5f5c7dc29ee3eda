"""Warnings from the days of the open window."""

import pandas as pd
import pytest

from monitor.results.slices import OVERALL
from tests.support.stays import week
from tests.support.timelines import (
    NORTH,
    SETTINGS,
    firing_incidents,
    from_week,
    move_scores,
    stream,
)


def warned_after(counted, stays, days):
    counted.load(stays).configure(**SETTINGS, features={"numeric": ["age"]})
    counted.run(week(12) + pd.Timedelta(days=days))
    return firing_incidents(counted)


def test_an_input_that_goes_missing_warns_after_a_day_and_stays_one_alert(counted):
    stays = stream(14)
    stays["age"] = stays["age"].mask(from_week(stays, 12, site="North"))
    found = warned_after(counted, stays, 1)
    first = found.pop(("missing_values", NORTH)).lead
    assert found == {} and first.figures.days == (week(12).date(),) * 2
    assert (first.figures.estimate.value, first.figures.against) == (1, 0)
    counted.run(week(14))
    assert [alert.id for alert in counted.snapshot().alerts] == [first.id]


def test_scores_that_fall_warn_within_four_days(counted):
    stays = stream(13)
    move_scores(stays, from_week(stays, 12, site="North"), -0.6)
    lead = warned_after(counted, stays, 4)["drift", NORTH].lead
    assert lead.topic == "(score)" and not lead.figures.is_higher


def test_flags_that_halve_warn_in_the_same_week(counted):
    stays = stream(13)
    found = warned_after(counted, stays[~from_week(stays, 12) | (stays.index % 2 == 0)], 4)
    assert list(found) == [("alert_volume", OVERALL)]


@pytest.mark.parametrize("days", [0.4, 5.5, 6, 6.9])
def test_what_every_weekend_does_is_no_warning(counted, days):
    stays = stream(13, per_week=2400)
    weekend = stays["scored_at"].dt.day_of_week > 4
    stays["age"] = move_scores(stays, weekend, 0.8)["age"].mask(weekend)
    assert warned_after(counted, stays[~weekend | (stays.index % 3 == 0)], days) == {}
