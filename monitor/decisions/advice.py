"""Advice for the report, from the rows of the trailing pool."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.decisions.care import CannotAllowForCare, without_care
from monitor.decisions.cohort import Cohort, model_cohort
from monitor.decisions.comparing import compare_challenger, scored_by_both
from monitor.decisions.holdout import has_enough, hold_out
from monitor.decisions.recalibrating import recalibrate_cohort, untreated
from monitor.disclosure.small_slices import is_too_small
from monitor.measure.expected import ExpectedRisk
from monitor.measure.patients import count_patients
from monitor.results.advice import Advice, Comparison, Recalibration, ThresholdProposal
from monitor.results.slices import OVERALL, Partition, Slice
from monitor.stats.intervals import spanning
from monitor.stats.measure import measure
from monitor.stats.metrics import METRICS
from monitor.stats.thresholds import for_recall, shortened
from monitor.stats.totals import Totals

_COMPARED = {"flag_rate", *(m.name for m in METRICS.values() if m.tells_models_apart)}
# With no floor the target is the reference's recall, which is not known here.
_TARGETS_WITHOUT_A_FLOOR = [step / 100 for step in range(1, 100)]


def advise(
    frame: pd.DataFrame,
    partitions: Sequence[Partition],
    model: Model,
    today: date,
    risk: ExpectedRisk | None,
) -> Advice:
    cohort = model_cohort(frame, model, today)
    assert cohort is not None
    if not model.has_score or cohort.sample.unlabelled_arm is not None:
        return Advice((), (), None)
    cohort = replace(cohort, risk=risk)
    return Advice(
        tuple(_comparisons(cohort, model.min_cell)),
        tuple(_remedies(cohort, partitions, model)),
        _recalibration(cohort),
    )


def _comparisons(cohort: Cohort, min_cell: int) -> Iterator[Comparison]:
    for challenger in cohort.challengers:
        both = scored_by_both(cohort, challenger)
        if len(both):
            # A slice may be large enough to show, while the part that a challenger scored is not.
            # The rest of its dimension would then give that part away.
            is_partial = len(both) < len(cohort)
            small = _small(both, min_cell) - _small(cohort, min_cell) if is_partial else set()
            hidden = {key.dimension for key in small}
            found = compare_challenger(both, challenger, _COMPARED)
            with suppress(CannotAllowForCare):
                yield from (one for one in found if one.slice.dimension not in hidden)


def _small(cohort: Cohort, min_cell: int) -> set[Slice]:
    return {
        key
        for part in cohort.partitions
        for key, rows in zip(part.slices, part.members(), strict=True)
        if is_too_small(count_patients(cohort.sample.take(rows)).scored, min_cell)
    }


def _remedies(
    cohort: Cohort, partitions: Sequence[Partition], model: Model
) -> Iterator[ThresholdProposal]:
    floor = model.alerts.recall_floor
    if floor is None:
        yield from _remedies_of(OVERALL, cohort, _TARGETS_WITHOUT_A_FLOOR, model.min_cell)
        return
    for part in partitions:
        for code, key in enumerate(part.slices):
            of_slice = replace(cohort.take(part.codes == code), only=(key,))
            yield from _remedies_of(key, of_slice, [floor], model.min_cell)


def _remedies_of(
    key: Slice, cohort: Cohort, targets: Sequence[float], min_cell: int
) -> Iterator[ThresholdProposal]:
    """For each target that today's threshold misses. As `riskwatch threshold` would find it."""
    sample, today = cohort.sample, cohort.flags_today
    assert today is not None and cohort.weeks
    if not has_enough(sample):
        return
    holdout = hold_out(cohort)
    if is_too_small(min(holdout.judging.sum(), holdout.choosing.sum()), min_cell):
        return
    if cohort.care and not cohort.care.risk.is_known:
        return
    samples = [each.sample for each in without_care(cohort, holdout.judging)]
    sample, rows_a_week = samples[0], len(sample) / cohort.weeks
    holdout = replace(holdout, sample=sample)
    events, judged = sample.weights * (sample.outcome == 1), holdout.judging
    now, now_if_judged = (np.average(today, weights=events * rows) for rows in (True, judged))
    samples = [each.take(judged) for each in samples]
    for target in targets:
        if now >= target:
            continue
        tried = holdout.try_out(partial(for_recall, target=target), lambda t, s: s.score >= t)
        assert tried is not None
        threshold, flags = tried
        judging = (replace(each, flagged=flags > 0) for each in samples)
        recall, *ends = (measure(Totals(s.ranked()), [METRICS["recall"]]) for s in judging)
        yield ThresholdProposal(
            key,
            target,
            shortened(threshold, sample.score, digits=2),
            spanning(recall["recall"], [end["recall"] for end in ends]),
            float(np.mean(flags)) * rows_a_week,
            float(np.mean(today[judged])) * rows_a_week,
            float(now_if_judged),
            holdout.later_from,
        )


def _recalibration(cohort: Cohort) -> Recalibration | None:
    if cohort.has_many_scores:  # too many to fit on in every run. `riskwatch recalibrate` does
        return None
    if cohort.score_kind == "rank" or not has_enough(untreated(cohort).sample):
        return None
    found = recalibrate_cohort(cohort)
    before, after = found.candidates["none"], found.candidates[found.recommended]
    ratio, slope = (
        (before.metrics[name].value, after.metrics[name].value)
        for name in ("observed_expected", "calibration_slope")
    )
    return Recalibration(found.recommended, ratio, slope, after.threshold)
