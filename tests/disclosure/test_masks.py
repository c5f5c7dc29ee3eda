"""What is hidden, what is blurred and what stays exact, on confusion tables with no rows."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.disclosure.blurring import table_of
from monitor.disclosure.masks import Masks
from monitor.disclosure.names import UNNAMED
from monitor.disclosure.noise import draws, seed_of, variance
from monitor.disclosure.small_slices import shown
from monitor.results.slices import OVERALL, Slice
from tests.support.cells import period_of

A, B, C, D = (Slice("site", name) for name in "ABCD")
LARGE, MIDDLING, SMALL = (40, 150, 20, 290), (8, 30, 4, 58), (1, 2, 1, 3)
SECRETS = [bytes([n]) for n in range(200)]


def sites(*tables, **when):
    by_site = dict(zip((A, B, C, D), tables, strict=False))
    return period_of({OVERALL: np.sum(tables, axis=0), **by_site}, **when)


def published(period, windows=None, secret=b"secret", earlier=()):
    return shown(Masks(secret, 11, windows or [period], earlier).published(period))


def counts(period):
    return {key: table_of(result).tolist() for key, result in period.slices.items()}


def test_with_no_small_group_every_figure_is_exact():
    exact = sites(LARGE, MIDDLING, (1, 3, 1, 6))
    said = published(exact)
    assert [r.metrics for r in said.slices.values()] == [r.metrics for r in exact.slices.values()]


def test_a_small_group_is_hidden_and_only_the_largest_is_blurred():
    exact = sites(MIDDLING, LARGE, SMALL)
    said = published(exact)
    assert (said.withheld, said.blurred) == ({C}, {B})
    assert all(said.slices[key].metrics == exact.slices[key].metrics for key in (OVERALL, A))
    assert counts(said)[B] != counts(exact)[B]
    caught, _, missed, *_ = counts(said)[B]
    assert said.slices[B].metrics["recall"].value == caught / (caught + missed)


def test_a_pool_adds_up_and_says_no_more_than_its_small_week_did():
    windows = [sites(LARGE, t, start=n, end=n + 1) for n, t in enumerate((SMALL, MIDDLING))]
    pool = sites(np.multiply(LARGE, 2), np.add(SMALL, MIDDLING), end=2)
    for secret in SECRETS[:20]:
        first, both = (counts(published(p, windows, secret)) for p in (windows[0], pool))
        assert np.add(both[A], both[B]).tolist() == both[OVERALL]
        by_pool = np.maximum(np.subtract(both[B][:4], MIDDLING), 0)
        assert by_pool.tolist() == np.subtract(first[OVERALL], first[A])[:4].tolist()


def test_a_small_total_is_not_given_away_by_its_pool():
    windows = [sites(SMALL, end=1), sites(LARGE, start=1, end=2)]
    pool = sites(np.add(SMALL, LARGE), end=2)
    left = [published(pool, windows, secret).predictions - sum(LARGE) for secret in SECRETS]
    assert published(windows[0], windows).slices == {}
    assert np.mean(np.equal(left, sum(SMALL))) < 0.15


@pytest.mark.parametrize("spared", [0, 1, 2])
def test_a_group_in_which_all_or_nearly_all_had_the_event_keeps_only_its_volume(spared):
    exact = sites(LARGE, (10, 0, 5, spared))
    said = [published(exact, secret=secret) for secret in SECRETS]
    result = said[0].slices[B]
    assert result.positives is result.metrics["prevalence"].value is None
    assert result.counts.keys() == {"predictions", "flagged"}
    events_left = [p.slices[OVERALL].positives - p.slices[A].positives for p in said]
    assert np.mean(np.equal(events_left, 15)) < 0.2


@given(st.lists(st.sampled_from([0, 1, 4, 9, 12, 30, 80]), min_size=9, max_size=9).filter(any))
def test_no_small_cell_of_an_intersection_follows_from_the_exact_figures(sizes):
    cells = [Slice.of("site*sex", pair) for pair in product("ABC", "FMX")]
    cells = {cell: size for cell, size in zip(cells, sizes, strict=True) if size}
    keys = [OVERALL, A, B, C, *(Slice("sex", sex) for sex in "FMX"), *cells]
    holds = {key: np.array([key.contains(cell) for cell in cells], float) for key in keys}
    size = {key: holds[key] @ list(cells.values()) for key in keys}
    said = published(period_of({key: (0, 0, 0, size[key]) for key in keys}))
    assert said.slices.keys() == {key for key in keys if size[key] >= 11}
    exact = [np.zeros(len(cells)), *(holds[key] for key in said.slices.keys() - said.blurred)]
    for key in (key for key in keys if 0 < size[key] < 11):
        # Its count is a sum and difference of exact counts just if it adds no rank to them.
        assert np.linalg.matrix_rank([*exact, holds[key]]) > np.linalg.matrix_rank(exact), key
    if len(cells) == 9:
        small = {key.dimension for key in keys if size[key] < 11}
        assert {key.dimension for key in said.blurred} <= small


def test_a_cover_stays_the_cover_when_another_group_outgrows_it():
    before = Masks(b"secret", 11, [period := sites(MIDDLING, LARGE, SMALL)]).published(period)
    later = sites(np.multiply(LARGE, 2), LARGE, SMALL)
    assert (published(later).blurred, published(later, earlier=[before]).blurred) == ({A}, {B})


def test_watching_an_open_window_tells_nothing_of_its_small_group():
    for arrived in range(1, 11):
        said = published(sites(LARGE, (0, 0, 0, arrived), status="open"))
        assert counts(said)[A] == counts(said)[OVERALL]


def test_a_late_label_in_a_small_group_does_not_stand_out():
    before, after = sites(LARGE, (4, 2, 1, 3)), sites(LARGE, (5, 1, 1, 3))
    unmoved = [
        len({str(counts(published(p, secret=s))[A]) for p in (before, after)}) == 1 for s in SECRETS
    ]
    assert np.mean(unmoved) < 0.1


def test_a_tier_that_is_never_flagged_gains_no_flags_and_the_flagged_one_covers():
    tiers = {"low": (0, 0, 20, 400), "medium": (40, 150, 0, 0), "high": (3, 4, 0, 0)}
    tables = {Slice("tier", name): table for name, table in tiers.items()}
    said = published(period_of({OVERALL: np.sum(list(tables.values()), axis=0), **tables}))
    assert said.slices[Slice("tier", "low")].counts["flagged"] == 0
    assert said.slices[Slice("tier", "medium")].counts["flagged"] != 190


def test_a_group_of_one_patient_or_of_a_column_of_tiny_groups_is_not_named():
    assert published(sites(LARGE, SMALL, (0, 0, 0, 1))).withheld == {B, Slice("site", UNNAMED)}
    homes = {Slice("address", f"{n} Elm Street"): (0, 1, 0, 2) for n in range(20)}
    said = published(period_of({OVERALL: (0, 20, 0, 40), **homes}))
    assert said.withheld == {Slice("address", UNNAMED)}


def test_the_noise_is_the_discrete_laplace_distribution():
    from scipy.stats import dlaplace

    drawn = draws(seed_of(b"secret", "many"), 40_000)
    values = np.arange(-8, 9)
    assert [(drawn == v).mean() for v in values] == pytest.approx(
        dlaplace.pmf(values, 0.5), abs=0.006
    )
    assert variance(2.0) == pytest.approx(dlaplace.var(0.5))


def test_a_blurred_interval_holds_the_true_recall_as_often_as_it_should():
    rng, held = np.random.default_rng(0), []
    for secret in [*SECRETS, *(2 * secret for secret in SECRETS)]:
        caught = rng.binomial(30, 0.7)
        said = published(sites((caught, 70, 30 - caught, 150), MIDDLING, SMALL), secret=secret)
        low, high = said.slices[A].metrics["recall"].bounds
        held.append(low <= 0.7 <= high)
    assert 0.93 <= np.mean(held) <= 0.99
