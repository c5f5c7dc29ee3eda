"""Which recorded changes may explain an alert."""

import re
from collections.abc import Sequence
from datetime import date

from monitor.alerts.incidents.placing import NEAR
from monitor.config.model import Model
from monitor.config.policy import FlagPolicy
from monitor.config.timeline import Change
from monitor.results.calendar import DAY
from monitor.results.slices import Slice


def changes_near(
    model: Model, began: date, key: Slice, slices: Sequence[Slice]
) -> tuple[tuple[date, str], ...]:
    """The date and note of each change near that day, unless it is only about other sites."""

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


def policy_for(model: Model, day: date, key: Slice) -> FlagPolicy:
    policy = model.policy_on(day)
    return policy.at(key.values[0]) if key.dimension.split("*")[0] == "site" else policy


def policy_moved(model: Model, day: date, key: Slice) -> bool:
    return policy_for(model, day - DAY, key) != policy_for(model, day, key)
