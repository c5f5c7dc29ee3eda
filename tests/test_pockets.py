"""A pocket through a real source and store: its page, `explain`, and the decisions that follow."""

import shlex

import numpy as np
import pandas as pd
import pytest

import monitor
from monitor.reports.page import render_report
from monitor.results.slices import Slice
from tests.support.pockets import (
    SETTINGS,
    during,
    early_on_many_medications,
    overlap,
    paging,
    rows_of,
    stays_with_inputs,
    with_odds,
)
from tests.support.project import Project, riskwatch
from tests.support.stays import THRESHOLD, week

STAYS = stays_with_inputs(20)
STAYS = with_odds(STAYS, early_on_many_medications(STAYS) & during(STAYS), 4)


@pytest.fixture(scope="module")
def paged(tmp_path_factory, empty_store):
    project = Project(tmp_path_factory.mktemp("pocket"), empty_store=empty_store)
    project.load(STAYS).configure(**SETTINGS).run(week(20))
    (incident,) = paging(project.snapshot())
    return project, incident.lead


def ask(project, *words):
    return riskwatch(*words, "--config", project.config_file)


def test_explain_agrees_with_the_page_in_every_form(paged):
    project, page = paged
    records = ask(project, "explain", page.id, "--format", "json").json()
    assert list(dict.fromkeys(record["kind"] for record in records)) == ["pocket", "input", "split"]
    pocket = records[0]
    assert [tuple(one.values()) for one in pocket["conditions"]] == list(page.slice.conditions)
    assert (pocket["value"], pocket["share"]) == (
        page.figures.estimate.value,
        page.figures.pocket.share,
    )
    frame = monitor.explain(project.config_file, alert=page.id)
    assert frame["kind"].tolist() == [record["kind"] for record in records]
    assert frame["conditions"][0] == pocket["conditions"]
    assert f"--slice {shlex.quote(page.slice.group)}" in ask(project, "explain", page.id).out
    assert ask(project, "explain", page.id, "--format", "csv").out.startswith("model,kind,rank,")


def test_explain_takes_any_dates_and_says_which_windows_it_used(paged):
    project, _ = paged
    done = ask(
        project, "explain", "--start", "2025-03-19", "--end", "2025-05-01", "--format", "json"
    )
    pocket = done.json()[0]
    assert (pocket["window_start"], pocket["window_end"]) == ("2025-03-17", "2025-04-14")
    assert "17 Mar to 13 Apr 2025" in done.err
    rows = STAYS[rows_of(STAYS, pocket["conditions"]) & during(STAYS, 10, 14)]
    assert pocket["value"] == pytest.approx(rows["readmitted"].sum() / rows["score"].sum(), 1e-3)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["explain", "a123"], "There is no alert"),
        (["explain", "--start", "2025-05-19"], "has all its outcomes"),
        (["explain", "--slice", "site=Nort"], "site=North"),
        (["threshold", "--recall", "0.7", "--slice", "medication>5"], '"medications"'),
        (["threshold", "--recall", "0.7", "--slice", "patient>5"], "watches no input"),
        (["threshold", "--recall", "0.7", "--slice", "source>5"], "holds names"),
        (["threshold", "--recall", "0.7", "--slice", "age>=old"], "a number"),
        (["threshold", "--recall", "0.7", "--slice", "age>500"], "No row"),
    ],
)
def test_a_slip_is_named(paged, words, said):
    done = ask(paged[0], *words)
    assert done.code == 2 and said in done.err


def test_decisions_take_a_pocket_s_conditions(paged, tmp_path):
    project, page = paged
    chosen, out = ("--slice", page.slice.group, "--slice", "source=Planned"), tmp_path / "m.csv"
    assert ask(project, "misses", *chosen, "--inputs", "--out", out).code == 0
    rows = STAYS[rows_of(STAYS, page.slice.conditions) & during(STAYS, 10, 14)].query(
        "source == 'Planned'"
    )
    missed = rows[rows["readmitted"] & (rows["score"] < THRESHOLD)].set_index("stay")
    written, inputs = (
        pd.read_csv(out, index_col="id"),
        ["medications", "stay_days", "age", "source"],
    )
    assert len(missed) > 5 and written[inputs].to_dict() == missed[inputs].to_dict()
    for command in (["threshold", "--recall", "0.8"], ["recalibrate"]):
        assert f"Based on {len(rows)} rows" in ask(project, *command, *chosen).out
    for cohort in (
        monitor.from_config(project.config_file, where=f"{page.slice.group} & source=Planned"),
        monitor.from_frame(
            STAYS[during(STAYS, 10, 14)], "score", "readmitted", THRESHOLD, id="stay",
            where=[page.slice.group, "source=Planned"],
        ),
    ):  # fmt: skip
        assert set(monitor.misses(cohort)["id"].astype(int)) == set(missed.index)


