"""The review tells what happened on its own dates, and to whom."""

from datetime import UTC, date, datetime

import pytest

import monitor
from monitor.alerts.lifecycle.acknowledge import acknowledge
from monitor.alerts.lifecycle.episodes import episodes
from monitor.results.figures import Harm, Silence
from monitor.results.periods import Window
from tests.support.figures import OPENED, make_alert, make_model
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.stays import make_stays, week

MARCH = Window(date(2025, 3, 1), date(2025, 4, 1))


def at(month, day):
    return datetime(2025, month, day, 7, tzinfo=UTC)


def silence(start, end):
    return {"start": date(2025, *start), "end": date(2025, *end), "note": "Upgrade"}


def episode(alert, dates=MARCH, **keys):
    return next(iter(episodes(make_model(**keys), [alert], dates, at(5, 1))), None)


def test_a_fault_that_ended_as_the_dates_began_is_not_of_them():
    ended = make_alert(opened_at=at(3, 24)).ended("resolved", date(2025, 4, 7))
    assert episode(ended, Window(date(2025, 4, 7), date(2025, 5, 1))) is None
    assert episode(ended, Window(date(2025, 4, 6), date(2025, 5, 1))).has_paged


def test_a_fault_is_dated_by_its_day_and_not_by_its_window():
    stop = Silence(last_day=date(2025, 3, 19), rows=40)
    stopped = make_alert("predictions_quiet", severity="warning", figures=stop)
    assert episode(stopped).dates.start == date(2025, 3, 20)
    assert episode(stopped, Window(date(2025, 3, 1), date(2025, 3, 20))) is None
    for changed, began in ((date(2025, 3, 21), date(2025, 3, 21)), (date(2025, 3, 26), OPENED)):
        harm = Harm(estimate=None, reference=None, until=MARCH.end, changes=((changed, "New"),))
        assert episode(make_alert(figures=harm)).dates.start == began


@pytest.mark.parametrize(
    ("silences", "life", "has_paged"),
    [
        ([], {}, True),
        ([silence((3, 20), (6, 1))], {"silenced": True}, False),
        ([silence((4, 1), (6, 1))], {"silenced": True}, True),  # it paged before that
        ([silence((3, 20), (4, 1))], {}, True),  # and after that
        ([silence((3, 20), (4, 1))], {"silenced": True, "resolved_at": at(4, 2)}, False),
        ([], {"silenced": True, "resolved_at": at(4, 2)}, False),  # its silence has been deleted
        ([], {"resolved_at": at(3, 24)}, False),  # it was over when it was found
    ],
)
def test_a_page_has_paged_only_if_someone_was_told(silences, life, has_paged):
    found = episode(make_alert(opened_at=at(3, 24), **life), silences=silences)
    assert found.has_paged == has_paged


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """South's scores fall in week 6, under a silence. The threshold is lowered in week 14."""
    stays = make_stays(16, 500, seed=3)
    stays.loc[(stays["site"] == "South") & (stays["scored_at"] >= week(6)), "score"] /= 4
    project = Project(tmp_path_factory.mktemp("history")).load(stays)
    project.configure(
        threshold=0.125,
        tiers={"medium": 0.05, "high": 0.2},
        reference={"start": week(0), "end": week(4)},
        alerts={"recall_floor": 0.6},
        silences=[{"start": week(5), "end": week(30), "note": "Upgrade", "site": "South"}],
        changes=[
            {"date": week(14), "note": "Lower", "threshold": 0.0625},
            {"date": week(15), "note": "Afresh", "reference": {"start": week(6), "end": week(10)}},
        ],
        accepted=[{"date": week(1), "rule": "alert_volume", "note": "Known"}],
    )
    for number in (8, 9, 16):
        project.run(week(number))
    page = next(a for a in project.snapshot().alerts if a.severity == "page")
    with project.store.writing() as connection:
        acknowledge(connection, page.id, "Looking", week(16).tz_localize("UTC").to_pydatetime())
    return project, stays


def reviewed(project, start, end):
    found = monitor.review(project.config_file, start=week(start).date(), end=week(end).date())
    return Page(found.attrs["html"])


@pytest.fixture(scope="module")
def spring(project):
    return reviewed(project[0], 5, 11)


def test_weeks_with_no_run_are_blind(spring):
    rows = [row.text for row in spring.select("#model-1-timeline tbody tr")]
    blind = [row for row in rows if "No run succeeded" in row]
    assert len(blind) == 2 and all("Blind" in row for row in blind)
    assert "10 Feb to 2 Mar 2025" in blind[0] and "11 to 23 Mar 2025" in blind[1]
    assert "No run succeeded" in spring.sections["ranking"]


def test_a_silenced_page_is_held_back_and_not_paged(spring):
    kinds = spring.texts("#model-1-timeline .badge")
    assert "Held back" in kinds and "Paged" not in kinds
    assert "paged" not in spring.texts("#ranking li.card")[0].lower()
    assert "0 pages about the model" in spring.sections["model-1-questions"]


def test_it_states_the_policy_and_the_acts_of_its_own_dates(project, spring):
    assert "0.125 or more" in spring.sections["model-1-questions"] and "0.0625" not in spring.text
    assert "No action is on record" in spring.sections["model-1-questions"]
    assert "Reference 6 Jan to 2 Feb 2025" in spring.texts("#model-1-periods thead")[0]
    later = reviewed(project[0], 12, 17).sections["model-1-questions"]
    assert "0.0625 or more" in later and "change (2), acknowledgement (1)." in later


def test_a_tier_holds_events_and_only_some_of_those_are_flagged(project, spring):
    stays = project[1]
    events = stays[stays["readmitted"] & stays["scored_at"].between(week(5), week(10), "left")]
    medium = events["score"][events["score"].between(0.05, 0.2, "left")]
    *_, held, flagged = spring.rows("#model-1-tiers table")["medium from 0.05"]
    assert (int(held.split()[0]), int(flagged)) == (len(medium), (medium >= 0.125).sum())
    assert 0 < int(flagged) < len(medium)
