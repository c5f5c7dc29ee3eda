"""Settings that a source passes to its database driver.

Only the driver knows which of them are credentials, so every text among them is kept as a secret.
"""

import os.path
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, SecretStr, ValidationInfo

from monitor.config.base import config_folder

# Drivers' names for a file or folder on this machine. Databricks's `http_path` is not one.
_NAMES_A_FILE = re.compile(
    r".*file|ssl_?(rootcert|cert|key|crl|ca)|ca|cert|key|wallet_location|config_dir", re.I
)


def _hidden(name: str, value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, dict):
        return {key: _hidden(key, item, info) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(name, item, info) for item in value]
    if not isinstance(value, str):
        return value
    # Looking for the file leaves alone a driver's own words, as in sslrootcert = "system".
    # `Path.exists` would raise an error that quotes a text too long to be a file's name.
    file = config_folder(info) / value
    is_file = value and _NAMES_A_FILE.fullmatch(name) and os.path.exists(file)  # noqa: PTH110
    return SecretStr(str(file) if is_file else value)


def _with_text_hidden(given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
    return {name: _hidden(name, value, info) for name, value in given.items()}


ConnectArgs = Annotated[dict[str, Any], AfterValidator(_with_text_hidden)]


def revealed(value: Any) -> Any:
    """The settings as the driver takes them."""
    if isinstance(value, Mapping):
        return {name: revealed(item) for name, item in value.items()}
    if isinstance(value, list):
        return [revealed(item) for item in value]
    return value.get_secret_value() if isinstance(value, SecretStr) else value


def texts_in(value: Any) -> Iterator[str]:
    """Every text among the settings. Each line of a key stands alone, since errors quote parts."""
    if isinstance(value, SecretStr):
        yield from filter(None, map(str.strip, value.get_secret_value().splitlines()))
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from texts_in(item)
