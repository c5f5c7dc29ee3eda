"""Fitting each kind of update, judging them on other rows, and recommending one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from monitor.config.model import SCORE_CEILING
from monitor.decisions.cohort import Cohort
from monitor.decisions.holdout import Holdout, hold_out
from monitor.errors import InputError
from monitor.stats.intervals import Estimate
from monitor.stats.logistic import unrounded
from monitor.stats.measure import measure
from monitor.stats.metrics import METRICS
from monitor.stats.paired import Difference, differences, paired_totals
from monitor.stats.sample import UNKNOWN, Floats, Sample
from monitor.stats.thresholds import shortened
from monitor.stats.totals import Totals
from monitor.stats.updates import FITS, LOG_LOSS, Method, Update

CALIBRATION = ("observed_expected", "calibration_slope", "ece", "brier")
# Given enough rows, any gain is significant. This share of the log loss is about what it costs to
# have the odds of a one-in-ten outcome wrong by a tenth.
_NEGLIGIBLE = 0.002
_SHOWN = [LOG_LOSS, *(METRICS[name] for name in CALIBRATION)]


@dataclass(frozen=True)
class Candidate:
    update: Update | None  # None leaves the score as it is
    metrics: Mapping[str, Estimate]
    changes: Mapping[str, Difference]  # from the score as it is
    threshold: float | None  # on the updated score, that keeps today's flags


@dataclass(frozen=True)
class Recalibrated:
    cohort: Cohort  # as it was used
    holdout: Holdout
    candidates: Mapping[Method, Candidate]  # simplest first, less any that could not be fitted
    recommended: Method


def recalibrate_cohort(cohort: Cohort) -> Recalibrated:
    cohort.require_scores("recalibrate")
    if cohort.score_kind == "rank":
        raise InputError(
            "A rank score claims no probability, so there is nothing to recalibrate. "
            "To change who is flagged, use `riskwatch threshold`."
        )
    cohort = untreated(cohort.single_scores() if cohort.has_many_scores else cohort)
    holdout = hold_out(cohort)
    judging = cohort.sample.take(holdout.judging)
    updates: dict[Method, Update | None] = {"none": None}
    totals: dict[Method, Totals] = {"none": paired_totals(judging)}
    for method in FITS:
        if tried := holdout.try_out(
            partial(_fit, method), lambda f, rows: f(unrounded(_risk(rows)))
        ):
            updates[method], risk = tried
            totals[method] = paired_totals(replace(judging, score=risk, probability=risk))
    candidates = {
        method: Candidate(
            update,
            measure(totals[method], _SHOWN),
            differences(totals["none"], totals[method], _SHOWN) if update else {},
            _same_flags(cohort, update),
        )
        for method, update in updates.items()
    }
    return Recalibrated(cohort, holdout, candidates, _simplest_not_clearly_worse(totals))


def untreated(cohort: Cohort) -> Cohort:
    """Care that works lowers the outcome rate, and an update must not learn that as lower risk."""
    if not (treated := cohort.treated).any():
        return cohort
    note = f"Outcomes left out because an intervention was recorded: {treated.sum():,}."
    frame = cohort.frame.assign(outcome=cohort.frame["outcome"].mask(treated, UNKNOWN))
    return replace(cohort, frame=frame, notes=(*cohort.notes, note))


def _fit(method: Method, sample: Sample) -> Update | None:
    labelled = sample.take(sample.outcome != UNKNOWN).ranked()
    return FITS[method](_risk(labelled), labelled.outcome.astype(float), labelled.weights)


def _risk(sample: Sample) -> Floats:
    assert sample.probability is not None
    return sample.probability


def _simplest_not_clearly_worse(totals: Mapping[Method, Totals]) -> Method:
    loss = {method: LOG_LOSS.values(each)[0] for method, each in totals.items()}

    def clearly_worse(ours: Method, theirs: Method) -> bool:
        difference = differences(totals[ours], totals[theirs], [LOG_LOSS])[LOG_LOSS.name]
        return difference.verdict == "better" and loss[theirs] < loss[ours] * (1 - _NEGLIGIBLE)

    # An update must at least have helped. The one with the lowest loss always passes.
    helpful = (method for method in totals if loss[method] <= loss["none"])
    return next(m for m in helpful if not any(clearly_worse(m, other) for other in totals))


def _same_flags(cohort: Cohort, update: Update | None) -> float | None:
    if update is None or cohort.threshold is None:
        return cohort.threshold
    ceiling = SCORE_CEILING[cohort.score_kind]
    exact = ceiling * float(update(np.array([cohort.threshold / ceiling]))[0])
    # A little lower, or a score at the threshold would hang on another program's last digit.
    return shortened(exact * (1 - 1e-12), ceiling * update(_risk(cohort.sample)), digits=6)
