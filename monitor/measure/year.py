"""The last twelve months as one period, added up from its windows so that no row is read again."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from monitor.config.model import Model
from monitor.measure.care import CareCounts, with_care_allowed_for
from monitor.measure.expected import risk_without_care, summed_counts
from monitor.results.counts import BAND_AXIS, CARE_AXIS, FLAGGED, MISSED, WeightSums
from monitor.results.patients import Patients, patients_of_all
from monitor.results.periods import Period, SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.stats.gaps import design_effect
from monitor.stats.intervals import Estimate
from monitor.stats.measure import NO_LABELS_IN, support
from monitor.stats.metrics import METRICS
from monitor.stats.sample import Floats
from monitor.stats.shares import COUNTS, ESTIMATED_CELLS, SHARES, share_of, weighted_share

_YEAR = timedelta(days=366)
_OF_BOTH_ARMS = ("recall", "prevalence")


def year_pool(
    model: Model, windows: Sequence[Period], pools: Sequence[Period], as_of: datetime
) -> Period | None:
    """None until it would say more than the headline pool does."""
    mature = [window for window in windows if window.status == "mature"]
    members = [window for window in mature if window.start >= mature[-1].end - _YEAR]
    if len(members) < 2 * model.trailing:
        return None
    sums: dict[Slice, Counter[str]] = defaultdict(Counter)
    patients: dict[Slice, list[Patients]] = defaultdict(list)
    for window in reversed(members):
        for key, result in window.slices.items():
            sums[key].update(result.counts)
            patients[key] += filter(None, [result.patients])
    newest, start = members[-1], members[0].start
    longest = max(pools, key=lambda pool: pool.predictions, default=None)
    sample = longest if model.predictions.subject else None
    order = [OVERALL.dimension, *model.dimensions]
    keys = sorted((k for k in sums if k.dimension in order), key=lambda k: (order.index(k[0]), k))
    may_return = bool(model.predictions.subject)
    slices = {
        key: _result(
            sums[key],
            _effects(sample, key, sums[OVERALL]),
            patients_of_all(patients[key], may_return) if patients[key] else None,
        )
        for key in keys
    }
    if any(window.counts and window.counts.weighted is not None for window in members):
        slices = _weighted(slices, members, _repeats(members))
    if risk := risk_without_care(model, windows, as_of):
        counted, counts = summed_counts(members)
        slices = with_care_allowed_for(
            slices, CareCounts(counted, counts, risk.for_slices(counted))
        )
    return Period(
        "year", start, newest.end, "mature", newest.threshold, slices,
        held_sites=tuple(sorted({site for window in members for site in window.held_sites})),
        site_thresholds=newest.site_thresholds,
    )  # fmt: skip


def _weighted(
    slices: Mapping[Slice, SliceResult], windows: Sequence[Period], repeats: float
) -> dict[Slice, SliceResult]:
    """With the rates of outcomes worked out again, from each window's weighted counts."""
    tables: dict[Slice, Floats] = {key: np.zeros((3, 2, 2)) for key in slices}
    for window in windows:
        for key, table in zip(window.watched_slices, _tables(window), strict=True):
            tables[key] += table

    def result_of(result: SliceResult, table: Floats) -> SliceResult:
        both, every, (weights, squares) = table
        weight = np.repeat((squares / weights.clip(1e-12))[[FLAGGED, MISSED]], 2) * repeats
        cells = zip(ESTIMATED_CELLS, _cells(both if both.any() else every).tolist(), strict=True)
        figures = {name: Estimate(count, method="weighted") for name, count in cells}
        figures |= {name: weighted_share(name, _cells(both), weight) for name in _OF_BOTH_ARMS}
        figures["precision"] = weighted_share("precision", _cells(every), weight)
        if every.any() and not both.any():
            bare = not every[0, FLAGGED]
            unknown = (name for name in figures if METRICS[name].of_flagged in (None, bare))
            figures |= dict.fromkeys(unknown, Estimate(None, reason=NO_LABELS_IN[bare]))
        figures = {**result.metrics, **figures}
        return replace(result, metrics={name: figures[name] for name in METRICS if name in figures})

    return {key: result_of(result, tables[key]) for key, result in slices.items()}


def _tables(window: Period) -> Floats:
    """By slice, three tables by flag: rows and events, the same with one-sided sites, and weights
    with their squares.
    """
    counts = window.counts
    assert counts
    both = counts.outcomes[:, :2].sum(axis=(CARE_AXIS, BAND_AXIS))
    every, weights = both, both[:, [0, 0]]
    if counts.one_sided is not None:
        every = both + counts.one_sided[:, :2].sum(axis=(CARE_AXIS, BAND_AXIS))
    if counts.weight_sums is not None:
        weights = np.stack(WeightSums.of(counts.weight_sums)[1:], axis=1)
    return np.stack([both, every, weights], axis=1)


def _cells(table: Floats) -> Floats:
    """In the order of `CELLS`, from rows and events by flag."""
    rows, events = table
    return np.array([events, rows - events]).T[[FLAGGED, MISSED]].ravel().clip(0)


def _repeats(windows: Sequence[Period]) -> float:
    return float(np.mean([window.counts.repeats[0] for window in windows if window.counts]))


def _effects(pool: Period | None, key: Slice, year: Mapping[str, int]) -> dict[str, float]:
    """Rows for each independent one. A longer stretch has as many more repeat visits."""
    if pool is None:
        return dict.fromkeys(SHARES, 1.0)

    def within(key: Slice, metric: str) -> float:
        result = pool.slices.get(key)
        return design_effect(metric, result.estimated, result.metrics) if result else 1.0

    longer = max(year["predictions"] / pool.predictions, 1)
    # A group's own figure is too rough to be stretched.
    return {m: max(1 + (within(OVERALL, m) - 1) * longer, within(key, m)) for m in SHARES}


def _result(
    counts: Mapping[str, int], effects: Mapping[str, float], patients: Patients | None
) -> SliceResult:
    figures = {name: Estimate(counts[name], method="exact") for name in COUNTS}
    figures |= {metric: share_of(metric, counts, effects[metric]) for metric in SHARES}
    positives = counts["true_positives"] + counts["false_negatives"]
    negatives = counts["false_positives"] + counts["true_negatives"]
    return SliceResult(
        counts["predictions"],
        positives + negatives,
        positives,
        support(positives, negatives),
        {name: figures[name] for name in METRICS if name in figures},
        patients=patients,
    )
