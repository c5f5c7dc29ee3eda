"""Which recorded changes may explain an alert."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

from monitor.config.model import Model
from monitor.config.timeline import Change
from monitor.results.slices import Slice

NEAR = timedelta(days=28)  # two things this close in time may have one cause


def changes_near(
    model: Model, began: date, key: Slice, slices: Sequence[Slice]
) -> tuple[tuple[date, str], ...]:
    """Less any that is about other sites only."""

    def is_elsewhere(change: Change) -> bool:
        if change.threshold is not None or change.top:
            return False
        sites = [s for s in slices if s.dimension == "site"]
        named = [Slice("site", site) for site in change.site_thresholds or ()] or [
            s for s in sites if re.search(rf"(?<!\w){re.escape(s.group)}(?!\w)", change.note)
        ]
        return bool(named) and all(key.excludes(site) for site in named)

    near = (change for change in model.changes if abs(change.date - began) <= NEAR)
    return tuple((change.date, change.note) for change in near if not is_elsewhere(change))
