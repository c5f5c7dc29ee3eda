"""Whether counts differ from those of the reference. Leading axes are kept."""

import numpy as np
from scipy import special

from monitor.stats.sample import Floats, Ints

_PRIOR_WINDOWS = 4


def stability(
    current: Floats, reference: Floats, repeats: float = 1.0
) -> tuple[Floats, Floats, Floats, Floats]:
    """Over the bins on the last axis: PSI, the PSI that chance adds, chi-square and its freedom."""
    used = (current + reference) > 0  # a bin that is empty on both sides is no bin
    now, then = (current + 0.5) * used, (reference + 0.5) * used
    n, m = (np.maximum(counts.sum(axis=-1, keepdims=True), 1) for counts in (now, then))
    gap = now / n - then / m
    with np.errstate(divide="ignore", invalid="ignore"):
        psi = np.where(used, gap * np.log((now / n) / (then / m)), 0).sum(axis=-1)
        chi_square = np.where(used, n * m * gap**2 / (now + then), 0).sum(axis=-1)
    freedom = np.maximum(used.sum(axis=-1) - 1, 1)
    return psi, repeats * freedom * (1 / n + 1 / m)[..., 0], chi_square / repeats, freedom


def noisy_p_value(chi_square: Floats, freedom: Floats, noise: Floats) -> Floats:
    """`noise` is the PSI between windows, over the PSI that chance adds.

    Real distributions mostly move one way, up or down, so it all goes to one degree of freedom.
    Satterthwaite's approximation gives the tail.
    """
    extra = noise * freedom
    mean, half_variance = freedom + extra, freedom - 1 + (1 + extra) ** 2
    return np.asarray(special.chdtrc(mean**2 / half_variance, chi_square * mean / half_variance))


def angle(hits: Floats, rows: Floats) -> Floats:
    """A share on the scale where its variance is 1 / rows, whatever the share."""
    return np.asarray(2 * np.arcsin(np.sqrt(np.clip(hits / np.maximum(rows, 1e-12), 0, 1))))


def volume_p_value(counts: Floats, reference: Floats) -> Floats:
    """Counts by window and slice, against reference windows that may vary more than chance."""
    windows = len(reference)
    # On this scale a Poisson count has variance 1.
    now, then = 2 * np.sqrt(counts + 0.375), 2 * np.sqrt(reference + 0.375)
    distance = np.abs(now - then.mean(axis=0)) / np.sqrt(1 + 1 / windows)
    # A short reference says little about its own spread, so it starts from Poisson's.
    freedom = windows - 1 + _PRIOR_WINDOWS
    variance = (windows * then.var(axis=0) + _PRIOR_WINDOWS) / freedom
    return np.asarray(2 * special.stdtr(freedom, -distance / np.sqrt(np.maximum(variance, 1))))


def histogram_moments(counts: Floats) -> tuple[Floats, Floats, Floats]:
    """Total, mean and variance of histograms on the last axis, in units of their steps."""
    middles = np.arange(counts.shape[-1]) + 0.5
    total = counts.sum(axis=-1)
    mean = counts @ middles / np.maximum(total, 1e-12)
    variance = counts @ middles**2 / np.maximum(total, 1e-12) - mean**2
    return total, mean, np.maximum(variance, 1 / 12)


def pool_back(counts: Floats, sizes: Floats, enough: float, fewest: int = 1) -> tuple[Floats, Ints]:
    """Each window summed with as few before it as give `enough` rows, and the first of those.

    At least `fewest` windows are summed. Axes are window, slice, then any others.
    """
    so_far = np.concatenate([np.zeros_like(sizes[:1]), np.cumsum(sizes, axis=0)])
    first = np.column_stack(
        [np.searchsorted(column, column[1:] - enough, side="right") - 1 for column in so_far.T]
    )
    first = np.minimum(first, np.arange(len(first))[:, None] + 1 - fewest).clip(0)
    totals = np.concatenate([np.zeros_like(counts[:1]), np.cumsum(counts, axis=0)])
    return totals[1:] - totals[first, np.arange(sizes.shape[1])], first
