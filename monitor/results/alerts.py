"""Alerts, and the incidents that they are gathered into."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Literal, NamedTuple

from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Figures, Harm, Loss, Relation
from monitor.results.slices import OVERALL, Slice

State = Literal[
    "firing",
    "resolved",  # the evidence shows that it is mended. No other ending does
    "accepted",
    "unwatched",  # its slice, input or rule is no longer watched
    "superseded",  # another alert, a new reference, a new policy or a season now accounts for it
    "expired",  # labels are still missing, from windows too old to matter
]
ShownState = Literal[State, "silenced"]
Severity = Literal["page", "warning"]


AlertKey = tuple[str, Slice, str]  # its rule, slice and topic


class AlertEvent(NamedTuple):
    at: datetime
    event: str  # "fired", "acknowledged", or the state that it ended in
    text: str
    name: str | None
    # Of a name that came through the web view: whether a sign-in vouches for it.
    verified: bool | None = None
    site: str | None = None  # if a site's reader acknowledged, for that site alone

    @property
    def who(self) -> str | None:
        return f"{self.name} (unverified)" if self.verified is False else self.name


@dataclass(frozen=True)
class Alert:
    rule: str
    slice: Slice
    topic: str  # the feature or metric, where a rule has several; else empty
    severity: Severity
    state: State
    opened_window: date
    summary: str = ""  # its figures in words, as people were told them
    resolved_window: date | None = None
    early: bool = False  # rests on windows whose labels are still due
    # Alerts that one fault explains share an incident. Its lead is the slice that explains it best.
    incident: str = ""
    lead: bool = True
    figures: Figures | None = None  # None if it was stored without any
    # Its life sets the rest.
    id: str = ""
    opened_at: datetime | None = None
    resolved_at: datetime | None = None
    acknowledged_at: datetime | None = None
    note: str | None = None
    covered_by: str | None = None  # the alert whose message told people of it, while it fires
    silenced: bool = False  # it holds, and is neither sent nor shown as firing
    acknowledgements: tuple[AlertEvent, ...] = ()  # oldest first

    @property
    def key(self) -> AlertKey:
        """Corrections can move the opening window, so it is no part of what an alert is."""
        return self.rule, self.slice, self.topic

    @property
    def suspects(self) -> tuple[str, ...]:
        """Of a warning about an input. When just two inputs part, either may be the broken one."""
        partners = self.figures.partners if isinstance(self.figures, Relation) else ()
        return (self.topic, *partners) if len(partners) == 1 else (self.topic,)

    @property
    def shown_state(self) -> ShownState:
        return "silenced" if self.silenced and self.state == "firing" else self.state

    def ended(self, state: State, day: date) -> "Alert":
        return replace(self, state=state, resolved_window=day)

    @property
    def slices(self) -> tuple[Slice, ...]:
        """Its own, and the others that it stands for."""
        return self.slice, *(self.figures.also if self.figures else ())

    def covers(self, key: Slice) -> bool:
        return key in self.slices

    def lies_within(self, key: Slice) -> bool:
        """Whether it is about those rows, and stands for none beside them."""
        return key.contains(self.slice) and not any(map(key.excludes, self.slices))

    def began_in(self, key: Slice) -> date:
        """When it first showed in those rows. A fault that spread reached some of them later."""
        outbreaks = self.figures.outbreaks if self.figures else ()
        days = [day for at, day in outbreaks if at == key]
        days = days or [day for at, day in outbreaks if not at.excludes(key)]
        return min(days, default=self.opened_window)

    @property
    def is_suspect(self) -> bool:
        """A fault in the label feed would raise it too."""
        return isinstance(self.figures, Harm) and self.figures.suspect_labels


@dataclass(frozen=True)
class Incident:
    lead: Alert
    others: tuple[Alert, ...] = ()

    @property
    def alerts(self) -> tuple[Alert, ...]:
        return self.lead, *self.others

    @property
    def places(self) -> list[Slice]:
        """Where the fault lies. The other alerts' slices only echo it."""
        lead = self.lead
        slices = [a.slice for a in self.alerts if a.severity == lead.severity]
        slices += [at for at, _ in lead.figures.outbreaks] if lead.figures else []
        return list(dict.fromkeys([lead.slice, *filter(lead.slice.is_beside, slices)]))

    @property
    def evidence(self) -> list[Alert]:
        """The warnings on inputs and labels that began with its page, causes first."""
        warnings = (a for a in self.others if self.pages and a.severity == "warning")
        found = [
            a for a in warnings if a.topic or (self.lead.is_suspect and isinstance(a.figures, Loss))
        ]
        return sorted(found, key=lambda alert: alert.topic == SCORE_FEATURE)

    @property
    def pages(self) -> bool:
        return any(alert.severity == "page" for alert in self.alerts)


def by_urgency(alerts: Iterable[Alert]) -> list[Alert]:
    """Firing first, pages before warnings, leads before the rest, and then the most recent."""
    return sorted(
        alerts,
        key=lambda a: (
            a.state != "firing", a.severity, not a.lead, -a.opened_window.toordinal(),
            a.slice != OVERALL, a.key,
        ),
    )  # fmt: skip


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