@pytest.mark.parametrize("group", ["<50", ">=65", "A & E", "a=b"])
def test_a_group_s_name_may_look_like_a_condition(tmp_path, group):
    rows = STAYS[:3000].assign(ward=np.where(STAYS["age"][:3000] < 50, group, "other"))
    rows.to_csv(file := tmp_path / "rows.csv")
    columns = "--score", "score", "--label", "readmitted"
    done = riskwatch("recalibrate", file, *columns, "--slice", f"ward={group}")
    assert f"Based on {(rows['ward'] == group).sum():,} rows" in done.out


@pytest.mark.parametrize("shareable", [False, True])
def test_the_report_explains_the_page_and_a_site_s_report_has_no_figure_of_it(paged, shareable):
    project, page = paged
    model, snapshot = project.config.models[0], project.snapshot()
    whole = render_report(model, snapshot, shareable=shareable)
    assert 'id="explained"' in whole and "times the predicted" in whole
    own = render_report(model, snapshot, focus=Slice("site", "North"), shareable=shareable)
    assert page.slice.in_words() in own
    assert "times the predicted" not in own and "South" not in own


def test_a_pocket_can_be_acknowledged(paged, project):
    project.start_from(paged[0])
    assert (
        ask(project.configure(**SETTINGS), "ack", paged[1].id, "--note", "Pharmacy told").code == 0
    )
    project.run(week(20) + pd.Timedelta(days=2))
    lead = paging(project.snapshot())[0].lead
    assert (lead.id, lead.note) == (paged[1].id, "Pharmacy told")


def test_among_many_inputs_the_promising_ones_are_paired(project):
    stays, rng = stays_with_inputs(19, 1200), np.random.default_rng(5)
    inputs = {f"x{n}": stays["score"] + rng.normal(0, 0.2, len(stays)) for n in range(16)}
    stays = stays.assign(**inputs, first=rng.random(len(stays)), second=rng.random(len(stays)))
    inside = (stays["first"] > 0.7) & (stays["second"] <= 0.3)
    stays = with_odds(stays, inside & during(stays, 9), 6)
    project.load(stays).configure(
        **SETTINGS | {"features": {"numeric": [*inputs, "first", "second"]}}
    )
    for day in (week(18), week(19)):
        project.run(day)
        (incident,) = paging(project.snapshot())
        assert overlap(stays, incident.lead.slice, inside) > 0.8


def test_stays_that_are_scored_again_and_again(project):
    stays = stays_with_inputs(15, 1000).assign(
        recorded_at=lambda s: s["scored_at"] + pd.Timedelta(hours=9)
    )
    stays = with_odds(stays, (inside := stays["age"] > 83) & during(stays, 9), 6)
    scores = pd.concat(
        stays.assign(
            scored_at=stays["scored_at"] + pd.Timedelta(hours=hours), score=stays["score"] * part
        )
        for hours, part in ((0, 0.7), (2, 1), (4, 0.9))
    )
    onsets = stays.loc[stays["readmitted"], ["stay", "recorded_at"]]
    onsets["readmitted_at"] = onsets["recorded_at"] - pd.Timedelta(hours=4)
    project.write(
        predictions=scores.drop(columns=["readmitted", "readmitted_at", "recorded_at"]),
        labels=onsets,
    )
    project.configure(
        **SETTINGS, horizon="12h", label_lag="1d",
        predictions={"id": None, "episode": "stay", "pick": "every"},
        labels={"id": None, "episode": "stay"},
    ).run(week(15))  # fmt: skip
    pockets = [one.lead for one in paging(project.snapshot()) if one.lead.slice.is_pocket]
    assert len(pockets) == 1 and overlap(stays, pockets[0].slice, inside) > 0.6
