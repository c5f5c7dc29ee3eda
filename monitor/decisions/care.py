"""A cohort's outcomes as they would have been without care, for a decision to be made on.

Treated rows give up their observed outcomes. They are dealt the events to expect of them, as whole
events, so that every rule and interval that works on outcomes works on these too.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from monitor.decisions.cohort import Cohort
from monitor.errors import InputError
from monitor.ingest.rows import as_probability
from monitor.measure.counting import cells_of
from monitor.results.counts import SCORE_BANDS
from monitor.stats.intervals import mean_weight
from monitor.stats.logistic import expit, fit_logistic, logit, unrounded
from monitor.stats.measure import FEW
from monitor.stats.sample import UNKNOWN, Bools, Floats

# The powers of the untreated rows' level that treated rows are given: half way, and either end.
_LEVELS = (0.5, 0.0, 1.0)


class CannotAllowForCare(InputError):
    def __init__(self) -> None:
        super().__init__(
            "Care is recorded, and the untreated rows have too few events to tell what would have "
            "happened without it. Use more rows: a longer range of dates, or a wider slice."
        )


def without_care(cohort: Cohort, judging: Bools) -> list[Cohort]:
    """The cohort to decide on, and then the two that an interval must span. See `at_either_level`.

    Each slice gets the events that `recall_without_care` counts for it. A cohort in which no one
    was treated comes back alone.
    """
    if (care := cohort.care) is None:
        return [cohort]
    if not care.risk.is_known:
        raise CannotAllowForCare
    assert cohort.model
    rows, treated = cohort.treated, care.counts.by_care()[1]
    flagged, _, band = (place[rows] for place in cells_of(cohort.frame, cohort.model))
    expected = treated.rows * care.risk.of(treated)  # by slice, flag and band

    # A band is too coarse to choose a threshold in, so its events lean towards its higher scores.
    fitted = _fitted_risk(cohort, ["score"])
    risk = np.ones(rows.sum()) if fitted is None else fitted[rows]
    weight = cohort.sample.weights[rows]
    risk = _scaled(risk, weight, flagged * SCORE_BANDS + band, expected[0].ravel())

    # Dimensions overlap, so only the last is matched exactly. That is the one that was asked for.
    asked = {key.dimension for key in cohort.only} or {cohort.partitions[0].slices[0].dimension}
    parts = sorted(cohort.partitions, key=lambda part: part.slices[0].dimension in asked)
    found = []
    for power in _LEVELS:
        totals = expected.sum(axis=-1) * care.levels[:, np.newaxis] ** power
        for part in parts:
            first = care.slices.index(part.slices[0])
            of_part = totals[first : first + len(part.slices)]
            risk = _scaled(risk, weight, part.codes[rows] * 2 + flagged, of_part.ravel())
        found.append(_dealt(cohort, risk, [cohort.sample.score, *_strata(cohort), judging]))
    return found


def without_care_by_both(cohort: Cohort, rival: str) -> tuple[Cohort, float]:
    """For a comparison with the scores in the `rival` column, and how far to widen its intervals.

    Counting treated rows by the champion's score alone would assume that the champion is right.
    The reference has no challenger's scores, so their risk is fitted on these rows, by both.
    """
    if cohort.care is None:
        return cohort, 1.0
    if (risk := _fitted_risk(cohort, ["score", rival])) is None:
        raise CannotAllowForCare
    sample, rows = cohort.sample, cohort.treated
    weight, is_event = sample.weights * ~rows / mean_weight(sample.weights), sample.outcome == 1
    for part in reversed(cohort.partitions):  # a slice may have more events than its scores say
        seen, due = (np.bincount(part.codes, a * weight) + FEW for a in (is_event, risk))
        risk = risk * (seen / due)[part.codes]
    by_rival = cohort.frame[rival].to_numpy()
    dealt = _dealt(cohort, risk[rows], [by_rival, sample.flagged, *_strata(cohort)])
    # Dealt events only repeat what the observed ones showed, so they make nothing more certain.
    return dealt, float(np.sqrt(max((dealt.sample.outcome == 1).sum() / is_event.sum(), 1)))


def _fitted_risk(cohort: Cohort, columns: Sequence[str]) -> Floats | None:
    """Each row's risk without care, from a logistic fit on some scores. None if there is none.

    Treated rows help to show how risk rises with each score, and have an intercept of their own.
    """
    outcome, treated = cohort.sample.outcome, cohort.treated
    labelled = outcome != UNKNOWN
    scores = [_as_log_odds(cohort, column) for column in columns]
    scores = scores[:1] if np.allclose(scores[0], scores[-1]) else scores
    design = np.array([np.ones(len(cohort)), *scores])
    if ((outcome == 1) & ~treated).sum() < FEW:
        return None
    # Where care prevented every event, that intercept has no best value.
    for terms, rows in ((np.vstack([design, treated]), labelled), (design, labelled & ~treated)):
        weight = cohort.sample.weights[rows]
        if fit := fit_logistic(terms[:, rows], outcome[rows] * weight, rows=weight):
            return expit(fit[0][: len(design)] @ design)
    return None


def _as_log_odds(cohort: Cohort, column: str) -> Floats:
    """A rank has no scale of its own, so it is given that of a normal distribution."""
    scores = cohort.frame[column]
    if (probability := as_probability(scores.to_numpy(), cohort.score_kind)) is not None:
        return logit(unrounded(probability))
    return np.asarray(ndtri((scores.rank().to_numpy() - 0.5) / len(scores)))


def _scaled(risk: Floats, weight: Floats, cell: NDArray[Any], totals: Floats) -> Floats:
    """So that the rows of each cell add up to its total."""
    return np.asarray(risk * totals[cell] / np.bincount(cell, risk * weight)[cell])


def _strata(cohort: Cohort) -> list[NDArray[Any]]:
    return [part.codes for part in reversed(cohort.partitions)]


def _dealt(cohort: Cohort, risk: Floats, keys: Sequence[NDArray[Any]]) -> Cohort:
    """Give the treated rows events in step with their `risk`, and not at random.

    They are lined up by the `keys`, the last foremost, and a row has an event each time that the
    running sum of risk passes a whole number. So any run of them is within one event of its due.
    """
    rows = np.flatnonzero(cohort.treated)
    order = np.lexsort([key[rows] for key in (cohort.sample.subject, *keys)])
    outcome = cohort.sample.outcome.copy()
    outcome[rows[order]] = np.diff(np.floor(np.cumsum(risk[order].clip(0, 1)) + 0.5), prepend=0) > 0
    return replace(cohort, frame=cohort.frame.assign(outcome=outcome))
