"""A date is a whole day, for every way of joining labels, in zones whose clocks change."""

from datetime import date, datetime, timedelta
from random import Random

import numpy as np
import pandas as pd
import pytest

import monitor
from monitor.ingest.labels import SAME_DAY
from tests.ingest.test_labels import events, findings, outcomes, predictions, read, same_day
from tests.support.calendar_days import ZONES, Rules
from tests.support.project import Project

HORIZONS = {"3d": timedelta(days=3), "12h": timedelta(hours=12)}
IN_FILES = {"url": None, "table": None}


def save(project, rules, random, scores, happened, key, pick=None, **keys):
    """Scores are (patient, moment), and so are events. Each patient has one stay."""
    columns = ["patient", "scored_at"]
    for name, rows in {"p.csv": scores, "l.csv": happened}.items():
        frame = pd.DataFrame([(who, rules.written(random, at)) for who, at in rows], None, columns)
        frame.assign(stay=frame["patient"], score=0.5).to_csv(project.folder / name, index=False)
    matched = {"id": None, key: "stay" if key != "subject" else "patient"}
    project.configure(
        timezone=rules.zone.key,
        site=None,
        predictions=IN_FILES | {"path": "p.csv", "episode": pick and "stay", "pick": pick},
        labels=IN_FILES | {"path": "l.csv", "time": "scored_at", "recorded": None} | matched,
        **keys,
    )


@pytest.mark.parametrize("horizon", HORIZONS)
@pytest.mark.parametrize("key", ["id", "subject"])
@pytest.mark.parametrize("zone", ZONES)
def test_one_score_is_labelled_as_the_obvious_rule_does(project, zone, key, horizon):
    rules, random = Rules(zone), Random(zone + key)
    scores, happened, wanted = [], [], {}
    for who in map(str, range(400)):
        day = random.randint(-4, 1)
        made = rules.draw(random, day)
        theirs = [
            rules.draw(random, day + random.randint(-1, 4)) for _ in range(random.randint(0, 2))
        ]
        scores.append((who, made))
        happened += [(who, event) for event in theirs]
        inside = [event for event in theirs if rules.inside(event, made, HORIZONS[horizon])]
        if key == "subject":
            wanted[who] = int(any(rules.follows(event, made) for event in inside))
        else:  # an event that is filed under a prediction and precedes it makes no sense
            is_sound = [not rules.before(event, made) for event in inside]
            wanted[who] = 1 if any(is_sound) else -1 if is_sound else 0
    save(project, rules, random, scores, happened, key, horizon=horizon)
    assert outcomes(project) == wanted


@pytest.mark.parametrize("pick", ["every", "last"])
@pytest.mark.parametrize("key", ["id", "episode", "subject"])
@pytest.mark.parametrize("zone", ["America/Chicago", "America/Santiago"])
def test_a_stay_of_many_scores_is_labelled_as_the_obvious_rule_does(project, zone, key, pick):
    rules, random, horizon = Rules(zone), Random(zone + key), timedelta(days=1)
    scores, happened, wanted = [], [], {}
    for who in map(str, range(200)):
        day = random.randint(-4, 1)
        made = [rules.draw(random, day + n) for n in range(3)]
        event = rules.draw(random, day + random.randint(-1, 5))
        scores += [(who, moment) for moment in made]
        happened.append((who, event))
        if key == "subject" and not (
            rules.follows(event, made[0]) and rules.inside(event, made[-1], horizon)
        ):
            wanted[who] = (0, 3, 0) if pick == "every" else (0, 3)
            continue
        if pick == "every":
            counted = [moment for moment in made if rules.follows(event, moment)]
            found = (1, len(counted), sum(rules.inside(event, at, horizon) for at in counted))
        elif counted := [moment for moment in made if not rules.before(event, moment)]:
            is_after = key != "subject" or rules.follows(event, counted[-1])
            found = (int(is_after and rules.inside(event, counted[-1], horizon)), len(counted))
        if counted:
            wanted[who] = found
    save(project, rules, random, scores, happened, key, pick, horizon="1d")
    stays = read(project).frame
    figures = [stays["outcome"], stays["score_count"]]
    figures += [[one["near"].sum() for one in stays["scores"]]] if pick == "every" else []
    assert dict(zip(stays["id"], zip(*figures, strict=True), strict=True)) == wanted


@pytest.mark.parametrize("kind", ["sqlite", "postgresql", "mariadb", "duckdb"])
@pytest.mark.parametrize("stored", [date, datetime])
def test_a_death_on_the_day_of_the_score_counts_however_its_date_is_stored(
    tmp_path, database, kind, stored
):
    deaths = {
        "patient": [1, 2, 3],
        "died": [stored(2025, m, d) for m, d in [(3, 3), (3, 2), (4, 2)]],
    }
    project = Project(tmp_path, database(kind)).write(predictions=same_day(3), labels=deaths)
    labels = {"id": None, "subject": "patient", "time": "died", "recorded": None}
    project.configure(timezone="America/Chicago", labels=labels)
    assert outcomes(project) == {"1": 1, "2": 0, "3": 1}
    assert findings(project) == {SAME_DAY: 1}


def test_midnight_is_a_time_among_hourly_times_unless_it_is_written_as_a_date(project):
    hours = pd.date_range("2025-03-03", periods=48, freq="h").astype(str)
    rows = predictions(*[(n, n, "2025-03-03 10:00", 0.2) for n in range(49)])
    labels = events(*[(n, at, None) for n, at in enumerate([*hours, "2025-03-03"])], key="patient")
    project.write(predictions=rows, labels=labels)
    found = outcomes(project.configure(labels={"id": None, "subject": "patient"}))
    assert [found[n] for n in ("0", "10", "11", "24", "48")] == [0, 0, 1, 1, 1]


def test_a_dated_withdrawal_takes_back_that_days_timed_event(project):
    labels = events(
        (1, "2025-03-10 14:00", "2025-03-11 09:00"),
        (1, "2025-03-10", "2025-03-11"),
        (2, "2025-03-10 14:00", "2025-03-11 09:00"),
        (2, "2025-03-09", "2025-03-12"),
        void=[0, 1, 0, 1],
    )
    project.write(predictions=same_day(2), labels=labels).configure(labels={"withdrawn": "void"})
    assert outcomes(project) == {"1": 0, "2": 1}


def test_a_label_recorded_on_a_date_is_not_earlier_than_that_days_other(project):
    labels = {"stay": [1, 1], "recorded_at": ["2025-04-03", "2025-04-03 09:00"], "y": [1, 0]}
    project.write(predictions=same_day(1), labels=labels)
    assert outcomes(project.configure(labels={"value": "y", "time": None})) == {"1": -1}


def test_evaluate_keeps_the_scores_of_the_day_of_a_dated_event():
    rows = pd.DataFrame({"stay": np.arange(40), "at": "2025-03-03 10:30", "risk": 0.5})
    rows["died"] = np.where(rows["stay"] < 15, "2025-03-03", None)
    columns = {"episode": "stay", "time": "at", "event_time": "died", "horizon": "12h"}
    found = monitor.evaluate(rows, "risk", threshold=0.3, **columns).set_index("metric")["value"]
    assert (found["true_positives"], found["recall_in_horizon"]) == (15, 1)
