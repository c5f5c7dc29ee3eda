"""How much of a change in a ratio comes from a shift between groups, and how much from within."""

import numpy as np

from monitor.stats.intervals import Z95, Estimate
from monitor.stats.sample import Floats


def split_change(counts: Floats, variances: Floats, is_share: bool) -> tuple[Estimate, Estimate]:
    """The parts due to mix and to change within groups, which add up to the whole change.

    Axes are (before, after), two independent counts, and group. The ratio is the first count over
    the second or, if `is_share`, over both. This is Kitagawa's split, with delta-method intervals.
    """

    def parts(counts: Floats) -> Floats:
        whole = counts.sum(axis=1) if is_share else counts[:, 1]
        weight = whole / whole.sum(axis=1, keepdims=True)
        rate = counts[:, 0] / np.maximum(whole, 1e-12)
        # A group that is new or gone changes the mix. It has no change of its own.
        rate = np.where(present, rate, rate[::-1])
        mix = (weight[1] - weight[0]) @ rate.mean(axis=0)
        return np.array([mix, weight.mean(axis=0) @ (rate[1] - rate[0])])

    present = (counts.sum(axis=1) if is_share else counts[:, 1]) > 0
    centre, variance = parts(counts), np.zeros(2)
    for cell in zip(*np.nonzero(variances), strict=True):
        nudged = counts.copy()
        nudged[cell] += 1e-4
        variance += ((parts(nudged) - centre) / 1e-4) ** 2 * variances[cell]
    mix, within = (
        Estimate(float(value), float(value - reach), float(value + reach), "delta")
        for value, reach in zip(centre, Z95 * np.sqrt(variance), strict=True)
    )
    return mix, within
