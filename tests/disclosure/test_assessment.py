"""What the judge gives, once small groups are protected in it."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from monitor.alerts.rules import RULES
from monitor.disclosure.assessment import disclosed
from monitor.disclosure.digits import Digits
from monitor.results.assessment import Assessment
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus
from tests.support.numbers import numbers
from tests.support.project import Project
from tests.support.stays import make_stays, week

NORTH, CLINIC, RARE = Slice("site", "North"), Slice("site", "Clinic"), Slice("sex", "Other")


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """North's scores fall, and it covers a small clinic. Run with and without any protection."""
    stays = make_stays(18, 600, sites=("North", "North", "South"))
    stays.loc[::100, "site"] = "Clinic"
    stays.loc[50::120, "sex"] = "Other"
    stays.loc[(stays["site"] != "South") & (stays["scored_at"] >= week(7)), "score"] /= 3
    snapshots = []
    for min_cell in (11, 0):
        project = Project(tmp_path_factory.mktemp("judged")).load(stays)
        project.configure(
            min_cell=min_cell,
            subgroups=["sex"],
            features={"numeric": ["age"]},
            reference={"start": week(0), "end": week(6)},
            alerts={
                "recall_floor": 0.7,
                "capacity": {"North": 20, "Clinic": 1},
                "rules": [{"metric": "flag_rate", "dimension": "site", "below": 0.2}],
            },
        ).run(week(18))
        snapshots.append(project.snapshot())
    return snapshots


def test_no_verdict_badge_alert_or_step_changes(hospital):
    said, exact = hospital
    assert said.status.verdicts == exact.status.verdicts
    assert said.status.verdict_on(NORTH).reason == "failing" and NORTH in said.trailing.blurred
    states = [[(r.slice, r.metric, r.state) for r in one.status.requirements] for one in hospital]
    assert (states[0], said.status.lagging) == (states[1], exact.status.lagging)
    decided = [[replace(a, figures=None, summary="") for a in one.alerts] for one in hospital]
    assert decided[0] == decided[1]


def test_what_is_said_of_an_exact_slice_stays_exact(hospital):
    for part in ("estimates", "drift"):
        said, exact = (
            [x for x in getattr(one, part) if x.slice == Slice("site", "South")] for one in hospital
        )
        of_no_small_group = [x for x in exact if getattr(x, "feature", "") != "sex"]
        assert of_no_small_group and all(x in said for x in of_no_small_group)


def test_a_page_and_a_warning_quote_the_published_figures(hospital):
    said, _ = hospital
    alerts = {alert.rule: alert for alert in reversed(said.alerts) if alert.slice == NORTH}
    recalls = (p.slices[NORTH].metrics["recall"].value for p in (said.trailing, said.reference))
    assert {round(recall, 2) for recall in recalls} <= set(numbers(alerts["recall_low"].summary))
    windows = {window.start: window.slices[NORTH] for window in said.windows}
    over, limit = alerts["over_capacity"].figures, alerts["metric_limit"].figures
    assert over.estimate.value == windows[over.window].counts["flagged"]
    assert limit.estimate == windows[limit.window].metrics["flag_rate"]


def test_an_alert_that_is_carried_over_from_the_store_is_not_moved_again(hospital):
    said, _ = hospital
    model = SimpleNamespace(dimensions={"site": ("site",)}, min_cell=11)
    digits = Digits(model, RULES, b"another", [(period, period) for period in said.periods])
    pages = tuple(a for a in said.alerts if a.slice == NORTH and a.severity == "page")
    fresh = tuple(replace(page, id="") for page in pages)
    assert disclosed(digits, Assessment(MonitorStatus(), pages)).alerts == pages
    assert disclosed(digits, Assessment(MonitorStatus(), fresh)).alerts != fresh


def test_a_warning_on_a_hidden_group_is_raised_and_has_no_figure(hospital):
    said, exact = (
        next(a for a in one.alerts if (a.rule, a.slice) == ("over_capacity", CLINIC))
        for one in hospital
    )
    assert exact.figures.estimate.value >= 2 and said.figures.estimate.value is None
    assert said.figures.rows is None and "More flags were raised at Clinic" in said.summary


def test_drift_does_not_give_the_rows_of_a_small_group_or_of_its_cover(hospital):
    said, exact = hospital
    rows = {window.start: window.slices[NORTH].predictions for window in said.windows}
    of_north = [drift for drift in said.drift if drift.slice == NORTH]
    assert of_north and all(drift.rows == rows[drift.window_start] for drift in of_north)
    assert all(d.psi == round(d.psi, 2) for d in said.drift if d.feature in ("sex", "site"))

    def bins(snapshot):
        (found,) = (
            d for d in snapshot.status.distributions if (d.slice, d.feature) == (OVERALL, "sex")
        )
        return dict(zip(found.bins, (round(600 * share) for share in found.current), strict=True))

    assert bins(exact)["Other"] == 5
    assert "Other" not in bins(said) and all(n % 5 == 0 and n > 10 for n in bins(said).values())


def test_a_covers_early_estimates_and_evidence_are_inexact(hospital):
    said, exact = (
        {(e.window_start, e.metric): e.estimate for e in one.estimates if e.slice == NORTH}
        for one in hospital
    )
    pairs = [(said[key], true) for key, true in exact.items() if true.value is not None]
    assert sum(one.value != round(true.value, 2) for one, true in pairs) > len(pairs) / 3
    assert all(one.ci_low <= true.value <= one.ci_high for one, true in pairs)
    levels = [
        {c.evidence for c in one.status.detections if c.slice in (CLINIC, RARE)} for one in hospital
    ]
    assert levels[0] <= {0, 0.25, 0.5, 0.75, 1} and not levels[1] <= {0, 0.25, 0.5, 0.75, 1}
