"""How large an audit of unflagged cases must be, going by the one that has been done."""

from bisect import bisect_left
from math import inf

import numpy as np

from monitor.results.periods import Period, SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.stats.shares import CELLS, ESTIMATED_CELLS, weighted_share


def reviews_needed(period: Period, key: Slice, margin: float) -> float | None:
    """The further unflagged labels at which recall's interval should reach `margin` either way.

    They are drawn at random from the unflagged rows that have none. The answer is infinite if all
    of those would be too few, and None if the published figures cannot tell.
    """
    result = period.slices[key]
    if not _is_known(result):
        return None
    if np.ptp(result.metrics["recall"].bounds) / 2 <= margin:
        return 0
    # Sites may audit at different rates, and the sparsest then decides the interval.
    sites = [own for k, own in period.slices.items() if k.dimension == "site" and key == OVERALL]
    rows, reviewed = np.array(
        [_unflagged(one) for one in filter(_is_known, sites)] or [_unflagged(result)]
    ).T
    left = (rows - reviewed).clip(0)
    if not (left.any() and reviewed.all()):
        return None

    def weight_after(more: int) -> float:
        return float(np.average(rows / (reviewed + more * left / left.sum()), weights=rows))

    caught, false_flags, missed, spared = (result.estimated[name] for name in CELLS)
    # A sample that has found no miss so far is taken to have found half of one.
    missed = max(missed, weight_after(0) / 2)
    cells = np.array([caught, false_flags, missed, spared])
    of_flags = max((caught + false_flags) / max(sum(result.counts[n] for n in CELLS[:2]), 1), 1)

    def is_enough(more: int) -> bool:
        weights = np.repeat([of_flags, weight_after(more)], 2)
        return bool(np.ptp(weighted_share("recall", cells, weights).bounds) / 2 <= margin)

    sizes = range(round(left.sum()) + 1)
    found = bisect_left(sizes, True, key=is_enough)
    return found if found < len(sizes) else inf


def _is_known(result: SliceResult) -> bool:
    needed = (result.metrics.get(name) for name in ("recall", *CELLS, *ESTIMATED_CELLS))
    return all(one and one.value is not None for one in needed)


def _unflagged(result: SliceResult) -> tuple[float, float]:
    """The rows, and those of them that have a label."""
    return sum(result.estimated[n] for n in CELLS[2:]), sum(result.counts[n] for n in CELLS[2:])
