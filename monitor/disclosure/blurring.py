"""A slice's figures, worked out again from counts that have been moved by a few patients."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from monitor.disclosure.coarsening import coarse_curves
from monitor.disclosure.noise import draws, seed_of
from monitor.disclosure.rounding import FEWEST_FOR_A_RATE, rough, rough_estimate
from monitor.disclosure.small_slices import FEWEST_SPARED, WITHHELD
from monitor.results.advice import Advice, Comparison, ThresholdProposal
from monitor.results.periods import Period, SliceResult
from monitor.results.slices import Slice
from monitor.results.too_few import NOT_ENOUGH
from monitor.stats.gaps import Proportion
from monitor.stats.intervals import Z95, Estimate, widened, wilson
from monitor.stats.measure import FEW, MIN_SUBJECTS, NO_LABELS_IN, support
from monitor.stats.metrics import METRICS, WITHOUT_CARE, Metric, Needs
from monitor.stats.sample import Floats, Ints
from monitor.stats.shares import CELLS, COUNTS, SHARES_OF_COUNTS

BLURRED = "blurred"  # the `method` of every such figure

# A table is a slice's rows in six cells: the four of `CELLS`, and then the flagged and the
# unflagged rows that have no outcome. Every count is a sum of some of them.
_IN_COUNT = dict(
    zip(COUNTS, np.array([[1] * 6, [1, 1, 0, 0, 1, 0], *np.eye(4, 6, dtype=int)]), strict=True)
)
_NON_EVENTS, _NO_OUTCOME = [3, 1], [5, 4]
_IS_FLAGGED = _IN_COUNT["flagged"] == 1


class Blur(NamedTuple):
    table: tuple[int, ...]  # as it is published
    seed: bytes  # for the figures that do not follow from the table
    variance: float  # of the noise in each cell


class _Move(NamedTuple):
    """The `sizes` of a table before and after, and what a patient stands for in each cell."""

    was: Mapping[str, int]
    now: Mapping[str, int]
    weights: Floats


def table_of(result: SliceResult) -> Ints:
    counts = result.counts
    cells = [counts.get(name, 0) for name in CELLS]
    flagged = counts.get("flagged", 0) - cells[0] - cells[1]
    return np.array([*cells, flagged, result.predictions - sum(cells) - flagged])


def moved(result: SliceResult, noise: Ints, keeps_zeros: bool = False) -> Ints:
    """Its table with `noise` added. With `keeps_zeros`, a group that has no flags gains none."""
    table = table_of(result)
    if result.labelled:
        noise = np.array([*noise[:4], *noise[4:] * (table[4:] > 0)])
    else:  # the same noise as it will have once its outcomes are in
        noise = np.array([0, 0, 0, 0, noise[0] + noise[1], noise[2] + noise[3]])
    if keeps_zeros:
        noise *= np.where(_IS_FLAGGED, table[_IS_FLAGGED].any(), table[~_IS_FLAGGED].any())
    return np.asarray(np.maximum(table + noise, 0))


def plausible(table: Ints, exact: SliceResult, min_cell: int) -> Ints:
    """Noise never makes a shown group look like one that would have been withheld."""
    table, true = table.copy(), table_of(exact)
    cell = max(_NON_EVENTS if exact.labelled else _NO_OUTCOME, key=true.__getitem__)
    if exact.labelled:
        table[cell] += max(FEWEST_SPARED - table[_NON_EVENTS].sum(), 0)
    table[cell] += max(min_cell - table.sum(), 0)
    return table


def sizes(table: Ints) -> dict[str, int]:
    """Every count of a table, and the rows that a metric can declare itself a share of."""
    caught, false_flags, missed, spared = table[:4].tolist()
    return {name: int(cells @ table) for name, cells in _IN_COUNT.items()} | {
        "labelled": caught + false_flags + missed + spared,
        "events": caught + missed,
        "non-events": false_flags + spared,
        "labelled flags": caught + false_flags,
        "caught": caught,
    }


def weighted_sizes(result: SliceResult) -> dict[str, int]:
    """As `sizes`, with each label at its weight."""
    return sizes(np.array([*(round(result.estimated.get(name, 0)) for name in CELLS), 0, 0]))


def _weights(exact: SliceResult, table: Ints) -> Floats:
    """What a patient stands for in each cell of a moved `table`.

    They are rough, since all their digits would give the true counts back. A small cell takes its
    arm's weight, since to have one of its own would show that it is not empty.
    """
    weights = np.ones(len(table))
    if exact.is_weighted:
        labels, estimated = table_of(exact)[:4], [exact.estimated.get(name, 0) for name in CELLS]
        of_arm = np.add.reduceat(estimated, [0, 2]) / np.add.reduceat(labels, [0, 2]).clip(1)
        is_own = (labels > 0) & (table[:4] >= FEW)
        found = np.where(is_own, estimated / labels.clip(1), np.repeat(of_arm, 2))
        weights[:4] = [float(f"{weight:.2g}") or 1 for weight in found]
    return weights


def blurred(exact: SliceResult, blur: Blur) -> SliceResult:
    table = np.array(blur.table)
    was, now, weights = sizes(table_of(exact)), sizes(table), _weights(exact, table)
    # Patients are moved, and take their weights with them.
    plain, heavy = _Move(was, now, np.ones(len(table))), None
    if exact.is_weighted:
        heavy = _Move(weighted_sizes(exact), sizes((table * weights).round().astype(int)), weights)
    is_scarce = support(now["events"], now["non-events"]) == "insufficient"
    metrics = {}
    for name, estimate in exact.metrics.items():
        move = heavy if heavy and METRICS[name].is_weighted else plain
        metrics[name] = _figure(METRICS[name], estimate, move, blur, is_scarce)
    for name, form in WITHOUT_CARE.items():
        # Where no one was treated they are one figure, which must not be seen with two noises.
        if form in metrics and exact.metrics[form] == exact.metrics.get(name):
            metrics[form] = metrics[name]
    if exact.positives is None:
        return SliceResult(now["predictions"], None, None, None, metrics)
    enough, curves = support(now["events"], now["non-events"]), None
    # A step of a weighted curve may look like twenty patients, and be one.
    is_plenty = min(now["events"], now["non-events"]) >= FEWEST_FOR_A_RATE
    if exact.curves and is_plenty and not exact.is_weighted:
        curves = coarse_curves(exact.curves, now["events"], now["non-events"])
    return SliceResult(now["predictions"], now["labelled"], now["events"], enough, metrics, curves)


def _figure(metric: Metric, exact: Estimate, move: _Move, blur: Blur, is_scarce: bool) -> Estimate:
    was, now, weights = move
    if exact.reason in (WITHHELD, *NO_LABELS_IN.values()):
        return exact
    if (count := metric.name.removeprefix("estimated_")) in COUNTS:
        return Estimate(now[count], method=BLURRED)
    if metric.name in SHARES_OF_COUNTS:
        return _share(metric, exact, move, blur)
    if metric.of_label_feed and exact.value is None:
        return exact
    # Whether such a figure is defined would otherwise tell that the true count of events is 0.
    if exact.value is None or (metric.is_outcome_rate and is_scarce):
        return Estimate(None, reason=NOT_ENOUGH)

    # Beside the counts, a figure with all of its digits would give the true ones back. So it moves
    # as far as a few patients would move it, and is rounded.
    value, (low, high) = exact.value, exact.bounds
    step = 0.0  # what one patient is worth
    if metric.scales_with and metric.scales_with[1]:
        name, power = metric.scales_with
        scale = (max(now[name], 1) / max(was[name], 1)) ** power
        if Needs.PROBABILITY in metric.needs:  # moved patients bring the average risk with them
            scale *= was["labelled"] / now["labelled"]
        value, low, high = value * scale, low * scale, high * scale
        step = value / max(now[name] / weights.max(), 1)
    elif not (metric.is_free_of_counts or metric.of_label_feed):
        patients = {name: size / weights.max() for name, size in was.items()}
        step = _worth_of_a_patient(metric, high - low, patients)
        shift = step * int(draws(seed_of(blur.seed, metric.name), 1)[0])
        value, low, high = value + shift, low + shift, high + shift
    least = -inf if metric.unit == "number" and not metric.scales_with else 0
    most = 1 if metric.unit == "ratio" else inf
    low, high = widened(value, low, high, step * sqrt(blur.variance))
    value, low, high = (rough(min(max(x, least), most)) for x in (value, low, high))
    value = round(value) if metric.unit == "count" else value
    if exact.ci_low is None:
        return Estimate(value, method=BLURRED, reason=exact.reason)
    return Estimate(value, low, high, BLURRED)


def _worth_of_a_patient(metric: Metric, width: float, rows: Mapping[str, float]) -> float:
    """How far one patient moves a figure. The `width` of its interval is the sum of them all."""
    if metric.unit == "count":
        return 1.0
    among = max(rows[metric.share_of or ("events" if metric.is_outcome_rate else "flagged")], 1)
    return 1 / among if metric.share_of or width == inf else width / (2 * Z95 * sqrt(among))


def _share(metric: Metric, exact: Estimate, move: _Move, blur: Blur) -> Estimate:
    """With Wilson's interval, widened for the noise and for patients who have several rows."""
    counted, among = SHARES_OF_COUNTS[metric.name]
    hits, rows = (sum(_IN_COUNT[name] for name in names) for names in (counted, among))
    table = blur.table * move.weights
    if not (whole := float(rows @ table)):
        return Estimate(None, reason=metric.undefined)
    value, size = float(hits @ table) / whole, float(np.sign(rows) @ table)
    if np.dot(np.sign(rows), blur.table) < MIN_SUBJECTS:
        return Estimate(value, method=BLURRED, reason="too few cases for an interval")
    # In halves, since its exact value follows from the exact counts.
    effect = 1.0
    if exact.value is not None:
        true_size = sum(move.was[name] for name in set(among))
        effect = max(int(2 * Proportion.of(exact, true_size).design_effect) / 2, 1.0)
    steps = ((hits - value * rows) * move.weights)[:4]
    noise = sqrt(blur.variance * float(steps @ steps)) / whole
    low, high = widened(value, *wilson(value, size / effect), noise)
    return Estimate(value, max(low, 0.0), min(high, 1.0), BLURRED)


