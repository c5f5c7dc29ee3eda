"""Warnings about the score and the model's inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np

from monitor.alerts.counts.noise import SHARE_NOISE
from monitor.alerts.counts.seasons import recurs
from monitor.alerts.detectors.checks import Checks, against_usual
from monitor.alerts.detectors.confirming import ScoreMove
from monitor.alerts.detectors.daily import Alarms, DaySeries, Trial
from monitor.alerts.detectors.departure import Change, share_rise
from monitor.alerts.detectors.drift import MISSING_BIN, PSI_LIMIT, FeatureSeries
from monitor.alerts.incidents.placing import NEAR, Fault, gather
from monitor.alerts.incidents.symptoms import Symptom
from monitor.alerts.rules.declaration import Sentences, WarningRule
from monitor.alerts.rules.shares import share_chance
from monitor.alerts.rules.warning_words import its_course, movement_text, saying
from monitor.alerts.rules.watch import Found, Watch
from monitor.config.model import SCORE_CEILING, Model
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Departure, Relation, Shift
from monitor.results.periods import Window
from monitor.results.slices import Slice
from monitor.stats.logistic import expit
from monitor.stats.noise import earlier, trailing_sum
from monitor.text.words import where

MISSING_LIMIT = 0.05  # a rise in the share of rows
_SCORE_NOISE = 0.07  # between weeks, in standard deviations of the score, until history says more
_FEWEST_ROWS = 20  # in the days that are pooled


def _watch_drift(rule: WarningRule, watch: Watch) -> Iterator[Found]:
    for feature in watch.features:
        checks, is_score = _drift_checks(feature), feature.name == SCORE_FEATURE
        if is_score and watch.days and watch.is_settled_by_day:
            checks = checks.with_days(_score_alarms(watch, watch.days))
        is_site_mix = feature.name == watch.model.site
        for fault in gather(list(watch.alerts(rule, checks, feature.name))):
            one = as_one(fault)
            yield replace(one, is_site_mix=is_site_mix, direction=is_score * _direction(one.alert))
            yield from _score_moves(fault, watch) if is_score else ()


def _drift_checks(feature: FeatureSeries) -> Checks:
    def figures(w: int, at: int) -> Shift:
        return Shift(window=feature.series.start_of(w), movement=feature.movement(w, at))

    # An input that goes missing has its own warning.
    moved = (
        feature.now / np.maximum(feature.rows, 1)[..., None]
        - feature.then / np.maximum(feature.reference_rows, 1)[:, None]
    )
    is_emptied = moved.argmax(axis=-1) == moved.shape[-1] - 1
    is_emptied &= moved[..., MISSING_BIN] > MISSING_LIMIT
    checks = Checks.of(feature.series, feature.change, feature.significance, figures)
    # One quiet window can be chance, and the warning would then come and go.
    was_large = earlier(feature.size, feature.series.lag) >= PSI_LIMIT / 2
    # The index grows as the square of a shift.
    size = np.sqrt(np.maximum(checks.size, 0))
    checks = replace(checks, size=size, clears=checks.clears & ~was_large)
    return checks.excusing(feature.judged & (feature.seasonal | is_emptied))


def _direction(alert: Alert) -> int:
    """1 if the values are lower, -1 if they are higher, and 0 if they moved some other way."""
    if isinstance(alert.figures, Shift):
        return {"lower": 1, "higher": -1}.get(alert.figures.movement.way, 0)
    return -1 if isinstance(alert.figures, Departure) and alert.figures.is_higher else 1


def as_one(fault: Fault[Symptom]) -> Symptom:
    """One input is one warning, however many slices show it."""
    lasting = [one for one in fault.episodes if one.alert.state == "firing"]
    lead = fault.lead if fault.lead in lasting or not lasting else next(gather(lasting)).lead
    last = max(fault.episodes, key=lambda one: one.dates.end)
    places = [one for one in fault.episodes if one.slice.dimension == "site"]
    places = [lead, *places] if len(places) < 2 else places
    outbreaks = sorted({(one.dates.start, one.slice) for one in places})
    has_spread = outbreaks[-1][0] - outbreaks[0][0] > NEAR / 2
    first = min(one.dates.start for one in fault.episodes)
    assert lead.alert.figures
    figures = replace(
        lead.alert.figures,
        also=tuple(sorted({one.slice for one in lasting or fault.episodes} - {lead.slice})),
        outbreaks=tuple((key, day) for day, key in outbreaks if has_spread),
    )
    alert = replace(
        lead.alert, opened_window=first, figures=figures,
        state="firing" if lasting else lead.alert.state, resolved_window=last.alert.resolved_window,
    )  # fmt: skip
    onset = Window(
        min(one.onset.start for one in fault.episodes),
        max(one.onset.end for one in places),
    )
    # Its slices are gathered already, so it needs no evidence to be gathered by again.
    return replace(
        lead, alert=alert, dates=Window(first, last.dates.end), onset=onset, evidence=None
    )


def _score_moves(fault: Fault[Symptom], watch: Watch) -> Iterator[ScoreMove]:
    """Where the scores moved, each place with its own date."""
    for outbreak in fault.outbreaks:
        starts = (
            one.dates.start for one in fault.episodes if not one.slice.excludes(outbreak.slice)
        )
        seen = min(day for day in starts if day >= outbreak.dates.start - NEAR)
        # The first days of a move may lie in the week before the one that shows it.
        start = watch.calendar.window_of(seen - 7 * DAY).start
        yield ScoreMove(outbreak.slice, start, max(one.dates.end for one in fault.episodes), seen)


def _score_alarms(watch: Watch, days: DaySeries) -> Alarms:
    """A shift of the mean by d standard deviations has a stability index of about d squared."""
    sums, usual = days.sums, days.in_reference
    rows = np.maximum(sums.rows[usual].sum(axis=0), 1)
    variance = sums.squares[usual].sum(axis=0) / rows - (sums.scores[usual].sum(axis=0) / rows) ** 2
    spread = np.sqrt(np.where(variance > 1e-9, variance, np.nan))
    ceiling, limit, trials = SCORE_CEILING.get(watch.model.score_kind), np.sqrt(PSI_LIMIT), []
    for pool in days.pools(sums.scores, sums.rows, usual):
        count = np.where(pool.rows >= _FEWEST_ROWS, pool.rows, np.nan)
        means, sampling = np.array([pool.total, pool.expected]) / count, watch.repeats / count
        shift = (means[0] - means[1]) / spread
        size = np.sqrt(np.maximum(shift**2 - sampling, 0))  # less what chance adds
        size[recurs(days.ordinals, shift, size > limit, limit)] = np.nan
        now, before = ceiling * expit(means) if ceiling else np.sinh(means)
        chance = days.chance(shift, sampling, pool, _SCORE_NOISE)
        trials.append(Trial(now, before, pool.rows, Change(size, limit, chance)))
    return days.alarms(trials, watch.daily_significance())


def _watch_missing(rule: WarningRule, watch: Watch) -> Iterator[Found]:
    for feature in (one for one in watch.features if one.name != SCORE_FEATURE):
        series, now, then = feature.series, feature.missing, feature.missing_then
        chance = share_chance(
            series,
            feature.settled,
            each=(feature.each[..., MISSING_BIN], feature.each.sum(axis=-1)),
            pooled=(feature.now[..., MISSING_BIN], feature.rows),
            usual=(feature.then[..., MISSING_BIN], feature.reference_rows),
            repeats=watch.repeats,
        )
        change = Change(np.where(feature.judged, now - then, np.nan), MISSING_LIMIT, chance)
        checks = Checks.of(series, change, feature.significance, against_usual(series, now, then))
        if watch.days:
            checks = checks.with_days(_missing_alarms(watch, watch.days, feature.name))
        yield from map(as_one, gather(list(watch.alerts(rule, checks, feature.name))))


def _missing_alarms(watch: Watch, days: DaySeries, feature: str) -> Alarms | None:
    missing, trials = days.missing(feature), []
    if not missing.any():
        return None
    # As many rows as would be the limit in a whole week, so that one odd day is no warning.
    week = np.maximum(trailing_sum(days.sums.rows, 7), 1)
    for pool in days.pools(missing, days.sums.rows, days.in_reference):
        count = np.where(pool.rows >= _FEWEST_ROWS, pool.rows, np.nan)
        now, before = pool.total / count, pool.expected / count
        rise = share_rise(pool.total, count, before)
        chance = days.chance(rise, watch.repeats / count, pool, SHARE_NOISE)
        change = Change((pool.total - pool.expected) / week, MISSING_LIMIT, chance)
        trials.append(Trial(now, before, pool.rows, change))
    return days.alarms(trials, watch.daily_significance(len(watch.features)))


def inputs_that_moved(
    warnings: Sequence[Alert], key: Slice, began: date
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The inputs that went missing, drifted, or parted from others, by when a page began there."""
    moved = [
        alert
        for alert in warnings
        if alert.covers(key)
        and alert.began_in(key) <= began + NEAR
        and (alert.resolved_window or date.max) > began
    ]
    missing, drifted = (
        {alert.topic for alert in moved if alert.rule == rule.name}
        for rule in (MISSING_VALUES, DRIFT)
    )
    parted = {name for one in moved if isinstance(one.figures, Relation) for name in one.suspects}
    return tuple(sorted(missing)), tuple(sorted(drifted - missing)), tuple(sorted(parted))


