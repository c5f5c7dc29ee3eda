"""What share of the events in maturing windows has been recorded so far."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import numpy as np

from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.estimates.closures import postponed
from monitor.config.model import Model
from monitor.measure.feeds import arrivals_by_day
from monitor.results.calendar import DAY, Calendar
from monitor.results.counts import DELAY_STEPS, WeightSums
from monitor.stats.delay import known_share
from monitor.stats.sample import Bools, Floats
from monitor.stats.shift import histogram_moments

LEARNING_DAYS = 91  # a quarter: recent enough to follow a feed that changes
_FEWEST_EVENTS = 30  # flagged and unflagged each, to learn a curve from
_NEARLY_ALL = 0.9  # of an arm's labels, for those not to count as a sample
_BATCH_SIZE = 5  # labels on one day, after a gap, that show a batch load
_OWN_CURVE_Z = 3.0  # standard deviations from everyone's delays, for a slice to get its own curve
# Labels are off pace when their delays differ by this many standard deviations, and steps.
_OFF_PACE_Z, _OFF_PACE_STEPS = 3.5, 0.02 * DELAY_STEPS


@dataclass(frozen=True)
class Arrival:
    known: Floats  # window, slice, flagged: the share of events expected to be in
    at_most: Floats  # the same, if a batch of labels has only just been loaded
    learnt_from: Floats  # slice, flagged: the events behind each curve
    on_pace: Bools  # slice: labels are coming as the curve says, so `known` can be believed
    sampled: Bools  # flagged: how many labels will come is an auditor's choice

    def log_variance(self, known: Floats, at: int) -> Floats:
        """The variance of log `known` for one slice, since its delay curve is a sample too."""
        return np.asarray((1 - known) / np.maximum(known * self.learnt_from[at], 1e-12))


@dataclass(frozen=True)
class Delays:
    counts: Floats  # slice, flagged, step
    batch_days: Floats  # slice
    sampled: Bools  # flagged


def batch_days(mature: CountSeries) -> Floats:
    """The days between loads of labels, by slice. Even a steady feed may be a nightly one."""
    days = np.ones(len(mature.slices))
    for at in np.flatnonzero(mature.feeds).tolist():
        arrivals = arrivals_by_day(mature.windows, mature.slices[at])
        loads = sorted(arrivals)
        if arrivals.total() >= _FEWEST_EVENTS and loads[1:]:
            gaps = [(later - earlier).days for earlier, later in pairwise(loads)]
            sizes = np.array([arrivals[day] for day in loads[1:]])
            # A lone event after a long gap shows a small site. Several at once show a batch.
            batched = sizes >= _BATCH_SIZE
            days[at] = round(np.average(np.where(batched, gaps, 1), weights=sizes))
    # A site's labels are part of every slice but the other sites.
    return np.where(mature.feeds & (np.arange(len(days)) > 0), days, days.max())


def _sampled_arms(mature: CountSeries) -> Bools:
    if not mature.is_sampled:
        return np.zeros(2, bool)
    newest = mature.take(np.flatnonzero(mature.sampled)[-4 * mature.lag :])
    assert newest.weight_sums is not None
    labels = WeightSums.of(newest.weight_sums).accounted[:, WHOLE].sum(axis=0)
    share = labels / newest.unignored[:, WHOLE].sum(axis=0).clip(1)
    return np.asarray((share < _NEARLY_ALL) | (share < share.max()))


def learn_delays(mature: CountSeries, calendar: Calendar) -> Delays | None:
    """How long events took to be recorded in the newest mature windows, or None if too few.

    Flagged and unflagged events get a curve each, since high scores may return sooner or later.
    """
    by_age = mature.delays[::-1]
    if mature.is_sampled:  # a sampled arm has too few events for a curve, and gets no estimate
        by_age = np.broadcast_to(by_age.sum(axis=-2, keepdims=True), by_age.shape)
    overall_by_flag = by_age.sum(axis=-1)[:, WHOLE]
    enough = (np.cumsum(overall_by_flag, axis=0) >= _FEWEST_EVENTS).all(axis=-1)
    if not enough.any():
        return None
    windows = max(LEARNING_DAYS * calendar.per_year // 364, int(enough.argmax()) + 1)
    own = by_age[:windows].sum(axis=0)
    # A site with a faster feed would look riskier than it is under the curve of the whole.
    total, mean, variance = histogram_moments(own)
    distance = ((mean - mean[WHOLE]) * total).sum(axis=-1)
    differs = np.abs(distance) > _OWN_CURVE_Z * np.sqrt((variance[WHOLE] * total).sum(axis=-1))
    has_own = differs & (total > 0).all(axis=-1)
    recent = mature.take(np.arange(len(mature))[-windows:])
    counts = np.where(has_own[:, None, None], own, own[WHOLE])
    return Delays(counts, batch_days(recent), _sampled_arms(mature))


def expected_arrival(
    maturing: CountSeries, curve: Delays, model: Model, as_of: datetime, lacks_labels: Bools
) -> Arrival:
    """`lacks_labels` marks the slices whose label feed is known to be faulty."""
    calendar = Calendar.of(model)
    ages = np.array([calendar.ages(window, as_of) for window in maturing.windows])
    delays = curve.counts

    def share_in(days_more: float) -> Floats:
        by_step = known_share(delays, ages + days_more * (DAY / calendar.delay_step))
        in_all = (maturing.made * np.moveaxis(by_step, 2, 0)).sum(axis=-1)
        return np.asarray(in_all / np.maximum(maturing.by_flag, 1))

    known, at_most = share_in(0), np.zeros_like(maturing.by_flag)
    # The curve averages over the cycle of loads, so a load can be half a cycle ahead of it.
    for days in np.unique(curve.batch_days).tolist():
        at_most[:, curve.batch_days == days] = share_in(days / 2)[:, curve.batch_days == days]

    # Events that are in should have taken as long as the curve, cut off at each row's age, says.
    reachable = np.clip(ages[..., None] - np.arange(DELAY_STEPS + 1), 0, 1)
    exposure = np.einsum("wsft,wtd->sfd", maturing.made, reachable)  # slice, flagged, delay
    _, expected, variance = histogram_moments(delays * exposure)
    arrived, taken, _ = histogram_moments(maturing.delays.sum(axis=0))
    learnt_from = delays.sum(axis=-1)
    lateness = ((taken - expected) * arrived).sum(axis=-1)
    noise = (variance * arrived * (1 + arrived / learnt_from)).sum(axis=-1)
    by_closures = postponed(maturing, model, delays[WHOLE].sum(axis=0)).steps
    excused = (by_closures * maturing.delays_by_step.sum(axis=-1)).sum(axis=0)
    off_pace = np.abs(lateness) - excused > np.maximum(
        _OFF_PACE_Z * np.sqrt(noise), _OFF_PACE_STEPS * arrived.sum(axis=-1)
    )
    # A site's labels are part of every slice but the other sites.
    is_site = maturing.feeds
    is_site[WHOLE] = False
    is_everywhere = off_pace[WHOLE] and not lacks_labels[is_site].any()
    spoilt = lacks_labels | is_everywhere | (off_pace[is_site].any() & ~is_site)
    return Arrival(known, at_most, learnt_from, ~(off_pace | spoilt), curve.sampled)
