"""What the charts could detect, and what was already wrong before they began."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from monitor.alerts.baseline import (
    CHARTS,
    RISK_TOLERANCE,
    SLOPE_TOLERANCE,
    TOO_EXTREME,
    TOO_MODERATE,
)
from monitor.alerts.charts import evidence_if_harmed
from monitor.alerts.ledger import Ledger
from monitor.alerts.paging import Charts
from monitor.analysis.calendar import Calendar
from monitor.config.model import Model
from monitor.results import words
from monitor.results.judgement import Chart, StandingGap
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate

_TEN_YEARS = 520  # weeks
_HARM = (
    "A drop in recall to {:.2f}",
    "Odds of the outcome {:.1f} times those predicted",
    "Odds of the outcome {:.2f} times those predicted",
    "A fall in the calibration slope to {:.2f}",
    "A rise in the calibration slope to {:.2f}",
)


def chart_outlook(model: Model, charts: Charts, recent: Ledger, present: Ledger) -> Iterator[Chart]:
    """`recent` mature windows give the volume. Only slices in the `present` windows are listed."""
    baseline, weeks_a_window = charts.baseline, 52 / Calendar.of(model).per_year
    gain = evidence_if_harmed(recent, baseline) if recent else np.zeros_like(baseline.tolerated)
    level = charts.path[-1] / charts.level if len(charts.ledger) else np.zeros_like(gain)
    exists = np.isfinite(baseline.tolerated) & present.predictions.any(axis=0)
    # The two slope charts are one rule, which stands wherever the further of them does.
    steeper = (level[TOO_MODERATE] > level[TOO_EXTREME]) | ~exists[TOO_EXTREME]
    exists[TOO_EXTREME] &= ~steeper
    exists[TOO_MODERATE] &= steeper
    for at, chart in np.argwhere(exists.T).tolist():
        key, harmful = charts.ledger.slices[at], float(baseline.harmful[chart, at])
        weeks = None
        if gain[chart, at] > charts.level * weeks_a_window / _TEN_YEARS:
            weeks = ceil(charts.level / gain[chart, at]) * weeks_a_window
        time = _duration(weeks) if recent else "an unknown amount"
        yield Chart(
            CHARTS[chart][0],
            key,
            float(level[chart, at]),
            float(baseline.tolerated[chart, at]),
            harmful,
            weeks,
            f"{_HARM[chart].format(harmful)} {words.where(key)} would take {time} of data "
            "to detect.",
        )


def _duration(weeks: float | None) -> str:
    if weeks is None:
        return "over ten years"
    if weeks >= 104:
        return f"about {weeks / 52:.0f} years"
    return (
        f"about {weeks:.0f} weeks"
        if weeks >= 1.5
        else "about a week"
        if weeks > 0.6
        else "a few days"
    )


def standing_gaps(model: Model, reference: Period) -> list[StandingGap]:
    """Only where the whole interval misses the target: half of all noise lies below any line."""
    shown = reference.shown()
    found = {key: list(_gaps_of(model, key, shown)) for key in shown.slices}
    shared = found.get(OVERALL, [])

    def is_its_own(gap: StandingGap) -> bool:
        """A slice that is only as far off as everyone is part of the overall gap."""
        for wide in shared:
            if gap.slice != OVERALL and wide.rule == gap.rule:
                (lowest, highest), (low, high) = _bounds(wide.estimate), _bounds(gap.estimate)
                return high < lowest or low > highest
        return True

    gaps = [gap for of_slice in found.values() for gap in of_slice if is_its_own(gap)]
    note = " It was already so in the reference, so it does not page."
    return [replace(gap, summary=gap.summary + note) for gap in gaps]


def _bounds(estimate: Estimate | None) -> tuple[float, float]:
    if estimate is None or estimate.ci_low is None or estimate.ci_high is None:
        return -np.inf, np.inf
    return estimate.ci_low, estimate.ci_high


def _gaps_of(model: Model, key: Slice, reference: Period) -> Iterator[StandingGap]:
    result, place = reference.slices[key], words.where(key)
    outcomes, floor = words.plural(model.outcome), model.alerts.recall_floor
    recall = result.metrics["recall"]
    if floor and _bounds(recall)[1] < floor:
        figure = words.with_interval(recall)
        if result.support == "insufficient":
            flagged = result.metrics["true_positives"].value
            figure = f"{flagged:.0f} of {result.positives} {outcomes} flagged"
        summary = f"Recall {place} is below the floor of {floor:.2f}: {figure}."
        yield StandingGap("recall_low", key, "recall", recall, floor, summary)
    if result.support == "insufficient" or "observed_expected" not in result.metrics:
        return

    ratio = result.metrics["observed_expected"]
    low, high = _bounds(ratio)
    # Where care is recorded the charts leave treated rows out, and this figure does not.
    if low > RISK_TOLERANCE or (high < 1 / RISK_TOLERANCE and not model.predictions.intervention):
        way = "underestimated" if low > 1 else "overestimated"
        figure = words.with_interval(ratio)
        summary = f"Risk is {way} {place}: observed over expected {outcomes} is {figure}."
        yield StandingGap(f"risk_{way}", key, "observed_expected", ratio, 1.0, summary)

    slope = result.metrics["calibration_slope"]
    low, high = _bounds(slope)
    if low > 1 / SLOPE_TOLERANCE or high < SLOPE_TOLERANCE:
        summary = (
            f"Predicted risks are too {'moderate' if low > 1 else 'extreme'} {place}: "
            f"the calibration slope is {words.with_interval(slope)}, where 1 is ideal."
        )
        yield StandingGap("calibration_slope", key, "calibration_slope", slope, 1.0, summary)
