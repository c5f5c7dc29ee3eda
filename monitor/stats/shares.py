"""The proportions that follow from a slice's counts, for when its rows are not at hand."""

from collections.abc import Mapping

import numpy as np

from monitor.stats.intervals import Estimate, poisson_limits, wilson
from monitor.stats.metrics import METRICS
from monitor.stats.sample import Floats

CELLS = ("true_positives", "false_positives", "false_negatives", "true_negatives")
ESTIMATED_CELLS = tuple(f"estimated_{name}" for name in CELLS)  # with each label at its weight
COUNTS = ("predictions", "flagged", *CELLS)
# The counts that add up to each one's hits, and to the rows that they are among.
SHARES = {
    "recall": (("true_positives",), ("true_positives", "false_negatives")),
    "precision": (("true_positives",), ("true_positives", "false_positives")),
    "flag_rate": (("flagged",), ("predictions",)),
    "prevalence": (("true_positives", "false_negatives"), CELLS),
}
_CAUGHT, _FALSE, _MISSED, _SPARED = ((name,) for name in CELLS)
# Every metric that is a ratio of counts. A count that is listed twice weighs twice as much.
SHARES_OF_COUNTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    **SHARES,
    "accuracy": (_CAUGHT + _SPARED, CELLS),
    "specificity": (_SPARED, _SPARED + _FALSE),
    "npv": (_SPARED, _SPARED + _MISSED),
    "f1": (2 * _CAUGHT, 2 * _CAUGHT + _MISSED + _FALSE),
    "f2": (5 * _CAUGHT, 5 * _CAUGHT + 4 * _MISSED + _FALSE),
}


def share_of(metric: str, counts: Mapping[str, int], effect: float) -> Estimate:
    """`effect` is the number of rows for each independent one."""
    hits, rows = (sum(counts[name] for name in names) for names in SHARES[metric])
    if not rows:
        return Estimate(None, reason=METRICS[metric].undefined)
    return Estimate(hits / rows, *wilson(hits / rows, rows / effect), "wilson")


def coefficients(metric: str) -> Floats:
    """What each of `CELLS` adds to a share's hits, and to the rows that they are among."""
    return np.array([[names.count(c) for c in CELLS] for names in SHARES_OF_COUNTS[metric]], float)


def weighted_share(metric: str, cells: Floats, weights: Floats, beta: float = 0) -> Estimate:
    """From weighted `CELLS`, and the weight that one more label would have in each.

    Seven missed events at a weight of 20 are far from normal, and there may be none at all. So each
    cell gets the exact limits of a Poisson count, and their effects are added in squares (the MOVER
    of Zou and Donner). A weight of 0 marks a cell that can hold no one. `beta` turns F1 into
    the F score that counts recall that many times as much.
    """
    hits, rows = coefficients(metric)
    if beta:
        hits, rows = np.array([[1 + beta**2, 0, 0, 0], [1 + beta**2, 1, beta**2, 0]])
    if not rows @ cells > 0:
        return Estimate(None, reason=METRICS[metric].undefined)
    value, labels = float(hits @ cells / (rows @ cells)), cells / weights.clip(1e-9)
    limits = poisson_limits(labels) * weights
    moved = np.where(np.eye(len(CELLS), dtype=bool), limits[:, None], cells)
    steps = moved @ hits / (moved @ rows).clip(1e-300) - value
    below, above = (
        float(np.sqrt(np.sum(np.square(side)))) for side in (steps.clip(max=0), steps.clip(0))
    )
    return Estimate(value, max(value - below, 0.0), min(value + above, 1.0), "weighted_poisson")
