"""Every fault of a model's feeds, by site and window. A run holds back windows that lack labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime

from monitor.alerts.rules.feeds.labels import label_faults
from monitor.alerts.rules.feeds.predictions import prediction_faults
from monitor.alerts.rules.feeds.sites import Feeds
from monitor.config.model import Model
from monitor.results.calendar import Calendar
from monitor.results.periods import Period, Window
from monitor.results.snapshot import RunState
from monitor.results.soundness import FeedFault


def feed_faults(
    model: Model, as_of: datetime, windows: Sequence[Period], state: RunState
) -> list[FeedFault]:
    """`windows` include those in which no row could be used. They may be held or not."""
    if not any(window.slices for window in windows):
        return []
    faults: list[FeedFault] = []
    references: Sequence[Window | None] = Calendar.of(model).references(model, as_of)
    for reference in references or [None]:
        feeds = Feeds(model, as_of, windows, reference)
        of_predictions = prediction_faults(feeds)
        found = [*of_predictions, *label_faults(feeds, state, of_predictions)]
        faults = [*_still_standing(faults, found, feeds.usual_span), *found]
    return faults


def _still_standing(
    earlier: Sequence[FeedFault], found: Sequence[FeedFault], usual: Window
) -> Iterator[FeedFault]:
    """A new reference becomes the usual. Labels that are known to be missing stay missing."""
    for fault in earlier:
        if any(
            (f.rule, f.slice) == (fault.rule, fault.slice)
            and f.since <= fault.since < (f.until or date.max)
            for f in found
        ):
            continue
        if fault.effect == "held" or (fault.until or date.max) <= usual.start:
            if fault.since < usual.end:
                yield fault
        elif fault.since < usual.start:
            windows = frozenset(start for start in fault.windows if start < usual.start)
            yield replace(fault, until=usual.start, windows=windows)
