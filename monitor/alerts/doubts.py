"""What the faults of the feeds mean for pages, and for today's verdict."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.results.alerts import Alert
from monitor.results.calendar import Calendar
from monitor.results.periods import Period
from monitor.results.slices import OVERALL
from monitor.results.soundness import Doubt, FeedFault
from monitor.stats.sample import Bools


def unsound_cells(series: CountSeries, faults: Iterable[FeedFault]) -> Bools:
    """By window and slice."""
    cells = np.zeros(series.predictions.shape, bool)
    for fault in faults:
        if fault.effect != "none" and not fault.has_gone:
            windows = [window.start in fault.windows for window in series.windows]
            cells |= np.outer(windows, [fault.touches(key) for key in series.slices]).astype(bool)
    return cells


def present_faults(
    faults: Iterable[FeedFault],
    calendar: Calendar,
    as_of: datetime,
    windows: Iterable[Period],
    headline: Period | None,
) -> list[FeedFault]:
    """Those that last, that spoil the headline figures, or that keep them from being current."""
    due = [w.start for w in windows if w.slices and calendar.status(w, as_of) == "mature"]
    matters_from = {
        "suspect": headline.start if headline else date.min,
        "held": max(due, default=date.min),
    }
    return [
        fault
        for fault in faults
        if not fault.until
        or max(fault.windows, default=date.min) >= matters_from.get(fault.effect, date.max)
    ]


def doubts(present: Sequence[FeedFault], alerts: Iterable[Alert]) -> Iterator[Doubt]:
    """Faults of the whole come first, and stand for each site's share of them."""
    whole = {fault.rule for fault in present if fault.slice == OVERALL and fault.is_total}
    for f in sorted(present, key=lambda fault: (fault.slice != OVERALL, fault.since)):
        if f.effect != "none" and (f.slice == OVERALL or f.has_gone or f.rule not in whole):
            yield Doubt(
                f.rule, f.slice, f.since, of_labels=f.is_of_labels, has_gone=f.has_gone,
                held_from=min(f.windows, default=None) if f.effect == "held" else None,
                figures=f.figures,
            )  # fmt: skip
    for alert in alerts:
        if (alert.rule, alert.state, alert.lead) == ("label_coverage", "firing", True):
            yield Doubt(alert.rule, alert.slice, alert.opened_window, of_labels=True)
