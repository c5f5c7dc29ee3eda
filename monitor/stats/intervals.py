"""95% intervals: the bootstrap's, and the closed forms that replace it when events are few."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot, isfinite, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, stdtrit

from monitor.stats.ordering import run_sizes, run_starts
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

    def by_field(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}

    @property
    def bounds(self) -> Bounds:
        """Without an interval, any value is possible."""
        known = self.ci_low is not None and self.ci_high is not None
        return (self.ci_low or 0.0, self.ci_high or 0.0) if known else (-np.inf, np.inf)


def spanning(middle: Estimate, others: Sequence[Estimate]) -> Estimate:
    """One figure, with an interval that also holds those that other assumptions would give."""
    if middle.ci_low is None:
        return middle
    lows, highs = zip(*(e.bounds for e in (middle, *others) if e.ci_low is not None), strict=True)
    return replace(middle, ci_low=min(lows), ci_high=max(highs))


def widened(value: float, low: float, high: float, noise: float) -> Bounds:
    """With an independent error added in, whose standard deviation is `noise`."""
    return value - hypot(value - low, Z95 * noise), value + hypot(high - value, Z95 * noise)


def share_among(hits: float, rows: float, repeats: float = 1.0) -> Estimate:
    """`repeats` rows say no more than one independent row would."""
    if not rows > 0:
        return Estimate(None, reason="no rows")
    share = min(float(hits / rows), 1.0)
    return Estimate(share, *wilson(share, float(rows / repeats)), "wilson")


def percentile(resamples: Floats, level: float = 0.95) -> Bounds | None:
    """Undefined resamples are skipped. None if too many are."""
    defined = np.sort(resamples)
    if not (isfinite(defined[0]) and isfinite(defined[-1])):  # NaN sorts last
        defined = defined[np.isfinite(defined)]
    if len(defined) < _MIN_DEFINED_SHARE * len(resamples):
        return None
    tail = (1 - level) / 2
    return quantile_of_sorted(defined, tail), quantile_of_sorted(defined, 1 - tail)


def quantile_of_sorted(values: Floats, share: float) -> float:
    """As `np.quantile`, whose overhead is most of the cost of an interval."""
    place = share * (len(values) - 1)
    below = int(place)
    low, high = values.item(below), values.item(min(below + 1, len(values) - 1))
    return float(low + (high - low) * (place - below))


def wilson(share: float, size: float, z: float = Z95) -> Bounds:
    pull = z * z / size
    centre = (share + pull / 2) / (1 + pull)
    reach = sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return (0.0 if share == 0 else centre - reach), (1.0 if share == 1 else centre + reach)


def poisson_limits(count: Floats) -> Floats:
    """Garwood's exact limits for the mean of a count: the lower ones, and then the upper."""
    return np.asarray(np.nan_to_num([gammaincinv(count, 0.025), gammaincinv(count + 1, 0.975)]))


def poisson_over_normal(count: float) -> float:
    """How many times as far a count's exact upper limit lies as its standard error suggests."""
    return float((poisson_limits(np.asarray(count))[1] - count) / (Z95 * sqrt(count)))


def newcombe(auc: float, positives: float, negatives: float) -> Bounds:
    """Newcombe's score interval for ROC-AUC (Statistics in Medicine 25:559, method 5)."""
    from scipy.optimize import brentq  # slow to load, and most runs need none

    mean_size = (positives + negatives) / 2

    def outside(candidate: float) -> float:
        shape = (1 - candidate) / (2 - candidate) + candidate / (1 + candidate)
        variance = candidate * (1 - candidate) * (1 + (mean_size - 1) * shape)
        return abs(auc - candidate) - Z95 * sqrt(variance / (positives * negatives))

    def edge(beyond: float) -> float:
        # At a perfect ROC-AUC the estimate is a root itself, so the search starts just beside it.
        within = auc + (beyond - auc) * 1e-9
        return beyond if outside(within) >= 0 else float(brentq(outside, within, beyond))

    return edge(0.0), edge(1.0)


def mean_weight(weights: Floats) -> float:
    """Averaged over the predictions that they stand for.

    A weighted count varies this many times as much as a plain count of the same size (Kish).
    """
    return float(weights @ weights / weights.sum()) if weights.any() else 1.0


def effective_size(values: Floats, subjects: NDArray[np.uint64], cautious: bool = False) -> float:
    """How many independent rows would estimate the mean of `values` as well as these do.

    `cautious` allows for that being estimated from few subjects, as Korn and Graubard do.
    """
    starts = run_starts(np.sort(subjects))
    sizes = run_sizes(starts, len(subjects))
    rows = len(values)
    if len(sizes) == rows:
        return float(rows)
    if_identical = rows**2 / float(sizes @ sizes)  # Kish: a subject's rows all agree
    residuals = values - values.mean()
    if not residuals.any():
        return if_identical
    clustered = float(np.sum(np.add.reduceat(residuals[np.argsort(subjects)], starts) ** 2))
    if clustered < 1e-12:
        return if_identical
    # With few subjects the clustered variance runs low by this factor.
    clustered *= len(sizes) / max(len(sizes) - 1, 1)
    if cautious:
        clustered *= (stdtrit(max(len(sizes) - 1, 1), 0.975) / Z95) ** 2
    return min(max(rows * float(residuals @ residuals) / clustered, if_identical), rows)
