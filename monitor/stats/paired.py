"""Two scores of the same rows, compared. Their resamples are paired because subjects are shared."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Literal

import numpy as np

from monitor.stats.cells import quantile_bins, tie_groups, weight_classes
from monitor.stats.intervals import Bounds, Estimate, mean_weight, percentile
from monitor.stats.measure import MIN_SUBJECTS, support
from monitor.stats.metrics import Metric, Needs
from monitor.stats.ordering import run_starts
from monitor.stats.resampling import RESAMPLES, cell_weights, with_sample
from monitor.stats.sample import UNKNOWN, Bools, Floats, Sample
from monitor.stats.totals import Totals

Preference = Literal["better", "worse", "not distinguishable"]

# Like scores differ by little, so the bands that rows are resampled in must be narrow.
PAIRED_RESOLUTION = 128
_ROUNDING = 1e-12
_OUTCOMES = np.array([1, 0, UNKNOWN])


@dataclass(frozen=True)
class Difference:
    first: float | None
    second: float | None
    estimate: Estimate  # second minus first
    verdict: (
        Preference | None
    )  # on the second; None where neither way is better, or data are too few


def paired_totals(sample: Sample) -> Totals:
    return Totals(sample.ranked(), PAIRED_RESOLUTION)


def differences(
    first: Totals, second: Totals, metrics: Iterable[Metric], widening: float = 1.0
) -> dict[str, Difference]:
    """Give a `widening` above 1 where the outcomes say less than their number suggests."""

    def values(metric: Metric, totals: Totals) -> Floats:
        found = metric.values(totals)
        return found if widening == 1 else np.asarray(found[0] + (found - found[0]) * widening)

    subjects = first.sample.subject
    classes = [
        len(run_starts(np.sort(subjects[rows]))) for rows in (first.is_event, first.is_non_event)
    ]
    if first.sample.weight is not None:  # a class is worth no more than so many heavy labels
        heavy = mean_weight(first.sample.weights)
        sizes = (first.positives[0] / heavy, first.negatives[0] / heavy)
        classes = [min(count, int(size)) for count, size in zip(classes, sizes, strict=True)]
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            metric.name: _difference(metric, values(metric, first), values(metric, second), classes)
            for metric in metrics
        }


def _difference(metric: Metric, first: Floats, second: Floats, classes: list[int]) -> Difference:
    before, after = (float(v[0]) if isfinite(v[0]) else None for v in (first, second))
    if before is None or after is None:
        return Difference(before, after, Estimate(None, reason=metric.undefined), None)
    value = _settled(after - before)
    subjects = min(classes) if Needs.LABELS in metric.needs else sum(classes)
    bounds = _interval(second - first) if subjects >= MIN_SUBJECTS else None
    if bounds is None:
        estimate = Estimate(value, reason="too few cases for an interval")
        return Difference(before, after, estimate, None)
    judged = support(*classes) != "insufficient"
    verdict = _verdict(metric, first, second) if judged else None
    return Difference(before, after, Estimate(value, *bounds, "paired bootstrap"), verdict)


def _verdict(metric: Metric, first: Floats, second: Floats) -> Preference | None:
    match metric.better:
        case "higher":
            gain = second - first
        case "lower":
            gain = first - second
        case "nearer":
            assert metric.ideal is not None
            gain = np.abs(first - metric.ideal) - np.abs(second - metric.ideal)
        case None:
            return None
    bounds = _interval(gain)
    if bounds is None:
        return None
    return "better" if bounds[0] > 0 else "worse" if bounds[1] < 0 else "not distinguishable"


def _interval(values: Floats) -> Bounds | None:
    bounds, value = percentile(values[1:]), float(values[0])
    return bounds and (_settled(min(bounds[0], value)), _settled(max(bounds[1], value)))


def _settled(difference: float) -> float:
    """The same sum in another order is no difference."""
    return 0.0 if abs(difference) < _ROUNDING else difference


class AtVolume(Totals):
    """The confusion counts of a score when it raises as many flags as `other` does.

    The volume is matched again in every resample: holding the threshold still would count chance
    differences in volume as uncertainty. Rows tied at the cut share the flags that are left.
    Only metrics that are made of the confusion counts mean anything here.
    """

    def __init__(self, scores: Totals, other: Totals) -> None:
        sample = scores.sample
        rows, banded = _band_weights(sample)
        ties, weights = tie_groups(sample.score), sample.weights
        tied = np.array(
            [np.bincount(ties, weights * (sample.outcome == k)) for k in _OUTCOMES], float
        )
        resampled = _top(rows, banded, other.flags)
        sizes = np.asarray(np.bincount(ties), np.float64)
        exact = _top(sizes[:, None], tied[:, :, None], other.flags[:1])
        every = banded.sum(axis=1)
        flagged = np.clip(resampled - resampled[:, :1] + exact, 0, every)
        self._weights, self._other = np.vstack([flagged, every - flagged]), other
        # One row stands for each outcome, flagged and not.
        is_flagged = np.repeat([True, False], len(_OUTCOMES))
        nobody = np.zeros(len(is_flagged), np.uint64)
        super().__init__(Sample(is_flagged * 1.0, is_flagged, np.tile(_OUTCOMES, 2), nobody))

    def weighted(self, *masks: Bools) -> Floats:
        return np.asarray(np.array(masks, float) @ self._weights)

    def count(self, *masks: Bools) -> Floats:
        """The volume is the other's, so any count that rests on flags alone is too."""
        flags, rows = self._other.flags, self._other.rows
        return np.asarray(np.array(masks, float)[:, [0, -1]] @ np.array([flags, rows - flags]))

    @cached_property
    def false_flag_cost(self) -> Floats:
        """At the odds of the other's threshold, which is averaged if it changed on the way."""
        other = self._other
        assert other.sample.threshold is not None
        usual = np.mean(other.sample.threshold / (1 - other.sample.threshold))
        return np.asarray(self.fp * np.where(other.fp > 0, other.false_flag_cost / other.fp, usual))


def _band_weights(ranked: Sample) -> tuple[Floats, Floats]:
    """The rows by band of scores and resample, and their weight by outcome, band and resample."""
    band = tie_groups(-quantile_bins(ranked.score, PAIRED_RESOLUTION).astype(float))
    bands = int(band[-1]) + 1
    cell = (1 - ranked.outcome.astype(int)) * bands + band
    classes = 0 if ranked.weight is None else weight_classes(ranked.weight)
    kinds = int(np.max(classes)) + 1
    cell = cell * kinds + classes
    order = np.argsort(cell, kind="stable")
    filled, starts, sizes = np.unique(cell[order], return_index=True, return_counts=True)
    counted = with_sample(sizes, cell_weights(ranked.subject[order], starts))
    mean = np.add.reduceat(ranked.weights[order], starts) / sizes
    rows, weights = np.zeros((2, len(_OUTCOMES) * bands, 1 + RESAMPLES))
    for sums, values in ((rows, counted), (weights, counted * mean[:, None])):
        places, first = np.unique(filled // kinds, return_index=True)
        sums[places] = np.add.reduceat(values, first) if kinds > 1 else values
    shape = len(_OUTCOMES), bands, -1
    return rows.reshape(shape).sum(axis=0), weights.reshape(shape)


def _top(rows: Floats, weights: Floats, volume: Floats) -> Floats:
    """Of each outcome, the weight in the `volume` highest rows. Axes: outcome, score, resample."""
    above = np.cumsum(rows, axis=0) - rows
    taken = np.clip((volume - above) / np.maximum(rows, 1), 0, 1)
    return np.asarray(np.einsum("ijk,jk->ik", weights, taken))
