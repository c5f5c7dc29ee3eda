"""What scripts rely on: JSON, date filters, exit codes and the Python API."""

import json

import pandas as pd
import pytest

import monitor
from tests.support.stays import make_stays, week

STAYS = make_stays(weeks=10, per_week=400)
AS_OF = ("--as-of", week(10))


def test_what_fails_a_run_can_be_chosen(project):
    def codes():
        choices = (["pages"], ["warnings"], ["unacknowledged"], ["warnings", "unacknowledged"])
        flags = ([part for one in choice for part in ("--fail-on", one)] for choice in choices)
        return [project.command("run", *AS_OF, *each).code for each in flags]

    project.load(STAYS).configure(alerts={"capacity": 10})
    assert codes() == [0, 3, 0, 3]
    project.configure(alerts={"capacity": 10, "recall_floor": 0.99})
    assert codes() == [3, 3, 3, 3]
    for alert in project.snapshot().firing:
        if alert.severity == "page":
            project.command("ack", alert.id)
    assert codes() == [3, 3, 0, 3]


def test_commands_give_json_and_python_gives_the_same(project):
    channel = {"name": "c", "url": "json://127.0.0.1:9/never-sent", "sites": ["Nort"]}
    project.load(STAYS).configure({"channels": [channel]}, alerts={"recall_floor": 0.6})
    (ran,) = project.command("run", *AS_OF, "--format", "json").json()
    assert (ran["status"], ran["rows_read"], ran["verdict"]) == ("succeeded", len(STAYS), "healthy")
    assert monitor.run(project.config_file, as_of=week(10))["summary"][0] == ran["summary"]
    (listed,) = project.command("alerts", "--format", "json").json()
    assert (listed["verdict"], listed["alerts"]) == ("healthy", [])
    checks = project.command("check", "--format", "json").json()
    (unknown,) = (check for check in checks if check["topic"] == "sites")
    assert unknown["level"] == "warning" and 'Did you mean "North"' in unknown["message"]

    dates = {"start": str(week(2).date()), "end": str(week(4).date())}
    records = project.export("metrics", "--start", dates["start"], "--end", dates["end"])
    assert {r["window_start"] for r in records} == {str(week(n).date()) for n in (2, 3)}
    frame = monitor.read_results(project.config_file, **dates)
    pd.testing.assert_series_equal(frame["value"], pd.DataFrame(records)["value"])

    project.sql("DROP TABLE labels")
    failed = project.command("run", "--format", "json")
    assert failed.code and "labels" in json.loads(failed.out)[0]["error"]
    with pytest.raises(monitor.RiskwatchError):
        monitor.run(project.config_file)


def test_evaluate_takes_recorded_flags():
    stays = STAYS.assign(alerted=STAYS["age"] > 60)
    found = monitor.evaluate(stays, "score", "readmitted", flag="alerted", metrics=["recall"])
    assert found["value"][0] == pytest.approx(stays["alerted"][stays["readmitted"]].mean())


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: monitor.evaluate([1], "score", "readmitted", 0.1), "frame"),
        (lambda: monitor.evaluate(STAYS, "score", "readmitted", "high"), "threshold"),
        (lambda: monitor.evaluate(STAYS, "score", "readmitted"), "threshold"),
        (lambda: monitor.evaluate(STAYS, "score", "readmitted", 0.1, by=3), "by"),
        (lambda: monitor.from_frame(STAYS, "score", "readmitted", weeks="4"), "weeks"),
        (lambda: monitor.from_config(None), "config"),
        (lambda: monitor.read_results(what="metric"), "what"),
    ],
)
def test_a_bad_argument_is_named(call, name):
    with pytest.raises(monitor.InputError, match=f'"{name}"'):
        call()


def test_dir_lists_the_api():
    assert {"evaluate", "run", "read_results", "InputError"} <= set(dir(monitor))
    assert all(callable(getattr(monitor, name)) for name in dir(monitor))
