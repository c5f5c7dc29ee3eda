"""Results for readers outside the team, with every figure made from rounded counts.

This is done to the results before anything is drawn, so no part of the page can forget it.
Sentences quote exact figures, so they are emptied, to be written again from the rounded ones.
"""

from dataclasses import replace
from datetime import date

from monitor.disclosure.coarsening import coarse_distribution
from monitor.disclosure.rounded_periods import rounded_findings, rounded_period
from monitor.disclosure.rounding import (
    estimate_in_twentieths,
    in_twentieths,
    rounded,
    rounded_rate,
    rounded_share,
)
from monitor.disclosure.small_slices import WITHHELD
from monitor.results.alerts import Alert
from monitor.results.figures import Blindness, Departure, Figures, Harm, Loss, Movement, Shift
from monitor.results.periods import Period, SliceResult
from monitor.results.slices import Slice
from monitor.results.snapshot import Snapshot
from monitor.results.status import Drift, MonitorStatus, StandingGap
from monitor.results.too_few import NOT_ENOUGH, published
from monitor.stats.intervals import Estimate

_ABSENT = Estimate(None, reason=NOT_ENOUGH)
_ESTIMATED = ("recall", "observed_expected")  # the others are too small for steps of 0.05
_COUNTING_RULES = ("alert_volume", "over_capacity")
# For a share whose rows are not stored: with this many, each twentieth stands for five.
_PLENTY = 100


def with_rounded_counts(exact: Snapshot) -> Snapshot:
    periods = filter(None, (*exact.windows, exact.trailing, exact.reference, exact.year))
    known = {key for period in periods for key in (*period.slices, *period.withheld)}
    seed = exact.sharing_seed
    shown = replace(
        exact,
        windows=tuple(rounded_period(window, seed, known) for window in exact.windows),
        trailing=exact.trailing and rounded_period(exact.trailing, seed, known),
        reference=exact.reference and rounded_period(exact.reference, seed, known),
        year=exact.year and rounded_period(exact.year, seed, known),
        findings=rounded_findings(exact.findings),
        runs=replace(exact.runs, error=None),
    )
    mature = [window for window in shown.windows if window.status == "mature"]
    estimates = (
        replace(e, estimate=estimate_in_twentieths(e.estimate))
        for e in exact.estimates
        if mature and _has_rate(mature[-1], e.slice) and e.metric in _ESTIMATED
    )
    return replace(
        shown,
        estimates=tuple(estimates),
        drift=tuple(_drift(drift, exact) for drift in exact.drift),
        alerts=tuple(_alert(alert, shown) for alert in exact.alerts),
        status=_status(exact, shown),
    )


def _result(period: Period | None, key: Slice) -> SliceResult | None:
    return period.slices.get(key) if period else None


def _figure(period: Period | None, key: Slice, metric: str) -> Estimate:
    return published(result, metric) if (result := _result(period, key)) else _ABSENT


def _has_rate(period: Period | None, key: Slice) -> bool:
    return _figure(period, key, "recall").value is not None


def _drift(drift: Drift, exact: Snapshot) -> Drift:
    before = _result(exact.reference, drift.slice)
    missing_before = before and rounded_share(drift.reference_missing_share, before.predictions)
    return replace(
        drift,
        psi=round(drift.psi, 2),
        rows=rounded(drift.rows),
        missing_share=rounded_share(drift.missing_share, drift.rows) or 0,
        reference_missing_share=missing_before or 0,
        summary=None,
    )


def _status(exact: Snapshot, shown: Snapshot) -> MonitorStatus:
    status, pooled = exact.status, {(d.slice, d.feature): d.rows for d in exact.drift}
    without_care = (
        (key, rounded_rate(recall, result.positives or 0))
        for key, recall in status.recall_without_care
        if (result := _result(exact.trailing, key))
    )
    return replace(
        status,
        charts=tuple(
            replace(c, baseline=in_twentieths(c.baseline), detects=in_twentieths(c.detects))
            for c in status.charts
            if not shown.reference or _has_rate(shown.reference, c.slice)
        ),
        standing_gaps=tuple(_gap(gap, shown) for gap in status.standing_gaps),
        distributions=tuple(
            coarse_distribution(d, before.predictions, pooled[d.slice, d.feature])
            for d in status.distributions
            if (before := _result(exact.reference, d.slice)) and (d.slice, d.feature) in pooled
        ),
        recall_without_care=tuple(pair for pair in without_care if pair[1].value is not None),
        doubts=tuple(
            replace(
                d,
                summary="",
                figures=_loss(d.figures) if isinstance(d.figures, Loss) else d.figures,
            )
            for d in status.doubts
        ),
    )


