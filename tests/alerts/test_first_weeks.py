"""A model that is given no reference takes its first 13 weeks as one."""

from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest

from monitor.results.calendar import Calendar
from monitor.results.slices import OVERALL
from tests.support.stays import THRESHOLD, make_stays, week
from tests.support.timelines import from_week, leads, move_scores, pages, stream

FIRST_WEEKS = (week(0).date(), week(13).date())


def first_weeks(grain, rows_by_day):
    calendar, rows = Calendar(grain, ZoneInfo("UTC"), timedelta(0)), {}
    for day, count in rows_by_day.items():
        rows[calendar.window_of(day)] = rows.get(calendar.window_of(day), 0) + count
    return calendar.first_weeks(rows)


def daily(first, rows=100, days=300):
    return {first + timedelta(days=n): rows for n in range(days)}


@pytest.mark.parametrize("grain", ["day", "week"])
@pytest.mark.parametrize(
    "before",
    [{}, daily(date(2025, 1, 2), days=4), {date(2024, 12, 2): 3}, {date(2024, 1, 8): 900}],
    ids=["nothing", "half a week", "test rows", "a test load"],
)
def test_they_begin_with_the_first_full_week(grain, before):
    assert first_weeks(grain, before | daily(week(0).date())) == FIRST_WEEKS


def test_with_monthly_windows_they_are_three_months():
    assert first_weeks("month", daily(date(2025, 6, 20))) == (date(2025, 7, 1), date(2025, 10, 1))


def test_with_no_floor_a_fall_in_recall_pages_against_the_first_weeks(counted):
    stays = stream(24)
    move_scores(stays, from_week(stays, 19), -2.2)
    counted.load(stays).configure(score_kind="rank").run(week(19))
    assert counted.snapshot().alerts == () and counted.snapshot().reference.span == FIRST_WEEKS
    counted.run(week(24))
    assert leads(counted) == [("recall_low", OVERALL)]
    events = stays[stays["readmitted"] & ~from_week(stays, 13)]
    assert pages(counted)[0].figures.reference == pytest.approx((events.score >= THRESHOLD).mean())


def test_a_model_that_is_bad_from_its_first_day_pages_at_once_and_is_never_excused(counted):
    stays = stream(24)
    move_scores(stays, from_week(stays, 0), -1.5)
    counted.load(stays).configure(alerts={"recall_floor": 0.7}).run(week(7))
    first = {page.id for page in pages(counted) if page.slice == OVERALL}
    assert len(first) == 2 and leads(counted) == [("recall_low", OVERALL)]
    assert "6 Jan to 6 Apr 2025" in counted.snapshot().status.notes[0]
    for later in (15, 24):  # the first weeks have ended, and then their outcomes are in
        counted.run(week(later))
        assert {page.id for page in pages(counted) if page.slice == OVERALL} == first
        assert counted.snapshot().status.standing_gaps == ()


def test_a_reference_that_is_recorded_within_the_first_weeks_is_used_instead(counted):
    change = {"date": week(8), "note": "Sound", "reference": {"start": week(2), "end": week(8)}}
    counted.load(stream(20, per_week=300)).configure(changes=[change]).run(week(20))
    assert counted.snapshot().reference.span == (week(2).date(), week(8).date())


def test_they_stay_the_reference_when_older_rows_come_and_when_they_are_purged(project):
    stays = make_stays(weeks=24, per_week=100)
    stays.loc[from_week(stays, 20), "age"] += 60
    chosen = (week(3).date(), week(16).date())
    project.load(stays[from_week(stays, 3)]).configure(features={"numeric": ["age"]}).run(week(22))
    assert project.snapshot().reference.span == chosen
    for rows in (stays, stays[from_week(stays, 17)]):
        project.load(rows).run(week(24), full=True)
        snapshot = project.snapshot()
        assert snapshot.reference.span == chosen
        assert [(alert.rule, alert.topic) for alert in snapshot.firing] == [("drift", "age")]
    assert f"it is the first weeks, {chosen[0]} to" in " ".join(
        project.command("check").out.split()
    )
