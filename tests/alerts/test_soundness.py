"""Feeds that half fail: the cause is named, the model is not blamed, and nothing reads healthy."""

import numpy as np
import pandas as pd
import pytest

import monitor
from monitor.errors import InputError
from monitor.results.slices import OVERALL
from monitor.text.advice import what_to_do
from monitor.text.verdict import verdict
from tests.support.reports import Page
from tests.support.stays import THRESHOLD, split, week
from tests.support.timelines import (
    EAST,
    NORTH,
    SETTINGS,
    SOUTH,
    from_week,
    leads,
    move_scores,
    stream,
)

STAYS = stream(weeks=22)
LOT = pd.Series(np.random.default_rng(5).random(len(STAYS)))
RECORDED_LATER = STAYS["recorded_at"] >= week(13)


def run(project, stays, as_of=22, **settings):
    project.load(stays).configure(**SETTINGS | {"subgroups": []} | settings).run(week(as_of))
    return project.snapshot()


def state(project, key=None):
    return verdict(project.config.models[0], project.snapshot(), key).state


def doubted(snapshot):
    return [(doubt.rule, doubt.slice) for doubt in snapshot.status.doubts]


def without_events(rows):
    return STAYS.assign(readmitted=STAYS["readmitted"] & ~rows)


def test_sound_feeds_raise_no_doubt(project):
    snapshot = run(project, STAYS)
    assert (state(project), snapshot.alerts, doubted(snapshot)) == ("healthy", (), [])


def test_unscored_stays_are_counted_from_when_they_began_and_other_sites_stay_healthy(project):
    unscored = from_week(STAYS, 15, site="North") & (LOT < 0.2)
    snapshot = run(project, STAYS.assign(score=STAYS["score"].mask(unscored)))
    (alert,) = snapshot.firing
    assert (alert.rule, alert.slice, alert.figures.since) == ("bad_rows", NORTH, week(15).date())
    assert alert.figures.count == unscored.sum()
    states = [state(project, key) for key in (None, NORTH, SOUTH)]
    assert states == ["cannot tell", "cannot tell", "healthy"]
    assert "CANNOT TELL" in project.command("alerts").out
    shareable = Page.of(project, shareable=True)
    assert shareable.texts(".verdict h2") == ["Cannot tell"]
    assert "North" not in Page.of(project, focus=SOUTH).text

    mended = run(project, STAYS)
    assert (state(project), [a.state for a in mended.alerts]) == ("healthy", ["resolved"])


def test_predictions_that_lose_their_time_are_found_through_their_outcomes(project):
    timeless = STAYS["scored_at"].mask(from_week(STAYS, 15) & (LOT < 0.2))
    assert doubted(run(project, STAYS.assign(scored_at=timeless))) == [("bad_rows", OVERALL)]


def test_a_broken_join_does_not_inflate_recall(project):
    predictions, labels = split(STAYS)
    broken = (RECORDED_LATER & (STAYS["score"] < THRESHOLD) & (LOT < 0.5))[labels.index]
    project.write(
        predictions=predictions,
        labels=labels.assign(stay=labels["stay"].mask(broken, -labels["stay"])),
    )
    project.configure(**SETTINGS).run(week(22))
    snapshot = project.snapshot()
    (doubt,) = snapshot.status.doubts
    assert (doubt.rule, doubt.slice) == ("labels_unmatched", OVERALL)
    assert doubt.figures.count == pytest.approx(
        (broken & (labels["recorded_at"] < week(22))).sum(), rel=0.05
    )
    pool = snapshot.trailing
    events = STAYS[STAYS["readmitted"] & STAYS["scored_at"].between(str(pool.start), str(pool.end))]
    recall = pool.slices[OVERALL].metrics["recall"].value
    assert recall == pytest.approx((events["score"] >= THRESHOLD).mean(), abs=0.01)
    assert project.command("run", "--as-of", week(22), "--fail-on-alert").code == 3


@pytest.mark.parametrize("kind", ["probability", "rank"])
def test_half_of_the_events_lost_in_a_reload_is_no_ground_for_advice(project, kind):
    stays = without_events(RECORDED_LATER & (LOT < 0.5))
    stays["recorded_at"] = stays["recorded_at"].clip(lower=week(21))
    snapshot = run(project, stays, score_kind=kind)
    assert (doubted(snapshot), state(project)) == ([("labels_missing", OVERALL)], "cannot tell")
    assert all(a.is_suspect for a in snapshot.firing if a.severity == "page")
    advice, *to_look_into = what_to_do(project.config.models[0], snapshot)
    assert "`" not in advice  # no command to run
    assert to_look_into and all("Look at" in paragraph for paragraph in to_look_into)
    assert monitor.from_config(project.config_file).span.end <= week(11).date()
    assert monitor.from_config(project.config_file, start=week(12)).notes


