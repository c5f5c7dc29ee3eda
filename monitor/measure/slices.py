"""Every slice of a set of rows, measured."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from monitor.measure.patients import count_patients
from monitor.results.periods import SliceResult
from monitor.results.slices import Partition, Slice
from monitor.results.too_few import has_too_few
from monitor.stats.curves import curves
from monitor.stats.measure import applicable, measure, support
from monitor.stats.metrics import Metric
from monitor.stats.sample import Sample
from monitor.stats.totals import Totals


def ranked(sample: Sample, partitions: Sequence[Partition]) -> tuple[Sample, list[Partition]]:
    """Highest score first. One sort serves every slice."""
    order = sample.ranking()
    return sample.take(order), [replace(part, codes=part.codes[order]) for part in partitions]


def ranked_slices(
    sample: Sample, partitions: Sequence[Partition]
) -> Iterator[tuple[Slice, Sample]]:
    """Each slice's rows, highest score first."""
    return _slices(*ranked(sample, partitions))


def _slices(sample: Sample, partitions: Sequence[Partition]) -> Iterator[tuple[Slice, Sample]]:
    for part in partitions:
        if len(part.slices) == 1:
            yield part.slices[0], sample
        else:
            yield from zip(part.slices, map(sample.take, part.members()), strict=False)


def measure_slices(
    sample: Sample,
    partitions: Sequence[Partition],
    metrics: Sequence[Metric] | None = None,
    mature: bool = True,
    with_curves: bool = False,
) -> dict[Slice, SliceResult]:
    return measure_ranked(*ranked(sample, partitions), metrics, mature, with_curves)


def measure_ranked(
    sample: Sample,
    partitions: Sequence[Partition],
    metrics: Sequence[Metric] | None = None,
    mature: bool = True,
    with_curves: bool = False,
) -> dict[Slice, SliceResult]:
    """Of what `ranked` gives."""
    metrics = applicable(sample, labelled=mature) if metrics is None else metrics
    return {
        key: measure_slice(rows, metrics, mature, with_curves)
        for key, rows in _slices(sample, partitions)
    }


def measure_slice(
    rows: Sample, metrics: Sequence[Metric], mature: bool, with_curves: bool
) -> SliceResult:
    if rows.one_sided is not None and not rows.weights.any():
        # No other site is here for these labels to bias, so they can give their own arm's figures.
        rows = replace(rows, weight=np.ones(len(rows)))
    totals = Totals(rows)
    is_held = rows.held is not None and rows.held.all()
    estimates = measure(totals, applicable(rows, labelled=False) if is_held else metrics)
    patients = count_patients(rows, with_outcomes=mature)
    if is_held or not mature:
        return SliceResult(len(rows), None, None, None, estimates, None, patients)
    caught, false_flags, missed, spared = totals.labels[:, 0].astype(int).tolist()
    positives, negatives = caught + missed, false_flags + spared
    result = SliceResult(
        len(rows), positives + negatives, positives, support(positives, negatives), estimates,
        patients=patients,
    )  # fmt: skip
    drawn = with_curves and not has_too_few(result)
    return replace(result, curves=curves(totals)) if drawn else result
