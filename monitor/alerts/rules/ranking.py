"""The page for ROC-AUC: the scores no longer put those who have an event first."""

from copy import copy

import numpy as np

from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.detectors.paging_test import Baseline, PagingTest
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.estimates.pooled import PooledWindows
from monitor.alerts.rules import page_words
from monitor.alerts.rules.declaration import PageWords, PagingRule, Requires, Target, Usual
from monitor.config.alerts import Alerts
from monitor.config.model import Model
from monitor.measure.care import bands_without_care
from monitor.results.alerts import Alert
from monitor.results.counts import Bands
from monitor.results.figures import Harm
from monitor.results.requirements import Requirement
from monitor.results.status import StandingGap
from monitor.stats.banded_auc import BandedAuc, banded_auc, usual_spread
from monitor.stats.intervals import Estimate
from monitor.stats.sample import Floats
from monitor.text.words import where

_TOLERATED_FALL = 0.02  # from the reference
_HARMFUL_FALL = 0.05  # from what is tolerated
_NEAR_GUESSING = 0.55  # no target is lower
_PREDICTION_SLACK = 0.02  # scores never mean quite the same at a new site
_PRIOR_NOISE = 0.01


class RankingTest(PagingTest):
    """Each event adds the share of non-events that it outranks, whose mean is the ROC-AUC."""

    worse, prior_noise = -1, _PRIOR_NOISE

    def __init__(self, rule: PagingRule, baseline: Baseline) -> None:
        super().__init__(rule, baseline)
        # A stay that is still being scored may yet score higher.
        self.is_early = not baseline.model.counts_every_score
        self._by_scores = baseline.is_new  # the slices that are held to what their scores predict
        self._floor = baseline.model.alerts.roc_auc_floor
        self.usual = self.tolerated = np.full(baseline.slices, self._floor or np.nan)
        self._spread = 0.0
        if baseline.history:
            past = _auc(self._counts(baseline.history).over_windows())
            self.usual, self._spread = baseline.or_overall(past.untied), float(past.spread[WHOLE])
            self._before = past.value
            # Lowered by one standard error, since the reference is a sample.
            error = np.sqrt(self._variance(past) * self.history_repeats + self.reference_noise)
            self.tolerated = baseline.or_overall(self._tolerating(past.untied - error))

    def _tolerating(self, usual: Floats) -> Floats:
        """NaN where there is no ranking left to lose."""
        lowest = np.minimum(usual, self._floor) if self._floor else usual - _TOLERATED_FALL
        return np.where(lowest > 0.5, lowest, np.nan)

    def _counts(self, series: CountSeries, known: Floats | float = 1.0) -> Bands:
        return bands_without_care(self.baseline.expected, series.established, known)

    def _variance(self, auc: BandedAuc) -> Floats:
        usual = np.nan_to_num(self.usual, nan=0.5) - _HARMFUL_FALL
        spread = np.maximum(usual_spread(usual), self._spread)
        return np.asarray(auc.variance(spread) / auc.sight.clip(1e-9))

    def _seen(self, series: CountSeries, known: Floats) -> tuple[Floats, Floats]:
        """By window and slice: the ROC-AUC, and one over its variance.

        Flagged events may be known sooner, so each arm's events are made up to their full number.
        """
        counts = self._counts(series, known)
        eventual = np.minimum(counts.events / known.clip(1e-9)[..., None], counts.rows)
        auc = banded_auc(counts.rows, eventual)
        information = known.min(axis=-1) / self._variance(auc)
        return np.nan_to_num(auc.untied), np.where(np.isnan(auc.value), 0, information)

    def _predicted(self, series: CountSeries) -> Floats:
        bands = series.bands
        return banded_auc(bands.rows, bands.rows * self.baseline.expected.of(bands)).untied

    def if_patients_changed(self) -> PagingTest:
        test = copy(self)
        test._by_scores = np.ones_like(self._by_scores)
        return test

    def _tolerated(self, series: CountSeries) -> Floats:
        """By window and slice."""
        if not self._by_scores.any():
            return np.broadcast_to(self.tolerated, series.predictions.shape)
        by_scores = self._tolerating(self._predicted(series) - _PREDICTION_SLACK)
        return np.where(self._by_scores, by_scores, self.tolerated)

    def states(self, recent: CountSeries) -> tuple[Floats, Floats]:
        by_window = np.ma.masked_invalid(self._tolerated(recent))
        tolerated = np.ma.filled(by_window.mean(axis=0), np.nan)
        return tolerated, tolerated - _HARMFUL_FALL

    def evidence(self, series: CountSeries, arrival: Arrival | None) -> Floats:
        auc, information = self._seen(series, arrival.known if arrival else _all_in(series))
        half_way = self._tolerated(series) - _HARMFUL_FALL / 2
        return np.asarray(_HARMFUL_FALL * (half_way - auc) * information)

    def evidence_if_harmed(self, recent: CountSeries) -> Floats:
        information = self._seen(recent, _all_in(recent))[1].mean(axis=0)
        return np.asarray(_HARMFUL_FALL**2 / 2 * information)

    def excess(self, series: CountSeries, known: Floats) -> tuple[Floats, Floats]:
        auc, information = self._seen(series, known)
        usual = self.usual
        if self._by_scores.any():
            usual = np.where(self._by_scores, self._predicted(series), usual)
        return (usual - auc) * information, information

    def figures(self, bad: PooledWindows, at: int) -> Harm:
        known = bad.share_known(bad.series.by_flag).clip(1e-9)
        counts = self._counts(bad.series, bad.known).each(bad.total)
        auc = banded_auc(counts.rows, np.minimum(counts.events / known[..., None], counts.rows))
        estimate = auc.estimate(
            at, bad.repeats[at] * bad.series.pooled_effect()[at] / known[at].min()
        )
        return Harm(
            estimate=None if estimate.value is None else estimate,
            reference=float(self._before[at]) if self.baseline.history_of(at) else None,
            floor=self._floor,
            until=bad.end,
        )


