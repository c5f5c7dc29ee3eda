"""Windows of rank scores that an earlier format stored are read like those that are counted now."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from monitor.measure.rank_bands import rank_bands

MIGRATION = Path(__file__).parents[2] / "migrations/versions/0004_blurred_figures.py"


def test_stored_ranks_gain_the_sums_that_counting_them_again_would_give():
    migration = runpy.run_path(str(MIGRATION))
    scores = np.sinh(np.random.default_rng(0).uniform(-2, 8, 2000))
    as_stored = np.clip(4 + 4 * np.arcsinh(scores), 0, 31).astype(int)
    rows = np.bincount(as_stored)[None]
    arrays = {"rows": rows, "risk": 0.0 * rows, "held": np.stack([rows, rows, 0 * rows], axis=1)}
    migration["_add_rank_scores"](arrays)

    band, middle = rank_bands(scores, migration["_RANK_EDGES"].tolist())
    assert (band == as_stored).all()
    assert arrays["risk"][0] == pytest.approx(np.bincount(band, middle))
    assert arrays["held"][0, 2] == pytest.approx(arrays["risk"][0])
