"""Thresholds that meet a goal on a sample. Each is one of its scores, or None if none will do."""

from decimal import ROUND_FLOOR, Context

import numpy as np
from scipy.special import betainc

from monitor.stats.intervals import effective_size, mean_weight
from monitor.stats.sample import Floats, Sample

CONFIDENCE = 0.95


def for_recall(sample: Sample, target: float) -> float | None:
    """The highest threshold whose recall is at least `target`."""
    scores, recall = _recall_at_each_event(sample)
    return _first(scores[recall >= target])


def _recall_at_each_event(sample: Sample) -> tuple[Floats, Floats]:
    """Events' scores from the highest, and the recall of a threshold at each."""
    is_event = sample.outcome == 1
    order = np.argsort(-sample.score[is_event])
    caught = np.cumsum(sample.weights[is_event][order])
    return sample.score[is_event][order], caught / caught[-1:].clip(1e-12)


def cautious_for_recall(sample: Sample, target: float) -> float | None:
    """The highest threshold whose recall on new rows is at least `target`, with 95% confidence.

    Whatever the scores' distribution, the true recall at the k-th highest of n events' scores
    follows Beta(k, n - k + 1). Events that share a subject count for less than one each.
    With unequal weights, any event that was not seen may have been a heavy one.
    """
    plain = for_recall(sample, target)
    if plain is None:
        return None
    events = sample.take(sample.outcome == 1)
    size = effective_size((events.score >= plain).astype(float), events.subject)
    size *= min(events.weights.mean() / mean_weight(sample.weights), 1)
    scores, recall = _recall_at_each_event(sample)
    chance_of_less = betainc(recall * size, (1 - recall) * size + 1, target)
    return _first(scores[chance_of_less <= 1 - CONFIDENCE])


def within_flag_rate(sample: Sample, limit: float) -> float | None:
    """The lowest threshold that flags at most this share of rows, labelled or not."""
    scores, counts = np.unique(sample.score, return_counts=True)
    flags = np.cumsum(counts[::-1])[::-1]
    return _first(scores[flags <= limit * len(sample) * (1 + 1e-12)])


def least_costly(sample: Sample, cost_ratio: float) -> float | None:
    """A missed event costs `cost_ratio` false flags. None if flagging no one costs least."""
    scores, tie = np.unique(-sample.score, return_inverse=True)
    events, others = (
        np.cumsum(np.bincount(tie, sample.weights * (sample.outcome == k))) for k in (1, 0)
    )
    saved = cost_ratio * events - others
    return float(-scores[saved.argmax()]) if saved.max() > 0 else None


def shortened(threshold: float, scores: Floats, digits: int) -> float:
    """Rounded down to `digits` significant digits, or as many more as flag the same scores."""
    next_lower = scores[scores < threshold].max(initial=-np.inf)
    for precision in range(digits, 17):
        short = float(Context(precision, ROUND_FLOOR).create_decimal(repr(threshold)))
        if short > next_lower:
            return short
    return threshold


def _first(scores: Floats) -> float | None:
    return float(scores[0]) if len(scores) else None
