"""`[defaults]`: settings that every model takes, unless it gives its own."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

Table = dict[str, Any]
Origin = Literal["model", "defaults", "both"]  # with "both", the model's value wins

_SOURCES = ("predictions", "labels")
_DATABASE = ("url", "table", "query", "connect_args", "timeout")
# Ways of saying one thing. A model that uses one of them takes no default for the others.
_OF_A_SOURCE = {
    "path": _DATABASE,
    "url": ("path", "connect_args"),  # One server's credentials must not be sent to another.
    "table": ("query", "path"),
    "query": ("table", "path"),
}
_OF_A_MODEL = {"threshold": ("top",), "top": ("threshold", "site_thresholds")}


class Setting(NamedTuple):
    key: str  # with dots, as in "predictions.table"
    value: Any
    origin: Origin


def with_defaults(given: Table) -> Table:
    """The config as it would be if each model spelled out what it takes from `[defaults]`."""
    rest = {key: value for key, value in given.items() if key != "defaults"}
    if "defaults" in given and isinstance(models := given.get("models"), list):
        rest["models"] = [
            _merged(given["defaults"], one) if isinstance(one, dict) else one for one in models
        ]
    return rest


def settings_of(defaults: Table, own: Table, within: str = "") -> Iterator[Setting]:
    """Every value that a model ends up with, and where it came from."""
    for key, value in _merged(defaults, own, within).items():
        if isinstance(value, dict):
            parts = (table.get(key) for table in (_inherited(defaults, own, within), own))
            theirs, ours = (part if isinstance(part, dict) else {} for part in parts)
            yield from settings_of(theirs, ours, f"{within}{key}.")
        else:
            origin: Origin = (
                "defaults" if key not in own else "both" if key in defaults else "model"
            )
            yield Setting(within + key, value, origin)


def _merged(defaults: Table, own: Table, within: str = "") -> Table:
    """Tables are merged key by key, and a list is replaced whole. "" leaves a default out."""
    merged = _inherited(defaults, own, within)
    for key, value in own.items():
        if value == "" and key in defaults:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = _merged(merged[key], value, f"{within}{key}.")
        else:
            merged[key] = value
    return merged


def _inherited(defaults: Table, own: Table, within: str) -> Table:
    rivals: Mapping[str, tuple[str, ...]] = {}
    if within[:-1] in ("", *_SOURCES):
        rivals = _OF_A_SOURCE if within else _OF_A_MODEL
    replaced = {rival for key, value in own.items() if value != "" for rival in rivals.get(key, ())}
    return {key: value for key, value in defaults.items() if key not in replaced}
