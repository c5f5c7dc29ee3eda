"""The step between judging and wording. It changes digits, and no verdict, badge, alert or step."""

from dataclasses import replace
from functools import partial

from monitor.disclosure.changes import disclosed_change
from monitor.disclosure.digits import ABSENT, REFERENCE, Digits, coarse_evidence
from monitor.disclosure.drift import disclosed_distributions, disclosed_drift, disclosed_movement
from monitor.disclosure.pockets import disclosed_explanation, disclosed_pocket
from monitor.disclosure.requirements import quoting, with_coarse_target
from monitor.disclosure.rounding import in_twentieths, rough, rounded
from monitor.results.alerts import Alert
from monitor.results.assessment import Assessment
from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Blindness, Departure, Figures, Harm, Loss, Shift
from monitor.results.interim import InterimFigure
from monitor.results.pockets import Pocket
from monitor.results.requirements import Requirement
from monitor.results.slices import Slice
from monitor.results.status import Detection, EarlyEstimate, StandingGap
from monitor.results.too_few import FEW
from monitor.stats.intervals import Estimate

# The fewest rows that the rules need behind a warning of drift, and behind one of a share.
_ROWS_OF_DRIFT, _ROWS_OF_A_SHARE = 200, 20
_NOT_HEADLINES = ("window", "reference", "year")


def disclosed(digits: Digits, judged: Assessment) -> Assessment:
    status = judged.status
    doubts = (
        replace(doubt, figures=_loss(digits, doubt.figures, doubt.slice))
        if isinstance(doubt.figures, Loss)
        else doubt
        for doubt in status.doubts
    )
    status = replace(
        status,
        detections=tuple(_detection(digits, chart) for chart in status.detections),
        standing_gaps=tuple(_gap(digits, gap) for gap in status.standing_gaps),
        distributions=tuple(disclosed_distributions(digits, status.distributions, judged.drift)),
        doubts=tuple(doubts),
        standing_pockets=tuple(disclosed_pocket(digits, one) for one in status.standing_pockets),
        explanations=tuple(
            filter(None, (disclosed_explanation(digits, one) for one in status.explanations))
        ),
        score_effects=tuple(
            one for one in status.score_effects if digits.shown(one.window_start, one.slice)
        ),
        changes=tuple(disclosed_change(digits, change) for change in status.changes),
        requirements=tuple(_target(digits, one) for one in status.requirements),
        interim=tuple(filter(None, (_interim(digits, one) for one in status.interim))),
    )
    headline = next((p for p in digits.published if p.kind not in _NOT_HEADLINES), None)
    status = quoting(status, headline, partial(_pooled, digits))
    estimates = (e for e in judged.estimates if digits.shown(e.window_start, e.slice))
    drift = (d for d in judged.drift if digits.shown(d.window_start, d.slice))
    return replace(
        judged,
        status=status,
        alerts=tuple(replace(alert, figures=_figures(digits, alert)) for alert in judged.alerts),
        estimates=tuple(_early(digits, early) for early in estimates),
        drift=tuple(disclosed_drift(digits, one) for one in drift),
    )


def _target(digits: Digits, one: Requirement) -> Requirement:
    if digits.is_exact(one.slice):
        return one
    return with_coarse_target(
        one, *(e.value for e in digits.figures(REFERENCE, one.slice, one.form))
    )


def _pooled(digits: Digits, one: Requirement) -> Estimate:
    key = one.slice
    if digits.is_exact(key):
        return one.estimate
    windows = digits.inexact_windows.get(key, ())
    during = [start for start in windows if one.start and start >= one.start]
    is_shown = digits.has_shown_outcomes(key)
    return digits.estimate(one.estimate, key, during, one.metric) if is_shown else ABSENT


def _interim(digits: Digits, one: InterimFigure) -> InterimFigure | None:
    """None for a slice that is too small to show in every window of the figure."""
    key, about = one.slice, (one.slice, one.days, one.metric)
    if digits.is_exact(key):
        return one
    windows = (p for p in digits.published if p.kind == "window" and one.start <= p.start < one.end)
    if not any(digits.shown(window.start, key) for window in windows):
        return None
    # The noise stays the same for as long as the figure holds the same inexact windows.
    during = [start for start in digits.inexact_windows[key] if one.start <= start < one.end]
    return replace(
        one,
        estimate=digits.estimate(one.estimate, *about, during),
        reference=one.reference and digits.estimate(one.reference, *about, "reference"),
    )


def _early(digits: Digits, early: EarlyEstimate) -> EarlyEstimate:
    if early.window_start not in digits.inexact_windows.get(early.slice, ()):
        return early
    about = early.slice, early.window_start, early.metric
    return replace(early, estimate=digits.estimate(early.estimate, *about))


def _detection(digits: Digits, found: Detection) -> Detection:
    if digits.is_exact(found.slice):
        return found
    return replace(
        found,
        evidence=coarse_evidence(found.evidence),
        baseline=in_twentieths(found.baseline),
        detects=in_twentieths(found.detects),
        noise=found.noise and round(found.noise, 2),
    )


