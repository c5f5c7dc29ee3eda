import numpy as np
import pytest

from monitor.stats.steps import Cells, shared_part

WEEKS, NOISE, CHANCE = np.arange(26), 0.1, 0.01


@pytest.mark.parametrize(("controls", "season"), [(0, 0.1), (3, 0.1), (3, 0.5)])
def test_the_interval_of_a_step_holds_the_truth(controls, season):
    rng, errors, spreads = np.random.default_rng(0), [], []
    stretch = np.concatenate([WEEKS // 13, *([2 + site] * 26 for site in range(controls))])
    weeks, contrast = np.tile(WEEKS, 1 + controls), np.array([[-1.0, 1.0] + [0] * controls])
    for _ in range(60):
        wave = season * np.sin(2 * np.pi * (weeks / 52 + rng.random()))
        value = wave + rng.normal(0, np.sqrt(CHANCE + NOISE**2), len(weeks)) + 0.3 * (stretch == 1)
        cells = Cells(stretch, weeks, value, np.full(len(weeks), CHANCE))
        (part,), (variance,) = shared_part(cells, contrast, NOISE, np.zeros(26))
        errors.append(value[13:26].mean() - value[:13].mean() - part - 0.3)
        spreads.append(np.sqrt(variance))
    assert 0.6 < np.sqrt(np.mean(np.square(np.divide(errors, spreads)))) < 1.25
    # With controls it is about as sure as a plain difference in differences, whatever the season.
    assert (np.mean(spreads) < 0.07) == bool(controls)
