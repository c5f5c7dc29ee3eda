import numpy as np
import pytest

from monitor.results.slices import OVERALL
from tests.support.stays import FIRST_MONDAY, week
from tests.support.timelines import SETTINGS, from_week, stream


def watch(counted, stays, as_of):
    counted.load(stays).configure(**SETTINGS, features={"numeric": ["age"]}).run(week(as_of))
    return [alert for alert in counted.snapshot().alerts if alert.topic == "age"]


@pytest.fixture
def stays():
    """Patients are older each summer."""
    stays = stream(82, per_week=400)
    years = (stays["scored_at"] - FIRST_MONDAY).dt.days / 364
    return stays.assign(age=stays["age"] + 25 * np.sin(np.pi * years) ** 4)


def test_what_a_season_also_did_last_year_is_marked_and_warns_no_one(counted, stays):
    (first_summer,) = watch(counted, stays, 80)
    assert (first_summer.slice, first_summer.state) == (OVERALL, "resolved")
    assert len(first_summer.figures.also) >= 5
    drifted = [d for d in counted.snapshot().drift if d.drifted and d.feature == "age"]
    by_year = {(d.window_start.year, d.seasonal) for d in drifted}
    assert by_year == {(2025, False), (2026, True)}


def test_a_new_change_in_that_season_still_warns(counted, stays):
    stays.loc[from_week(stays, 76), "age"] += 40
    assert [alert.state for alert in watch(counted, stays, 80)] == ["firing", "resolved"]


def test_a_change_that_has_lasted_a_year_is_no_season(counted):
    stays = stream(82, per_week=400)
    stays.loc[from_week(stays, 10), "age"] += 25
    assert [alert.state for alert in watch(counted, stays, 80)] == ["firing"]