def _gap(digits: Digits, gap: StandingGap) -> StandingGap:
    key, caught = gap.slice, None
    if key.is_pocket:
        return replace(gap, estimate=digits.estimate(gap.estimate, key, digits.newest))
    if digits.is_exact(key):
        return gap
    exact, estimate = digits.figures(REFERENCE, key, gap.metric)
    result = digits.shown(REFERENCE, key)
    if exact != gap.estimate:  # It is from when it was accepted.
        is_shown = digits.has_shown_outcomes(key) if gap.accepted else result and result.positives
        estimate = digits.estimate(gap.estimate, key, gap.rule) if is_shown else ABSENT
    if gap.caught and result and result.positives and not digits.is_shareable:
        caught = result.counts["true_positives"], result.positives
    return replace(gap, estimate=estimate, caught=caught)


def _figures(digits: Digits, alert: Alert) -> Figures | None:
    if alert.id and not digits.is_shareable:
        # It is carried over from the store. Moving it again would show how far it was moved before.
        return alert.figures
    match figures := alert.figures:
        case Harm(pocket=Pocket() as pocket):
            pocket = disclosed_pocket(digits, pocket)
            evidence = tuple((start, coarse_evidence(level)) for start, level in figures.evidence)
            return replace(
                figures, pocket=pocket, estimate=pocket.ratio, reference=pocket.before,
                events=pocket.events, evidence=evidence,
            )  # fmt: skip
        case Harm():
            return _harm(digits, figures, alert)
        case Departure():
            return _departure(digits, figures, alert)
        case Shift():
            result = digits.exact(figures.window, alert.slice)
            rows = max(result.predictions if result else 0, _ROWS_OF_DRIFT)
            movement = disclosed_movement(digits, figures.movement, alert.slice, alert.topic, rows)
            return replace(figures, movement=movement)
        case Loss():
            return _loss(digits, figures, alert.slice)
        case Blindness(feed=Loss() as loss):
            return replace(figures, feed=_loss(digits, loss, alert.slice))
    return figures


def _harm(digits: Digits, harm: Harm, alert: Alert) -> Harm:
    key, reference = alert.slice, harm.reference
    if digits.is_exact(key):
        return harm
    metric = digits.rules[alert.rule].form(digits.exact(REFERENCE, key))
    exact, shown = (e.value for e in digits.figures(REFERENCE, key, metric))
    if (
        reference is not None
        and harm.standard == "reference"
        and exact is not None
        and not harm.within
    ):
        reference = None if shown is None else rough(reference + shown - exact)
    elif reference is not None:
        reference = in_twentieths(reference)
    estimate, tolls = harm.estimate, [harm.events, harm.events_counted]
    # The noise stays the same for as long as the bad stretch holds the same inexact windows.
    windows = digits.inexact_windows.get(key, ())
    if during := [start for start in windows if alert.opened_window <= start < harm.until]:
        estimate = estimate and digits.estimate(estimate, key, during, alert.rule)
        tolls = [n and max(n + digits.draw(key, during, "toll"), 1) for n in tolls]
    if digits.is_shareable:
        tolls = [rounded(n) if n and n > FEW else None for n in tolls]
    if not (estimate and estimate.value is not None and digits.has_shown_outcomes(key)):
        estimate, tolls = None, [None, None]
    return replace(
        harm,
        estimate=estimate,
        reference=reference,
        events=tolls[0] if reference or harm.floor or harm.predicted else None,
        events_counted=tolls[1],
        evidence=tuple((start, coarse_evidence(level)) for start, level in harm.evidence),
        case_mix=None if digits.is_shareable else harm.case_mix,
    )


def _departure(digits: Digits, found: Departure, alert: Alert) -> Departure:
    key, value, against = alert.slice, found.estimate.value, found.against
    if digits.is_exact(key, alert.topic) or value is None or against is None:
        return found
    result = digits.exact(found.window, key)
    if result and not digits.shown(found.window, key):
        return replace(found, estimate=ABSENT, rows=None)
    estimate, limit = found.estimate, against  # A typical score or a delay has few digits anyway.
    if found.metric:  # It is one window's figure, against a limit from the config.
        _, estimate = digits.figures(found.window, key, found.metric)
    elif digits.rules[alert.rule].counts_flags:
        estimate = Estimate(digits.count(value, found.window, key, "flagged"))
        limit = against if against == round(against) else rounded(against)  # a capacity stays
    elif max(value, against) <= 1 and alert.topic != SCORE_FEATURE:
        among = max(found.rows or (result.counts["flagged"] if result else 0), _ROWS_OF_A_SHARE)
        share = digits.share(value, among, key, found.window, alert.rule)
        estimate, limit = Estimate(in_twentieths(share)), in_twentieths(against)
    # A figure that has been moved up to its limit, or across it, would contradict the warning.
    if estimate.value is None or (estimate.value - limit) * (value - against) <= 0:
        estimate = ABSENT
    rows = found.rows and digits.count(found.rows, found.window, key, "predictions")
    return replace(found, estimate=estimate, against=limit, rows=rows)


def _loss(digits: Digits, loss: Loss, key: Slice) -> Loss:
    if digits.is_exact(key):
        return loss
    shift = digits.draw(key, loss.since)
    count, among = (n and rounded(n + shift) for n in (loss.count, loss.among))
    return replace(loss, count=count, among=among, usual=loss.usual and rounded(loss.usual))
