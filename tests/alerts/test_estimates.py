import numpy as np
import pandas as pd
import pytest

from benchmarks.alerts import early_errors
from monitor.results.slices import OVERALL
from tests.support.stays import THRESHOLD, make_stays, week

REFERENCE = {"start": week(0), "end": week(6)}


def errors(project, stays):
    """Of each overall estimate against what its window will finally show, in half-intervals."""
    found = {}
    for early in project.snapshot().estimates:
        estimate, start = early.estimate, pd.Timestamp(early.window_start)
        if early.slice == OVERALL and estimate.value is not None:
            rows = stays[stays["scored_at"].between(start, start + pd.Timedelta(weeks=1), "left")]
            event, flagged = rows["readmitted"], rows["score"] >= THRESHOLD
            final = {
                "recall": flagged[event].mean(),
                "precision": event[flagged].mean(),
                "prevalence": event.mean(),
                "observed_expected": event.sum() / rows["score"].sum(),
            }[early.metric]
            reach = (estimate.ci_high - estimate.ci_low) / 2
            found.setdefault((early.basis, early.metric), []).append(
                abs(estimate.value - final) / reach
            )
    return found


def test_estimates_allow_for_flagged_events_coming_back_later(counted):
    stays = make_stays(weeks=16, per_week=3000)
    wait = (stays["readmitted_at"] - stays["scored_at"]) * np.where(
        stays["score"] >= THRESHOLD, 1, 0.4
    )
    stays["readmitted_at"] = stays["recorded_at"] = stays["scored_at"] + wait
    counted.load(stays).configure(reference=REFERENCE, alerts={"recall_floor": 0.7}).run(week(16))
    found = errors(counted, stays)
    assert len(found) == 4 and all(len(e) >= 4 and max(e) < 1.2 for e in found.values())
    assert {basis for basis, _ in found} == {"early_estimate"}
    assert counted.snapshot().alerts == ()


def test_early_recall_has_little_bias():
    errors_by_age = np.array([early_errors(seed) for seed in range(6)])[..., 0]
    assert np.nanmean(errors_by_age) == pytest.approx(0, abs=0.02)


def test_without_label_times_estimates_come_from_scores_and_never_page(project):
    stays = make_stays(weeks=16, per_week=3000)
    stays.loc[stays["scored_at"] >= week(12), "score"] *= 0.5
    recent = stays["scored_at"] >= week(12)
    stays.loc[recent, "readmitted"] = (
        np.random.default_rng(3).random(recent.sum()) < stays["score"][recent]
    )
    settings = {"reference": REFERENCE, "labels": {"time": None, "recorded": None}}
    project.load(stays).configure(**settings, alerts={"recall_floor": 0.7}).run(week(16))
    found = errors(project, stays)
    assert set(found) == {("label_free", name) for name in ("recall", "precision", "prevalence")}
    assert np.mean([e < 1 for of_metric in found.values() for e in of_metric]) > 0.8
    assert not [alert for alert in project.snapshot().alerts if alert.severity == "page"]
