"""The manual's year with one model, run from the config that the page gives."""

import json
import re
import tomllib
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from monitor.config.timeline import Change
from monitor.results.slices import OVERALL, Slice
from tests.server.web.conftest import visit
from tests.support.mail import Receiver
from tests.support.reports import Page
from tests.support.service import scraper
from tests.support.stays import make_stays, week
from tests.support.timelines import from_week, leads, move_scores, pages

MANUAL = (Path(__file__).parents[1] / "docs/how-to/record-changes.md").read_text("utf-8")
START, RAISED, ACCEPTED, NEW_VERSION, FIX = re.findall(r"```toml\n(.*?)```", MANUAL, re.S)
WEST, NORTH = Slice("site", "West"), Slice("site", "North")


def recall(stays, rows, threshold=0.125):
    return (stays.loc[rows & stays["readmitted"], "score"] >= threshold).mean()


def test_the_fix_is_a_valid_change_at_one_site():
    (change,) = tomllib.loads(FIX)["models"]["changes"]
    assert list(Change(**change).sites) == ["West"]


def test_the_year(project, monkeypatch):
    stays = make_stays(weeks=52, per_week=1000, sites=("East", "North", "West"))
    is_new = from_week(stays, 35, site="North")
    move_scores(stays, is_new, -1.0)
    project.load(stays.assign(model_version=np.where(is_new, "v2", "v1")))
    config = ['[service]\npublic_url = "http://rw.example"\n']

    def on(day, *more):
        """The subjects that each channel is sent."""
        config.extend(more)
        project.config_file.write_text("\n".join(config))
        team.posts.clear(), west.posts.clear()
        assert project.command("run", "--as-of", day).code == 0
        return [
            [p.json["title"].partition(": ")[2] for p in to.posts if p.json["kind"] != "warning"]
            for to in (team, west)
        ]

    with Receiver() as team, Receiver() as west:
        urls = {"TEAM_URL": team.url, "WEST_URL": west.url, "SOURCE_URL": project.source_url}
        for name, url in urls.items():
            monkeypatch.setenv(name, url)

        assert on("2025-06-01", START) == [[], []]
        pool, tiers = project.snapshot().trailing, Page.of(project).rows("#tiers table")
        pooled = stays[stays["scored_at"].between(str(pool.start), str(pool.end))]
        high = pooled["score"] >= 0.2
        assert tiers["high from 0.2"][0] == f"{high.mean():.1%}"
        assert tiers["high from 0.2"][2].startswith(f"{pooled['readmitted'][high].sum()} ")

        assert on("2025-08-11", RAISED) == [["Recall is low at West"]] * 2
        (page,) = (alert for alert in pages(project) if alert.lead)
        assert "deliberate change of policy" in page.summary
        assert {WEST, OVERALL} == {alert.slice for alert in pages(project)}
        link = re.search(r"http://rw.example(\S+/alerts/\w+)", west.posts[0].json["message"])[1]
        for name, note in (("Engineer", "Expected"), ("Lead", "Taken to the committee")):
            project.command("ack", page.id, "--note", note, "--name", name)
        shown = Page(visit(project).get(link).text)
        history = [
            cells[1:]
            for cells in ([c.text for c in r.children] for r in shown.select("#history tbody tr"))
        ]
        assert history[1:] == [
            ["Acknowledged", "Engineer", "Expected"],
            ["Acknowledged", "Lead", "Taken to the committee"],
        ]
        assert "It pages at 100%" in shown.text

        note = "Until the post is filled"
        printed = project.command("accept", page.id, "--note", note, "--until", "2025-12-29").out
        assert tomllib.loads(printed) == tomllib.loads(ACCEPTED)
        assert on("2025-08-12", ACCEPTED) == [["Accepted: Recall is low at West"]] * 2
        (gap,) = project.snapshot().status.standing_gaps
        assert (gap.slice, gap.accepted.note, pages(project)) == (WEST, note, [])
        truth = recall(stays, from_week(stays, 21, site="West"), 0.3)
        assert gap.estimate.value == pytest.approx(truth, abs=0.07)

        assert on("2025-10-26", NEW_VERSION) == [[], []]
        snapshot = project.snapshot()
        assert [(s.day, s.slice, s.new) for s in snapshot.status.switches] == [
            (date(2025, 9, 8), NORTH, "v2")
        ]
        assert NORTH in {alert.slice for alert in snapshot.silenced} and snapshot.firing == ()
        assert scraper(project.config, project.store)().find("alert_firing") == []
        assert {a["state"] for a in project.export("alerts")} <= {
            "silenced",
            "accepted",
            "resolved",
        }
        assert any("Silenced at North" in text for text in Page.of(project).texts(".moments li"))

        assert on("2025-10-27") == [["Recall is low at North"], []]

        assert on("2025-12-28") == [[], []]
        assert leads(project) == [("recall_low", NORTH)]
        assert project.snapshot().reference.start == week(35).date()
        assert [gap.slice for gap in project.snapshot().status.standing_gaps] == [WEST]
        rollout = project.snapshot().status.changes[-1]
        found = next(e for e in rollout.effects if (e.slice, e.metric) == (NORTH, "recall"))
        old, new = found.before.value, found.after.value
        assert old == pytest.approx(recall(stays, from_week(stays, 22, 35, "North")), abs=0.006)
        assert new == pytest.approx(recall(stays, from_week(stays, 35, 45, "North")), abs=0.006)
        assert (found.verdict, rollout.control_sites) == ("worse", 2)

        told = on("2025-12-29")
        assert told == [["Recall is low at West"]] * 2
        assert "accepted until 29 Dec 2025" in west.posts[0].json["message"]
        (listed,) = json.loads(project.command("alerts", "--format", "json").out)
        assert listed["verdict"] == "needs attention" and listed["standing_gaps"] == []
