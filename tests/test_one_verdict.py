"""For each rule, with and without care and rounding, every output gives one verdict and figure."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import monitor
from monitor.alerts.rules import PAGING_RULES
from monitor.reports.email import write_email
from monitor.results.slices import OVERALL, Slice
from tests.server.web.conftest import visit
from tests.support.numbers import numbers
from tests.support.reports import Page
from tests.support.service import scraper
from tests.support.stays import THRESHOLD, make_stays, up_to_now
from tests.support.timelines import from_week, move_scores, redraw, shifted

NORTH = Slice("site", "North")
FAULTS = {
    None: lambda stays, rows: stays,
    "recall_low": lambda stays, rows: move_scores(stays, rows, -1.0),
    "risk_underestimated": lambda s, rows: s.assign(
        risk=s["risk"].mask(rows, shifted(s["risk"], 0.7))
    ),
    # Scores rise, since a fall in events as large cannot be told from lost labels.
    "risk_overestimated": lambda stays, rows: move_scores(stays, rows, 0.5),
    "calibration_slope": lambda s, rows: s.assign(
        risk=s["risk"].mask(rows, expit(-1.85 + 0.35 * (logit(s["risk"]) + 2.2)))
    ),
}


def hospital(project, rule, has_care):
    """Stays up to now, so that the service's outputs are fresh. One clinic is too small to show."""
    stays = make_stays(weeks=19, per_week=1500, seed=1)
    stays = FAULTS[rule](stays.assign(risk=stays["score"]), from_week(stays, 6))
    is_chosen = np.random.default_rng(2).random(len(stays)) < 0.6
    stays["treated"] = has_care & (stays["score"] >= THRESHOLD) & is_chosen & from_week(stays, 5)
    redraw(stays, from_week(stays, 0), stays["risk"] / (1 + stays["treated"]))
    stays.loc[::1400, "site"] = "Clinic"
    stays = up_to_now(stays)
    start = stays["scored_at"].min().normalize()
    project.load(stays).configure(
        reference={"start": start, "end": start + pd.Timedelta(weeks=5)},
        alerts={"recall_floor": 0.62},
        predictions={"intervention": "treated" if has_care else None},
    )
    return monitor.run(project.config_file).iloc[0]


@pytest.mark.parametrize("has_care", [False, True], ids=["", "care"])
@pytest.mark.parametrize("rule", FAULTS)
def test_every_output_gives_the_same_verdict_and_figure(project, rule, has_care):
    ran = hospital(project, rule, has_care)
    model, snapshot, client = project.config.models[0], project.snapshot(), visit(project)
    pool, state = snapshot.trailing, "needs attention" if rule else "healthy"
    assert rule is None or (rule, OVERALL) in {(a.rule, a.slice) for a in snapshot.firing}

    (listed,) = json.loads(project.command("alerts", "--format", "json").out)
    (served,) = client.get("/api/v1/models").json()
    scrape = scraper(project.config, project.store)()
    gauges = {one.labels["group"]: one.labels for one in scrape.find("verdict_info")}
    report, shareable = Page.of(project), Page.of(project, shareable=True)
    email = write_email(model, snapshot, "")
    reviews = [
        monitor.review(project.config_file, start=pool.start, end=pool.end, shareable=is_rounded)
        for is_rounded in (False, True)
    ]
    records = [ran, listed, served, gauges["all"]]
    assert {(record["verdict"], record["summary"]) for record in records} == {(state, ran.summary)}
    assert ran.summary in report.texts(".verdict p")[0] and ran.summary in email.text
    titles = [
        *(page.texts(".verdict h2")[0] for page in (report, shareable)),
        *(Page(review.attrs["html"]).texts(".ranking .badge")[0] for review in reviews),
    ]
    assert len({title.replace("paged", "failing") for title in titles}) == 1
    assert titles[0].lower().startswith(state) and f": {state}" in email.subject
    site = Page.of(project, focus=NORTH).texts(".verdict h2")[0]
    assert (
        site.lower().startswith(gauges["North"]["verdict"]) and gauges["North"]["verdict"] == state
    )

    # Rounding changes digits, and no badge or step.
    assert report.texts("#groups .badge") == shareable.texts("#groups .badge")
    commands = [
        re.findall(r"riskwatch (\w+)", " ".join(p.texts("#advice li"))) for p in (report, shareable)
    ]
    assert commands[0] == commands[1] and bool(commands[0]) == bool(rule)

    metric, figure = PAGING_RULES[rule or "recall_low"].judged(pool.slices[OVERALL])
    exported = project.export("metrics", "--period", "trailing")
    answered = client.get(f"/api/v1/models/{model.name}/metrics?period=trailing").json()
    values = [
        next(r["value"] for r in found if (r["group"], r["metric"]) == ("all", metric))
        for found in (exported, answered, reviews[0].to_dict("records"))
    ]
    values.append(scrape.value(metric, group="all"))
    assert values == pytest.approx([figure.value] * 4, abs=1e-6)
    for text in (report.sections["summary"], email.text):
        assert round(figure.value, 2) in numbers(text)
    assert min(abs(n - figure.value) for n in numbers(shareable.sections["summary"])) < 0.02


def test_an_empty_store_has_one_verdict(project):
    project.store.migrate()
    (served,) = visit(project).get("/api/v1/models").json()
    (gauge,) = scraper(project.config, project.store)().find("verdict_info")
    assert served["verdict"] == gauge.labels["verdict"] == "cannot tell"
    assert served["summary"] == gauge.labels["summary"]
    assert "no results yet" in project.command("alerts").err
