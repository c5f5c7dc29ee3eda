"""The page for the calibration slope: risks that are too extreme, or too moderate."""

from functools import partial

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.paging_test import Baseline, PagingTest
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.estimates.pooled import PooledWindows
from monitor.alerts.rules import page_words
from monitor.alerts.rules.declaration import PageWords, PagingRule, Requires, Target
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.counts import Bands
from monitor.results.figures import Harm
from monitor.results.requirements import Requirement
from monitor.results.status import StandingGap
from monitor.stats.cusum import matching_intercept, slope_evidence
from monitor.stats.intervals import Z95, Estimate
from monitor.stats.logistic import expit, fit_logistic, logit
from monitor.stats.sample import Floats
from monitor.text.words import where

TOLERATED_SLOPE = 0.85  # or its reciprocal
_HARMFUL = 0.65  # times the tolerated
_FLATTEST = 0.1  # a slice whose reference was this flat has no slope left to lose
_TARGET = Target(
    1.0,
    "ideal",
    tolerated=(TOLERATED_SLOPE, 1 / TOLERATED_SLOPE),
    harmless=(TOLERATED_SLOPE * _HARMFUL, 1 / (TOLERATED_SLOPE * _HARMFUL)),
)


class SlopeTest(PagingTest):
    def __init__(self, rule: PagingRule, baseline: Baseline, flatter: bool) -> None:
        super().__init__(rule, baseline)
        self.topic = _way(not flatter)
        self.worse = -1 if flatter else 1
        self.usual = np.ones(baseline.slices)
        error: Floats = np.zeros(baseline.slices)
        if baseline.history:
            bands = baseline.history.calibrated.over_windows().over_flags()
            slope, error = np.array([_fit(bands, at) for at in range(baseline.slices)]).T
            self.usual, error = map(
                baseline.or_overall, (slope, error * np.sqrt(self.history_repeats))
            )
        # Widened by one standard error, since the reference is a sample.
        error = np.sqrt(error**2 + self.reference_noise)
        if flatter:
            flattest = np.minimum(self.usual - error, 1) * TOLERATED_SLOPE
            self.tolerated = np.where(flattest > _FLATTEST, flattest, np.nan)
        else:
            self.tolerated = np.maximum(self.usual + error, 1) / TOLERATED_SLOPE

    @property
    def _harmful(self) -> Floats:
        return np.asarray(self.tolerated * _HARMFUL**-self.worse)

    @property
    def _slopes(self) -> Floats:
        return np.asarray(np.nan_to_num([self.tolerated, self._harmful], nan=1))

    def states(self, recent: CountSeries) -> tuple[Floats, Floats]:
        return self.tolerated, self._harmful

    def evidence(self, series: CountSeries, arrival: Arrival | None) -> Floats:
        bands = series.calibrated.over_flags()
        return slope_evidence(bands.rows, bands.events, logit(bands.mean_risk), *self._slopes)

    def evidence_if_harmed(self, recent: CountSeries) -> Floats:
        bands = recent.calibrated.over_flags().each(lambda counts: counts.mean(axis=0))
        rows, log_odds = bands.rows, logit(bands.mean_risk)
        tilted = self._slopes[1][:, None] * log_odds
        tilted += matching_intercept(rows, tilted, bands.events.sum(axis=-1))[:, None]
        gained = slope_evidence(rows, rows * expit(tilted), log_odds, *self._slopes)
        return np.asarray(gained * bands.events.any(axis=-1))

    def excess(self, series: CountSeries, known: Floats) -> tuple[Floats, Floats]:
        bands = series.calibrated.over_flags()
        rows, log_odds = bands.rows * known.any(axis=-1, keepdims=True), logit(bands.mean_risk)
        fitted = np.nan_to_num(self.usual, nan=1)[:, None] * log_odds
        risk = expit(
            fitted + matching_intercept(rows, fitted, bands.events.sum(axis=-1))[..., None]
        )
        weight = rows * risk * (1 - risk) * bands.events.any(axis=-1, keepdims=True)
        total = np.maximum(weight.sum(axis=-1, keepdims=True), 1e-12)
        centred = log_odds - (weight * log_odds).sum(axis=-1, keepdims=True) / total
        steeper = ((bands.events - rows * risk) * centred * (weight > 0)).sum(axis=-1)
        return self.worse * steeper, (weight * centred**2).sum(axis=-1)

    def figures(self, bad: PooledWindows, at: int) -> Harm:
        repeats = bad.repeats * bad.series.pooled_effect()
        slope = _slope(bad.series.calibrated.over_windows().over_flags(), at, repeats[at])
        return Harm(
            estimate=None if slope.value is None else slope,
            reference=float(self.usual[at]) if self.baseline.history_of(at) else None,
            until=bad.end,
        )


