"""Timelines: a fault is put in the source, and the product runs as time passes."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from benchmarks.alerts import detection, quiet_year
from benchmarks.stream import ONSET, Case, Stream
from monitor.alerts.judge import judge
from monitor.results.slices import OVERALL
from tests.support.stays import week
from tests.support.timelines import (
    NORTH,
    SETTINGS,
    from_week,
    leads,
    pages,
    redraw,
    shifted,
    stream,
)


def test_a_stream_where_nothing_changes_raises_nothing(counted):
    counted.load(stream()).configure(**SETTINGS, features={"numeric": ["age"]}).run(week(20))
    snapshot = counted.snapshot()
    assert snapshot.alerts == () and snapshot.status.standing_gaps == ()
    assert len(snapshot.status.detections) == 6 * 5


def test_a_fault_at_one_site_pages_early_once_and_resolves_after_it_is_mended(counted):
    stays = stream(26)
    stays.loc[from_week(stays, 10, 14) & (stays["site"] == "North"), "score"] *= 0.25
    change = {"date": week(10), "note": "New lab feed at North"}
    counted.load(stays).configure(**SETTINGS, changes=[change]).run(week(11))
    assert pages(counted) == []

    counted.run(week(15))
    assert leads(counted) == [("recall_low", NORTH)]
    first = pages(counted)[0]
    assert first.early and first.opened_window == week(10).date()
    assert any(one.is_paging_early for one in counted.snapshot().status.requirements)
    harm = first.figures
    assert harm.estimate.ci_high < harm.floor < harm.reference and harm.events > 20
    assert harm.changes == ((week(10).date(), change["note"]),)

    counted.run(week(20))
    assert (pages(counted)[0].id, pages(counted)[0].early) == (first.id, False)
    assert not any(page.slice.is_pocket for page in pages(counted))
    required = counted.snapshot().status.requirements_of(first.slice)
    assert not any(one.is_paging_early for one in required if one.rule == first.rule)
    counted.run(week(26))
    assert pages(counted) == []
    (ended,) = [a for a in pages(counted, "resolved") if a.key == first.key]
    assert ended.id == first.id and ended.resolved_window > week(13).date()


def test_without_early_evidence_a_page_waits_for_mature_windows(counted):
    stays = stream(16)
    stays.loc[from_week(stays, 10), "score"] *= 0.3
    counted.load(stays).configure(**SETTINGS | {"alerts": {"early": False}}).run(week(16))
    assert pages(counted) == []
    counted.run(week(17))
    assert leads(counted) == [("recall_low", OVERALL)]


@pytest.mark.parametrize(
    ("true_log_odds", "rule", "topic", "is_over_one"),
    [
        (lambda x: x + np.log(1.7), "risk_underestimated", "", True),
        (lambda x: x - np.log(1.7), "risk_overestimated", "", False),
        (lambda x: -1.6 + 2.0 * (x + 1.4), "calibration_slope", "too moderate", True),
        (lambda x: -1.8 + 0.4 * (x + 2.1), "calibration_slope", "too extreme", False),
    ],
)
def test_each_kind_of_miscalibration_raises_its_own_rule(
    counted, true_log_odds, rule, topic, is_over_one
):
    stays = stream(16)
    redraw(stays, from_week(stays, 8), expit(true_log_odds(logit(stays["score"]))))
    counted.load(stays).configure(**SETTINGS).run(week(22))
    (page,) = (
        a
        for a in pages(counted)
        if a.slice == OVERALL and a.rule not in ("recall_low", "roc_auc_low")
    )
    assert (page.rule, page.topic, page.figures.estimate.value > 1) == (rule, topic, is_over_one)


def test_a_standing_gap_is_shown_and_does_not_page(counted):
    stays = stream()
    north = stays["site"] == "North"
    stays.loc[north, "score"] *= 0.5
    redraw(stays, north, stays["score"])
    counted.load(stays).configure(**SETTINGS).run(week(26))
    assert pages(counted) == []
    assert ("recall_low", NORTH) in [
        (g.rule, g.slice) for g in counted.snapshot().status.standing_gaps
    ]


def test_a_reference_window_with_no_events_does_not_blind_the_chart(counted):
    stays = stream(12)
    stays.loc[from_week(stays, 2, 3), "readmitted"] = False
    stays.loc[from_week(stays, 8), "score"] *= 0.3
    counted.load(stays).configure(**SETTINGS | {"alerts": {}}).run(week(18))
    assert leads(counted) == [("recall_low", OVERALL)]


def test_a_shift_in_case_mix_is_named_as_the_cause(counted):
    stays = stream(20)
    underestimated = stays["site"] == "North"
    redraw(stays, underestimated, shifted(stays["score"], 0.9))
    stays = stays[~from_week(stays, 6) | underestimated | (stays.index % 12 == 0)]
    counted.load(stays).configure(**SETTINGS).run(week(26))
    (page,) = (a for a in pages(counted) if (a.rule, a.slice) == ("risk_underestimated", OVERALL))
    mix = page.figures.case_mix
    assert mix.dimension == "site" and mix.between.ci_low > abs(mix.within.value)


def test_a_worse_reference_sets_no_new_standard_until_it_is_accepted(counted):
    stays = stream(22)
    redraw(stays, from_week(stays, 7), np.minimum(stays["score"] * 1.7, 1))
    counted.load(stays).configure(**SETTINGS).run(week(15))
    assert leads(counted) == [("risk_underestimated", OVERALL)]
    change = {
        "date": week(16),
        "note": "Accepted",
        "reference": {"start": week(8), "end": week(14)},
    }
    counted.configure(**SETTINGS, changes=[change]).run(week(28))
    assert leads(counted) == [("risk_underestimated", OVERALL)]
    assert counted.snapshot().status.standing_gaps == ()
    accepted = {"date": week(16), "rule": "risk_underestimated", "note": "Known"}
    counted.configure(**SETTINGS, changes=[change], accepted=[accepted]).run(week(28))
    assert pages(counted) == [] and pages(counted, "accepted")
    assert counted.snapshot().reference.start == week(8).date()


def test_an_outcome_scored_five_times_is_no_more_evidence_than_one(project):
    def evidence(stays):
        project.load(stays).configure(**SETTINGS | {"subgroups": []}).run(week(16))
        return np.array([chart.evidence for chart in project.snapshot().status.detections])

    stays = stream(10)
    stays.loc[from_week(stays, 6), "score"] *= 0.72
    once = evidence(stays)
    again = evidence(pd.concat([stays.assign(stay=stays["stay"] + n * 10**5) for n in range(5)]))
    assert once.max() > 0.2 and again == pytest.approx(once, abs=0.01)


def test_a_label_feed_that_speeds_up_pauses_early_evidence_instead_of_paging(counted):
    stays = stream(18)
    stays.loc[~from_week(stays, 13), "recorded_at"] += pd.Timedelta(days=9)
    counted.load(stays).configure(**SETTINGS, label_lag="14d").run(week(17))
    snapshot = counted.snapshot()
    assert pages(counted) == [] and "usual pace" in snapshot.status.notes[0]
    assert all(e.estimate.value is None for e in snapshot.estimates if e.slice == OVERALL)


def test_the_time_that_a_chart_says_it_needs_is_about_what_it_takes():
    case, said, took = Case(odds=1.55), [], []
    for seed in range(3):
        charts = judge(Stream(seed, case, ONSET + 1).facts(7 * ONSET)).status.detections
        said += [
            chart.weeks_to_detect
            for chart in charts
            if (chart.rule, chart.slice.group) == ("risk_underestimated", "all")
        ]
        took.append(detection(case, seed, weeks=20)[1] / 7)
    # The chart speaks of data. Labels add two to three weeks to the calendar.
    assert np.median(took) - 2.5 == pytest.approx(np.median(said), rel=0.5)


def test_the_benchmarks_first_year_is_quiet_where_a_weekly_interval_rule_is_not():
    paged, warnings, by_interval = quiet_year(Case(8000), seed=0)
    assert not paged and warnings <= 1 and by_interval > 5
