"""Stored results as records, for `riskwatch export` and the Python API."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from monitor.export import records
from monitor.export.changes import CHANGE_FIELDS, change_records
from monitor.export.interim import INTERIM_FIELDS, interim_records
from monitor.export.requirements import REQUIREMENT_FIELDS, requirement_records
from monitor.results.periods import Window
from monitor.results.snapshot import Snapshot

What = Literal["metrics", "drift", "alerts", "requirements", "changes", "interim"]
Pooling = Literal["window", "trailing", "reference", "year"]

FIELDS = {
    "metrics": records.METRIC_FIELDS,
    "drift": records.DRIFT_FIELDS,
    "alerts": records.ALERT_FIELDS,
    "changes": CHANGE_FIELDS,
    "requirements": REQUIREMENT_FIELDS,
    "interim": INTERIM_FIELDS,
}


def stored_records(
    snapshot: Snapshot, what: What, period: Pooling, dates: Window
) -> list[records.Record]:
    """The windows that start within `dates`, or the alerts that were open at any time in them."""
    if what == "changes":
        return list(change_records(snapshot, dates))
    if what == "requirements":  # They are of the present, so no dates choose among them.
        return list(requirement_records(snapshot))
    if what == "interim":  # So are these.
        return list(interim_records(snapshot))
    if what == "alerts":
        return list(records.alert_records(replace(snapshot, alerts=snapshot.alerts_within(dates))))
    start, end = (day.isoformat() for day in dates)
    found: Iterable[records.Record]
    if what == "drift":
        found = records.drift_records(snapshot)
    elif period == "window":
        found = records.window_records(snapshot)
    else:
        found = records.pool_records(snapshot, period)
    return [record for record in found if start <= record["window_start"] < end]
