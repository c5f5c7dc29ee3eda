"""The curves of the headline period."""

from itertools import pairwise
from math import ceil

from monitor.reports.plot import Plot, axis
from monitor.reports.scope import Scope
from monitor.stats.curves import (
    CalibrationCurve,
    Curves,
    DecisionCurve,
    OperatingPoints,
    WarningCurve,
)
from monitor.text import words


def curve_plots(scope: Scope) -> list[Plot]:
    curves = scope.result.curves if scope.result else None
    prevalence = scope.value("prevalence")
    if curves is None or prevalence is None:
        return []
    reference = scope.snapshot.reference
    earlier = reference.slices.get(scope.key) if reference else None
    before = earlier.curves if earlier else None
    plots = [
        *([_warning(scope, curves.warning, before)] if curves.warning else []),
        _roc(scope, curves.operating_points, before),
        _precision_recall(scope, curves.operating_points, prevalence),
        _scores(scope, curves),
    ]
    if curves.calibration:
        plots.append(_calibration(scope, curves.calibration, before))
    if curves.decision and curves.decision.threshold:
        plots.append(_decision(scope, curves.decision, prevalence))
    return [*plots, _workload(scope, curves.operating_points)]


def _warning(scope: Scope, curve: WarningCurve, before: Curves | None) -> Plot:
    caption = (
        f"The share of all {scope.outcomes} that were first flagged at least this early. Among "
        f"those caught, the median is {_figure(scope, 'lead_time_median')}."
    )
    x = axis((0, *curve.hours), "Hours of warning").trimmed(0, *curve.hours)
    plot = Plot("How early", x, axis((0, 1), "Caught", percent=True), caption, caption)
    if before and (then := before.warning):
        points = zip(then.hours, then.caught, strict=True)
        plot.line("earlier", (point for point in points if x.holds(point[0])), "Reference period")
    plot.line("observed", zip(curve.hours, curve.caught, strict=True), "Model")
    return plot


def _figure(scope: Scope, metric: str) -> str:
    return words.figure(metric, scope.estimate(scope.headline, metric))


def _mark_flags(scope: Scope, plot: Plot, x: float | None, y: float | None) -> None:
    if x is not None and y is not None:
        plot.dot("here", x, y, name=f"Flags {scope.threshold_words()}")


def _roc(scope: Scope, points: OperatingPoints, before: Curves | None) -> Plot:
    caption = f"ROC-AUC {_figure(scope, 'roc_auc')}. The nearer the top left, the better."
    x, y = axis((0, 1), "False-positive rate", steps=5), axis((0, 1), "Recall", steps=5)
    plot = Plot("ROC curve", x, y, caption)
    plot.line("target", [(0, 0), (1, 1)], "Guessing")
    for style, name, curve in (
        ("earlier", "Reference period", before.operating_points if before else None),
        ("observed", "Model", points),
    ):
        if curve:
            pairs = zip(curve.false_positive_rate, curve.recall, strict=True)
            plot.line(style, [(0, 0), *pairs], name)
    specificity = scope.value("specificity")
    _mark_flags(
        scope, plot, None if specificity is None else 1 - specificity, scope.value("recall")
    )
    return plot


def _precision_recall(scope: Scope, points: OperatingPoints, prevalence: float) -> Plot:
    chance = words.number("precision", prevalence)
    caption = f"Average precision {_figure(scope, 'average_precision')}; guessing gives {chance}."
    y = axis((0, *points.precision, scope.value("precision")), "Precision", steps=5)
    plot = Plot("Precision and recall", axis((0, 1), "Recall", steps=5), y, caption)
    plot.level("target", prevalence, "Guessing")
    steps = zip(pairwise([0.0, *points.recall]), points.precision, strict=True)
    plot.line("observed", [(recall, level) for ends, level in steps for recall in ends], "Model")
    _mark_flags(scope, plot, scope.value("recall"), scope.value("precision"))
    return plot


def _workload(scope: Scope, points: OperatingPoints) -> Plot:
    recall, rate = scope.value("recall"), scope.value("flag_rate")
    caption = f"What a lower threshold would catch, and how many {scope.units} it would flag."
    if recall is not None and rate is not None:
        caption = f"Flagging {rate:.0%} of {scope.units} caught {recall:.0%} of {scope.outcomes}."
    x = axis((0, 1), f"Share of {scope.units} flagged", percent=True, steps=5)
    plot = Plot("Workload and recall", x, axis((0, 1), "Recall", steps=5), caption)
    if scope.floor is not None and not scope.has_care:  # the curve is of observed recall
        plot.level("target", scope.floor, f"Floor {words.floor_text(scope.floor)}")
    plot.line("observed", [(0, 0), *zip(points.flag_rate, points.recall, strict=True)], "Model")
    _mark_flags(scope, plot, rate, recall)
    return plot


