"""The pages for the level of risk: more events than predicted, or fewer."""

from functools import partial

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.paging_test import OUTCOME_NOISE, TOLERATED_ODDS, Baseline, PagingTest
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.estimates.early import adjusted_ratio
from monitor.alerts.estimates.pooled import Ratio, Stretch
from monitor.alerts.rules.declaration import PagingRule, Requires
from monitor.config.model import Model
from monitor.disclosure.too_few import published
from monitor.results.figures import Harm
from monitor.results.periods import SliceResult, has_care
from monitor.results.slices import Slice
from monitor.results.status import StandingGap
from monitor.stats.cusum import level_of_risk, risk_evidence, scale_odds
from monitor.stats.logistic import logit
from monitor.stats.sample import Floats

_HARMFUL = 1.5 / TOLERATED_ODDS  # times the tolerated


class RiskTest(PagingTest):
    prior_noise = OUTCOME_NOISE

    def __init__(self, rule: PagingRule, baseline: Baseline) -> None:
        super().__init__(rule, baseline)
        self.direction = self.worse = 1 if rule.bad == "high" else -1
        # Overestimated risk waits for mature windows, because a slow label feed imitates it.
        # So does any test of single scores, which go on being made while their labels are due.
        self.is_early = rule.bad == "high" and not baseline.model.counts_every_score
        shift: Floats = np.zeros(baseline.slices)
        error = shift
        if baseline.history:
            bands = baseline.history.calibrated.over_windows().over_flags()
            shift, error = level_of_risk(bands.rows, logit(bands.mean_risk), bands.events)
            shift, error = map(baseline.or_overall, (shift, error * np.sqrt(baseline.repeats)))
        self.usual = np.exp(shift)
        # Widened by one standard error, since the reference is a sample.
        error = np.sqrt(error**2 + self.reference_noise)
        furthest = np.maximum(self.direction * shift + error, np.log(TOLERATED_ODDS))
        self.tolerated = np.exp(self.direction * furthest)

    def _states(self, series: CountSeries) -> tuple[Floats, Floats]:
        """By window and slice."""
        furthest = np.maximum(self.direction * np.log(self.tolerated), self.noise.swing(series))
        tolerated = np.exp(self.direction * furthest)
        return tolerated, tolerated * _HARMFUL**self.direction

    def states(self, recent: CountSeries) -> tuple[Floats, Floats]:
        tolerated, harmful = self._states(recent)
        return tolerated[-1], harmful[-1]

    def evidence(self, series: CountSeries, arrival: Arrival | None) -> Floats:
        bands = series.calibrated
        tolerated, harmful = (odds[..., None, None] for odds in self._states(series))
        known = arrival.at_most[..., None] if arrival else 1.0
        gained = risk_evidence(bands.rows, bands.events, bands.mean_risk, tolerated, harmful, known)
        return np.asarray(gained.sum(axis=(-1, -2)))

    def evidence_if_harmed(self, recent: CountSeries) -> Floats:
        bands = recent.calibrated.over_flags().each(lambda counts: counts.mean(axis=0))
        tolerated, harmful = (odds[:, None] for odds in self.states(recent))
        events = bands.rows * scale_odds(bands.mean_risk, harmful)
        gained = risk_evidence(bands.rows, events, bands.mean_risk, tolerated, harmful)
        return np.asarray(gained.sum(axis=-1))

    def excess(self, series: CountSeries, known: Floats) -> tuple[Floats, Floats]:
        bands = series.calibrated
        due = scale_odds(bands.mean_risk, self.usual[:, None, None]) * known[..., None]
        beyond = ((bands.events - bands.rows * due) * (due > 0)).sum(axis=(-1, -2))
        return self.direction * beyond, (bands.rows * due * (1 - due)).sum(axis=(-1, -2))

    def ratio(self, stretch: Stretch) -> Ratio:
        _, events, risk, known = _sums(stretch)
        expected = risk.sum(axis=-1)
        scale = expected / np.maximum((risk * known).sum(axis=-1), 1e-12)
        observed = events.sum(axis=-1) * scale
        variances = np.array([observed * scale * stretch.repeats, np.zeros_like(scale)])
        return Ratio(np.array([observed, expected]), variances, is_share=False)

    def figures(self, bad: Stretch, at: int) -> Harm:
        rows, events, risk, known = (sums[at] for sums in _sums(bad))
        estimate = adjusted_ratio(events, rows, risk, known, bad.doubt(known, at), bad.repeats[at])
        reference = None
        if history := self.baseline.history_of(at):
            observed, expected = self.ratio(Stretch(history)).counts[:, at]
            reference = float(observed / max(expected, 1e-12))
        observed, expected = self.ratio(bad).counts[:, at]
        beyond = float(abs(observed - expected) / bad.repeats[at])
        return Harm(estimate=estimate, reference=reference, until=bad.end, events=beyond)


def _sums(stretch: Stretch) -> tuple[Floats, ...]:
    """Untreated rows, events and risk, and the share of events that are in, by slice and flag."""
    by_flag = stretch.series.calibrated.each(lambda counts: counts.sum(axis=-1))
    return *by_flag.each(stretch.total), stretch.share_known(by_flag.risk)


def _gap(rule: PagingRule, model: Model, key: Slice, result: SliceResult) -> StandingGap | None:
    metric = (
        "untreated_observed_expected" if model.predictions.intervention else "observed_expected"
    )
    ratio = published(result, metric)
    low, high = ratio.bounds
    # Scores that were rounded to 0 raise the ratio, and not the intercept.
    is_real = has_care(result) or published(result, "calibration_intercept").bounds[0] > 0
    is_off = low > TOLERATED_ODDS and is_real if rule.bad == "high" else high < 1 / TOLERATED_ODDS
    return StandingGap(rule.name, key, metric, ratio, 1.0) if is_off else None


_rule = partial(
    PagingRule,
    needs=Requires.PROBABILITY,
    metric="observed_expected",
    metric_under_care="untreated_observed_expected",
    tests=(RiskTest,),
    standing_gap=_gap,
)
LEVEL_OF_RISK = (
    _rule(
        name="risk_underestimated",
        title="Risk is underestimated",
        bad="high",
        runbook="RiskwatchRiskUnderestimated",
        concern="Underpredicts",
    ),
    _rule(
        name="risk_overestimated",
        title="Risk is overestimated",
        bad="low",
        runbook="RiskwatchRiskOverestimated",
        concern="Overpredicts",
    ),
)
