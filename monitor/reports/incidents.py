"""Alerts gathered into the faults that explain them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from monitor.results.judgement import Alert


@dataclass(frozen=True)
class Incident:
    lead: Alert
    others: tuple[Alert, ...]

    @property
    def pages(self) -> bool:
        return any(alert.severity == "page" for alert in (self.lead, *self.others))


def incidents(alerts: Iterable[Alert]) -> list[Incident]:
    """Those that page come first, and otherwise the order is kept."""
    members: dict[str | int, list[Alert]] = defaultdict(list)
    for position, alert in enumerate(alerts):
        members[alert.incident or position].append(alert)
    found = []
    for shared in members.values():
        lead, *others = sorted(shared, key=lambda a: (not a.lead, a.severity != "page"))
        found.append(Incident(lead, tuple(others)))
    return sorted(found, key=lambda incident: not incident.pages)
