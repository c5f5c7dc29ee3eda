from datetime import date

import pytest

from monitor.results.alerts import Incident
from monitor.results.figures import CaseMix, Departure, Harm
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate
from monitor.text.alerts import related_lines, rule_title, subject_of, summary
from tests.support.figures import NORTH, OPENED, SOUTH, make_alert, make_model

MODEL = make_model()


@pytest.mark.parametrize(
    ("rule", "topic", "title"),
    [
        ("recall_low", "", "Recall is low"),
        ("drift", "", "Drift"),
        ("drift", "age", "Drift in age"),
        ("drift", "(score)", "Drift in the score"),
        ("calibration_slope", "too extreme", "Calibration slope is off (too extreme)"),
    ],
)
def test_a_title(rule, topic, title):
    assert rule_title(rule, topic) == title


@pytest.mark.parametrize(
    ("alerts", "subject"),
    [
        ([make_alert()], "Recall is low at North"),
        ([make_alert("drift", OVERALL, "(score)")], "Drift (score) overall"),
        ([make_alert("drift", Slice("sex", "Male"), "age")], "Drift (age) for sex Male"),
        ([make_alert()] * 3, "Recall is low at North, and 2 more"),
    ],
)
def test_a_subject(alerts, subject):
    assert subject_of(*alerts) == subject


@pytest.mark.parametrize(
    ("others", "also"),
    [
        ([], None),
        (
            [
                make_alert(key=OVERALL),
                make_alert("drift", NORTH, "age"),
                make_alert(key=Slice("sex", "F")),
            ],
            "recall is low (overall and sex F); drift (site North)",
        ),
        ([make_alert("drift", NORTH, topic) for topic in ("age", "ward")], "drift (site North)"),
        (
            [make_alert(key=Slice("ward", name)) for name in "ABCDEFG"],
            "recall is low (ward A, ward B, ward C, ward D, ward E and 2 more)",
        ),
    ],
)
def test_an_incident_lists_its_other_alerts_by_rule(others, also):
    lines = related_lines(Incident(make_alert(summary="It fell."), tuple(others)))
    assert lines == ([f"Probably the same fault: {also}."] if also else [])


def test_an_incident_that_has_spread_gives_each_sites_own_figures():
    south = make_alert(key=SOUTH, summary="It fell at South.")
    assert related_lines(Incident(make_alert(summary="It fell."), (south,))) == [south.summary]


def test_an_alert_that_was_stored_without_figures_keeps_its_words():
    assert summary(MODEL, make_alert(summary="It fell.")) == "It fell."


def test_a_page_gives_the_finding_then_its_caveat_then_what_may_explain_it():
    harm = Harm(
        estimate=Estimate(0.5), reference=0.75, until=date(2025, 4, 13), events=30,
        case_mix=CaseMix("sex", Estimate(-0.2), Estimate(-0.05)), drifted_inputs=("age",),
        changes=((OPENED, "New lab feed at North"),),
    )  # fmt: skip
    assert summary(MODEL, make_alert(early=True, figures=harm, summary="Older words.")) == (
        "Recall has been low at North since about 17 Mar 2025: 0.50, against 0.75 in the "
        "reference. That is about 30 more falls missed than at 0.75. This rests on early evidence. "
        "The figures allow for labels that are still due. Case mix explains most of the change "
        "since it began: "
        "-0.20 from a shift in sex, and -0.05 within groups. In the same visits, age drifted. "
        'A change was recorded on 17 Mar 2025: "New lab feed at North".'
    )


def test_a_warning_ends_with_each_recorded_change():
    changes = (date(2025, 3, 10), "New ward"), (OPENED, "New form")
    figures = Departure(
        window=OPENED, estimate=Estimate(0.4), against=0.15, is_higher=True, changes=changes
    )
    assert summary(MODEL, make_alert("override_rate", figures=figures)) == (
        "40% of flags at North are being overridden, against 15% in the reference. "
        'A change was recorded on 10 Mar 2025: "New ward". '
        'A change was recorded on 17 Mar 2025: "New form".'
    )
