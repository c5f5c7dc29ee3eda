"""How the service runs."""

import re
from datetime import time, timedelta
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from monitor.config.access import Access, SignIn
from monitor.config.base import DatabaseUrl, PositiveDuration, Section


def parse_listen(address: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[([\da-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})", address, re.ASCII)
    if not match or int(match[3]) > 65535:
        raise ValueError(f'"{address}" is not HOST:PORT, like 127.0.0.1:9464 or [::1]:9464.')
    return match[1] or match[2], int(match[3])


class StoreSettings(Section):
    """The database that results are kept in."""

    url: DatabaseUrl = Field(default="sqlite:///riskwatch.db", validate_default=True)
    """A SQLite or PostgreSQL URL. Its tables are made and migrated on first use."""


class ServiceSettings(Section):
    """How `riskwatch serve` runs."""

    listen: str = "127.0.0.1:9464"
    """The address of the web view and the gauges. Beyond loopback, it needs a token or sign-in."""
    interval: PositiveDuration = timedelta(hours=1)
    """The time between runs."""
    full_run_at: time = time(2)
    """The first run after this time of day, in each model's zone, reads all of history again."""
    run_timeout: PositiveDuration = timedelta(hours=6)
    """The service ends a run that takes longer than this."""
    max_series: int = Field(default=10_000, ge=1)
    """The most Prometheus series that one model's slices may have."""
    workers: int = Field(default=1, ge=1, le=256)
    """How many local processes read and measure."""
    dask_scheduler: str | None = None
    """The address of a Dask scheduler to use instead, such as `tcp://dask.example:8786`."""
    token: SecretStr | None = None
    """The token that programs must send. Without it, `RISKWATCH_TOKEN` is read from the
    environment.
    """
    allow_unprotected: bool = False
    """Whether to listen beyond loopback with no token and no sign-in."""
    public_url: str | None = None
    """The address at which people reach the web view, for links in messages."""
    sign_in: SignIn | None = None
    """The sign-in provider."""
    access: tuple[Access, ...] = ()
    """Who may see what."""

    @model_validator(mode="after")
    def _knows_who_asks(self) -> Self:
        if self.access and not self.sign_in:
            raise ValueError("[[service.access]] restricts nobody without [service.sign_in].")
        if self.sign_in and not re.match(r"https?://.|$", self.public_url or ""):
            raise ValueError(
                'people return to "public_url" after they sign in, so write it in full, with https://.'
            )
        return self

    @field_validator("listen")
    @classmethod
    def _host_and_port(cls, address: str) -> str:
        parse_listen(address)
        return address

    @field_validator("full_run_at")
    @classmethod
    def _no_zone_of_its_own(cls, moment: time) -> time:
        if moment.tzinfo:
            raise ValueError('write a time of day like "02:00". It is in each model\'s zone.')
        return moment
