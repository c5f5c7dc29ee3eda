"""The charts of what an alert is about: those on its own page, and the small one in a summary."""

from typing import NamedTuple

from monitor.alerts.rules import RULES, grew_from
from monitor.reports.counts_over_time import Count, counts_over_time
from monitor.reports.plot import XY, Axis, Plot, axis
from monitor.reports.scope import Scope
from monitor.reports.timelines import sparkline, time_plot, timeline
from monitor.reports.trends import RECENT, trend
from monitor.results.alerts import Alert
from monitor.results.figures import Harm, Relation
from monitor.results.interim import is_interim
from monitor.results.periods import Window
from monitor.stats.metrics import METRICS
from monitor.text import words


class _Series(NamedTuple):
    title: str
    points: list[XY]
    is_share: bool = False


def alert_plots(scope: Scope, alert: Alert) -> list[Plot]:
    """What an alert is about over time, and for a page, how its evidence built up."""
    metric, plots = RULES[alert.rule].metric, []
    if _is_in_windows(alert) and metric and (series := trend(scope, metric)).known:
        plots.append(timeline(scope, series))
    elif found := _series_of(scope, alert):
        y = axis([0, *(value for _, value in found.points)], percent=found.is_share)
        plots.append(time_plot(scope, found.title, y, "", f"{found.title} over time."))
        plots[-1].line("observed", found.points)
    if isinstance(alert.figures, Harm) and alert.figures.evidence:
        caption = f"Added up {scope.grain} by {scope.grain}. It pages at 100%, and resolves at 0."
        plot = time_plot(scope, "Evidence", axis((0, 1), percent=True), caption, caption)
        plot.line("observed", [(day.toordinal(), share) for day, share in alert.figures.evidence])
        plots.append(plot)
    return plots


def small_plot(scope: Scope, alert: Alert) -> Plot | None:
    """Of the newest windows, in the alert's own slice."""
    metric = RULES[alert.rule].metric
    if (
        _is_in_windows(alert)
        and metric
        and (plot := sparkline(series := trend(scope, metric, RECENT, alert.slice)))
    ):
        title = METRICS[series.metric].title + " as observed" * series.is_lowered_by_care
        length, judged = len(series.points), scope.judged(metric, alert.slice)
        if scope.headline and judged.value is not None:
            name, figure = METRICS[scope.form(metric)].title, words.figure(metric, judged)
            when = words.dates(scope.headline.start, scope.headline.end)
            plot.caption = f"{name}{',' * (',' in name)} was {figure} from {when}."
    elif (found := _series_of(scope, alert)) and len(points := found.points[-RECENT:]) > 1:
        title, length, top = found.title, len(points), max(value for _, value in points) or 1
        plot = Plot("", Axis(points[0][0], points[-1][0]), Axis(0, top), "", f"{title} over time.")
        plot.line("observed", points)
    else:
        return None
    plot.upright("alarm", alert.opened_window.toordinal())
    plot.title = f"{title}, {words.counted(length, scope.grain)}"
    return plot


def _is_in_windows(alert: Alert) -> bool:
    """No window has a figure of a pocket, or of an interim horizon."""
    return not (alert.slice.is_pocket or is_interim(alert))


def _series_of(scope: Scope, alert: Alert) -> _Series | None:
    """Of a warning that is about no outcome metric."""
    key, chart = alert.slice, (grew_from(alert) or RULES[alert.rule]).chart
    if not _is_in_windows(alert) or isinstance(alert.figures, Relation):
        return None
    if drift := [d for d in scope.snapshot.drift if (d.slice, d.feature) == (key, alert.topic)]:
        is_share = chart == "missing"
        title = "Share missing" if is_share else "Population stability index"
        found = [
            Count(Window(d.window_start, d.window_end), d.missing_share if is_share else d.psi)
            for d in drift
        ]
        return _Series(title, [(one.middle, one.value) for one in found], is_share)
    if chart == "events":
        events = ((window.span, scope.events(window, key)) for window in scope.snapshot.windows)
        title, found = scope.outcomes, [Count(span, n) for span, n in events if n is not None]
    elif chart == "flagged":
        title, found = words.plural(scope.flag), counts_over_time(scope, "flagged", key)
    else:
        title, found = f"{scope.units} scored", counts_over_time(scope, "predictions", key)
    # Part of a window is no fall, but a stop must show before its first whole window has ended.
    points = [(one.middle, one.value) for one in found if not (one.is_open and one.value)]
    return _Series(words.sentence_case(title), points) if points else None
