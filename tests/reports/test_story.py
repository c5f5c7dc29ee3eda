"""The summary tells one story, and the email and the tables tell the same."""

import re
from dataclasses import replace
from datetime import date

import pytest

from monitor.reports.email import write_email
from monitor.reports.gaps import gaps
from monitor.reports.groups import listing
from monitor.reports.page import render_report
from monitor.reports.scope import Scope
from monitor.results.alerts import Alert
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate
from monitor.text import words
from monitor.text.verdict import verdict
from tests.support.figures import judged
from tests.support.numbers import numbers
from tests.support.project import riskwatch
from tests.support.reports import Page
from tests.support.stays import THRESHOLD, make_stays, week

NORTH, RIVERSIDE = Slice("site", "North"), Slice("site", "Riverside")


def firing(model, snapshot, *rules):
    alerts = (
        Alert(rule, key, "", "warning" if rule == "drift" else "page", "firing", date(2025, 2, 3))
        for rule, key in rules
    )
    return judged(model, snapshot, alerts=tuple(alerts))


@pytest.mark.parametrize(
    ("rules", "title", "sentence"),
    [
        ([], "Healthy", "On the outcomes so far, the model can be relied on overall."),
        (
            [("drift", NORTH)],
            "Needs attention: a warning only",
            "On the outcomes so far, the model can be relied on overall.",
        ),
        (
            [("recall_low", NORTH)],
            "Needs attention: failing at North",
            "Do not rely on the model's flags at North. It can be relied on elsewhere.",
        ),
        (
            [("risk_underestimated", OVERALL)],
            "Needs attention: failing overall",
            "Do not rely on the model's risk estimates overall. Its flags can be relied on.",
        ),
        (
            [("recall_low", OVERALL), ("calibration_slope", OVERALL)],
            "Needs attention: failing overall",
            "Do not rely on the model's flags or risk estimates overall.",
        ),
    ],
)
def test_the_heading_and_the_first_sentence(steady, rules, title, sentence):
    shown = verdict(steady[0], firing(*steady, *rules))
    assert shown.title == title
    assert shown.sentence.startswith(sentence)


def test_nothing_is_vouched_for_when_it_cannot_be_seen(steady):
    old = replace(firing(*steady, ("recall_low", NORTH)), days_old=9)
    assert "can be relied on" not in verdict(steady[0], old).sentence


@pytest.fixture(scope="module")
def told(demo):
    page = Page(render_report(*demo))
    return page, write_email(*demo, page.html)


def test_each_thing_has_one_current_figure(demo, told):
    slices, leads = demo[1].trailing.slices, [a for a in demo[1].firing if a.lead]
    for rule, key, metric in (
        ("recall_low", RIVERSIDE, "recall"),
        ("risk_underestimated", OVERALL, "observed_expected"),
    ):
        (page,) = (a for a in leads if (a.rule, a.slice) == (rule, key))
        quoted = re.search(r"\d\.\d\d \(95%[^)]*\)", page.summary)[0]
        assert quoted == words.with_interval(slices[key].metrics[metric])
        assert quoted in told[0].sections["summary"] and page.summary in told[1].text


def test_a_group_wholly_under_the_floor_is_in_the_summary_the_email_and_the_table(steady):
    model, snapshot = steady
    male, pool = Slice("sex", "Male"), snapshot.trailing
    low = {**pool.slices[male].metrics, "recall": Estimate(0.49, 0.38, 0.59)}
    slices = {**pool.slices, male: replace(pool.slices[male], metrics=low)}
    snapshot = judged(model, snapshot, trailing=replace(pool, slices=slices))
    page = Page(render_report(model, snapshot))
    assert {0.49, 0.38, 0.59} <= set(numbers(page.texts("#under-floor p")[0]))
    assert "except for sex Male" in page.texts(".verdict p")[0]
    assert page.texts("#groups table.forest .badge.under") == ["Under the floor"]
    assert {0.49, 0.38, 0.59} <= set(numbers(write_email(model, snapshot, "").text))


