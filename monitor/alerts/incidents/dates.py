"""The days on which a fault began and ended, where they are known better than its windows."""

from datetime import date

from monitor.results.alerts import Alert
from monitor.results.calendar import DAY, Calendar
from monitor.results.figures import Blindness, Departure, Loss, Silence
from monitor.results.periods import Window


def exact_start(alert: Alert) -> date | None:
    """A feed's fault is dated to the day. None for any other."""
    match alert.figures:
        case Blindness(since=day) | Loss(since=day):
            return day
        case Silence(last_day=date() as last):
            return last + DAY
    return None


def fault_dates(alert: Alert, calendar: Calendar) -> Window:
    """Its end is `date.max` while it lasts."""
    figures, end = alert.figures, alert.resolved_window
    feed = figures.feed if isinstance(figures, Blindness) else figures
    if isinstance(feed, Silence):
        end = feed.resumed or end
    elif isinstance(feed, Loss):
        end = feed.until or end
    start = exact_start(alert) or _likely_start(alert, calendar.window_of(alert.opened_window))
    return Window(start, max(end or date.max, start + DAY))


def _likely_start(alert: Alert, first: Window) -> date:
    """Within its first window: the first day that gave an alarm, or of a new version or change."""
    figures, days = alert.figures, []
    if isinstance(figures, Departure) and figures.days:
        days.append(figures.days[0])
    if figures:
        days += [*(switch.day for switch in figures.switches), *(day for day, _ in figures.changes)]
    return min((day for day in days if first.start <= day < first.end), default=alert.opened_window)
