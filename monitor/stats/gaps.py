"""How far a group's proportion lies from that of everyone else.

It works from published aggregates alone. Each group's own 95% interval already allows for
subjects with several rows, so its width tells how many independent rows the group is worth.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import hypot, sqrt

from scipy.special import ndtri

from monitor.stats.intervals import Z95, Estimate, wilson
from monitor.stats.measure import FEW
from monitor.stats.shares import SHARES


@dataclass(frozen=True)
class Proportion:
    hits: int
    rows: int
    width: float | None  # of its 95% interval

    @classmethod
    def of(cls, share: Estimate, rows: int) -> "Proportion":
        width = None if share.ci_low is None else share.bounds[1] - share.bounds[0]
        return cls(round((share.value or 0) * rows), rows, width)

    @property
    def share(self) -> float:
        return self.hits / self.rows

    @property
    def design_effect(self) -> float:
        """Rows for each independent row: Wilson's interval, solved for the size."""
        if not self.width:
            return 1.0
        squared = min(self.width, 0.999) ** 2
        linear = 2 * self.share * (1 - self.share) - squared
        pull = (sqrt(linear**2 + squared * (1 - squared)) - linear) / (1 - squared)
        return max(self.rows * pull / Z95**2, 1.0)


def design_effect(
    metric: str, counts: Mapping[str, float], figures: Mapping[str, Estimate]
) -> float:
    """The one that a measured interval implies."""
    rows = round(sum(counts.get(name, 0) for name in SHARES[metric][1]))
    if not rows or metric not in figures:
        return 1.0
    effect = Proportion.of(figures[metric], rows).design_effect
    # A percentile interval lacks the pull to the centre that makes Wilson's narrower.
    is_resampled = (figures[metric].method or "").endswith("bootstrap")
    return max(effect - Z95**2 / rows, 1.0) if is_resampled else effect


def gaps_from_the_rest(
    groups: Sequence[Proportion], whole: Proportion, comparisons: int
) -> list[Estimate]:
    """Each group less the rest of `whole`, which may hold rows that are in none of `groups`.

    All of `comparisons` such intervals hold together with 95% confidence (Bonferroni). Each joins
    two Wilson intervals, as in Newcombe's hybrid score method.
    """
    z = float(ndtri(1 - 0.025 / max(comparisons, 1)))
    weighted = sum(group.rows * group.design_effect for group in groups)
    listed = sum(group.rows for group in groups)
    gaps = []
    for group in groups:
        rows = whole.rows - group.rows  # Rounded counts need not add up.
        rest = Proportion(min(max(whole.hits - group.hits, 0), rows), rows, None)
        if group.width is None or min(group.rows, rest.rows) < FEW:
            gaps.append(Estimate(None, reason="not enough data"))
            continue
        # The whole's effect takes in subjects who span groups, but a large group can dilute it.
        others = (weighted - group.rows * group.design_effect) / max(listed - group.rows, 1)
        low, high = wilson(group.share, group.rows / group.design_effect, z)
        rest_low, rest_high = wilson(rest.share, rest.rows / max(others, whole.design_effect), z)
        gap = group.share - rest.share
        below = hypot(group.share - low, rest_high - rest.share)
        above = hypot(high - group.share, rest.share - rest_low)
        gaps.append(Estimate(gap, gap - below, gap + above, "newcombe"))
    return gaps


def comparisons_among(groups: int) -> int:
    """Two groups are one comparison, seen from either side."""
    return 1 if groups == 2 else groups
