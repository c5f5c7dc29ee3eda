"""The user's own rules: a warning when a metric's whole interval is past a limit."""

import numpy as np

from monitor.alerts.ledger import Ledger
from monitor.alerts.watch import Watch
from monitor.config.alerts import Rule
from monitor.results import words
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS, Needs


def watch_limits(watch: Watch, ended: Ledger) -> list[str]:
    """Returns a note for each rule that has nothing to look at."""
    notes = []
    for rule in watch.model.alerts.rules if ended else ():
        dimension = (
            "site" if rule.dimension == watch.model.site and rule.dimension else rule.dimension
        )
        in_scope = [
            key.dimension == (dimension or OVERALL.dimension) and rule.group in (None, key.group)
            for key in ended.slices
        ]
        estimates = [
            [
                _usable(window, key, rule) if wanted else None
                for key, wanted in zip(ended.slices, in_scope, strict=True)
            ]
            for window in ended.windows
        ]
        if not any(map(any, estimates)):
            notes.append(
                f"The rule on {rule.metric} has no figure to judge. Check its dimension and group."
            )
        for side, limit in (("below", rule.below), ("above", rule.above)):
            if limit is not None:
                _watch_side(watch, ended, estimates, rule.metric, side, limit)
    return notes


def _usable(window: Period, key: Slice, rule: Rule) -> Estimate | None:
    result, metric = window.slices.get(key), METRICS[rule.metric]
    if result is None or key in window.withheld:
        return None
    if Needs.LABELS in metric.needs and result.support == "insufficient":
        return None
    if rule.metric == "label_coverage" and window.status != "mature":
        return None
    estimate = result.metrics.get(rule.metric)
    bounded = estimate and (estimate.value if metric.interval == "none" else estimate.ci_low)
    return None if bounded is None else estimate


def _watch_side(
    watch: Watch,
    ledger: Ledger,
    estimates: list[list[Estimate | None]],
    metric: str,
    side: str,
    limit: float,
) -> None:
    figures = np.array(
        [[(e.value, e.ci_low, e.ci_high) if e else (None,) * 3 for e in row] for row in estimates],
        float,
    )
    past = (figures - limit) * (1 if side == "above" else -1)

    def describe(w: int, at: int) -> str:
        estimate = estimates[w][at]
        assert estimate is not None
        when = words.window_name(watch.model, ledger.windows[w].start)
        return (
            f"{METRICS[metric].title} {words.where(ledger.slices[at])} was "
            f"{words.with_interval(estimate)} {when}, {side} the limit of {limit:g}."
        )

    wholly_past = np.fmin.reduce(past, axis=-1) > 0
    topic = f"{metric} {side} {limit:g}"
    watch.follow(
        "metric_limit", topic, ledger, past[..., 0], wholly_past, past[..., 0] <= 0, describe
    )
