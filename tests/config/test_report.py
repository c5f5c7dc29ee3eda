from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from monitor.config.report import ReportSettings
from monitor.errors import InputError

EMAIL = {"email": {"host": "127.0.0.1", "sender": "riskwatch@hospital.example"}}
ADA = "ada@hospital.example"


def last_due(schedule, now, zone="UTC"):
    due = ReportSettings(schedule=schedule).schedule.last_due(now, ZoneInfo(zone))
    return due.isoformat(timespec="minutes").removesuffix("+00:00")


@pytest.mark.parametrize(
    ("schedule", "zone", "due"),
    [
        ("mon 07:00", "UTC", "2026-03-02T07:00"),
        (" Monday 7:00", "UTC", "2026-03-02T07:00"),
        ("wed 12:00", "UTC", "2026-03-04T12:00"),
        ("wed 12:01", "UTC", "2026-02-25T12:01"),
        ("tue, fri 16:30", "UTC", "2026-03-03T16:30"),
        ("daily 23:00", "UTC", "2026-03-03T23:00"),
        ("thu 00:30", "Pacific/Auckland", "2026-03-04T11:30"),
        ("wed 07:00", "America/Los_Angeles", "2026-02-25T15:00"),
    ],
)
def test_a_schedule_is_read_in_the_models_zone(schedule, zone, due):
    assert last_due(schedule, datetime(2026, 3, 4, 12, 0, tzinfo=UTC), zone) == due


@pytest.mark.parametrize(
    ("day", "due"), [("2026-03-29", "2026-03-29T01:30"), ("2026-10-25", "2026-10-25T00:30")]
)
def test_a_time_that_the_clocks_skip_or_repeat_falls_due_once(day, due):
    midnight = datetime.fromisoformat(f"{day}T00:00Z")
    ticks = (midnight + timedelta(minutes=minute) for minute in range(0, 240, 5))
    assert sorted({last_due("sun 01:30", tick, "Europe/London") for tick in ticks})[1:] == [due]


@pytest.mark.parametrize("schedule", ["0 7 * * 1", "mon", "07:00", "mo 07:00", "mon 24:00", 7])
def test_a_schedule_that_cannot_be_read_is_shown_an_example(project, schedule):
    with pytest.raises(InputError, match=r'report\.schedule: .* Write it like "mon 07:00"'):
        _ = project.configure(report={"schedule": schedule}).config


@pytest.mark.parametrize("lists", [{"to": [ADA]}, {"sites": {"North": [ADA]}}])
def test_recipients_need_a_mail_server(project, lists):
    with pytest.raises(InputError, match=r"add an \[email\] section"):
        _ = project.configure(report=lists).config


def test_lists_for_sites_need_a_site_column(project):
    with pytest.raises(InputError, match='name its "site" column'):
        _ = project.configure(EMAIL, site=None, report={"sites": {"North": [ADA]}}).config
