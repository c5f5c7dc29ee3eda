"""Everything known about one model at one moment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal

from monitor.results.alerts import Alert, Incident, incidents
from monitor.results.counts import ReferenceProfile
from monitor.results.periods import Finding, Period, Window
from monitor.results.slices import Slice
from monitor.results.status import Drift, EarlyEstimate, MonitorStatus

RunStatus = Literal["running", "succeeded", "failed", "interrupted"]


@dataclass(frozen=True)
class Run:
    """One entry in the log of runs."""

    id: int
    model: str
    status: RunStatus
    as_of: datetime
    started_at: datetime
    finished_at: datetime | None
    is_full: bool
    rows_read: int
    rows_dropped: int
    windows_read: int
    windows_revised: int
    error: str | None


@dataclass(frozen=True)
class Standing:
    """How a model's runs are going. One that a restart cut short is no failure."""

    last_success: Run | None = None
    failures: int = 0  # since then
    failing_since: datetime | None = None  # the as-of time of the first of those
    error: str | None = None  # of the last


@dataclass(frozen=True)
class RunState:
    """What one run leaves for the next, because the source may no longer say."""

    profiles: tuple[tuple[Window, ReferenceProfile], ...] = ()
    # Labels by day: those that have no prediction, and those that have one.
    orphans: Mapping[date, int] = field(default_factory=dict)
    matched: Mapping[date, int] = field(default_factory=dict)
    undated: Mapping[date, int] = field(default_factory=dict)  # matched to one that has no time
    # Of explicit labels, the positive ones among those two.
    orphan_events: Mapping[date, int] = field(default_factory=dict)
    matched_events: Mapping[date, int] = field(default_factory=dict)
    first_label: datetime | None = None
    label_definition: str = ""  # a fingerprint
    has_repeats: bool = False
    first_weeks: Window | None = None  # which became the reference, for want of a given one
    purged: tuple[date, ...] = ()  # starts of the windows that are kept from purged rows


@dataclass(frozen=True)
class Snapshot:
    """Read in one transaction, so its parts agree."""

    model: str
    as_of: datetime
    config_fingerprint: str
    version: str
    windows: tuple[Period, ...] = ()  # those that hold predictions, oldest first
    trailing: Period | None = None  # the newest mature windows, pooled: the headline figures
    reference: Period | None = None
    estimates: tuple[EarlyEstimate, ...] = ()
    drift: tuple[Drift, ...] = ()
    alerts: tuple[Alert, ...] = ()  # firing first, then the most recent
    status: MonitorStatus = field(default_factory=MonitorStatus)
    findings: tuple[Finding, ...] = ()  # over all history
    runs: Standing = Standing()
    days_old: int | None = None  # set by its reader, if it is too old to speak for today
    year: Period | None = None  # the last twelve months' counts, and the rates that follow
    # What a shareable report draws its noise from. It is never shown.
    sharing_seed: bytes = field(default=b"", repr=False, compare=False)

    @property
    def periods(self) -> list[Period]:
        return list(filter(None, (*self.windows, self.trailing, self.reference, self.year)))

    def with_periods(self, changed: Callable[[Period], Period]) -> "Snapshot":
        return replace(
            self,
            windows=tuple(map(changed, self.windows)),
            trailing=self.trailing and changed(self.trailing),
            reference=self.reference and changed(self.reference),
            year=self.year and changed(self.year),
        )

    @property
    def firing(self) -> tuple[Alert, ...]:
        return tuple(alert for alert in self.alerts if alert.shown_state == "firing")

    @property
    def silenced(self) -> tuple[Alert, ...]:
        return tuple(alert for alert in self.alerts if alert.shown_state == "silenced")

    @property
    def ended(self) -> tuple[Alert, ...]:
        return tuple(alert for alert in self.alerts if alert.state != "firing")

    def incident_of(self, alert: Alert) -> Incident:
        """With the other alerts that have its cause, and that are firing if it is."""
        is_firing = alert.state == "firing"
        others = (
            other
            for other in self.alerts
            if alert.incident and other.incident == alert.incident and other != alert
            if (other.state == "firing") == is_firing
        )
        return Incident(alert, tuple(others))

    def is_echo(self, alert: Alert) -> bool:
        """Whether another alert of its incident places the fault better."""
        (incident,) = incidents(self.incident_of(alert).alerts)
        return alert.rule != incident.lead.rule or alert.slice not in incident.places

    def alerts_within(self, dates: Window) -> tuple[Alert, ...]:
        """Those that were open at any time in them."""
        return tuple(
            alert
            for alert in self.alerts
            if alert.opened_window < dates.end
            and (alert.resolved_window or date.max) >= dates.start
        )

    def has_suspect_labels(self, key: Slice, pool: Period | None = None) -> bool:
        """Whether a slice's figures may lack outcomes: by default, its headline figures."""
        pool = pool or self.trailing
        return pool is not None and self.status.lacks_outcomes(key, pool)
