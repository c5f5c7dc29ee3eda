"""The one query that every output reads its results through."""

from collections.abc import Callable
from datetime import date

import sqlalchemy as sa

from monitor.disclosure.small_slices import without_small_slices
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.status import MonitorStatus
from monitor.store.alerts import load_alerts
from monitor.store.derived import load_drift, load_estimates
from monitor.store.encoding import from_json
from monitor.store.models import Findings
from monitor.store.periods import current, load_periods, named_slices
from monitor.store.published import load_secret, sharing_seed
from monitor.store.runs import standing
from monitor.store.tables import models, periods, slices


def load_snapshot(
    connection: sa.Connection,
    model: str,
    windows: int | None = None,
    curves: bool = True,
    small_slices: bool = False,
    only: Callable[[Slice], bool] | None = None,
) -> Snapshot | None:
    """None before the model's first successful run.

    `windows` keeps only that many of the newest. The figures are the published ones. With
    `small_slices` they are exact and none is withheld, which is only for the model's owner.
    With `only`, the other groups have just their headline figures, which is quicker with many.
    """
    c = models.c
    columns = (c.as_of, c.config_fingerprint, c.version, c.status, c.findings)
    row = connection.execute(sa.select(*columns).where(c.name == model)).first()
    if row is None:
        return None
    since = first_of_newest(connection, model, windows)
    which = current(model) & ((periods.c.kind != "window") | (periods.c.window_start >= since))
    keys = None if only is None else [OVERALL, *filter(only, named_slices(connection, model))]
    is_trailing = periods.c.kind == "trailing"
    found = load_periods(connection, which & is_trailing, curves=curves, exact=small_slices)
    found += load_periods(
        connection, which & ~is_trailing, curves=curves, exact=small_slices, only_slices=keys
    )
    found = [period for period in found if period.slices]

    def pool(kind: str) -> Period | None:
        return next((period for period in found if period.kind == kind), None)

    snapshot = Snapshot(
        model,
        row.as_of,
        row.config_fingerprint,
        row.version,
        tuple(period for period in found if period.kind == "window"),
        pool("trailing"),
        pool("reference"),
        tuple(load_estimates(connection, model, keys, since)),
        tuple(load_drift(connection, model, since, keys)),
        tuple(load_alerts(connection, model)),
        from_json(MonitorStatus, row.status),
        from_json(Findings, row.findings),
        standing(connection, model),
        year=pool("year"),
        sharing_seed=sharing_seed(load_secret(connection, model)),
    )
    return snapshot if small_slices else without_small_slices(snapshot)


def first_of_newest(connection: sa.Connection, model: str, windows: int | None) -> date:
    """Where that many of the newest windows with predictions begin."""
    if windows is None:
        return date.min
    start, has_rows = periods.c.window_start, sa.exists().where(slices.c.period_id == periods.c.id)
    starts = sa.select(start).where(current(model), periods.c.kind == "window", has_rows)
    return connection.scalar(starts.order_by(start.desc()).offset(windows - 1).limit(1)) or date.min
