"""An alert's lead, its evidence and its steps."""

from dataclasses import replace
from datetime import date

import pytest

from monitor.alerts.rules import PAGING_RULES, RULES
from monitor.delivery.bodies import Body
from monitor.reports.alert_plots import alert_plots, small_plot
from monitor.reports.email import write_email
from monitor.reports.page import render_report
from monitor.reports.scope import Scope
from monitor.results.alerts import Incident
from monitor.results.figures import Departure, Harm, Silence
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus, StandingGap
from monitor.stats.intervals import Estimate
from monitor.text.advice import for_clinicians, what_to_do
from monitor.text.briefing import briefing
from monitor.text.words import where
from tests.support.figures import (
    NORTH,
    SOUTH,
    around,
    make_alert,
    make_model,
    make_period,
    make_result,
    make_snapshot,
)
from tests.support.reports import Page

MODEL = make_model(alerts={"recall_floor": 0.7})
SLICES = dict.fromkeys([OVERALL, NORTH, SOUTH], make_result(observed_expected=around(1.0)))
HARM = Harm(estimate=around(0.5), reference=0.75, until=date(2025, 4, 13), events=42)


def with_alerts(*alerts, slices=SLICES, **more):
    return make_snapshot(MODEL, slices, alerts=alerts, **more)


def told(alert, *others, focus=None):
    return briefing(MODEL, with_alerts(alert, *others), alert, focus)


def test_the_lead_has_since_when_and_how_many_and_the_figures_are_evidence():
    said = told(make_alert(figures=HARM))
    assert said.title == "Recall is low at North"
    assert said.lead == (
        "It began about 17 Mar 2025. In that time, about 42 more falls than usual went unflagged."
    )
    assert "0.50 (95% interval 0.45 to 0.55)" in said.evidence[0]


@pytest.mark.parametrize(
    ("counted", "words"),
    [
        (20, "So far about 20 more falls"),
        (None, "is projected to make about 42 more unflagged falls than usual."),
    ],
)
def test_a_projected_count_is_not_given_as_counted(counted, words):
    harm = replace(HARM, is_projected=True, events_counted=counted)
    assert words in told(make_alert(figures=harm)).lead


def test_a_warning_counts_the_patients_scored_unless_a_window_is_missing_or_withheld():
    figures = Departure(window=date(2025, 1, 27), estimate=Estimate(9), against=5, is_higher=True)
    alert = make_alert("over_capacity", severity="warning", figures=figures)
    alert = replace(alert, opened_window=date(2025, 1, 20))
    whole = with_alerts(alert)
    hidden = replace(whole.windows[-1], withheld=frozenset([NORTH]))
    assert "About 4,000 visits have been scored at North" in briefing(MODEL, whole, alert).lead
    for windows in (whole.windows[-1:], (*whole.windows[:-1], hidden)):
        assert "scored" not in briefing(MODEL, replace(whole, windows=windows), alert).lead


@pytest.mark.parametrize("rule", [name for name, rule in RULES.items() if name != "blind"])
def test_every_firing_alert_has_a_step_for_clinicians_and_one_for_the_team(rule):
    alert = make_alert(rule, severity=RULES[rule].severity, summary="It happened.")
    said = told(alert)
    assert said.clinicians and said.team and "next run" not in said.team[0]
    assert rule not in PAGING_RULES or " at North" in said.clinicians
    ended = told(alert.ended("resolved", date(2025, 4, 7)))
    assert (ended.clinicians, ended.team) == (None, ())


def test_an_alert_gets_the_steps_of_its_own_fault_and_an_echo_gets_its_leads():
    north, south = make_alert(incident="a"), make_alert("risk_underestimated", SOUTH, incident="b")
    echo = make_alert(key=OVERALL, incident="a", lead=False)
    (step,) = told(north, south, echo).team
    assert "Recall at North" in step and told(echo, north, south).team == (step,)


def test_a_site_is_told_nothing_of_another_site_in_the_same_fault():
    pages = [make_alert(key=key, incident="a", lead=key == SOUTH) for key in (NORTH, SOUTH)]
    assert "South" in told(*pages).clinicians
    own = told(*pages, focus=NORTH)
    assert "North" in own.team[0] and "South" not in repr(own)


def test_no_step_is_dropped_without_saying_so():
    wards = [Slice("site", f"W{n}") for n in range(9)]
    slices = dict.fromkeys([OVERALL, *wards], SLICES[OVERALL])
    snapshot = with_alerts(*(make_alert(key=key) for key in wards), slices=slices)
    page = Page(render_report(MODEL, snapshot))
    assert len(what_to_do(MODEL, snapshot)) == len(page.select("#advice li")) == 9
    advice = write_email(MODEL, snapshot, "").text.partition("WHAT TO DO")[2]
    assert "\n5. " in advice and "The full report has 4 more." in advice


