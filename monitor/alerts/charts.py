"""The evidence that each window adds to each chart. Arrays are by window, chart and slice."""

import numpy as np

from monitor.alerts.arrival import Arrival
from monitor.alerts.baseline import (
    CHARTS,
    OVER,
    RECALL,
    TOO_EXTREME,
    TOO_MODERATE,
    UNDER,
    Baseline,
    mean_risk,
    untreated,
)
from monitor.alerts.ledger import Ledger
from monitor.stats.cusum import (
    matching_intercept,
    recall_evidence,
    risk_evidence,
    scale_odds,
    slope_evidence,
)
from monitor.stats.logistic import expit, logit
from monitor.stats.sample import Floats


def mature_evidence(ledger: Ledger, baseline: Baseline) -> Floats:
    evidence = np.zeros((len(ledger), len(CHARTS), len(ledger.slices)))
    known = np.ones_like(ledger.by_flag)
    evidence[:, RECALL] = _recall(ledger, baseline, known)
    if np.isfinite(baseline.tolerated[UNDER:]).any():
        for chart in (UNDER, OVER):
            evidence[:, chart] = _risk(ledger, baseline, chart, known)
        rows, events, log_odds = by_band(ledger)
        for chart in (TOO_EXTREME, TOO_MODERATE):
            slopes = np.nan_to_num([baseline.tolerated[chart], baseline.harmful[chart]], nan=1)
            evidence[:, chart] = slope_evidence(rows, events, log_odds, *slopes)
    return _each_outcome_once(evidence, ledger)


def early_evidence(ledger: Ledger, baseline: Baseline, arrival: Arrival) -> Floats:
    """Overestimated risk waits for mature windows, because a slow label feed imitates it."""
    evidence = np.zeros((len(ledger), len(CHARTS), len(ledger.slices)))
    evidence[:, RECALL] = _recall(ledger, baseline, arrival.known)
    evidence[:, UNDER] = _risk(ledger, baseline, UNDER, arrival.at_most)
    return _each_outcome_once(evidence * arrival.on_pace, ledger)


def _each_outcome_once(evidence: Floats, ledger: Ledger) -> Floats:
    return np.asarray(np.nan_to_num(evidence, nan=0) / ledger.repeats[:, None])


def known_odds(known: Floats) -> Floats:
    """How much likelier a flagged event is to have arrived than a missed one. NaN if unknown."""
    usable = np.where(known > 0, known, np.nan)
    return np.asarray(usable[..., 1] / usable[..., 0])


def _recall(ledger: Ledger, baseline: Baseline, known: Floats) -> Floats:
    missed, flagged = np.moveaxis(ledger.events_by_flag, -1, 0)
    odds = known_odds(known)
    states = (scale_odds(r[RECALL], odds) for r in (baseline.tolerated, baseline.harmful))
    return recall_evidence(flagged, missed, *states)


def _risk(ledger: Ledger, baseline: Baseline, chart: int, known: Floats) -> Floats:
    rows, events, risk = untreated(ledger)
    tolerated, harmful = (r[chart][:, None, None] for r in (baseline.tolerated, baseline.harmful))
    by_cell = risk_evidence(rows, events, risk, tolerated, harmful, known[..., None])
    return np.asarray(by_cell.sum(axis=(-1, -2)))


def by_band(ledger: Ledger) -> tuple[Floats, Floats, Floats]:
    """Untreated rows, events and predicted log-odds by window, slice and band."""
    rows, events, risk = (
        array[:, :, :, 0].sum(axis=2) for array in (ledger.rows, ledger.events, ledger.risk)
    )
    return rows, events, logit(mean_risk(risk, rows))


def evidence_if_harmed(recent: Ledger, baseline: Baseline) -> Floats:
    """What a window like the `recent` mature ones would add on average, by chart and slice."""
    tolerated, harmful = baseline.tolerated, baseline.harmful
    rows, events, risk = (
        array[:, :, :, 0].sum(axis=2).mean(axis=0)
        for array in (recent.rows, recent.events, recent.risk)
    )
    risk = mean_risk(risk, rows)
    gain = np.zeros_like(tolerated)
    outcomes = recent.events_by_flag.sum(axis=-1).mean(axis=0)
    recall = harmful[RECALL]
    gain[RECALL] = outcomes * recall_evidence(recall, 1 - recall, tolerated[RECALL], recall)
    for chart in (UNDER, OVER):
        states = tolerated[chart][:, None], harmful[chart][:, None]
        expected = rows * scale_odds(risk, states[1])
        gain[chart] = risk_evidence(rows, expected, risk, *states).sum(axis=-1)
    for chart in (TOO_EXTREME, TOO_MODERATE):
        before, after = np.nan_to_num([tolerated[chart], harmful[chart]], nan=1)
        tilted = after[:, None] * logit(risk)
        tilted += matching_intercept(rows, tilted, events.sum(axis=-1))[:, None]
        gain[chart] = slope_evidence(rows, rows * expit(tilted), logit(risk), before, after)
        gain[chart] *= events.any(axis=-1)
    return np.asarray(gain / recent.repeats.mean(axis=0))
