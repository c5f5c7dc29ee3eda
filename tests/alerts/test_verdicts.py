"""The verdict on each slice, from counts."""

import numpy as np
import pytest

from monitor.results.slices import OVERALL, Slice
from monitor.text.advice import what_to_do
from tests.support.stays import make_stays, week
from tests.support.timelines import NORTH, SETTINGS, SOUTH, from_week, leads, pages, redraw, shifted

WEST = Slice("site", "West")


def risk_rises(counted, sites, spared=None):
    stays = make_stays(24, 2500, sites=sites)
    rises = from_week(stays, 10) & (stays["site"] != spared)
    redraw(stays, rises, shifted(stays["score"], 0.5))
    return counted.load(stays).configure(**SETTINGS).run(week(24))


def test_a_page_of_the_whole_holds_at_a_site_too_small_to_page(counted):
    risk_rises(counted, ["North"] * 15 + ["South"] * 15 + ["West"])
    assert leads(counted) == [("risk_underestimated", OVERALL)]
    assert WEST not in {page.slice for page in pages(counted)}
    shown = counted.verdict(WEST)
    assert shown.title == "Needs attention: failing at West"
    assert "Do not rely on the model's risk estimates at West" in shown.sentence
    assert "North" not in shown.sentence
    assert what_to_do(counted.model, counted.snapshot(), WEST)


def test_a_site_whose_own_figures_rule_the_fault_out_stays_healthy(counted):
    risk_rises(counted, ["North", "North", "South", "South", "West"], spared="West")
    states = [counted.verdict(key).state for key in (None, NORTH, SOUTH, WEST)]
    assert states == ["needs attention"] * 3 + ["healthy"]


@pytest.mark.parametrize(
    ("per_week", "title"),
    [(2500, "Needs attention: short of its target"), (60, "Not enough data yet")],
)
def test_scores_that_are_drawn_at_random_are_never_healthy(counted, per_week, title):
    stays = make_stays(12, per_week)
    stays["score"] = np.random.default_rng(1).permutation(stays["score"])
    shown = counted.load(stays).configure(score_kind="rank").run(week(12)).verdict()
    assert shown.title == title and "can be relied on" not in shown.sentence
