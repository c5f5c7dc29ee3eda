"""Ending an incident's pages, once the outcomes since a recorded change show that it is over."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from monitor.alerts.detectors.cusums import Cusums, Signal
from monitor.alerts.detectors.recovery import Recovery
from monitor.alerts.incidents.explain import pages_of
from monitor.alerts.incidents.grouping import into_incidents
from monitor.results.alerts import AlertKey, Incident, incidents
from monitor.results.changes import ModelChange
from monitor.results.slices import Slice
from monitor.stats.sample import Bools


def after_fixes(
    cusums: Cusums, changes: Sequence[ModelChange], firing: Collection[AlertKey]
) -> Cusums:
    """Any change may be a fix. `firing` are the alerts that the last run left firing."""
    starts = _first_windows(cusums, changes)
    if not starts:
        return cusums
    recovery, attempts = Recovery(cusums), Counter[tuple[AlertKey, int]]()
    signals = list(cusums.signals(()))
    for first, places in starts:
        going_on = {s.key: s for s in signals if s.span.began < first <= (s.span.cleared or first)}
        ends: list[tuple[Signal, int]] = []
        for incident in _incidents_before(first, list(going_on.values()), cusums):
            own = [going_on[a.key] for a in incident.alerts if a.slice in incident.places]
            is_over: dict[AlertKey, Bools] = {}
            for signal in own:
                is_over[signal.key] = np.zeros(len(cusums.series), bool)
                if not all(map(signal.key[1].excludes, places)):
                    fault = signal.key, signal.span.fired
                    attempts[fault] += signal.span.fired < first
                    attempt, is_firing = max(attempts[fault], 1), signal.key in firing
                    shown = recovery.is_shown(signal, first, attempt, is_firing)
                    ends += _ending(signal, shown)
                    shown[signal.span.cleared or len(shown) :] = True
                    is_over[signal.key] = np.logical_or.accumulate(shown)
            for follower in (going_on[a.key] for a in incident.alerts if a.key not in is_over):
                is_quiet = recovery.is_not_in_doubt(follower, first, follower.key in firing)
                ends += _ending(follower, is_quiet & _causes_are_over(follower, is_over))
        if ends:
            cusums = cusums.with_recoveries(ends)
            signals = list(cusums.signals(()))
    return cusums


def _first_windows(cusums: Cusums, changes: Sequence[ModelChange]) -> list[tuple[int, list[Slice]]]:
    """The position of each first whole window after a change, and the places that had changed."""
    places: dict[int, list[Slice]] = {}
    for place, day in (reached for change in changes for reached in change.reached):
        first = int(np.searchsorted(cusums.series.starts, day.toordinal()))
        places.setdefault(first, []).append(place)
    return sorted(item for item in places.items() if 0 < item[0] < len(cusums.series))


def _incidents_before(first: int, signals: Sequence[Signal], cusums: Cusums) -> list[Incident]:
    """As the evidence before that window groups them. Later windows no longer show the fault."""
    cut = [replace(signal, span=replace(signal.span, cleared=first)) for signal in signals]
    return incidents(into_incidents(pages_of(cut, cusums, (), ())))


def _causes_are_over(follower: Signal, is_over: dict[AlertKey, Bools]) -> Bools:
    """A follower waits for its own rule's pages where the fault lies, or else for all of them."""
    rule = follower.key[0]
    causes = [over for key, over in is_over.items() if key[0] == rule] or list(is_over.values())
    return np.asarray(np.all(causes, axis=0))


def _ending(signal: Signal, can_end: Bools) -> Iterator[tuple[Signal, int]]:
    """The first window in which it can end, unless its sum had come down by then anyway."""
    for window in np.flatnonzero(can_end[: signal.span.cleared])[:1]:
        yield signal, int(window)
