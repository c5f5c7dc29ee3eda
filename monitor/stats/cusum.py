"""Evidence that a model has moved from a tolerated state to a harmful one.

Each function gives a log-likelihood ratio of the two. Leading axes are kept.
"""

import numpy as np

from monitor.stats.logistic import expit
from monitor.stats.sample import Bools, Floats

_PLAUSIBLE = 3.7  # the fall in log-likelihood that bounds a 95% interval for a change point


def scale_odds(probability: Floats, factor: Floats | float) -> Floats:
    return np.asarray(factor * probability / (1 - probability + factor * probability))


def share_evidence(hits: Floats, misses: Floats, tolerated: Floats, harmful: Floats) -> Floats:
    return np.asarray(
        hits * np.log(harmful / tolerated) + misses * np.log((1 - harmful) / (1 - tolerated))
    )


def risk_evidence(
    rows: Floats,
    events: Floats,
    risk: Floats,
    tolerated: Floats,
    harmful: Floats,
    known: Floats | float = 1.0,
) -> Floats:
    """For each cell of like rows. The two states are odds ratios on the predicted `risk`.

    `known` is the share of events that have arrived: any other row may still become one.
    """
    before, after = scale_odds(risk, tolerated), scale_odds(risk, harmful)
    return np.asarray(
        events * np.log(after / before)
        + (rows - events) * np.log((1 - known * after) / (1 - known * before))
    )


def slope_evidence(
    rows: Floats, events: Floats, log_odds: Floats, tolerated: Floats, harmful: Floats
) -> Floats:
    """Over the cells on the last axis. Each state gets its own best intercept, so that a shift in
    the level of risk, which has tests of its own, is no evidence about the slope."""
    total = events.sum(axis=-1)

    def likelihood(slope: Floats) -> Floats:
        fitted = slope[..., None] * log_odds
        fitted = fitted + matching_intercept(rows, fitted, total)[..., None]
        return np.asarray((events * fitted - rows * np.logaddexp(0, fitted)).sum(axis=-1))

    both_outcomes = (total > 0) & (total < rows.sum(axis=-1))
    return np.where(both_outcomes, likelihood(harmful) - likelihood(tolerated), 0.0)


def matching_intercept(rows: Floats, log_odds: Floats, events: Floats) -> Floats:
    """The shift in log-odds at which the cells on the last axis expect `events` in all."""
    count = np.maximum(rows.sum(axis=-1), 1)
    events = np.clip(events, 0.5, count - 0.5)  # none or all would send the shift to infinity
    target = np.log(events / (count - events))
    shift = np.zeros(np.broadcast_shapes(target.shape, log_odds.shape[:-1]))
    for _ in range(30):
        risk = expit(log_odds + shift[..., None])
        expected = np.clip((rows * risk).sum(axis=-1), 1e-12, count - 1e-9)
        information = np.maximum((rows * risk * (1 - risk)).sum(axis=-1), 1e-12)
        # Newton's method on the log-odds of the total, which is nearly linear in the shift.
        gap = target - np.log(expected / (count - expected))
        step = np.clip(gap * expected * (1 - expected / count) / information, -3, 3)
        step = np.where(rows.any(axis=-1) & np.isfinite(step), step, 0)
        shift += step
        if np.abs(step).max(initial=0) < 1e-4:
            break
    return shift


def level_of_risk(rows: Floats, log_odds: Floats, events: Floats) -> tuple[Floats, Floats]:
    """Over the cells on the last axis: the shift in log-odds that fits, and its standard error."""
    shift = matching_intercept(rows, log_odds, events.sum(axis=-1))
    fitted = expit(log_odds + shift[..., None])
    information = (rows * fitted * (1 - fitted)).sum(axis=-1)
    return shift, 1 / np.sqrt(np.where(information > 0, information, np.nan))


def firing_level(windows_a_year: int, tests: int, false_pages_a_year: float) -> float:
    """A CUSUM in the tolerated state reaches h less than once in e**h windows."""
    return float(max(np.log(windows_a_year * tests / false_pages_a_year), 1.0))


def walk(
    evidence: Floats, information: Floats, noise: Floats, level: float, unsound: Bools | None = None
) -> Floats:
    """The running sum along the first axis, held between 0 and the firing level.

    A window's evidence is discounted by how much of its variance is `noise` between windows. That
    is taken as it was when the sum last stood at 0, so a fault cannot teach that it is noise.
    Once it has fired, an `unsound` window cannot lower it.
    """
    path = np.empty_like(evidence)
    total = held = np.zeros(evidence.shape[1:])
    is_firing = np.zeros(total.shape, bool)
    for w, gained in enumerate(evidence):
        held = np.where(total > 0, held, noise[w])
        step = gained / (1 + held * information[w])
        if unsound is not None:
            step = np.where(is_firing & unsound[w], np.maximum(step, 0), step)
        total = path[w] = np.minimum(np.maximum(total + step, 0), level)
        is_firing = (total >= level) | (is_firing & (total > 0))
    return path


def likely_starts(harm: Floats, variance: Floats) -> tuple[int, int, int]:
    """The first plausible, the likeliest and the last plausible start of a step that lasts."""
    total, spread = (np.cumsum(values[::-1])[::-1] for values in (harm, variance))
    likelihood = np.maximum(total, 0) ** 2 / (2 * np.maximum(spread, 1e-12))
    plausible = np.flatnonzero(likelihood >= likelihood.max() - _PLAUSIBLE)
    return int(plausible[0]), int(likelihood.argmax()), int(plausible[-1])
