"""How the service runs."""

from datetime import timedelta

from pydantic import Field

from monitor.config.base import DatabaseUrl, PositiveDuration, Section


class StoreSettings(Section):
    url: DatabaseUrl = Field(default="sqlite:///riskwatch.db", validate_default=True)


class ServiceSettings(Section):
    listen: str = "127.0.0.1:9464"
    interval: PositiveDuration = timedelta(hours=1)
    workers: int = Field(default=1, ge=1, le=256)
    dask_scheduler: str | None = None