def test_one_sites_dead_labels_leave_the_others_measured_and_paged(project):
    stays = without_events(RECORDED_LATER & (STAYS["site"] == "East"))
    move_scores(stays, from_week(stays, 9, site="North"), -1.5)
    snapshot = run(project, stays, alerts={"recall_floor": 0.7, "early": False})
    pool = snapshot.trailing
    assert (pool.end, pool.held_sites) == (week(16).date(), ("East",))
    others = stays[from_week(stays, 12, 16) & (stays["site"] != "East")]
    assert pool.slices[OVERALL].positives == others["readmitted"].sum()
    assert pool.slices[EAST].positives is None
    assert leads(project) == [("recall_low", NORTH)]
    assert [state(project, key) for key in (EAST, NORTH)] == ["cannot tell", "needs attention"]
    assert "East" in Page.of(project).texts(".coverage b")[0]
    with pytest.raises(InputError, match="label feed"):
        monitor.from_config(project.config_file, slices={"site": "East"})


def test_a_page_does_not_resolve_because_missed_events_stopped_arriving(project):
    stays = move_scores(STAYS.copy(), from_week(STAYS, 6), -0.9)
    (page,) = (a for a in run(project, stays, 13).firing if a.key == ("recall_low", OVERALL, ""))
    stays["readmitted"] &= ~(RECORDED_LATER & (stays["score"] < THRESHOLD) & (LOT < 0.6))
    assert page.id in {alert.id for alert in run(project, stays).firing}
    assert ("labels_missing", OVERALL) in doubted(project.snapshot())


def test_a_site_that_has_gone_is_no_longer_watched_and_never_resolved(project):
    predictions, labels = split(STAYS)  # its outcomes keep coming
    project.write(predictions=predictions[~from_week(STAYS, 8, site="East")], labels=labels)
    project.configure(**SETTINGS).run(week(10))
    assert [a.key for a in project.snapshot().firing if a.lead] == [
        ("blind", EAST, "predictions_quiet")
    ]
    project.run(week(22))
    ended = {(a.rule, a.state) for a in project.snapshot().alerts if a.slice == EAST}
    assert ended >= {("blind", "unwatched"), ("predictions_quiet", "unwatched")}
    assert {state for _, state in ended} == {"unwatched"}
    assert [state(project, key) for key in (EAST, NORTH)] == ["cannot tell", "healthy"]
    assert doubted(project.snapshot()) == [("predictions_quiet", EAST)]


@pytest.mark.parametrize("lost", ["unflagged events", "rows"])
def test_a_reload_that_takes_a_pages_evidence_does_not_resolve_it(project, lost):
    faulty = from_week(STAYS, 11, site="North")
    stays = move_scores(STAYS.copy(), faulty, -0.9)
    (page,) = (a for a in run(project, stays).firing if a.key == ("recall_low", NORTH, ""))
    stays["readmitted"] &= ~(faulty & (stays["score"] < THRESHOLD))
    snapshot = run(project, stays[~faulty] if lost == "rows" else stays)
    assert page.id in {alert.id for alert in snapshot.firing}
    assert [key for _, key in doubted(snapshot)] == [NORTH]
    assert ("recall_low", OVERALL) not in leads(project)
    assert all(a.is_suspect for a in snapshot.firing if a.rule == "calibration_slope" and a.lead)


def test_one_loss_of_labels_is_one_incident(project):
    lost = RECORDED_LATER & (STAYS["score"] >= THRESHOLD) & (LOT < 0.6)
    run(project, without_events(lost), subgroups=["sex"])
    assert len(leads(project)) == 1 and state(project) == "cannot tell"


def test_a_few_explicit_labels_that_match_nothing_are_found_if_they_are_events(project):
    known = STAYS["recorded_at"].where(
        STAYS["readmitted"], STAYS["scored_at"] + pd.Timedelta(days=31)
    )
    broken = RECORDED_LATER & STAYS["readmitted"] & (LOT < 0.08)
    labels = STAYS.assign(
        stay=STAYS["stay"].mask(broken, -1 - STAYS.index.to_series()), recorded_at=known
    )
    project.write(predictions=split(STAYS)[0], labels=labels[["stay", "readmitted", "recorded_at"]])
    project.configure(**SETTINGS, labels={"value": "readmitted", "time": None}).run(week(22))
    assert [rule for rule, _ in doubted(project.snapshot())] == ["labels_unmatched"]


def test_a_model_that_has_got_worse_pages_and_is_no_feed_fault(counted):
    shuffled = from_week(STAYS, 12, site="North") & (LOT < 0.7)
    scores = STAYS["score"].mask(shuffled, STAYS["score"].to_numpy()[::-1])
    snapshot = run(counted, STAYS.assign(score=scores))
    assert doubted(snapshot) == [] and [key for _, key in leads(counted)] == [NORTH]


def test_a_backfill_of_old_weeks_does_not_make_later_ones_look_short(project):
    live = STAYS.assign(version=np.where(from_week(STAYS, 14), "v2", "v1"))
    predictions, labels = split(live)
    again = predictions[predictions["version"] == "v1"].assign(version="v2")
    project.write(predictions=pd.concat([predictions, again]), labels=labels)
    project.configure(**SETTINGS | {"subgroups": []}, predictions={"version": "version"})
    project.run(week(22))
    assert (state(project), doubted(project.snapshot())) == ("healthy", [])
