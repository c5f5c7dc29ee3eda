"""From a sample to every metric that applies to it, each with the interval that suits it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from math import isfinite
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from monitor.stats.intervals import (
    Bounds,
    Estimate,
    effective_size,
    mean_weight,
    newcombe,
    percentile,
    poisson_over_normal,
    wilson,
)
from monitor.stats.metrics import METRICS, Metric, Needs
from monitor.stats.ordering import run_sizes, run_starts
from monitor.stats.sample import Bools, Floats, Sample
from monitor.stats.shares import CELLS, SHARES_OF_COUNTS, weighted_share
from monitor.stats.totals import Totals

Support = Literal["insufficient", "low", "ok"]

MIN_SUBJECTS = 5  # below this no interval is given
FEW = 10  # successes or failures under which the bootstrap fails for a proportion
MODEST = 30  # events under which it fails for a ranking metric
_TOO_FEW = "too few cases for an interval"
HEAVY = 2  # the weight from which a few labels can sway a figure that has many others
NO_LABELS = "no labelled predictions"
NO_LABELS_IN = {True: "no flag has a label", False: "no unflagged prediction has a label"}


def support(positives: int, negatives: int) -> Support:
    scarcer = min(positives, negatives)
    return "insufficient" if scarcer < FEW else "low" if scarcer < MODEST else "ok"


def has_subjects(fewest: int, subjects: NDArray[np.uint64], rows: Bools) -> bool:
    """Whether these rows are of at least so many subjects."""
    return len(run_starts(np.sort(subjects[rows]))) >= fewest


def applicable(sample: Sample, labelled: bool = True) -> list[Metric]:
    """The metrics that can exist for a sample. `labelled` is false while labels are still due."""
    has = {
        Needs.LABELS: labelled,
        Needs.FLAGS: True,
        Needs.SCORE: sample.has_score,
        Needs.WEIGHTS: sample.weight is not None,
        Needs.SAMPLING: sample.is_sampled and labelled,
        Needs.FOLLOW_UP: sample.lost is not None and labelled,
        Needs.PROBABILITY: sample.probability is not None or sample.ceiling is not None,
        Needs.STAYS: sample.scores is not None,
        Needs.THRESHOLD: sample.threshold is not None,
        Needs.OVERRIDES: sample.overridden is not None,
        Needs.CARE: sample.treated is not None,
        Needs.LABEL_TIMES: sample.label_delay is not None,
    }
    of_samples = (metric for metric in METRICS.values() if metric.formula)
    return [metric for metric in of_samples if all(has[need] for need in metric.needs)]


def measure(totals: Totals, metrics: Iterable[Metric]) -> dict[str, Estimate]:
    intervals = _Intervals(totals)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {metric.name: _estimate(metric, totals, intervals) for metric in metrics}


def _estimate(metric: Metric, totals: Totals, intervals: "_Intervals") -> Estimate:
    if metric.is_outcome_rate and not totals.labelled[0]:
        return Estimate(None, reason=NO_LABELS)
    if totals.sample.weight is None or not metric.is_weighted:
        return _with_interval(metric, totals, intervals)
    if (arm := intervals.unlabelled_arm) is not None and metric.of_flagged in (None, arm):
        return Estimate(None, reason=NO_LABELS_IN[arm])
    found = _with_interval(metric, totals, intervals)
    if found.value is None:
        return found
    has_interval = found.ci_low is not None
    method = (found.method or "").removeprefix("weighted_")
    return replace(found, method=f"weighted_{method}" if has_interval else "weighted")


def _with_interval(metric: Metric, totals: Totals, intervals: "_Intervals") -> Estimate:
    values = metric.values(totals)
    value = float(values[0])
    if not isfinite(value):
        return Estimate(None, reason=metric.undefined)
    if metric.interval == "none":
        return Estimate(value, method="exact")
    bounds, method = intervals.around(metric, values)
    if bounds is None:
        return Estimate(value, reason=_TOO_FEW)
    return Estimate(value, min(bounds[0], value), max(bounds[1], value), method)


class _Intervals:
    """Chooses between the bootstrap and the closed forms. Sizes are of subjects, not rows."""

    def __init__(self, totals: Totals) -> None:
        self._totals = totals
        self._subjects = totals.sample.subject
        self.unlabelled_arm = totals.sample.unlabelled_arm

    def around(self, metric: Metric, values: Floats) -> tuple[Bounds | None, str]:
        totals = self._totals
        weight = totals.sample.weight if metric.is_weighted else None
        if weight is not None and (found := self._of_few_heavy_labels(metric, values)):
            return found
        if metric.rows is not None:
            return self._proportion(*metric.rows(totals), values, weight)
        if Needs.LABELS not in metric.needs:
            enough = self._at_least(FEW, np.ones(len(self._subjects), bool))
            return (percentile(values[1:]) if enough else None), "bootstrap"
        if metric.interval == "oe" and not self._both_classes(FEW):
            bounds, method = self._proportion(totals.is_event, totals.is_labelled, None, weight)
            mean_risk = float(totals.risks.expected[0] / totals.labelled[0])
            if totals.sample.scores is not None:  # each event has many scores in its horizon
                if not totals.risks.positives[0]:
                    return None, ""
                mean_risk *= totals.positives[0] / totals.risks.positives[0]
            return bounds and (bounds[0] / mean_risk, bounds[1] / mean_risk), method
        if not self._both_classes(MIN_SUBJECTS):
            return None, ""
        if metric.interval == "auc" and not self._both_classes(MODEST):
            return newcombe(float(values[0]), *self._ranking_sizes), "newcombe"
        if metric.interval == "average_precision" and not self._at_least(MODEST, totals.is_event):
            return wilson(float(values[0]), self._ranking_sizes[0]), "wilson"
        if metric.interval == "ece":
            # Noise only ever adds to this error, so its percentiles miss the truth. The error of
            # the estimate is at most the noise in the bins, and that can be resampled.
            gaps = totals.risks.calibration_gaps
            noise = percentile(np.abs(gaps[:, 1:] - gaps[:, :1]).sum(axis=0), 0.90)
            value = float(values[0])
            return noise and (max(value - noise[1], 0.0), min(value + noise[1], 1.0)), "bootstrap"
        return percentile(values[1:]), "bootstrap"

    def _of_few_heavy_labels(
        self, metric: Metric, values: Floats
    ) -> tuple[Bounds | None, str] | None:
        """None where no figure rests on a few heavy labels, so that the usual choice holds.

        Under an audit, 250 events that were caught may stand beside 7 that were missed, each for
        20. A resample of those 7 covers too little, however many the others are.
        """
        totals, value, (cells, weights) = self._totals, float(values[0]), self._cells_and_weights
        name = "f1" if metric.beta else metric.name
        used = SHARES_OF_COUNTS[name][1] if name in SHARES_OF_COUNTS else CELLS
        used = CELLS[:2] if metric.of_flagged and used == CELLS else used
        is_heavy = np.isin(CELLS, used) & (weights >= HEAVY)
        fewest = (cells[is_heavy] / weights[is_heavy]).min(initial=MODEST)
        if fewest >= MODEST or not self._at_least(MIN_SUBJECTS, totals.is_labelled):
            return None
        if name in SHARES_OF_COUNTS:
            share = weighted_share(name, cells, weights * self._repeats, metric.beta)
            return share.bounds, "poisson"
        if metric.interval == "oe" and totals.positives[0]:
            rate = weighted_share("prevalence", cells, weights * self._repeats)
            low, high = (value * bound / (rate.value or 1) for bound in rate.bounds)
            return (low, high), "poisson"
        if metric.rows is not None:
            hits, among = metric.rows(totals)
            return self._proportion(
                hits, among, None, totals.sample.weight, weights[is_heavy].max()
            )
        sizes = [n[0] / weights.max() / self._repeats for n in (totals.positives, totals.negatives)]
        if metric.interval == "auc" and min(sizes) >= 1:
            return newcombe(value, *sizes), "newcombe"
        if metric.interval == "average_precision":
            return wilson(value, sizes[0]), "wilson"
        if metric.interval == "ece":
            return (None, "") if fewest < MIN_SUBJECTS else None
        if (
            fewest < 1
            or not self._both_classes(MIN_SUBJECTS)
            or not (found := percentile(values[1:]))
        ):
            return None, ""
        # Both ways, since the bootstrap does not say which way more heavy labels would take it.
        reach = max(value - found[0], found[1] - value) * poisson_over_normal(fewest)
        least, most = (0, 1) if metric.unit == "ratio" else (-np.inf, np.inf)
        return (max(value - reach, least), min(value + reach, most)), "bootstrap"

    @cached_property
    def _cells_and_weights(self) -> tuple[Floats, Floats]:
        """In the order of `CELLS`. Each has its arm's mean weight, or 0 if that has no labels."""
        totals = self._totals
        arms = (totals.is_labelled & (totals.sample.flagged == arm) for arm in (True, False))
        weights = [mean_weight(totals.sample.weights[rows]) * rows.any() for rows in arms]
        cells = [cell[0] for cell in (totals.tp, totals.fp, totals.fn, totals.tn)]
        return np.array(cells), np.repeat(weights, 2)

    @cached_property
    def _repeats(self) -> float:
        """Labelled rows for each independent one."""
        known = self._totals.is_labelled
        size = effective_size(self._totals.is_event[known].astype(float), self._subjects[known])
        return float(known.sum() / size)

    def _worth(self, rows: Bools, weight: Floats | None, heaviest: float = 0.0) -> float:
        """What unequal weights leave of the size of these rows, as a share."""
        if weight is None:
            return 1.0
        return float(weight[rows].mean() / max(mean_weight(weight[rows]), heaviest))

    def _proportion(
        self,
        hits: Bools,
        among: Bools,
        values: Floats | None,
        weight: Floats | None,
        heaviest: float = 0.0,
    ) -> tuple[Bounds | None, str]:
        plenty = self._at_least(FEW, hits & among) and self._at_least(FEW, ~hits & among)
        # A subject with several rows can be among both the successes and the failures.
        plenty = plenty and self._at_least(2 * FEW, among)
        if plenty and values is not None:
            return percentile(values[1:]), "bootstrap"
        if not self._at_least(MIN_SUBJECTS, among):
            return None, ""
        counted = hits[among].astype(float)
        size = effective_size(counted, self._subjects[among], cautious=True)
        share = float(np.average(counted, weights=None if weight is None else weight[among]))
        return wilson(share, size * self._worth(among, weight, heaviest)), "wilson"

    def _at_least(self, subjects: int, rows: Bools) -> bool:
        if np.count_nonzero(rows) > (subjects - 1) * self._most_rows_of_one:
            return True  # fewer subjects could not have so many rows
        return has_subjects(subjects, self._subjects, rows)

    @cached_property
    def _most_rows_of_one(self) -> int:
        starts = run_starts(np.sort(self._subjects))
        return int(run_sizes(starts, len(self._subjects)).max(initial=0))

    def _both_classes(self, subjects: int) -> bool:
        return self._scarcer_class >= subjects

    @cached_property
    def _scarcer_class(self) -> int:
        classes = self._totals.is_event, self._totals.is_non_event
        levels = (MODEST, FEW, MIN_SUBJECTS)
        return next((n for n in levels if all(self._at_least(n, rows) for rows in classes)), 0)

    @cached_property
    def _ranking_sizes(self) -> tuple[float, float]:
        """Effective numbers of events and non-events, judged by where their scores rank."""
        rank = np.searchsorted(-self._totals.sample.score, -self._totals.sample.score).astype(float)
        events, others = self._totals.is_event, self._totals.is_non_event
        weight = self._totals.sample.weight
        return (
            effective_size(rank[events], self._subjects[events]) * self._worth(events, weight),
            effective_size(rank[others], self._subjects[others]) * self._worth(others, weight),
        )
