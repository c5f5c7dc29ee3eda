"""Curves and distributions merged until no step of them stands for 1 to 10 rows, then rounded."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.disclosure.rounding import rounded, rounded_share
from monitor.results.status import Distribution
from monitor.results.too_few import FEW
from monitor.stats.curves import CalibrationCurve, Curves, OperatingPoints, ScoreDistribution
from monitor.stats.gaps import Proportion
from monitor.stats.intervals import wilson


def _is_small(count: float) -> bool:
    return 0 < round(count) <= FEW


def _count(rows: float) -> int:
    """Of a run. Only one that is all there is can still be small, and then it is not drawn."""
    return 0 if round(rows) <= FEW else rounded(rows)


def _runs(*counts: Sequence[float]) -> list[slice]:
    """Neighbours joined, so that no run has a small total of any of the `counts`."""

    def small(run: slice) -> bool:
        return any(_is_small(sum(series[run])) for series in counts)

    runs: list[slice] = []
    for at in range(len(counts[0])):
        runs.append(slice(runs.pop().start if runs and small(runs[-1]) else at, at + 1))
    while len(runs) > 1 and small(runs[-1]):
        runs[-2:] = [slice(runs[-2].start, runs[-1].stop)]
    return runs


def coarse_curves(curves: Curves, events: int, others: int) -> Curves:
    """Scaled to so many events and non-events, or their true numbers could be read off."""
    scores, points = curves.scores, curves.operating_points
    more_events, more_others = events / sum(scores.events), others / sum(scores.non_events)
    of_events = [rows * more_events for rows in scores.events]
    of_others = [rows * more_others for rows in scores.non_events]
    bins = _runs(of_events, of_others)
    merged = ScoreDistribution(
        [scores.edges[0], *(scores.edges[run.stop] for run in bins)],
        [_count(sum(of_events[run])) for run in bins],
        [_count(sum(of_others[run])) for run in bins],
    )
    caught, false = (
        np.multiply(points.recall, events),
        np.multiply(points.false_positive_rate, others),
    )
    steps = _runs(np.diff(caught, prepend=0).tolist(), np.diff(false, prepend=0).tolist())
    ends = [run.stop - 1 for run in steps]
    hits, slips = (np.array([_count(rows[end]) for end in ends]) for rows in (caught, false))
    kept = OperatingPoints(
        threshold=[points.threshold[end] for end in ends],
        recall=(hits / hits[-1]).tolist(),
        false_positive_rate=(slips / slips[-1]).tolist(),
        precision=(hits / (hits + slips)).tolist(),
        flag_rate=((hits + slips) / (hits[-1] + slips[-1])).tolist(),
    )
    # Each step of a decision or warning curve is a few rows, and cannot be merged from the store.
    bands = curves.calibration and _bands(curves.calibration, more_events, more_others)
    return Curves(kept, merged, bands, None)


def _bands(curve: CalibrationCurve, more_events: float, more_others: float) -> CalibrationCurve:
    events = np.multiply(curve.rows, curve.observed)
    events, others = events * more_events, (curve.rows - events) * more_others
    rows = events + others
    risk = rows * curve.predicted
    runs = _runs(events.tolist(), (rows - events).tolist())
    sizes = [_count(rows[run].sum()) for run in runs]
    observed = [_count(events[run].sum()) / n for run, n in zip(runs, sizes, strict=True)]
    bounds = [
        wilson(share, n / _design_effect(curve, run))
        for run, share, n in zip(runs, observed, sizes, strict=True)
    ]
    return replace(
        curve,
        predicted=[float(risk[run].sum() / rows[run].sum()) for run in runs],
        observed=observed,
        ci_low=[low for low, _ in bounds],
        ci_high=[high for _, high in bounds],
        rows=sizes,
    )


def _design_effect(curve: CalibrationCurve, run: slice) -> float:
    bands = zip(
        curve.rows[run], curve.observed[run], curve.ci_low[run], curve.ci_high[run], strict=True
    )
    independent = sum(
        rows / Proportion(round(rows * share), rows, high - low).design_effect
        for rows, share, low, high in bands
    )
    return round(sum(curve.rows[run]) / independent, 1)


def coarse_distribution(shares: Distribution, reference_rows: int, rows: int) -> Distribution:
    runs = _runs([s * reference_rows for s in shares.reference], [s * rows for s in shares.current])
    return replace(
        shares,
        bins=[", ".join(shares.bins[run]) for run in runs],
        reference=[rounded_share(sum(shares.reference[run]), reference_rows) or 0 for run in runs],
        current=[rounded_share(sum(shares.current[run]), rows) or 0 for run in runs],
    )
