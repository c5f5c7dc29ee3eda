"""Shortfalls that never page: those that the reference had, and groups that lag the rest."""

from collections.abc import Sequence
from itertools import product
from math import log

from monitor.alerts.detectors.cusums import Cusums
from monitor.alerts.rules import PAGING_RULES, judged_form
from monitor.alerts.rules.declaration import PagingRule
from monitor.config.alerts import Alerts
from monitor.results.gaps import group_gaps
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import StandingGap
from monitor.results.too_few import has_too_few
from monitor.stats.intervals import Estimate


def is_clearly_beyond(estimate: Estimate, level: float | None, is_above: bool) -> bool:
    low, high = estimate.bounds
    return level is None or (low > level if is_above else high < level)


def standing_gaps(settings: Alerts, reference: Period, cusums: Cusums) -> list[StandingGap]:
    """The targets that the reference already missed, worst first. They page only if worse."""
    keys = [key for key in reference.slices if key in cusums.series.slices]
    found = (_gap(settings, reference, *one) for one in product(keys, PAGING_RULES.values()))
    gaps = [gap for gap in found if gap and not _is_held_to_more(gap, cusums)]
    overall = {gap.rule: gap.estimate.bounds for gap in gaps if gap.slice == OVERALL}

    def is_its_own(gap: StandingGap) -> bool:
        """A slice that is only as far off as everyone is part of the overall gap."""
        if gap.slice == OVERALL or gap.rule not in overall:
            return True
        (low, high), (own_low, own_high) = overall[gap.rule], gap.estimate.bounds
        return own_low > high or own_high < low

    return sorted(filter(is_its_own, gaps), key=lambda gap: -distance(gap.estimate, gap.target))


def distance(estimate: Estimate, target: float) -> float:
    return abs(log(max(estimate.value or 0, 1e-3) / target))


def _gap(settings: Alerts, reference: Period, key: Slice, rule: PagingRule) -> StandingGap | None:
    target, result = rule.target(settings, None), reference.slices[key]
    metric, estimate = rule.judged(result)
    if not (target and target.is_missed_by(estimate) and target.is_real(result)):
        return None
    if has_too_few(result) and target.needs_many_events:
        return None
    caught = result.counts["true_positives"], result.positives or 0
    return StandingGap(
        rule.name, key, metric, estimate, target.aim, estimate.bounds[0] > target.aim,
        caught=caught if has_too_few(result) else None,
    )  # fmt: skip


def _is_held_to_more(gap: StandingGap, cusums: Cusums) -> bool:
    """A new reference that is clearly worse than the standard before it excuses nothing."""
    at = cusums.series.slices.index(gap.slice)
    return any(
        test.set_by[at].standard != "reference"
        and (test.worse > 0) == gap.is_above
        and is_clearly_beyond(gap.estimate, float(test.usual[at]), gap.is_above)
        for test in (cusum.test for cusum in cusums.each if cusum.test.rule.name == gap.rule)
    )


def lagging_groups(
    period: Period | None, keys: Sequence[Slice], sound: Sequence[Slice]
) -> tuple[Slice, ...]:
    """The `sound` groups whose recall is clearly lower than everyone else's, widest gap first."""
    recall = judged_form("recall", period.slices.get(OVERALL) if period else None)
    gaps = group_gaps(period, keys, recall) if period else {}
    below = [key for key in sound if key in gaps and gaps[key].bounds[1] < 0]
    return tuple(sorted(below, key=lambda key: gaps[key].value or 0))
