"""Tell a change that also came in this season last year from a new one."""

import numpy as np

from monitor.stats.sample import Bools, Floats, Ints

_YEAR, _REACH = 364, 21  # days. Seasons come a few weeks early or late


def year_before(days: Ints, position: int) -> Ints:
    """The positions of the windows or days that lie about a year before this one."""
    gap = days[position] - days
    reach = max(_REACH, int(np.diff(days).min(initial=_YEAR) * 1.1))
    return np.flatnonzero(np.abs(gap - _YEAR) <= reach) if gap[0] >= _YEAR - _REACH else gap[:0]


def came_back(size: Floats, then: Ints, now: int, limit: float) -> Bools:
    """By slice: the change went away after last year's season. One that stayed is no season."""
    between = size[then[-1] : now]
    return np.asarray((between < np.maximum(limit, size[now] / 3)).any(axis=0))


def recurs(days: Ints, change: Floats, cells: Bools, limit: float) -> Bools:
    """Which of the `cells` have a change that was about as large a year before.

    The arrays are by window and slice, and `days` holds the ordinal of each window's first day.
    """
    found = np.zeros_like(cells)
    for now in np.flatnonzero(cells.any(axis=1)).tolist():
        if len(then := year_before(days, now)):
            least = np.maximum(np.abs(change[now]) - limit, np.abs(change[now]) / 2)
            reached = (np.sign(change[now]) * change[then] > least).any(axis=0)
            found[now] = reached & came_back(np.abs(change), then, now, limit)
    return found
