"""Curves for the report, thinned so that their size does not grow with the number of rows."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from monitor.stats.intervals import effective_size, mean_weight, quantile_of_sorted, wilson
from monitor.stats.logistic import expit, fit_logistic, logit, unrounded
from monitor.stats.ordering import run_starts
from monitor.stats.sample import Bools, Floats, Ints, Sample
from monitor.stats.stays import StayTotals
from monitor.stats.totals import Totals

_POINTS = 101
_HISTOGRAM_BINS = 24
_LOG_ODDS_STEP = 1e-3  # the smooth curve is fitted to rows grouped this finely


@dataclass(frozen=True)
class OperatingPoints:
    """What flagging at each threshold would give, from the highest threshold to the lowest.

    ROC is recall against the false-positive rate, from (0, 0). Precision against recall is a
    step curve: a precision holds back to the previous point's recall.
    """

    threshold: list[float]
    recall: list[float]
    false_positive_rate: list[float]
    precision: list[float]
    flag_rate: list[float]


@dataclass(frozen=True)
class CalibrationCurve:
    """Quantile bins from the lowest risk, and a smooth curve, empty if none could be fitted."""

    predicted: list[float]
    observed: list[float]
    ci_low: list[float]
    ci_high: list[float]
    rows: list[int]
    smooth_predicted: list[float]
    smooth_observed: list[float]


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit by threshold. Treating no one is 0 throughout."""

    threshold: list[float]
    model: list[float]
    treat_all: list[float]


@dataclass(frozen=True)
class ScoreDistribution:
    """The outer bins also hold the scores beyond them."""

    edges: list[float]
    events: list[int]
    non_events: list[int]


@dataclass(frozen=True)
class WarningCurve:
    """The share of all events that were first flagged at least so many hours before."""

    hours: list[float]
    caught: list[float]


@dataclass(frozen=True)
class Curves:
    operating_points: OperatingPoints
    scores: ScoreDistribution
    calibration: CalibrationCurve | None  # None for a rank score
    decision: DecisionCurve | None
    warning: WarningCurve | None = None  # of stays with many scores


def curves(totals: Totals) -> Curves | None:
    """None unless there are events and non-events, with scores and labels in both arms."""
    has_both = totals.positives[0] and totals.negatives[0]
    if not (has_both and totals.sample.has_score) or totals.sample.unlabelled_arm is not None:
        return None
    known = slice(None) if totals.is_labelled.all() else totals.is_labelled
    labelled = totals.sample.take(known)
    points, scores = _operating_points(labelled), _score_distribution(labelled)
    if labelled.lead is not None:
        by_tenth = None if labelled.ceiling is None else _calibration_of_singles(totals.stays)
        return Curves(
            points, scores, by_tenth, None, _warning(labelled.lead[labelled.outcome == 1])
        )
    if labelled.probability is None:
        return Curves(points, scores, None, None)
    edges = [*run_starts(totals.calibration_bin[known]), len(labelled)]
    bins = [labelled.take(slice(*ends)) for ends in pairwise(edges)]
    calibration = _calibration(bins[::-1], labelled)
    return Curves(points, scores, calibration, _decision(labelled))


def _warning(leads: Floats) -> WarningCurve:
    caught = leads[np.isfinite(leads)]
    hours = np.linspace(0, np.ceil(np.quantile(caught, 0.8)) if len(caught) else 1, _POINTS)
    return WarningCurve(
        _rounded(hours), _rounded((caught >= hours[:, None]).sum(axis=1) / len(leads))
    )


def _calibration_of_singles(stays: StayTotals) -> CalibrationCurve:
    rows, events, risk = (sums[stays.tenths[0][:, 0] > 0] for sums in stays.tenths)
    observed = events / np.maximum(rows, 1)
    bounds = np.quantile(observed[:, 1:], [0.025, 0.975], axis=1)
    predicted, counts = _rounded(risk[:, 0] / rows[:, 0]), rows[:, 0].astype(int).tolist()
    return CalibrationCurve(
        predicted,
        _rounded(observed[:, 0]),
        _rounded(bounds[0]),
        _rounded(bounds[1]),
        counts,
        [],
        [],
    )


def _operating_points(ranked: Sample) -> OperatingPoints:
    ends = np.append(run_starts(ranked.score)[1:], len(ranked))
    flags, true_flags = _among_the_first(ranked, ends)
    recall = true_flags / true_flags[-1]
    false_rate = (flags - true_flags) / (flags[-1] - true_flags[-1])
    # Evenly spaced along the ROC curve, so that neither end is drawn coarsely.
    along = np.searchsorted(recall + false_rate, np.linspace(0, 2, _POINTS))
    kept = np.unique(along) if len(flags) > _POINTS else np.arange(len(flags))
    return OperatingPoints(
        ranked.score[ends[kept] - 1].tolist(),
        _rounded(recall[kept]),
        _rounded(false_rate[kept]),
        _rounded(true_flags[kept] / flags[kept]),
        _rounded(flags[kept] / flags[-1]),
    )


