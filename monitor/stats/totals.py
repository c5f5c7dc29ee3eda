"""The sums that metrics are made of, in the sample and in every resample at once."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from monitor.stats.calibration import Lines, fit_calibration
from monitor.stats.cells import CALIBRATION_BINS, RESOLUTION, Cells, quantile_bins
from monitor.stats.logistic import logit, unrounded
from monitor.stats.resampling import with_sample
from monitor.stats.sample import UNKNOWN, Bools, Floats, Ints, Sample
from monitor.stats.stays import StayTotals


class Totals:
    """Every array holds the exact value at index 0, then one value for each resample.

    Whatever rests on outcomes has each labelled row at its weight. `rows`, `flags` and `count` are
    of the rows themselves.
    """

    def __init__(self, ranked: Sample, resolution: int = RESOLUTION) -> None:
        self.sample = ranked
        if ranked.weight is not None:  # a label that stands for no one is in no figure
            ranked = replace(ranked, outcome=np.where(ranked.weight > 0, ranked.outcome, UNKNOWN))
        self.cells = Cells(ranked, resolution)
        self.is_event: Bools = ranked.outcome == 1
        self.is_non_event: Bools = ranked.outcome == 0
        self.is_labelled: Bools = ranked.outcome != UNKNOWN

        flagged = ranked.flagged
        self.rows, self.flags = self.count(np.ones_like(flagged), flagged)
        self.tp, self.fp, self.fn, self.tn = self.weighted(*_cells_of(ranked))
        self.positives = self.tp + self.fn
        self.negatives = self.fp + self.tn
        self.labelled = self.positives + self.negatives

    @cached_property
    def labels(self) -> Floats:
        """The labels that there are, in the order of `tp`, `fp`, `fn` and `tn`."""
        if self.sample.weight is None:
            return np.array([self.tp, self.fp, self.fn, self.tn])
        return self.count(*_cells_of(self.sample))

    @cached_property
    def stays(self) -> StayTotals:
        return StayTotals(self.sample)

    @property
    def risks(self) -> "Totals | StayTotals":
        """What calibration is of. The highest of a stay's many scores is no probability."""
        return self if self.sample.scores is None else self.stays

    @cached_property
    def untreated(self) -> "Totals":
        """The same rows, with the outcomes of those that had an intervention left out."""
        sample = self.sample
        assert sample.treated is not None
        return Totals(replace(sample, outcome=np.where(sample.treated, UNKNOWN, sample.outcome)))

    def observed_expected(self, rows: Bools) -> Floats:
        seen = self.weighted(self.is_event & rows)[0]
        return np.asarray(seen / self.labelled_sum(self.probability * rows))

    def count(self, *masks: Bools) -> Floats:
        return self.cells.count(*masks)

    def weighted(self, *masks: Bools) -> Floats:
        return self.count(*masks) if self.sample.weight is None else self.cells.weighted(*masks)

    def labelled_sum(self, values: Floats) -> Floats:
        return self._weigh_labelled(self.cells.mean(self._at_weight(values)))

    def _at_weight(self, values: Floats) -> Floats:
        return values if self.sample.weight is None else values * self.sample.weight

    def weight_of(self, rows: Bools) -> Floats | None:
        return None if self.sample.weight is None else self.sample.weight[rows]

    def _weight_above(self, rows: Bools, cuts: Floats, side: Literal["left", "right"]) -> Floats:
        """Of these rows, over each of some negated scores. The right side takes in ties."""
        places, weight = np.searchsorted(-self.sample.score[rows], cuts, side), self.weight_of(rows)
        return np.asarray(places if weight is None else np.append(0, np.cumsum(weight))[places])

    def _weigh_labelled(self, by_cell: Floats) -> Floats:
        return self.cells.weigh(by_cell * self.is_labelled[self.cells.first_row])

    @property
    def probability(self) -> Floats:
        assert self.sample.probability is not None
        return self.sample.probability

    @cached_property
    def log_odds(self) -> Floats:
        return logit(unrounded(self.probability))

    @cached_property
    def expected(self) -> Floats:
        return self.labelled_sum(self.probability)

    @cached_property
    def brier(self) -> Floats:
        squared_error = self.labelled_sum(np.square(self.probability - self.is_event))
        return np.asarray(squared_error / self.labelled)

    @cached_property
    def false_flag_cost(self) -> Floats:
        """False flags, each weighed by the odds of the threshold that it was raised at."""
        assert self.sample.threshold is not None
        false_flags = self.is_non_event & self.sample.flagged
        odds = self.sample.threshold / (1 - self.sample.threshold)
        return self.labelled_sum(np.where(false_flags, odds, 0.0))

    @cached_property
    def ranking(self) -> tuple[Floats, Floats]:
        """ROC-AUC and average precision."""
        score = self.sample.score
        of_events, of_others = self.cells.of_outcome(1), self.cells.of_outcome(0)
        cuts = -score[of_events.rows]
        # With the threshold at each event's score:
        true_flags = self._weight_above(self.is_event, cuts, "right")
        false_flags = self._weight_above(self.is_non_event, cuts, "right")
        # A tie is half a pair.
        outranked_by = (self._weight_above(self.is_non_event, cuts, "left") + false_flags) / 2
        exact_precision = (true_flags / (true_flags + false_flags) * of_events.row_weights).sum()

        true, false, outranked = map(of_events.mean, (true_flags, false_flags, outranked_by))
        (true_now,) = of_events.resampled_places(true)
        flags_now, outranked_now = of_others.resampled_places(false, outranked)
        flags_now += true_now
        true_now /= np.maximum(flags_now, 1e-9, out=flags_now)
        precision = with_sample(true / (true + false) @ of_events.sizes, of_events.total(true_now))
        # A cell's mean precision is not quite the precision at its mean place.
        average_precision = (
            _from_sample(precision / self.positives) + exact_precision / self.positives[0]
        )
        exactly = (outranked_by * of_events.row_weights).sum()
        wrong_pairs = with_sample(exactly, of_events.total(outranked_now))
        auc = 1 - wrong_pairs / (self.positives * self.negatives)
        return np.clip(auc, 0, 1), np.clip(average_precision, 0, 1)

    @cached_property
    def calibration_intercept(self) -> Floats:
        if (fit := self._fit(with_slope=False)) is None:
            return np.full(len(self.rows), np.nan)
        gradient, information = self._derivatives(fit, powers=1)
        return np.asarray(fit[0] + _from_sample(gradient / information))

    @cached_property
    def calibration_slope(self) -> Floats:
        log_odds = self.log_odds
        events, others = log_odds[self.is_event], log_odds[self.is_non_event]
        overlap = len(events) and len(others) and events[-1] < others[0] and others[-1] < events[0]
        if not overlap or (fit := self._fit(with_slope=True)) is None:
            return np.full(len(self.rows), np.nan)
        # One Newton step from the sample's fit stands in for a refit of each resample.
        r, v, rx, vx, _, vxx = self._derivatives(fit, powers=3)
        return np.asarray(fit[1] + _from_sample((v * rx - vx * r) / (v * vxx - vx**2)))

    def _fit(self, with_slope: bool) -> tuple[float, float] | None:
        if not (self.positives[0] and self.negatives[0]):
            return None
        return fit_calibration(*self._labelled_rows, with_slope, self.weight_of(self.is_labelled))

    @cached_property
    def _labelled_rows(self) -> tuple[Lines, Bools]:
        known = self.is_labelled
        if known.all():
            return self._lines, self.is_event
        return Lines(self.log_odds[known]), self.is_event[known]

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.log_odds)

    def _derivatives(self, fit: tuple[float, float], powers: int) -> Floats:
        """Sums of the residual and of the variance, times each power of the log-odds from 0."""
        variance = self._lines.risk(*fit)
        residual = self.is_event - variance
        variance *= 1 - variance
        residual, variance, means = self._at_weight(residual), self._at_weight(variance), []
        for _ in range(powers):
            means += [self.cells.mean(residual), self.cells.mean(variance)]
            residual *= self.log_odds
            variance *= self.log_odds
        return self._weigh_labelled(np.array(means))

    @cached_property
    def calibration_bin(self) -> Ints:
        """Each row's tenth of the labelled scores, from the highest; -1 where unlabelled."""
        bins = np.full(len(self.sample), -1, np.int8)
        known = self.is_labelled
        bins[known] = quantile_bins(self.sample.score[known], weight=self.weight_of(known))
        return bins

    @cached_property
    def calibration_gaps(self) -> Floats:
        """Observed less expected events in each bin, as a share of all labelled rows."""
        cells = self.cells
        in_bin = self.calibration_bin[cells.first_row] == np.arange(CALIBRATION_BINS)[:, None]
        mean_gap = cells.mean(self._at_weight(self.is_event - self.probability))
        return np.asarray(cells.weigh(in_bin * mean_gap) / self.labelled)


def _cells_of(sample: Sample) -> tuple[Bools, ...]:
    event, other, flagged = sample.outcome == 1, sample.outcome == 0, sample.flagged
    return event & flagged, other & flagged, event & ~flagged, other & ~flagged


def _from_sample(values: Floats) -> Floats:
    return np.asarray(values - values[0])
