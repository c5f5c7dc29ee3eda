"""Warnings about the feeds: their faults, slow labels and labels that never come."""

from functools import partial

import numpy as np
from scipy import special

from monitor.alerts.counts.series import COVERAGE_LIMIT, GONE_AFTER
from monitor.alerts.detectors.checks import Verdicts, departure
from monitor.alerts.estimates.arrival import batch_days
from monitor.alerts.rules.declaration import Requires, WarningRule
from monitor.alerts.rules.shares import SHARE_NOISE, watch_share
from monitor.alerts.rules.watch import Watch
from monitor.measure.feeds import DUE_WHEN_DEAD
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.counts import DELAY_STEPS
from monitor.results.figures import Silence
from monitor.results.slices import OVERALL
from monitor.results.status import BlindSpot
from monitor.stats.noise import noise_of
from monitor.stats.shift import angle, histogram_moments, pool_back

SLOWER_LIMIT = 0.05  # of horizon + label_lag
LATE_LIMIT = 0.05  # of events
TOO_LATE, SLOWER = "after label_lag", "slower"  # the topics of a delay
_ENOUGH_EVENTS = 100
_DELAY_NOISE = 0.01 * DELAY_STEPS


def _watch_faults(rule: WarningRule, watch: Watch) -> None:
    """Labels that were lost are worth loading for a while yet. After that they are a note."""
    today = watch.calendar.today(watch.as_of)
    faults = [f for f in watch.faults if f.rule == rule.name]
    newest = {(fault.slice, fault.topic): fault for fault in faults}
    for fault in faults:
        opened = watch.calendar.window_of(fault.since).start
        alert = Alert(
            rule.name, fault.slice, fault.topic, "warning", "firing", opened, figures=fault.figures
        )
        is_recent = fault.effect == "held" and today - (fault.until or today) <= GONE_AFTER
        if fault.has_gone:
            alert = alert.ended("unwatched", fault.since + GONE_AFTER)
        elif fault.until and not (
            fault == newest[fault.slice, fault.topic]
            and (is_recent or fault in watch.present_faults)
        ):
            if isinstance(fault.figures, Silence):
                if fault.slice == OVERALL or (OVERALL, "") not in newest:
                    watch.blind_spots.append(
                        BlindSpot("old silence", silence=(fault.slice, fault.figures))
                    )
                continue
            alert = alert.ended("resolved", fault.until)
        watch.warnings[alert] = 1.0


def _watch_delay(rule: WarningRule, watch: Watch) -> None:
    mature, reference = watch.era.watched.mature, watch.era.labelled_reference
    if not mature:
        return
    past = watch.era.past.mature
    delays, _ = pool_back(
        mature.delays_by_step, mature.delays_by_step.sum(axis=-1), _ENOUGH_EVENTS, past.lag
    )
    events, mean, variance = histogram_moments(delays)
    judged = mature.feeds & (events >= _ENOUGH_EVENTS)
    significance = watch.significance(int(mature.feeds.sum()))
    independent = np.maximum(events / mature.repeats, 1)

    late = delays[..., -1] / np.maximum(events, 1)
    late_each, arrived = past.delays_by_step[..., -1], past.delays_by_step.sum(axis=-1)
    sampling = past.repeats / np.where(arrived > 0, arrived, np.nan)
    between = noise_of(angle(late_each, arrived), sampling, past.pools, SHARE_NOISE, past.lag)
    # Noise between windows leaves the share worth fewer events.
    worth = 1 / (1 / independent + between[np.searchsorted(past.starts, mature.starts)])
    chance = special.betainc(np.maximum(late * worth, 1e-9), worth * (1 - late) + 1, LATE_LIMIT / 2)
    watch.follow(
        rule,
        Verdicts(
            mature,
            size=late,
            fires=judged & (late > LATE_LIMIT) & (chance < significance),
            clears=judged & (late < LATE_LIMIT / 2),
            figures=departure(mature, late, LATE_LIMIT),
        ),
        TOO_LATE,
    )
    if reference is None:
        return

    before, mean_then, variance_then = histogram_moments(reference.delays_by_step.sum(axis=0))
    slower = (mean - mean_then) / DELAY_STEPS
    noise = np.sqrt(variance / independent + variance_then * mature.repeats / np.maximum(before, 1))
    judged &= before >= DUE_WHEN_DEAD
    # With batch loads, a window's delay depends on where in the cycle it fell.
    judged &= (slower < SLOWER_LIMIT) | (slower * watch.calendar.wait.days > batch_days(mature) - 1)
    _, own_mean, own_variance = histogram_moments(past.delays_by_step)
    between = noise_of(
        own_mean, own_variance * sampling, past.pools, _DELAY_NOISE, past.lag, len(reference)
    )
    between = between[np.searchsorted(past.starts, mature.starts)]
    unlikely = special.ndtr((mean_then - mean) / np.sqrt(noise**2 + between)) < significance
    days = watch.calendar.delay_step / DAY
    watch.follow(
        rule,
        Verdicts(
            mature,
            size=slower,
            fires=judged & (slower > SLOWER_LIMIT) & unlikely,
            clears=judged & (slower < SLOWER_LIMIT / 2),
            figures=departure(mature, mean * days, mean_then * days),
        ),
        SLOWER,
    )


_fault = partial(WarningRule, needs=Requires.PRESENT, bad="low", watch=_watch_faults)
_silence = partial(_fault, runbook="The job that fills that table")
_loss = partial(_fault, wanders=True)
PREDICTIONS_LOW = _loss(
    name="predictions_low",
    title="Fewer predictions are arriving",
    runbook="The scoring job, and whether a ward has closed",
)
BAD_ROWS = _loss(
    name="bad_rows",
    title="More rows are faulty",
    bad="high",
    runbook="The rows with the fault in `topic`. `riskwatch check` counts them",
)
LABELS_UNMATCHED = _loss(
    name="labels_unmatched",
    title="Outcomes match no prediction",
    bad="high",
    runbook="How the two tables write their ids, and whether everyone is still scored",
)
LABELS_MISSING = _loss(
    name="labels_missing",
    title="Outcomes are missing, or risk has fallen",
    runbook="A count of events from another source. If they agree, accept the warning",
    explains_pages=True,
)
PARTIAL_FAULTS = BAD_ROWS, PREDICTIONS_LOW, LABELS_UNMATCHED, LABELS_MISSING
FEED_FAULTS = (
    _silence(name="predictions_quiet", title="Predictions have stopped"),
    _silence(name="labels_quiet", title="Labels have stopped"),
    *PARTIAL_FAULTS,
)
_FEED = "The label feed. `riskwatch check` suggests a new `label_lag`"
LABEL_QUALITY = (
    WarningRule(
        name="label_delay",
        title="Labels are late",
        needs=Requires.LABEL_TIMES,
        bad="high",
        metric="late_label_share",
        runbook=_FEED,
        watch=_watch_delay,
    ),
    WarningRule(
        name="label_coverage",
        title="Fewer outcomes are known",
        needs=Requires.REFERENCE_LABELS | Requires.LABEL_FEED,
        bad="low",
        metric="label_coverage",
        runbook=_FEED,
        watch=partial(watch_share, counts=lambda s: (s.labelled, s.due), limit=COVERAGE_LIMIT),
    ),
)
