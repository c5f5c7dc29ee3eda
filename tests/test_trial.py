"""A silent trial, from its first week: floors, no history, and one table in every output."""

import csv
import email
import io
import json
import re

import pandas as pd
import pytest

import monitor
from monitor.reports.email import write_email
from monitor.results.slices import Slice
from tests.server.web.conftest import visit
from tests.support.numbers import numbers
from tests.support.project import Project, riskwatch
from tests.support.reports import Page
from tests.support.service import scraper
from tests.support.stays import THRESHOLD, make_stays, up_to_now, week

# The model's recall is about 0.70, its ROC-AUC 0.76 and its precision 0.25.
FLOORS = {"recall_floor": 0.62, "roc_auc_floor": 0.72, "precision_floor": 0.35}
METRICS = ["recall", "roc_auc", "precision", "observed_expected", "calibration_slope"]
STATE = re.compile(r"\b(Not met|Met|Undecided)\b")
WEEK = 7 * 86400
DUE = pd.Timedelta(days=37)  # the horizon and the label lag


def trial_stays(weeks):
    """West is a small site."""
    stays = make_stays(weeks=weeks, per_week=1200, seed=3)
    stays.loc[::30, "site"] = "West"
    return stays


def of_group(records, group):
    return [record for record in records if record["group"] == group]


def test_a_trial_is_read_from_its_first_week_to_its_verdict(project):
    project.load(trial_stays(14)).configure(alerts=FLOORS)

    def after(moment):
        project.run(moment)
        records, page = project.export("requirements"), Page.of(project)
        assert [r["metric"] for r in of_group(records, "all")] == METRICS
        assert [r["target"] for r in of_group(records, "all")] == [*FLOORS.values(), 1, 1]
        return records, page

    records, page = after(week(1))
    assert {(r["state"], r["value"]) for r in records} == {("undecided", None)}
    assert "outcomes are still due" in page.rows(".requirements table")["Recall"][-1]
    assert page.texts(".verdict h2")[0].startswith("Not enough data yet")

    records, page = after(week(1) + DUE)
    recall = of_group(records, "all")[0]
    assert (recall["window_start"], recall["window_end"]) == ("2025-01-06", "2025-01-13")
    west = of_group(records, "West")[1]
    assert west["state"] == "undecided" and west["weeks_needed"] > 1
    assert f"{west['weeks_needed']} more weeks" in page.rows("table.states")["West"][1]

    records, page = after(week(8) + DUE)
    assert [r["state"] for r in of_group(records, "all")[:3]] == ["met", "met", "not met"]
    assert page.texts(".verdict h2")[0].startswith("Needs attention")


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """Up to now, so that the service's outputs are fresh."""
    project = Project(tmp_path_factory.mktemp("trial")).load(up_to_now(trial_stays(12)))
    monitor.run(project.configure(alerts=FLOORS).config_file)
    return project


def read(lines):
    """Each row's state, and its numbers."""
    return [(STATE.search(line)[0].lower(), numbers(line)) for line in lines if STATE.search(line)]


def agrees(lines, records):
    rows = read(lines)
    assert [state for state, _ in rows] == [record["state"] for record in records]
    for (_, shown), record in zip(rows, records, strict=True):
        for name in ("target", "value", "ci_low", "ci_high", "weeks_needed"):
            if record[name] is not None:
                assert min(abs(n - record[name]) for n in shown) <= 0.005, (name, record, shown)
    return True


def test_every_output_has_the_same_records(trial):
    exported, client = trial.export("requirements"), visit(trial)
    assert {record["state"] for record in exported} == {"met", "not met", "undecided"}
    (listed,) = json.loads(trial.command("alerts", "--format", "json").out)
    route = "/api/v1/models/readmission/requirements"
    assert exported == listed["requirements"] == client.get(route).json()
    unmet = client.get(route, params={"state": "not met", "group": "all"}).json()
    assert [record["metric"] for record in unmet] == ["precision"]
    frame = monitor.read_results(trial.config_file, "requirements")
    assert frame.astype(object).where(frame.notna(), None).to_dict("records") == exported
    text = trial.command("export", "requirements", "--format", "csv").out
    assert [row["state"] for row in csv.DictReader(io.StringIO(text))] == list(frame["state"])

    scrape = scraper(trial.config, trial.store)()
    for record in exported:
        labels = {"group": record["group"], "metric": record["metric"]}
        state = {"met": 1, "undecided": 0, "not met": -1}[record["state"]]
        assert scrape.value("requirement_state", **labels) == state
        for name, gauge, unit in (("target", "target", 1), ("weeks_needed", "wait_seconds", WEEK)):
            found = [s.value / unit for s in scrape.find(f"requirement_{gauge}", **labels)]
            assert found == [record[name]] * (record[name] is not None)


