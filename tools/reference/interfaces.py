"""The pages of the commands, the Python API and the HTTP API."""

import inspect
from collections.abc import Iterator
from typing import Any

import typer

import monitor
from monitor.cli import app
from monitor.server.web import api
from tools.reference.markdown import choices, code, prose, table, with_choices

_COMMANDS = """
Options come after the command's name. Data goes to stdout, or to the file that `--out` names, and
all else goes to stderr. `--out` replaces a file whole or not at all, and never replaces an input.
`riskwatch --version` prints the version.

With `--as-of`, the commands `report`, `alerts` and `export` show another time. They work that view
out from the source with today's config, and they change and send nothing. Such a view has no
acknowledgements, and its alert ids cannot be given to `ack` or `accept`.
"""
_EXIT_CODES = {
    "0": "Success.",
    "1": "A server could not be used, or the run of some models failed.",
    "2": "The command, the config or the input is at fault.",
    "3": "`run --fail-on` was given, and such an alert is firing.",
}
_PYTHON = """
The package is `monitor`, and only the names on this page are public. Each result is a pandas data
frame with the fields of the matching command's [records](records.md). An argument means what the
[command's option](commands.md) of the same name means. No error quotes a row, so errors are safe to
log. [Work in Python](../how-to/python.md) has examples.
"""
_HTTP = """
`riskwatch serve` answers these routes with JSON lists of [records](records.md). A program sends the
service's token as `Authorization: Bearer TOKEN`. `/openapi.json` describes every route, and `/api`
has examples that run.

With `limit` and `offset`, the header `X-Total-Count` says how many records match, and `Link` gives
the next page. A model that is failing needs attention even while a feed is down, so test
`cannot_tell`, and not `verdict`, to learn whether something cannot be seen.
"""
_STATUSES = {
    "401": "The token is missing or wrong.",
    "403": "The route is not open to whoever signed in, or the request came from another web site.",
    "404": "There is no such model or alert.",
    "422": "A filter or an acknowledgement is malformed. The body's `detail` says how.",
    "503": "The store cannot be read.",
}


def commands() -> Iterator[str]:
    every: dict[str, Any] = typer.main.get_command(app).commands  # type: ignore[attr-defined]
    yield from ("# Commands", prose(_COMMANDS))
    yield table(("Command", "Purpose"), ((f"[`{n}`](#{n})", c.help) for n, c in every.items()))
    yield from ("## Exit codes", table(("Code", "Meaning"), _EXIT_CODES.items()))
    for name, command in every.items():
        yield from (f"## {name}", prose(command.help))
        yield table(("Option", "Default", "Meaning"), map(_option, command.params))


def _option(option: Any) -> tuple[str, str, str]:
    flag = option.opts[0] if option.opts[0].startswith("-") else ""
    values = choices(option.type_descriptor.annotation)
    takes = option.metavar or (
        "" if getattr(option, "is_flag", False) else option.name.upper().rpartition("_")[2]
    )
    has_default = option.default not in (None, "") and option.default is not False
    default = "required" if option.required else f"`{option.default}`" * has_default
    return f"`{f'{flag} {takes}'.strip()}`", default, with_choices(option.help, values)


def python() -> Iterator[str]:
    yield from ("# Python API", prose(_PYTHON))
    for name in sorted(monitor.__all__, key=lambda name: name[0].isupper()):
        thing = getattr(monitor, name)
        yield f"## {name}"
        if inspect.isfunction(thing):
            signature = inspect.signature(thing)
            plain = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
            call = f"monitor.{name}{inspect.Signature(plain)}"
            yield "```python\n" + prose(call).replace("\n", "\n    ") + "\n```"
        yield prose(thing.__doc__)


def http_api() -> Iterator[str]:
    described = api.openapi()
    yield from ("# HTTP API", prose(_HTTP), table(("Status", "Cause"), _STATUSES.items()))
    for path, methods in described["paths"].items():
        for method, route in methods.items():
            yield from (f"## {route['summary'].capitalize()}", f"`{method.upper()} {path}`")
            yield prose(route["description"])
            if filters := [one for one in route.get("parameters", ()) if one["in"] == "query"]:
                rows = ((f"`{one['name']}`", _meaning(one)) for one in filters)
                yield table(("Filter", "Meaning"), rows)
            for kind, part in (("body", route.get("requestBody")), ("records", _success(route))):
                if fields := _fields(described, part):
                    yield prose(f"The fields of its {kind} are {code(fields)}.")


def _success(route: Any) -> Any:
    return next(one for status, one in route["responses"].items() if status.startswith("2"))


def _meaning(parameter: Any) -> str:
    schemas = (parameter["schema"], *parameter["schema"].get("anyOf", ()))
    values = [value for schema in schemas for value in schema.get("enum", ())]
    meaning = parameter.get("description") or f"Only the records of this {parameter['name']}."
    return with_choices(meaning, values)


def _fields(described: Any, part: Any) -> list[str]:
    schema = part["content"]["application/json"]["schema"] if part else {}
    name = schema.get("items", schema).get("$ref", "").rpartition("/")[2]
    return list(described["components"]["schemas"].get(name, {}).get("properties", ()))
