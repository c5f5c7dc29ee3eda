"""The page of config keys. Each key's meaning is the docstring under its declaration."""

import ast
import inspect
import json
from collections.abc import Iterator
from datetime import time, timedelta
from itertools import pairwise
from typing import Any, get_args

from pydantic.fields import FieldInfo

from monitor.config.base import Section
from monitor.config.root import Config
from monitor.config.sources import Source
from tools.reference.markdown import choices, prose, table, with_choices

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_INTRODUCTION = """
The config is one TOML file, `riskwatch.toml` unless `--config` names another. `riskwatch init`
writes a first one from your data; see [Monitor your own model](../tutorial/your-own-model.md).

The file is UTF-8. Relative paths start at its folder, and a Windows path goes in `'single quotes'`.
`${NAME}` in any text is read from the environment. A duration is a number and one of `s`, `m`, `h`,
`d` and `w`, as in `"30d"`. An unknown key is an error, which suggests the nearest key.
"""
_DEFAULTS = """
`[defaults]` takes any key of a model, nested tables included, and gives it to every model that does
not set it. See [Share settings among many models](../how-to/many-models.md).
"""


def configuration() -> Iterator[str]:
    yield from ("# Configuration", prose(_INTRODUCTION), "## defaults", prose(_DEFAULTS))
    places: dict[type[Section], str] = {}
    for name, field in Config.model_fields.items():
        yield from _table(name, field, places)
    yield from (
        "## Sources",
        prose(f"{Source.__doc__} Predictions and labels each take these keys."),
    )
    yield _keys(Source, list(Source.model_fields), places)


def meanings(section: type[Section]) -> dict[str, str]:
    """By key, with those that it inherits."""
    found = {}
    for kind in (kind for kind in reversed(section.__mro__) if issubclass(kind, Section)):
        (declaration,) = ast.parse(inspect.getsource(kind)).body
        for key, below in pairwise(getattr(declaration, "body", ())):
            if isinstance(key, ast.AnnAssign) and isinstance(below, ast.Expr):
                found[ast.unparse(key.target)] = ast.literal_eval(below.value)
    return found


def _table(path: str, field: FieldInfo, places: dict[type[Section], str]) -> Iterator[str]:
    """A table, and then those inside it. One that occurs twice is described where it first does."""
    section = _section_of(field.annotation)
    if section is None or places.setdefault(section, path) != path:
        return
    keys, is_source = list(section.model_fields), issubclass(section, Source)
    keys = [key for key in keys if not (is_source and key in Source.model_fields)]
    inner = [
        text for key in keys for text in _table(f"{path}.{key}", section.model_fields[key], places)
    ]
    heading = f"[[{path}]]" if ... in get_args(field.annotation) else f"[{path}]"
    written = f"Write `{heading}` above each one." if "[[" in heading else ""
    more = "It also takes the keys of [a source](#sources)." if is_source else ""
    yield from (f"## {path}", prose(f"{section.__doc__} {written} {more}"))
    yield from (_keys(section, keys, places), *inner)


def _keys(section: type[Section], keys: list[str], places: dict[type[Section], str]) -> str:
    def row(key: str) -> tuple[str, str, str]:
        field = section.model_fields[key]
        meaning = with_choices(said[key], choices(field.annotation))
        if inner := _section_of(field.annotation):
            meaning += f" See [{places[inner]}](#{places[inner].replace('.', '')})."
        return f"`{key}`", _default(field), meaning

    said = meanings(section)
    return table(("Key", "Default", "Meaning"), map(row, keys))


def _section_of(annotation: Any) -> type[Section] | None:
    if inspect.isclass(annotation) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_section_of, get_args(annotation))), None)


def _default(field: FieldInfo) -> str:
    value = field.get_default(call_default_factory=True)
    if field.is_required():
        return "required"
    if value is None or value in ((), {}) or isinstance(value, Section):
        return ""
    if isinstance(value, timedelta):
        seconds = int(value.total_seconds())
        value = next(
            f"{seconds // size}{unit}" for unit, size in _UNITS.items() if not seconds % size
        )
    return f"`{json.dumps(f'{value:%H:%M}' if isinstance(value, time) else value)}`"
