"""The page for recall: too many events are not flagged."""

from copy import copy
from dataclasses import replace

import numpy as np

from monitor.alerts.counts.noise import OUTCOME_NOISE
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.paging_test import TOLERATED_ODDS, Baseline, PagingTest
from monitor.alerts.estimates.arrival import Arrival
from monitor.alerts.estimates.early import adjusted_recall
from monitor.alerts.estimates.expected import predicted_recall
from monitor.alerts.estimates.pooled import PooledWindows, Ratio
from monitor.alerts.rules import page_words
from monitor.alerts.rules.declaration import PageWords, PagingRule, Target, Usual
from monitor.config.alerts import Alerts
from monitor.config.model import Model
from monitor.measure.care import at_either_level, events_without_care, untreated_level
from monitor.results.alerts import Alert
from monitor.results.counts import FLAGGED, MISSED
from monitor.results.figures import Harm
from monitor.results.requirements import Requirement
from monitor.results.status import Detection, StandingGap
from monitor.stats.cusum import scale_odds, share_evidence
from monitor.stats.intervals import Estimate, share_among, wilson
from monitor.stats.measure import HEAVY
from monitor.stats.sample import Floats
from monitor.text.words import floor_text, plural, sentences, where

_HARMFUL_ODDS = 0.524  # takes 0.70 to 0.55
_LEAST = 0.05  # whatever it used to be, flags that catch fewer events are of no use
_PREDICTION_SLACK = 0.85  # in odds: scores never mean quite the same at a new site


class RecallTest(PagingTest):
    is_early, needs_coverage, direction, worse = True, False, 1, -1
    follows_event_rate = 1.8  # in the benchmark's hospital, when its patients become less at risk

    def __init__(self, rule: PagingRule, baseline: Baseline) -> None:
        super().__init__(rule, baseline)
        self._by_scores = baseline.is_new  # the slices that are held to what their scores predict
        self._floor = baseline.model.alerts.recall_floor
        if baseline.model.predictions.intervention:
            # Events that are expected of treated rows do not follow a bad week, and misses do.
            self.prior_noise = OUTCOME_NOISE
        self.usual = self.tolerated = np.full(baseline.slices, self._floor or np.nan)
        if baseline.history:
            events = events_without_care(baseline.expected, baseline.history.established).sum(
                axis=0
            )
            total = events.sum(axis=-1)
            self.usual = baseline.or_overall(
                events[:, FLAGGED] / np.where(total > 0, total, np.nan)
            )
            effect = baseline.history.pooled_effect(_flagged_share(self.usual))
            sizes = total / baseline.repeats / effect
            lowest = np.array([*map(self._lowest, self.usual, sizes, effect >= HEAVY)])
            lowest = baseline.or_overall(np.minimum(lowest, self._floor or 1))
            self.tolerated = np.where(lowest > 0, lowest, np.nan)

    def _lowest(self, recall: float, size: float, is_sparse: bool) -> float:
        """The reference's recall, lowered by one standard error, since the reference is a sample.

        An audit's reference has so few misses that this would give away half of a real fall. A
        recall that may have met its floor needs no such allowance, since only a recall under that
        floor can then page.
        """
        if not size:
            return 0.0
        may_have_met = self._floor and wilson(recall, size)[1] >= self._floor
        return recall if is_sparse and may_have_met else wilson(recall, size, z=1.0)[0]

    def flagged_share(self, series: CountSeries) -> Floats:
        """Half way to harmful. Evidence is then all but that of the labels' own likelihood."""
        between = scale_odds(self.tolerated, np.sqrt(_HARMFUL_ODDS))
        return _flagged_share(np.where(np.isnan(between), self.usual, between))

    def if_patients_changed(self) -> PagingTest:
        """Patients at lower risk lower recall, though the model is as right as it was."""
        test = copy(self)
        test._by_scores = np.ones_like(self._by_scores)
        return test

    def _or_predicted(self, recall: Floats, series: CountSeries, odds: float = 1.0) -> Floats:
        """By window and slice: `recall`, or what the scores predict if a slice is held to that."""
        if not self._by_scores.any():
            return np.broadcast_to(recall, series.predictions.shape)
        predicted = scale_odds(predicted_recall(self.baseline.expected, series), odds)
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
        events = events_without_care(
            self.baseline.expected, series.established, arrival.known if arrival else 1.0
        )
        odds = _known_odds(arrival.known) if arrival else 1.0
        states = (scale_odds(recall, odds) for recall in self._states(series))
        return share_evidence(events[..., FLAGGED], events[..., MISSED], *states)

    def evidence_if_harmed(self, recent: CountSeries) -> Floats:
        events = (
            events_without_care(self.baseline.expected, recent.established)
            .sum(axis=-1)
            .mean(axis=0)
        )
        tolerated, recall = self.states(recent)
        return np.asarray(events * share_evidence(recall, 1 - recall, tolerated, recall))

    def excess(self, series: CountSeries, known: Floats) -> tuple[Floats, Floats]:
        by_flag = events_without_care(self.baseline.expected, series.established, known)
        events, usual = by_flag.sum(axis=-1), self._or_predicted(self.usual, series)
        recall = scale_odds(np.clip(usual, 0.02, 0.98), _known_odds(known))
        return events * recall - by_flag[..., FLAGGED], events * recall * (1 - recall)

    def _events(self, stretch: PooledWindows, level: float = 1.0) -> Floats:
        known = stretch.known * level
        return stretch.total(
            events_without_care(self.baseline.expected, stretch.series.established, known)
        )

    def ratio(self, stretch: PooledWindows) -> Ratio:
        known = np.maximum(stretch.share_known(stretch.series.by_flag), 1e-9)
        eventual = self._events(stretch) / known
        counts, variances = (a.T[[FLAGGED, MISSED]] for a in (eventual, eventual / known))
        weight = np.array([stretch.series.pooled_effect(share) for share in (1.0, 0.0)])
        return Ratio(counts, variances * stretch.repeats * weight, is_share=True)

    def figures(self, bad: PooledWindows, at: int) -> Harm:
        known, repeats = bad.share_known(bad.series.by_flag)[at], bad.repeats[at]
        doubt = bad.doubt(known, at)
        worth = repeats * bad.series.pooled_effect(_flagged_share(_recall(self._events(bad))))[at]
        recall = at_either_level(
            lambda level: adjusted_recall(self._events(bad, level)[at], known, doubt, worth),
            untreated_level(self.baseline.expected, bad.series.established, bad.known)[at],
        )
        reference = float(self.usual[at]) if self.baseline.history_of(at) else None
        predicted = None
        if self.baseline.is_new[at]:
            by_window = predicted_recall(self.baseline.expected, bad.series)[:, at]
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


