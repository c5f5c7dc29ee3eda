"""Warnings about the feeds: silence, slow labels and labels that never come."""

from collections.abc import Sequence
from datetime import date, datetime

import numpy as np
from scipy import special

from monitor.alerts.arrival import batch_days
from monitor.alerts.epochs import Epoch
from monitor.alerts.ledger import COVERAGE_LIMIT, GONE_AFTER, Ledger
from monitor.alerts.shares import ShareRule, watch_share
from monitor.alerts.watch import Watch
from monitor.analysis.calendar import DAY, Calendar
from monitor.analysis.feeds import DUE_WHEN_DEAD, QuietFeed, is_unusual_silence
from monitor.config.model import Model
from monitor.results import words
from monitor.results.judgement import Alert
from monitor.results.slices import OVERALL
from monitor.results.tally import DELAY_STEPS, TIME_STEPS
from monitor.stats.shift import histogram_moments, pool_back

SLOWER_LIMIT = 0.05  # of horizon + label_lag
LATE_LIMIT = 0.05  # of events
_ENOUGH_EVENTS = 100

_COVERAGE = ShareRule(
    "label_coverage",
    lambda ledger: (ledger.labelled, ledger.predictions),
    limit=COVERAGE_LIMIT,
    direction=-1,
    sentence="Only {now} of outcomes {where} are known once due, against {then} in the reference. "
    "Calibration cannot page on windows that are this short of labels.",
)


def watch_prediction_feed(watch: Watch, ledger: Ledger, as_of: datetime) -> None:
    model, calendar = watch.model, Calendar.of(watch.model)
    today, made = calendar.today(as_of), ledger.made.sum(axis=2)
    for at in np.flatnonzero(ledger.feeds).tolist():
        by_day: dict[date, float] = {}
        for w, step in np.argwhere(made[:, at]).tolist():
            window = ledger.windows[w]
            days_in = ((step + 1) * (window.end - window.start).days - 1) // TIME_STEPS
            day = window.start + days_in * DAY
            by_day[day] = by_day.get(day, 0) + made[w, at, step]
        key, last = ledger.slices[at], max(by_day)
        if not is_unusual_silence(list(by_day), today, model.alerts.quiet_after):
            continue
        recent = [day for day in by_day if last - day < GONE_AFTER]
        daily = sum(by_day[day] for day in recent) / ((last - min(recent)).days + 1)
        closed = key != OVERALL and today - last > GONE_AFTER
        if daily * ((today - last).days - 1) >= DUE_WHEN_DEAD and not closed:
            summary = (
                f"No prediction has been made {words.where(key)} since {words.day(last)}. "
                f"About {words.about(max(daily, 1))} a day is usual. Check the model and its feed."
            )
            opened = calendar.window_of(last + DAY).start
            alert = Alert("predictions_quiet", key, "", "warning", "firing", opened, summary)
            watch.warnings[alert] = 1.0


def watch_label_feed(watch: Watch, quiet: Sequence[QuietFeed], today: date) -> list[str]:
    """Returns a note for each gap that is too old to be a warning."""
    model, notes = watch.model, []
    newest = {feed.slice: feed for feed in quiet}
    for feed in quiet:
        summary = (
            f"No label arrived {words.where(feed.slice)} {_silence(feed, model)}, though about "
            f"{words.about(feed.due)} {words.plural(model.outcome)} were due. The {model.window}s "
            "that miss them are held as maturing, so no figure counts them as negative."
        )
        if feed != newest[feed.slice] or (feed.resumed and today - feed.resumed > GONE_AFTER):
            notes += [summary] if feed.slice == OVERALL or OVERALL not in newest else []
            continue
        opened = Calendar.of(model).window_of(feed.last_day or min(feed.held)).start
        summary += " Load the missing labels." if feed.resumed else " Check the label feed."
        alert = Alert("labels_quiet", feed.slice, "", "warning", "firing", opened, summary)
        watch.warnings[alert] = 1.0
    return notes


def _silence(feed: QuietFeed, model: Model) -> str:
    if not (model.labels.time or model.labels.recorded):
        return f"for predictions from about {words.day(min(feed.held))}"
    bounds = {"after": feed.last_day, "before": feed.resumed}
    parts = [f"{side} {words.day(d - model.assumed_delay)}" for side, d in bounds.items() if d]
    return " and ".join(parts) or "at all"


def watch_label_quality(watch: Watch, epoch: Epoch) -> None:
    mature = epoch.watched.where(lambda window: window.status == "mature")
    reference = epoch.labelled_reference
    if reference:
        watch_share(watch, _COVERAGE, mature, reference)
    if mature and (watch.model.labels.time or watch.model.labels.recorded):
        _watch_delay(watch, mature, reference)


def _watch_delay(watch: Watch, mature: Ledger, reference: Ledger | None) -> None:
    model = watch.model
    counts = mature.delays.sum(axis=2)
    delays, _ = pool_back(counts, counts.sum(axis=-1), _ENOUGH_EVENTS)
    events, mean, variance = histogram_moments(delays)
    judged = mature.feeds & (events >= _ENOUGH_EVENTS)
    significance = watch.significance(int(mature.feeds.sum()))
    independent = np.maximum(events / mature.repeats, 1)

    late = delays[..., -1] / np.maximum(events, 1)
    chance = special.betainc(
        np.maximum(late * independent, 1e-9), independent * (1 - late) + 1, LATE_LIMIT / 2
    )
    too_late = judged & (late > LATE_LIMIT) & (chance < significance)

    def describe_late(w: int, at: int) -> str:
        return (
            f"Labels {words.where(mature.slices[at])} arrive after their {model.window} counts as "
            f"mature for {words.percent(late[w, at])} of {words.plural(model.outcome)}, so the "
            'newest figures miss them at first. Raise "label_lag".'
        )

    in_time = judged & (late < LATE_LIMIT / 2)
    watch.follow("label_delay", "after label_lag", mature, late, too_late, in_time, describe_late)
    if reference is None:
        return

    before, mean_then, variance_then = histogram_moments(reference.delays.sum(axis=(0, 2)))
    slower = (mean - mean_then) / DELAY_STEPS
    noise = np.sqrt(variance / independent + variance_then * mature.repeats / np.maximum(before, 1))
    judged &= before >= DUE_WHEN_DEAD
    # With batch loads, a window's delay depends on where in the cycle it fell.
    judged &= (slower < SLOWER_LIMIT) | (
        slower * Calendar.of(model).wait.days > batch_days(mature) - 1
    )
    fires = (
        judged & (slower > SLOWER_LIMIT) & (special.ndtr((mean_then - mean) / noise) < significance)
    )

    def describe_slower(w: int, at: int) -> str:
        days = Calendar.of(model).delay_step / DAY
        return (
            f"Labels {words.where(mature.slices[at])} have slowed: they take at least "
            f"{mean[w, at] * days:.1f} days from the prediction on average, against "
            f"{mean_then[at] * days:.1f} in the reference."
        )

    usual = judged & (slower < SLOWER_LIMIT / 2)
    watch.follow("label_delay", "slower", mature, slower, fires, usual, describe_slower)
