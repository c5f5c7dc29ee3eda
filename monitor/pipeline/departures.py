"""Ending the alerts of models that have left the config, since no run will ever resolve them."""

from contextlib import suppress
from datetime import datetime, timedelta

import sqlalchemy as sa

from monitor.alerts.lifecycle.record import stop_watching
from monitor.config.root import Config
from monitor.delivery.notices import announce_departure
from monitor.errors import RiskwatchError
from monitor.store.alerts import models_with_open_alerts
from monitor.store.database import Store
from monitor.store.homes import models_at, save_home
from monitor.store.runs import recent_runs

# A model that some other config runs from a weekly cron job is never left alone for this long.
_ABANDONED_AFTER = timedelta(days=8)


def close_departed_models(config: Config, store: Store, now: datetime) -> None:
    """If the store is away, or the model is being run, this is left to the next run."""
    with suppress(RiskwatchError):
        with store.reading() as connection:
            departed = _departed(connection, config, now)
        for model in departed:
            with store.lock(model, wait=False), store.writing() as connection:
                if model in _departed(connection, config, now):  # It may have been run meanwhile.
                    stop_watching(connection, model, now)
                    announce_departure(connection, config, model, now)
                    save_home(connection, model, config.home, now)  # This config sends that news.


def _departed(connection: sa.Connection, config: Config, now: datetime) -> list[str]:
    """A model that this config lacks may be another config's, so its absence is not enough."""
    absent = models_with_open_alerts(connection) - {model.name for model in config.models}
    were_ours = models_at(connection, config.home)

    def is_abandoned(model: str) -> bool:
        last = recent_runs(connection, model, 1)
        return all(now - run.started_at > _ABANDONED_AFTER for run in last)

    return sorted(model for model in absent if model in were_ours or is_abandoned(model))
