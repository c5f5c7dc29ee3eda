from datetime import date, timedelta

import pytest

from monitor.alerts.rules.feeds.warnings import FEED_RULES
from monitor.alerts.rules.feeds.wording import lost_labels_sentences
from monitor.ingest.reader import NO_SCORE_FINDING, NO_TIME_FINDING
from monitor.results.figures import Blindness, Harm, Loss, Silence
from monitor.results.slices import OVERALL
from monitor.text.alerts import subject_of, summary
from tests.support.figures import NORTH, OPENED, around, make_alert, make_model

MODEL = make_model()
HELD = "The weeks that miss them are held, so no figure counts them as negative."


def said(rule, figures, key=NORTH):
    return FEED_RULES[rule].tells(MODEL, key, figures)


def loss(count, among, usual, until=None, **more):
    return Loss(since=OPENED, until=until, count=count, among=among, usual=usual, **more)


@pytest.mark.parametrize(
    ("key", "place", "rows", "usual"),
    [(OVERALL, "overall", 128.6, 130), (NORTH, "at North", 0.2, 1)],
)
def test_predictions_that_have_stopped(key, place, rows, usual):
    assert said("predictions_quiet", Silence(last_day=date(2025, 4, 20), rows=rows), key=key) == [
        f"No prediction has been made {place} since 20 Apr 2025.",
        f"About {usual} a day is usual. Check the model and its feed.",
    ]


@pytest.mark.parametrize(
    ("last_day", "resumed", "when", "action"),
    [
        (date(2025, 3, 23), None, "after 23 Mar 2025", "Check the label feed."),
        (
            date(2025, 3, 23), date(2025, 4, 14), "after 23 Mar 2025 and before 14 Apr 2025",
            "Load the missing labels.",
        ),
        (None, date(2025, 2, 17), "before 17 Feb 2025", "Load the missing labels."),
        (None, None, "at all", "Check the label feed."),
    ],
)  # fmt: skip
def test_labels_that_have_stopped(last_day, resumed, when, action):
    silence = Silence(last_day=last_day, rows=234, resumed=resumed, first_held=OPENED)
    assert said("labels_quiet", silence) == [
        f"No label arrived at North {when}, though about 230 falls were due.",
        f"{HELD} The other sites are still measured.",
        action,
    ]


@pytest.mark.parametrize(
    ("labels", "when"),
    [
        ({"recorded": None}, "after 23 Mar 2025"),  # the assumed lag is taken off again
        ({"recorded": None, "time": None}, "for predictions from about 17 Mar 2025"),
    ],
)
def test_lost_labels_are_dated_by_the_times_that_the_source_has(labels, when):
    silence = Silence(last_day=date(2025, 3, 23) + timedelta(days=7), rows=50, first_held=OPENED)
    text, _ = lost_labels_sentences(make_model(labels=labels), OVERALL, silence)
    assert text.startswith(f"No label arrived overall {when}, though")


@pytest.mark.parametrize(
    ("rule", "key", "figures", "finding"),
    [
        ("bad_rows", OVERALL, loss(200, 1000, 0, reason=NO_SCORE_FINDING),
         "20% of visits have had no score since 17 Mar 2025."),
        ("bad_rows", NORTH, loss(50, 1000, 9, date(2025, 4, 1), reason="prediction with no flag"),
         "5% of visits at North had a fault from 17 to 31 Mar 2025: prediction with no flag."),
        ("bad_rows", OVERALL, loss(20, 100, 0, reason=NO_TIME_FINDING),
         "20% of outcomes since 17 Mar 2025 are of predictions with no usable time."),
        ("predictions_low", NORTH, loss(500, 1000, 1000),
         "Only 50% of the usual predictions have been made at North since 17 Mar 2025."),
        ("labels_unmatched", OVERALL, loss(418, 4000, 0),
         "418 outcomes since 17 Mar 2025 match no prediction."),
        ("labels_missing", NORTH, loss(50, 100, 100, arm="unflagged"),
         "Only 50% of the expected falls of unflagged visits are on record at North since 17 Mar "
         "2025."),
    ],
)  # fmt: skip
def test_a_feed_that_half_works_is_named_in_one_sentence(rule, key, figures, finding):
    assert said(rule, figures, key)[0] == finding


def test_lost_outcomes_and_a_fall_in_risk_are_both_named_with_the_feed_first():
    assert said("labels_missing", loss(50, 100, 100))[-1] == (
        "Outcomes may be missing from the feed, or risk may really have fallen: the two look "
        "alike. Check the label feed first."
    )
    harm = Harm(estimate=around(0.5), reference=1, until=OPENED, events=90, suspect_labels=True)
    page = make_alert("risk_overestimated", figures=harm)
    assert subject_of(page) == "Outcomes are missing, or risk is overestimated at North"
    assert summary(MODEL, page).startswith("Check the label feed first: falls that are missing")


def test_a_page_for_blindness_names_its_cause():
    silence = Silence(last_day=OPENED, rows=20)
    page = make_alert(
        "blind", NORTH, "predictions_quiet", figures=Blindness(since=OPENED, feed=silence)
    )
    assert subject_of(page) == "Cannot tell: predictions have stopped at North"
    assert summary(MODEL, page).startswith("No prediction has been made at North since 17 Mar")
    failing = make_alert("runs_failing", figures=Blindness(since=OPENED, error="No table."))
    assert summary(MODEL, failing).endswith("would not be seen. The last error: No table.")
