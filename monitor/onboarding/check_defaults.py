"""Where each of a model's values came from, in a config that has `[defaults]`."""

import json
from collections.abc import Iterator
from pathlib import Path

from monitor.config.defaults import Origin, Setting, settings_of
from monitor.config.load import read_toml
from monitor.onboarding.checks import Check, ok

_ORIGINS: dict[Origin, str] = {
    "model": "the model",
    "defaults": "[defaults]",
    "both": "the model, in place of [defaults]",
}
_MAY_HOLD_A_SECRET = {"url", "query", "connect_args"}
_LONGEST = 60  # characters of a value


def check_defaults(path: Path, position: int) -> Iterator[Check]:
    """`position` is the model's, among those of the config."""
    written = read_toml(path)
    if "defaults" in written:
        settings = settings_of(written["defaults"], written["models"][position])
        lines = [f"{one.key}{_value(one)}: from {_ORIGINS[one.origin]}" for one in settings]
        yield ok("settings", "\n".join([*lines, "Any other key has its built-in value."]))


def _value(setting: Setting) -> str:
    if _MAY_HOLD_A_SECRET.intersection(setting.key.split(".")):
        return ""
    text = json.dumps(setting.value, ensure_ascii=False, default=str)
    return f" = {text if len(text) <= _LONGEST else text[: _LONGEST - 1] + '…'}"
