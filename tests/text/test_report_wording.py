"""The sentences and captions that `monitor.reports` and its templates compose."""

from dataclasses import replace
from datetime import UTC, date, datetime
from email import message_from_bytes
from email.policy import default

import pytest

from monitor.config.alerts import Alerts
from monitor.ingest.table import TableSpec
from monitor.reports.email import write_email
from monitor.reports.page import render_evaluation, render_report
from monitor.reports.scope import Scope
from monitor.reports.tiles import tiles_of
from monitor.results.periods import Finding, SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Standing
from monitor.results.soundness import Doubt
from monitor.results.status import Drift, EarlyEstimate, MonitorStatus, StandingGap
from monitor.stats.intervals import Estimate
from monitor.store.revisions import Revision
from monitor.text.verdict import verdict
from tests.support.figures import (
    AS_OF,
    NORTH,
    OPENED,
    SOUTH,
    around,
    make_alert,
    make_model,
    make_period,
    make_result,
    make_snapshot,
)
from tests.support.reports import Page

MODEL = make_model()
ANNEX = Slice("site", "Annex")
FEW = make_result(2, 1, 10, 27)
SITES = {
    OVERALL: make_result(override_rate=around(0.2)),
    NORTH: make_result(50, 45, 200, 665),
    SOUTH: make_result(98, 4, 240, 658),
    ANNEX: FEW,
}
ONE_FAULT = make_alert(key=OVERALL, incident="i", lead=False), make_alert(incident="i")
DRIFT = make_alert("drift", SOUTH, "age", "warning")
GAP = StandingGap("recall_low", NORTH, "recall", around(0.4), 0.95)
RELIED = "On the outcomes so far, the model can be relied on overall"
QUIET = "No alert is firing. The model flagged 75 of every 100 falls"
FLAGGED = f"{RELIED}. {QUIET}"


def page(model=MODEL, focus=None, shareable=False, **fields):
    snapshot = make_snapshot(model, **fields)
    return Page(render_report(model, snapshot, focus=focus, shareable=shareable))


@pytest.mark.parametrize(
    ("floor", "fields", "sentence"),
    [
        (None, {}, "There is no floor for recall, and no mature reference to hold it to."),
        (
            None, {"reference": make_period(kind="reference")},
            f"On the outcomes so far, the model is as good as before overall. {QUIET}.",
        ),
        (0.6, {}, f"{FLAGGED}, against a floor of 60."),
        (0.78, {}, f"{FLAGGED}: under the floor of 78, but within the reach of chance."),
        (
            0.9, {},
            "Do not rely on the model's flags overall. Its risk estimates can be relied on. No "
            "alert is firing, but recall overall is 0.75 (0.70 to 0.80), under the floor of 0.90.",
        ),
        (
            0.6, {"alerts": (DRIFT, *ONE_FAULT)},
            "Do not rely on the model's flags at North. It can be relied on elsewhere. Recall is "
            "low at North. There is also 1 warning.",
        ),
        (
            0.6, {"alerts": (make_alert("labels_quiet", OVERALL, severity="warning"),)},
            f"{RELIED}. Nothing is paging, but there is a warning: labels have stopped overall.",
        ),
        (
            0.6, {"status": MonitorStatus((), (GAP,))},
            f"{RELIED}, except at North. {QUIET}, against a floor of 60. 1 group has "
            "a standing gap.",
        ),
    ],
)  # fmt: skip
def test_the_verdict(floor, fields, sentence):
    model = make_model(alerts={"recall_floor": floor})
    calibrated = {OVERALL: make_result(observed_expected=around(1.0))}
    assert verdict(model, make_snapshot(model, calibrated, **fields)).sentence == sentence


@pytest.fixture(scope="module")
def sections():
    """Of a page that has something to say in each."""
    model = make_model({"override": "overridden"}, synthetic=True)
    snapshot = make_snapshot(model, SITES, alerts=ONE_FAULT, findings=(Finding("repeated id", 7),))
    due = make_period(SITES, "window", date(2025, 2, 3), 1, status="maturing")
    snapshot = replace(
        snapshot,
        windows=(*snapshot.windows, due),
        estimates=(EarlyEstimate(due.start, OVERALL, "recall", "early_estimate", around(0.7)),),
        drift=(Drift(due.start, due.end, NORTH, "age", 0.3, 0, True, 300, 0, 0),),
    )
    before, after = make_result(148, 50, 452), make_result()
    revised = [Revision(AS_OF, date(2025, 1, 6), date(2025, 1, 13), OVERALL, before, after)]
    return Page(render_report(model, snapshot, revised=revised)).sections


