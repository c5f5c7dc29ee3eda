import re
import shlex
from dataclasses import replace
from datetime import date

import pytest

from monitor.config.load import load_config
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus, StandingGap
from monitor.stats.intervals import Estimate
from monitor.store.database import Store
from monitor.store.snapshots import load_snapshot
from monitor.text.advice import also_missed, for_clinicians, steps_answering, what_to_do
from monitor.text.requirements import Table
from monitor.text.words import dates
from tests.support.figures import judged
from tests.support.project import Project, riskwatch
from tests.support.stays import make_stays, week

NORTH, SOUTH, TINY = (Slice("site", name) for name in ("North", "South", "Tiny"))
WORDS = {"outcome": "fall", "unit": "visit"}


def alert(rule, key=OVERALL, topic="", **fields):
    return Alert(rule, key, topic, "page", "firing", date(2025, 2, 3), "", **fields)


@pytest.fixture(scope="module")
def fallen(tmp_path_factory):
    """Every score is halved from the fifth week on. One site is too small to show."""
    stays = make_stays(per_week=700, sites=("North", "North", "South", "South", "West"))
    stays.loc[stays["scored_at"] >= week(4), "score"] /= 2
    stays.loc[stays.index[-4:], "site"] = "Tiny"
    project = Project(tmp_path_factory.mktemp("fallen")).load(stays)
    capacity = {"North": 50, "South": 500}
    project.configure(alerts={"recall_floor": 0.7, "capacity": capacity}, **WORDS).run()
    return project


def said(project, *alerts, gaps=(), model=None, **changed):
    """The remedies for these problems. A warning's own step only says where to look."""
    model, status = model or project.config.models[0], MonitorStatus(standing_gaps=gaps)
    snapshot = judged(model, project.snapshot(), alerts=alerts, status=status, **changed)
    keys = {one.key for one in alerts} | {(gap.rule, gap.slice, "") for gap in gaps}
    return [step for step in steps_answering(model, snapshot, keys) if ". Look at " not in step]


def test_no_remedy_is_given_for_a_warning_or_a_page_that_has_ended(fallen):
    resolved = replace(alert("recall_low", TINY), state="resolved")
    assert said(fallen, alert("drift", topic="age"), alert("alert_volume"), resolved) == []


@pytest.mark.parametrize("key", [OVERALL, SOUTH])
def test_a_recall_page_gets_the_threshold_and_flags_that_its_own_command_finds(fallen, key):
    (text,) = said(fallen, alert("recall_low", key))
    threshold, before, after, extra = re.search(
        r"threshold of (0\.\d+).* took recall from (\S+) to (\S+) .* (\d+) more flags a week", text
    ).groups()
    _, *command = shlex.split(re.search("`(riskwatch .*?)`", text)[1])
    records = fallen.command(*command, "--format", "json").json()
    flags = {
        r["choice"]: r for r in records if (r["group"], r["metric"]) == ("all", "flags_per_week")
    }
    assert float(threshold) == pytest.approx(flags["recall"]["threshold"], rel=0.01)
    assert int(extra) == pytest.approx(flags["recall"]["value"] - flags["current"]["value"], abs=1)
    recall = {r["choice"]: r for r in records if (r["group"], r["metric"]) == ("all", "recall")}
    assert [before, after] == [f"{recall[one]['value']:.2f}" for one in ("current", "recall")]
    assert re.search("On (the )?visits ", text) and "capacity" not in text


def test_a_threshold_that_failed_its_trial_is_not_proposed_and_the_trial_is_dated(fallen):
    pool = fallen.snapshot().trailing
    (tried,) = (one for one in pool.advice.remedies if one.slice == SOUTH)
    failed = replace(
        tried, recall=Estimate(0.39, 0.26, 0.53), recall_now=0.29, tried_from=pool.end - 14 * DAY
    )
    pool = replace(pool, advice=replace(pool.advice, remedies=(failed,)))
    (text,) = said(fallen, alert("recall_low", SOUTH), trailing=pool)
    assert "No threshold is proposed" in text
    assert f"On the visits of {dates(failed.tried_from, pool.end)} alone" in text
    assert "from 0.29 to 0.39" in text
    assert f"{tried.threshold:g}" not in text and "site_thresholds" not in text


def test_a_miss_that_follows_a_fault_is_named_by_its_metric():
    echoes = [("risk_underestimated", key, "") for key in (OVERALL, NORTH)]
    assert also_missed([*echoes, ("recall_low", SOUTH, "")]).endswith(
        "targets: observed over expected overall and at North; recall at South."
    )


@pytest.mark.parametrize("focus", [None, SOUTH])
def test_clinicians_get_the_caution_of_every_page_of_a_fault(fallen, focus):
    pages = [
        alert(rule, SOUTH, incident="i", lead=rule == "recall_low")
        for rule in ("recall_low", "risk_underestimated")
    ]
    model = fallen.config.models[0]
    snapshot = judged(model, fallen.snapshot(), alerts=tuple(pages), status=MonitorStatus())
    step = for_clinicians(model, snapshot, focus)
    assert "lack of a flag" in step and "do not take a score at face value" in step