@pytest.mark.parametrize("group", ["all", "North", "West"])
def test_every_output_shows_the_same_table(trial, group):
    records = of_group(trial.export("requirements"), group)
    focus = None if group == "all" else Slice("site", group)
    client, mail = (
        visit(trial),
        write_email(trial.config.models[0], trial.snapshot(), "", focus=focus),
    )
    parts = email.message_from_bytes(mail.mime).walk()
    body = next(part for part in parts if part.get_content_type() == "text/html")
    address = "/models/readmission" + (f"?dimension=site&group={group}" if focus else "")
    pages = [
        Page.of(trial, focus=focus),
        Page(client.get(address).text),
        Page(body.get_payload(decode=True).decode()),
        *([] if focus else [Page(client.get("/").text)]),
    ]
    for page in pages:
        assert agrees(page.texts(".requirements tbody tr"), records)
    assert agrees(mail.text.splitlines(), records)
    assert focus or agrees(trial.command("alerts").out.splitlines(), records)
    gauges = scraper(trial.config, trial.store)().find("requirement_info", group=group)
    cells = ("target", "figure", "state")
    assert agrees([" ".join(map(gauge.labels.get, cells)) for gauge in gauges], records)

    states = [record["state"] for record in records]
    line = Page.of(trial).rows("table.states")[group if focus else "Overall"]
    assert [state for state, _ in read(line)] == states
    shareable = Page.of(trial, focus=focus, shareable=True).texts(".requirements tbody tr")
    assert [state for state, _ in read(shareable)] == states
    assert not focus or "South" not in pages[0].text


def test_a_review_of_the_same_dates_has_the_same_states_and_figures(trial):
    records = of_group(trial.export("requirements"), "all")
    dates = {"start": records[0]["window_start"], "end": records[0]["window_end"]}
    page = Page(monitor.review(trial.config_file, **dates).attrs["html"])
    rows = read(page.texts(".requirements tbody tr"))
    assert [state for state, _ in rows[:3]] == [record["state"] for record in records[:3]]
    assert round(records[0]["value"], 2) in rows[0][1]
    assert list(page.rows("table.states")) == ["Overall", "Site", "North", "South", "West"]

    # Its rounded counts must not be undone by an exact figure in the table.
    page = Page(monitor.review(trial.config_file, **dates, shareable=True).attrs["html"])
    rounded = read(page.texts(".requirements tbody tr"))
    assert [state for state, _ in rounded] == [state for state, _ in rows]
    assert rounded[0][1][1] == numbers(page.texts(".tile .value")[0])[0]
    assert rounded != rows


def test_old_results_meet_nothing_in_the_service(project):
    project.load(trial_stays(8)).configure(alerts=FLOORS).run(week(8) + DUE)
    assert "met" in {record["state"] for record in project.export("requirements")}
    client = visit(project)
    served = client.get("/api/v1/models/readmission/requirements").json()
    assert {record["state"] for record in served} == {"undecided", "not met"}
    assert {
        s.value for s in scraper(project.config, project.store)().find("requirement_state")
    } == {0, -1}
    assert "Met" not in Page(client.get("/").text).texts(".requirements .badge")


def test_every_site_keeps_its_states_when_its_figures_are_over_the_cap(trial):
    config = trial.config
    capped = config.model_copy(
        update={"service": config.service.model_copy(update={"max_series": 60})}
    )
    scrape = scraper(capped, trial.store)()
    assert {s.labels["group"] for s in scrape.find("recall")} == {"all"}
    assert len(scrape.find("requirement_state")) == 4 * len(METRICS)


@pytest.fixture
def evaluate(tmp_path):
    file = tmp_path / "scores.csv"
    trial_stays(4).to_csv(file, index=False)
    columns = ("--score", "score", "--label", "readmitted", "--threshold", THRESHOLD)
    return lambda *more: riskwatch("evaluate", file, *columns, *more)


def test_a_file_is_held_to_the_floors_that_are_given(evaluate):
    floors = [f"--{key.replace('_', '-')}={floor}" for key, floor in FLOORS.items()]
    text = evaluate(*floors).out.splitlines()
    page = Page(evaluate(*floors, "--by", "site", "--format", "html").out)
    for lines in (text, page.texts(".requirements tbody tr")):
        rows = read(lines)[:3]
        assert [state for state, _ in rows] == ["met", "met", "not met"]
        assert [shown[0] for _, shown in rows] == list(FLOORS.values())
    west = page.rows("table.states")["West"]
    assert west[1] == "Undecided too few outcomes"
    lines = evaluate(*floors, "--by", "site").out.splitlines()
    assert STATE.findall(lines[-1]) == [cell.partition(" too")[0] for cell in west]
    assert re.search(r"Recall .*\(minimum for any model\)", evaluate().out)
    assert evaluate(*floors, "--format", "json").out == evaluate("--format", "json").out


@pytest.mark.parametrize(
    "flag", ["--recall-floor=70", "--roc-auc-floor=0.4", "--precision-floor=nan"]
)
def test_a_floor_that_cannot_be_is_refused_by_name(evaluate, flag):
    refused = evaluate(flag)
    assert refused.code == 2 and flag.partition("=")[0] in refused.err
