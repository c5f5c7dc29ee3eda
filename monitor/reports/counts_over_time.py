"""A count in each window, with a zero wherever a slice has had no prediction since it began."""

from typing import NamedTuple

from monitor.reports.scope import WINDOWS_SHOWN, Scope
from monitor.results.calendar import Calendar
from monitor.results.periods import Window
from monitor.results.slices import Slice


class Count(NamedTuple):
    window: Window
    value: float
    is_open: bool = False  # its window has not ended

    @property
    def middle(self) -> float:
        return (self.window.start.toordinal() + self.window.end.toordinal()) / 2


def counts_over_time(scope: Scope, metric: str, key: Slice | None = None) -> list[Count]:
    """Of a count that needs no outcome, up to the results' day. Withheld ones are left out."""
    key, stored = key or scope.key, {window.span: window for window in scope.snapshot.windows}
    first = next((span for span, window in stored.items() if key in window.slices), None)
    if first is None or scope.model is None:
        return []
    calendar, span, found = Calendar.of(scope.model), first, []
    empty = 0  # in a row; a model that stopped years ago need not draw every one
    while (span.start < scope.until or span in stored) and empty < WINDOWS_SHOWN[scope.grain]:
        window = stored.get(span)
        empty = 0 if window else empty + 1
        if window is None or key not in {*window.slices, *window.withheld}:
            found.append(Count(span, 0, span.end > scope.today))
        elif (value := scope.estimate(window, metric, key).value) is not None:
            found.append(Count(span, value, window.status == "open"))
        span = calendar.window_of(span.end)
    return found
