import math
import subprocess
from collections import Counter
from datetime import UTC, datetime

import pandas as pd
import pytest

from monitor.alerts.lifecycle.acknowledge import acknowledge
from monitor.config.load import load_config
from monitor.results.slices import OVERALL
from monitor.server.gauges.catalog import families
from monitor.store.database import Store
from monitor.store.snapshots import load_snapshot
from tests.support.servers import program
from tests.support.service import scraper
from tests.support.stays import THRESHOLD, make_stays, week

STAYS = make_stays(weeks=6, per_week=300, sites=("North", "South", "East"))


def scrape(project):
    return scraper(project.config, project.store)()


@pytest.fixture(scope="module")
def demo(demo_config):
    config = load_config(demo_config)
    store = Store(config.store.url)
    with store.reading() as connection:
        return scraper(config, store)(), load_snapshot(connection, "readmission")


def promtool(text):
    command = [program("promtool"), "check", "metrics"]
    checked = subprocess.run(command, input=text, capture_output=True, text=True)
    return checked.returncode, checked.stdout + checked.stderr


def test_promtool_passes_every_gauge_even_those_that_the_demo_lacks():
    lines = "# HELP riskwatch_{0} {1}\n# TYPE riskwatch_{0} gauge\nriskwatch_{0} 1\n"
    assert promtool("".join(lines.format(g.name, g.help) for g in families())) == (0, "")


def test_the_gauges_of_a_stay_s_scores_are_in_seconds_and_by_the_day(project):
    """Each stay is scored at 0, 6 and 12 hours. Every other one flags at 6 hours, and has its
    event at 15."""
    hour, stays = pd.Timedelta(hours=1), range(80)
    scores = [
        {"stay": n, "scored_at": week(0) + (n + at) * hour, "score": 0.9 if n % 2 and at else 0.01}
        for n in stays
        for at in (0, 6, 12)
    ]
    onsets = [{"stay": n, "readmitted_at": week(0) + (n + 15) * hour} for n in stays if n % 2]
    by_stay = {"id": None, "episode": "stay"}
    project.write(predictions=scores, labels=onsets).configure(
        horizon="12h", snooze="8h", site=None,
        predictions={**by_stay, "subject": None, "pick": "every"},
        labels={**by_stay, "recorded": None},
    ).run(week(3))  # fmt: skip
    found = scrape(project)
    assert found.value("lead_time_median_seconds") == 9 * 3600
    assert found.value("flags_fired") == 40
    assert found.value("flags_per_patient_day") == pytest.approx(40 / (80 / 2))
    assert found.value("flags_per_event_caught") == found.value("recall_in_horizon") == 1


def test_the_pooled_year_is_in_no_gauge(demo):
    found, snapshot = demo
    headline, year = (pool.slices[OVERALL] for pool in (snapshot.trailing, snapshot.year))
    assert found.value("predictions", group="all") == headline.predictions < year.predictions
    starts = {sample.value for sample in found.find("period_start_timestamp_seconds")}
    assert min(starts) == pd.Timestamp(snapshot.trailing.start).timestamp()


def test_promtool_finds_nothing_wrong_and_no_series_is_repeated_or_undefined(demo):
    found, _ = demo
    assert promtool(found.text) == (0, "")
    assert max(Counter((s.name, *s.labels.items()) for s in found.samples).values()) == 1
    assert all(math.isfinite(sample.value) for sample in found.samples)


def test_headline_gauges_are_the_newest_mature_windows_with_their_intervals(project):
    project.load(STAYS).run()
    found = scrape(project)
    rows = STAYS[(STAYS["scored_at"] >= week(2)) & (STAYS["site"] == "North")]
    events = rows[rows["readmitted"]]
    north = {"model": "readmission", "dimension": "site", "group": "North"}
    assert found.value("recall", **north) == pytest.approx((events["score"] >= THRESHOLD).mean())
    assert found.value("labelled", **north) == len(rows)
    assert found.value("positives", **north) == len(events)
    delay = (events["recorded_at"] - events["readmitted_at"]).median().total_seconds()
    assert found.value("label_delay_median_seconds", **north) == pytest.approx(delay)
    assert found.value("period_start_timestamp_seconds", period="trailing") == week(2).timestamp()
    for record in project.export("metrics", "--period", "trailing"):
        if record["ci_low"] is not None:
            bounds = [found.value(f"{record['metric']}_{end}", group=record["group"])
                      for end in ("ci_low", "ci_high")]  # fmt: skip
            assert bounds == [record["ci_low"], record["ci_high"]]


def test_before_labels_are_in_there_is_volume_and_freshness_but_no_recall(project):
    as_of = week(2) + pd.Timedelta(days=2)
    project.load(STAYS[STAYS["scored_at"] < week(2)]).run(as_of)
    found = scrape(project)
    last_week = STAYS[STAYS["scored_at"].between(week(1), week(2))]
    assert found.value("latest_flagged", group="all") == (last_week["score"] >= THRESHOLD).sum()
    assert not found.find("recall")
    newest = last_week["scored_at"].max().timestamp()
    assert 0 <= found.value("newest_prediction_timestamp_seconds") - newest <= 6 * 3600
    recorded = STAYS.loc[STAYS["readmitted"] & (STAYS["scored_at"] < week(2)), "recorded_at"]
    newest = recorded[recorded <= as_of].max().floor("D").timestamp()
    assert found.value("newest_label_timestamp_seconds") == newest