def test_a_threshold_that_is_over_the_sites_capacity_is_called_so(fallen):
    assert "over the capacity of 50 flags a week" in said(fallen, alert("recall_low", NORTH))[0]


def test_a_calibration_page_gets_the_update(fallen):
    (text,) = said(fallen, alert("risk_underestimated"))
    ratio = fallen.snapshot().trailing.slices[OVERALL].metrics["observed_expected"].value
    assert f"{ratio:.2f} times as many falls overall" in text
    assert re.search(r"update.* brought the ratio to (0\.9|1\.[01])\d", text)


@pytest.mark.parametrize("rule", ["drift", "missing_values"])
def test_a_broken_input_comes_first_and_makes_the_threshold_a_stopgap(fallen, rule):
    first, second = said(fallen, alert("recall_low", NORTH), alert(rule, NORTH, "age"))
    assert re.match("Mend the input first: age has .* at North", first)
    assert "As a stopgap" in second


@pytest.mark.parametrize(
    "warnings",
    [
        [alert("drift", NORTH, "(score)")],
        [alert("drift", SOUTH, "age")],
    ],
)
def test_drift_in_the_score_or_at_another_site_blames_no_input(fallen, warnings):
    (text,) = said(fallen, alert("recall_low", NORTH), *warnings)
    assert "stopgap" not in text


def test_an_incident_gets_one_paragraph_for_each_place_and_none_for_their_echoes(fallen):
    pages = [alert("recall_low", k, incident="i", lead=k == SOUTH) for k in (OVERALL, NORTH, SOUTH)]
    assert [text[:15] for text in said(fallen, *pages)] == ["Recall at South", "Recall at North"]


def test_a_standing_gap_is_enough(fallen):
    gap = StandingGap("recall_low", SOUTH, "recall", Estimate(0.5), 0.7)
    (text,) = said(fallen, gaps=(gap,))
    assert "already short in the reference" in text and "Try a threshold of" in text


def test_a_withheld_slice_gets_its_step_and_no_figure(fallen):
    pool = fallen.snapshot().trailing
    assert pool.withheld == {TINY}
    assert TINY not in {remedy.slice for remedy in pool.advice.remedies}
    (text,) = said(fallen, alert("recall_low", TINY))
    assert text.startswith("Recall is low at Tiny. There were too few falls")


def test_an_early_page_that_mature_rows_do_not_show_yet_gets_no_threshold(project):
    project.load(make_stays()).configure(alerts={"recall_floor": 0.5}, **WORDS).run()
    (text,) = said(project, alert("recall_low", early=True))
    assert "newer visits, whose outcomes are still due" in text and "threshold of" not in text
    assert "no remedy can be tried" in said(project, alert("recall_low"), trailing=None)[0]


def test_with_no_floor_the_target_is_the_references_recall(fallen, tmp_path):
    reference = {"start": week(0).date(), "end": week(4).date()}
    project = Project(tmp_path, fallen.source_url).configure(reference=reference)
    project.run()
    before = project.snapshot().reference.slices[OVERALL].metrics["recall"].value
    (text,) = said(project, alert("recall_low"))
    assert Table.of(project.snapshot()).rows(OVERALL)[0].target.startswith(f"{before:.2f},")
    assert f"target of {before:.2f}. Try a threshold" in text and f"--recall {before:.2g} " in text


def test_rows_from_before_a_recorded_change_come_with_a_warning(fallen, tmp_path):
    change = {"date": week(6).date(), "note": "New model"}
    project = Project(tmp_path, fallen.source_url).configure(changes=[change])
    warning = '"New model". Some of these rows are older'
    project.configure(changes=[change], alerts={"recall_floor": 0.9}).run()
    waiting = what_to_do(project.config.models[0], project.snapshot())[0]
    assert waiting.startswith("A change is on record for 17 Feb 2025: New model. Where it applies")
    assert warning in project.command("recalibrate").err
    assert warning not in project.command("recalibrate", "--start", week(6).date()).err


def test_the_demo_is_told_to_mend_its_feed_and_every_command_named_runs(demo_config):
    config = load_config(demo_config)
    with Store(config.store.url).reading() as connection:
        paragraphs = what_to_do(config.models[0], load_snapshot(connection, "readmission"))
    assert paragraphs[0].startswith(
        "Mend the input first: prior_admissions has gone missing at Riv"
    )
    commands = [shlex.split(c) for c in re.findall("`riskwatch (.*?)`", " ".join(paragraphs))]
    assert [words[0] for words in commands[:3]] == ["threshold", "explain", "recalibrate"]
    assert commands[-1][0] == "compare"
    assert {riskwatch(*words, "--config", demo_config).code for words in commands} == {0}
