"""How far each group's recall, precision or flag rate lies from everyone else's, in one period."""

from collections import defaultdict
from collections.abc import Iterable

from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.stats.gaps import Proportion, comparisons_among, gaps_from_the_rest
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS


def comparisons(keys: Iterable[Slice]) -> int:
    """How many gaps are looked at. Their intervals are widened to hold all together."""
    return sum(comparisons_among(len(groups)) for groups in _by_dimension(keys))


def group_gaps(period: Period, keys: Iterable[Slice], metric: str) -> dict[Slice, Estimate]:
    keys = list(keys)
    if (whole := _proportion(period, metric, OVERALL)) is None:
        return {}
    gaps: dict[Slice, Estimate] = {}
    for groups in _by_dimension(keys):
        parts = {key: part for key in groups if (part := _proportion(period, metric, key))}
        each = gaps_from_the_rest(list(parts.values()), whole, comparisons(keys))
        gaps |= zip(parts, each, strict=True)
    return gaps


def _by_dimension(keys: Iterable[Slice]) -> list[list[Slice]]:
    groups = defaultdict(list)
    for key in keys:
        if key != OVERALL:
            groups[key.dimension].append(key)
    return list(groups.values())


def _proportion(period: Period, metric: str, key: Slice) -> Proportion | None:
    result = period.slices.get(key)
    share = result and result.metrics.get(metric)
    if not (result and share) or share.value is None:
        return None
    has_too_few = METRICS[metric].is_outcome_rate and result.support == "insufficient"
    rows = result.rows_of(metric)
    return None if has_too_few or not rows else Proportion.of(share, rows)