def test_a_page_whose_newest_figures_may_lack_outcomes_says_why_it_has_no_remedy():
    status = MonitorStatus(suspect_windows=((NORTH, date(2025, 1, 13)),))
    (step,) = what_to_do(MODEL, with_alerts(make_alert(), status=status))
    assert step.startswith("No remedy is worked out at North")


def test_a_standing_gap_and_a_missed_target_get_steps_wherever_they_are_told():
    slices = SLICES | {NORTH: make_result(caught=60, missed=140, observed_expected=around(1.0))}
    gap = StandingGap("recall_low", NORTH, "recall", around(0.3), 0.7, summary="It was short.")
    for gaps in ((), (gap,)):
        snapshot = with_alerts(slices=slices, status=MonitorStatus(standing_gaps=gaps))
        for focus in (None, NORTH):
            assert "lack of a flag at North" in for_clinicians(MODEL, snapshot, focus)
            assert "site=North" in what_to_do(MODEL, snapshot, focus)[0]
        assert for_clinicians(MODEL, snapshot, SOUTH) is None
    message = "\n".join(Body(MODEL, snapshot).of_gaps(snapshot.status.standing_gaps))
    assert "For clinicians" in message and "riskwatch threshold" in message


def test_a_message_has_the_lead_then_clinicians_then_the_team_then_evidence():
    alert = make_alert(figures=HARM, id="a1")
    text = Body(MODEL, with_alerts(alert)).of_incident(Incident(alert), "https://x.example/a1")
    parts = ("about 42", "For clinicians", "For the model's team", "Evidence", "x.example/a1")
    assert [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)


def test_every_alert_in_a_report_links_to_its_own_page():
    alerts = [
        make_alert(id="lead", incident="a"),
        make_alert(key=OVERALL, id="echo", incident="a", lead=False),
        make_alert("risk_underestimated", id="quiet", silenced=True),
        make_alert(key=SOUTH, id="past").ended("resolved", date(2025, 4, 7)),
    ]
    page = Page(render_report(MODEL, with_alerts(*alerts), alert_link="alerts/{}".format))
    links = {attributes.get("href") for _, attributes in page.tags}
    assert links >= {f"alerts/{alert.id}" for alert in alerts}


def test_a_healthy_sites_email_does_not_say_that_it_falls_short():
    snapshot = with_alerts(year=make_period(SLICES, "year"))
    text = write_email(MODEL, snapshot, "", focus=NORTH).text
    assert "recall was 0.75" in text and "FALL SHORT" not in text and "STANDING GAPS" not in text


@pytest.mark.parametrize("key", [NORTH, OVERALL])
def test_a_stopped_feeds_chart_falls_to_zero_and_runs_on_to_today(key):
    stop = Silence(last_day=date(2025, 2, 2), rows=280)
    alert = make_alert("predictions_quiet", key, severity="warning", figures=stop)
    scope = Scope.of(MODEL, with_alerts(alert), key)
    (plot,) = alert_plots(scope, alert)
    assert plot.x.high == scope.today.toordinal() and plot.legend["stop"] == "No predictions"
    for drawn in (plot, small_plot(scope, alert)):
        heights = [point.split()[1] for point in dict(drawn.paths)["observed"].split("L")]
        assert heights == ["0"] * 4 + ["100"] * 10  # measured down from the top


@pytest.mark.parametrize(
    ("dimension", "group", "said"),
    [
        ("age_band", "18-49", "for age 18-49"),
        ("Age_Group", "80+", "for Age 80+"),
        ("blood_group", "A", "for blood group A"),
        ("band", "5", "for band 5"),
        ("site*age_band", "West*80+", "for site × age West × 80+"),
    ],
)
def test_a_group_has_the_name_that_its_readers_use(dimension, group, said):
    assert where(Slice(dimension, group)) == said


def test_a_site_is_cautioned_about_a_pockets_patients_and_not_about_all_of_its_own():
    pocket = Slice("(pocket)", "age>65")
    page = make_alert("pocket", pocket, figures=replace(HARM, also=(NORTH,)))
    said = for_clinicians(MODEL, with_alerts(page), NORTH)
    assert "patients with age over 65" in said and "North" not in said


def test_every_group_that_the_verdict_excepts_is_named_in_a_step():
    counts = {OVERALL: (400, 120, 900, 2700), NORTH: (100, 100), SOUTH: (300, 20)}
    slices = {key: make_result(*n, observed_expected=around(1.0)) for key, n in counts.items()}
    for model in (MODEL, make_model()):  # with no floor, North is held to everyone else's recall
        judged = make_snapshot(model, slices, reference=make_period(slices, "reference"))
        assert judged.status.verdict_on(OVERALL).exceptions == (NORTH,)
        assert "at North" in for_clinicians(model, judged)
        assert "at North" in what_to_do(model, judged)[0]
