"""Trends drawn: the small one in a tile, and the full one with changes and alerts marked."""

from dataclasses import dataclass
from datetime import date
from statistics import quantiles

from monitor.alerts.incidents.dates import fault_dates
from monitor.alerts.rules import RULES
from monitor.config.timeline import SilentPeriod
from monitor.reports.plot import Axis, Plot, metric_axis, time_axis
from monitor.reports.scope import Scope
from monitor.reports.trends import Point, Trend, trend
from monitor.results.alerts import incidents
from monitor.results.calendar import DAY, Calendar
from monitor.results.figures import Silence
from monitor.results.slices import OVERALL
from monitor.stats.metrics import METRICS, Needs, TrendSection
from monitor.text import words
from monitor.text.alerts import alert_title, place_of
from monitor.text.policy import policy_shift, switch_words

_MOST_MOMENTS = 12


@dataclass(frozen=True)
class Moment:
    """A recorded change, a switch of version, a silence, or the start of an alert that paged."""

    day: date
    style: str
    mark: str
    text: str
    alert_id: str = ""


def moments(scope: Scope) -> list[Moment]:
    windows = scope.snapshot.windows
    first = windows[0].start if windows else date.max
    changes = [change for change in scope.changes if change.date >= first][-_MOST_MOMENTS:]
    found = []
    for position, change in enumerate(changes):
        parts = [change.note.rstrip(".") or "A recorded change"]
        if scope.model and (shift := policy_shift(scope.model, change.date, scope.key)):
            parts.append(f"Flags went {shift}")
        found.append(Moment(change.date, "change", chr(ord("A") + position), ". ".join(parts)))
    switches = [switch for switch in scope.snapshot.status.switches if switch.day >= first]
    found += [Moment(s.day, "change", "◆", switch_words(s)) for s in switches[-_MOST_MOMENTS:]]
    for start, end, silence in _silences(scope)[-_MOST_MOMENTS:]:
        place, note = f" at {silence.site}" if silence.site else "", silence.note
        text = f"Silenced{place} to {words.long_day(end - DAY)}"
        found.append(
            Moment(start, "quiet", "■", f"{text}: {note}" if scope.key == OVERALL else text)
        )
    paged = incidents(a for a in scope.snapshot.alerts if a.severity == "page")
    for alert in [incident.lead for incident in paged][:_MOST_MOMENTS]:
        if alert.opened_window >= first:
            text = f"{alert_title(alert)} {place_of(alert)}"
            found.append(Moment(alert.opened_window, "alarm", "▼", text, alert.id))
    return sorted(found, key=lambda moment: moment.day)


def _silences(scope: Scope) -> list[tuple[date, date, SilentPeriod]]:
    """Those that touch the windows shown, in whole days."""
    windows, found = scope.snapshot.windows, []
    for silence in scope.silences if scope.model and windows else ():
        assert scope.model
        days = silence.days(scope.model.zone)
        if days[0] <= min(scope.today, scope.end - DAY) and days[1] > windows[0].start:
            found.append((*days, silence))
    return found


def _stops(scope: Scope) -> list[tuple[date, date, str]]:
    """When a feed sent nothing for the whole of the slice, and which feed it was."""
    first, found = scope.snapshot.windows[0].start, []
    for alert in scope.snapshot.alerts:
        is_here = alert.slice.contains(scope.key) or alert.covers(scope.key)
        if isinstance(alert.figures, Silence) and is_here and scope.model:
            start, end = fault_dates(alert, Calendar.of(scope.model))
            if (end := min(end, scope.until)) > max(first, start):
                is_of_labels = RULES[alert.rule].chart == "events"
                found.append((start, end, "no labels" if is_of_labels else "no predictions"))
    return found


def timelines(scope: Scope, section: TrendSection) -> list[Plot]:
    """Of the metrics that have anything to draw."""
    drawn = sorted((m.trend, m.name) for m in METRICS.values() if m.trend and m.trend[0] == section)
    found = {one.metric: one for one in (trend(scope, metric) for _, metric in drawn)}
    return [timeline(scope, series) for series in found.values() if series.known]


def sparkline(series: Trend) -> Plot | None:
    if len(series.known) < 2:
        return None
    reach = _reach(series)
    x = Axis(series.points[0].middle, series.points[-1].middle)
    plot = Plot("", x, Axis(min(reach) - 1e-3, max(reach) + 1e-3), "", _description(series))
    _draw(plot, series, small=True)
    return plot


