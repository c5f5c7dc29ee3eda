import numpy as np
from sklearn.isotonic import IsotonicRegression

from monitor.stats.updates import fit_isotonic


def test_the_isotonic_knots_are_the_centres_of_scikit_learns_steps():
    rng = np.random.default_rng(1)
    risk = rng.uniform(0.05, 0.6, 3000).round(2)  # with many ties
    events = (rng.random(len(risk)) < risk).astype(float)
    steps = IsotonicRegression().fit_transform(risk, events).round(6)
    levels = np.unique(steps[(steps > 0) & (steps < 1)])

    knots = fit_isotonic(risk, events)
    assert np.allclose(knots.new[1:-1], levels)
    assert np.allclose(knots.old[1:-1], [risk[steps == v].mean() for v in levels], atol=1e-6)