def test_paging_means_the_same_in_each_table_and_the_email(demo, told):
    page, email = told
    leads = sum(a.lead and a.severity == "page" for a in demo[1].firing)
    assert leads < sum(a.severity == "page" for a in demo[1].firing)
    assert page.sections["summary"].count("Paging") == leads
    pockets = sum(a.slice.is_pocket for a in demo[1].firing)  # which have no row in these tables
    for section in ("groups", "watch"):
        assert page.sections[section].count("Paging") == leads - pockets
    assert email.text.count("PAGING") == leads


def test_the_email_says_what_to_do(steady, told):
    page, email = told
    assert page.texts("#advice li")[0] in email.text
    warned = write_email(steady[0], firing(*steady, ("drift", NORTH)), "")
    assert "WHAT TO DO" in warned.text and "a warning only" in warned.subject
    site = write_email(steady[0], firing(*steady, ("recall_low", NORTH)), "", focus=NORTH)
    assert "WHAT TO DO" in site.text and "South" not in site.text


def test_no_all_clear_is_given_over_a_group_that_pages_or_was_not_compared(steady):
    model, snapshot = steady

    def sentence(snapshot):
        scope = Scope.of(model, snapshot)
        return gaps(scope, listing(scope)).sentence

    assert "any group" in sentence(snapshot)
    assert sentence(firing(model, snapshot, ("recall_low", NORTH))).startswith(
        "Recall is low at North"
    )
    pool = replace(snapshot.trailing, withheld=frozenset({Slice("site", "Annex")}))
    partly = sentence(replace(snapshot, trailing=pool))
    assert "any group" not in partly and "Annex" in partly


@pytest.mark.parametrize(("power", "is_marked"), [(1, False), (1 / 1.6, True)])
def test_an_evaluation_is_dated_and_summed_up_and_marks_a_slope_that_is_off(
    tmp_path, power, is_marked
):
    stays = make_stays(4, 1500)
    odds = (stays["score"] / (1 - stays["score"]) / 0.2) ** power * 0.2
    stays.assign(score=odds / (1 + odds)).to_csv(tmp_path / "scores.csv")
    options = ("--score", "score", "--label", "readmitted", "--threshold", THRESHOLD)
    page = Page(riskwatch("evaluate", tmp_path / "scores.csv", *options, "--format", "html").out)
    assert date.today().year in numbers(page.texts(".masthead p")[0])
    assert ("slope" in page.texts(".verdict p")[0]) == is_marked
    assert bool(page.select(".tile .concern")) == bool(page.select(".verdict.warning")) == is_marked


def test_a_large_group_beside_a_small_one_keeps_its_standing_gap(project):
    stays = make_stays(8, 900, sites=("North", "North", "North", "South"))
    stays.loc[stays["site"] == "South", "score"] /= 3
    stays.loc[::1500, "site"] = "Tiny"
    reference = {"start": week(0), "end": week(4)}
    project.load(stays).configure(reference=reference, alerts={"recall_floor": 0.6}).run()
    snapshot, south = project.snapshot(), Slice("site", "South")
    assert snapshot.reference.withheld == {Slice("site", "Tiny")}
    (gap,) = (
        g for g in snapshot.status.standing_gaps if (g.rule, g.slice) == ("recall_low", south)
    )
    assert gap.estimate == snapshot.reference.slices[south].metrics["recall"]


def test_risk_estimates_are_not_vouched_for_where_they_are_part_of_a_page(steady):
    model, snapshot = steady
    both = firing(model, snapshot, ("recall_low", NORTH), ("risk_underestimated", NORTH))
    alerts = (replace(a, incident="i", lead=a.rule == "recall_low") for a in both.alerts)
    snapshot = judged(model, snapshot, alerts=tuple(alerts))
    for focus in (None, NORTH):
        assert "flags or risk estimates at North" in verdict(model, snapshot, focus).sentence


def test_a_figure_that_clearly_misses_its_target_is_not_vouched_for_though_nothing_pages(steady):
    model, snapshot = steady
    pool = snapshot.trailing
    off = {**pool.slices[OVERALL].metrics, "calibration_slope": Estimate(0.66, 0.55, 0.77)}
    slices = {**pool.slices, OVERALL: replace(pool.slices[OVERALL], metrics=off)}
    shown = verdict(model, judged(model, snapshot, trailing=replace(pool, slices=slices)))
    assert shown.title == "Needs attention: short of its target"
    assert "Its flags can be relied on" in shown.sentence and 0.66 in numbers(shown.sentence)
