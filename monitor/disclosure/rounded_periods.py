"""A period's counts rounded, and each of its figures worked out again from them."""

from collections.abc import Collection
from dataclasses import replace

from monitor.disclosure.blurring import Blur, blurred, moved, sizes, table_of, weighted_sizes
from monitor.disclosure.coarsening import coarse_curves
from monitor.disclosure.noise import draws, seed_of, variance
from monitor.disclosure.rounding import rough, rough_estimate, rounded, rounded_rate
from monitor.results.advice import Advice
from monitor.results.periods import Finding, Period, SliceResult
from monitor.results.slices import Slice
from monitor.results.too_few import FEW, NOT_ENOUGH, is_few
from monitor.stats.intervals import Estimate
from monitor.stats.measure import NO_LABELS_IN, support
from monitor.stats.metrics import METRICS, Metric
from monitor.stats.shares import ESTIMATED_CELLS

_SCALE = 1.0  # of the noise, which is then about as large as the error of rounding
_ATTEMPTS = 50  # about one draw in twenty will do even where several counts are just at 10


def rounded_period(period: Period, seed: bytes, known: Collection[Slice] = ()) -> Period:
    """A `known` slice with no row is withheld like a small one, or its absence would say 0."""
    slices = {
        key: _rounded_result(_unsettled(result, seed_of(seed, *key, *map(str, period.span))))
        for key, result in period.slices.items()
        if key not in period.withheld and not is_few(rounded(result.predictions))
    }
    return replace(
        period,
        slices=slices,
        withheld=frozenset({*known, *period.slices, *period.withheld} - slices.keys()),
        findings=rounded_findings(period.findings),
        advice=period.advice and _rounded_advice(period.advice, period),
        counts=None,
        site_findings=(),
        site_scores=(),
        versions=(),
        funnel=(),
    )


def rounded_findings(findings: Collection[Finding]) -> tuple[Finding, ...]:
    return tuple(finding._replace(rows=rounded(finding.rows)) for finding in findings)


def _unsettled(result: SliceResult, seed: bytes) -> SliceResult:
    """Each count moved by a patient or two, though never across 10.

    Rounding alone fails over the weeks: each pool narrows a count, until one value is left.
    """
    table = table_of(result)
    few = [count <= FEW for count in sizes(table).values()]
    for attempt in range(_ATTEMPTS):
        tried = moved(result, draws(seed_of(seed, attempt), len(table), _SCALE))
        if [count <= FEW for count in sizes(tried).values()] == few:
            table = tried
            break
    blur = Blur(tuple(table.tolist()), seed, variance(_SCALE))
    return replace(blurred(replace(result, curves=None), blur), curves=result.curves)


def _rounded_result(result: SliceResult) -> SliceResult:
    figures = ((name, _rounded_figure(METRICS[name], result)) for name in result.metrics)
    metrics = {name: figure for name, figure in figures if figure}
    if result.labelled is None or result.positives is None:
        return SliceResult(rounded(result.predictions), None, None, None, metrics)
    positives, negatives = rounded(result.positives), rounded(result.labelled - result.positives)
    is_scarce = is_few(positives) or is_few(negatives)
    if is_scarce:
        absent = Estimate(None, reason=NOT_ENOUGH)
        metrics = {n: absent if METRICS[n].is_outcome_rate else e for n, e in metrics.items()}
    has_curves = result.curves and metrics["recall"].value is not None and not result.is_weighted
    return SliceResult(
        rounded(result.predictions),
        rounded(result.labelled),
        positives,
        "insufficient" if is_scarce else support(positives, negatives),
        metrics,
        coarse_curves(result.curves, result.positives, result.labelled - result.positives)
        if result.curves and has_curves
        else None,
    )


def _rounded_figure(metric: Metric, result: SliceResult) -> Estimate | None:
    """None for a metric that does not declare how it rests on counts."""
    exact, rows = result.metrics[metric.name], sizes(table_of(result))
    if exact.reason in NO_LABELS_IN.values():
        return exact
    if metric.name in ESTIMATED_CELLS and is_few(
        rounded(rows[metric.name.removeprefix("estimated_")])
    ):
        return Estimate(None, reason=NOT_ENOUGH)  # divided by its weight, it is a small count
    if metric.is_weighted and result.is_weighted:
        rows = weighted_sizes(result)
    if metric.unit == "count":
        return exact if exact.value is None else Estimate(rounded(exact.value), method="rounded")
    if metric.share_of:
        if metric.of_label_feed and exact.value is None:
            return exact
        return rounded_rate(exact, rows[metric.share_of])
    if metric.scales_with:
        name, power = metric.scales_with
        if is_few(rounded(rows[name])):
            return Estimate(None, reason=NOT_ENOUGH)
        return rough_estimate(exact, (rounded(rows[name]) / rows[name]) ** power)
    return rough_estimate(exact) if metric.is_free_of_counts else None


def _rounded_advice(advice: Advice, period: Period) -> Advice:
    comparisons = (
        replace(
            c,
            champion_value=c.champion_value and rough(c.champion_value),
            challenger_value=c.challenger_value and rough(c.challenger_value),
            difference=rough_estimate(c.difference),
            rows=rounded(c.rows),
        )
        for c in advice.comparisons
        if METRICS[c.metric].is_free_of_counts
    )
    remedies = (
        replace(
            r,
            recall=rounded_rate(r.recall, period.slices[r.slice].rows_of("recall")),
            recall_now=None,
            flags_a_week=rounded(r.flags_a_week),
            flags_a_week_now=rounded(r.flags_a_week_now),
        )
        for r in advice.remedies
        if r.slice in period.slices and not is_few(rounded(r.flags_a_week_now))
    )
    if update := advice.recalibration:
        ratio, slope = (
            (before and rough(before), after and rough(after))
            for before, after in (update.observed_expected, update.calibration_slope)
        )
        update = replace(update, observed_expected=ratio, calibration_slope=slope)
    usable = tuple(remedy for remedy in remedies if remedy.recall.value is not None)
    return Advice(tuple(comparisons), usable, update)
