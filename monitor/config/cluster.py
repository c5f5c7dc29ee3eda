"""Keeping passwords out of the tasks that go to a Dask cluster without TLS.

A task carries its model's config. So there, a source's `url` and `connect_args` keep their
`${NAME}`, and each worker fills it in from its own environment.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import SecretStr

from monitor.config.environment import VARIABLE, EnvironmentSecret, expanded
from monitor.config.model import Model
from monitor.config.root import Config
from monitor.errors import InputError

_URL_PASSWORD = re.compile(r"://[^:/]*:([^@]+)@")
_URL_OPTION = re.compile(r"[?&;]([^=&;]+)=([^&;]+)")
_NAMES_A_SECRET = re.compile(
    "pass|pwd|token|secret|key|credentials|odbc_connect|authorization|headers", re.I
)
_NAMES_A_FILE = re.compile(r".*(file|path)|(ssl_?)?key", re.I)


def safe_for_its_cluster(config: Config, written: Iterable[str]) -> Config:
    """`written` holds the texts of the config's file that use a variable."""
    address = config.service.dask_scheduler
    if address is None or address.startswith("tls://"):
        return config
    as_written = {expanded(text, "The config"): text for text in written}
    models = tuple(_without_secrets(model, as_written) for model in config.models)
    return config.model_copy(update={"models": models})


def _without_secrets(model: Model, as_written: Mapping[str, str]) -> Model:
    def deferred(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: deferred(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [deferred(name, item) for item in value]
        if not isinstance(value, SecretStr):
            return value
        text = as_written.get(value.get_secret_value())
        if _spells_out_a_secret(name, text or value.get_secret_value()):
            raise InputError(
                f'A source of "{model.name}" has a secret written into its "{name}", which Dask '
                "would send in clear. Write it as ${NAME} and set that variable here and on every "
                'worker, or begin "dask_scheduler" with tls://.'
            )
        return EnvironmentSecret(text) if text else value

    sources = {}
    for role, source in (("predictions", model.predictions), ("labels", model.labels)):
        settings = {"url": source.url, "connect_args": source.connect_args}
        sources[role] = source.model_copy(update=deferred(role, settings))
    return model.model_copy(update=sources)


def _spells_out_a_secret(name: str, text: str) -> bool:
    passwords = [("password", password) for password in _URL_PASSWORD.findall(text)]
    return any(
        _NAMES_A_SECRET.search(setting)
        and not _NAMES_A_FILE.fullmatch(setting)
        and not VARIABLE.search(value)
        for setting, value in [(name, text), *passwords, *_URL_OPTION.findall(text)]
    )
