"""CSV, JSON Lines, Parquet and Excel files, as people save them."""

import gzip
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO, Literal

import numpy as np
import pandas as pd

from monitor.config.limits import MAX_FILE_BYTES
from monitor.config.sources import ParseOptions
from monitor.errors import InputError
from monitor.sources.cells import Raw, rounded_key
from monitor.sources.columns import Layout, raw_cells
from monitor.sources.delimited import read_delimited
from monitor.sources.grid import Cells
from monitor.sources.json_lines import read_json_lines, resource_type
from monitor.sources.parquet import read_parquet
from monitor.sources.parts import (
    as_one_table,
    folder_of,
    is_in_parts,
    parts_of,
    refuse_other_folders,
)
from monitor.sources.table import MemoryTable
from monitor.sources.workbook import read_workbook

Format = Literal["csv", "json", "parquet", "excel"]

_PARQUET = b"PAR1"
_BY_SUFFIX: dict[str, Format] = {
    ".parquet": "parquet", ".pq": "parquet", ".xlsx": "excel", ".xlsm": "excel",
    ".json": "json", ".jsonl": "json", ".ndjson": "json",
}  # fmt: skip
# By their first bytes: files that would otherwise be blamed on their encoding.
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or end its name in .xlsx",
    b"\x1f\x8b": "compressed with gzip. End its name in .gz",
    b"SQLite format 3": "a SQLite database. Name it in a url, as sqlite:///FILE",
    b"ARROW1": "an Arrow file. Save it as Parquet",
    b"\x80\x04\x95": "a Python pickle. Save it as Parquet or CSV",
    b"\x80\x05\x95": "a Python pickle. Save it as Parquet or CSV",
}
_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"
_FLOAT_KEY = re.compile(r"\d+\.0|\d(\.\d+)?[eE]\+\d\d")
_SHORTENED_FROM = 10**11  # a spreadsheet shows, and saves, six digits of such a number


def read_file(path: Path, layout: Layout) -> MemoryTable:
    """The layout's columns, typed and checked."""
    cells = read_cells(path, layout)
    table = cells.frame
    positions = layout.find(list(table.columns), path.name)

    def place(row: int) -> str:
        name, number = (
            table.index[row] if table.index.nlevels > 1 else (path.name, table.index[row])
        )
        is_text = _format(parts_of(path)[0]) in ("csv", "json")
        return f"{name} {'line' if is_text else 'row'} {number}"

    raw = {role: raw_cells(table.iloc[:, position]) for role, position in positions.items()}
    for role in raw:
        if (column := layout.columns[role]).kind == "key":
            with column.naming_its_faults(place):
                raw[role] = _whole_keys(raw[role])
    return MemoryTable(path.name, layout.parse(raw, place), cells.left_out, cells.hidden)


def _whole_keys(keys: Raw) -> Raw:
    """Whole-number ids that passed through floats are saved as 7.0, or as 1e+05."""
    kind = pd.api.types.infer_dtype(keys, skipna=False)
    if kind not in ("string", "mixed", "mixed-integer"):
        return keys
    texts = keys.tolist() if kind == "string" else [k if isinstance(k, str) else "" for k in keys]
    joined = "".join(texts)
    if "." not in joined and "+" not in joined:
        return keys
    marked = [(row, text.strip()) for row, text in enumerate(texts) if "." in text or "+" in text]
    # Beside an id such as 7.1, 7.0 is spelled that way on purpose.
    if any(text[0].isdigit() and not _FLOAT_KEY.fullmatch(text) for _, text in marked):
        return keys
    keys = np.array(keys, object)
    for row, text in marked:
        if "+" not in text:
            keys[row] = text.removesuffix(".0") if text[0].isdigit() else text
        elif _FLOAT_KEY.fullmatch(text):
            number = Decimal(text)
            has_all_digits = number.as_tuple().exponent == 0
            if number > (2**53 if has_all_digits else _SHORTENED_FROM):
                raise rounded_key(row)
            keys[row] = f"{number:f}"
    return keys