def _pooled(baseline: Baseline, series: CountSeries) -> list[Estimate]:
    bands = series.calibrated.over_windows().over_flags()
    repeats = series.mean_repeats * series.pooled_effect()
    return [_slope(bands, at, each) for at, each in enumerate(repeats)]


def _slope(bands: Bands, at: int, repeats: float) -> Estimate:
    slope, error = _fit(bands, at)
    reach = float(Z95 * error * np.sqrt(repeats))
    return Estimate(slope, slope - reach, slope + reach) if np.isfinite(slope) else Estimate(None)


def _fit(bands: Bands, at: int) -> tuple[float, float]:
    """One slice's slope and its standard error, or NaN."""
    used = bands.each(lambda counts: counts[at, bands.rows[at] > 0])
    x = logit(used.mean_risk)
    if len(x) > 1 and used.events.any():
        fit = fit_logistic(np.array([np.ones_like(x), x]), used.events, x, used.rows)
        if fit and fit[1][1, 1] > 0:
            return float(1 + fit[0][1]), float(np.sqrt(fit[1][1, 1]))
    return np.nan, np.nan


def _finding(model: Model, alert: Alert, harm: Harm) -> str:
    against = "an ideal of 1" if harm.reference is None else page_words.standard(harm)
    figure = page_words.figure(harm, "the calibration slope")
    figure = figure and f"{figure}, against {against}"
    high, low = ("overstate", "understate")[:: 1 if alert.topic == _way(False) else -1]
    opening = page_words.opening(alert, harm, "Predicted risk", alert.topic)
    return f"{opening}{figure}. High scores {high} the risk, and low scores {low} it."


def _way(is_steep: bool) -> str:
    return "too moderate" if is_steep else "too extreme"


def _miss(miss: Requirement, figure: str) -> str:
    among = "" if miss.form == miss.metric else ", among the untreated,"
    return (
        f"Predicted risks are {_way(miss.is_above)} {where(miss.slice)}: the calibration slope"
        f"{among} is {figure}, where 1 is ideal."
    )


def _gap(model: Model, gap: StandingGap) -> tuple[str, str]:
    finding = f"Predicted risks were {_way(gap.is_above)} {where(gap.slice)}"
    return finding, "the calibration slope, where 1 is ideal, was "


CALIBRATION_SLOPE = PagingRule(
    name="calibration_slope",
    fires="High and low scores have become too extreme, or too moderate.",
    title="Calibration slope is off",
    needs=Requires.PROBABILITY,
    bad="either",
    metric="calibration_slope",
    # Care for those at high risk flattens the observed slope. The tests leave treated rows out.
    metric_under_care="untreated_calibration_slope",
    use="risk estimates",
    target=lambda *_: _TARGET,
    pooled=_pooled,
    tests=(partial(SlopeTest, flatter=True), partial(SlopeTest, flatter=False)),
    imitated_by=("flagged", "unflagged"),
    says=page_words.page_saying(_finding),
    words=PageWords(_miss, _gap, "Slope is off"),
    remedy="recalibration",
    runbook="RiskwatchCalibrationSlope",
)
