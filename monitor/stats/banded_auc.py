"""ROC-AUC from counts by band of score, for periods whose rows are no longer at hand."""

from typing import NamedTuple

import numpy as np

from monitor.stats.intervals import Estimate, wilson
from monitor.stats.sample import Floats


class BandedAuc(NamedTuple):
    """Each array has the leading axes of the counts that it was made from."""

    value: Floats  # NaN without both events and non-events
    events: Floats
    others: Floats
    spread: Floats  # the variance, over events, of the share of non-events that each outranks
    sight: Floats  # the share of the ranking that lies between bands, and not inside them

    @property
    def untied(self) -> Floats:
        """If scores rank as well inside bands as between them.

        Scores that merely crowd into fewer bands lower `value`, and leave this as it was.
        """
        return np.asarray(0.5 + (self.value - 0.5) / self.sight.clip(1e-9)).clip(0, 1)

    def variance(self, spread: Floats) -> Floats:
        """DeLong's, taking non-events to be as spread among the events as those are among them."""
        return np.asarray(spread * (1 / self.events.clip(1e-9) + 1 / self.others.clip(1e-9)))

    def estimate(self, at: int, repeats: float = 1.0) -> Estimate:
        value = float(self.value[at])
        if np.isnan(value):
            return Estimate(None, reason="needs both events and non-events")
        # As a share of so many rows, it gets an interval that stays between 0 and 1.
        middle = min(max(value, 0.01), 0.99)
        variance = self.variance(np.maximum(self.spread, usual_spread(middle)))[at] * repeats
        return Estimate(value, *wilson(value, float(middle * (1 - middle) / variance)), "banded")


def banded_auc(rows: Floats, events: Floats) -> BandedAuc:
    """The last axes are the flag and the band. Within a band, flagged rows score higher."""
    rows, events = (
        a.swapaxes(-1, -2).reshape(*a.shape[:-2], 2 * a.shape[-1]) for a in (rows, events)
    )
    others = (rows - events).clip(0)
    all_events, all_others = events.sum(axis=-1), others.sum(axis=-1)
    outranked = (others.cumsum(axis=-1) - others / 2) / all_others.clip(1e-9)[..., None]
    mean, square = ((events * outranked**n).sum(axis=-1) / all_events.clip(1e-9) for n in (1, 2))
    value = np.where((all_events > 0) & (all_others > 0), mean, np.nan)
    shares = rows / rows.sum(axis=-1, keepdims=True).clip(1e-9)
    # Pairs that share a band are tied, and the wider the band, the more ranking it hides.
    hidden = (events * others * shares).sum(axis=-1) / (all_events * all_others).clip(1e-9)
    return BandedAuc(value, all_events, all_others, square - mean**2, 1 - hidden)


def usual_spread(auc: Floats | float) -> Floats:
    """Exact for guessing, and close for normally distributed scores."""
    return np.asarray(auc * (1 - auc) / 3)
