"""From a yes or no for each window to the spans of windows in which a rule was firing."""

from dataclasses import dataclass

import numpy as np

from monitor.stats.sample import Bools


@dataclass(frozen=True)
class FiringSpan:
    """Positions of windows: where the evidence began, where it fired, and where it cleared."""

    began: int
    fired: int
    cleared: int | None


def firing_spans(fires: Bools, clears: Bools, can_end: Bools | bool = True) -> list[FiringSpan]:
    """For one slice. A rule that has fired goes on until it is clear, so that it cannot flap.

    It ends only in a window that `can_end` it.
    """
    found: list[FiringSpan] = []
    clear_at = np.flatnonzero(clears & ~fires)
    end_at = np.flatnonzero(clears & ~fires & can_end)
    for fired in np.flatnonzero(fires).tolist():
        if found and (found[-1].cleared is None or fired < found[-1].cleared):
            continue
        after = int(np.searchsorted(clear_at, fired))
        began = int(clear_at[after - 1]) + 1 if after else 0
        end = int(np.searchsorted(end_at, fired))
        found.append(FiringSpan(began, fired, int(end_at[end]) if end < len(end_at) else None))
    return found
