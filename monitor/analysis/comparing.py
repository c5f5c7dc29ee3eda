"""Challengers against the champion, in every slice, on the rows that both scored."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from monitor.analysis.cohort import Cohort
from monitor.analysis.measuring import ranked_slices
from monitor.analysis.rows import as_probability
from monitor.results.advice import Comparison
from monitor.sources.opening import challenger_role
from monitor.stats.measure import applicable
from monitor.stats.metrics import METRICS
from monitor.stats.paired import AtVolume, differences, paired_totals

# The metrics that a threshold moves.
OF_FLAGS = (
    "flagged", "flag_rate", "true_positives", "false_positives", "false_negatives",
    "true_negatives", "accuracy", "precision", "recall", "specificity", "npv", "f1", "f2",
    "net_benefit",
)  # fmt: skip


def scored_by_both(cohort: Cohort, challenger: str) -> Cohort:
    return cohort.take(cohort.frame[challenger_role(challenger)].notna().to_numpy())


def compare_challenger(
    both: Cohort, challenger: str, only: Collection[str] = METRICS
) -> Iterator[Comparison]:
    """Net benefit weighs a false flag by the champion's threshold for both, to be comparable."""
    champion = both.sample
    score = both.frame[challenger_role(challenger)].to_numpy()
    own = both.challengers[challenger]
    threshold = both.frame["threshold"].to_numpy() if own is None else own
    rival = replace(
        champion,
        score=score,
        flagged=score >= threshold,
        probability=as_probability(score, both.score_kind),
    )
    metrics = [metric for metric in applicable(champion) if metric.name in only]
    of_flags = [metric for metric in metrics if metric.name in OF_FLAGS]
    if np.isnan(threshold).any():  # the champion's flags were recorded, with no threshold to borrow
        metrics = [metric for metric in metrics if metric not in of_flags]

    sides = (ranked_slices(sample, both.partitions) for sample in (champion, rival))
    for (key, ours), (_, theirs) in zip(*sides, strict=True):
        first, second = paired_totals(ours), paired_totals(theirs)
        as_set = differences(first, second, metrics)
        matched = differences(first, AtVolume(second, first), of_flags)
        for found in (as_set, matched):
            for name, d in found.items():
                yield Comparison(
                    challenger, key, name, "own_threshold" if found is as_set else "equal_volume",
                    d.first, d.second, d.estimate, d.verdict, len(ours),
                )  # fmt: skip
