"""The one test of whether a figure misses its target, for any period that is judged."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import log

from monitor.alerts.detectors.cusums import Cusums
from monitor.alerts.rules import PAGING_RULES, judged_form
from monitor.config.alerts import Alerts
from monitor.results.gaps import group_gaps
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import Miss, StandingGap
from monitor.results.too_few import has_too_few
from monitor.stats.intervals import Estimate


def misses(settings: Alerts, period: Period, keys: Sequence[Slice]) -> list[Miss]:
    """Worst first. The whole interval must miss, since half of all noise lies below any line."""
    found = {}
    for key, rule in product(keys, PAGING_RULES.values()):
        target, result = rule.target(settings), period.slices[key]
        metric, estimate = rule.judged(result)
        if target and target.is_missed_by(estimate, result):
            is_above = estimate.bounds[0] > target.aim
            whole = rule.judged(period.slices[OVERALL])[1]
            is_worse = _is_clearly_beyond(estimate, whole.value, is_above)
            miss = Miss(rule.name, key, metric, target.aim, is_above, is_worse)
            found[miss] = abs(log(max(estimate.value or 0, 1e-3) / target.aim))
    return sorted(found, key=lambda miss: -found[miss])


def _is_clearly_beyond(estimate: Estimate, level: float | None, is_above: bool) -> bool:
    low, high = estimate.bounds
    return level is None or (low > level if is_above else high < level)


def standing_gaps(settings: Alerts, reference: Period, cusums: Cusums) -> list[StandingGap]:
    """The misses that the reference already had. They page only if they get worse."""
    keys = [key for key in reference.slices if key in cusums.series.slices]
    found = [
        m for m in misses(settings, reference, keys) if not _is_held_to_more(m, reference, cusums)
    ]
    everywhere = {miss.rule for miss in found if miss.slice == OVERALL}
    gaps = []
    for miss in found:
        result = reference.slices[miss.slice]
        estimate = result.metrics[miss.metric]
        if miss.slice != OVERALL and miss.rule in everywhere:
            # A slice that is only as far off as everyone is part of the overall gap.
            low, high = PAGING_RULES[miss.rule].judged(reference.slices[OVERALL])[1].bounds
            if estimate.bounds[0] <= high and low <= estimate.bounds[1]:
                continue
        caught = result.counts["true_positives"], result.positives or 0
        gaps.append(
            StandingGap(
                miss.rule, miss.slice, miss.metric, estimate, miss.target, miss.is_above,
                caught=caught if has_too_few(result) else None,
            )
        )  # fmt: skip
    return gaps


def _is_held_to_more(miss: Miss, reference: Period, cusums: Cusums) -> bool:
    """A new reference that is clearly worse than the standard before it excuses nothing."""
    at, estimate = cusums.series.slices.index(miss.slice), reference.slices[miss.slice].metrics
    return any(
        test.set_by[at].standard != "reference"
        and (test.worse > 0) == miss.is_above
        and _is_clearly_beyond(estimate[miss.metric], float(test.usual[at]), miss.is_above)
        for test in (cusum.test for cusum in cusums.each if cusum.test.rule.name == miss.rule)
    )


def as_it_stands(gap: StandingGap, headline: Period | None) -> StandingGap:
    """A gap has closed once the headline's interval reaches the target that was missed."""
    result = headline.slices.get(gap.slice) if headline else None
    if result is None or has_too_few(result):
        return gap
    now = PAGING_RULES[gap.rule].judged(result)[1]
    lasts = now.ci_low is None or _is_clearly_beyond(now, gap.target, gap.is_above)
    return replace(gap, lasts=lasts)


def lagging_groups(
    period: Period | None, keys: Sequence[Slice], sound: Sequence[Slice]
) -> tuple[Slice, ...]:
    """The `sound` groups whose recall is clearly lower than everyone else's, widest gap first."""
    recall = judged_form("recall", period.slices.get(OVERALL) if period else None)
    gaps = group_gaps(period, keys, recall) if period else {}
    below = [key for key in sound if key in gaps and gaps[key].bounds[1] < 0]
    return tuple(sorted(below, key=lambda key: gaps[key].value or 0))
