"""What each slice did in the reference, and so what its charts tolerate."""

from dataclasses import dataclass

import numpy as np

from monitor.alerts.ledger import Ledger
from monitor.stats.cusum import matching_intercept, scale_odds
from monitor.stats.intervals import wilson
from monitor.stats.logistic import expit, fit_logistic, logit
from monitor.stats.sample import Floats

# The charts of one slice, in the order of the chart axis of every array in this package.
RECALL, UNDER, OVER, TOO_EXTREME, TOO_MODERATE = range(5)
CHARTS = (
    ("recall_low", ""),
    ("risk_underestimated", ""),
    ("risk_overestimated", ""),
    ("calibration_slope", "too extreme"),
    ("calibration_slope", "too moderate"),
)

RISK_TOLERANCE = 1.1  # an odds ratio
SLOPE_TOLERANCE = 0.85
_HARMFUL_RECALL_ODDS = 0.524  # takes 0.70 to 0.55
_HARMFUL_RISK = 1.5 / RISK_TOLERANCE
_HARMFUL_SLOPE = 0.65
_FLATTEST_SLOPE = 0.1


@dataclass(frozen=True)
class Baseline:
    """By chart and slice: a recall, an odds ratio or a slope. NaN where there is no chart."""

    usual: Floats
    tolerated: Floats

    @property
    def harmful(self) -> Floats:
        factors = [1, _HARMFUL_RISK, 1 / _HARMFUL_RISK, _HARMFUL_SLOPE, 1 / _HARMFUL_SLOPE]
        harmful: Floats = self.tolerated * np.array(factors)[:, None]
        harmful[RECALL] = scale_odds(self.tolerated[RECALL], _HARMFUL_RECALL_ODDS)
        return harmful

    @property
    def charts(self) -> int:
        return int(np.isfinite(self.tolerated).sum())


def untreated(ledger: Ledger) -> tuple[Floats, Floats, Floats]:
    """Rows, events and mean risk by window, slice, flagged and band, where no care was given.

    Care that works prevents events, which would read as overestimated risk.
    """
    rows, events, risk = (a[:, :, :, 0] for a in (ledger.rows, ledger.events, ledger.risk))
    return rows, events, mean_risk(risk, rows)


def mean_risk(risk: Floats, rows: Floats) -> Floats:
    return np.asarray(np.clip(risk / np.maximum(rows, 1e-12), 1e-6, 1 - 1e-6))


def make_baseline(
    reference: Ledger | None, slices: int, floor: float | None, has_probability: bool
) -> Baseline:
    """One standard error is granted, because the reference is a sample too."""
    usual, error = np.ones((len(CHARTS), slices)), np.zeros((len(CHARTS), slices))
    usual[RECALL] = np.nan if floor is None else floor
    lowest_recall = usual[RECALL].copy()
    if reference:
        events = reference.events_by_flag.sum(axis=0)
        total = events.sum(axis=-1)
        weighted = (reference.repeats * reference.events_by_flag.sum(axis=-1)).sum(axis=0)
        repeats = np.maximum(weighted, 1) / np.maximum(total, 1)
        for at in range(slices):
            recall = events[at, 1] / total[at] if total[at] else np.nan
            usual[RECALL, at] = recall
            lowest_recall[at] = total[at] and wilson(recall, total[at] / repeats[at], z=1.0)[0]
        lowest_recall = np.minimum(lowest_recall, floor or 1)
        if has_probability:
            usual[UNDER:], error[UNDER:] = _calibration(reference)
            error *= np.sqrt(repeats)
        # A slice that came after the reference is held to the standard of the whole.
        new = reference.predictions.sum(axis=0) == 0
        usual[:, new], error[:, new] = usual[:, :1], error[:, :1]
        lowest_recall[new] = lowest_recall[0]

    flattest = np.minimum(usual[TOO_EXTREME] - error[TOO_EXTREME], 1) * SLOPE_TOLERANCE
    tolerated = np.array(
        [
            np.where(lowest_recall > 0, lowest_recall, np.nan),
            np.maximum(usual[UNDER] * np.exp(error[UNDER]), RISK_TOLERANCE),
            np.minimum(usual[OVER] * np.exp(-error[OVER]), 1 / RISK_TOLERANCE),
            np.where(flattest > _FLATTEST_SLOPE, flattest, np.nan),
            np.maximum(usual[TOO_MODERATE] + error[TOO_MODERATE], 1) / SLOPE_TOLERANCE,
        ]
    )
    if not has_probability:
        tolerated[UNDER:] = np.nan
    return Baseline(usual, tolerated)


def _calibration(reference: Ledger) -> tuple[Floats, Floats]:
    """The four calibration charts' values in the reference, and their standard errors."""
    rows, events, risk = (
        array[:, :, :, 0].sum(axis=(0, 2))
        for array in (reference.rows, reference.events, reference.risk)
    )
    log_odds = logit(mean_risk(risk, rows))
    shift = matching_intercept(rows, log_odds, events.sum(axis=-1))
    fitted = expit(log_odds + shift[:, None])
    information = (rows * fitted * (1 - fitted)).sum(axis=-1)
    shift_error = 1 / np.sqrt(np.where(information > 0, information, np.nan))

    slope, slope_error = np.full((2, len(rows)), np.nan)
    for at, used in enumerate(rows > 0):
        x = log_odds[at, used]
        if len(x) > 1 and events[at].any():
            fit = fit_logistic(np.array([np.ones_like(x), x]), events[at, used], x, rows[at, used])
            if fit and fit[1][1, 1] > 0:
                slope[at], slope_error[at] = 1 + fit[0][1], np.sqrt(fit[1][1, 1])
    return (
        np.array([np.exp(shift), np.exp(shift), slope, slope]),
        np.array([shift_error, shift_error, slope_error, slope_error]),
    )
