"""Challengers against the champion, in every slice, on the rows that both scored."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from monitor.decisions.care import without_care_by_both
from monitor.decisions.cohort import Cohort
from monitor.errors import InputError
from monitor.ingest.rows import as_probability
from monitor.measure.slices import measure_slices, ranked_slices
from monitor.results.advice import At, Comparison
from monitor.results.periods import SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.sources.opening import challenger_role
from monitor.stats.measure import applicable
from monitor.stats.metrics import METRICS
from monitor.stats.paired import AtVolume, Difference, differences, paired_totals
from monitor.stats.shares import CELLS


def scored_by_both(cohort: Cohort, challenger: str) -> Cohort:
    return cohort.take(cohort.frame[challenger_role(challenger)].notna().to_numpy())


def compare_challenger(
    both: Cohort, challenger: str, only: Collection[str] = METRICS
) -> Iterator[Comparison]:
    """Net benefit weighs a false flag by the champion's threshold for both, to be comparable."""
    both, widening = without_care_by_both(both, challenger_role(challenger))
    champion = both.sample
    score = both.frame[challenger_role(challenger)].to_numpy()
    own = both.challengers[challenger]
    threshold = both.frame["threshold"].to_numpy() if own is None else own
    rival = replace(
        champion,
        score=score,
        flagged=score >= threshold,
        probability=None
        if champion.probability is None
        else as_probability(score, both.score_kind),
    )
    metrics = [metric for metric in applicable(champion) if metric.name in only]
    if champion.weight is not None:  # how many labels each score's flags have is the audit's doing
        metrics = [m for m in metrics if not (m.of_label_feed or m.name in CELLS)]
    of_flags = [metric for metric in metrics if metric.moves_with_threshold]
    if np.isnan(threshold).any():  # the champion's flags were recorded, with no threshold to borrow
        metrics = [metric for metric in metrics if metric not in of_flags]

    flags = int(champion.flagged.sum())
    shared = np.sort(score)[-flags] if flags else np.inf  # which gives it as many flags in all
    samples = champion, rival, replace(rival, flagged=score >= shared)
    recall = [metric for metric in of_flags if metric.name == "recall"]
    sides = (ranked_slices(sample, both.partitions) for sample in samples)
    for (key, ours), (_, theirs), (_, in_use) in zip(*sides, strict=True):
        first, second = paired_totals(ours), paired_totals(theirs)
        found: dict[At, dict[str, Difference]] = {
            "own_threshold": differences(first, second, metrics, widening),
            "equal_volume": differences(first, AtVolume(second, first), of_flags, widening),
        }
        if key != OVERALL:
            found["shared_threshold"] = differences(first, paired_totals(in_use), recall, widening)
        for at, by_metric in found.items():
            for name, d in by_metric.items():
                yield Comparison(
                    challenger, key, name, at, d.first, d.second, d.estimate, d.verdict, len(ours)
                )


@dataclass(frozen=True)
class ChallengerResult:
    challenger: str
    sizes: Mapping[Slice, SliceResult]  # of the rows that both scored
    comparisons: tuple[Comparison, ...]
    notes: tuple[str, ...]


def compare_challengers(cohort: Cohort) -> list[ChallengerResult]:
    cohort.require_scores("compare a challenger with")
    cohort.require_labels_in_both_arms()
    if not cohort.challengers:
        raise InputError(
            "Name the challenger's column with --challenger"
            + (', or add "challengers" to the model\'s config.' if cohort.model else ".")
        )
    if cohort.flags_today is None:
        raise InputError("Give the champion's threshold with --threshold.")
    return [_challenger_result(cohort, name) for name in cohort.challengers]


def _challenger_result(cohort: Cohort, name: str) -> ChallengerResult:
    both = scored_by_both(cohort, name)
    if not len(both):
        raise InputError(f'The challenger "{name}" has no score in any of these rows.')
    unscored = len(cohort) - len(both)
    note = f'Rows left out because "{name}" did not score them: {unscored:,} of {len(cohort):,}.'
    return ChallengerResult(
        name,
        measure_slices(both.sample, both.partitions, metrics=()),
        tuple(compare_challenger(both, name)),
        (note,) if unscored else (),
    )