def read_cells(path: Path, layout: Layout) -> Cells:
    """The columns under their header, untyped. The layout's help find it, and may be all."""
    with _naming_faults_of(path, layout.parsing):
        parts = _parts_to_read(path, layout) if is_in_parts(path) else [path]
        if sum(part.stat().st_size for part in parts) > MAX_FILE_BYTES:
            raise InputError(
                f"{path.name} is over the limit of {MAX_FILE_BYTES >> 30} GB for a file. "
                "Load it into a database, which is read a few windows at a time."
            )
        if _format(parts[0]) == "parquet":  # Arrow joins its parts, with their folders' columns
            return read_parquet(path, layout)
    if parts == [path]:
        cells = _read_part(path, layout)
    else:
        by_name = {p.relative_to(folder_of(path)).as_posix(): _read_part(p, layout) for p in parts}
        # A JSON record leaves out the fields that it lacks, so a whole part may lack one.
        for name, part in by_name.items() if _format(parts[0]) != "json" else ():
            layout.find(list(part.frame.columns), name)
        cells = as_one_table(by_name)
    if cells.frame.columns.empty:
        raise InputError(f"{path.name} is empty.")
    return cells


def holds_json(path: Path) -> bool:
    return any(_format(part) == "json" for part in parts_of(path))


def _read_part(path: Path, layout: Layout) -> Cells:
    parsing, columns = layout.parsing, layout.columns.values()
    with _naming_faults_of(path, parsing):
        if _format(path) == "excel":
            return read_workbook(path, parsing.sheet, layout.required)
        with _open_text(path, parsing) as file:
            if _format(path) == "csv":
                return read_delimited(file, path.name, parsing, layout.required)
            lists = [column.name for column in columns if column.kind == "words"]
            return Cells(read_json_lines(file, path.name, [c.name for c in columns], lists))


@contextmanager
def _naming_faults_of(path: Path, parsing: ParseOptions) -> Iterator[None]:
    try:
        yield
    except ImportError:
        extra = _format(parts_of(path)[0])
        raise InputError(f'To read {path.name}, install riskwatch\'s "{extra}" extra.') from None
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {parsing.encoding.removesuffix('-sig')} text. Save it as UTF-8, "
            'or set the encoding option, for example to "cp1252" or "utf-16".'
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "it is damaged or cut short"
        raise InputError(f"Cannot read {path}: {cause}.") from None


def _parts_to_read(path: Path, layout: Layout) -> list[Path]:
    refuse_other_folders(folder_of(path))
    parts = parts_of(path)
    if not parts:
        raise InputError(f"{path} has no files." if path.is_dir() else f"No file matches {path}.")
    parts = _of_one_resource(parts, path, layout)
    largest = max(parts, key=lambda part: part.stat().st_size)
    for other in (part for part in parts if _format(part) != _format(largest)):
        raise InputError(
            f"{path.name} holds files of different kinds, such as {largest.name} and "
            f"{other.name}. Name one kind with a pattern, such as *{largest.suffix}."
        )
    return parts


def _of_one_resource(parts: list[Path], path: Path, layout: Layout) -> list[Path]:
    """A FHIR export's folder has files for each type of resource, beside a log and a manifest."""
    by_type = defaultdict(list)
    for part in parts:
        if _format(part) == "json" and part.suffix.lower() != ".json":
            with _naming_faults_of(part, layout.parsing), _open_text(part, layout.parsing) as file:
                by_type[resource_type(file, part.name)].append(part)
    types = sorted(filter(None, by_type))
    if layout.resource in types:
        return by_type[layout.resource]
    if len(types) > 1:
        raise InputError(
            f"{path.name} holds several types of FHIR resource: {', '.join(types)}. "
            f"Name one with a pattern, such as {types[0]}*.ndjson."
        )
    return by_type[types[0]] if types else parts


def _format(path: Path) -> Format:
    start, suffix = _first_bytes(path), path.suffix.lower()
    if start.startswith(_PARQUET):  # its suffix often names its compression, or is missing
        return "parquet"
    if suffix in (".xls", ".xlsb", ".ods", ".zip"):
        raise InputError(f"{path.name}: {suffix} files are not read. Save it as .xlsx or .csv.")
    if start.startswith(_OLD_OR_LOCKED):
        raise InputError(
            f"{path.name} has a password, or is an old .xls workbook. Save it as plain .xlsx."
        )
    named = _BY_SUFFIX.get(Path(path.name.lower().removesuffix(".gz")).suffix, "csv")
    if named in ("parquet", "excel") and suffix == ".gz":
        raise InputError(f"{path.name} is a {named.title()} file inside gzip. Unpack it.")
    for signature, kind in _NOT_TEXT.items() if named != "excel" and suffix != ".gz" else ():
        if start.startswith(signature):
            raise InputError(f"{path.name} is {kind}.")
    return named


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


def _open_text(path: Path, parsing: ParseOptions) -> IO[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=parsing.encoding)