def _scores(scope: Scope, curves: Curves) -> Plot:
    scores = curves.scores
    spans = list(pairwise(scores.edges))
    # Bins that were merged are wider, and are drawn lower so that area still means share.
    narrowest = min(right - left for left, right in spans)
    outlines = []
    for counts in (scores.non_events, scores.events):
        total = sum(counts)
        heights = (n / total * narrowest / (b - a) for n, (a, b) in zip(counts, spans, strict=True))
        tops = [(edge, top) for span, top in zip(spans, heights, strict=True) for edge in span]
        outlines.append([(scores.edges[0], 0.0), *tops, (scores.edges[-1], 0.0)])
    threshold = scope.headline.threshold if scope.headline else None
    x = axis((*scores.edges, threshold), "Score", steps=5).trimmed(*scores.edges, threshold)
    y = axis(
        (top for outline in outlines for _, top in outline),
        "Share, within each outcome",
        percent=True,
    )
    caption = "The less the two overlap, the better. The end bars take in the scores beyond them."
    plot = Plot("Scores by outcome", x, y, caption)
    plot.line("others", outlines[0], f"No {scope.outcome}")
    plot.line("events", outlines[1], words.sentence_case(scope.outcome))
    if threshold is not None:
        # A whole-number score has its bar around it, and all of that bar is flagged.
        cut = ceil(threshold) - 0.5 if all(edge % 1 == 0.5 for edge in scores.edges) else threshold
        plot.upright("cut", cut, f"Threshold {threshold:.15g}")
    return plot


def _calibration(scope: Scope, curve: CalibrationCurve, before: Curves | None) -> Plot:
    reach = (0, *curve.predicted, *curve.ci_high)
    caption = (
        f"Observed / expected {_figure(scope, 'observed_expected')}. "
        "Above the diagonal, risk is underestimated."
    )
    x, y = axis(reach, "Predicted risk", percent=True), axis(reach, "Observed rate", percent=True)
    pairs = list(zip(curve.predicted, curve.observed, strict=True))
    described = "; ".join(f"predicted {p:.1%}, observed {o:.1%}" for p, o in pairs)
    plot = Plot("Calibration", x, y, caption, f"{caption} From the lowest risk: {described}.")
    plot.line("target", [(0, 0), (x.high, x.high)], "Ideal")
    for style, name, drawn in (
        ("earlier", "Reference period", before.calibration if before else None),
        ("observed", "Model", curve),
    ):
        if drawn:
            smooth = zip(drawn.smooth_predicted, drawn.smooth_observed, strict=True)
            plot.line(style, [(p, o) for p, o in smooth if x.holds(p) and y.holds(o)], name)
    plot.whiskers("whisker", zip(curve.predicted, curve.ci_low, curve.ci_high, strict=True))
    for predicted, observed in pairs:
        hint = f"Predicted {predicted:.1%}, observed {observed:.1%}"
        plot.dot("point", predicted, observed, hint, "Bands of risk")
    return plot


def _decision(scope: Scope, curve: DecisionCurve, prevalence: float) -> Plot:
    x = axis((0, *curve.threshold), "Threshold, as a risk", percent=True).trimmed(
        0, *curve.threshold
    )
    y = axis((0, prevalence), "Net benefit").trimmed(-0.12 * prevalence, 1.05 * prevalence)
    caption = "Flags help where the model lies above both other lines."
    benefit, risk = scope.value("net_benefit"), scope.threshold_as_risk
    if benefit is not None and risk is not None and risk < 1:
        everyone = words.number("net_benefit", treat_all(prevalence, risk))
        caption = f"Net benefit {_figure(scope, 'net_benefit')}; treating all gives {everyone}."
    plot = Plot("Decision curve", x, y, caption)
    plot.level("target", 0, "Treat none")
    for style, name, values in (
        ("earlier", "Treat all", curve.treat_all),
        ("observed", "Model", curve.model),
    ):
        plot.line(style, zip(curve.threshold, values, strict=True), name)
    if risk is not None and x.holds(risk) and benefit is not None and y.holds(benefit):
        _mark_flags(scope, plot, risk, benefit)
    return plot


def treat_all(prevalence: float, risk: float) -> float:
    """The net benefit of flagging everyone."""
    return prevalence - (1 - prevalence) * risk / (1 - risk)
