"""How much of the truth about maturing windows has arrived."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from monitor.alerts.ledger import Ledger
from monitor.analysis.calendar import Calendar
from monitor.results.tally import DELAY_STEPS
from monitor.stats.delay import known_share
from monitor.stats.sample import Bools, Floats
from monitor.stats.shift import histogram_moments

LEARNING_DAYS = 91
_FEWEST_EVENTS = 30  # flagged and unflagged each, to learn a curve from
_OWN_CURVE_Z = 3.0
_OFF_PACE_Z = 3.5
_OFF_PACE_STEPS = 0.02 * DELAY_STEPS


@dataclass(frozen=True)
class Arrival:
    known: Floats  # window, slice, flagged: the share of events expected to be in
    learnt_from: Floats  # slice, flagged: the events behind each curve
    on_pace: Bools  # slice: labels are coming as the curve says, so `known` can be believed

    def log_variance(self, known: Floats, at: int) -> Floats:
        """Of a slice's `known` shares by flag, from the curve being a sample itself."""
        return np.asarray((1 - known) / np.maximum(known * self.learnt_from[at], 1e-12))


def learn_delays(mature: Ledger, calendar: Calendar) -> Floats | None:
    """Histograms by slice and flagged, from the newest mature windows, or None if too thin.

    Flagged and unflagged events get a curve each, since high scores may return sooner or later.
    """
    by_age = mature.delays[::-1]
    enough = (np.cumsum(by_age[:, 0].sum(axis=-1), axis=0) >= _FEWEST_EVENTS).all(axis=-1)
    if not enough.any():
        return None
    windows = max(LEARNING_DAYS * calendar.per_year // 364, int(enough.argmax()) + 1)
    own = by_age[:windows].sum(axis=0)
    # A site with a faster feed would look riskier than it is under the curve of the whole.
    total, mean, variance = histogram_moments(own)
    distance = ((mean - mean[0]) * total).sum(axis=-1)
    differs = np.abs(distance) > _OWN_CURVE_Z * np.sqrt((variance[0] * total).sum(axis=-1))
    has_own = differs & (total > 0).all(axis=-1)
    return np.asarray(np.where(has_own[:, None, None], own, own[0]))


def expected_arrival(
    maturing: Ledger, delays: Floats, calendar: Calendar, as_of: datetime
) -> Arrival:
    ages = np.array([calendar.ages(window, as_of) for window in maturing.windows])
    by_step = np.moveaxis(known_share(delays, ages), 2, 0)
    known = (maturing.made * by_step).sum(axis=-1) / np.maximum(maturing.by_flag, 1)

    # Events that are in should have taken as long as the curve, cut off at each row's age, says.
    reachable = np.clip(ages[..., None] - np.arange(DELAY_STEPS + 1), 0, 1)
    exposure = np.einsum("wsft,wtd->sfd", maturing.made, reachable)
    _, expected, variance = histogram_moments(delays * exposure)
    arrived, taken, _ = histogram_moments(maturing.delays.sum(axis=0))
    learnt_from = delays.sum(axis=-1)
    lateness = ((taken - expected) * arrived).sum(axis=-1)
    noise = (variance * arrived * (1 + arrived / learnt_from)).sum(axis=-1)
    off_pace = np.abs(lateness) > np.maximum(
        _OFF_PACE_Z * np.sqrt(noise), _OFF_PACE_STEPS * arrived.sum(axis=-1)
    )
    # A site's labels are part of every slice but the other sites.
    is_site = maturing.feeds
    is_site[0] = False
    spoilt = off_pace[0] | (off_pace[is_site].any() & ~is_site)
    return Arrival(known, learnt_from, ~(off_pace | spoilt))
