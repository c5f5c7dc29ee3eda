"""The charts on an alert's own page."""

from datetime import date

from monitor.alerts.rules import RULES, grew_from
from monitor.reports.plot import Plot, axis
from monitor.reports.scope import Scope
from monitor.reports.timelines import time_plot, timeline
from monitor.reports.trends import trend
from monitor.results.alerts import Alert
from monitor.results.figures import Harm
from monitor.text import words


def alert_plots(scope: Scope, alert: Alert) -> list[Plot]:
    """What an alert is about over time, and for a page, how its evidence built up."""
    metric, plots = RULES[alert.rule].metric, []
    has_trend = not alert.slice.is_pocket  # no window has a figure of a pocket
    if has_trend and metric and (series := trend(scope, metric)).known:
        plots.append(timeline(scope, series))
    elif has_trend and (points := _points_of(scope, alert)):
        title, values = points
        plots.append(
            time_plot(scope, title, axis([0, *values.values()]), "", f"{title} over time.")
        )
        plots[-1].line("observed", [(day.toordinal(), value) for day, value in values.items()])
    if isinstance(alert.figures, Harm) and alert.figures.evidence:
        caption = f"Added up {scope.grain} by {scope.grain}. It pages at 100%, and resolves at 0."
        plot = time_plot(scope, "Evidence", axis((0, 1), percent=True), caption, caption)
        plot.line("observed", [(day.toordinal(), share) for day, share in alert.figures.evidence])
        plots.append(plot)
    return plots


def _points_of(scope: Scope, alert: Alert) -> tuple[str, dict[date, float]] | None:
    """Of a warning that is about no outcome metric."""
    drift = [d for d in scope.snapshot.drift if (d.slice, d.feature) == (scope.key, alert.topic)]
    chart = (grew_from(alert) or RULES[alert.rule]).chart
    if drift and chart == "missing":
        return "Share missing", {d.window_start: d.missing_share for d in drift}
    if drift:
        return "Population stability index", {d.window_start: d.psi for d in drift}
    windows = [w for w in scope.snapshot.windows if w.status != "open"]
    if chart == "events":
        title, counts = scope.outcomes, {w.start: scope.events(w) for w in windows}
        values = {day: float(count) for day, count in counts.items() if count is not None}
    else:
        title, metric = (
            ("flags", "flagged") if chart == "flagged" else (f"{scope.units} scored", "predictions")
        )
        found = {w.start: scope.estimate(w, metric).value for w in windows}
        values = {day: value for day, value in found.items() if value is not None}
    return (words.sentence_case(title), values) if values else None
