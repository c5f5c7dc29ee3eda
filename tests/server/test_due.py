from datetime import UTC, datetime, timedelta

import pytest

from monitor.server.due import what_is_due
from monitor.store.runs import finish_run, start_run

HOUR = timedelta(hours=1)
NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


class Timeline:
    """The log of runs, with a clock that the test sets."""

    def __init__(self, project, connection):
        self.config, self.connection = project.config, connection

    def due(self, now, own_run=None):
        return what_is_due(
            self.connection, self.config.models[0], self.config.service, now, own_run
        )

    def ran(self, now, full=False, status="succeeded", as_of=None):
        run_id = start_run(self.connection, "readmission", as_of or now, now, full)
        return finish_run(self.connection, run_id, status, now).id


@pytest.fixture
def timeline(project):
    project.configure({"service": {"full_run_at": "01:30"}}, timezone="Europe/London")
    with project.store.writing() as connection:
        yield Timeline(project, connection)


@pytest.mark.parametrize("first_day", [(2026, 3, 27), (2026, 10, 23)])
def test_there_is_one_full_run_a_night_across_both_clock_changes(timeline, first_day):
    start = datetime(*first_day, 12, tzinfo=UTC)
    timeline.ran(start, full=True)
    full_runs = []
    for now in (start + step * HOUR / 4 for step in range(1, 4 * 24 * 4)):
        full = timeline.due(now) == "full"
        timeline.ran(now, full)
        full_runs += [now] * full
    assert [now.day - start.day for now in full_runs] == [1, 2, 3, 4]
    assert {(now.hour, now.minute) for now in full_runs} == {(0, 30), (1, 30)}


def test_a_night_that_was_missed_is_made_up_for_once(timeline):
    timeline.ran(NOON, full=True)
    later = NOON + timedelta(weeks=3)
    assert timeline.due(later) == "full"
    timeline.ran(later, full=True)
    assert timeline.due(later + HOUR) == "recent"


def test_a_full_run_that_fails_takes_turns_with_ordinary_runs(timeline):
    timeline.ran(NOON - 24 * HOUR, full=True)
    timeline.ran(NOON, full=True, status="failed")
    assert timeline.due(NOON + HOUR) == "recent"
    timeline.ran(NOON + HOUR)
    assert timeline.due(NOON + 2 * HOUR) == "full"


def test_a_replica_rests_while_another_keeps_the_model_fresh(timeline):
    own = timeline.ran(NOON, full=True)
    assert timeline.due(NOON + 0.99 * HOUR, own) == "recent"
    timeline.ran(NOON + HOUR / 2)
    assert timeline.due(NOON + HOUR, own) == "nothing"
    assert timeline.due(NOON + HOUR) == "recent"  # just started, perhaps with a new config
    assert timeline.due(NOON + 2 * HOUR, own) == "recent"


def test_a_run_by_hand_as_of_the_past_does_not_count_as_a_fresh_run(timeline):
    own = timeline.ran(NOON, full=True)
    timeline.ran(NOON + HOUR / 2, as_of=NOON - timedelta(weeks=9))
    assert timeline.due(NOON + HOUR, own) == "recent"
