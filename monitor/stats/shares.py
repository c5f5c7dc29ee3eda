"""The proportions that follow from a slice's counts, for when its rows are not at hand."""

from collections.abc import Mapping

from monitor.stats.gaps import Proportion
from monitor.stats.intervals import Z95, Estimate, wilson
from monitor.stats.metrics import METRICS

CELLS = ("true_positives", "false_positives", "false_negatives", "true_negatives")
COUNTS = ("predictions", "flagged", *CELLS)
# The counts that add up to each one's hits, and to the rows that they are among.
SHARES = {
    "recall": (("true_positives",), ("true_positives", "false_negatives")),
    "precision": (("true_positives",), ("true_positives", "false_positives")),
    "flag_rate": (("flagged",), ("predictions",)),
    "prevalence": (("true_positives", "false_negatives"), CELLS),
}
_CAUGHT, _FALSE, _MISSED, _SPARED = ((name,) for name in CELLS)
# Every metric that is a ratio of counts. A count that is listed twice weighs twice as much.
SHARES_OF_COUNTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    **SHARES,
    "accuracy": (_CAUGHT + _SPARED, CELLS),
    "specificity": (_SPARED, _SPARED + _FALSE),
    "npv": (_SPARED, _SPARED + _MISSED),
    "f1": (2 * _CAUGHT, 2 * _CAUGHT + _MISSED + _FALSE),
    "f2": (5 * _CAUGHT, 5 * _CAUGHT + 4 * _MISSED + _FALSE),
}


def share_of(metric: str, counts: Mapping[str, int], effect: float) -> Estimate:
    """`effect` is the number of rows for each independent one."""
    hits, rows = (sum(counts[name] for name in names) for names in SHARES[metric])
    if not rows:
        return Estimate(None, reason=METRICS[metric].undefined)
    return Estimate(hits / rows, *wilson(hits / rows, rows / effect), "wilson")


def design_effect(metric: str, counts: Mapping[str, int], figures: Mapping[str, Estimate]) -> float:
    """The one that a measured interval implies."""
    rows = sum(counts.get(name, 0) for name in SHARES[metric][1])
    if not rows or metric not in figures:
        return 1.0
    effect = Proportion.of(figures[metric], rows).design_effect
    # A percentile interval lacks the pull to the centre that makes Wilson's narrower.
    return max(effect - Z95**2 / rows, 1.0) if figures[metric].method == "bootstrap" else effect
