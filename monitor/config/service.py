"""How the service runs."""

from datetime import timedelta

from pydantic import Field, SecretStr

from monitor.config.base import DatabaseUrl, PositiveDuration, Section


class StoreSettings(Section):
    url: DatabaseUrl = Field(default="sqlite:///riskwatch.db", validate_default=True)


class ServiceSettings(Section):
    listen: str = "127.0.0.1:9464"
    interval: PositiveDuration = timedelta(hours=1)
    workers: int = Field(default=1, ge=1, le=256)
    dask_scheduler: str | None = None
    token: SecretStr | None = None  # by default, RISKWATCH_TOKEN from the environment
    allow_unprotected: bool = False  # listen beyond loopback with no token
    public_url: str | None = None  # where people reach the web view, for links in messages
