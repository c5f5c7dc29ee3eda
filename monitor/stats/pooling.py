"""One figure from the figures of several sites."""

from collections.abc import Sequence
from math import sqrt

from monitor.stats.intervals import Z95, Estimate


def pooled(parts: Sequence[tuple[Estimate, float]]) -> Estimate:
    """The weighted mean. The parts' own intervals give its variance, so repeat visits count."""
    known = [(e, weight) for e, weight in parts if e.value is not None and weight > 0]
    total = sum(weight for _, weight in known)
    if not total:
        return Estimate(None, reason="not enough data")
    value = sum((e.value or 0) * weight for e, weight in known) / total
    spreads = [
        ((e.bounds[1] - e.bounds[0]) / (2 * Z95), w) for e, w in known if e.ci_low is not None
    ]
    if not spreads:
        return Estimate(value, reason="too few cases for an interval")
    # Parts too small for an interval are taken to vary as the others do, for their weight.
    variance = sum((error * w) ** 2 for error, w in spreads) / sum(w for _, w in spreads) / total
    reach = Z95 * sqrt(variance)
    return Estimate(value, value - reach, value + reach, "pooled")