def without_outcomes(result: SliceResult) -> SliceResult:
    absent = Estimate(None, reason=WITHHELD)
    metrics = {
        name: absent if Needs.LABELS in METRICS[name].needs else estimate
        for name, estimate in result.metrics.items()
    }
    return replace(
        result, labelled=None, positives=None, support=None, metrics=metrics, curves=None
    )


def blurred_advice(advice: Advice, exact: Period, now: Mapping[Slice, SliceResult]) -> Advice:
    """A blurred slice's advice moves with its figures."""

    def shifted(value: float | None, key: Slice, metric: str) -> float | None:
        was, to = (
            r.metrics.get(metric, Estimate(None)).value for r in (exact.slices[key], now[key])
        )
        if value is None or was is None or to is None:
            return None
        return rough(
            min(max(value + to - was, 0), 1)
            if METRICS[metric].unit == "ratio"
            else value + to - was
        )

    def comparison(c: Comparison) -> Comparison:
        return replace(
            c,
            champion_value=shifted(c.champion_value, c.slice, c.metric),
            challenger_value=shifted(c.challenger_value, c.slice, c.metric),
            difference=rough_estimate(c.difference),
            rows=round(c.rows * now[c.slice].predictions / exact.slices[c.slice].predictions),
        )

    def remedy(r: ThresholdProposal) -> ThresholdProposal:
        flags = {name: round(getattr(r, name)) for name in ("flags_a_week", "flags_a_week_now")}
        return replace(r, recall=rough_estimate(r.recall), recall_now=None, **flags)

    return replace(
        advice,
        comparisons=tuple(comparison(c) if c.slice in now else c for c in advice.comparisons),
        remedies=tuple(remedy(r) if r.slice in now else r for r in advice.remedies),
    )
