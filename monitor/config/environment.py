"""`${NAME}` in the config, and secrets that each process reads from its own environment."""

import os
import re
import socket
from collections.abc import Iterator
from typing import Any

from pydantic import SecretStr

from monitor.errors import InputError

VARIABLE = re.compile(r"\$\{(\w+)\}")


def expanded(given: Any, reader: str) -> Any:
    """Every `${NAME}` in a text, list or table is replaced. An error names the `reader`."""

    def look_up(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"{reader} uses {match[0]}, which is not set in the environment.")
        return os.environ[match[1]]

    if isinstance(given, dict):
        return {key: expanded(item, reader) for key, item in given.items()}
    if isinstance(given, list):
        return [expanded(item, reader) for item in given]
    return VARIABLE.sub(look_up, given) if isinstance(given, str) else given


def texts_with_variables(given: Any) -> Iterator[str]:
    if isinstance(given, dict | list):
        for item in given.values() if isinstance(given, dict) else given:
            yield from texts_with_variables(item)
    elif isinstance(given, str) and VARIABLE.search(given):
        yield given


class EnvironmentSecret(SecretStr):
    """Holds the text as the config has it, so a copy that is sent elsewhere carries no secret."""

    def get_secret_value(self) -> str:
        value: str = expanded(self._secret_value, f"riskwatch's task on {socket.gethostname()}")
        return value

    def _display(self) -> str:
        return "**********"  # Dask's scheduler describes tasks, and does not have the variables.
