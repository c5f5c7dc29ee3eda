"""Reading a config file, and saying plainly what is wrong with it."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from monitor.config.cluster import safe_for_its_cluster
from monitor.config.defaults import Table, settings_of, with_defaults
from monitor.config.environment import expanded, texts_with_variables
from monitor.config.model import Model
from monitor.config.root import Config
from monitor.errors import InputError, did_you_mean


def read_toml(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise InputError(
            f"There is no config at {path}. Name one with --config, "
            "or write one with `riskwatch init`."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        backslash = "\\" in str(error) or "hex value" in str(error)
        hint = " Put a Windows path in 'single quotes'." if backslash else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None


def load_config(path: Path) -> Config:
    written = read_toml(path)
    _check_defaults(written.get("defaults", {}), path)
    given = with_defaults(written)
    try:
        context = {"folder": path.absolute().parent, "file": path.parent.resolve() / path.name}
        config = Config.model_validate(expanded(given, str(path)), context=context)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {_explain(first, given)}{_its_origin(first, written)}") from None
    return safe_for_its_cluster(config, texts_with_variables(given))


def _check_defaults(defaults: Any, path: Path) -> None:
    if not isinstance(defaults, dict):
        raise InputError(f"{path}: defaults: write [defaults] once, with single brackets.")
    for key in defaults.keys() - Model.model_fields.keys():
        hint = did_you_mean(key, Model.model_fields) or " It takes the keys of a model."
        raise InputError(f'{path}: defaults: unknown key "{key}".{hint}')


def _its_origin(error: ErrorDetails, written: Table) -> str:
    """A fault in `[defaults]` is met in the first model that takes it."""
    section, position, *keys = (*error["loc"], "", "")
    if section != "models" or not isinstance(position, int) or "defaults" not in written:
        return ""
    own, place = (
        written["models"][position],
        ".".join(key for key in keys if key and isinstance(key, str)),
    )
    settings = settings_of(written["defaults"], own) if place and isinstance(own, dict) else ()
    taken = [
        s.key
        for s in settings
        if s.origin == "defaults"
        and (f"{s.key}.".startswith(f"{place}.") or place.startswith(f"{s.key}."))
    ]
    return f" From [defaults] it takes: {', '.join(taken)}." if taken else ""


def _explain(error: ErrorDetails, given: Any) -> str:
    """Say where and what, without pydantic's echo of the value, which may be a secret."""
    place = ""
    for step in error["loc"]:
        if isinstance(step, int) and isinstance(given, list):
            given = given[step]
            name = given.get("name") if isinstance(given, dict) else None
            place += f'["{name}"]' if name else f"[{step + 1}]"
        elif isinstance(given, dict) and step in given:
            given = given[step]
            place += f".{step}"
    problem = {
        "missing": f'the key "{error["loc"][-1] if error["loc"] else ""}" is missing.',
        "tuple_type": "must be a list. Write [[name]] above a table that can repeat.",
        "model_type": "must be a table of keys.",
        "string_pattern_mismatch": "use letters, digits, spaces, brackets, dots and dashes.",
    }.get(error["type"]) or error["msg"].removeprefix("Value error, ").rstrip(".")
    problem += "" if problem.endswith((".", "?")) else "."
    return f"{place.lstrip('.')}: {problem}" if place else problem
