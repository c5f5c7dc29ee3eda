"""The user's own rules: a warning when a metric's whole interval is past a limit."""

import numpy as np

from monitor.alerts.detectors.checks import Verdicts
from monitor.alerts.rules.declaration import Requires, WarningRule
from monitor.alerts.rules.watch import Watch
from monitor.disclosure.too_few import has_too_few
from monitor.results.figures import Departure
from monitor.results.periods import Period
from monitor.results.slices import Slice
from monitor.results.status import BlindSpot
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS, Metric, Needs

_NONE = Estimate(None)


def _watch_limits(rule: WarningRule, watch: Watch) -> None:
    ended, site = watch.history.ended, watch.model.site
    for limit in watch.model.alerts.rules if ended else ():
        dimension = "site" if site and limit.dimension == site else limit.dimension or "overall"
        in_scope = {
            k for k in ended.slices if k.dimension == dimension and limit.group in (None, k.group)
        }
        estimates = [
            [
                _usable(w, key, METRICS[limit.metric]) if key in in_scope else _NONE
                for key in ended.slices
            ]
            for w in ended.windows
        ]
        if all(estimate is _NONE for row in estimates for estimate in row):
            watch.blind_spots.append(BlindSpot("idle limit", name=limit.metric))
        for is_ceiling, value in ((False, limit.below), (True, limit.above)):
            if value is not None:
                _watch_side(rule, watch, estimates, limit.metric, is_ceiling, value)


def _usable(window: Period, key: Slice, metric: Metric) -> Estimate:
    result = window.slices.get(key)
    if (
        result is None
        or key in window.withheld
        or (metric.of_label_feed and window.status != "mature")
    ):
        return _NONE
    estimate = result.metrics.get(metric.name, _NONE)
    bounded = estimate.value if metric.interval == "none" else estimate.ci_low
    return (
        _NONE
        if bounded is None or (Needs.LABELS in metric.needs and has_too_few(result))
        else estimate
    )


def _watch_side(
    rule: WarningRule,
    watch: Watch,
    estimates: list[list[Estimate]],
    metric: str,
    is_ceiling: bool,
    limit: float,
) -> None:
    ended = watch.history.ended
    value, low, high = (
        (np.array([[getattr(e, name) for e in row] for row in estimates], float) - limit)
        * (1 if is_ceiling else -1)
        for name in ("value", "ci_low", "ci_high")
    )
    watch.follow(
        rule,
        Verdicts(
            ended,
            size=value,
            fires=np.fmin.reduce([value, low, high]) > 0,
            clears=value <= 0,
            figures=lambda w, at: Departure(
                window=ended.windows[w].start,
                estimate=estimates[w][at],
                against=limit,
                is_higher=is_ceiling,
                metric=metric,
            ),
        ),
        f"{metric} {'above' if is_ceiling else 'below'} {limit:g}",
    )


METRIC_LIMIT = WarningRule(
    name="metric_limit",
    title="A limit is passed",
    needs=Requires.PRESENT,
    bad="either",
    runbook="The limit that your config sets on the metric in `topic`",
    watch=_watch_limits,
)
