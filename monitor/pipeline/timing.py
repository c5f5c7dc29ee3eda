"""Which as-of times a store accepts, and when a run must read all of history."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from monitor.config.model import Model
from monitor.errors import InputError
from monitor.store.models import time_reached
from monitor.store.runs import last_full_run, recent_runs

# A daily job never starts on the very same second. Without the margin, it would read everything
# only on the days when it started later than the day before.
_FULL_READ_LASTS = timedelta(days=1) - timedelta(minutes=15)
_FAILED_FULL_READS_IN_A_ROW = 2
_HOW_TO_LOOK = "To see that time, give --as-of to `report`, `alerts` or `export`."


def in_utc(model: Model, as_of: datetime) -> datetime:
    """A time without a zone is in the model's."""
    return as_of.replace(tzinfo=as_of.tzinfo or model.zone).astimezone(UTC)


def refuse_the_future(model: Model, as_of: datetime, now: datetime) -> None:
    """Seen from the future, every feed has stopped, and people would be paged for it."""
    if in_utc(model, as_of) > now:
        raise InputError(
            f"{_shown(model, in_utc(model, as_of))} is in the future. "
            "Seen from then, every feed would seem to have stopped."
        )


def refuse_going_back(connection: sa.Connection, model: Model, as_of: datetime) -> None:
    """The store is what every output shows, so a run into its past would end live alerts."""
    reached = time_reached(connection, model.name)
    # Times are printed to the second, and the printed time of the last run is not in its past.
    if reached and as_of < reached.replace(microsecond=0):
        raise InputError(
            f"The store has reached {_shown(model, reached)}, and a run cannot take it back to "
            f"{_shown(model, as_of)}. {_HOW_TO_LOOK}"
        )


def is_full_read_due(connection: sa.Connection, model: str, as_of: datetime, now: datetime) -> bool:
    """Whether a day has passed since all of history was read, by the clock or in as-of time."""
    latest = recent_runs(connection, model, _FAILED_FULL_READS_IN_A_ROW)
    failed = [run for run in latest if run.is_full and run.status != "succeeded"]
    if len(failed) == _FAILED_FULL_READS_IN_A_ROW:
        return False  # A shorter read may still succeed, and keep the recent windows fresh.
    last = last_full_run(connection, model)
    return last is None or max(as_of - last.as_of, now - last.started_at) > _FULL_READ_LASTS


def _shown(model: Model, moment: datetime) -> str:
    return moment.astimezone(model.zone).isoformat(timespec="seconds")
