"""Figures for the events that come early in a long horizon, while the rest are still to come."""

from dataclasses import dataclass
from datetime import date

from monitor.results.alerts import Alert
from monitor.results.figures import Harm
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate


@dataclass(frozen=True)
class InterimFigure:
    """One metric of one slice, counting only the events within some `days` of the prediction."""

    days: int
    slice: Slice
    metric: str
    estimate: Estimate
    start: date  # of the newest predictions whose events within those days are all in
    end: date  # exclusive
    reference: Estimate | None = None  # within the same days; None until there is one
    paging_since: date | None = None  # the first window of its page, if one is firing


def interim_topic(days: int) -> str:
    """Tells an interim horizon's page from the same rule's page for the full horizon."""
    return f"within {days} day{'s' * (days != 1)}"


def is_interim(alert: Alert) -> bool:
    return isinstance(alert.figures, Harm) and alert.figures.within is not None
