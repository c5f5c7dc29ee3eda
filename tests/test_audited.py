"""The guide to audited labels, followed to the letter, and a model that loses patients. All rows
are synthetic, but for the published counts of the liver scans.
"""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import monitor
from benchmarks.weights import FIGURES, Case, Hospital, headline, make_rows, true_figures
from monitor.alerts.rules import PAGING_RULES
from monitor.results.audit import reviews_needed
from monitor.results.slices import OVERALL
from tests.support.project import Project, riskwatch

PAGE = (Path(__file__).parents[1] / "docs/how-to/audited-labels.md").read_text("utf-8")
AUDIT, AS_OF = Case(900, 0.65, has_score=False), "2025-06-16"


def block(kind):
    return re.search(rf"```{kind}\n(.*?)```", PAGE, re.S)[1].strip()


def triage(folder, rows):
    rows = rows.rename(columns={"time": "scored_at", "known": "reviewed_at", "outcome": "bleed"})
    rows = rows.assign(scan=rows.index, site=rows["group:site"])
    rows[["scan", "scored_at", "site", "flagged"]].to_csv(folder / "scans.csv", index=False)
    reviews = rows.loc[rows["bleed"] >= 0, ["scan", "bleed", "reviewed_at"]]
    reviews.to_csv(folder / "reviews.csv", index=False)
    project = Project(folder)
    project.config_file.write_text(block("toml"))
    return project, project.command("run", "--as-of", AS_OF)


def scans(case=AUDIT, weeks=23):
    return make_rows(np.random.default_rng(4), case, weeks, is_noisy=False)


def in_period(rows, period):
    return rows[rows["time"].between(*map(pd.Timestamp, period.span), inclusive="left")]


def by_begg_and_greenes(rows):
    arms = rows.assign(seen=rows["outcome"].where(rows["outcome"] >= 0)).groupby(
        ["flagged", "group:site"]
    )["seen"]
    events = (arms.mean() * arms.size()).groupby("flagged").sum()
    return events[True] / events.sum()


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    rows = scans()
    return rows, *triage(tmp_path_factory.mktemp("audited"), rows)


def test_windows_pools_and_the_year_are_corrected_with_no_setting(audited):
    rows, project, _ = audited
    snapshot = project.snapshot("triage")
    for period in (snapshot.windows[5], snapshot.trailing, snapshot.reference):
        own, result = in_period(rows, period), period.slices[OVERALL]
        recall, truth = result.metrics["recall"], own["flagged"][own["truth"]].mean()
        assert recall.value == pytest.approx(by_begg_and_greenes(own))
        assert recall.ci_low < truth < recall.ci_high and recall.method.startswith("weighted")
        assert result.positives == (own["outcome"] == 1).sum()
    year = snapshot.year.slices[OVERALL].metrics["recall"]
    assert year.value == pytest.approx(
        by_begg_and_greenes(in_period(rows, snapshot.year)), abs=0.03
    )
    assert year.ci_high - year.ci_low > 0.12
    assert "page" not in {alert.severity for alert in snapshot.alerts}


def test_every_output_says_that_labels_were_sampled(audited):
    _, project, run = audited
    said, dates = block("text"), ("--start", "2025-01-06", "--end", "2025-04-07")
    assert said in " ".join(run.err.split())
    assert said in " ".join(project.command("alerts").out.split())
    for command in (("report",), ("report", "--shareable"), ("review", *dates)):
        out = project.folder / "page.html"
        assert project.command(*command, "--out", out).code == 0
        assert said in out.read_text() and "ROC-AUC</" not in out.read_text()
    assert "which stand for" in project.command("misses", "--out", project.folder / "x.csv").out


def test_flags_alone_have_no_figure_rule_or_decision_that_needs_a_score(audited):
    _, project, _ = audited
    snapshot = project.snapshot("triage")
    names = {record["metric"] for record in project.export()}
    assert "recall" in names and not names & {"roc_auc", "average_precision", "mean_score"}
    assert {one.rule for one in snapshot.status.detections} == {"recall_low"}
    assert {one.metric for one in snapshot.status.requirements} == {"recall"}
    assert {drift.feature for drift in snapshot.drift} == {"site"}
    assert snapshot.trailing.slices[OVERALL].curves is None
    for command in ("threshold", "recalibrate", "compare"):
        refused = project.command(command)
        assert refused.code == 2 and "flags alone" in refused.err


def test_only_precision_is_estimated_early(audited):
    rows, project, _ = audited
    snapshot = project.snapshot("triage")
    (early,) = (e for e in snapshot.estimates if e.slice == OVERALL and e.estimate.value)
    assert early.metric == "precision"
    assert early.estimate.ci_low < rows["truth"][rows["flagged"]].mean() < early.estimate.ci_high


def test_the_advised_reviews_bring_recall_to_the_promised_precision(audited):
    rows, project, _ = audited
    pool = project.snapshot("triage").trailing
    rows, more = in_period(rows, pool), reviews_needed(pool, OVERALL, 0.1)
    assert "±0.10 takes about" in " ".join(project.command("alerts").out.split())
    margins = []
    for seed in range(5):
        extra = rows.index.isin(rows[rows["outcome"] < 0].sample(more, random_state=seed).index)
        label = rows["truth"].astype(float).where(extra | (rows["outcome"] >= 0))
        found = monitor.evaluate(rows.assign(y=label), label="y", flag="flagged", metrics="recall")
        margins += list((found["ci_high"] - found["ci_low"]) / 2)
    assert np.mean(margins) == pytest.approx(0.1, abs=0.015)


