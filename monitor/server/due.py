"""What a tick has to do. It is read from the log of runs, so restarts and replicas agree."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from monitor.config.model import Model
from monitor.config.report import Schedule
from monitor.config.service import ServiceSettings
from monitor.store.runs import last_full_run, recent_runs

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
    last_full = last_full_run(connection, model.name)
    # Taking turns keeps recent windows fresh while a full run keeps timing out.
    full_just_failed = last.is_full and last.status != "succeeded"
    night = Schedule(tuple(range(7)), service.full_run_at).last_due(now, model.zone)
    if (last_full is None or last_full.started_at < night) and not full_just_failed:
        return "full"
    by_another = own_run is not None and last.id != own_run and last.status == "succeeded"
    return "nothing" if by_another and now - service.interval < last.as_of <= now else "recent"