def _says_drift(model: Model, alert: Alert) -> Sentences:
    if not isinstance(shift := alert.figures, Shift):
        return saying(
            "The score has drifted {where}. It is {higher} {when}: typically {value:.3g}, against "
            "{usual:.3g} on those weekdays in the reference.",
            without_figure="The score has drifted {where}. It is {higher} {when}.",
        )(model, alert)
    subject = "The score" if alert.topic == SCORE_FEATURE else f"The input {alert.topic}"
    finding = f"{subject} has drifted {where(alert.slice)}. {movement_text(shift.movement)}"
    return [finding, *its_course(model, alert, shift)]


_rule = partial(
    WarningRule,
    by_input=True,
    wanders=True,
    explains_pages=True,
    runbook="The feed of the input in `topic`: a changed unit, code or default",
)
MISSING_VALUES = _rule(
    name="missing_values",
    fires="An input is missing for 5 points more of the rows than in the reference period.",
    title="Missing values",
    bad="high",
    watch=_watch_missing,
    chart="missing",
    broken_input=("gone missing", None),
    says=saying(
        "The input {topic} is missing for {now} of {units} {where}, against {then} in the "
        "reference.",
        by_days="The input {topic} is missing for {now} of {units} {where} {when}, against {then} "
        "on those weekdays in the reference.",
        without_figure="The input {topic} is missing more often {where} than in the reference.",
    ),
)
DRIFT = _rule(
    name="drift",
    fires="The score, an input or the mix of groups has a population stability index over 0.1.",
    title="Drift",
    bad="either",
    watch=_watch_drift,
    chart="drift",
    broken_input=(
        "shifted",
        "If the patients changed and the feed did not, there is nothing to mend.",
    ),
    says=_says_drift,
)
