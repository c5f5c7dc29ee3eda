"""Recall as it would be if care had prevented no event."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.estimates.expected import ExpectedRisk
from monitor.results.counts import FLAGGED
from monitor.results.periods import Period, has_care
from monitor.results.status import RECALL_WITHOUT_CARE
from monitor.results.too_few import has_too_few
from monitor.stats.intervals import Estimate, wilson
from monitor.stats.measure import FEW
from monitor.stats.sample import Floats


def events_without_care(
    risk: ExpectedRisk, series: CountSeries, known: Floats | float = 1.0
) -> Floats:
    """The events that there would have been with no care, by window, slice and flag.

    Care that works prevents flagged events, which lowers recall though no more are missed. So a
    treated row counts as the events that its score would have brought without care. Rows of new
    sites and groups count only in their own slices.
    """
    untreated, treated = series.established.by_care()
    seen, prevented = untreated.events.sum(axis=-1), treated.events.sum(axis=-1)
    if treated.rows.any():
        expected = (treated.rows * risk.of(treated)).sum(axis=-1) * known
        prevented = np.where(np.isnan(expected), prevented, expected)
    return np.asarray(seen + prevented)


def untreated_level(risk: ExpectedRisk, series: CountSeries, known: Floats | float = 1.0) -> Floats:
    """By slice: the events of untreated rows, over those that their scores used to bring."""
    untreated = series.established.by_care()[0]
    expected = (untreated.rows * risk.of(untreated)).sum(axis=-1) * known
    seen, due = (a.sum(axis=(0, -1)) + FEW for a in (untreated.events.sum(axis=-1), expected))
    return np.asarray(np.nan_to_num(seen / due, nan=1))


def at_either_level(recall_at: Callable[[float], Estimate], level: float) -> Estimate:
    """Recall, when untreated patients have `level` times the events that they used to have.

    Nothing shows whether treated patients would have had more too. So the figure lies half way
    between the two possibilities, and its interval spans both.
    """
    middle, ends = recall_at(np.sqrt(level)), [recall_at(1.0), recall_at(level)]
    if middle.ci_low is None:
        return middle
    return replace(
        middle, ci_low=min(e.bounds[0] for e in ends), ci_high=max(e.bounds[1] for e in ends)
    )


def with_recall_without_care(pool: Period, risk: ExpectedRisk, mature: CountSeries) -> Period:
    """Where flags were acted on, the pool gains the recall that the model is judged by."""
    windows = replace(mature.within(pool.span), newcomers=None)
    if not (windows and any(map(has_care, pool.slices.values()))):
        return pool
    seen, every = (events_without_care(risk, windows, n).sum(axis=0) for n in (0.0, 1.0))
    levels = untreated_level(risk, windows)

    def recall_at(at: int, level: float) -> Estimate:
        events = seen[at] + level * (every[at] - seen[at])
        recall = float(events[FLAGGED] / max(events.sum(), 1e-12))
        size = max(events.sum() / windows.repeats[:, at].mean(), 1)
        return Estimate(recall, *wilson(recall, size), "care_adjusted")

    slices = dict(pool.slices)
    for at, key in enumerate(windows.slices):
        if (
            (result := slices.get(key))
            and has_care(result)
            and result.positives
            and not has_too_few(result)
        ):
            estimate = at_either_level(partial(recall_at, at), float(levels[at]))
            slices[key] = replace(result, metrics={**result.metrics, RECALL_WITHOUT_CARE: estimate})
    return replace(pool, slices=slices)
