"""From a CUSUM that has fired to a page: how bad, since when, and what else moved."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.cusums import Cusums, Signal
from monitor.alerts.detectors.paging_test import PagingTest
from monitor.alerts.estimates.pooled import PooledWindows
from monitor.alerts.incidents.changes import changes_near
from monitor.alerts.incidents.placing import NEAR, Evidence
from monitor.alerts.incidents.symptoms import Symptom
from monitor.alerts.rules.inputs import inputs_that_moved
from monitor.results.alerts import Alert
from monitor.results.calendar import Calendar
from monitor.results.figures import CaseMix, Harm, Loss
from monitor.results.slices import Slice
from monitor.results.soundness import FeedFault
from monitor.stats.case_mix import split_change
from monitor.stats.intervals import Z95
from monitor.stats.sample import Ints

_WINDOWS_BEFORE = 8  # that the chart of a page's evidence shows before the page began


def pages_of(
    signals: Sequence[Signal],
    cusums: Cusums,
    warnings: Sequence[Alert],
    faults: Sequence[FeedFault],
) -> list[Symptom]:
    series, calendar = cusums.series, Calendar.of(cusums.baseline.model)
    pages = []
    for signal in signals:
        test, span = signal.cusum.test, signal.span
        alert = Alert(
            test.rule.name, series.slices[signal.at], test.topic, "page", "firing",
            series.start_of(span.began), early=signal.early,
            figures=_figures(signal, cusums, warnings, faults),
        )  # fmt: skip
        if signal.accepted_on:
            alert = alert.ended("accepted", signal.accepted_on)
        elif span.cleared is not None:
            has_gone = series.gone[span.cleared, signal.at]
            alert = alert.ended(
                "unwatched" if has_gone else "resolved", series.start_of(span.cleared)
            )
        evidence = _evidence(signal, series)
        pages.append(
            Symptom.of(
                alert, calendar, onset=signal.onset, evidence=evidence, is_failure=True,
                direction=test.direction, may_be_lost_labels=alert.is_suspect,
            )
        )  # fmt: skip
    return [replace(page, evidence_until=_second_fault(page, pages)) for page in pages]


def _evidence(signal: Signal, series: CountSeries) -> Evidence:
    """Every slice gets the same allowance for noise, so that the parts add up to the whole."""
    harm, information, variance = signal.excess
    has_rows = information > 0
    allowance = np.median(variance[has_rows] / information[has_rows]) if has_rows.any() else 1.0
    adds_up = bool(signal.cusum.test.direction)  # a slope is no sum of its parts' slopes
    return Evidence(series.slices, series.starts, harm, information * allowance, adds_up)


def _second_fault(page: Symptom, pages: Sequence[Symptom]) -> date:
    """When another fault began in the page's slice. The harm after that is not this page's."""
    later = (
        other.dates.start
        for other in pages
        if other.slice == page.slice and other.alert.state == "firing"
        if other.dates.start > page.dates.start and not other.agrees_with(page)
    )
    return min(later, default=date.max)


def _figures(
    signal: Signal, cusums: Cusums, warnings: Sequence[Alert], faults: Sequence[FeedFault]
) -> Harm:
    cusum, at, span, series = signal.cusum, signal.at, signal.span, cusums.series
    key, began, path = series.slices[at], series.start_of(span.began), cusum.path[:, at]
    model, standard = cusums.baseline.model, cusum.test.set_by[at]
    windows, is_suspect = _bad_windows(signal, cusums, faults)
    bad = PooledWindows(series.take(windows), cusum.known[windows], cusums.arrival)
    missing, drifted, parted = inputs_that_moved(warnings, key, began)
    reference = model.reference_on(began)
    was_watched = cusum.test.baseline.reference and reference and began >= reference.end - NEAR / 4
    shown = range(max(span.began - _WINDOWS_BEFORE, 0), span.cleared or len(path))
    harm = replace(
        standard.figures(bad, at),
        standard=standard.standard,
        evidence=tuple((series.start_of(w), round(path[w] / cusums.level, 3)) for w in shown),
        case_mix=_case_mix(standard, bad, at),
        scores_moved=cusums.move_behind(signal),
        suspect_labels=is_suspect,
        is_weighted=bool((bad.series.weight[:, at] > 1).any()),
        missing_inputs=missing,
        drifted_inputs=drifted if drifted or was_watched else None,
        parted_inputs=parted,
        changes=changes_near(model, began, key, series.slices),
        spares=_spared(signal, cusums, windows),
    )
    if windows[-1] >= cusums.mature:
        harm = replace(harm, labels="some due", is_projected=True)
        if complete := series.take(windows[windows < cusums.mature]):
            harm = replace(
                harm, events_counted=standard.figures(PooledWindows(complete), at).events
            )
    if span.cleared is None and path[-1] <= 0:
        harm = replace(harm, labels="suggest recovery")
    return harm


def _bad_windows(signal: Signal, cusums: Cusums, faults: Sequence[FeedFault]) -> tuple[Ints, bool]:
    """The windows that a page's figures are of, and whether lost labels could have raised it."""
    test, span, series = signal.cusum.test, signal.span, cusums.series
    end = span.cleared or (None if test.is_early else cusums.mature)
    # The windows after the evidence last peaked are of recovery, and are left out.
    rising = signal.cusum.path[span.began : end, signal.at]
    windows = span.began + np.arange(np.flatnonzero(rising >= rising.max())[-1] + 1)
    starts = [series.start_of(w) for w in windows]
    losses = [f for f in faults if f.effect == "suspect" and f.touches(series.slices[signal.at])]
    is_suspect = any(
        2 * len(loss.windows.intersection(starts)) > len(starts)
        and ((isinstance(loss.figures, Loss) and loss.figures.arm) or "both")
        in test.rule.imitated_by
        for loss in losses
    )
    # Lost labels that did not raise a page could only flatter its figures.
    is_sound = np.array([not any(day in loss.windows for loss in losses) for day in starts])
    return windows[is_sound] if is_sound.any() and not is_suspect else windows, is_suspect


def _spared(signal: Signal, cusums: Cusums, windows: Ints) -> tuple[Slice, ...]:
    """The parts of the page's slice whose own figures, in the same windows, rule its fault out.

    Such a part is clearly better than the whole, and nearer to its usual state than to the whole's.
    """
    series, at = cusums.series, signal.at
    harm, information, variance = (a[windows].sum(axis=0) + 1e-9 for a in signal.excess)
    shift, error = harm / information, np.sqrt(variance) / information
    is_spared = (shift + Z95 * error < shift[at]) & (shift < shift[at] / 2)
    is_spared |= ~series.predictions[windows].any(axis=0)
    inside = (key for key, spared in zip(series.slices, is_spared, strict=True) if spared)
    return tuple(filter(series.slices[at].contains, inside))


def _case_mix(test: PagingTest, bad: PooledWindows, at: int) -> CaseMix | None:
    """Split the change by the dimension whose shifting mix explains most of the harm."""
    reference, slices = test.baseline.history_of(at), bad.series.slices
    before = test.ratio(PooledWindows(reference)) if reference else None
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