def test_estimates_drift_evidence_and_challengers_are_those_of_the_snapshot(demo):
    found, snapshot = demo
    ended = [window for window in snapshot.windows if window.status != "open"][-1].start
    drift = {(*d.slice, d.feature): d.psi for d in snapshot.drift if d.window_start == ended}
    start = found.value("period_start_timestamp_seconds", period="early")
    start = datetime.fromtimestamp(start, UTC).date()
    early = {
        (*e.slice, e.metric, e.basis): e.estimate.value
        for e in snapshot.estimates
        if e.window_start == start and e.estimate.value is not None
    }
    evidence = {(*chart.slice, chart.rule): chart.evidence for chart in snapshot.status.detections}
    differences = {
        (*c.slice, c.challenger, c.metric, c.at): c.difference.value
        for c in snapshot.trailing.advice.comparisons
        if c.difference.value is not None
    }
    for name, labels, expected in (
        ("drift_psi", ["feature"], drift),
        ("early_estimate", ["metric", "basis"], early),
        ("evidence_ratio", ["rule"], evidence),
        ("challenger_difference", ["challenger", "metric", "at"], differences),
    ):
        labels = ["dimension", "group", *labels]
        assert expected, name
        assert {tuple(map(s.labels.get, labels)): s.value for s in found.find(name)} == expected


def test_a_site_that_is_gone_is_gone_from_the_next_scrape(project):
    project.load(STAYS).run()
    next_scrape = scraper(project.config, project.store)
    assert 'group="East"' in next_scrape().text
    project.load(STAYS.replace({"site": {"East": "North"}})).run(full=True)
    assert 'group="East"' not in next_scrape().text


def test_small_slices_are_absent_and_those_with_few_events_have_only_counts(project):
    stays = STAYS.copy()
    stays.loc[stays.index % 20 == 0, "site"] = "Few events"
    stays.loc[stays.index % 300 == 1, "site"] = "Tiny"
    stays.loc[stays.index % 300 == 2, "site"] = "Tinier"
    stays.loc[stays.index % 30 == 3, "site"] = "Also withheld"
    stays.loc[(stays["site"] == "Few events") & (stays.index % 100 != 0), "readmitted"] = False
    project.load(stays).run()
    found = scrape(project)
    assert 'group="Tin' not in found.text
    assert found.value("predictions", group="Few events") == 60
    assert found.value("true_positives", group="Few events") is not None
    assert found.value("flag_rate", group="Few events") is not None
    assert found.value("recall", group="Few events") is None


def test_a_group_s_name_stays_text(project):
    name = 'St "Mary’s" \\ {a,b}\nWing'
    project.load(STAYS.replace({"site": {"East": name}})).run()
    assert scrape(project).value("recall", group=name.replace("\n", " ")) > 0


def test_the_cap_drops_whole_slices_from_the_end_and_says_how_many_series(project):
    project.load(STAYS).configure(subgroups=["sex"]).run()
    whole = scrape(project)
    sizes = Counter(
        s.labels["group"] for s in whole.samples if "id" not in s.labels and "group" in s.labels
    )
    cap = sizes.total() - 1
    capped = scrape(project.configure({"service": {"max_series": cap}}, subgroups=["sex"]))
    assert whole.value("series_dropped") == 0
    states = [capped.find(f"requirement_{g}", group="Male") for g in ("state", "wait_seconds")]
    assert capped.value("series_dropped") == sizes["Male"] - sum(map(len, states))
    assert capped.value("series_limit") == cap
    assert [s.labels["group"] for s in capped.find("recall")] == [
        *("all", "East", "North", "South", "Female")
    ]


def test_every_site_keeps_its_verdict_whatever_the_cap(project):
    project.load(STAYS).configure({"service": {"max_series": 1}}).run()
    found = scrape(project)
    for gauge in ("cannot_tell", "verdict_info"):
        assert {s.labels["group"] for s in found.find(gauge)} == {"all", "East", "North", "South"}
    assert [s.labels["group"] for s in found.find("recall")] == ["all"]


def test_an_alert_and_its_acknowledgement_show_whatever_the_cap(project):
    project.load(STAYS.assign(score=STAYS["score"] / 5))
    project.configure({"service": {"max_series": 1}}, alerts={"recall_floor": 0.7}).run(week(12))
    next_scrape = scraper(project.config, project.store)
    firing = project.snapshot().firing
    alert = next(a for a in firing if a.rule == "recall_low")
    assert {s.labels["id"] for s in next_scrape().find("alert_firing")} == {a.id for a in firing}
    assert next_scrape().value("alert_info", id=alert.id, summary=alert.summary) == 1
    assert next_scrape().value("alert_acknowledged", id=alert.id) == 0
    with project.store.writing() as connection:
        acknowledge(connection, alert.id, "Looking", datetime.now(UTC))
    assert next_scrape().value("alert_acknowledged", id=alert.id) == 1


def test_health_counts_failures_since_the_last_success_and_rows_that_were_rejected(project):
    assert scrape(project).value("run_failures") == 0
    assert not scrape(project).find("last_success_timestamp_seconds")
    project.load(STAYS.assign(score=STAYS["score"].mask(STAYS.index < 7))).run()
    project.sql("DROP TABLE labels")
    assert [project.command("run").code for _ in range(2)] == [2, 2]
    found = scrape(project)
    assert (found.value("run_failures"), found.value("run_rows_rejected")) == (2, 7)
    assert found.value("finding_rows", reason="prediction with an empty or unreadable score") == 7
