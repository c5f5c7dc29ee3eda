"""The pages for the level of risk: more events than predicted, or fewer."""

from functools import partial

import numpy as np

from monitor.alerts.counts.noise import OUTCOME_NOISE
from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.detectors.paging_test import TOLERATED_ODDS, Baseline, PagingTest
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.estimates.early import adjusted_ratio
from monitor.alerts.estimates.pooled import PooledWindows, Ratio
from monitor.alerts.rules import page_words
from monitor.alerts.rules.declaration import PageWords, PagingRule, Requires, Target
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.counts import FLAGGED, Bands
from monitor.results.figures import Harm
from monitor.results.periods import SliceResult, has_care
from monitor.results.requirements import Requirement
from monitor.results.status import Detection, StandingGap
from monitor.stats.cusum import level_of_risk, risk_evidence, scale_odds
from monitor.stats.intervals import Estimate
from monitor.stats.logistic import logit
from monitor.stats.sample import Floats
from monitor.text.words import one, percent, plural, sentences, where

_HARMFUL = 1.5 / TOLERATED_ODDS  # times the tolerated, so that odds of 1.5 are harmful
_HARMLESS_RATIOS = (0.7, 1.4)  # of events, at those odds and a risk of about a tenth


class RiskTest(PagingTest):
    prior_noise = OUTCOME_NOISE
    follows_event_rate = 0.5  # it follows in full, and its own noise allows for about half of that

    def __init__(self, rule: PagingRule, baseline: Baseline) -> None:
        super().__init__(rule, baseline)
        self.direction = self.worse = 1 if rule.bad == "high" else -1
        # Overestimated risk waits for mature windows, because a slow label feed imitates it.
        # So does any test of single scores, which go on being made while their labels are due.
        self.is_early = rule.bad == "high" and not baseline.model.counts_every_score
        shift: Floats = np.zeros(baseline.slices)
        error = shift
        if baseline.history:
            bands = self._bands(baseline.history).over_windows().over_flags()
            shift, error = level_of_risk(bands.rows, logit(bands.mean_risk), bands.events)
            shift, error = map(baseline.or_overall, (shift, error * np.sqrt(self.history_repeats)))
        self.usual = np.exp(shift)
        # Widened by one standard error, since the reference is a sample.
        error = np.sqrt(error**2 + self.reference_noise)
        furthest = np.maximum(self.direction * shift + error, self._least_tolerated(error))
        self.tolerated = np.exp(self.direction * furthest)

    def _bands(self, series: CountSeries) -> Bands:
        """The rows that are judged, with the risk that was predicted for them."""
        return series.calibrated

    def flagged_share(self, series: CountSeries) -> Floats:
        return _flagged_share(self._bands(series))

    def _least_tolerated(self, error: Floats) -> float:
        """In log-odds. `error` is the standard error of each slice's usual level."""
        return float(np.log(TOLERATED_ODDS))

    def _states(self, series: CountSeries) -> tuple[Floats, Floats]:
        """By window and slice."""
        furthest = np.maximum(self.direction * np.log(self.tolerated), self.noise.swing(series))
        tolerated = np.exp(self.direction * furthest)
        return tolerated, tolerated * _HARMFUL**self.direction

    def states(self, recent: CountSeries) -> tuple[Floats, Floats]:
        tolerated, harmful = self._states(recent)
        return tolerated[-1], harmful[-1]

    def evidence(self, series: CountSeries, arrival: Arrival | None) -> Floats:
        bands = self._bands(series)
        tolerated, harmful = (odds[..., None, None] for odds in self._states(series))
        known = arrival.at_most[..., None] if arrival else 1.0
        gained = risk_evidence(bands.rows, bands.events, bands.mean_risk, tolerated, harmful, known)
        return np.asarray(gained.sum(axis=(-1, -2)))

    def evidence_if_harmed(self, recent: CountSeries) -> Floats:
        bands = self._bands(recent).over_flags().each(lambda counts: counts.mean(axis=0))
        tolerated, harmful = (odds[:, None] for odds in self.states(recent))
        events = bands.rows * scale_odds(bands.mean_risk, harmful)
        gained = risk_evidence(bands.rows, events, bands.mean_risk, tolerated, harmful)
        return np.asarray(gained.sum(axis=-1))

    def excess(self, series: CountSeries, known: Floats) -> tuple[Floats, Floats]:
        bands = self._bands(series)
        due = scale_odds(bands.mean_risk, self.usual[:, None, None]) * known[..., None]
        beyond = ((bands.events - bands.rows * due) * (due > 0)).sum(axis=(-1, -2))
        return self.direction * beyond, (bands.rows * due * (1 - due)).sum(axis=(-1, -2))

    def ratio(self, stretch: PooledWindows) -> Ratio:
        _, events, risk, known = self._sums(stretch)
        expected = risk.sum(axis=-1)
        scale = expected / np.maximum((risk * known).sum(axis=-1), 1e-12)
        observed = events.sum(axis=-1) * scale
        repeats = stretch.repeats * self.weights_effect(stretch.series)
        variances = np.array([observed * scale * repeats, np.zeros_like(scale)])
        return Ratio(np.array([observed, expected]), variances, is_share=False)

    def figures(self, bad: PooledWindows, at: int) -> Harm:
        rows, events, risk, known = (sums[at] for sums in self._sums(bad))
        worth = bad.repeats[at] * _effect_on_figure(bad.series, self._bands(bad.series))[at]
        estimate = adjusted_ratio(events, rows, risk, known, bad.doubt(known, at), worth)
        reference = None
        if history := self.baseline.history_of(at):
            observed, expected = self.ratio(PooledWindows(history)).counts[:, at]
            reference = float(observed / max(expected, 1e-12))
        observed, expected = self.ratio(bad).counts[:, at]
        beyond = float(self.direction * (observed - expected) / bad.repeats[at])
        return Harm(estimate=estimate, reference=reference, until=bad.end, events=beyond)

    def _sums(self, stretch: PooledWindows) -> tuple[Floats, ...]:
        """Rows, events and risk, and the share of events that are in, by slice and flag."""
        by_flag = self._bands(stretch.series).each(lambda counts: counts.sum(axis=-1))
        return *by_flag.each(stretch.total), stretch.share_known(by_flag.risk)


