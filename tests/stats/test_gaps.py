import numpy as np
import pytest

from monitor.stats.gaps import Proportion, comparisons_among, gaps_from_the_rest
from monitor.stats.intervals import wilson
from monitor.stats.measure import measure
from monitor.stats.metrics import METRICS
from monitor.stats.sample import Sample
from monitor.stats.totals import Totals

PATIENTS = np.array([15, 30, 30, 60, 120, 240])  # with an event, in each group


def independent(hits, rows):
    low, high = wilson(hits / rows, rows)
    return Proportion(hits, rows, high - low)


def measured(flagged, subject):
    """Recall with the interval that the monitor itself gives it."""
    sample = Sample(flagged.astype(float), flagged, np.ones(len(flagged), int), subject)
    recall = measure(Totals(sample.ranked()), [METRICS["recall"]])["recall"]
    return Proportion(int(flagged.sum()), len(flagged), recall.ci_high - recall.ci_low)


def simulate(runs, recalls, repeats, seed=0):
    """The shares of runs in which some interval misses its true gap: ours, and the naive one."""
    rng = np.random.default_rng(seed)
    rows = PATIENTS * repeats
    truth = recalls - (rows @ recalls - rows * recalls) / (rows.sum() - rows)
    group = np.repeat(np.arange(len(PATIENTS)), PATIENTS)
    patient = np.repeat(np.arange(len(group)), repeats[group])
    missed = []
    for _ in range(runs):
        flagged = (rng.random(len(group)) < recalls[group])[patient]
        subject = rng.integers(0, 2**63, len(group), np.uint64)[patient]
        members = [group[patient] == g for g in range(len(PATIENTS))]
        parts = [measured(flagged[m], subject[m]) for m in members]
        whole = measured(flagged, subject)
        ours = gaps_from_the_rest(parts, whole, len(parts))
        naive = gaps_from_the_rest(
            [independent(p.hits, p.rows) for p in parts], independent(whole.hits, whole.rows), 1
        )
        missed.append(
            [
                any(not g.ci_low <= true <= g.ci_high for g, true in zip(gaps, truth, strict=True))
                for gaps in (ours, naive)
            ]
        )
    return np.mean(missed, axis=0)


CASES = {
    "no gap, one row each": ([0.7] * 6, [1] * 6),
    "no gap, four rows each": ([0.7] * 6, [4] * 6),
    "real gaps, uneven repeats": ([0.5, 0.9, 0.7, 0.6, 0.75, 0.8], [1, 6, 1, 6, 3, 1]),
}


@pytest.mark.parametrize("case", CASES)
def test_all_the_intervals_hold_together_in_about_95_of_100_runs(case):
    ours, naive = simulate(250, *map(np.array, CASES[case]))
    assert 0.005 <= ours <= 0.085
    assert naive >= 0.18


@pytest.mark.parametrize(
    ("group", "rest", "bounds"),
    [((56, 70), (48, 80), (0.0524, 0.3339)), ((9, 10), (3, 10), (0.1705, 0.8090))],
)
def test_one_comparison_of_independent_rows_is_newcombes_interval(group, rest, bounds):
    whole = independent(*np.add(group, rest))
    (gap,) = gaps_from_the_rest([independent(*group)], whole, comparisons_among(2))
    assert (gap.ci_low, gap.ci_high) == pytest.approx(bounds, abs=1e-4)


@pytest.mark.parametrize("hits", [0, 40, 360, 400])
def test_an_intervals_width_gives_back_its_number_of_independent_rows(hits):
    low, high = wilson(hits / 400, 100)
    assert Proportion(hits, 400, high - low).design_effect == pytest.approx(4)


def test_a_group_that_is_nearly_everyone_has_no_gap():
    (gap,) = gaps_from_the_rest([independent(70, 100)], independent(72, 103), 1)
    assert (gap.value, gap.reason) == (None, "not enough data")


if __name__ == "__main__":  # the figures in docs/methods/metrics.md
    for name, settings in CASES.items():
        print(name, 1 - simulate(1000, *map(np.array, settings)))
