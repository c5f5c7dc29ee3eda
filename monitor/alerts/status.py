"""What the CUSUMs could detect, and what was already wrong before they began."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.cusums import Cusums
from monitor.alerts.detectors.paging_test import Baseline, PagingTest
from monitor.alerts.rules import PAGING_RULES
from monitor.alerts.rules.recall import (
    at_either_level,
    events_without_care,
    predicted_recall,
    untreated_level,
)
from monitor.config.model import Model
from monitor.disclosure.small_slices import WITHHELD, is_too_small
from monitor.disclosure.too_few import has_too_few
from monitor.results.calendar import Calendar
from monitor.results.counts import FLAGGED
from monitor.results.periods import Period, has_care
from monitor.results.slices import MISSING_GROUP, OVERALL
from monitor.results.status import RECALL_WITHOUT_CARE, Detection, NewSlice, StandingGap
from monitor.stats.intervals import Estimate, wilson
from monitor.stats.noise import with_lasting_part
from monitor.stats.sample import Floats

_TEN_YEARS = 520  # weeks
_ROWS_OF_AN_ARRIVAL = 50  # fewer may be a slip in typing


def detections(
    model: Model, cusums: Cusums, recent: CountSeries, present: CountSeries
) -> Iterator[Detection]:
    """`recent` mature windows give the volume. Only slices in the `present` windows are listed."""
    weeks_a_window = 52 / Calendar.of(model).per_year
    found: dict[tuple[int, str], Detection] = {}
    for cusum in cusums.each:
        test, gain = cusum.test, _gain_if_harmed(cusum.test, recent)
        tolerated, harmful = test.states(present)
        for at in np.flatnonzero(np.isfinite(tolerated) & present.predictions.any(axis=0)).tolist():
            weeks = None
            if gain[at] > cusums.level * weeks_a_window / _TEN_YEARS:
                weeks = ceil(cusums.level / gain[at]) * weeks_a_window
            evidence = float(cusum.path[-1, at] / cusums.level) if cusums.series else 0.0
            # A rule with two tests stands wherever the further of them does.
            other = found.get((at, test.rule.name))
            if other is None or evidence > other.evidence:
                found[at, test.rule.name] = Detection(
                    rule=test.rule.name,
                    slice=present.slices[at],
                    evidence=evidence,
                    baseline=float(tolerated[at]),
                    detects=float(harmful[at]),
                    weeks_to_detect=weeks,
                    noise=float(np.sqrt(test.noise.latest[at])),
                )
    return (found[key] for key in sorted(found, key=lambda key: key[0]))


def _gain_if_harmed(test: PagingTest, recent: CountSeries) -> Floats:
    """By slice, for each window in which it has rows at all."""
    if not recent:
        return np.zeros(len(recent.slices))
    repeats = recent.repeats.mean(axis=0)
    # A site that has just opened will fill every window from now on.
    filled = 1 - (recent.predictions > 0).argmax(axis=0) / len(recent)
    information = np.nan_to_num(test.excess(recent, np.ones_like(recent.by_flag))[1]).mean(axis=0)
    between = with_lasting_part(test.noise.latest) * information * recent.lag
    return np.asarray(test.evidence_if_harmed(recent) / (repeats * filled + between))


def with_recall_without_care(pool: Period, baseline: Baseline, mature: CountSeries) -> Period:
    """Where flags were acted on, the pool gains the recall that the model is judged by."""
    windows = replace(mature.within(pool.span), newcomers=None)
    if not (windows and any(map(has_care, pool.slices.values()))):
        return pool
    seen, every = (events_without_care(baseline, windows, n).sum(axis=0) for n in (0.0, 1.0))
    levels = untreated_level(baseline, windows)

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


def arrivals(era: ReferenceEra, baseline: Baseline) -> Iterator[NewSlice]:
    """Sites and groups that the reference lacks, until they have a history of their own."""
    if not era.reference:
        return
    seen = era.past.where(lambda window: window.start >= era.watched_from)
    rows, recall = seen.predictions, predicted_recall(baseline, seen)
    is_new = ~era.reference.predictions.any(axis=0) & (baseline.is_new | (not baseline.history))
    for at in np.flatnonzero(is_new & (rows.sum(axis=0) >= _ROWS_OF_AN_ARRIVAL)).tolist():
        key = seen.slices[at]
        if len(key.values) == 1 and key.group != MISSING_GROUP and not seen.gone[-1, at]:
            predicted = float(np.average(recall[:, at], weights=rows[:, at]))
            first = seen.windows[int((rows[:, at] > 0).argmax())].start
            yield NewSlice(key, first, predicted if np.isfinite(predicted) else None)


def standing_gaps(model: Model, reference: Period, cusums: Cusums) -> list[StandingGap]:
    """Only where the whole interval misses the target: half of all noise lies below any line."""
    gaps = [
        gap
        for key, result in reference.slices.items()
        if key in cusums.series.slices and not is_too_small(result.predictions, model.min_cell)
        for rule in PAGING_RULES.values()
        if (gap := rule.standing_gap(rule, model, key, result))
        and not _is_held_to_more(gap, cusums)
    ]
    overall = {gap.rule: gap.estimate.bounds for gap in gaps if gap.slice == OVERALL}

    def is_its_own(gap: StandingGap) -> bool:
        """A slice that is only as far off as everyone is part of the overall gap."""
        if gap.slice == OVERALL or gap.rule not in overall:
            return True
        (lowest, highest), (low, high) = overall[gap.rule], gap.estimate.bounds
        return high < lowest or low > highest

    # One that is withheld for a smaller group's sake is still named, without its figure.
    return [
        replace(gap, estimate=Estimate(None, reason=WITHHELD), caught=None)
        if gap.slice in reference.withheld
        else gap
        for gap in filter(is_its_own, gaps)
    ]


def _is_held_to_more(gap: StandingGap, cusums: Cusums) -> bool:
    """A new reference that is clearly worse than the standard before it excuses nothing."""
    at, (low, high) = cusums.series.slices.index(gap.slice), gap.estimate.bounds
    return any(
        test.set_by[at].standard != "reference"
        and (test.usual[at] < low if test.worse > 0 else test.usual[at] > high)
        and (low > gap.target if test.worse > 0 else high < gap.target)
        for test in (cusum.test for cusum in cusums.each if cusum.test.rule.name == gap.rule)
    )
