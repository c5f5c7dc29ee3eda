"""Recalibration: maps from a model's risk to a truer one. All rise strictly, so ranks are kept."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from monitor.stats.logistic import expit, fit_logistic, logit, unrounded
from monitor.stats.metrics import METRICS
from monitor.stats.sample import Floats
from monitor.stats.totals import Totals

Method = Literal["none", "intercept", "logistic", "isotonic"]

_DECIMALS = 6  # an update is rounded when fitted, so that what is printed is what was judged
_STEEPEST = 30  # odds to a higher power overflow in a database


def _log_loss(totals: Totals) -> Floats:
    surprise = np.logaddexp(0, np.where(totals.is_event, -1, 1) * totals.log_odds)
    return np.asarray(totals.labelled_sum(surprise) / totals.labelled)


# Where risks are low, this tells updates apart on fewer rows than the Brier score needs.
LOG_LOSS = replace(
    METRICS["brier"],
    name="log_loss",
    title="Log loss",
    meaning="Mean of minus the logarithm of the chance that was given to what happened.",
    formula=_log_loss,
)


@dataclass(frozen=True)
class LogOddsLine:
    intercept: float
    slope: float

    def __call__(self, risk: Floats) -> Floats:
        return expit(self.intercept + self.slope * special.logit(risk))


@dataclass(frozen=True)
class Knots:
    """Straight lines between points, from (0, 0) to (1, 1)."""

    old: tuple[float, ...]
    new: tuple[float, ...]

    def __call__(self, risk: Floats) -> Floats:
        return np.interp(risk, self.old, self.new)


Update = LogOddsLine | Knots


def fit_intercept(risk: Floats, events: Floats, weight: Floats | float = 1.0) -> Update | None:
    fit = fit_logistic(np.ones((1, len(risk))), events * weight, logit(unrounded(risk)), weight)
    return fit and LogOddsLine(round(float(fit[0][0]), _DECIMALS), 1.0)


def fit_line(risk: Floats, events: Floats, weight: Floats | float = 1.0) -> Update | None:
    """None where the best line falls, or is all but a step."""
    if risk[events == 1].min() >= risk[events == 0].max():
        return None
    design = np.stack([np.ones(len(risk)), logit(unrounded(risk))])
    fit = fit_logistic(design, events * weight, rows=weight)
    if fit is None:
        return None
    intercept, slope = (round(float(coefficient), _DECIMALS) for coefficient in fit[0])
    return LogOddsLine(intercept, slope) if 0 < slope < _STEEPEST else None


def fit_isotonic(risk: Floats, events: Floats, weight: Floats | float = 1.0) -> Update | None:
    """Through the centre of each isotonic step. Flat steps would tie scores across a threshold."""
    from scipy.optimize import isotonic_regression  # slow to load, and most runs fit nothing

    tie, weight = np.unique(risk, return_inverse=True)[1], np.broadcast_to(weight, risk.shape)
    rows = np.bincount(tie, weight)
    fitted = isotonic_regression(np.bincount(tie, events * weight) / rows, weights=rows).x
    fitted = fitted.round(_DECIMALS)[tie]
    new, step = np.unique(fitted, return_inverse=True)
    centres = (np.bincount(step, risk * weight) / np.bincount(step, weight)).round(_DECIMALS)
    old, distinct = np.unique(centres, return_index=True)
    new = new[distinct]
    inside = (old > 0) & (old < 1) & (new > 0) & (new < 1)
    if not inside.any():
        return None
    return Knots((0.0, *old[inside].tolist(), 1.0), (0.0, *new[inside].tolist(), 1.0))


# Simplest first.
FITS: dict[Method, Callable[[Floats, Floats, Floats], Update | None]] = {
    "intercept": fit_intercept,
    "logistic": fit_line,
    "isotonic": fit_isotonic,
}
