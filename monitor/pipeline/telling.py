"""The page for runs that keep failing."""

from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from monitor.alerts.lifecycle.record import record_alerts
from monitor.alerts.lifecycle.silences import with_silences
from monitor.alerts.rules.blindness import failing_runs
from monitor.config.model import Model
from monitor.config.root import Config
from monitor.delivery.notices import announce
from monitor.results.calendar import Calendar
from monitor.results.status import MonitorStatus
from monitor.store.alerts import load_alerts
from monitor.store.runs import standing
from monitor.text.alerts import summary


def tell_of_failure(
    connection: sa.Connection, config: Config, model: Model, as_of: datetime
) -> None:
    """Call once the failure is in the log. The next run that succeeds resolves the page."""
    page = failing_runs(model, standing(connection, model.name), as_of)
    if not page:
        return
    firing = load_alerts(connection, model.name, firing_only=True)
    alerts = [
        *(a for a in firing if a.key != page.key),
        replace(page, summary=summary(model, page)),
    ]
    alerts = with_silences(model, alerts, as_of)
    record_alerts(connection, model.name, alerts, as_of, Calendar.of(model).today(as_of))
    announce(connection, config, model, MonitorStatus(), as_of, datetime.now(UTC))
