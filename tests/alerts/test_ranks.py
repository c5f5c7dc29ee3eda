"""Rank scores are held to the event rates that their ranks had in the reference."""

import numpy as np
import pytest
from scipy.special import logit

from monitor.measure.rank_bands import rank_bands, rank_edges
from monitor.results.slices import OVERALL, Slice
from monitor.text.advice import what_to_do
from tests.support.stays import THRESHOLD, week
from tests.support.timelines import (
    NORTH,
    SETTINGS,
    from_week,
    leads,
    move_scores,
    pages,
    redraw,
    shifted,
    stream,
)

SCALES = {
    "0 to 1": lambda risk: risk,
    "400 to 500": lambda risk: 450 + 8 * logit(risk),
    "negative": logit,
    "skewed": lambda risk: 1e6 * risk**4,
    "points": lambda risk: np.round(2 * logit(risk) + 14),
}


def ranked(counted, stays, scale="400 to 500", **keys):
    to_rank = SCALES[scale]
    settings = SETTINGS | {"score_kind": "rank", "threshold": float(to_rank(THRESHOLD))}
    return counted.load(stays.assign(score=to_rank(stays["score"]))).configure(**settings | keys)


@pytest.mark.parametrize("scale", sorted(SCALES.keys() - {"points"}))
def test_every_band_is_filled_whatever_the_range(scale):
    scores = SCALES[scale](stream(6)["score"].to_numpy())
    shares = np.bincount(rank_bands(scores, rank_edges(scores))[0], minlength=32) / len(scores)
    assert shares.min() > 0.001 and shares.max() < 0.1


@pytest.mark.parametrize("values", [[3], [0, 1], range(1, 11), [0, 125, 150, 175, 1000]])
def test_tied_scores_each_get_a_band_of_their_own(values):
    scores = np.repeat(np.array(values, float), 50)
    band, middle = rank_bands(scores, rank_edges(scores))
    assert len(set(band)) == len(set(middle)) == len(values) and (np.diff(middle) >= 0).all()


@pytest.mark.parametrize("scale", ["0 to 1", "negative", "points"])
def test_more_events_at_the_same_ranks_page_at_that_site(counted, scale):
    stays = stream(22)
    redraw(stays, from_week(stays, 8, site="North"), shifted(stays["score"], np.log(2.2)))
    ranked(counted, stays, scale).run(week(22))
    assert leads(counted) == [("rank_rate_high", NORTH)]
    (page,) = (page for page in pages(counted) if page.lead)
    risk = stays["score"]
    truth = shifted(risk, np.log(2.2)).sum() / risk.sum()
    assert page.figures.estimate.value == pytest.approx(truth, rel=0.12)
    said = " ".join([page.summary, *what_to_do(counted.model, counted.snapshot())])
    assert "same ranks" in said and "calibrat" not in said and "predicted" not in said


def test_ranks_that_rise_for_no_reason_page_though_recall_improves(counted):
    stays = stream(22)
    ranked(counted, move_scores(stays, from_week(stays, 10), 1)).run(week(22))
    assert leads(counted) == [("rank_rate_low", OVERALL)]


@pytest.mark.parametrize("shift", [-0.7, 1])
def test_patients_whose_ranks_and_risk_move_together_do_not_page(counted, shift):
    stays = stream(24)
    rows = from_week(stays, 8, site="North")
    redraw(move_scores(stays, rows, shift), rows, stays["score"])
    assert pages(ranked(counted, stays).run(week(24))) == []


def test_a_failing_site_that_is_renamed_pages_under_its_new_name(counted):
    stays = stream(26)
    move_scores(stays, from_week(stays, 8, site="North"), -1)
    stays.loc[from_week(stays, 13, site="North"), "site"] = "North Campus"
    paging = {(page.rule, page.slice) for page in pages(ranked(counted, stays).run(week(26)))}
    assert ("rank_rate_high", Slice("site", "North Campus")) in paging


def test_a_new_version_on_another_scale_is_judged_by_its_own_reference(counted):
    stays = stream(30)
    redraw(stays, from_week(stays, 20, site="North"), shifted(stays["score"], np.log(3)))
    is_new = from_week(stays, 10)
    stays["score"] = np.where(is_new, SCALES["400 to 500"](stays["score"]), stays["score"])
    change = {
        "date": week(10),
        "note": "Version 2",
        "threshold": float(SCALES["400 to 500"](THRESHOLD)),
        "reference": {"start": week(10), "end": week(18)},
    }
    ranked(counted, stays, "0 to 1", changes=[change])
    assert pages(counted.run(week(21))) == []
    assert leads(counted.run(week(30))) == [("rank_rate_high", NORTH)]


def test_an_accepted_rate_is_still_given_against_the_reference(counted):
    stays = stream(26)
    redraw(stays, from_week(stays, 8, site="North"), shifted(stays["score"], np.log(2.2)))
    accepted = {"date": week(20), "rule": "rank_rate_high", "note": "Known"}
    ranked(counted, stays, accepted=[accepted | {"dimension": "site", "group": "North"}])
    assert pages(counted.run(week(26))) == []
    (gap,) = counted.snapshot().status.standing_gaps
    assert gap.slice == NORTH and gap.estimate.value == pytest.approx(1.8, rel=0.12)
