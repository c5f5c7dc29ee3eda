import re
from dataclasses import replace
from datetime import date

from monitor.config.alerts import Alerts
from monitor.results.alerts import Alert
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus, StandingGap
from monitor.stats.intervals import Estimate
from monitor.text import verdict as shown
from monitor.text.alerts import rule_title
from tests.support.figures import judged
from tests.support.numbers import numbers

NORTH, SOUTH = Slice("site", "North"), Slice("site", "South")


def verdict(model, snapshot, focus=None):
    return shown.verdict(model, judged(model, snapshot), focus)


def alert(rule="recall_low", key=NORTH, severity="page", state="firing", topic="", **more):
    return Alert(rule, key, topic, severity, state, date(2025, 2, 3), "Why.", **more)


def with_gap(snapshot, key, target):
    gap = StandingGap(
        "recall_low", key, "recall", Estimate(0.4, 0.3, 0.5), target, summary="Short."
    )
    return replace(snapshot, status=MonitorStatus(standing_gaps=(gap,)))


def test_a_steady_model_is_healthy_and_quotes_its_recall_and_floor(steady):
    model, snapshot = steady
    recall = snapshot.trailing.slices[OVERALL].metrics["recall"].value
    found = verdict(model, snapshot)
    assert found.state == "healthy"
    assert numbers(found.sentence) == [round(100 * recall), 100, 60]


def test_a_page_is_named_before_a_warning_and_one_fault_counts_once(steady):
    model, snapshot = steady
    alerts = (
        alert("drift", SOUTH, "warning", topic="age"),
        alert(key=OVERALL, incident="i1", lead=False),
        alert(incident="i1"),
    )
    found = verdict(model, replace(snapshot, alerts=alerts))
    assert found.state == "needs attention"
    assert set(re.findall("North|South|overall", found.sentence)) == {"North"}
    assert numbers(found.sentence) == [1]


def test_a_dead_label_feed_is_not_healthy(steady):
    model, snapshot = steady
    found = verdict(model, replace(snapshot, alerts=(alert("labels_quiet", OVERALL, "warning"),)))
    assert found.state == "needs attention"
    assert rule_title("labels_quiet").lower() in found.sentence


def test_a_resolved_alert_leaves_the_model_healthy(steady):
    model, snapshot = steady
    assert verdict(model, replace(snapshot, alerts=(alert(state="resolved"),))).state == "healthy"


def test_a_site_is_judged_on_its_own_alerts(steady):
    model, snapshot = steady
    snapshot = replace(snapshot, alerts=(alert(),))
    assert verdict(model, snapshot, SOUTH).state == "healthy"
    assert verdict(model, snapshot, NORTH).state == "needs attention"


def test_recall_clearly_under_the_floor_needs_attention_without_an_alert(steady):
    model, snapshot = steady
    recall = snapshot.status.requirements[0].estimate

    def with_floor(floor):
        return verdict(model.model_copy(update={"alerts": Alerts(recall_floor=floor)}), snapshot)

    assert with_floor(recall.ci_high + 0.001).state == "needs attention"
    assert with_floor(recall.ci_high - 0.001).state == "healthy"


def test_a_standing_gap_needs_attention_where_it_is_and_only_while_it_lasts(steady):
    model, snapshot = steady
    mended, north = with_gap(snapshot, NORTH, 0.6), snapshot.trailing.slices[NORTH]
    short = replace(north, metrics={**north.metrics, "recall": Estimate(0.4, 0.3, 0.5)})
    pool = replace(snapshot.trailing, slices={**snapshot.trailing.slices, NORTH: short})
    lasting = replace(mended, trailing=pool)
    assert verdict(model, lasting, NORTH).state == "needs attention"
    assert verdict(model, mended, NORTH).state == "healthy"
    assert verdict(model, lasting).state == "healthy"
    assert numbers(verdict(model, lasting).sentence)[-1] == 1


def test_without_outcomes_there_is_not_enough_data_unless_an_alert_fires(steady):
    model, snapshot = steady
    new = replace(snapshot, trailing=None, reference=None)
    assert verdict(model, new).state == "not enough data yet"
    assert verdict(model, replace(new, alerts=(alert(early=True),))).state == "needs attention"
    assert verdict(model, snapshot, Slice("site", "Nowhere")).state == "not enough data yet"
