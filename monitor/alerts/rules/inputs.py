"""Warnings about the score and the model's inputs."""

from functools import partial

import numpy as np

from monitor.alerts.counts.seasons import recurs
from monitor.alerts.detectors.checks import Verdicts, departure
from monitor.alerts.detectors.daily import Alarms, DaySeries, Trial
from monitor.alerts.detectors.drift import MISSING_BIN, PSI_LIMIT, FeatureSeries
from monitor.alerts.rules.declaration import WarningRule
from monitor.alerts.rules.shares import SHARE_NOISE, share_chance
from monitor.alerts.rules.watch import Watch
from monitor.config.model import SCORE_CEILING
from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Shift
from monitor.stats.logistic import expit
from monitor.stats.noise import earlier, trailing_sum
from monitor.stats.shift import angle

MISSING_LIMIT = 0.05  # a rise in the share of rows
_SCORE_NOISE = 0.07  # in standard deviations of the score
_FEWEST_ROWS = 20  # in the days that are pooled


def _watch_drift(rule: WarningRule, watch: Watch) -> None:
    for feature in watch.features:
        # An input that goes missing has its own warning.
        change = (
            feature.now / np.maximum(feature.rows, 1)[..., None]
            - feature.then / np.maximum(feature.reference_rows, 1)[:, None]
        )
        is_emptied = (change.argmax(axis=-1) == change.shape[-1] - 1) & (
            change[..., MISSING_BIN] > MISSING_LIMIT
        )
        is_explained = feature.seasonal | is_emptied
        # One quiet window can be chance, and the warning would then come and go.
        size = np.fmax(feature.size, earlier(feature.size, feature.series.lag))
        verdicts = Verdicts(
            feature.series,
            size=np.sqrt(np.maximum(feature.size, 0)) * feature.judged,
            fires=feature.drifted & ~is_explained,
            clears=feature.judged & ((size < PSI_LIMIT / 2) | is_explained),
            figures=partial(_shift, feature),
        )
        if feature.name == SCORE_FEATURE:
            verdicts = verdicts.with_days(
                watch.era,
                _score_alarms(watch, watch.days)
                if watch.days and watch.is_settled_by_day
                else None,
            )
            watch.score_moves = watch.follow_input(rule, verdicts, feature.name)
        else:
            watch.follow_input(rule, verdicts, feature.name)


def _shift(feature: FeatureSeries, w: int, at: int) -> Shift:
    return Shift(window=feature.series.windows[w].start, movement=feature.movement(w, at))


def _score_alarms(watch: Watch, days: DaySeries) -> Alarms:
    """A shift of the mean by d standard deviations has a PSI of about d squared."""
    sums, usual = days.sums, days.in_reference
    rows = np.maximum(sums.rows[usual].sum(axis=0), 1)
    variance = sums.squares[usual].sum(axis=0) / rows - (sums.scores[usual].sum(axis=0) / rows) ** 2
    spread = np.sqrt(np.where(variance > 1e-9, variance, np.nan))
    ceiling, trials = SCORE_CEILING.get(watch.model.score_kind), []
    for pool in days.pools(sums.scores, sums.rows, usual):
        count = np.where(pool.rows >= _FEWEST_ROWS, pool.rows, np.nan)
        means, sampling = np.array([pool.total, pool.expected]) / count, watch.repeats / count
        shift = (means[0] - means[1]) / spread
        is_large = shift**2 - sampling > PSI_LIMIT
        is_large &= ~recurs(days.ordinals, shift, is_large, np.sqrt(PSI_LIMIT))
        now, before = ceiling * expit(means) if ceiling else np.sinh(means)
        chance = days.chance(shift, sampling, pool, _SCORE_NOISE)
        trials.append(Trial(now, before, pool.rows, np.abs(shift), is_large, chance))
    return days.alarms(trials, watch.daily_significance(days.feeds))


def _watch_missing(rule: WarningRule, watch: Watch) -> None:
    for feature in watch.features:
        if feature.name == SCORE_FEATURE:
            continue
        rise = feature.missing - feature.missing_then
        chance = share_chance(
            feature.series,
            feature.settled,
            each=(feature.each[..., MISSING_BIN], feature.each.sum(axis=-1)),
            pooled=(feature.now[..., MISSING_BIN], feature.rows),
            reference=(feature.then[..., MISSING_BIN], feature.reference_rows),
            repeats=watch.repeats,
        )
        verdicts = Verdicts(
            feature.series,
            size=rise * feature.judged,
            fires=feature.judged & (rise > MISSING_LIMIT) & (chance < feature.significance),
            clears=feature.judged & (rise < MISSING_LIMIT / 2),
            figures=departure(feature.series, feature.missing, feature.missing_then),
        )
        alarms = _missing_alarms(watch, watch.days, feature.name) if watch.days else None
        watch.follow_input(rule, verdicts.with_days(watch.era, alarms), feature.name)


def _missing_alarms(watch: Watch, days: DaySeries, feature: str) -> Alarms | None:
    missing, trials = days.missing(feature), []
    if not missing.any():
        return None
    for pool in days.pools(missing, days.sums.rows, days.in_reference):
        count = np.where(pool.rows >= _FEWEST_ROWS, pool.rows, np.nan)
        now, before = pool.total / count, pool.expected / count
        change = angle(pool.total, count) - angle(pool.expected, count)
        chance = days.chance(change, watch.repeats / count, pool, SHARE_NOISE)
        # As many rows as would be the limit in a whole week, so that one odd day is no warning.
        is_large = pool.total - pool.expected > MISSING_LIMIT * trailing_sum(days.sums.rows, 7)
        trials.append(Trial(now, before, pool.rows, now - before, is_large, chance))
    return days.alarms(trials, watch.daily_significance(days.feeds * len(watch.features)))


_rule = partial(
    WarningRule,
    by_input=True,
    wanders=True,
    explains_pages=True,
    runbook="The feed of the feature in `topic`: a changed unit, code or default",
)
MISSING_VALUES = _rule(
    name="missing_values", title="Missing values", bad="high", watch=_watch_missing
)
DRIFT = _rule(name="drift", title="Drift", bad="either", watch=_watch_drift)
