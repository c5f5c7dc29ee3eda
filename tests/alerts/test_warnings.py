from datetime import date

import numpy as np
import pandas as pd
import pytest

from monitor.alerts.rules import PAGING_RULES
from monitor.results.slices import OVERALL, Slice
from tests.support.stays import THRESHOLD, make_stays, split, week

NORTH = Slice("site", "North")
SETTINGS = {
    "reference": {"start": week(0), "end": week(5)},
    "features": {"numeric": ["age"], "categorical": ["source"]},
    "subgroups": ["sex"],
}


@pytest.fixture
def stays():
    return make_stays(weeks=16, per_week=900, sites=("East", "North", "South"))


def late(stays, site=None, first=9):
    return (stays["scored_at"] >= week(first)) & (stays["site"] == site if site else True)


def warnings(counted, stays=None, as_of=16, **settings):
    """The figures of each that leads an incident, or has grown into a page."""
    if stays is not None:
        counted.load(stays)
    counted.configure(**SETTINGS | settings).run(week(as_of))
    alerts = counted.snapshot().firing
    blind = {(a.topic, a.slice) for a in alerts if a.rule == "blind"}
    firing = [a for a in alerts if a.severity == "warning" and (a.lead or a.key[:2] in blind)]
    return {(a.rule, a.slice): a.figures for a in firing}


def site_warnings(project, stays=None, **settings):
    """Of a whole run that watches the sites alone, for what is not about inputs or subgroups."""
    return warnings(project, stays, features=None, subgroups=[], **settings)


def newest_drift(project, feature):
    return [d for d in project.snapshot().drift if (d.feature, d.slice) == (feature, OVERALL)][-1]


def test_drift_at_one_site_is_one_warning_with_its_direction(counted, stays):
    stays.loc[late(stays, "North"), "age"] += 30
    found = warnings(counted, stays)
    assert list(found) == [("drift", NORTH)] and found["drift", NORTH].movement.way == "higher"
    drifted = [drift for drift in counted.snapshot().drift if drift.drifted]
    assert {drift.feature for drift in drifted} == {"age"}
    assert min(drift.window_start for drift in drifted) == week(9).date()


@pytest.mark.parametrize("first", [True, False])
def test_a_category_that_appears_or_vanishes_is_named_with_a_finite_score(counted, stays, first):
    stays.loc[(late(stays) != first) & (stays.index % 3 == 0), "source"] = "Transfer"
    movement = warnings(counted, stays)["drift", OVERALL].movement
    assert "Transfer" in (movement.moves[1].label, *movement.new_names)
    assert 0.1 < newest_drift(counted, "source").psi < 10


def test_a_shift_in_case_mix_is_drift(counted, stays):
    stays.loc[late(stays) & (stays.index % 2 == 0), "sex"] = "Male"
    assert warnings(counted, stays)["drift", OVERALL].movement.moves[0].label == "Male"


def test_one_null_and_a_wholly_null_feature_are_reported_and_harm_no_other(counted, stays):
    stays = stays.assign(
        age=stays["age"].mask(stays.index == len(stays) - 1), empty=np.nan, few=stays.index % 3 + 1
    )
    assert warnings(counted, stays, features={"numeric": ["age", "empty", "few"]}) == {}
    shares = [newest_drift(counted, name).missing_share for name in ("age", "empty", "few")]
    assert shares == [1 / 900, 1, 0]
    bins = next(d.bins for d in counted.snapshot().status.distributions if d.feature == "few")
    assert bins == ["up to 1", "over 1 to 2", "over 2 to 3"]


def test_values_that_go_missing_warn_and_the_warning_resolves(counted, stays):
    stays["age"] = stays["age"].mask(late(stays) & ~late(stays, first=12) & (stays.index % 5 == 0))
    assert warnings(counted, stays, as_of=11)["missing_values", OVERALL].estimate.value == 0.2
    assert warnings(counted) == {}
    assert [a.resolved_window for a in counted.snapshot().alerts] == [week(12).date()]


def test_flag_volume_warns_against_the_reference_but_not_for_a_recorded_threshold(counted, stays):
    change = {"date": week(9), "note": "Fewer flags", "threshold": 0.3}
    assert warnings(counted, stays, changes=[change]) == {}
    found = warnings(counted, stays[~late(stays, "North") | (stays.index % 3 == 0)], features={})
    (fewer_flags,) = (a for a in counted.snapshot().firing if a.key == ("alert_volume", NORTH, ""))
    assert list(found) == [("predictions_low", NORTH)] and not fewer_flags.figures.is_higher


def test_capacity_is_watched_in_all_or_by_site(counted, stays):
    assert list(warnings(counted, stays, alerts={"capacity": 300})) == [("over_capacity", OVERALL)]
    by_site = {"capacity": {"North": 100, "South": 400, "Nowhere": 1}}
    assert list(warnings(counted, alerts=by_site)) == [("over_capacity", NORTH)]
    assert '"Nowhere"' in counted.snapshot().status.notes[0]


