"""The calibration intercept and slope. Every slice fits both, so each pass over rows is lean."""

import numpy as np

from monitor.stats.sample import Bools, Floats

_MAX_STEPS = 60
_LAST_STEP = 1e-5  # in log-odds. Newton's method then leaves an error of about its square


class Lines:
    """The risks that lines through a sample's log-odds give."""

    def __init__(self, log_odds: Floats) -> None:
        self.log_odds = log_odds
        self._odds_against = np.exp(-log_odds)  # most lines tried have a slope of 1, and share it

    def risk(self, intercept: float, slope: float) -> Floats:
        with np.errstate(over="ignore"):
            if slope == 1:
                against = self._odds_against * np.exp(-intercept)
            else:
                against = np.exp(self.log_odds * -slope - intercept)
        against += 1
        return np.asarray(np.reciprocal(against, out=against))


def fit_calibration(
    lines: Lines, event: Bools, with_slope: bool, weight: Floats | None = None
) -> tuple[float, float] | None:
    """Intercept and slope, or None where the likelihood has no maximum."""
    log_odds = lines.log_odds
    ends = float(log_odds.min()), float(log_odds.max())
    of_events = np.ones(np.count_nonzero(event)) if weight is None else weight[event]
    events, events_x = of_events.sum(), (log_odds[event] * of_events).sum()
    intercept, slope = 0.0, 1.0
    for _ in range(_MAX_STEPS):
        risk = lines.risk(intercept, slope)
        variance = 1 - risk
        variance *= risk
        if weight is not None:
            risk *= weight
            variance *= weight
        r, v = events - risk.sum(), variance.sum()
        with np.errstate(divide="ignore", invalid="ignore"):
            if with_slope:
                rx, vx = events_x - risk @ log_odds, variance @ log_odds
                variance *= log_odds
                vxx = variance @ log_odds
                shift, tilt = np.array([vxx * r - vx * rx, v * rx - vx * r]) / (v * vxx - vx**2)
            else:
                shift, tilt = r / v, 0.0
            longest = max(abs(shift + tilt * end) for end in ends)
        if not np.isfinite(longest):
            return None
        # Far from the maximum a full step overshoots.
        share = min(1.0, 4.0 / max(longest, 1e-12))
        intercept, slope = intercept + share * shift, slope + share * tilt
        if longest < _LAST_STEP:
            return float(intercept), float(slope)
    return None