def _flagged_share(bands: Bands) -> Floats:
    """By slice, of the variance in the number of events.

    It goes by what was predicted, since the few events of a sampled arm may by chance be none.
    """
    variance = (bands.rows * bands.mean_risk * (1 - bands.mean_risk)).sum(axis=(0, -1))
    share = variance[:, FLAGGED] / variance.sum(axis=-1).clip(1e-12)
    # By chance, too, a small slice may have no label at all in that arm.
    return np.asarray(np.where(variance.all(axis=-1), share, share[WHOLE]))


def _effect_on_figure(series: CountSeries, bands: Bands) -> Floats:
    """Of the weights, by slice. The heavy arm may have far more events than were predicted."""
    as_seen = bands._replace(risk=np.minimum(bands.events, bands.rows / 2))
    return np.asarray(
        np.maximum(*(series.pooled_effect(_flagged_share(b)) for b in (bands, as_seen)))
    )


def _pooled(baseline: Baseline, series: CountSeries) -> list[Estimate]:
    rows, events, risk = series.calibrated.each(lambda counts: counts.sum(axis=(0, -1)))
    all_in, no_doubt = np.ones(2), np.zeros(2)
    effect = _effect_on_figure(series, series.calibrated)
    return [
        adjusted_ratio(events[at], rows[at], risk[at], all_in, no_doubt, repeats)
        for at, repeats in enumerate(series.mean_repeats * effect)
    ]


def _is_not_rounding(result: SliceResult) -> bool:
    """Scores that were rounded to 0 raise the ratio, and not the intercept."""
    intercept = result.metrics.get("calibration_intercept")
    return has_care(result) or intercept is None or intercept.bounds[0] > 0


def other_causes(are_more: bool, model: Model, harm: Harm) -> str | None:
    """What else can explain more events than expected, or fewer."""
    if model.predictions.intervention:
        return (
            f"Only {plural(model.unit)} with no intervention count here, so a change in who is "
            "given one can explain this."
        )
    if are_more or harm.suspect_labels:
        return None
    return "Care that prevents them can explain this, as can missing labels."


def _finding(is_under: bool, model: Model, alert: Alert, harm: Harm) -> str:
    outcomes = plural(model.outcome)
    opening = page_words.opening(alert, harm, "Risk", _state(is_under))
    figure = page_words.figure(harm, f"observed over expected {outcomes}")
    against = "" if harm.reference is None else f", against {page_words.standard(harm)}"
    return sentences(
        f"{opening}{figure and figure + against}.",
        page_words.toll(model, harm, "more" if is_under else "fewer", "than the model predicted"),
        other_causes(is_under, model, harm),
    )


def _state(is_under: bool) -> str:
    return "underestimated" if is_under else "overestimated"


def _miss(miss: Requirement, figure: str) -> str:
    among = "" if miss.form == miss.metric else ", among the untreated,"
    state, place = _state(miss.is_above), where(miss.slice)
    return f"Risk is {state} {place}: observed over expected{among} is {figure}."


def _gap(model: Model, gap: StandingGap) -> tuple[str, str]:
    finding = f"Risk was {_state(gap.is_above)} {where(gap.slice)}"
    return finding, f"observed over expected {plural(model.outcome)} was "


def noise_in_words(model: Model, found: Detection) -> str:
    return f"the odds of {one(model.outcome)} by about {percent(np.expm1(found.noise or 0))}"


_rule = partial(
    PagingRule,
    needs=Requires.PROBABILITY,
    metric="observed_expected",
    metric_under_care="untreated_observed_expected",
    use="risk estimates",
    tests=(RiskTest,),
    pooled=_pooled,
    prior_noise=OUTCOME_NOISE,
    unit_at=lambda ratio: ratio,
    remedy="recalibration",
)
LEVEL_OF_RISK = (
    _rule(
        name="risk_underestimated",
    fires="Clearly more events happen than the scores predict.",
        title="Risk is underestimated",
        bad="high",
        target=lambda *_: Target(
            1.0, "ideal", (-np.inf, TOLERATED_ODDS), _HARMLESS_RATIOS, is_real=_is_not_rounding
        ),
        says=page_words.page_saying(partial(_finding, True)),
        words=PageWords(_miss, _gap, "Underpredicts", noise_in_words, state_prefix="odds ×"),
        runbook="RiskwatchRiskUnderestimated",
    ),
    _rule(
        name="risk_overestimated",
    fires="Clearly fewer events happen than the scores predict. It waits for mature "
    "windows, because slow labels look the same.",
        title="Risk is overestimated",
        bad="low",
        target=lambda *_: Target(1.0, "ideal", (1 / TOLERATED_ODDS, np.inf), _HARMLESS_RATIOS),
        imitated_by=("flagged", "unflagged", "both"),
        says=page_words.page_saying(partial(_finding, False)),
        words=PageWords(
            _miss, _gap, "Overpredicts", state_prefix="odds ×",
            advice="Care that works also makes them fewer, so rule that out first.",
        ),
        runbook="RiskwatchRiskOverestimated",
    ),
)  # fmt: skip