@pytest.mark.parametrize(
    ("section", "text"),
    [
        ("", "Synthetic data"),
        ("", "as of 14 Apr 2025"),
        ("summary", "Needs attention: failing at North"),
        ("summary", "1 more alert from the same fault"),
        ("summary", "Recall 0.75 0.70 to 0.80"),
        ("summary", "150 of 200 falls flagged at threshold 0.125"),
        ("summary", "150 of 600 flags at threshold 0.125 ended in a fall"),
        ("summary", "200 falls seen over 160 predicted"),
        ("summary", "visits scored from 6 Jan to 2 Feb 2025"),
        ("summary", "up to 30 days after the score and can take 7 days to be recorded"),
        ("trends", "Early estimate"),
        ("performance", "Of 100 falls, 75 were flagged"),
        ("performance", "Accuracy 0.750 0.700 to 0.800 Never flagging gives 0.900"),
        ("performance", "0.400 0.350 to 0.450 Guessing gives the prevalence, 0.100"),
        ("performance", "0.0800 0.0300 to 0.1300 Always predicting the prevalence gives 0.0900"),
        ("performance", "Treating all gives −0.0286"),
        ("groups", "Recall is clearly lower than the rest for site North"),
        ("groups", "Annex 40 3" + " not enough data" * 4),
        ("groups", "Annex not enough data not enough data"),
        ("drift", "Finding age – – – Drifted site North"),
        ("workload", "Override rate"),
        ("data", "Repeated id 7"),
        ("data", "6 to 12 Jan 2025 2,000 198 → 200"),
        ("method", "Method"),
        ("method", "What the metrics mean"),
    ],
)  # fmt: skip
def test_what_each_section_says(sections, section, text):
    assert text in sections[section]


def test_a_sites_page_counts_its_own_outcomes():
    assert "50 of 95 falls flagged" in page(slices=SITES, focus=NORTH).text


def test_withheld_groups_are_named_as_such():
    trailing = make_period(withheld=frozenset({ANNEX, SOUTH}))
    assert (
        "Withheld, as too small to show: site Annex; site South."
        in page(trailing=trailing).sections["groups"]
    )
    assert "These results are withheld" in page(trailing=trailing, focus=ANNEX).text


def test_groups_that_do_not_fit_are_counted(monkeypatch):
    monkeypatch.setattr("monitor.reports.groups.MOST_GROUPS", 1)
    assert "2 more groups did not fit" in page(slices=SITES).sections["groups"]


def test_a_new_model_says_when_its_first_results_are_due():
    counts = {"predictions": Estimate(300), "flagged": Estimate(90), "flag_rate": around(0.3)}
    slices = {OVERALL: SliceResult(300, None, None, None, counts)}
    windows = tuple(
        make_period(slices, "window", date(2025, 1, day), 1, status=status)
        for day, status in ((6, "maturing"), (13, "maturing"), (20, "open"))
    )
    new = page(windows=windows, trailing=None, as_of=datetime(2025, 1, 23, tzinfo=UTC))
    summary = new.sections["summary"]
    assert "Not enough data yet" in summary
    assert "The first outcome figures are due by 19 Feb 2025" in summary
    assert "90 of 300 visits flagged at threshold 0.125, 13 to 19 Jan 2025" in summary


def test_a_threshold_that_moved_is_not_passed_off_as_one():
    model = make_model(changes=[{"date": date(2025, 1, 20), "note": "Fewer", "threshold": 0.2}])
    text = page(model).text
    assert "falls flagged at the threshold of the day" in text
    assert "On 20 Jan 2025 it went from a threshold of 0.125 to a threshold of 0.2" in text


def test_figures_made_under_another_config_say_so():
    assert "Out of date" not in page().html
    assert "Out of date" in page(config_fingerprint="other").sections["summary"]


def test_a_shareable_page_says_what_it_hides():
    text = page(shareable=True, alerts=(make_alert(),), findings=(Finding("repeated id", 7),)).text
    assert "Counts are rounded" in text
    assert "Needs attention: failing at North" in text
    assert "Repeated id 10 or fewer" in text


@pytest.mark.parametrize(
    ("fields", "section", "text"),
    [
        ({}, "summary", "150 of 200 events"),
        ({"findings": (Finding("unreadable score", 1, True),)}, "data", "score 1 Left out"),
        ({"slices": {OVERALL: SliceResult(7, None, None, None, {})}}, "summary", "too few rows"),
        ({"slices": {OVERALL: FEW}}, "performance", "only counts are given"),
    ],
)
def test_the_page_of_one_file(fields, section, text):
    period = make_period(kind="table", **fields)
    html = render_evaluation(
        "scores.csv", TableSpec("score", "fell", 0.125), period, OPENED, Alerts()
    )
    assert text in Page(html).sections[section]


