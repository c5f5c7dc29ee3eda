"""Every output of a model whose flags are acted on allows for that care, and says so."""

import numpy as np
import pytest

import monitor
from monitor.config.alerts import Limit
from monitor.reports.scope import Scope
from monitor.reports.tiers import tier_rows
from monitor.results.slices import OVERALL
from tests.support import care
from tests.support.numbers import numbers
from tests.support.project import Project
from tests.support.reports import Page
from tests.support.stays import THRESHOLD, make_stays, week
from tests.support.timelines import from_week

STAYS = make_stays(10, 2000)


@pytest.fixture(scope="module")
def cared_for(tmp_path_factory):
    """Care and a new version begin together, and the floor is above what the model reaches."""
    stays = care.give_care(STAYS, np.random.default_rng(1), share=0.9, since=6)
    stays["version"] = np.where(from_week(stays, 6), "new", "old")
    project = Project(tmp_path_factory.mktemp("care")).load(stays.assign(rival=stays["score"]))
    project.configure(
        reference={"start": week(0), "end": week(6)},
        predictions={"intervention": "treated", "version": "version"},
        tiers={"high": 0.25, "medium": THRESHOLD},
        challengers=["rival"],
        alerts={"recall_floor": 0.8},
    ).run(week(17))
    return project


def test_the_pools_and_a_review_agree_with_the_truth(cared_for):
    snapshot = cared_for.snapshot()
    before = snapshot.reference.slices[OVERALL].metrics
    assert before["recall_without_care"] == before["recall"]
    for pool in (snapshot.trailing, snapshot.year):
        figures = pool.slices[OVERALL].metrics
        allowing = figures["recall_without_care"]
        assert figures["recall"].value < allowing.ci_low < care.true_recall(THRESHOLD)
        assert care.true_recall(THRESHOLD) < allowing.ci_high

    pool = snapshot.trailing
    review = monitor.review(cared_for.config_file, start=pool.start, end=pool.end)
    found = review.query("group == 'all'").set_index("metric")["value"]
    recall = pool.slices[OVERALL].metrics["recall_without_care"].value
    assert found["recall_without_care"] == pytest.approx(recall)
    assert round(recall, 2) in numbers(Page(review.attrs["html"]).texts(".figures")[0])


def test_the_report_advises_the_threshold_that_the_command_finds(cared_for):
    records = cared_for.command("threshold", "--format", "json").json()
    proposed = next(record for record in records if record["proposed"])
    assert proposed["allows_for_care"]
    assert care.true_recall(proposed["threshold"]) == pytest.approx(0.8, abs=0.035)
    (remedy,) = (r for r in cared_for.snapshot().trailing.advice.remedies if r.slice == OVERALL)
    assert remedy.threshold == pytest.approx(proposed["threshold"], abs=1e-3)
    assert remedy.threshold in numbers(" ".join(Page.of(cared_for).texts("#advice li")))


@pytest.mark.parametrize("command", ["threshold", "compare", "recalibrate", "misses"])
def test_each_decision_says_that_it_allows_for_care(cared_for, command):
    to_file = ("--out", cared_for.folder / "missed.csv") * (command == "misses")
    said = cared_for.command(command, *to_file).out
    assert "Care is allowed for" in said or "allowing for care" in said


def test_tiers_show_the_risk_without_care(cared_for):
    high = tier_rows(Scope.of(cared_for.config.models[0], cared_for.snapshot()))[0]
    risks = STAYS.loc[from_week(STAYS, 6), "score"]
    assert high.event_rate.ci_low < risks[risks >= 0.25].mean() < high.event_rate.ci_high
    assert high.of_all == pytest.approx(risks[risks >= 0.25].sum() / risks.sum(), abs=0.04)


def test_a_version_is_not_blamed_for_the_care_that_came_with_it(cared_for):
    (change,) = cared_for.snapshot().status.changes
    found = {effect.metric: effect for effect in change.effects if effect.slice == OVERALL}
    assert {"recall_without_care", "untreated_observed_expected"} <= found.keys()
    assert all(e.difference.ci_low < 0 < e.difference.ci_high for e in found.values())


def test_a_limit_is_refused_on_a_metric_that_windows_lack():
    with pytest.raises(ValueError, match="single windows"):
        Limit(metric="recall_without_care", below=0.7)