def test_more_overrides_and_worse_outcomes_after_them_both_warn(project, stays):
    chance = np.where(late(stays, first=6), np.where(stays["readmitted"], 0.9, 0.3), 0.15)
    stays["overridden"] = (np.random.default_rng(0).random(len(stays)) < chance) & (
        stays["score"] >= THRESHOLD
    )
    site_warnings(project, stays, predictions={"override": "overridden"})
    snapshot = project.snapshot()
    assert {a.rule for a in snapshot.firing} == {"override_rate", "overridden_outcomes"}
    rows = stays[stays["scored_at"].between(week(6), week(10)) & (stays["score"] >= THRESHOLD)]
    found = snapshot.trailing.slices[OVERALL].metrics
    assert found["override_rate"].value == pytest.approx(rows["overridden"].mean())
    assert found["overridden_prevalence"].value == pytest.approx(
        rows["readmitted"][rows["overridden"]].mean()
    )


def test_slower_labels_warn_and_their_delay_is_measured(project, stays):
    stays.loc[late(stays, first=5), "recorded_at"] += pd.Timedelta(days=9)
    assert list(site_warnings(project, stays)) == [("label_delay", OVERALL)]
    snapshot = project.snapshot()
    assert {a.topic for a in snapshot.firing} == {"slower", "after label_lag"}
    rows = stays[stays["scored_at"].between(week(5), week(6)) & stays["readmitted"]]
    days = (rows["recorded_at"] - rows["readmitted_at"]) / pd.Timedelta(days=1)
    found = snapshot.windows[5].slices[OVERALL].metrics
    names = ("label_delay_median", "label_delay_p90", "late_label_share")
    assert [found[name].value for name in names] == pytest.approx([*days.quantile([0.5, 0.9]), 1])


def test_falling_coverage_warns(project, stays):
    stays["y"] = (
        stays["readmitted"].astype(float).mask(late(stays, first=7) & (stays.index % 3 == 0))
    )
    labels = {"table": "predictions", "value": "y", "time": None, "recorded": None}
    coverage = site_warnings(project, stays, labels=labels)["label_coverage", OVERALL]
    assert (coverage.estimate.value, coverage.against) == pytest.approx((2 / 3, 1))


@pytest.mark.parametrize(("site", "key"), [(None, OVERALL), ("North", NORTH)])
def test_a_prediction_feed_that_stops_warns(counted, stays, site, key):
    found = warnings(counted, stays[~late(stays, site, 15)])
    assert list(found) == [("predictions_quiet", key)]
    assert found["predictions_quiet", key].last_day == date(2025, 4, 20)


@pytest.mark.parametrize(("site", "key"), [(None, OVERALL), ("North", NORTH)])
def test_a_dead_label_feed_holds_windows_and_never_reads_as_no_events(project, stays, site, key):
    predictions, labels = split(stays)
    lost = (labels["recorded_at"] >= week(11)) & late(stays, site, 0)[labels.index]
    project.write(predictions=predictions, labels=labels[~lost])
    assert list(site_warnings(project)) == [("labels_quiet", key)]
    snapshot = project.snapshot()
    measured = [w for w in snapshot.windows if w.slices[key].positives is not None]
    assert measured[-1].end == week(6).date()
    assert snapshot.trailing.end == week(10 if site else 6).date()
    assert [a.key for a in snapshot.alerts if a.severity == "page"] == [
        ("blind", key, "labels_quiet")
    ]
    assert all(e.estimate.value is None for e in snapshot.estimates if e.slice == key)
    assert project.run(week(16)).windows_revised == 0

    assert site_warnings(project, stays) == {}
    assert project.snapshot().trailing.end == week(10).date()


def test_a_dead_feed_is_noticed_without_label_times_too(project, stays):
    stays.loc[late(stays, first=8), "readmitted"] = False
    assert list(site_warnings(project, stays, labels={"time": None, "recorded": None})) == [
        ("labels_quiet", OVERALL)
    ]
    assert week(7).date() <= project.snapshot().trailing.end <= week(8).date()


def test_labels_that_are_loaded_once_a_week_are_not_a_dead_feed(counted, stays):
    stays["recorded_at"] = stays["readmitted_at"].dt.to_period("W").dt.end_time.dt.floor("s")
    counted.load(stays)
    for as_of in (15.1, 15.5, 15.95):
        assert warnings(counted, as_of=as_of) == {}
        assert counted.snapshot().alerts == ()


def test_a_plain_rule_warns_only_when_the_whole_interval_is_past_its_limit(project, stays):
    rules = [
        {"metric": "precision", "below": 0.5},
        {"metric": "roc_auc", "below": 0.74, "dimension": "site"},
        {"metric": "brier", "above": 0.02, "dimension": "site", "group": "North"},
    ]
    found = site_warnings(project, stays, alerts={"rules": rules})
    assert set(found) == {("metric_limit", OVERALL), ("metric_limit", NORTH)}
    assert found["metric_limit", OVERALL].estimate.ci_high < 0.5
    assert {a.topic for a in project.snapshot().alerts} == {
        "precision below 0.5",
        "brier above 0.02",
    }
    aucs = [r["value"] for r in project.export() if r["metric"] == "roc_auc"]
    assert min(aucs) < 0.74


