"""The figures behind a page: how bad, since when, and what else moved."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from monitor.alerts.detectors.cusums import Cusums, Signal
from monitor.alerts.detectors.paging_test import PagingTest
from monitor.alerts.estimates.pooled import Stretch
from monitor.alerts.incidents.changes import NEAR, changes_near
from monitor.alerts.rules.inputs import DRIFT, MISSING_VALUES
from monitor.results.alerts import Alert
from monitor.results.figures import CaseMix, Loss
from monitor.results.slices import Slice
from monitor.results.soundness import FeedFault
from monitor.stats.case_mix import split_change


def page_of(
    signal: Signal, cusums: Cusums, warnings: Sequence[Alert], faults: Sequence[FeedFault]
) -> Alert:
    test, at, span = signal.cusum.test, signal.at, signal.span
    key, began = cusums.series.slices[at], cusums.start_of(span.began)
    path = signal.cusum.path[:, at]
    # Recovery is left out: the figures are of the stretch that was bad.
    rising = path[span.began : span.cleared or (None if test.is_early else cusums.mature)]
    windows = span.began + np.arange(np.flatnonzero(rising >= rising.max())[-1] + 1)
    spoilt = [f for f in faults if f.effect == "suspect" and f.touches(key)]
    is_suspect = any(_imitates(f, test, [cusums.start_of(w) for w in windows]) for f in spoilt)
    # Lost labels that did not raise a page could only flatter its figures.
    sound = [w for w in windows if not any(cusums.start_of(w) in f.windows for f in spoilt)]
    windows = np.array(sound) if sound and not is_suspect else windows
    bad = Stretch(cusums.series.take(windows), signal.cusum.known[windows], cusums.arrival)
    missing, drifted = _inputs_that_moved(warnings, key, began)
    reference = test.baseline.model.reference_on(began)
    was_watched = test.baseline.reference and reference and began >= reference.end - NEAR / 4
    standard, shown = test.set_by[at], range(max(span.began - 8, 0), span.cleared or len(path))
    figures = replace(
        standard.figures(bad, at),
        standard=standard.standard,
        evidence=tuple((cusums.start_of(w), round(path[w] / cusums.level, 3)) for w in shown),
        case_mix=_case_mix(standard, bad, at),
        is_confirmed=bool(signal.cusum.confirmed[span.began : span.fired + 1, at].any()),
        suspect_labels=is_suspect,
        missing_inputs=missing,
        drifted_inputs=drifted if drifted or was_watched else None,
        changes=changes_near(test.baseline.model, began, key, cusums.series.slices),
    )
    if span.cleared is None and path[-1] <= 0:
        figures = replace(figures, labels="suggest recovery")
    elif windows[-1] >= cusums.mature:
        figures = replace(figures, labels="some due")
    return Alert(
        rule=test.rule.name,
        slice=key,
        topic=test.topic,
        severity="page",
        state="firing" if span.cleared is None else cusums.series.ending(span.cleared, at),
        opened_window=began,
        resolved_window=None if span.cleared is None else cusums.start_of(span.cleared),
        early=signal.early,
        figures=figures,
    )


def _imitates(fault: FeedFault, test: PagingTest, starts: Sequence[date]) -> bool:
    """Lost events lower the level of risk. Lost from one arm, they tilt it, or lower recall."""
    arm = fault.figures.arm if isinstance(fault.figures, Loss) else None
    by_metric = {"recall": arm == "flagged", "calibration_slope": arm is not None}
    is_mostly_spoilt = 2 * len(fault.windows.intersection(starts)) > len(starts)
    return is_mostly_spoilt and by_metric.get(test.rule.metric or "", test.direction < 0)


def _case_mix(test: PagingTest, bad: Stretch, at: int) -> CaseMix | None:
    """On the dimension whose mix explains most of the harm."""
    reference, slices = test.baseline.history_of(at), bad.series.slices
    before = test.ratio(Stretch(reference)) if reference else None
    if before is None or (now := test.ratio(bad)) is None:
        return None
    counts = np.array([before.counts, now.counts])
    variances = np.array([before.variances, now.variances])
    inside: dict[str, list[int]] = defaultdict(list)
    for position, other in enumerate(slices):
        if position != at and slices[at].contains(other):
            inside[other.dimension].append(position)
    splits = [
        CaseMix(dimension, *split_change(counts[..., groups], variances[..., groups], now.is_share))
        for dimension, groups in inside.items()
        if len(groups) > 1 and all(ratio.counts[:, groups].any() for ratio in (before, now))
    ]
    harm = 1 if test.rule.bad == "high" else -1
    return max(splits, key=lambda split: harm * (split.between.value or 0), default=None)


def _inputs_that_moved(
    warnings: Sequence[Alert], key: Slice, began: date
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Missing, and drifted. Only what had moved by about when a page began can have caused it."""
    moved = [
        alert
        for alert in warnings
        if alert.covers(key)
        and alert.opened_window <= began + NEAR
        and (alert.resolved_window or date.max) > began
    ]
    missing, drifted = (
        {a.topic for a in moved if a.rule == rule.name} for rule in (MISSING_VALUES, DRIFT)
    )
    return tuple(sorted(missing)), tuple(sorted(drifted - missing))
