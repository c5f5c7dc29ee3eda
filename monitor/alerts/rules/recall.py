"""The page for recall."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.paging_test import OUTCOME_NOISE, TOLERATED_ODDS, Baseline, PagingTest
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.estimates.early import adjusted_recall
from monitor.alerts.estimates.pooled import Ratio, Stretch
from monitor.alerts.rules.declaration import PagingRule
from monitor.config.model import Model
from monitor.disclosure.too_few import has_too_few
from monitor.results.counts import FLAGGED, MISSED
from monitor.results.figures import Harm
from monitor.results.periods import SliceResult
from monitor.results.slices import Slice
from monitor.results.status import RECALL_WITHOUT_CARE, StandingGap
from monitor.stats.cusum import recall_evidence, scale_odds
from monitor.stats.intervals import Estimate, wilson
from monitor.stats.measure import FEW
from monitor.stats.sample import Floats

_HARMFUL_ODDS = 0.524  # takes 0.70 to 0.55
_PREDICTION_SLACK = 0.85  # in odds: scores never mean quite the same at a new site


class RecallTest(PagingTest):
    is_early, needs_coverage, direction, worse = True, False, 1, -1

    def __init__(self, rule: PagingRule, baseline: Baseline) -> None:
        super().__init__(rule, baseline)
        self._by_scores = baseline.is_new  # the slices that are held to what their scores predict
        self._floor = baseline.model.alerts.recall_floor
        if baseline.model.predictions.intervention:
            # Events that are expected of treated rows do not follow a bad week, and misses do.
            self.prior_noise = OUTCOME_NOISE
        self.usual = self.tolerated = np.full(baseline.slices, self._floor or np.nan)
        if baseline.history:
            events = events_without_care(baseline, baseline.history).sum(axis=0)
            total = events.sum(axis=-1)
            self.usual = baseline.or_overall(
                events[:, FLAGGED] / np.where(total > 0, total, np.nan)
            )
            # Lowered by one standard error, since the reference is a sample.
            sizes = zip(self.usual, total / baseline.repeats, strict=True)
            lowest = np.array([size and wilson(share, size, z=1.0)[0] for share, size in sizes])
            lowest = baseline.or_overall(np.minimum(lowest, self._floor or 1))
            self.tolerated = np.where(lowest > 0, lowest, np.nan)

    def if_patients_changed(self) -> PagingTest:
        """Patients at lower risk lower recall, though the model is as right as it was."""
        test = copy(self)
        test._by_scores = np.ones_like(self._by_scores)
        return test

    def _or_predicted(self, recall: Floats, series: CountSeries, odds: float = 1.0) -> Floats:
        """By window and slice."""
        if not self._by_scores.any():
            return np.broadcast_to(recall, series.predictions.shape)
        predicted = scale_odds(predicted_recall(self.baseline, series), odds)
        return np.where(self._by_scores, predicted.clip(0.01, self._floor or 0.99), recall)

    def _states(self, series: CountSeries) -> tuple[Floats, Floats]:
        tolerated = self._or_predicted(self.tolerated, series, _PREDICTION_SLACK)
        # Half way to harmful leaves room for an ordinary season. A wider one needs more.
        tolerated = scale_odds(
            tolerated, np.minimum(TOLERATED_ODDS / np.exp(self.noise.swing(series)), 1)
        )
        return tolerated, scale_odds(tolerated, _HARMFUL_ODDS)

    def states(self, recent: CountSeries) -> tuple[Floats, Floats]:
        by_window = self._states(recent)[0]
        of_new = np.average(by_window, 0, recent.predictions + 1e-9)
        tolerated = np.where(self.baseline.is_new, of_new, by_window[-1])
        return tolerated, scale_odds(tolerated, _HARMFUL_ODDS)

    def evidence(self, series: CountSeries, arrival: Arrival | None) -> Floats:
        events = events_without_care(self.baseline, series, arrival.known if arrival else 1.0)
        odds = _known_odds(arrival.known) if arrival else 1.0
        states = (scale_odds(recall, odds) for recall in self._states(series))
        return recall_evidence(events[..., FLAGGED], events[..., MISSED], *states)

    def evidence_if_harmed(self, recent: CountSeries) -> Floats:
        events = events_without_care(self.baseline, recent).sum(axis=-1).mean(axis=0)
        tolerated, recall = self.states(recent)
        return np.asarray(events * recall_evidence(recall, 1 - recall, tolerated, recall))

    def excess(self, series: CountSeries, known: Floats) -> tuple[Floats, Floats]:
        by_flag = events_without_care(self.baseline, series, known)
        events, usual = by_flag.sum(axis=-1), self._or_predicted(self.usual, series)
        recall = scale_odds(np.clip(usual, 0.02, 0.98), _known_odds(known))
        return events * recall - by_flag[..., FLAGGED], events * recall * (1 - recall)

    def _events(self, stretch: Stretch, level: float = 1.0) -> Floats:
        known = stretch.known * level
        return stretch.total(events_without_care(self.baseline, stretch.series, known))

    def ratio(self, stretch: Stretch) -> Ratio:
        known = np.maximum(stretch.share_known(stretch.series.by_flag), 1e-9)
        eventual = self._events(stretch) / known
        counts, variances = (a.T[[FLAGGED, MISSED]] for a in (eventual, eventual / known))
        return Ratio(counts, variances * stretch.repeats, is_share=True)

    def figures(self, bad: Stretch, at: int) -> Harm:
        known, repeats = bad.share_known(bad.series.by_flag)[at], bad.repeats[at]
        doubt = bad.doubt(known, at)
        recall = at_either_level(
            lambda level: adjusted_recall(self._events(bad, level)[at], known, doubt, repeats),
            untreated_level(self.baseline, bad.series, bad.known)[at],
        )
        reference = float(self.usual[at]) if self.baseline.history_of(at) else None
        predicted = None
        if self.baseline.is_new[at]:
            by_window = predicted_recall(self.baseline, bad.series)[:, at]
            predicted = float(np.average(by_window, weights=bad.series.predictions[:, at] + 1e-9))
        usual, missed = predicted or reference or self._floor, None
        if usual is not None and recall.value is not None:
            missed = float((usual - recall.value) * self.ratio(bad).counts[:, at].sum() / repeats)
        new = bad.series.newcomers
        return Harm(
            estimate=recall,
            reference=reference,
            predicted=predicted,
            until=bad.end,
            floor=self._floor,
            events=missed,
            leaves_out_new=new is not None and bool(new[:, at].any()),
        )


def events_without_care(
    baseline: Baseline, series: CountSeries, known: Floats | float = 1.0
) -> Floats:
    """By window, slice and flag. Rows of newer sites and groups count only in their own slices.

    Care that works prevents flagged events, which lowers recall though no more are missed. So a
    treated row counts as the events that its score would have brought without care.
    """
    untreated, treated = series.established.by_care()
    seen, prevented = untreated.events.sum(axis=-1), treated.events.sum(axis=-1)
    if treated.rows.any():
        expected = (treated.rows * baseline.expected.of(treated)).sum(axis=-1) * known
        prevented = np.where(np.isnan(expected), prevented, expected)
    return np.asarray(seen + prevented)


def untreated_level(baseline: Baseline, series: CountSeries, known: Floats | float = 1.0) -> Floats:
    """By slice: the events of untreated rows, over those that their scores used to bring."""
    untreated = series.established.by_care()[0]
    expected = (untreated.rows * baseline.expected.of(untreated)).sum(axis=-1) * known
    seen, due = (a.sum(axis=(0, -1)) + FEW for a in (untreated.events.sum(axis=-1), expected))
    return np.asarray(np.nan_to_num(seen / due, nan=1))


def at_either_level(recall_at: Callable[[float], Estimate], level: float) -> Estimate:
    """If the untreated have more events than they did, the treated may or may not have had too.

    Nothing shows which, so the figure lies half way, and its interval spans both.
    """
    middle, ends = recall_at(np.sqrt(level)), [recall_at(1.0), recall_at(level)]
    if middle.ci_low is None:
        return middle
    return replace(
        middle, ci_low=min(e.bounds[0] for e in ends), ci_high=max(e.bounds[1] for e in ends)
    )


def predicted_recall(baseline: Baseline, series: CountSeries) -> Floats:
    bands = series.bands
    events = (bands.rows * baseline.expected.of(bands)).sum(axis=-1)
    return np.asarray(events[..., FLAGGED] / np.maximum(events.sum(axis=-1), 1e-12))


def _known_odds(known: Floats) -> Floats:
    """How much likelier a flagged event is to have arrived than a missed one. NaN if unknown."""
    usable = np.where(known > 0, known, np.nan)
    return np.asarray(usable[..., FLAGGED] / usable[..., MISSED])


def _gap(rule: PagingRule, model: Model, key: Slice, result: SliceResult) -> StandingGap | None:
    recall = result.metrics.get(RECALL_WITHOUT_CARE, result.metrics["recall"])
    floor = model.alerts.recall_floor
    if not floor or recall.bounds[1] >= floor:
        return None
    counts = round(result.metrics["true_positives"].value or 0), result.positives or 0
    caught = counts if has_too_few(result) else None
    return StandingGap(rule.name, key, "recall", recall, floor, caught=caught)


RECALL_LOW = PagingRule(
    name="recall_low",
    title="Recall is low",
    bad="low",
    metric="recall",
    metric_under_care="recall",
    runbook="RiskwatchRecallLow",
    tests=(RecallTest,),
    standing_gap=_gap,
)
