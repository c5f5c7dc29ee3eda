"""Which windows of which sites a change is judged on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.alerts.counts.series import WHOLE, CountSeries
from monitor.alerts.incidents.placing import NEAR
from monitor.results.alerts import Alert
from monitor.results.changes import ModelChange
from monitor.results.periods import Window
from monitor.stats.sample import Bools, Ints

_COMPARED = timedelta(weeks=13)  # on each side of a change, as long as the usual reference
FEWEST = timedelta(weeks=2)  # on each side, since a single week may be an odd one
_SEASONS = timedelta(weeks=52)  # before those, which show how the same months ran a year earlier


class Stretch(NamedTuple):
    """Windows in which nothing is known to have changed at one site."""

    at: int  # the site's position
    windows: Ints


@dataclass(frozen=True)
class Layout:
    pairs: Sequence[tuple[Stretch, Stretch]]  # before and after, at each site that changed
    others: Sequence[Stretch]  # which show only what all sites share
    control_sites: int


def places_in(series: CountSeries) -> list[int]:
    """The positions of the sites, or of the whole population if the model has no sites."""
    return [at for at, key in enumerate(series.slices) if key.dimension == "site"] or [WHOLE]


def lay_out(
    change: ModelChange,
    changes: Sequence[ModelChange],
    pages: Sequence[Alert],
    series: CountSeries,
    usable: Bools,
) -> Layout:
    """No stretch crosses another change at its site, so a rollback cuts short only its own site."""
    span = Window(change.day - _COMPARED - _SEASONS, change.reached[-1][1] + _COMPARED)
    ends = np.array([window.end.toordinal() for window in series.windows], int)
    lengths = ends - series.starts
    others: list[Stretch] = []
    pairs, control_sites = [], 0
    for at in places_in(series):
        key = series.slices[at]
        own = min(change.days_in(key), default=None)
        breaks = {day for other in changes for day in other.days_in(key)}
        breaks |= set(_faults_at(at, series, pages, change.day, is_changed=own is not None))
        breaks |= {own - _COMPARED, own + _COMPARED} if own else {change.day - _COMPARED}
        edges = [span.start, *sorted(d for d in breaks if span.start < d < span.end), span.end]
        stretches = {}
        for start, end in pairwise(edges):
            is_within = (series.starts >= start.toordinal()) & (ends <= end.toordinal())
            if len(windows := np.flatnonzero(is_within & usable[:, at])):
                stretches[Window(start, end)] = Stretch(at, windows)
        sides = [
            dates
            for dates, stretch in stretches.items()
            if own in dates and lengths[stretch.windows].sum() >= FEWEST.days
        ]
        if len(sides) == 2:
            pairs.append((stretches.pop(sides[0]), stretches.pop(sides[1])))
        control_sites += own is None and any(
            series.starts[windows[0]] < change.day.toordinal() <= series.starts[windows[-1]]
            for _, windows in stretches.values()
        )
        others += stretches.values()
    return Layout(pairs, others, control_sites)


def _faults_at(
    at: int, series: CountSeries, pages: Sequence[Alert], day: date, is_changed: bool
) -> Iterator[date]:
    """When faults began and ended. So a fix is compared with its fault, and not with better days,
    and a control site's own fault is not taken for a season.

    A page that is dated near the change or after it may be the change's own doing.
    """
    for page in pages:
        is_own = page.slice == series.slices[at]
        if is_own or page.slice == series.slices[WHOLE]:
            for edge in filter(None, (page.opened_window, page.resolved_window)):
                if edge < day - NEAR or (is_own and not is_changed):
                    yield edge
