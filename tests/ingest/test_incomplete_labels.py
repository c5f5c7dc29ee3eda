"""Labels that are pending, ignored or lost to follow-up, and flags that have no score."""

import numpy as np
import pandas as pd
import pytest

from monitor.errors import InputError, RiskwatchError
from monitor.results.fingerprint import label_fingerprint
from tests.ingest.test_labels import events, findings, outcomes, read, same_day

STATUS = {"value": "status", "positive": "No Show", "negative": "Completed"}


def visits(*rows):
    return pd.DataFrame(rows, columns=["stay", "readmitted_at", "recorded_at", "status"])


def test_pending_and_ignored_values_are_no_fault_whenever_they_were_written(project):
    project.configure(labels=STATUS | {"pending": "Waiting", "ignore": ["Cancelled"]})
    labels = visits(
        (1, "2025-03-05", "2025-02-20", "Waiting"),
        (2, "2025-03-05", "2025-02-20", "Waiting"),
        (2, "2025-03-05", "2025-03-05", "No Show"),
        (3, "2025-03-05", "2025-03-01", " CANCELLED"),
        (4, "2025-03-05", "2025-03-05", "No Show"),
        (4, "2025-03-05", "2025-03-06", "Cancelled"),
        (5, "2025-03-05", "2025-03-04", "Cancelled"),
        (5, "2025-03-05", "2025-03-05", "Completed"),
    )
    project.write(predictions=same_day(5), labels=labels)
    assert outcomes(project) == {"1": -1, "2": 1, "3": -1, "4": -1, "5": 0}
    assert set(read(project).frame.query("ignored")["id"]) == {"3", "4"}
    assert findings(project) == {}


def test_an_ignored_row_is_no_missing_label_and_one_left_pending_is(project):
    project.configure(labels=STATUS | {"ignore": ["Cancelled"]})
    statuses = ["No Show", "Completed", "Completed", "Scheduled", *["Cancelled"] * 4] * 20
    labels = visits(*[(n, "2025-03-05", "2025-03-05", s) for n, s in enumerate(statuses, 1)])
    project.write(predictions=same_day(160), labels=labels).run("2025-05-01")
    overall = next(iter(project.snapshot().windows[0].slices.values()))
    assert overall.metrics["label_coverage"].value == 0.75
    assert overall.metrics["prevalence"].value == pytest.approx(1 / 3)


def test_an_unknown_status_is_a_fault_only_once_the_visit_is_overdue(project):
    project.configure(labels=STATUS)
    project.write(predictions=same_day(1), labels=visits((1, "2025-03-20", "2025-02-20", "BKD")))
    assert not read(project, "2025-03-10").findings
    assert not read(project, "2025-03-27").findings
    assert read(project, "2025-03-29").findings


@pytest.mark.parametrize(
    ("keys", "status"),
    [({}, "Completed"), ({"time": None}, "BKD"), ({"time": None, "recorded": None}, "BKD")],
)
def test_no_way_of_writing_a_booking_is_a_fault_before_its_visit(project, keys, status):
    project.configure(labels=STATUS | keys)
    project.write(predictions=same_day(1), labels=visits((1, "2025-03-20", "2025-02-20", status)))
    assert outcomes(project, "2025-03-10") == {"1": -1}
    assert not read(project, "2025-03-10").findings
    assert read(project, "2025-04-10").findings


def test_a_date_that_stands_for_never_does_not_hold_back_a_label(project):
    project.configure(labels=STATUS)
    labels = visits((1, "2049-12-31", "2025-04-03", "Completed"))
    assert outcomes(project.write(predictions=same_day(1), labels=labels)) == {"1": 0}


def test_a_value_cannot_have_two_meanings(project):
    project.configure(labels=STATUS | {"ignore": ["completed"]})
    project.write(predictions=same_day(1), labels=visits((1, None, None, "Completed")))
    with pytest.raises(InputError, match=r'"completed" .* two meanings'):
        read(project)


def test_follow_up_ends_at_the_first_event_or_the_last_sight_or_the_horizon(project):
    project.configure(predictions={"followed_until": "seen"})
    seen = [None, "2025-03-13", "2025-04-02", "2025-03-05", "2024-12-01", "2025-04-01"]
    labels = events((4, "2025-03-23 10:00", "2025-03-24"), (4, "2025-03-18 22:00", "2025-03-30"))
    project.write(predictions=same_day(6).assign(seen=seen), labels=labels)
    rows = read(project).frame.set_index("id").sort_index()
    assert rows["followed_days"].tolist() == [30, 10, 30, 15.5, 0, 29]
    np.testing.assert_array_equal(rows["onset_days"], [*[np.nan] * 3, 15.5, np.nan, np.nan])


def test_with_no_score_the_flag_stands_for_it(project):
    project.configure(threshold=None, predictions={"score": None, "flag": "flag"})
    scored = same_day(3).drop(columns="score").assign(flag=["yes", "no", None])
    project.write(predictions=scored, labels=events((1, "2025-03-05", "2025-03-05")))
    rows = read(project).frame.set_index("id").sort_index()
    assert rows["flagged"].to_dict() == {"1": True, "2": False}
    assert findings(project) == {"prediction with no flag": 1}


@pytest.mark.parametrize(
    ("keys", "days"),
    [
        ({"horizon": "90d"}, ()),
        ({"horizon": "365d"}, (30, 90)),
        ({"horizon": "365d", "interim": []}, ()),
        ({"horizon": "365d", "labels": {"time": None, "value": "died"}}, ()),
        ({"interim": ["2w", "7d", "14d"]}, (7, 14)),
    ],
)
def test_interim_horizons_are_chosen_for_a_long_horizon(project, keys, days):
    assert project.configure(**keys).config.models[0].interim_days == days


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"interim": ["30d"]}, "shorter"),
        ({"interim": ["36h"]}, "whole number of days"),
        ({"interim": ["7d"], "labels": {"time": None}}, 'labels\' "time"'),
        ({"holidays": "America"}, "not the code of a country"),
        ({"holidays": "GB-XYZ"}, "SCT"),
        ({"labels": {"ignore": ["Cancelled"]}}, 'need "value"'),
        ({"predictions": {"score": None}}, 'give "score", or "flag"'),
        ({"predictions": {"score": None, "flag": "flag"}}, '"threshold" needs'),
    ],
)
def test_settings_that_cannot_work_are_refused(project, keys, cause):
    with pytest.raises(RiskwatchError, match=cause):
        _ = project.configure(**keys).config


def test_ignoring_a_value_changes_what_the_labels_mean(project):
    before = label_fingerprint(project.configure(labels=STATUS).config.models[0])
    after = project.configure(labels=STATUS | {"ignore": "Cancelled"}).config.models[0]
    assert label_fingerprint(after) != before
