"""Warnings about flags: how many there are, and what people do with them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from monitor.alerts.counts.seasons import recurs
from monitor.alerts.counts.series import CountSeries, by_window_and_slice
from monitor.alerts.detectors.checks import Checks
from monitor.alerts.detectors.daily import DaySeries, Trial
from monitor.alerts.detectors.departure import Change
from monitor.alerts.rules.declaration import Requires, WarningRule
from monitor.alerts.rules.feeds.idle import IdleDays
from monitor.alerts.rules.shares import watch_share
from monitor.alerts.rules.warning_words import saying
from monitor.alerts.rules.watch import Found, Watch
from monitor.results.calendar import DAY
from monitor.results.counts import DaySums, WindowCounts
from monitor.results.figures import Departure
from monitor.results.periods import Period
from monitor.stats.intervals import Estimate
from monitor.stats.noise import trailing_sum
from monitor.stats.sample import Floats
from monitor.stats.shift import volume_p_value

VOLUME_LIMIT = 0.25  # as a share of the usual number of flags
_WINDOWS_FOR_NEW_USUAL = 4  # or weeks of days
_VOLUME_NOISE = 0.07  # between weeks, as a share of the flags, until history says more
_ROOM_AGAIN = 0.9  # of the capacity, at which its warning resolves


def _watch_volume(rule: WarningRule, watch: Watch) -> Iterator[Found]:
    """A new policy is meant to change the volume, so its first windows set a new usual."""
    era, past = watch.era, watch.era.past
    assert era.span and era.reference and watch.days
    idle = IdleDays(watch.model, past, era.span, watch.calendar.today(watch.as_of))
    closed, empty = (
        trailing_sum(idle.lacking(idle.sums.flags, days, past.windows), past.lag)
        for days in (idle.closed, idle.empty)
    )
    flags = _established_flags(past)
    usual, chance = np.zeros_like(flags), np.ones_like(flags)
    excused = idle.shortfall(idle.sums.flags, idle.closed | idle.empty)
    excused = excused[: len(watch.days.ordinals), past.feeds]
    trials: list[Trial] = []
    lengths = np.array([[(window.end - window.start).days] for window in past.windows], float)
    # A day is judged with the six before it, since weekdays differ.
    flags, lengths = trailing_sum(flags, past.lag), trailing_sum(lengths, past.lag)
    counted, flags = flags, flags + closed  # a closed day counts as if it had its usual flags
    by_policy = defaultdict(list)
    # The window that a change falls in has some days of each policy.
    policies = [
        {watch.model.policy_on(day) for day in (w.start, w.end - DAY)} for w in past.windows
    ]
    for w, window in enumerate(past.windows):
        if window.start >= era.watched_from and len(policies[w]) == 1:
            by_policy[frozenset(policies[w])].append(w)
    for policy, windows in by_policy.items():
        base = [
            w
            for w, window in enumerate(past.windows)
            if era.span.covers(window.span) and policies[w] == policy
        ]
        if not base:
            base = windows[: _WINDOWS_FOR_NEW_USUAL * past.lag]
            windows = windows[_WINDOWS_FOR_NEW_USUAL * past.lag :]
        daily, length = flags[base] / lengths[base], lengths[base].mean()
        usual[windows] = daily.mean(axis=0) * lengths[windows]
        # A day with no prediction at all is for the checks of the feeds to tell of.
        flags[windows] += np.clip(usual - flags, 0, empty)[windows]
        chance[windows] = volume_p_value(flags[windows] / lengths[windows] * length, daily * length)
        periods = ([past.windows[w] for w in some] for some in (base, windows))
        trials += _volume_trials(watch.days, excused, *periods)

    has_ended = np.array([[window.status != "open"] for window in past.windows])
    change = np.where(usual > 0, flags / np.maximum(usual, 1e-12) - 1, 0) * has_ended
    size = np.where(has_ended & past.feeds & (usual > 0), np.abs(change), np.nan)
    figures = partial(_volume, past, counted, usual - (flags - counted))
    checks = Checks.of(past, Change(size, VOLUME_LIMIT, chance), watch.significance, figures)
    is_seasonal = recurs(past.starts, change, np.abs(change) >= VOLUME_LIMIT / 2, VOLUME_LIMIT)
    checks = checks.excusing(has_ended & (is_seasonal | (usual <= 0)))
    if trials and watch.is_settled_by_day:
        checks = checks.with_days(watch.days.alarms(trials, watch.daily_significance()))
    for found in watch.alerts(rule, checks):
        is_up = isinstance(found.alert.figures, Departure) and found.alert.figures.is_higher
        yield replace(found, direction=-1 if is_up else 1)


def _established_flags(series: CountSeries) -> Floats:
    """A new site's flags are no change in the volume of the rest."""

    def of_days(counts: WindowCounts) -> Floats:
        return DaySums(*counts.daily.sum(axis=1).T[: len(DaySums._fields)]).flags

    return by_window_and_slice(series.windows, series.slices, of_days)


