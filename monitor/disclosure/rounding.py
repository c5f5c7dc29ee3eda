"""The one rule of a shareable report: 0 to 10 are "10 or fewer", and other counts go to fives."""

from monitor.results.too_few import FEW, NOT_ENOUGH, is_few
from monitor.stats.gaps import Proportion
from monitor.stats.intervals import Estimate, wilson

STEP = 5
_SLACK = STEP // 2  # how far a rounded count can be from the true one
# Of this many rows, the hits or the misses are over 10. So whether a rate is shown depends on its
# rows alone, and a chart cannot keep its good weeks and lose its bad ones.
FEWEST_FOR_A_RATE = 25


def rounded(count: float) -> int:
    return FEW if round(count) <= FEW else STEP * round(round(count) / STEP)


def rounded_share(share: float, rows: float) -> float | None:
    """From rounded counts. Where the hits are few, they are the rows less the misses."""
    whole, hits = rounded(rows), rounded(share * rows)
    if whole < FEWEST_FOR_A_RATE:
        return None
    return (whole - rounded(rows - round(share * rows)) if is_few(hits) else hits) / whole


def rounded_rate(rate: Estimate, rows: int) -> Estimate:
    """With Wilson's interval, widened to hold every count that rounds alike."""
    value = None if rate.value is None else rounded_share(rate.value, rows)
    if value is None:
        return Estimate(None, reason=NOT_ENOUGH)
    whole = rounded(rows)
    # In halves, since its exact value follows from the exact counts.
    effect = round(2 * Proportion.of(rate, rows).design_effect) / 2
    hits, reach = value * whole, 2 * _SLACK if value * whole <= FEW else _SLACK
    low = wilson(max(hits - reach, 0) / (whole + _SLACK), whole / effect)[0]
    high = wilson(min((hits + reach) / (whole - _SLACK), 1), whole / effect)[1]
    return Estimate(value, low, high, "wilson")


def rough(value: float) -> float:
    """To two decimals, or two significant figures if that is finer."""
    return round(value, 2) if abs(value) >= 0.1 else float(f"{value:.2g}")


def rough_estimate(estimate: Estimate, scale: float = 1.0) -> Estimate:
    """Its own reason for being absent, such as "no events", could give a count away."""
    if estimate.value is None:
        return Estimate(None, reason=NOT_ENOUGH)
    value, low, high = (
        x and rough(x * scale) for x in (estimate.value, estimate.ci_low, estimate.ci_high)
    )
    return Estimate(value, low, high, "rounded")


def in_twentieths(value: float) -> float:
    return round(20 * value) / 20
