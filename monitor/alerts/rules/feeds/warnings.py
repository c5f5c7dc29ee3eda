"""Warnings about the feeds: their faults, slow labels and labels that never come."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from monitor.alerts.counts.noise import SHARE_NOISE
from monitor.alerts.counts.series import COVERAGE_LIMIT, GONE_AFTER, WHOLE
from monitor.alerts.detectors.checks import Checks, against_usual
from monitor.alerts.detectors.departure import Change, chance_of, share_rise
from monitor.alerts.estimates.arrival import batch_days
from monitor.alerts.estimates.closures import postponed
from monitor.alerts.incidents.symptoms import Symptom
from monitor.alerts.rules.declaration import FeedRule, Requires, Sentences, WarningRule
from monitor.alerts.rules.feeds import wording
from monitor.alerts.rules.shares import watch_share
from monitor.alerts.rules.warning_words import saying
from monitor.alerts.rules.watch import Found, Watch
from monitor.config.model import Model
from monitor.measure.feeds import DUE_WHEN_DEAD
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.counts import DELAY_STEPS
from monitor.results.figures import Loss, Silence
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import BlindSpot
from monitor.stats.noise import noise_of
from monitor.stats.shift import angle, histogram_moments, pool_back
from monitor.text.words import duration

SLOWER_LIMIT = 0.05  # of horizon + label_lag
LATE_LIMIT = 0.05  # of events
TOO_LATE, SLOWER = "after label_lag", "slower"  # the topics of a delay
_ENOUGH_EVENTS = 100  # a small site is pooled back over windows until it has this many
_DELAY_NOISE = 0.01 * DELAY_STEPS  # between weeks, in the mean delay, until history says more


def _watch_faults(rule: WarningRule, watch: Watch) -> Iterator[Found]:
    """Labels that were lost are worth loading for a while yet. After that their warning expires."""
    today = watch.calendar.today(watch.as_of)
    faults = [fault for fault in watch.faults if fault.rule == rule.name]
    newest = {(fault.slice, fault.topic): fault for fault in faults}
    for fault in faults:
        opened = watch.calendar.window_of(fault.since).start
        alert = Alert(
            rule.name, fault.slice, fault.topic, "warning", "firing", opened, figures=fault.figures
        )
        is_held, is_newest = fault.effect == "held", fault == newest[fault.slice, fault.topic]
        is_recent = is_held and today - (fault.until or today) <= GONE_AFTER
        if fault.has_gone:
            alert = alert.ended("unwatched", fault.since + GONE_AFTER)
        elif fault.until and not (is_newest and (is_recent or fault in watch.present_faults)):
            ending = "resolved" if not is_held else "superseded" if is_recent else "expired"
            alert = alert.ended(ending, fault.until)  # type: ignore[arg-type]
            is_told = fault.slice == OVERALL or (OVERALL, "") not in newest
            if isinstance(fault.figures, Silence) and is_told:
                yield BlindSpot("old silence", silence=(fault.slice, fault.figures))
        may_be_real = isinstance(rule, FeedRule) and rule.may_be_real
        yield Symptom.of(alert, watch.calendar, may_be_lost_labels=may_be_real)


def _watch_delay(rule: WarningRule, watch: Watch) -> Iterator[Found]:
    era, past = watch.era, watch.era.past.mature
    # Labels that come too late need no reference to be seen, and the first weeks excuse nothing.
    if not (mature := past if era.is_first_weeks else era.watched.mature):
        return
    own_events = mature.delays_by_step.sum(axis=-1)
    delays, _ = pool_back(mature.delays_by_step, own_events, _ENOUGH_EVENTS, past.lag)
    events, mean, variance = histogram_moments(delays)
    # A closure bears on the chance alone, so it keeps a warning from beginning, but ends none.
    by_closures = postponed(mature, watch.model, past.delays_by_step[:, WHOLE].sum(axis=0))
    excused, _ = pool_back(
        np.stack(by_closures, axis=-1) * own_events[..., None], own_events, _ENOUGH_EVENTS, past.lag
    )
    excused_steps, excused_late = np.moveaxis(excused, -1, 0)
    judged = mature.feeds & (events >= _ENOUGH_EVENTS)
    independent = np.maximum(events / mature.repeats, 1)
    arrived, own_mean, own_variance = histogram_moments(past.delays_by_step)
    sampling = past.repeats / np.where(arrived > 0, arrived, np.nan)
    watched = np.searchsorted(past.starts, mature.starts)

    late, late_each = delays[..., -1], angle(past.delays_by_step[..., -1], arrived)
    noise = noise_of(late_each, sampling, past.pools, SHARE_NOISE, past.lag)[watched]
    unexcused = np.maximum(late - excused_late, 0)
    chance = chance_of(share_rise(unexcused, events, LATE_LIMIT / 2), 1 / independent + noise)
    share = late / np.maximum(events, 1)
    change = Change(np.where(judged, share, np.nan), LATE_LIMIT, chance)
    checks = Checks.of(mature, change, watch.significance, against_usual(mature, share, LATE_LIMIT))
    yield from watch.alerts(rule, checks, TOO_LATE)
    if (reference := era.labelled_reference) is None:
        return

    before, mean_then, variance_then = histogram_moments(reference.delays_by_step.sum(axis=0))
    slower = (mean - mean_then) / DELAY_STEPS
    judged &= before >= DUE_WHEN_DEAD
    # With batch loads, a window's delay depends on where in the cycle it fell.
    judged &= (slower < SLOWER_LIMIT) | (slower * watch.calendar.wait.days > batch_days(mature) - 1)
    by_chance = variance / independent + variance_then * mature.repeats / np.maximum(before, 1)
    noise = noise_of(
        own_mean, own_variance * sampling, past.pools, _DELAY_NOISE, past.lag, len(reference)
    )
    unexcused = np.maximum(mean - mean_then - excused_steps / np.maximum(events, 1), 0)
    chance = chance_of(unexcused, by_chance + noise[watched])
    change = Change(np.where(judged, slower, np.nan), SLOWER_LIMIT, chance)
    days = watch.calendar.delay_step / DAY
    figures = against_usual(mature, mean * days, mean_then * days)
    yield from watch.alerts(rule, Checks.of(mature, change, watch.significance, figures), SLOWER)


def _says_delay(model: Model, alert: Alert) -> Sentences:
    if alert.topic == TOO_LATE:
        return saying(
            "For {now} of {outcomes} {where}, the label came over "
            f"{duration(model.horizon + model.label_lag)} after the prediction. That is longer "
            'than "horizon" plus "label_lag", so the newest figures can miss some at first. '
            "Unless that was a backfill, raise whichever is too short."
        )(model, alert)
    return saying(
        "Labels {where} have slowed: they take at least {value:.1f} days from the prediction on "
        "average, against {usual:.1f} in the reference."
    )(model, alert)


def _fault(tells: Callable[[Model, Slice, Silence | Loss], list[str]], **declared: Any) -> FeedRule:
    def says(model: Model, alert: Alert) -> Sentences:
        assert isinstance(alert.figures, Silence | Loss)
        return tells(model, alert.slice, alert.figures)

    usual: dict[str, Any] = {"needs": Requires.PRESENT, "bad": "low", "wanders": True}
    return FeedRule(watch=_watch_faults, tells=tells, says=says, **usual | declared)


_silence = partial(
    _fault, wording.of_a_silence, wanders=False, runbook="The job that fills that table"
)
LABELS_QUIET = _silence(
    name="labels_quiet",
    fires="No label has come for longer than `quiet_after` and twice the usual gap, and at "
    "least 20 events were due.",
    title="Labels have stopped",
    chart="events",
    can_be_accepted=False,
)
LABELS_UNMATCHED = _fault(
    wording.of_a_loss(wording.unmatched),
    name="labels_unmatched",
    fires="The share of labels that match no prediction has risen by 2 points.",
    title="Outcomes match no prediction",
    bad="high",
    chart="events",
    runbook="How the two tables write their ids, and whether everyone is still scored",
)
_FAULTS = (
    _silence(
        name="predictions_quiet",
        fires="No prediction has come for longer than `quiet_after` and twice the usual gap, "
        "and at least 20 were due.",
        title="Predictions have stopped",
    ),
    LABELS_QUIET,
    _fault(
        wording.of_a_loss(wording.bad_rows),
        name="bad_rows",
        fires="The share of rows with one kind of fault has risen by 2 points.",
        title="More rows are faulty",
        bad="high",
        runbook="The rows with the fault in `topic`. `riskwatch check` counts them",
    ),
    _fault(
        wording.of_a_loss(wording.fewer_rows),
        name="predictions_low",
        fires="A week or more has 40% fewer predictions than usual, or 25% fewer through days "
        "that had none.",
        title="Fewer predictions are arriving",
        runbook="The scoring job, and whether a ward has closed",
    ),
    LABELS_UNMATCHED,
    _fault(
        wording.of_a_loss(wording.missing),
        name="labels_missing",
        fires="A third of the expected events are missing, in all or among the flagged or the "
        "unflagged. It does not fire where every row has its label.",
        title="Outcomes are missing, or risk has fallen",
        chart="events",
        runbook="A count of events from another source. If they agree, accept the warning",
        explains_pages=True,
        may_be_real=True,
    ),
)
FEED_RULES = {rule.name: rule for rule in _FAULTS}
_FEED = "The label feed. `riskwatch check` says if `horizon` or `label_lag` is too short"
LABEL_QUALITY = (
    WarningRule(
        name="label_delay",
        fires="Over 5% of events are recorded more than `horizon` plus `label_lag` after their "
        "prediction, or labels have slowed by 5% of that time. Closed days are allowed for.",
        title="Labels are late",
        needs=Requires.LABEL_TIMES,
        bad="high",
        metric="late_label_share",
        chart="events",
        runbook=_FEED,
        watch=_watch_delay,
        says=_says_delay,
    ),
    WarningRule(
        name="label_coverage",
        fires="The share of predictions with a known outcome has fallen by 5 points.",
        title="Fewer outcomes are known",
        needs=Requires.REFERENCE_LABELS | Requires.LABEL_FEED,
        bad="low",
        metric="label_coverage",
        chart="events",
        runbook=_FEED,
        watch=partial(
            watch_share, counts=lambda s: (s.evenly_labelled, s.due), limit=COVERAGE_LIMIT
        ),
        doubts_labels=True,
        says=saying(
            "Only {now} of outcomes {where} are known once due, against {then} in the reference. "
            "Calibration cannot page on windows that are this short of labels."
        ),
    ),
)