def _all_in(series: CountSeries) -> Floats:
    return np.ones_like(series.by_flag)


def _auc(counts: Bands) -> BandedAuc:
    return banded_auc(counts.rows, counts.events)


def _pooled(baseline: Baseline, series: CountSeries) -> list[Estimate]:
    auc = _auc(bands_without_care(baseline.expected, series.by_care_and_band).over_windows())
    repeats = series.mean_repeats * series.pooled_effect()
    return [auc.estimate(at, each) for at, each in enumerate(repeats)]


def _target(settings: Alerts, usual: Usual | None) -> Target:
    if floor := settings.roc_auc_floor:
        usual = Usual(floor, "floor")
    elif usual and usual.source == "reference":
        usual = usual._replace(value=usual.value - _TOLERATED_FALL)
    if usual is None or usual.value < _NEAR_GUESSING:
        usual = Usual(_NEAR_GUESSING, "minimum")
    doubt = min(usual.doubt, usual.value - _NEAR_GUESSING)
    return Target.at_least(usual.value, usual.source, usual.value - _HARMFUL_FALL, doubt)


def _finding(model: Model, alert: Alert, harm: Harm) -> str:
    opening = page_words.opening(alert, harm, "ROC-AUC", "low") + page_words.figure(harm)
    return f"{opening}{page_words.against(harm)}. Guessing gives 0.50."


def _miss(miss: Requirement, figure: str) -> str:
    care = "" if miss.form == miss.metric else ", allowing for care,"
    guessing = ", where guessing gives 0.50" if miss.source == "minimum" else ""
    return (
        f"ROC-AUC {where(miss.slice)}{care} is {figure}, under {page_words.target(miss)}{guessing}."
    )


def _gap(model: Model, gap: StandingGap) -> tuple[str, str]:
    return f"ROC-AUC {where(gap.slice)} was below {gap.target:.2f}", ""


ROC_AUC_LOW = PagingRule(
    name="roc_auc_low",
    fires="The scores rank patients clearly worse than the floor for ROC-AUC, or than in "
    "the reference period.",
    title="ROC-AUC is low",
    needs=Requires.SCORE,
    bad="low",
    metric="roc_auc",
    metric_under_care="roc_auc_without_care",
    use="ranking",
    target=_target,
    pooled=_pooled,
    prior_noise=_PRIOR_NOISE,
    tests=(RankingTest,),
    imitated_by=("flagged",),
    says=page_words.page_saying(_finding),
    words=PageWords(
        _miss, _gap, "Ranks poorly",
        advice="No threshold or recalibration can mend a ranking. If no input is broken, the model "
        "needs retraining or replacing.",
    ),
    runbook="roc_auc_low",
)  # fmt: skip
