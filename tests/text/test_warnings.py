from datetime import date

import pytest

from monitor.alerts.rules import RULES
from monitor.alerts.rules.feeds.warnings import SLOWER, TOO_LATE
from monitor.alerts.rules.warning_words import movement_text
from monitor.results.figures import Departure, Movement, ShareMove, Shift
from monitor.results.slices import MISSING_GROUP
from monitor.stats.intervals import Estimate
from tests.support.figures import NORTH, OPENED, around, make_alert, make_model

MODEL = make_model()
WEEK = "in the week of 17 Mar 2025"
HIGHER = Movement("higher", (ShareMove("60", 0.4, 0.8),))


def said(rule, figures, topic="", model=MODEL, key=NORTH):
    alert = make_alert(rule, key, topic, "warning", figures=figures)
    return [part for part in RULES[rule].says(model, alert) if part]


def departure(value, against, is_higher=True, window=OPENED, **more):
    estimate = value if isinstance(value, Estimate) else Estimate(value)
    return Departure(window=window, estimate=estimate, against=against, is_higher=is_higher, **more)


@pytest.mark.parametrize(
    ("rule", "topic", "figures", "text"),
    [
        (
            "missing_values", "age", departure(0.2, 0.004),
            "The input age is missing for 20% of visits at North, against under 1% in the "
            "reference.",
        ),
        (
            "alert_volume", "", departure(1200, 800, rows=3000),
            f"Flags are up at North: 1,200 {WEEK} among 3,000 visits, against a usual 800.",
        ),
        (
            "alert_volume", "", departure(40, 120, False, rows=100),
            f"Flags are down at North: 40 {WEEK} among 100 visits, against a usual 120.",
        ),
        ("alert_volume", "", departure(None, None, False), f"Flags are down at North {WEEK}."),
        (
            "over_capacity", "", departure(130, 100),
            f"130 flags were raised at North {WEEK}, against a capacity of 100.",
        ),
        (
            "over_capacity", "", departure(None, 5),
            f"More flags were raised at North {WEEK}, against a capacity of 5.",
        ),
        (
            "override_rate", "", departure(0.004, 0.15, False),
            "Under 1% of flags at North are being overridden, against 15% in the reference.",
        ),
        (
            "overridden_outcomes", "", departure(0.45, 0.2),
            "Overridden flags at North more often end in falls: 45%, against 20% in the reference.",
        ),
        (
            "label_delay", TOO_LATE, departure(0.3, None),
            "For 30% of falls at North, the label came over 37 days after the prediction. That is "
            'longer than "horizon" plus "label_lag", so the newest figures can miss some at first. '
            "Unless that was a backfill, raise whichever is too short.",
        ),
        (
            "label_delay", SLOWER, departure(26.54, 17.5),
            "Labels at North have slowed: they take at least 26.5 days from the prediction on "
            "average, against 17.5 in the reference.",
        ),
        (
            "label_coverage", "", departure(2 / 3, 1, False),
            "Only 67% of outcomes at North are known once due, against 100% in the reference. "
            "Calibration cannot page on windows that are this short of labels.",
        ),
        (
            "metric_limit", "", departure(around(0.25), 0.5, False, metric="precision"),
            f"Precision at North was 0.25 (95% interval 0.20 to 0.30) {WEEK}, below the limit of "
            "0.5.",
        ),
        (
            "metric_limit", "", departure(0.1, 0.02, metric="brier"),
            f"Brier score at North was 0.10 {WEEK}, above the limit of 0.02.",
        ),
    ],
)  # fmt: skip
def test_a_figure_against_its_usual_value(rule, topic, figures, text):
    assert said(rule, figures, topic) == [text]


@pytest.mark.parametrize(
    ("window", "began"), [("day", "on 17 Mar 2025"), ("week", WEEK), ("month", "in Mar 2025")]
)
def test_a_warning_that_lasts_says_when_it_began(window, began):
    figures = departure(130, 100, window=date(2025, 4, 7))
    _, second = said("over_capacity", figures, model=make_model(window=window))
    assert second == f"This began {began}."


@pytest.mark.parametrize(("topic", "subject"), [("age", "The input age"), ("(score)", "The score")])
def test_drift_names_what_moved_and_how(topic, subject):
    assert said("drift", Shift(window=OPENED, movement=HIGHER), topic) == [
        f"{subject} has drifted at North. {movement_text(HIGHER)}"
    ]


def bins(rose, fell="Female", new_names=(), shares=(0.5, 0.75), is_new=False):
    moves = ShareMove(rose, *shares, is_new), ShareMove(fell, 0.5, 0.25)
    return Movement("bins", moves, new_names)


UP, DOWN = "rose from 50% to 75%, and that of", "fell from 50% to 25%."


@pytest.mark.parametrize(
    ("movement", "text"),
    [
        (Movement("missing", (ShareMove("", 0, 0.2),)), "Missing values went from 0% to 20%."),
        (HIGHER, "Values are higher: 80% are over 60, against 40% in the reference."),
        (
            Movement("lower", (ShareMove("60", 0.4, 0.1),)),
            "Values are lower: 10% are over 60, against 40% in the reference.",
        ),
        (bins("Male"), f'The share of "Male" {UP} "Female" {DOWN}'),
        (bins("Planned", "Transfer"), f'The share of "Planned" {UP} "Transfer" {DOWN}'),
        (bins("up to 1", "over 3", None), f"The share of up to 1 {UP} over 3 {DOWN}"),
        (bins(MISSING_GROUP), f'The share of (missing) {UP} "Female" {DOWN}'),
        (
            bins("", new_names=("Transfer", "Other"), is_new=True),
            f'The share of new values (Transfer and Other) {UP} "Female" {DOWN}',
        ),
        (bins("", is_new=True), f'The share of new or rare values {UP} "Female" {DOWN}'),
        (
            bins("Male", shares=(None, 0.2)),
            f'The share of "Male" rose, and that of "Female" {DOWN}',
        ),
    ],
)
def test_how_a_distribution_moved(movement, text):
    assert movement_text(movement) == text
