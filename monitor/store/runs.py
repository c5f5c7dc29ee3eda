"""The log of runs."""

from datetime import datetime

import sqlalchemy as sa

from monitor.errors import UnavailableError
from monitor.results.snapshot import Run, RunStatus, Standing
from monitor.store.tables import runs

_NOTHING_YET = {"rows_read": 0, "rows_dropped": 0, "windows_read": 0, "windows_revised": 0}


def start_run(
    connection: sa.Connection, model: str, as_of: datetime, now: datetime, full: bool
) -> int:
    """Call with the model's lock held: a run that is still marked as running has then died."""
    close_dead_run(connection, model, "interrupted")
    started = runs.insert().values(
        model=model, status="running", as_of=as_of, started_at=now, is_full=full, **_NOTHING_YET
    )
    run_id: int = connection.execute(started.returning(runs.c.id)).scalar_one()
    return run_id


def close_dead_run(
    connection: sa.Connection, model: str, status: RunStatus, error: str | None = None
) -> bool:
    """Call with the model's lock held. Whether a run was still marked as running."""
    unfinished = (runs.c.model == model) & (runs.c.status == "running")
    closed = runs.update().where(unfinished).values(status=status, error=error)
    return connection.execute(closed).rowcount > 0


def finish_run(
    connection: sa.Connection, run_id: int, status: RunStatus, now: datetime, **facts: object
) -> Run:
    still_ours = (runs.c.id == run_id) & (runs.c.status == "running")
    finished = runs.update().where(still_ours).values(status=status, finished_at=now, **facts)
    row = connection.execute(finished.returning(runs)).first()
    if row is None:
        # The lock went with a dropped connection, and a later run has begun. Its results win.
        raise UnavailableError("Another riskwatch took over this run, so its results were dropped.")
    return Run(**row._asdict())


def recent_runs(
    connection: sa.Connection, model: str, count: int = 20, status: RunStatus | None = None
) -> list[Run]:
    """Newest first."""
    query = sa.select(runs).where(runs.c.model == model).order_by(runs.c.id.desc()).limit(count)
    if status:
        query = query.where(runs.c.status == status)
    return [Run(**row._asdict()) for row in connection.execute(query)]


def times_of_success(connection: sa.Connection, model: str) -> list[datetime]:
    """The as-of time of each run that succeeded, oldest first."""
    succeeded = (runs.c.model == model) & (runs.c.status == "succeeded")
    return list(connection.scalars(sa.select(runs.c.as_of).where(succeeded).order_by(runs.c.as_of)))


def standing(connection: sa.Connection, model: str) -> Standing:
    success = next(iter(recent_runs(connection, model, 1, "succeeded")), None)
    since = (runs.c.model == model) & (runs.c.id > (success.id if success else 0))
    failed = sa.select(sa.func.count(), sa.func.min(runs.c.as_of))
    count, first = connection.execute(failed.where(since, runs.c.status == "failed")).one()
    error = recent_runs(connection, model, 1, "failed")[0].error if count else None
    return Standing(success, count, first, error)


def last_full_run(connection: sa.Connection, model: str) -> Run | None:
    """The last run that read all of history and succeeded."""
    full = (runs.c.model == model) & runs.c.is_full & (runs.c.status == "succeeded")
    row = connection.execute(
        sa.select(runs).where(full).order_by(runs.c.id.desc()).limit(1)
    ).first()
    return Run(**row._asdict()) if row else None
