"""JSON Lines, such as a FHIR bulk export. A nested value's column is its path: `type.0.text`."""

import json
import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import IO, Any

import pandas as pd

from monitor.errors import InputError
from monitor.sources.columns import plain_name
from monitor.sources.fhir import with_any_coding


def read_json_lines(
    file: IO[str], name: str, wanted: Collection[str], lists: Collection[str] = ()
) -> pd.DataFrame:
    """Indexed by line. Only the `wanted` columns have values, if any are named.

    Those of them that are `lists` hold a tuple: the values at every place in a list that their
    path leaves open. So `type.text` gathers `type.0.text` and `type.1.text`.
    """
    patterns = {column: _pattern(column) for column in lists}
    gathered = set(map(plain_name, lists))
    single = set(map(plain_name, wanted)) - gathered
    names: set[str] = set()

    @cache
    def columns_of(path: str) -> tuple[bool, list[str]]:
        """Whether the path is kept by itself, and the lists that it belongs to."""
        plain = plain_name(path)
        among = [column for column, pattern in patterns.items() if pattern.fullmatch(plain)]
        names.update(among if plain in gathered else [path, *among])
        return not wanted or plain in single, among

    rows = {}
    for number, record in _records(file, name):
        row: dict[str, Any] = {}
        for path, value in _flattened(record):
            is_kept, among = columns_of(path)
            if is_kept:
                row[path] = value
            for column in among:
                row[column] = (*row.get(column, ()), value)
        rows[number] = row
    return pd.DataFrame(list(rows.values()), list(rows), sorted(names), object)


def resource_type(file: IO[str], name: str) -> str | None:
    """Which FHIR resource a file holds, going by its first line."""
    _, first = next(_records(file, name), (0, {}))
    kind = first.get("resourceType")
    return kind if isinstance(kind, str) and kind.isalpha() else None


def _records(file: IO[str], name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{name} line {number} is not a JSON object. Give one on each line.")
        yield number, record


def _pattern(column: str) -> re.Pattern[str]:
    steps = with_any_coding(plain_name(column)).split(".")
    return re.compile(r"\.".join(re.escape(step) + r"(\.\d+)*" for step in steps))


def _flattened(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(item, f"{path}{key}.")
    else:
        yield path.removesuffix("."), value
