"""What a model is judged on, and the views of it that several stages share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra, reference_eras
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.estimates.arrival import Arrival, Delays, expected_arrival, learn_delays
from monitor.alerts.incidents.changes import changes_on_record
from monitor.alerts.incidents.versions import find_switches
from monitor.alerts.rules import PAGING_RULES
from monitor.alerts.rules.declaration import PagingRule
from monitor.alerts.rules.feeds.effects import present_faults
from monitor.alerts.standards.acceptances import Acceptances
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.calendar import Calendar
from monitor.results.changes import ModelChange
from monitor.results.counts import ReferenceProfile
from monitor.results.figures import Switch
from monitor.results.periods import Period, Window
from monitor.results.soundness import FeedFault


@dataclass(frozen=True)
class Facts:
    """Exact counts and figures. Nothing here is a row, and nothing has been hidden."""

    model: Model
    as_of: datetime
    windows: Sequence[Period]  # those with predictions, oldest first, with their counts
    reference: Period | None = None  # the pool over the reference now in force
    profiles: Mapping[Window, ReferenceProfile] = field(default_factory=dict)
    faults: Sequence[FeedFault] = ()
    firing: Sequence[Alert] = ()  # as the last run left them
    purged_windows: int = 0
    trailing: Period | None = None  # the headline figures
    year: Period | None = None
    pockets: Sequence[Alert] = ()  # every page of a pocket that is on record, firing or not

    @property
    def calendar(self) -> Calendar:
        return Calendar.of(self.model)

    @property
    def today(self) -> date:
        return self.calendar.today(self.as_of)

    @property
    def paging_rules(self) -> list[PagingRule]:
        """Those that these counts can be judged by, if the model has what each needs."""
        return list(PAGING_RULES.values())

    @cached_property
    def series(self) -> CountSeries:
        series = CountSeries.of(self.windows)
        # One event can follow predictions in several windows, which only the reference can show.
        across_windows = max((one.event_repeats for one in self.profiles.values()), default=1.0)
        return replace(series, repeats=np.maximum(series.repeats, across_windows))

    @cached_property
    def eras(self) -> list[ReferenceEra]:
        return reference_eras(self.model, self.series, self.as_of)

    @cached_property
    def switches(self) -> list[Switch]:
        return find_switches(self.windows)

    @cached_property
    def changes(self) -> list[ModelChange]:
        return changes_on_record(self.model, self.switches, self.series.slices, self.today)

    @cached_property
    def acceptances(self) -> Acceptances:
        return Acceptances.on(self.today, self.model)

    @cached_property
    def unaccepted_faults(self) -> list[FeedFault]:
        return [fault for fault in self.faults if not self.acceptances.excuses(fault)]

    @cached_property
    def present_faults(self) -> list[FeedFault]:
        return present_faults(
            self.unaccepted_faults, self.calendar, self.as_of, self.windows, self.trailing
        )

    @cached_property
    def _delays(self) -> Delays | None:
        is_timed = self.model.labels.time or self.model.labels.recorded
        return learn_delays(self.series.mature, self.calendar) if is_timed else None

    def arrival(self, maturing: CountSeries) -> Arrival | None:
        """How many of these windows' labels are in, or None if that cannot be known."""
        if self._delays is None or not maturing:
            return None
        starts = {window.start for window in maturing.windows}
        short = [f for f in self.unaccepted_faults if f.is_of_labels and f.windows & starts]
        lacks_labels = np.array([any(f.touches(key) for f in short) for key in maturing.slices])
        return expected_arrival(maturing, self._delays, self.model, self.as_of, lacks_labels)
