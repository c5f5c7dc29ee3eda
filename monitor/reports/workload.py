"""What needs no outcome: how many flags people get, and what they do with them."""

from monitor.reports.counts_over_time import counts_over_time
from monitor.reports.plot import Plot, axis
from monitor.reports.scope import Scope
from monitor.reports.timelines import time_plot, timelines
from monitor.text import words


def workload_plots(scope: Scope) -> list[Plot]:
    counts = (
        _counts(scope, "flags_fired", "Alarms", None) if scope.has_many_scores else None,
        _counts(scope, "flagged", words.plural(scope.flag), scope.capacity),
        _counts(scope, "predictions", f"{scope.units} scored", None),
    )
    return [*filter(None, counts), *timelines(scope, "workload")]


def _counts(scope: Scope, metric: str, title: str, capacity: int | None) -> Plot | None:
    known = counts_over_time(scope, metric)
    if not known:
        return None
    newest = ([count for count in known if not count.is_open] or known)[-1]
    caption = f"{newest.value:,.0f} for {words.dates(*newest.window)}."
    values = [count.value for count in known]
    title = f"{words.sentence_case(title)} each {scope.grain}"
    description = f"{title}, from {min(values):,.0f} to {max(values):,.0f}: {caption}"
    plot = time_plot(scope, title, axis((0, 4, *values, capacity)), caption, description)
    for style, name, is_open in (("bar", "", False), ("bar partial", "Not yet ended", True)):
        bars = []
        for count in known:
            if count.is_open == is_open and count.value:
                left, right = (day.toordinal() for day in count.window)
                gap = (right - left) * 0.12
                bars.append((left + gap, right - gap, count.value))
        plot.bars(style, bars, name)
    if capacity is not None:
        plot.level("target", capacity, f"Capacity {capacity:,}")
    return plot
