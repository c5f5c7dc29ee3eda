"""Two scores of the same rows, compared. Their resamples are paired because subjects are shared."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Literal

import numpy as np

from monitor.stats.cells import quantile_bins, tie_groups, weight_classes
from monitor.stats.intervals import (
    Z95,
    Bounds,
    Estimate,
    mean_weight,
    percentile,
    poisson_limits,
    widened,
)
from monitor.stats.measure import HEAVY, MIN_SUBJECTS, support
from monitor.stats.metrics import Metric, Needs
from monitor.stats.ordering import run_starts
from monitor.stats.resampling import RESAMPLES, cell_weights, with_sample
from monitor.stats.sample import UNKNOWN, Bools, Floats, Sample
from monitor.stats.shares import SHARES_OF_COUNTS, coefficients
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
    weights = first.sample.weight
    heavy = 0.0 if weights is None else mean_weight(first.sample.weights)
    if weights is not None and heavy >= HEAVY:
        # Either score may gain where labels are sparse, and only the events seen there can show it.
        classes[0] = min(classes[0], int((weights[first.is_event] >= HEAVY).sum()))
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            metric.name: _difference(
                metric,
                values(metric, first),
                values(metric, second),
                classes,
                _unseen(metric, first, heavy) if heavy >= HEAVY else 0.0,
            )
            for metric in metrics
        }


def _unseen(metric: Metric, totals: Totals, weight: float) -> float:
    """How far heavy events could move a figure of flags, were there some and none was sampled.

    Two scores flag few rows differently, and a resample cannot show events that have no label.
    """
    if not (metric.is_weighted and metric.moves_with_threshold):
        return 0.0
    events = weight * poisson_limits(np.zeros(1))[1, 0]
    if metric.name not in SHARES_OF_COUNTS:
        return float(events if metric.unit == "count" else events / totals.labelled[0])
    hits, rows = coefficients(metric.name)
    cells = np.array([totals.tp[0], totals.fp[0], totals.fn[0], totals.tn[0]])
    caught = cells + events * np.array([1, -1, -1, 1])
    return float(abs(hits @ caught / (rows @ caught) - hits @ cells / (rows @ cells)))


def _difference(
    metric: Metric, first: Floats, second: Floats, classes: list[int], unseen: float
) -> Difference:
    before, after = (float(v[0]) if isfinite(v[0]) else None for v in (first, second))
    if before is None or after is None:
        return Difference(before, after, Estimate(None, reason=metric.undefined), None)
    value = _settled(after - before)
    subjects = min(classes) if Needs.LABELS in metric.needs else sum(classes)
    bounds = _interval(second - first, unseen) if subjects >= MIN_SUBJECTS else None
    if bounds is None:
        estimate = Estimate(value, reason="too few cases for an interval")
        return Difference(before, after, estimate, None)
    judged = support(*classes) != "insufficient"
    verdict = _verdict(metric, first, second, unseen) if judged else None
    return Difference(before, after, Estimate(value, *bounds, "paired bootstrap"), verdict)


def _verdict(metric: Metric, first: Floats, second: Floats, unseen: float) -> Preference | None:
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
    bounds = _interval(gain, unseen)
    if bounds is None:
        return None
    return "better" if bounds[0] > 0 else "worse" if bounds[1] < 0 else "not distinguishable"


def _interval(values: Floats, unseen: float) -> Bounds | None:
    bounds, value = percentile(values[1:]), float(values[0])
    if bounds and unseen:
        return widened(value, *bounds, unseen / Z95)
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
