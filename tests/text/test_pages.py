from dataclasses import replace
from datetime import date

import pytest

from monitor.alerts.rules import RULES
from monitor.results.figures import CaseMix, Harm
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate
from tests.support.figures import around, make_alert, make_model

MODEL = make_model(outcome="readmission", unit="stay")
LOW = "Recall has been low at North since about 17 Mar 2025: 0.50 (95% interval 0.45 to 0.55)"
DUE = "The figures allow for labels that are still due."


def said(alert=None, model=MODEL, **figures):
    usual = {"estimate": around(0.5), "reference": 0.75, "until": date(2025, 4, 13)}
    alert = replace(alert or make_alert(), figures=Harm(**usual | figures))
    parts = RULES[alert.rule].says(model, alert)
    return [part for part in parts if part]


@pytest.mark.parametrize(
    ("alert", "opening"),
    [
        (make_alert(), "Recall has been low at North since about 17 Mar 2025:"),
        (make_alert(key=OVERALL), "Recall has been low overall since about 17 Mar 2025:"),
        (make_alert(key=Slice("sex", "Male")), "Recall has been low for sex Male since about"),
        (
            make_alert(state="resolved"),
            "Recall was low at North from about 17 Mar 2025 to 13 Apr 2025:",
        ),
    ],
)
def test_a_page_opens_with_what_where_and_when(alert, opening):
    assert said(alert)[0].startswith(opening)


@pytest.mark.parametrize(
    ("figures", "against", "missed", "usual"),
    [
        ({"events": 123}, "0.75 in the reference", "120", "0.75"),
        ({"events": 30, "floor": 0.7}, "0.75 in the reference and a floor of 0.70", "30", "0.75"),
        ({"events": 30, "floor": 0.7, "reference": None}, "a floor of 0.70", "30", "0.70"),
    ],
)
def test_low_recall_is_counted_in_missed_outcomes(figures, against, missed, usual):
    assert said(**figures) == [
        f"{LOW}, against {against}. "
        f"That is about {missed} more readmissions missed than at {usual}."
    ]


def test_low_recall_never_costs_under_one_outcome():
    assert "That is about 1 more readmission" in said(events=-3)[0]


def test_low_recall_with_no_count_gives_only_the_figure():
    assert said() == [f"{LOW}."]


UNDER = (
    "Risk has been underestimated at North since about 17 Mar 2025: observed over expected "
    "readmissions is 1.70 (95% interval 1.65 to 1.75){}. That is about 85 more readmissions than "
    "the model predicted."
)
OVER = (
    "Risk has been overestimated at North since about 17 Mar 2025: observed over expected "
    "readmissions is 0.60 (95% interval 0.55 to 0.65). That is about 85 fewer readmissions than "
    "the model predicted."
)
CARE = " Care that prevents them can explain this, as can missing labels."
UNTREATED = (
    " Only stays with no intervention count here, so a change in who is given one can explain this."
)


@pytest.mark.parametrize(
    ("rule", "ratio", "reference", "intervention", "text"),
    [
        ("risk_underestimated", 1.7, None, None, UNDER.format("")),
        ("risk_underestimated", 1.7, 1.02, None, UNDER.format(", against 1.02 in the reference")),
        ("risk_underestimated", 1.7, None, "called", UNDER.format("") + UNTREATED),
        ("risk_overestimated", 0.6, None, None, OVER + CARE),
        ("risk_overestimated", 0.6, None, "called", OVER + UNTREATED),
    ],
)
def test_a_wrong_level_of_risk(rule, ratio, reference, intervention, text):
    model = make_model({"intervention": intervention}, outcome="readmission", unit="stay")
    figures = {"estimate": around(ratio), "reference": reference, "events": 85}
    assert said(make_alert(rule), model, **figures) == [text]


@pytest.mark.parametrize(
    ("topic", "estimate", "reference", "rest"),
    [
        (
            "too extreme", Estimate(0.4), None,
            ": the calibration slope is 0.40, against an ideal of 1. "
            "High scores overstate the risk, and low scores understate it.",
        ),
        (
            "too moderate", around(2), 0.98,
            ": the calibration slope is 2.00 (95% interval 1.95 to 2.05), against 0.98 in the "
            "reference. High scores understate the risk, and low scores overstate it.",
        ),
        (
            "too extreme", None, 0.98,
            ". High scores overstate the risk, and low scores understate it.",
        ),
    ],
)  # fmt: skip
def test_a_wrong_slope(topic, estimate, reference, rest):
    alert = make_alert("calibration_slope", topic=topic)
    assert said(alert, estimate=estimate, reference=reference) == [
        f"Predicted risk has been {topic} at North since about 17 Mar 2025{rest}"
    ]


@pytest.mark.parametrize(
    ("early", "labels", "more"),
    [
        (False, "all in", []),
        (False, "some due", [DUE]),
        (True, "some due", [f"This rests on early evidence. {DUE}"]),
        (
            False, "suggest recovery",
            ["Early labels suggest that it has recovered. It resolves once they are all in."],
        ),
    ],
)  # fmt: skip
def test_labels_that_are_still_due(early, labels, more):
    assert said(make_alert(early=early), labels=labels)[1:] == more


@pytest.mark.parametrize(
    ("between", "within", "share"),
    [(-0.15, -0.05, "most"), (-0.1, -0.1, "part"), (-0.02, -0.18, "little"), (0.1, -0.3, "little")],
)
def test_how_much_case_mix_explains(between, within, share):
    split = CaseMix("site", Estimate(between), Estimate(within))
    assert said(case_mix=split)[1] == (
        f"Case mix explains {share} of the change "
        f"since it began: {between:+.2f} from a shift in site, and "
        f"{within:+.2f} within groups."
    )


@pytest.mark.parametrize(
    ("split", "text"),
    [
        (
            CaseMix("site", around(0.001, 0.005), Estimate(-0.2)),
            "Case mix accounts for under 0.01 of the change "
            "since it began. Within groups it is -0.20.",
        ),
        (
            CaseMix("site*sex", around(0.1), Estimate(-0.1)),
            "Case mix explains little of the change "
            "since it began: +0.10 (95% interval +0.05 to +0.15) from a "
            "shift in site × sex, and -0.10 within groups.",
        ),
    ],
)
def test_case_mix_that_is_negligible_or_cancelled_out(split, text):
    assert said(case_mix=split)[1] == text


@pytest.mark.parametrize(
    ("missing", "drifted", "more"),
    [
        ((), None, []),
        ((), (), ["No watched input drifted when it began."]),
        (("age",), None, ["In the same stays, age went missing more often."]),
        ((), ("(score)", "age"), ["In the same stays, the score and age drifted."]),
        (
            ("age",),
            ("ward",),
            ["In the same stays, age went missing more often, and ward drifted."],
        ),
    ],
)
def test_inputs_that_may_explain_it(missing, drifted, more):
    assert said(missing_inputs=missing, drifted_inputs=drifted)[1:] == more
