"""Scores with a known truth, and independent oracles, for tests and benchmarks of decisions."""

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm, rankdata

from monitor.stats.metrics import METRICS
from monitor.stats.paired import AtVolume, differences, paired_totals
from monitor.stats.sample import Sample
from monitor.stats.thresholds import cautious_for_recall, for_recall

SEPARATION = 1.2  # of events' scores from the others', in standard deviations: ROC-AUC 0.80
PREVALENCE = 0.1
_LOG_ODDS_AT_ZERO = np.log(PREVALENCE / (1 - PREVALENCE)) - SEPARATION**2 / 2


def two_models(rng, subjects, repeats=1, likeness=0.8, second_separation=SEPARATION):
    """Two calibrated scores, equally good by default, whose errors correlate by `likeness`.

    A subject's `repeats` rows share an outcome and most of their score.
    """
    outcome = np.repeat(rng.random(subjects) < PREVALENCE, repeats).astype(np.int8)
    personal = np.repeat(rng.normal(size=(2, subjects)), repeats, axis=1)
    one, other = np.sqrt(0.8) * personal + np.sqrt(0.2) * rng.normal(size=personal.shape)
    noise = likeness * one + np.sqrt(1 - likeness**2) * other
    return pd.DataFrame(
        {
            "patient": np.repeat(rng.integers(0, 2**62, subjects), repeats),
            "outcome": outcome,
            "score": _risk(one + SEPARATION * outcome),
            "rival": _risk(noise + second_separation * outcome),
        }
    )


def _risk(marker):
    return expit(_LOG_ODDS_AT_ZERO + SEPARATION * marker)


def true_recall(threshold):
    """Of `score` in `two_models`."""
    marker = (np.log(threshold / (1 - threshold)) - _LOG_ODDS_AT_ZERO) / SEPARATION
    return norm.sf(marker - SEPARATION)


def as_sample(frame, column="score", threshold=0.1):
    score = frame[column].to_numpy(float)
    subject = frame["patient"].to_numpy().astype(np.uint64)
    thresholds = np.full(len(score), threshold)
    outcome = frame["outcome"].to_numpy()
    return Sample(score, score >= threshold, outcome, subject, score, thresholds)


def delong(outcome, first, second):
    """ROC-AUC of the second less that of the first, and its standard error."""
    is_event = np.asarray(outcome) == 1

    def placements(score):
        score = np.asarray(score)
        rank = rankdata(score)
        of_events = (rank[is_event] - rankdata(score[is_event])) / (~is_event).sum()
        of_others = 1 - (rank[~is_event] - rankdata(score[~is_event])) / is_event.sum()
        return of_events, of_others

    gaps = [b - a for a, b in zip(placements(first), placements(second), strict=True)]
    return gaps[0].mean(), np.sqrt(sum(gap.var(ddof=1) / len(gap) for gap in gaps))


def thresholds_meeting_target(runs, subjects, repeats=1, target=0.7, seed=0):
    """The shares of runs in which the plain and the cautious threshold truly meet the target."""
    rng, met = np.random.default_rng(seed), []
    for _ in range(runs):
        sample = as_sample(two_models(rng, subjects, repeats))
        chosen = (rule(sample, target) for rule in (for_recall, cautious_for_recall))
        met.append([np.nan if t is None else true_recall(t) >= target for t in chosen])
    return np.nanmean(np.array(met, float), axis=0)


def compared(frame, names):
    """By metric, and under "equal_volume" for recall at the champion's volume."""
    first, second = (paired_totals(as_sample(frame, column)) for column in ("score", "rival"))
    found = differences(first, second, [METRICS[name] for name in names])
    matched = differences(first, AtVolume(second, first), [METRICS["recall"]])
    return found | {"equal_volume": matched["recall"]}


def called_different(runs, names, seed=0, **models):
    """By metric, the share of runs whose verdict is better or worse."""
    rng = np.random.default_rng(seed)
    verdicts = [
        {name: d.verdict for name, d in compared(two_models(rng, **models), names).items()}
        for _ in range(runs)
    ]
    return pd.DataFrame(verdicts).isin(["better", "worse"]).mean()


def miscalibrated(rng, rows, truth):
    """`truth` maps a score's log-odds to the true log-odds."""
    log_odds = rng.normal(-2.2, 0.9, rows)
    outcome = rng.random(rows) < expit(truth(log_odds))
    return pd.DataFrame({"score": expit(log_odds).round(6), "outcome": outcome.astype(int)})


TRUTHS = {
    "none": lambda x: x,
    "intercept": lambda x: x + np.log(1.6),
    "logistic": lambda x: 1.1 + 1.6 * x,
    "isotonic": lambda x: np.where(x > -2, -0.8, -3.5),
}
