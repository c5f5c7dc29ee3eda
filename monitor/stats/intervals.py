"""95% intervals: the bootstrap's, and the closed forms that replace it when events are few."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from monitor.stats.sample import Floats

Z95 = 1.959963984540054
_MIN_DEFINED_SHARE = 0.9

Bounds = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value with its 95% interval. `reason` says why either is absent."""

    value: float | None
    ci_low: float | None = None
    ci_high: float | None = None
    method: str | None = None
    reason: str | None = None


def percentile(resamples: Floats, level: float = 0.95) -> Bounds | None:
    """Undefined resamples are skipped. None if too many are."""
    defined = np.sort(resamples[np.isfinite(resamples)])
    if len(defined) < _MIN_DEFINED_SHARE * len(resamples):
        return None
    tail = (1 - level) / 2 * (len(defined) - 1)
    below, part = int(tail), tail % 1
    low = defined[below] * (1 - part) + defined[below + 1] * part
    high = defined[-1 - below] * (1 - part) + defined[-2 - below] * part
    return float(low), float(high)


def wilson(share: float, size: float, z: float = Z95) -> Bounds:
    pull = z * z / size
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return (0.0 if share == 0 else centre - reach), (1.0 if share == 1 else centre + reach)


def newcombe(auc: float, positives: float, negatives: float) -> Bounds:
    """Newcombe's score interval for ROC-AUC (Statistics in Medicine 25:559, method 5)."""
    mean_size = (positives + negatives) / 2

    def outside(candidate: float) -> float:
        shape = (1 - candidate) / (2 - candidate) + candidate / (1 + candidate)
        variance = candidate * (1 - candidate) * (1 + (mean_size - 1) * shape)
        return abs(auc - candidate) - Z95 * sqrt(variance / (positives * negatives))

    def edge(beyond: float) -> float:
        within = auc
        for _ in range(40):
            middle = (within + beyond) / 2
            within, beyond = (within, middle) if outside(middle) > 0 else (middle, beyond)
        return beyond

    return edge(0.0), edge(1.0)


def effective_size(values: Floats, subjects: NDArray[np.uint64], cautious: bool = False) -> float:
    """How many independent rows would estimate the mean of `values` as well as these do.

    `cautious` allows for that being estimated from few subjects, as Korn and Graubard do.
    """
    _, cluster, sizes = np.unique(subjects, return_inverse=True, return_counts=True)
    rows = len(values)
    if len(sizes) == rows:
        return float(rows)
    if_identical = rows**2 / float(np.sum(sizes**2))  # Kish: a subject's rows all agree
    residuals = values - values.mean()
    clustered = float(np.sum(np.bincount(cluster, residuals) ** 2))
    if clustered < 1e-12:
        return if_identical
    # With few subjects the clustered variance runs low by this factor.
    clustered *= len(sizes) / max(len(sizes) - 1, 1)
    if cautious:
        clustered *= (stdtrit(max(len(sizes) - 1, 1), 0.975) / Z95) ** 2
    return min(max(rows * float(residuals @ residuals) / clustered, if_identical), rows)