def test_events_with_no_time_of_recording_may_take_the_whole_lag_to_appear(project, stays):
    predictions, labels = split(stays)
    in_the_source = labels[labels["readmitted_at"] < week(16) - pd.Timedelta(days=6)]
    project.write(predictions=predictions, labels=in_the_source)
    assert site_warnings(project, labels={"recorded": None}) == {}
    early = [
        e.estimate.value
        for e in project.snapshot().estimates
        if (e.metric, e.slice) == ("observed_expected", OVERALL)
    ]
    assert early[:3] == pytest.approx([1, 1, 1], abs=0.25)


@pytest.mark.parametrize("window", ["week", "day"])
def test_patients_scored_on_five_days_running_raise_nothing(project, window):
    once = make_stays(weeks=20, per_week=100, seed=1)
    once[["readmitted_at", "recorded_at"]] = once[["readmitted_at", "recorded_at"]].clip(
        lower=once["scored_at"] + pd.Timedelta(days=5), axis=0
    )
    days = [
        once.assign(
            stay=once["stay"] + n * 10**5, scored_at=once["scored_at"] + pd.Timedelta(days=n)
        )
        for n in range(5)
    ]
    warnings(
        project,
        pd.concat(days),
        as_of=20,
        window=window,
        subgroups=[],
        alerts={"recall_floor": 0.7},
    )
    assert project.snapshot().alerts == ()


def no_pages(project):
    return not [alert for alert in project.snapshot().alerts if alert.rule in PAGING_RULES]


def test_labels_lost_in_an_outage_hold_their_windows_until_the_backlog_comes(project):
    stays = make_stays(weeks=22, per_week=600)
    lost = stays["recorded_at"].between(week(11), week(14))
    found = site_warnings(project, stays.assign(readmitted=stays["readmitted"] & ~lost), as_of=22)
    silence = found["labels_quiet", OVERALL]
    assert (silence.last_day, silence.resumed) == (date(2025, 3, 23), date(2025, 4, 14))
    statuses = [window.status for window in project.snapshot().windows]
    assert no_pages(project) and statuses[9:13] == ["maturing"] * 4 and statuses[15] == "mature"

    stays.loc[lost, "recorded_at"] = week(15)
    assert ("labels_quiet", OVERALL) not in site_warnings(project, stays, as_of=22)
    assert {window.status for window in project.snapshot().windows[:16]} == {"mature"}


def test_predictions_from_before_the_labels_begin_are_not_all_negative(project, stays):
    stays["readmitted"] &= stays["recorded_at"] >= week(6)
    site_warnings(project, stays, as_of=40, reference={"start": week(0), "end": week(9)})
    snapshot = project.snapshot()
    assert snapshot.reference.start >= week(4).date() and no_pages(project)
    assert snapshot.status.detections and "before 17 Feb 2025" in snapshot.status.notes[0]


def test_negatives_that_come_after_their_window_matures_do_not_page(project, stays):
    slow = late(stays, first=8) & ~stays["readmitted"]
    stays["y"] = stays["readmitted"].astype(int)
    stays.loc[slow, "recorded_at"] = week(30)
    labels = {"table": "outcomes", "value": "y", "time": None}
    project.write(outcomes=stays[["stay", "y", "recorded_at"]])
    assert ("label_coverage", OVERALL) in warnings(project, stays, labels=labels)
    assert no_pages(project)


@pytest.mark.parametrize(("cycle", "lag", "as_of"), [("W", "8d", 15.02), ("M", "35d", 12.2)])
def test_a_batch_of_labels_that_has_just_come_in_does_not_page(counted, cycle, lag, as_of):
    stays = make_stays(weeks=16, per_week=2000)
    stays["readmitted_at"] = stays["scored_at"] + pd.Timedelta(hours=3)
    stays["recorded_at"] = stays["readmitted_at"].dt.to_period(cycle).dt.end_time.dt.floor("s")
    assert warnings(counted, stays, as_of=as_of, horizon="6h", label_lag=lag, features={}) == {}
    rates = [
        e.estimate.value for e in counted.snapshot().estimates if e.metric == "observed_expected"
    ]
    assert no_pages(counted) and all(rate is None or 0.7 < rate < 1.35 for rate in rates)


@pytest.mark.parametrize("weeks", [1, 3, 6])
@pytest.mark.parametrize("days_to_event", [None, 2])
def test_a_short_history_whose_labels_are_all_in_is_no_dead_feed(project, weeks, days_to_event):
    stays = make_stays(weeks, per_week=1500)
    if days_to_event:
        stays["readmitted_at"] = stays["recorded_at"] = stays["scored_at"] + pd.Timedelta(days=2)
    project.load(stays).run()
    assert {window.status for window in project.snapshot().windows} == {"mature"}


def test_a_feed_that_has_never_sent_a_label_holds_every_window(project, stays):
    assert ("labels_quiet", OVERALL) in site_warnings(project, stays.assign(readmitted=False))
    assert project.snapshot().trailing is None
