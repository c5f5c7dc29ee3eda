"""The days on which a site went over to another version of the model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

from monitor.alerts.incidents.placing import NEAR
from monitor.alerts.rules import RULES
from monitor.results.alerts import Alert
from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Switch
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice

_SETTLED_OVER = timedelta(days=7)
_MOST = 0.8  # of the rows. Two versions that run side by side make no switch
_FEWEST_ROWS = 5


def find_switches(windows: Iterable[Period]) -> list[Switch]:
    """Oldest first. A switch that every site made on the same day is of the whole model."""
    rows: dict[str | None, dict[date, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for window in windows:
        for site, day, version, count in window.versions:
            rows[site][day][version] += count
    sites = defaultdict(list)
    for site, by_day in rows.items():
        for switch in _switches(by_day):
            sites[switch].append(site)
    found = []
    for (day, old, new), at in sorted(sites.items()):
        keys = [OVERALL] if len(at) == len(rows) else [Slice("site", site or "") for site in at]
        found += [Switch(day, key, old, new) for key in sorted(keys)]
    return found


def _switches(by_day: Mapping[date, Counter[str]]) -> Iterator[tuple[date, str, str]]:
    current = None
    for day in sorted(by_day):
        ((leader, _),) = by_day[day].most_common(1)
        if leader != current:
            days = (day + timedelta(n) for n in range(_SETTLED_OVER.days))
            week = sum((by_day.get(later, Counter()) for later in days), Counter[str]())
            if current is None:
                current = leader
            elif week[leader] >= max(_MOST * week.total(), _FEWEST_ROWS):
                yield day, current, leader
                current = leader


def with_switches(alert: Alert, switches: Sequence[Switch]) -> Alert:
    """Add the switches that may explain an alert. A version changes scores, and not inputs."""
    is_of_scores = RULES[alert.rule].moves_with_version or alert.topic == SCORE_FEATURE
    near = tuple(
        s
        for s in switches
        if abs(s.day - alert.opened_window) <= NEAR and not s.slice.excludes(alert.slice)
    )
    if not (near and is_of_scores and alert.figures):
        return alert
    left = {(switch.slice, switch.new) for switch in near}
    later = [
        s for s in switches if s not in near and s.day > near[0].day and (s.slice, s.old) in left
    ]
    return replace(alert, figures=replace(alert.figures, switches=(*near, *later)))
