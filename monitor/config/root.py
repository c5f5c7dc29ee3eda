"""The whole config file."""

import socket
from typing import Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from monitor.config.base import Section, refuse_repeats
from monitor.config.delivery import Channel, EmailSettings
from monitor.config.model import Model
from monitor.config.service import ServiceSettings, StoreSettings
from monitor.errors import InputError, did_you_mean


class Config(Section):
    read_apart = ("defaults",)
    store: StoreSettings = Field(default={}, validate_default=True)
    service: ServiceSettings = ServiceSettings()
    email: EmailSettings | None = None
    channels: tuple[Channel, ...] = ()
    models: tuple[Model, ...] = Field(min_length=1)
    _home: str = PrivateAttr(default="")

    @model_validator(mode="after")
    def _remember_home(self, info: ValidationInfo) -> Self:
        self._home = f"{socket.gethostname()}:{(info.context or {}).get('file')}"
        return self

    @property
    def home(self) -> str:
        """The machine and the file, which tell this config from others that share its store."""
        return self._home

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [model.name for model in self.models]
        refuse_repeats(names, "model")
        refuse_repeats([channel.name for channel in self.channels], "channel")
        for channel in self.channels:
            if channel.to and not self.email:
                raise ValueError(
                    f'channel "{channel.name}" sends email, so add an [email] section.'
                )
            for name in set(channel.models or ()) - set(names):
                raise ValueError(
                    f'channel "{channel.name}" names an unknown model, "{name}".'
                    + did_you_mean(name, names)
                )
        for model in self.models:
            if model.report.audiences and not self.email:
                raise ValueError(f'"{model.name}" emails its report, so add an [email] section.')
            if model.report.sites and not model.site:
                raise ValueError(
                    f'"{model.name}" has report lists for sites, so name its "site" column.'
                )
        return self

    @model_validator(mode="after")
    def _grants_what_exists(self) -> Self:
        sites = {model.name: model.site for model in self.models}
        for entry in self.service.access:
            for name in entry.models or ():
                if name not in sites:
                    raise ValueError(
                        f'[[service.access]] names an unknown model, "{name}".'
                        + did_you_mean(name, sites)
                    )
                if entry.sites and not sites[name]:
                    raise ValueError(
                        f'[[service.access]] grants sites of "{name}", so name its "site" column.'
                    )
        return self

    def select(self, name: str | None) -> tuple[Model, ...]:
        """The model of that name, or every model."""
        chosen = tuple(model for model in self.models if name in (None, model.name))
        if not chosen:
            raise InputError(f'There is no model "{name}". The config has: {self._names}.')
        return chosen

    def select_one(self, name: str | None) -> Model:
        chosen = self.select(name)
        if len(chosen) > 1:
            raise InputError(f"The config has several models. Choose with --model: {self._names}.")
        return chosen[0]

    @property
    def _names(self) -> str:
        return ", ".join(model.name for model in self.models)