def email(focus=None, slices=SITES, model=MODEL, **fields):
    """Its subject, text and HTML. One window is too few for charts, which are slow to draw."""
    snapshot = make_snapshot(model, slices, **fields)
    snapshot = replace(snapshot, windows=snapshot.windows[-1:])
    written = write_email(model, snapshot, "", focus=focus)
    html = message_from_bytes(written.mime, policy=default).get_body(("html",)).get_content()
    return written.subject, written.text, html


@pytest.mark.parametrize(
    ("options", "subject"),
    [
        ({}, "falls: healthy, 14 Apr 2025"),
        ({"alerts": ONE_FAULT}, "falls: needs attention (failing at North), 14 Apr 2025"),
        ({"alerts": ONE_FAULT, "focus": SOUTH}, "falls at South: healthy, 14 Apr 2025"),
        ({"days_old": 3}, "falls: cannot tell (results are out of date by 3 days), 14 Apr 2025"),
        ({"runs": Standing(failures=1)}, "falls: cannot tell (runs are failing), 14 Apr 2025"),
        (
            {"status": MonitorStatus(doubts=(Doubt("labels_quiet", SOUTH, OPENED),))},
            "falls: cannot tell (labels have stopped at South), 14 Apr 2025",
        ),
    ],
)
def test_an_emails_subject(options, subject):
    calibrated = make_result(observed_expected=around(1.0))
    options = {"slices": dict.fromkeys([OVERALL, NORTH, SOUTH], calibrated), **options}
    assert email(model=make_model(alerts={"recall_floor": 0.6}), **options)[0] == subject


def test_an_emails_text_gives_each_figure_with_its_interval():
    assert "Recall: 0.75 (0.70 to 0.80)" in email()[1]


def test_an_email_to_a_misspelt_site_says_so():
    assert all('No site is called "north"' in part for part in email(Slice("site", "north"))[1:])
    assert not any("No site is called" in part for part in email(NORTH))


def test_an_email_counts_the_alerts_that_it_leaves_out():
    alerts = tuple(replace(DRIFT, topic=f"input {n}") for n in range(60))
    assert all("The full report has 55 more." in part for part in email(alerts=alerts)[1:])


def test_each_tile_gives_its_floor_and_says_when_it_is_missed():
    text = page(make_model(alerts={"precision_floor": 0.4, "roc_auc_floor": 0.9})).text
    assert "The floor is 0.40." in text and "The floor is 0.90." in text
    assert "Under the floor" in text and "Ranks poorly" in text


def test_an_undecided_model_still_names_a_group_that_falls_short():
    model, unclear = make_model(alerts={"recall_floor": 0.7}), Estimate(0.6, 0.45, 0.75)
    sound = {"observed_expected": around(1.0)}
    slices = {OVERALL: make_result(roc_auc=unclear, **sound), NORTH: make_result(50, 45, **sound)}
    assert verdict(model, make_snapshot(model, slices)).sentence == (
        "More falls are needed to judge ROC-AUC overall. It already falls short at North."
    )


def test_a_site_that_is_not_to_be_relied_on_is_not_named_again_as_an_exception():
    model = make_model(alerts={"recall_floor": 0.6, "roc_auc_floor": 0.78})
    sound = {"observed_expected": around(1.0)}
    ranks_poorly = make_result(roc_auc=around(0.6), **sound)
    slices = {OVERALL: make_result(**sound), NORTH: ranks_poorly, SOUTH: ranks_poorly}
    assert verdict(model, make_snapshot(model, slices, alerts=ONE_FAULT)).sentence.startswith(
        "Do not rely on the model's flags at North. It can be relied on elsewhere, except at South."
    )


def test_a_miss_that_took_more_weeks_to_show_is_quoted_with_its_own_figure():
    model = make_model(alerts={"recall_floor": 0.9})
    snapshot = make_snapshot(model, SITES)
    longer = {"start": date(2024, 12, 9), "estimate": Estimate(0.6, 0.51, 0.69)}
    found = tuple(replace(one, **longer) for one in snapshot.status.requirements)
    snapshot = replace(snapshot, status=replace(snapshot.status, requirements=found))
    said = "0.60 (0.51 to 0.69) since 9 Dec 2024"
    tile = tiles_of(Scope.of(model, snapshot))[0]
    assert tile.context.endswith(f"A longer period is clearly under it: {said}.")
    assert not tile.concern
    assert f"Recall at North is {said}." in Page(render_report(model, snapshot)).text
