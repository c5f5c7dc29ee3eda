"""Checks of labels that are slow, sampled or never come, and of days on which no one works."""

from collections.abc import Iterator
from datetime import datetime
from math import ceil

import numpy as np
import pandas as pd

from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.rules.feeds.idle import IdleDays
from monitor.alerts.rules.feeds.warnings import LATE_LIMIT
from monitor.config.model import LONG_HORIZON, Model
from monitor.measure.feeds import DUE_WHEN_DEAD
from monitor.measure.weights import lost_rows
from monitor.onboarding.checks import Check, ok, warning
from monitor.pipeline.execute import Results, with_predictions
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Window
from monitor.results.slices import OVERALL
from monitor.stats.sample import UNKNOWN
from monitor.text import words

_MOSTLY_LOST = 0.5
_NAMED_DAYS = 12  # about a year's holidays


def check_long_horizon(model: Model, first: Window, now: datetime) -> Iterator[Check]:
    """`first` is the oldest window that has predictions."""
    if model.interim_days:
        days = words.listing([str(days) for days in model.interim_days])
        starts = Calendar.of(model.within(model.interim_days[0])).matures(first)
        when = f" The first figures are due on {starts.date()}." if now < starts else ""
        yield ok("interim", f"Events within {days} days are judged while the rest are due.{when}")
    if model.horizon <= LONG_HORIZON or model.counts_every_score:
        return
    horizon = words.duration(model.horizon)
    if model.interim is None and not model.interim_days:
        yield warning(
            "interim",
            f'No outcome can be judged for {horizon}. Give the labels\' "time", and those of the '
            "first 30 and 90 days will be.",
        )
    if not model.predictions.followed_until:
        yield warning(
            "follow-up",
            f"Can you lose track of a patient within {horizon}? If so, give the predictions' "
            '"followed_until", or every outcome figure will be biased. If you learn of every '
            "event wherever it happens, nothing is needed.",
        )


def check_horizon(model: Model, frame: pd.DataFrame) -> Iterator[Check]:
    """A label with a value counts whenever it is dated, and past the horizon it may be overdue."""
    if not (model.labels.value and model.labels.time):
        return
    events = frame[frame["outcome"] == 1]
    start = events["ends" if "ends" in events else "time"]
    days = (events["event"] - start).dropna().to_numpy() / np.timedelta64(DAY)
    if not len(days):
        return
    beyond = (days > model.horizon / DAY).mean()
    overdue = (events["known"] - start > Calendar.of(model).wait).mean()
    enough = ceil(np.quantile(days, 0.99))
    if max(beyond, overdue) > LATE_LIMIT and enough * DAY > model.horizon:
        yield warning(
            "horizon",
            f"{beyond:.1%} of events are dated over {words.duration(model.horizon)} (horizon) "
            "after their prediction. A window can be judged before they are in. "
            f'horizon = "{enough}d" would cover 99%.',
        )


def check_weights(model: Model, weighed: pd.DataFrame, sampled: str) -> Iterator[Check]:
    """Of mature rows."""
    if model.predictions.followed_until:
        lost = lost_rows(weighed).mean()
        found = f"{lost:.1%} of predictions {sampled} lost their patient before the horizon."
        if lost > _MOSTLY_LOST:
            fix = '"followed_until" should be empty for a patient who is still under observation.'
            yield warning("follow-up", f"{found} {fix}")
        else:
            yield ok("follow-up", f"{found} The others are weighted to stand for them.")
    if "one_sided" in weighed:
        shares = (weighed["outcome"] != UNKNOWN).groupby(weighed["flagged"]).mean()
        found = (
            f"{shares.get(True, 0):.0%} of flagged and {shares.get(False, 0):.0%} of unflagged "
            f"predictions {sampled} have a label."
        )
        if shares.min() > 0:
            fix = "Figures are weighted for that, which holds if each sample is drawn at random."
            yield ok("sampling", f"{found} {fix}")
        else:
            yield warning("sampling", f"{found} Recall needs a random sample of both.")


def check_closed_days(model: Model, results: Results) -> Iterator[Check]:
    """Of the last year's working days that had no prediction anywhere."""
    windows = with_predictions(results.windows)
    series = CountSeries.as_read(windows, [OVERALL])
    first, end = windows[0].start, windows[-1].end
    idle = IdleDays(model, series, Window(first, end), end)
    rows = idle.sums.rows
    # A small clinic has empty days by chance, and those since the last row may yet be loaded.
    is_gap = idle.shortfall(rows, idle.empty)[:, WHOLE] >= DUE_WHEN_DEAD
    gaps = np.flatnonzero(is_gap[: np.flatnonzero(rows[:, WHOLE]).max(initial=0)])
    if days := [str(first + n * DAY) for n in gaps.tolist() if len(rows) - n <= 366]:
        yield warning(
            "closed",
            f"No prediction was made on {words.listing(days, _NAMED_DAYS)}. If no one worked "
            'then, set "holidays" or "closed", so that such days raise no warning.',
        )
