"""What a tick has to do. It is read from the log of runs, so restarts and replicas agree."""

from datetime import UTC, datetime, time
from typing import Literal
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from monitor.analysis.calendar import DAY
from monitor.config.model import Model
from monitor.config.service import ServiceSettings
from monitor.store.runs import last_full_start, recent_runs

Due = Literal["full", "recent", "nothing"]


def what_is_due(
    connection: sa.Connection,
    model: Model,
    service: ServiceSettings,
    now: datetime,
    own_run: int | None,
) -> Due:
    """`own_run` is the id of this service's last successful run of the model, if it has had one."""
    last = next(iter(recent_runs(connection, model.name, 1)), None)
    if last is None:
        return "full"
    last_full = last_full_start(connection, model.name)
    # Taking turns keeps recent windows fresh while a full run keeps timing out.
    full_just_failed = last.is_full and last.status != "succeeded"
    night = _last_time(service.full_run_at, model.zone, now)
    if (last_full is None or last_full < night) and not full_just_failed:
        return "full"
    by_another = own_run is not None and last.id != own_run and last.status == "succeeded"
    return "nothing" if by_another and now - service.interval < last.as_of <= now else "recent"


def _last_time(of_day: time, zone: ZoneInfo, now: datetime) -> datetime:
    """One moment a day, also on a day when the clocks skip or repeat that time."""
    today = now.astimezone(zone).date()
    moments = (datetime.combine(day, of_day, zone).astimezone(UTC) for day in (today - DAY, today))
    return max((moment for moment in moments if moment <= now), default=now - DAY)
