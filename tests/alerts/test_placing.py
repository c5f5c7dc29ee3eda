"""Where a fault lies, from each slice's excess and its variance."""

import numpy as np
import pytest

from monitor.alerts.incidents.placing import where_it_lies
from monitor.results.slices import OVERALL, Slice

A, B, C, D = SITES = [Slice("site", name) for name in "ABCD"]
MEN, WOMEN = Slice("sex", "Male"), Slice("sex", "Female")
SLICES = [OVERALL, *SITES, MEN, WOMEN]


def placed(shift, rng=None):
    """`shift` is by site and sex. Each cell has a variance of 100."""
    cells = 100 * np.broadcast_to(shift, (4, 2)) + (rng.normal(0, 10, (4, 2)) if rng else 0)
    excess = np.array([cells.sum(), *cells.sum(axis=1), *cells.sum(axis=0)])
    return where_it_lies(excess, np.array([800.0, *[200] * 4, 400, 400]), SLICES, [MEN, WOMEN])


@pytest.mark.parametrize(
    ("shift", "places"),
    [
        (0.5, [OVERALL]),
        ([[0], [0.5], [0], [0]], [B]),
        ([[0.5], [0], [0.6], [0]], [C, A]),
        ([0.5, 0], [MEN]),
        ([[0.3], [0.3], [1.0], [0.3]], [OVERALL]),  # the worst site is not the only one that is off
        ([[0.1], [0.1], [2.0], [0.1]], [C]),
    ],
)
def test_a_fault_is_placed_where_it_was_put(shift, places):
    assert placed(shift) == places


@pytest.mark.parametrize(("shift", "places"), [(0.25, [OVERALL]), ([[0], [0.4], [0], [0]], [B])])
def test_chance_seldom_misplaces_a_fault_that_is_just_strong_enough_to_page(shift, places):
    rng = np.random.default_rng(0)
    assert np.mean([placed(shift, rng) == places for _ in range(300)]) > 0.9
