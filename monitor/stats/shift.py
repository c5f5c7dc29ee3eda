"""Whether counts differ from those of the reference. Leading axes are kept."""

import numpy as np
from scipy import special

from monitor.stats.sample import Floats, Ints

_PRIOR_WINDOWS = 4


def stability(
    current: Floats, reference: Floats, repeats: float = 1.0
) -> tuple[Floats, Floats, Floats]:
    """Over the bins on the last axis: PSI, PSI less what chance adds, and a chi-square p-value."""
    used = (current + reference) > 0  # a bin that is empty on both sides is no bin
    now, then = (current + 0.5) * used, (reference + 0.5) * used
    n, m = (np.maximum(counts.sum(axis=-1, keepdims=True), 1) for counts in (now, then))
    gap = now / n - then / m
    with np.errstate(divide="ignore", invalid="ignore"):
        psi = np.where(used, gap * np.log((now / n) / (then / m)), 0).sum(axis=-1)
        chi_square = np.where(used, n * m * gap**2 / (now + then), 0).sum(axis=-1)
    freedom = np.maximum(used.sum(axis=-1) - 1, 1)
    by_chance = repeats * freedom * (1 / n + 1 / m)[..., 0]
    return psi, psi - by_chance, special.chdtrc(freedom, chi_square / repeats)


def share_shift(
    hits: Floats, rows: Floats, reference_hits: Floats, reference_rows: Floats, repeats: float = 1.0
) -> tuple[Floats, Floats]:
    """The change in a proportion, and the p-value of a likelihood-ratio test of it."""

    def likelihood(part: Floats, whole: Floats) -> Floats:
        share = part / np.maximum(whole, 1)
        return np.asarray(special.xlogy(part, share) + special.xlogy(whole - part, 1 - share))

    apart = likelihood(hits, rows) + likelihood(reference_hits, reference_rows)
    together = likelihood(hits + reference_hits, rows + reference_rows)
    change = hits / np.maximum(rows, 1) - reference_hits / np.maximum(reference_rows, 1)
    return change, special.chdtrc(1, np.maximum(2 * (apart - together) / repeats, 0))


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


def pool_back(counts: Floats, sizes: Floats, enough: float) -> tuple[Floats, Ints]:
    """Each window summed with as few before it as give `enough` rows, and the first of those.

    Axes are window, slice, then any others.
    """
    so_far = np.concatenate([np.zeros_like(sizes[:1]), np.cumsum(sizes, axis=0)])
    first = np.column_stack(
        [np.searchsorted(column, column[1:] - enough, side="right") - 1 for column in so_far.T]
    ).clip(0)
    totals = np.concatenate([np.zeros_like(counts[:1]), np.cumsum(counts, axis=0)])
    return totals[1:] - totals[first, np.arange(sizes.shape[1])], first
