"""The user's own rules: a warning when a metric's whole interval is past a limit."""

from collections.abc import Iterator

import numpy as np

from monitor.alerts.detectors.checks import Checks
from monitor.alerts.rules.declaration import Requires, WarningRule
from monitor.alerts.rules.warning_words import saying
from monitor.alerts.rules.watch import Found, Watch
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.figures import Departure
from monitor.results.periods import Period
from monitor.results.slices import Slice
from monitor.results.status import BlindSpot
from monitor.results.too_few import has_too_few
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS, Metric, Needs

_NONE = Estimate(None)


def _watch_limits(rule: WarningRule, watch: Watch) -> Iterator[Found]:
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
            yield BlindSpot("idle limit", name=limit.metric)
        for is_ceiling, value in ((False, limit.below), (True, limit.above)):
            if value is not None:
                yield from _watch_side(rule, watch, estimates, limit.metric, is_ceiling, value)


def _usable(window: Period, key: Slice, metric: Metric) -> Estimate:
    result = window.slices.get(key)
    if result is None or (metric.of_label_feed and window.status != "mature"):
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
) -> Iterator[Found]:
    ended = watch.history.ended
    value, low, high = (
        (np.array([[getattr(e, name) for e in row] for row in estimates], float) - limit)
        * (1 if is_ceiling else -1)
        for name in ("value", "ci_low", "ci_high")
    )

    def figures(w: int, at: int) -> Departure:
        return Departure(
            window=ended.start_of(w), estimate=estimates[w][at], against=limit,
            is_higher=is_ceiling, metric=metric,
        )  # fmt: skip

    # The interval has allowed for chance already, and the user's limit says what matters.
    fires, size = (
        np.fmin.reduce([value, low, high]) > 0,
        1 + np.nan_to_num(value) / (abs(limit) or 1),
    )
    checks = Checks(ended, size * (value > 0), fires, value <= 0, figures, np.zeros_like(fires))
    return watch.alerts(rule, checks, _topic(metric, is_ceiling, limit))


def _topic(metric: str, is_ceiling: bool, limit: float) -> str:
    return f"{metric} {'above' if is_ceiling else 'below'} {limit:g}"


def _is_set(model: Model, alert: Alert) -> bool:
    return any(
        value is not None and _topic(limit.metric, is_ceiling, value) == alert.topic
        for limit in model.alerts.rules
        for is_ceiling, value in ((False, limit.below), (True, limit.above))
    )


METRIC_LIMIT = WarningRule(
    name="metric_limit",
    fires="One of the limits in `[[models.alerts.rules]]` is passed.",
    title="A limit is passed",
    needs=Requires.PRESENT,
    bad="either",
    runbook="The limit that your config sets on the metric in `topic`",
    watch=_watch_limits,
    is_set=_is_set,
    says=saying(
        "{metric} {where} was {figure} {when}, {above} the limit of {usual:g}.",
        without_figure="{metric} {where} was {above} the limit of {usual:g} {when}.",
    ),
)