def _among_the_first(ranked: Sample, rows: Ints) -> tuple[Floats, Floats]:
    """The weight of so many rows from the top, and that of the events among them."""
    if ranked.weight is None:
        return rows * 1.0, np.searchsorted(np.flatnonzero(ranked.outcome), rows) * 1.0
    every, events = (np.append(0, np.cumsum(ranked.weight * each)) for each in (1, ranked.outcome))
    return every[rows], events[rows]


def _mean(sample: Sample, values: Floats | Ints) -> float:
    return float(np.average(values, weights=sample.weight))


def _independent_rows(sample: Sample) -> float:
    worth = 1.0 if sample.weight is None else sample.weight.mean() / mean_weight(sample.weight)
    return float(effective_size(sample.outcome.astype(float), sample.subject) * worth)


def _score_distribution(ranked: Sample) -> ScoreDistribution:
    low, high = (ranked.score[::-1][round(share * (len(ranked) - 1))] for share in (0.001, 0.995))
    whole_numbers = high - low <= _HISTOGRAM_BINS and np.all(ranked.score % 1 == 0)
    scores = np.clip(ranked.score, low, high)
    edges = (
        np.arange(low - 0.5, high + 1)
        if whole_numbers
        else np.histogram_bin_edges(scores, _HISTOGRAM_BINS)
    )

    def counted(rows: Bools) -> Ints:
        weights = None if ranked.weight is None else ranked.weight[rows]
        return np.asarray(np.histogram(scores[rows], edges, weights=weights)[0].round(), int)

    events, others = (counted(ranked.outcome == k) for k in (1, 0))
    return ScoreDistribution(_rounded(edges), events.tolist(), others.tolist())


def _calibration(bins: list[Sample], ranked: Sample) -> CalibrationCurve:
    observed = np.array([_mean(b, b.outcome) for b in bins])
    bounds = np.array(
        [wilson(share, _independent_rows(b)) for share, b in zip(observed, bins, strict=True)]
    )
    return CalibrationCurve(
        _rounded(np.array([_mean(b, _risk(b)) for b in bins])),
        _rounded(observed),
        _rounded(bounds[:, 0]),
        _rounded(bounds[:, 1]),
        [len(b) for b in bins],
        *_smooth_calibration(ranked),
    )


def _smooth_calibration(ranked: Sample) -> tuple[list[float], list[float]]:
    """Logistic regression on a restricted cubic spline of the score's log-odds."""
    risk = unrounded(_risk(ranked))
    log_odds = logit(risk)
    knots = np.unique(_quantiles(log_odds, 0.05, 0.35, 0.65, 0.95))
    fit = None
    if len(knots) >= 3:
        starts = run_starts(np.floor(log_odds / _LOG_ODDS_STEP))
        weights = ranked.weights
        rows, sums, events = (
            np.add.reduceat(a * weights, starts) for a in (1, log_odds, ranked.outcome)
        )
        fit = fit_logistic(_spline_terms(sums / rows, knots), events, rows=rows)
    if fit is None:
        return [], []
    low, high = _quantiles(risk, 0.005, 0.995)
    grid = np.linspace(low, high, 40)
    return _rounded(grid), _rounded(expit(fit[0] @ _spline_terms(logit(grid), knots)))


def _spline_terms(x: Floats, knots: Floats) -> Floats:
    beyond = np.maximum(x - knots[:, None], 0) ** 3
    slopes = (beyond[:-1] - beyond[-1]) / (knots[-1] - knots[:-1])[:, None]
    return np.vstack([np.ones_like(x), x, slopes[:-1] - slopes[-1]])


def _decision(ranked: Sample) -> DecisionCurve:
    risk, rows, prevalence = _risk(ranked), ranked.weights.sum(), _mean(ranked, ranked.outcome)
    highest = float(np.clip(max(*_quantiles(risk, 0.99), 2 * prevalence), 0.05, 0.95))
    thresholds = np.linspace(highest / 50, highest, 50)
    flags, true_flags = _among_the_first(ranked, np.searchsorted(-risk, -thresholds, side="right"))
    odds = thresholds / (1 - thresholds)
    return DecisionCurve(
        _rounded(thresholds),
        _rounded((true_flags - (flags - true_flags) * odds) / rows),
        _rounded(prevalence - (1 - prevalence) * odds),
    )


def _quantiles(descending: Floats, *shares: float) -> list[float]:
    return [quantile_of_sorted(descending[::-1], share) for share in shares]


def _risk(sample: Sample) -> Floats:
    assert sample.probability is not None
    return sample.probability


def _rounded(values: Floats) -> list[float]:
    return [round(value, 6) for value in values.tolist()]
