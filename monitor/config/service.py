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
    url: DatabaseUrl = Field(default="sqlite:///riskwatch.db", validate_default=True)


class ServiceSettings(Section):
    listen: str = "127.0.0.1:9464"
    interval: PositiveDuration = timedelta(hours=1)
    full_run_at: time = time(2)  # in each model's zone
    run_timeout: PositiveDuration = timedelta(hours=6)
    max_series: int = Field(default=10_000, ge=1)  # of one model's slices
    workers: int = Field(default=1, ge=1, le=256)
    dask_scheduler: str | None = None
    token: SecretStr | None = None  # by default, RISKWATCH_TOKEN from the environment
    allow_unprotected: bool = False  # listen beyond loopback with no token
    public_url: str | None = None  # where people reach the web view, for links in messages
    sign_in: SignIn | None = None
    access: tuple[Access, ...] = ()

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