def _volume_trials(
    days: DaySeries, excused: Floats, base: Sequence[Period], judged: Sequence[Period]
) -> Iterator[Trial]:
    """`excused` are the flags that days with no work would have had."""
    rows = days.sums.rows
    # A day's rows may still be loading until a later day's have come.
    is_loaded = np.cumsum(rows[::-1], axis=0)[::-1] > rows
    counted = is_loaded * (days.within(base) | days.within(judged))[:, None] * 1.0
    pools = list(days.pools((days.sums.flags + excused) * counted, counted, days.within(base)))
    week = pools[-1].expected * 7 / np.maximum(pools[-1].rows, 1)
    for pool in pools:
        usual = np.where(pool.expected > 0, pool.expected, np.nan)
        # Twice the change in the root is a relative change, with the variance of a Poisson count.
        change = 2 * (np.sqrt((pool.total + 0.5) / (usual + 0.5)) - 1)
        # As many flags as would be the limit in a whole week, so that one odd day is no warning.
        size = np.abs(pool.total - usual) / np.maximum(week, 1e-12)
        size[~(is_loaded & days.within(judged)[:, None])] = np.nan
        size[recurs(days.ordinals, pool.total / usual - 1, size > VOLUME_LIMIT, VOLUME_LIMIT)] = (
            np.nan
        )
        chance = days.chance(change, 1 / usual, pool, _VOLUME_NOISE)
        scored = trailing_sum(rows * counted, pool.days)
        unworked = trailing_sum(excused * counted, pool.days)
        yield Trial(
            pool.total - unworked, usual - unworked, scored, Change(size, VOLUME_LIMIT, chance)
        )


def _flags(series: CountSeries, counts: Floats, against: Floats, w: int, at: int) -> Departure:
    window, flags = series.windows[w], counts[w, at]
    return Departure(
        window=window.start,
        estimate=Estimate(float(flags)),
        against=float(against[w, at]),
        is_higher=bool(flags > against[w, at]),
        rows=float(series.predictions[w, at]),
    )


def _volume(series: CountSeries, flags: Floats, usual: Floats, w: int, at: int) -> Departure:
    found = _flags(series, flags, usual, w, at)
    if series.lag == 1:
        return found
    rows = float(trailing_sum(series.predictions, series.lag)[w, at])
    return replace(found, rows=rows, days=(series.windows[max(w - 6, 0)].start, found.window))


def _watch_capacity(rule: WarningRule, watch: Watch) -> Iterator[Found]:
    settings, ended = watch.model.alerts, watch.history.ended
    limits = np.array([settings.capacity_of(*key) or np.inf for key in ended.slices])
    load = ended.flags / limits

    def figures(w: int, at: int) -> Departure:
        found = _flags(ended, ended.flags, np.broadcast_to(limits, load.shape), w, at)
        return replace(found, against=float(limits[at]))

    checks = Checks.of(ended, Change(load, 1.0), 1.0, figures)
    yield from watch.alerts(rule, replace(checks, clears=load <= _ROOM_AGAIN))


_TEAM = "Drift in the score, and whether the team can follow up every flag"
_STAFF = "Why staff dismiss flags, and what became of those patients"
WORKLOAD = (
    WarningRule(
        name="alert_volume",
        fires="The number of flags is up or down by a quarter. After a new threshold, four "
        "windows set the new usual number.",
        title="Flag volume has changed",
        needs=Requires.REFERENCE,
        bad="either",
        metric="flag_rate",
        runbook=_TEAM,
        watch=_watch_volume,
        counts_flags=True,
        explains_pages=True,
        moves_with_policy=True,
        moves_with_version=True,
        says=saying(
            "Flags are {up} {where}: {value:,.0f} {when} among {rows:,.0f} {units}, against a "
            "usual {usual:,.0f}.",
            without_figure="Flags are {up} {where} {when}.",
        ),
    ),
    WarningRule(
        name="over_capacity",
        fires="A window has more flags than `capacity`. It resolves at 90% of that.",
        title="Flags are over capacity",
        needs=Requires.PRESENT,
        bad="high",
        runbook=_TEAM,
        watch=_watch_capacity,
        counts_flags=True,
        chart="flagged",
        is_set=lambda model, alert: model.alerts.capacity_of(*alert.slice) is not None,
        moves_with_policy=True,
        says=saying(
            "{value:,.0f} flags were raised {where} {when}, against a capacity of {usual:,.0f}.",
            without_figure="More flags were raised {where} {when}, against a capacity of "
            "{usual:,.0f}.",
        ),
    ),
    WarningRule(
        name="override_rate",
        fires="The share of flags that people dismiss has moved by 10 points.",
        title="Override rate has changed",
        needs=Requires.OVERRIDES | Requires.REFERENCE,
        bad="either",
        metric="override_rate",
        says=saying(
            "{now} of flags {where} are being overridden, against {then} in the reference."
        ),
        runbook=_STAFF,
        watch=partial(
            watch_share,
            counts=lambda s: (s.override_counts.overridden, s.override_counts.reviewed),
            limit=0.10,
        ),
    ),
    WarningRule(
        name="overridden_outcomes",
        fires="The event rate among dismissed flags has risen by 5 points.",
        title="More outcomes after overrides",
        needs=Requires.OVERRIDES | Requires.REFERENCE_LABELS,
        bad="high",
        runbook=_STAFF,
        says=saying(
            "Overridden flags {where} more often end in {outcomes}: {now}, against {then} in the "
            "reference."
        ),
        watch=partial(
            watch_share,
            counts=lambda s: (s.override_counts.events, s.override_counts.labelled),
            limit=0.05,
        ),
    ),
)
