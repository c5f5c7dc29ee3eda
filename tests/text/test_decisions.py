from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import monitor
from monitor.decisions.comparing import ChallengerResult, compare_challengers
from monitor.decisions.holdout import hold_out
from monitor.decisions.recalibrating import CALIBRATION, Candidate, Recalibrated, untreated
from monitor.decisions.thresholds import Choice, Goal, Thresholds, choose_thresholds
from monitor.results.advice import Comparison
from monitor.results.slices import OVERALL
from monitor.stats.intervals import Estimate
from monitor.stats.updates import FITS
from monitor.text.decisions import comparison_text, misses_text, recalibration_text, threshold_text
from tests.support.figures import NORTH, around, make_result
from tests.support.stays import make_stays, split, week

ROWS = pd.DataFrame({"score": np.linspace(0.1, 0.9, 200), "fell": np.arange(200) % 4 == 0})
SIZES = {OVERALL: make_result(), NORTH: make_result(2, 1, 10, 27)}


def cohort_of(rows=ROWS, threshold=0.5, **options):
    return monitor.from_frame(rows, "score", "fell", threshold, **options)


@pytest.fixture(scope="module")
def cohort():
    return cohort_of()


def line(text, start):
    return next(" ".join(line.split()) for line in text.splitlines() if line.startswith(start))


def proposal(cohort, goal, name):
    names = "recall", "precision", "f1"
    slices = {k: replace(r, metrics=dict.fromkeys(names, around(0.7))) for k, r in SIZES.items()}
    found = Thresholds(goal, hold_out(cohort), {name: Choice(0.149347, slices)}, name, None, ())
    return threshold_text(cohort, found)


@pytest.mark.parametrize(
    ("goal", "name", "reason"),
    [
        (Goal(recall=0.7), "recall", "the highest threshold with a recall of 0.7"),
        (Goal(capacity=400), "capacity", "the lowest threshold within 400 flags a week"),
        (
            Goal(cost_ratio=5), "cost",
            "the least costly threshold if a missed event costs 5 false flags",
        ),
    ],
)  # fmt: skip
def test_a_threshold_leads_with_the_proposal(cohort, goal, name, reason):
    assert proposal(cohort, goal, name).startswith(f"Proposed: 0.149347, {reason}.\n")


def test_a_slice_with_too_few_events_shows_no_figures(cohort):
    text = proposal(cohort, Goal(recall=0.7), "recall")
    assert line(text, "site North") == "site North not enough data"


@pytest.mark.parametrize(
    ("rows", "goal", "answer"),
    [
        (
            ROWS, Goal(recall=0.8, capacity=140),
            "No threshold meets both goals: a recall of 0.8 takes more than the capacity of 140 "
            "flags a week.",
        ),
        (ROWS, Goal(capacity=0.5), "No threshold is within capacity"),
        (
            ROWS.assign(score=0.2), Goal(cost_ratio=1),
            "At this cost ratio, flagging no one costs least.",
        ),
    ],
)  # fmt: skip
def test_a_goal_that_no_threshold_serves_is_explained_first(rows, goal, answer):
    cohort = cohort_of(rows, None, weeks=1)
    text = threshold_text(cohort, choose_thresholds(cohort, goal))
    assert " ".join(text.split()).startswith(answer)


def test_a_threshold_that_does_not_hold_on_later_rows_is_not_proposed():
    rows = pd.concat([ROWS.assign(day=week(0)), ROWS.assign(day=week(1), score=0.01)])
    found = choose_thresholds(cohort_of(rows, time="day"), Goal(recall=0.8))
    assert found.proposed is None
    assert "fell short of the recall. None is proposed." in " ".join(found.notes)


def recalibration(cohort, method):
    metrics = dict.fromkeys(("log_loss", *CALIBRATION), around(1))
    update = FITS["intercept"](ROWS["score"].to_numpy(), ROWS["fell"].to_numpy(float))
    candidates = {
        "none": Candidate(None, metrics, {}, 0.5),
        "intercept": Candidate(update, metrics, {}, 0.2),
    }
    return recalibration_text(Recalibrated(cohort, hold_out(cohort), candidates, method))


def test_a_recalibration_leads_with_the_answer(cohort):
    text = recalibration(cohort, "intercept")
    assert text.startswith("Recommended: the intercept update")
    assert "Formula: new = " in text and "SQL:     CASE WHEN score" in text
    assert "Based on 200 rows, with 50 events." in text
    assert recalibration(cohort, "none").startswith("Recommended: no update.")


def test_a_comparison_leads_with_the_verdicts(cohort):
    comparisons = tuple(
        Comparison("rival", key, metric, at, 0.7, 0.8, difference, verdict, SIZES[key].predictions)
        for key, difference, verdict in (
            (OVERALL, around(0.1), "better"),
            (NORTH, Estimate(0), None),
        )
        for metric, at in (
            ("roc_auc", "own_threshold"),
            ("recall", "equal_volume" if key == OVERALL else "shared_threshold"),
        )
    )
    text = comparison_text(cohort, [ChallengerResult("rival", SIZES, comparisons, ())])
    assert text.splitlines()[:3] == [
        '"rival" against the champion.',
        "ROC-AUC: better, +0.1000 (+0.0500 to +0.1500).",
        "Recall at equal volume: better, +0.1000 (+0.0500 to +0.1500).",
    ]
    assert line(text, "site North") == "site North not enough data not enough data"


def test_misses_say_how_many_the_file_holds(cohort):
    assert misses_text(cohort, SIZES, 25).startswith("The file holds 25 of 50 missed cases")


def test_rows_that_a_challenger_did_not_score_are_noted():
    rows = ROWS.assign(rival=ROWS["score"].mask(ROWS.index < 7))
    (found,) = compare_challengers(cohort_of(rows, challenger="rival"))
    assert found.notes == ('Rows left out because "rival" did not score them: 7 of 200.',)


def test_treated_rows_are_noted(cohort):
    treated = replace(cohort, frame=cohort.frame.assign(intervention=[0, 1] * 100))
    assert untreated(treated).notes == (
        "Outcomes left out because an intervention was recorded: 100.",
    )


def test_a_label_feed_that_is_unchecked_or_quiet_is_noted(project):
    predictions, labels = split(make_stays(weeks=8, per_week=200, sites=["North"]))
    project.write(predictions=predictions, labels=labels[labels["recorded_at"] < week(7)])
    (note,) = monitor.from_config(project.config_file).notes
    assert note == "The model has not been run, so nothing has checked its label feed."
    project.configure(site=None).run()
    (note,) = monitor.from_config(project.config_file, start=week(0)).notes
    assert note == "A label feed has gone quiet, or is short of events. Windows left out for it: 6."
