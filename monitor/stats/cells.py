"""A ranked sample cut into cells of like rows, which are resampled in place of the rows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.stats.ordering import run_sizes, run_starts
from monitor.stats.resampling import RESAMPLES, cell_weights, with_sample
from monitor.stats.sample import UNKNOWN, Bools, Floats, Ints, Sample

RESOLUTION = 32
CALIBRATION_BINS = 10
# Rows of a cell are resampled at their mean weight. With this many classes of weight to a doubling,
# that loses about 1% of the variance.
_WEIGHT_CLASSES = 2


class Cells:
    """Rows in one cell share a band of scores and a kind. See `_kinds`."""

    def __init__(self, ranked: Sample, resolution: int = RESOLUTION) -> None:
        band, kind = _score_bands(ranked, resolution), _kinds(ranked)
        bands, kinds = int(band[-1]) + 1, int(kind.max()) + 1
        # Outcome comes first, so that each outcome's cells are adjacent and in order of score.
        small = np.min_scalar_type(3 * bands * kinds)  # up to 16 bits sort in linear time
        key = (ranked.outcome + 1).astype(small) * bands + band.astype(small)
        key = key * kinds + kind.astype(small)
        self._order = np.argsort(key, kind="stable")
        self._starts = run_starts(key.take(self._order))
        self.first_row: Ints = self._order[self._starts]
        self._sizes = run_sizes(self._starts, len(ranked)).astype(float)
        self._weights = cell_weights(ranked.subject.take(self._order), self._starts)
        self._outcome = ranked.outcome[self.first_row]
        self._subjects, self._row_weight = ranked.subject, ranked.weight

        present, first_cell = np.unique(kind[self.first_row], return_index=True)
        self._row_of_kind = self.first_row[first_cell]
        self._rows_by_kind = np.array([np.packbits(kind == each) for each in present])
        self._weights_by_kind = self.weigh(kind[self.first_row] == present[:, None])
        self._counted: dict[bytes, Floats] = {}

    def count(self, *masks: Bools) -> Floats:
        """Rows in each mask, in the sample (column 0) and in every resample."""
        return np.array([self._count(mask) for mask in masks])

    def weighted(self, *masks: Bools) -> Floats:
        """As `count`, with each row counted at its weight."""
        if (weight := self._row_weight) is None:
            return self.count(*masks)
        sums = np.zeros((len(masks), 1 + RESAMPLES))
        for total, mask in zip(sums, masks, strict=True):
            for rows in (mask & alike for alike in self._alike_in_weight):
                if rows.any():
                    total += self._count(rows) * weight[rows].mean()
        return sums

    @cached_property
    def _alike_in_weight(self) -> list[Bools]:
        assert self._row_weight is not None
        classes = weight_classes(self._row_weight)
        return [classes == each for each in range(classes.max() + 1)]

    def _count(self, mask: Bools) -> Floats:
        bits = np.packbits(mask).tobytes()
        if bits not in self._counted:  # many metrics share their rows
            self._counted[bits] = self._resampled(mask, bits)
        return self._counted[bits]

    def _resampled(self, mask: Bools, bits: bytes) -> Floats:
        kinds = mask[self._row_of_kind]
        if np.bitwise_or.reduce(self._rows_by_kind[kinds]).tobytes() == bits:
            return np.asarray(kinds @ self._weights_by_kind)
        # The mask splits a kind, so its own rows are resampled.
        return with_sample(mask.sum(), cell_weights(self._subjects[mask], np.zeros(1, int))[0])

    def weigh(self, by_cell: Floats | Bools) -> Floats:
        """Sum over rows of their cell's value, in the sample (column 0) and in every resample."""
        return with_sample(by_cell @ self._sizes, by_cell.astype(np.float32) @ self._weights)

    def mean(self, values: Floats) -> Floats:
        """Of a per-row array, in each cell."""
        sums = np.add.reduceat(values.take(self._order), self._starts, dtype=float)
        return np.asarray(sums / self._sizes)

    def total(self, *values: Floats) -> Floats:
        """Sum of each per-row array in the sample (column 0, exact) and in every resample."""
        return self.weigh(np.array([self.mean(each) for each in values]))

    def of_outcome(self, outcome: int) -> "OutcomeCells":
        first, last = np.searchsorted(self._outcome, (outcome, outcome + 1))
        edges = np.append(self._starts, len(self._order))
        rows = self._order[edges[first] : edges[last]]
        sizes, weights = self._sizes[first:last], self._weights[first:last]
        starts = edges[first:last] - edges[first]
        if self._row_weight is None:
            return OutcomeCells(sizes, weights, rows, starts, 1)
        mean = self.mean(self._row_weight)[first:last]
        weights = weights * mean[:, None].astype(np.float32)
        return OutcomeCells(sizes * mean, weights, rows, starts, self._row_weight[rows])