def time_plot(scope: Scope, title: str, y: Axis, caption: str, description: str) -> Plot:
    """An empty frame over every window, with the reference, changes and alerts marked."""
    windows, reference = scope.snapshot.windows, scope.snapshot.reference
    x = time_axis(windows[0].start, max(windows[-1].end, scope.until))
    plot = Plot(title, x, y, caption, description)
    stops = [(start.toordinal(), end.toordinal(), y.high) for start, end, _ in _stops(scope)]
    names = dict.fromkeys(name for *_, name in _stops(scope))
    plot.bars("stop", stops, words.sentence_case(" or ".join(names)))
    if reference and reference.end > windows[0].start:
        span = (reference.start.toordinal(), reference.end.toordinal(), y.high)
        plot.bars("period", [span], "Reference period")
    quiet = [(start.toordinal(), end.toordinal(), y.high) for start, end, _ in _silences(scope)]
    plot.bars("silence", quiet, "Silenced")
    # Of two marks in one place, the first is drawn.
    for moment in {(m.style, m.day): m for m in reversed(moments(scope))}.values():
        if moment.style != "quiet":
            plot.pin(moment.style, moment.day.toordinal(), moment.mark)
    return plot


def timeline(scope: Scope, series: Trend) -> Plot:
    metric = METRICS[series.metric]
    reach = [*_reach(series), *(point.estimate.value for point in series.expected)]
    y = metric_axis(metric.name, [*reach, 0 if metric.unit == "days" else None])
    caption = scope.meaning(metric.name)
    if metric.moves_with_threshold:
        windows = scope.snapshot.windows
        moved = scope.threshold_moved(windows[0].start, windows[-1].end)
        at = "at the threshold of the day" if moved else scope.threshold_words(windows[-1])
        caption = f"{caption.rstrip('.')}, {at}."
    if series.is_lowered_by_care:
        caption += " It is as observed, and care lowers it, so no target is drawn."
    plot = time_plot(scope, metric.title, y, caption, _description(series))
    _draw(plot, series, small=False)
    if Needs.LABELS not in metric.needs:
        plot.legend.pop("observed", None)
    return plot


def _reach(series: Trend) -> list[float]:
    """Every value and the target, and the intervals but for the widest few."""
    estimates = [point.estimate for point in series.known]
    reach = [value for value in (*(e.value for e in estimates), series.target) if value is not None]
    lows = [e.ci_low for e in estimates if e.ci_low is not None]
    highs = [e.ci_high for e in estimates if e.ci_high is not None]
    if len(lows) < 20:
        return reach + lows + highs
    return [*reach, quantiles(lows, n=20)[0], quantiles(highs, n=20)[-1]]


def _draw(plot: Plot, series: Trend, small: bool) -> None:
    for run in series.runs(observed=True):
        if len(run) > 1:
            plot.band("band", _spans(run), "95% interval")
            plot.line("observed", map(_place, run), "Observed")
        elif not small:
            plot.whiskers("whisker", _spans(run))
        if len(run) == 1 or run[-1] is series.known[-1] or not small:
            plot.dot("point", *_place(run[-1]), _hint(series, run[-1]))
    for run in series.runs(observed=False):
        plot.whiskers("whisker faint", _spans(run))
        plot.line("provisional", map(_place, run))
        for point in run:
            plot.dot("early", *_place(point), _hint(series, point), "Early estimate")
    if not small:
        plot.line("earlier", map(_place, series.expected), "Expected from scores alone")
    if series.target is not None:
        value = words.number(series.metric, series.target)
        plot.level("target", series.target, f"{series.target_name.title()} {value}")


def _place(point: Point) -> tuple[float, float]:
    assert point.estimate.value is not None
    return point.middle, point.estimate.value


def _spans(run: list[Point]) -> list[tuple[float, float, float]]:
    bounds = ((p.middle, p.estimate.ci_low, p.estimate.ci_high) for p in run)
    return [(x, low, high) for x, low, high in bounds if low is not None and high is not None]


def _hint(series: Trend, point: Point) -> str:
    when = words.dates(point.start, point.end)
    return f"{words.figure(series.metric, point.estimate)} for {when}"


def _description(series: Trend) -> str:
    text = f"{METRICS[series.metric].title} over time."
    if observed := [point for run in series.runs(observed=True) for point in run]:
        values = [_place(point)[1] for point in observed]
        low, high = (words.number(series.metric, end(values)) for end in (min, max))
        text += f" From {low} to {high}; the newest is {_hint(series, observed[-1])}."
    if series.known[-1].basis != "observed":
        text += f" The newest estimate is {_hint(series, series.known[-1])}."
    if series.target is not None:
        text += f" The {series.target_name} is {words.number(series.metric, series.target)}."
    return text