def _recall(events: Floats) -> Floats:
    return np.asarray(events[..., FLAGGED] / events.sum(axis=-1).clip(1e-12))


def _flagged_share(recall: Floats) -> Floats:
    """Of its variance. The higher recall is, the more it rests on the few missed events."""
    return np.asarray(1 - np.nan_to_num(recall, nan=1))


def _known_odds(known: Floats) -> Floats:
    """How much likelier a flagged event is to have arrived than a missed one. NaN if unknown."""
    usable = np.where(known > 0, known, np.nan)
    return np.asarray(usable[..., FLAGGED] / usable[..., MISSED])


def _target(settings: Alerts, usual: Usual | None) -> Target:
    """A small group that catches 0 of 8 events has clearly missed the floor."""
    if floor := settings.recall_floor:
        usual = Usual(floor, "floor")
    elif usual is None or usual.value < _LEAST:
        usual = Usual(_LEAST, "minimum")
    harmful = float(scale_odds(np.asarray(min(usual.value, 0.99)), _HARMFUL_ODDS))
    target = Target.at_least(usual.value, usual.source, harmful, usual.doubt)
    return replace(target, needs_many_events=False)


def _pooled(baseline: Baseline, series: CountSeries) -> list[Estimate]:
    events = events_without_care(baseline.expected, series.by_care_and_band).sum(axis=0)
    repeats = series.mean_repeats * series.pooled_effect(_flagged_share(_recall(events)))
    return list(map(share_among, events[:, FLAGGED], events.sum(axis=-1), repeats))


def _finding(model: Model, alert: Alert, harm: Harm) -> str:
    opening = page_words.opening(alert, harm, "Recall", "low") + page_words.figure(harm)
    against = page_words.against(harm)
    if harm.events is None or not against:
        return f"{opening}."
    usual = harm.predicted or harm.reference or harm.floor
    return sentences(
        f"{opening}{against}.",
        page_words.toll(model, harm, "more", f"missed than at {usual:.2f}"),
        f"Treated {plural(model.unit)} count as the {plural(model.outcome)} to expect without care."
        if model.predictions.intervention
        else None,
        "Sites and groups that are newer than the reference are left out."
        if harm.leaves_out_new
        else None,
    )


def _miss(miss: Requirement, figure: str) -> str:
    care = "" if miss.form == miss.metric else ", allowing for care,"
    return f"Recall {where(miss.slice)}{care} is {figure}, under {page_words.target(miss)}."


def _gap(model: Model, gap: StandingGap) -> tuple[str, str]:
    floor = "the floor of " if model.alerts.recall_floor or not gap.accepted else ""
    is_floor = gap.target == model.alerts.recall_floor
    target = floor_text(gap.target) if is_floor else f"{gap.target:.2f}"
    return f"Recall {where(gap.slice)} was below {floor}{target}", ""


def _noise(model: Model, found: Detection) -> str:
    points = (found.noise or 0) * found.baseline * (1 - found.baseline)
    return f"recall by about {max(points, 0.01):.2f}"


RECALL_LOW = PagingRule(
    name="recall_low",
    fires="The model flags a clearly smaller share of the events than its floor, or than it"
    " did in the reference period.",
    title="Recall is low",
    bad="low",
    metric="recall",
    metric_under_care="recall_without_care",
    use="flags",
    target=_target,
    pooled=_pooled,
    unit_at=lambda recall: recall * (1 - recall),
    tests=(RecallTest,),
    imitated_by=("flagged",),
    moves_with_policy=True,
    says=page_words.page_saying(_finding),
    words=PageWords(_miss, _gap, "Under the floor", _noise),
    remedy="threshold",
    runbook="RiskwatchRecallLow",
)
