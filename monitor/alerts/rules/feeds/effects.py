"""What the faults of the feeds mean for pages, and for today's verdict."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime

from monitor.alerts.rules.feeds.warnings import LABEL_QUALITY
from monitor.results.alerts import Alert, incidents
from monitor.results.calendar import Calendar
from monitor.results.figures import Harm
from monitor.results.periods import Period
from monitor.results.slices import OVERALL
from monitor.results.soundness import Doubt, FeedFault


def present_faults(
    faults: Iterable[FeedFault],
    calendar: Calendar,
    as_of: datetime,
    windows: Iterable[Period],
    headline: Period | None,
) -> list[FeedFault]:
    """The faults that last, that spoil the headline figures, or that keep those out of date."""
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
    """Why verdicts cannot be "healthy". A dead feed of the whole stands for every site's."""
    whole = {fault.rule for fault in present if fault.slice == OVERALL and fault.is_total}
    for f in sorted(present, key=lambda fault: (fault.slice != OVERALL, fault.since)):
        if f.effect != "none" and (f.slice == OVERALL or f.has_gone or f.rule not in whole):
            yield Doubt(
                f.rule, f.slice, f.since, of_labels=f.is_of_labels, has_gone=f.has_gone,
                held_from=min(f.windows, default=None) if f.effect == "held" else None,
                figures=f.figures,
            )  # fmt: skip
    doubting = {rule.name for rule in LABEL_QUALITY if rule.doubts_labels}
    for incident in incidents(a for a in alerts if a.state == "firing" and a.rule in doubting):
        for key in incident.places:
            yield Doubt(incident.lead.rule, key, incident.lead.opened_window, of_labels=True)


def hides(fault: FeedFault, page: Alert) -> bool:
    """Whether it has taken away the rows or labels that a page rested on."""
    until = page.figures.until if isinstance(page.figures, Harm) else page.opened_window
    if fault.effect == "unseen":
        return fault.slice.contains(page.slice) and fault.since < until
    return fault.is_of_labels and fault.touches(page.slice)
