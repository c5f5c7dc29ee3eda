"""Where each model stood after its last successful run."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from monitor.config.model import Model
from monitor.resources import version
from monitor.results.fingerprint import config_fingerprint
from monitor.results.periods import Finding, Period
from monitor.results.snapshot import RunState
from monitor.results.status import MonitorStatus
from monitor.store.encoding import from_json, to_json
from monitor.store.periods import current, load_periods, newest
from monitor.store.tables import alerts, models, periods

Findings = tuple[Finding, ...]


@dataclass(frozen=True)
class History:
    """What a run starts from."""

    as_of: datetime | None
    config_fingerprint: str
    state: RunState
    windows: list[Period]  # with their counts, and only the metrics that were asked for
    pools: list[Period]


NO_HISTORY = History(None, "", RunState(), [], [])


def load_history(connection: sa.Connection, model: str, metrics: Collection[str]) -> History:
    row = connection.execute(sa.select(models).where(models.c.name == model)).first()
    if row is None:
        return NO_HISTORY
    is_window = periods.c.kind == "window"
    # A reference that is not in use may be wanted again, after its rows have been purged.
    pools = (current(model) & ~is_window) | (newest(model) & (periods.c.kind == "reference"))
    return History(
        row.as_of,
        row.config_fingerprint,
        from_json(RunState, row.run_state),
        load_periods(connection, newest(model) & is_window, metrics, counts=True, exact=True),
        load_periods(connection, pools, exact=True),
    )


def as_monitored(connection: sa.Connection, model: Model) -> Model:
    """With the reference that its runs have taken, if it was given none."""
    state = connection.scalar(sa.select(models.c.run_state).where(models.c.name == model.name))
    return model.with_first_weeks(from_json(RunState, state).first_weeks if state else None)


def time_reached(connection: sa.Connection, model: str) -> datetime | None:
    """The as-of time of the stored results, or of the page that failing runs raised after them."""
    results = sa.select(models.c.as_of).where(models.c.name == model)
    raised = sa.select(sa.func.max(alerts.c.opened_at)).filter_by(model=model, state="firing")
    return max(filter(None, map(connection.scalar, (results, raised))), default=None)


def save_model(
    connection: sa.Connection,
    model: Model,
    as_of: datetime,
    findings: Findings,
    status: MonitorStatus,
    state: RunState,
) -> None:
    connection.execute(models.delete().where(models.c.name == model.name))
    connection.execute(
        models.insert().values(
            name=model.name,
            as_of=as_of,
            config_fingerprint=config_fingerprint(model),
            version=version(),
            timezone=model.timezone,
            recall_floor=model.alerts.recall_floor,
            findings=to_json(Findings, findings),
            status=to_json(MonitorStatus, status),
            run_state=to_json(RunState, state),
        )
    )
