from dataclasses import replace
from datetime import date
from typing import get_args, get_type_hints

import pytest

from monitor.results.assessment import Assessment
from monitor.results.figures import Headline, Movement, ShareMove, Shift, Silence
from monitor.results.periods import Window
from monitor.results.slices import OVERALL
from monitor.results.status import BlindSpot, Drift, MonitorStatus, StandingGap
from monitor.stats.intervals import Estimate
from monitor.text.alerts import summary
from monitor.text.status import gap_text, in_words, note_text
from tests.support.figures import NORTH, OPENED, around, make_alert, make_model

MODEL = make_model()
LOST = Silence(last_day=None, rows=120, resumed=date(2025, 2, 17), first_held=date(2025, 1, 6))
NOTES = {
    BlindSpot("no predictions"): "No prediction has been made yet.",
    BlindSpot("reference not mature", day=OPENED):
        "Nothing can page until the reference's labels are in, due on 17 Mar 2025.",
    BlindSpot("reference empty"):
        "No prediction lies in the reference, so drift, volume and overrides are not watched, and "
        "recall pages only against a recall_floor.",
    BlindSpot("reference to come", OPENED, span=Window(date(2024, 11, 4), date(2025, 2, 3))):
        "The reference will be 4 Nov 2024 to 2 Feb 2025. Drift, volume and overrides are watched "
        "after those dates. Until their outcomes are in, on 17 Mar 2025 at the earliest, recall "
        "pages only against a recall_floor.",
    BlindSpot("off pace"):
        "Labels are not arriving at their usual pace, so early estimates and early pages are "
        "paused for the slices affected.",
    BlindSpot("no delays"):
        "With no label delays to learn from, estimates for maturing windows come from the scores "
        "alone. They cannot see a change in what a score means, and never page.",
    BlindSpot("purged", count=2):
        "The results of 2 weeks are kept from rows that have left the source. "
        "`riskwatch run --forget-purged` drops them.",
    BlindSpot("unknown site", name="Nowhere"):
        'A capacity is set for "Nowhere", but no such site has been seen.',
    BlindSpot("gone", date(2025, 3, 17), name="West"):
        "West is no longer watched: no prediction has been made there since 17 Mar 2025.",
    BlindSpot("new reference", date(2025, 3, 17)):
        "The new reference's labels are due on 17 Mar 2025. Pages go on against the earlier one. "
        "Drift is watched again once it has ended.",
    BlindSpot("accepted", date(2025, 3, 17), name="drift, site West", note="Known"):
        'Accepted on 17 Mar 2025, and not firing: drift, site West. "Known"',
    BlindSpot("interim waits", date(2025, 3, 17), name="within 30 days"):
        "Events within 30 days are fewer than usual for predictions from 17 Mar 2025 on, as "
        "between two loads of labels. Those predictions are in no interim figure or page until the "
        "rest come, or about four months show the fall to be real.",
    BlindSpot("idle limit", name="brier"):
        "The rule on brier has no figure to judge. Check its dimension and group.",
    BlindSpot("old silence", silence=(OVERALL, LOST)):
        "No label arrived overall before 17 Feb 2025, though about 120 falls were due. The weeks "
        "that miss them are held, so no figure counts them as negative.",
}  # fmt: skip


@pytest.mark.parametrize("reason", get_args(get_type_hints(BlindSpot)["reason"]))
def test_every_blind_spot_has_its_note(reason):
    (spot,) = (spot for spot in NOTES if spot.reason == reason)
    assert note_text(MODEL, spot) == NOTES[spot]


@pytest.mark.parametrize(
    ("gap", "finding"),
    [
        (
            StandingGap("recall_low", NORTH, "recall", around(0.5), 0.7),
            "Recall at North was below the floor of 0.70 in the reference: 0.50 "
            "(95% interval 0.45 to 0.55).",
        ),
        (
            StandingGap("recall_low", NORTH, "recall", around(0.1), 0.7, caught=(1, 9)),
            "Recall at North was below the floor of 0.70 in the reference: 1 of 9 falls flagged.",
        ),
        (
            StandingGap("risk_underestimated", OVERALL, "observed_expected", around(1.5), 1, True),
            "Risk was underestimated overall in the reference: observed over expected falls "
            "was 1.50 (95% interval 1.45 to 1.55).",
        ),
        (
            StandingGap("risk_overestimated", NORTH, "observed_expected", around(0.5), 1),
            "Risk was overestimated at North in the reference: observed over expected falls "
            "was 0.50 (95% interval 0.45 to 0.55).",
        ),
        (
            StandingGap("calibration_slope", NORTH, "calibration_slope", around(1.5), 1, True),
            "Predicted risks were too moderate at North in the reference: the calibration slope, "
            "where 1 is ideal, was 1.50 (95% interval 1.45 to 1.55).",
        ),
        (
            StandingGap("calibration_slope", NORTH, "calibration_slope", around(0.5), 1),
            "Predicted risks were too extreme at North in the reference: the calibration slope, "
            "where 1 is ideal, was 0.50 (95% interval 0.45 to 0.55).",
        ),
    ],
)
def test_a_standing_gap(gap, finding):
    why, now = (
        "It pages only if it gets worse.",
        Headline(Estimate(0.62), date(2025, 3, 3), date(2025, 3, 31)),
    )
    assert gap_text(MODEL, gap) == f"{finding} {why}"
    assert (
        gap_text(MODEL, replace(gap, headline=now))
        == f"{finding} From 3 to 30 Mar 2025, it was 0.62. {why}"
    )


def test_every_part_of_a_judgement_is_put_into_words():
    moved = Movement("missing", (ShareMove("", 0, 0.2),))
    alert = make_alert("drift", topic="age", figures=Shift(window=OPENED, movement=moved))
    gap = StandingGap("recall_low", NORTH, "recall", around(0.5), 0.7)
    drift = tuple(
        Drift(OPENED, OPENED, NORTH, "age", 0.3, 0, bool(movement), 300, 0.2, 0, movement=movement)
        for movement in (moved, None)
    )
    judged = Assessment(MonitorStatus(standing_gaps=(gap,)), (alert,), (), drift, tuple(NOTES))
    said = in_words(MODEL, judged)
    assert [a.summary for a in said.alerts] == [summary(MODEL, alert)]
    assert [d.summary for d in said.drift] == ["Missing values went from 0% to 20%.", None]
    assert [g.summary for g in said.status.standing_gaps] == [gap_text(MODEL, gap)]
    assert said.status.notes == tuple(NOTES.values())