class OutcomeCells(NamedTuple):
    """The cells of one outcome, from the highest scores."""

    sizes: Floats  # with each row at its weight
    weights: Floats  # cells by resamples
    rows: Ints  # cell by cell
    starts: Ints  # of each cell, among those rows
    row_weights: Floats | int

    def resampled_places(self, *places: Floats) -> Floats:
        """How much resampled weight lies above each place, which counts rows down the cells."""
        above = np.cumsum(self.sizes) - self.sizes
        # The sets of places differ only where scores tie.
        distinct, which = np.unique(places, return_inverse=True)
        # The share of each cell that lies above each place: all, none, or a part of its own band.
        shares = ((distinct[:, None] - above) / self.sizes).clip(0, 1).astype(np.float32)
        return np.asarray(shares @ self.weights).take(which, axis=0)

    def mean(self, values: Floats | Ints) -> Floats:
        """In each cell, of values that are in the order of `rows`."""
        return np.asarray(np.add.reduceat(values * self.row_weights, self.starts) / self.sizes)

    def total(self, by_resample: Floats) -> Floats:
        """In each resample, of a value that each cell has in it."""
        return np.asarray(np.einsum("ij,ij->j", self.weights, by_resample), float)


def tie_groups(descending: Floats) -> Ints:
    """Number the runs of equal scores from 0."""
    return np.cumsum(np.diff(descending, prepend=descending[:1]) != 0)


def quantile_bins(
    descending: Floats, bins: int = CALIBRATION_BINS, weight: Floats | None = None
) -> Ints:
    """Bins of about equal size, numbered from the highest score. Equal scores share a bin."""
    return _numbered(_quantile_starts(descending, bins, weight), len(descending))


def _quantile_starts(descending: Floats, bins: int, weight: Floats | None) -> Ints:
    """The first row of each bin after the first. One that ties have emptied repeats the next's."""
    if not len(descending):
        return np.zeros(0, int)
    if weight is None:
        last_before = (np.arange(1, bins) * len(descending) - 1) // bins
    else:
        so_far = np.cumsum(weight)
        last_before = np.searchsorted(so_far * bins, np.arange(1, bins) * so_far[-1] * (1 - 1e-12))
    return np.searchsorted(-descending, -descending[last_before], side="right")


def _numbered(starts: Ints, rows: int) -> Ints:
    """For each row, how many of the sorted `starts` it has reached."""
    edges = np.concatenate([[0], starts, [rows]])
    return np.repeat(np.arange(len(starts) + 1, dtype=np.int16), edges[1:] - edges[:-1])


def _kinds(sample: Sample) -> Ints:
    """A number for each mix of outcome, flag, override, care and class of weight."""
    kind = (sample.outcome.astype(np.int8) + 1) * 2 + sample.flagged
    if sample.overridden is not None:
        kind = kind * 3 + (sample.overridden.astype(np.int8) + 1) * sample.flagged
    if sample.treated is not None:
        kind = kind * 2 + sample.treated
    if sample.weight is not None:
        classes = weight_classes(sample.weight)
        kind = kind.astype(int) * (classes.max() + 1) + classes
    return np.asarray(kind)


def weight_classes(weight: Floats) -> Ints:
    """Numbered from 0. A weight of 0 is a row with no outcome, which its kind already says."""
    steps = np.round(np.log2(np.where(weight > 0, weight, 1)) * _WEIGHT_CLASSES)
    return np.unique(steps, return_inverse=True)[1]


def _score_bands(ranked: Sample, resolution: int) -> Ints:
    """Bands are narrow where events lie, and narrowest at the top, where precision moves most."""
    score, rising = ranked.score, -ranked.score
    events = score[ranked.outcome == 1]
    if len(events) > resolution:
        events = events[(np.linspace(0, 1, resolution) ** 2 * (len(events) - 1)).astype(int)]
    is_labelled = ranked.outcome != UNKNOWN
    labelled, weight = score[is_labelled], ranked.weight
    weight = None if weight is None else weight[is_labelled]
    tenths = _quantile_starts(labelled, CALIBRATION_BINS, weight)
    tops = [
        labelled[tenths[tenths < len(labelled)]],
        score[:: max(len(score) // 4, 1)],
        # Long tails get bands too, or the mean score would vary too little between resamples.
        np.linspace(score[0], score[-1], 9),
    ]
    if resolution > RESOLUTION:
        tops += [events, score[:: max(len(score) // resolution, 1)]]
    after_events = np.searchsorted(rising, -events, side="right")
    starts = np.unique(np.append(after_events, np.searchsorted(rising, -np.concatenate(tops))))
    return _numbered(starts[(starts > 0) & (starts < len(score))], len(score))
