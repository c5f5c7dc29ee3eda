"""Whether a folder is one table in parts, or holds several tables among other files."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from monitor.errors import InputError
from monitor.sources.columns import plain_name
from monitor.sources.parts import parts_of, refuse_other_folders

_DATA = re.compile(r"\.(csv|tsv|psv|tab|txt|dat|parquet|pq|xls[xm]?|jsonl?|ndjson)(\.gz)?$", re.I)
_MOST_NAMED = 5

ColumnsOf = Callable[[Path], list[str]]


def tables_in(place: Path, columns_of: ColumnsOf, tell: Callable[[str], None]) -> list[Path]:
    """The path of each table, as a config names it: a file, a folder or a pattern."""
    if not place.is_dir():
        return [place]
    refuse_other_folders(place)
    entries = sorted({place / part.relative_to(place).parts[0] for part in parts_of(place)})
    data = [entry for entry in entries if entry.is_dir() or _DATA.search(entry.name)]
    if not data or any(entry.is_dir() and "=" in entry.name for entry in data):
        return [place]  # parts with no suffix, or partitions such as site=East

    # Parts of a table have the same columns, or names that differ only in their numbers.
    series: dict[str, list[Path]] = {}
    for entry in data:
        series.setdefault(re.sub(r"\d+", "0", entry.name), []).append(entry)
    tables: dict[frozenset[str], list[Path]] = {}
    faults = []
    for parts in series.values():
        try:
            columns = columns_of(max(parts, key=lambda part: part.stat().st_size))
        except InputError as error:
            faults.append(error)
            continue
        if "resourceType" in columns:  # a FHIR export, whose reader picks the files it needs
            return [place]
        tables.setdefault(frozenset(map(plain_name, columns)), []).extend(parts)
    if not tables:
        raise faults[0]

    for fault in faults:
        tell(f"Passed over: {fault}")
    if others := [entry.name for entry in entries if entry not in data]:
        more = f" and {len(others) - _MOST_NAMED} more" * (len(others) > _MOST_NAMED)
        tell(f"Passed over, as no data files: {', '.join(others[:_MOST_NAMED])}{more}.")
    # The working folder is about to hold the config and the store too.
    if len(tables) == 1 and not faults and not others and not place.samefile("."):
        return [place]
    return [path for parts in tables.values() for path in _as_one_path(parts, tell)]


def _as_one_path(parts: list[Path], tell: Callable[[str], None]) -> list[Path]:
    """The pattern leaves out every number, so that it matches the parts still to come."""
    if len(parts) == 1:
        return parts
    start = re.split(r"\d", os.path.commonprefix([part.name for part in parts]))[0]  # noqa: RUF071
    ending = _DATA.search(parts[0].name)
    pattern = parts[0].with_name(f"{start}*{ending[0] if ending else ''}")
    if set(parts_of(pattern)) == {file for part in parts for file in parts_of(part)}:
        return [pattern]
    tell(
        f"{parts[0].name} and {parts[1].name} look like parts of one table, but were read apart. "
        "To join such parts, put them in a folder of their own."
    )
    return parts
