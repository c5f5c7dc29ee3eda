"""Reading a config file, and saying plainly what is wrong with it."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from monitor.config.cluster import safe_for_its_cluster
from monitor.config.environment import expanded, texts_with_variables
from monitor.config.root import Config
from monitor.errors import InputError


def load_config(path: Path) -> Config:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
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
    try:
        context = {"folder": path.absolute().parent, "file": path.parent.resolve() / path.name}
        config = Config.model_validate(expanded(given, str(path)), context=context)
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error.errors()[0], given)}") from None
    return safe_for_its_cluster(config, texts_with_variables(given))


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