def test_when_the_audit_stops_recall_is_undefined_and_older_weeks_do_not_vouch_for_it(tmp_path):
    rows = scans(replace(AUDIT, per_week=400, recall=0.9, audited=(0.3, 0.3, 0.3)))
    rows.loc[~rows["flagged"] & (rows["time"] >= "2025-05-05"), "outcome"] = -1
    project, run = triage(tmp_path, rows)
    snapshot = project.snapshot("triage")
    figures, flags = snapshot.trailing.slices[OVERALL].metrics, rows[rows["flagged"]]
    assert figures["recall"].value is figures["estimated_false_negatives"].value is None
    expected = in_period(flags, snapshot.trailing)["truth"].mean()
    assert figures["precision"].value == pytest.approx(expected)
    assert {one.state for one in snapshot.status.requirements} == {"undecided"}
    assert "Recall cannot be measured" in " ".join(run.err.split())


def test_the_liver_scans_are_reproduced(tmp_path, monkeypatch):
    counts = [231, 32, 166, 27, 54, 140]
    scan, disease = np.repeat([1, 1, 1, 0, 0, 0], counts), np.repeat([1, 0, None] * 2, counts)
    pd.DataFrame({"scan": scan, "disease": disease}).to_csv(tmp_path / "liver.csv", index=False)
    monkeypatch.chdir(tmp_path)
    command = shlex.split(block("sh"))[1:]
    found = {one["metric"]: one for one in riskwatch(*command, "--format", "json").json()}
    assert [round(found[name]["value"], 4) for name in ("recall", "specificity")] == [
        0.8365,
        0.7384,
    ]
    # Begg and Greenes's own variance gives 0.788 to 0.885.
    assert 0.76 < found["recall"]["ci_low"] < 0.79 and 0.88 < found["recall"]["ci_high"] < 0.9
    text = riskwatch(*command).out
    assert "61% of flagged rows have one, and 37% of the rest" in text
    for name, value in re.findall(r"^\| (\w+) \| [\d.]+ \| ([\d.]+) \|$", PAGE, re.M):
        assert re.search(rf"^{name} +{value}", text, re.M)
    assert "Flags are as recorded" in riskwatch(*command, "--format", "html").out


def test_a_third_lost_gives_the_true_observed_over_expected(project):
    case = Case(2500, 0.65, lost=1 / 3, lost_if_flagged=2)
    rows = make_rows(np.random.default_rng(2), case, 4, is_noisy=False)
    stays = rows[["time", "score"]].assign(stay=rows.index, site=rows["group:site"].astype(str))
    stays["last_seen"] = rows["time"] + pd.to_timedelta(rows["followed_days"] + 0.01, unit="D")
    deaths = rows.loc[rows["outcome"] == 1, ["event", "known"]].reset_index(names="stay")
    project.write(predictions=stays, labels=deaths).configure(
        horizon="365d",
        threshold=case.model.threshold,
        predictions={"time": "time", "subject": None, "followed_until": "last_seen"},
        labels={"time": "event", "recorded": "known"},
    )
    run = project.command("run", "--as-of", "2026-02-16")
    figures = project.snapshot().trailing.slices[OVERALL].metrics
    assert len(deaths) / rows["score"].sum() < 0.8
    truth = rows["truth"].sum() / rows["score"].sum()
    assert figures["observed_expected"].value == pytest.approx(truth, abs=0.04)
    lost = ((rows["outcome"] == 0) & (rows["followed_days"] < 365)).mean()
    assert figures["lost_share"].value == pytest.approx(lost, abs=0.001)
    assert "lost to follow-up" in " ".join(run.err.split())


@pytest.mark.parametrize(
    "case", [Case(recall=0.65), Case(600, 0.65, lost=1 / 3)], ids=["audit", "lost"]
)
def test_figures_are_unbiased_and_their_intervals_cover(case):
    value, low, high, _ = np.array([headline(case, seed) for seed in range(60)], float).T
    for at, truth in enumerate(true_figures(case)[:-1]):
        assert abs(value[at].mean() - truth) < 3 * value[at].std() / np.sqrt(60) + 0.01, FIGURES[at]
        assert ((low[at] < truth) & (truth < high[at])).mean() > 0.87, FIGURES[at]


@pytest.mark.parametrize(
    ("case", "rules"),
    [
        pytest.param(Case(), set(), id="sound"),
        pytest.param(Case(recall_later=0.6, has_score=False), {"recall_low"}, id="recall falls"),
    ],
)
def test_under_an_audit_only_a_fault_raises_a_page_and_the_flag_rate_is_no_lack_of_labels(
    case, rules
):
    alerts = Hospital(0, case, case.onset + 21).alerts(case.onset + 20)
    pages = [alert for alert in alerts if alert.rule in PAGING_RULES]
    assert {page.rule for page in pages} == rules and all(p.figures.is_weighted for p in pages)
    assert "label_coverage" not in {alert.rule for alert in alerts}
