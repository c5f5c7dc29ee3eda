"""An alert, with what is needed to tell which other alerts have the same cause."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from monitor.alerts.incidents.placing import SLACK, Episode
from monitor.results.alerts import Alert, AlertKey
from monitor.results.calendar import Calendar
from monitor.results.periods import Window


@dataclass(frozen=True, eq=False, kw_only=True)
class Symptom(Episode):
    alert: Alert
    is_failure: bool = False  # it is a page about the model itself
    direction: int = 0  # 1 if it points to scores that are too low, -1 too high, and 0 neither
    may_be_lost_labels: bool = False
    is_site_mix: bool = False  # it says that the sites' shares of the patients have changed
    grew_from: str | None = None  # the rule of the warning that has lasted long enough to page
    # Where one of the two is of a pocket: the alerts that its rows account for.
    echoes: frozenset[AlertKey] = frozenset()

    @classmethod
    def of(cls, alert: Alert, calendar: Calendar, **traits: Any) -> Self:
        """By default its cause may be a little older than it, as a shift takes time to show."""
        opened = alert.opened_window
        onset = traits.pop("onset", Window(opened - SLACK, calendar.window_of(opened).end))
        dates = Window(opened, alert.resolved_window or date.max)
        return cls(alert=alert, slice=alert.slice, dates=dates, onset=onset, **traits)

    @property
    def acts(self) -> frozenset[date | str]:
        figures = self.alert.figures
        changes, switches = (figures.changes, figures.switches) if figures else ((), ())
        return frozenset([*(day for day, _ in changes), *(switch.new for switch in switches)])

    def agrees_with(self, other: "Symptom") -> bool:
        """Whether they can have begun together, and do not point opposite ways."""
        return self.began_with(other) and self.direction * other.direction >= 0
