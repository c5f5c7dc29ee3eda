import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from monitor.stats import thresholds
from tests.support.decisions import as_sample, thresholds_meeting_target, two_models

# Few distinct scores make ties, and -1 is an unknown outcome.
ROWS = st.lists(st.tuples(st.integers(0, 9), st.sampled_from([1, 0, -1])), min_size=1, max_size=40)


def sample_of(rows):
    frame = pd.DataFrame(rows, columns=["score", "outcome"])
    return as_sample(frame.assign(patient=frame.index))


@given(ROWS, st.sampled_from([0.1, 0.3, 0.7, 1.0]))
def test_the_threshold_for_a_recall_is_the_highest_that_meets_it(rows, target):
    events = [score for score, outcome in rows if outcome == 1]
    meeting = [t for t in events if sum(score >= t for score in events) / len(events) >= target]
    assert thresholds.for_recall(sample_of(rows), target) == max(meeting, default=None)


@given(ROWS, st.integers(0, 40))
def test_the_threshold_for_a_capacity_is_the_lowest_within_it(rows, flags):
    within = [t for t, _ in rows if sum(score >= t for score, _ in rows) <= flags]
    found = thresholds.within_flag_rate(sample_of(rows), flags / len(rows))
    assert found == min(within, default=None)


@given(ROWS, st.sampled_from([0.5, 1, 4]))
def test_no_threshold_costs_less_than_the_least_costly(rows, ratio):
    def cost(t):
        return sum(ratio * (y == 1 and s < t) + (y == 0 and s >= t) for s, y in rows)

    found = thresholds.least_costly(sample_of(rows), ratio)
    assert cost(np.inf if found is None else found) == min(map(cost, range(11)))


def test_the_least_costly_threshold_of_a_calibrated_score_is_where_a_flag_breaks_even():
    sample = as_sample(two_models(np.random.default_rng(0), 200_000))
    assert thresholds.least_costly(sample, 4) == pytest.approx(1 / 5, abs=0.02)


@pytest.mark.parametrize("events", [9, 30, 200])
def test_the_cautious_threshold_is_the_binomial_order_statistic(events):
    sample = sample_of([(-rank, 1) for rank in range(1, events + 1)])
    assert -thresholds.cautious_for_recall(sample, 0.7) == binom.ppf(0.95, events, 0.7) + 1


def test_eight_events_cannot_make_any_threshold_sure():
    assert thresholds.cautious_for_recall(sample_of([(s, 1) for s in range(8)]), 0.7) is None


@pytest.mark.parametrize("repeats", [1, 5])
def test_the_cautious_threshold_meets_its_target_where_the_plain_one_misses_half(repeats):
    plain, cautious = thresholds_meeting_target(600, subjects=1000, repeats=repeats)
    assert 0.4 < plain < 0.6
    assert 0.93 <= cautious < 0.99


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=20), st.integers(1, 6))
def test_a_shortened_threshold_flags_the_same_scores(scores, digits):
    scores = np.array(scores)
    short = thresholds.shortened(float(scores[0]), scores, digits)
    assert ((scores >= short) == (scores >= scores[0])).all()


def test_a_threshold_is_shortened_downwards_and_no_further_than_it_can_be():
    assert thresholds.shortened(0.09389, np.array([0.05, 0.09389]), 2) == 0.093
    assert thresholds.shortened(0.09389, np.array([0.0935, 0.09389]), 2) == 0.0938