def _gap(gap: StandingGap, shown: Snapshot) -> StandingGap:
    estimate = _figure(shown.reference, gap.slice, gap.metric)
    estimate = estimate_in_twentieths(gap.estimate) if gap.accepted else estimate
    return replace(gap, summary="", caught=None, estimate=estimate, headline=None)


def _alert(alert: Alert, shown: Snapshot) -> Alert:
    """People's notes may quote a count too."""
    figures: Figures | None = alert.figures
    match figures:
        case Harm():
            figures = _harm(figures, alert, shown)
        case Departure():
            figures = _departure(figures, alert, shown)
        case Shift():
            is_large = _rows(shown, figures.window, alert.slice, "predictions") >= _PLENTY
            figures = replace(figures, movement=_movement(figures.movement)) if is_large else None
        case Loss():
            figures = _loss(figures)
        case Blindness():
            feed = _loss(figures.feed) if isinstance(figures.feed, Loss) else figures.feed
            figures = replace(figures, feed=feed, error=WITHHELD)
    unsigned = tuple(event._replace(text="") for event in alert.acknowledgements)
    return replace(alert, summary="", figures=figures, note=None, acknowledgements=unsigned)


def _harm(harm: Harm, alert: Alert, shown: Snapshot) -> Harm:
    estimate = estimate_in_twentieths(harm.estimate or _ABSENT)
    reference = harm.reference and in_twentieths(harm.reference)
    if alert.rule == "recall_low" and harm.standard == "reference":
        reference = _figure(shown.reference, alert.slice, "recall").value
    has_standard = reference or harm.floor or harm.predicted
    is_many = harm.events is not None and harm.events > 10 and has_standard
    return replace(
        harm,
        estimate=None if estimate.value is None else estimate,
        reference=reference,
        events=rounded(harm.events or 0) if is_many and estimate.value is not None else None,
        case_mix=None,
        headline=None,
        evidence=(),
    )


def _departure(found: Departure, alert: Alert, shown: Snapshot) -> Departure | None:
    value, against = found.estimate.value, found.against
    if found.metric:  # against a limit from the config
        window = next((w for w in shown.windows if w.start == found.window), None)
        figure = _figure(window, alert.slice, found.metric)
        return None if figure.value is None else replace(found, estimate=figure)
    if value is None or against is None:
        return found
    if alert.rule in _COUNTING_RULES:
        usual = against if alert.rule == "over_capacity" else rounded(against)
        rows = found.rows and rounded(found.rows)
        return replace(found, estimate=Estimate(rounded(value)), against=usual, rows=rows)
    if alert.rule == "drift":  # a typical score
        return found
    among = {"override_rate": "flagged", "missing_values": "predictions"}.get(alert.rule)
    rows = found.rows or _rows(shown, found.window, alert.slice, among or "true_positives")
    if rows < _PLENTY:
        return None
    return replace(found, estimate=Estimate(in_twentieths(value)), against=in_twentieths(against))


def _rows(shown: Snapshot, start: date, key: Slice, count: str) -> float:
    window = next((w for w in shown.windows if w.start == start), None)
    return _figure(window, key, count).value or 0


def _movement(movement: Movement) -> Movement:
    moves = (
        replace(
            m, before=m.before and in_twentieths(m.before), after=m.after and in_twentieths(m.after)
        )
        for m in movement.moves
    )
    return replace(movement, moves=tuple(moves))


def _loss(loss: Loss) -> Loss:
    usual = loss.usual and rounded(loss.usual)
    return replace(loss, count=rounded(loss.count), among=rounded(loss.among), usual=usual)
