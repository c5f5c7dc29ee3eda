import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.disclosure.rounding import rounded, rounded_rate
from monitor.results.too_few import is_few
from monitor.stats.intervals import Estimate, wilson
from monitor.text import words


def exact(hits, rows):
    return Estimate(hits / rows, *wilson(hits / rows, rows), "wilson")


def test_counts_to_ten_are_one_value_and_the_rest_go_to_the_nearest_five():
    assert {words.counted(rounded(n), "stay") for n in range(11)} == {"10 or fewer stays"}
    above = [rounded(n) for n in (11, 12, 13, 17, 18, 1002, 1003)]
    assert above == [10, 10, 15, 15, 20, 1000, 1005]
    assert not any(map(is_few, above))


@pytest.mark.parametrize(
    ("hits", "rows", "rate"), [(41, 58, 40 / 60), (27, 31, 25 / 30), (3, 31, 0), (9, 33, 10 / 35)]
)
def test_a_rate_is_of_rounded_counts(hits, rows, rate):
    assert rounded_rate(exact(hits, rows), rows).value == rate


def test_whether_a_rate_is_shown_does_not_depend_on_how_good_it_is():
    for rows in range(1, 60):
        shown = {
            rounded_rate(exact(hits, rows), rows).value is not None for hits in range(rows + 1)
        }
        assert shown == {rows >= 23}


def test_counts_that_round_alike_give_the_same_rate_and_interval():
    figures = {
        rounded_rate(exact(hits, rows), rows) for rows, hits in ((38, 33), (42, 37), (40, 35))
    }
    assert len(figures) == 1


@given(st.integers(23, 400), st.floats(0, 1))
def test_the_interval_holds_the_exact_one(rows, share):
    truth = exact(round(share * rows), rows)
    low, high = rounded_rate(truth, rows).bounds
    assert np.all(np.diff([low - 0.01, *truth.bounds, high + 0.01]) >= 0)
