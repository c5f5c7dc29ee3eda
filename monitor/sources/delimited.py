"""CSV files, with any of the usual delimiters."""

import csv
import re
from collections.abc import Collection
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd

from monitor.config.limits import MAX_HEADER
from monitor.config.sources import ParseOptions, Quotes
from monitor.errors import InputError
from monitor.sources.grid import HEADER_SEARCH, Cells, below_header, best_header
from monitor.stats.sample import Ints

_DELIMITERS = ",;\t|"
_DIALECTS: dict[Quotes | None, dict[str, Any]] = {
    "backslash": {"escapechar": "\\"},
    "none": {"quoting": csv.QUOTE_NONE},
}
_QUOTES_ADVICE = (
    'Set the quotes option to "none" if quotation marks are plain text, or to "backslash" if one '
    'in a cell is written \\".'
)
# Taken for UTF-8, every other character of UTF-16 is a zero. Zeros that pad a cell come in runs.
_UTF_16 = re.compile(r"(\0[^\0]){4}")
_SAMPLE_ROWS, _FEW_SHAPES = 200, 5


def read_delimited(
    file: IO[str], name: str, parsing: ParseOptions, wanted: Collection[str]
) -> Cells:
    lines = _first_lines(file)
    if not any(line.strip() for line in lines):
        raise InputError(f"{name} is empty.")
    if "\0" in lines[0] or _UTF_16.search(lines[-1]):
        raise UnicodeError
    dialect = {"skipinitialspace": True, **_DIALECTS.get(parsing.quotes, {})}
    splits = {
        delimiter: [_record(lines[at:], delimiter, dialect) for at in range(len(lines))]
        for delimiter in parsing.delimiter or _DELIMITERS
    }
    delimiter = max(splits, key=lambda d: best_header(splits[d], wanted).fit)
    header = best_header(splits[delimiter], wanted).row
    if len(lines[header]) > MAX_HEADER:
        raise InputError(
            f"{name} line {header + 1} is over the limit of {MAX_HEADER:,} characters for "
            "a header. Save only the columns that are needed."
        )
    width = len(splits[delimiter][header])
    file.seek(0)
    for _ in range(header):
        file.readline()
    try:
        # One spare column takes a delimiter at the end of each row.
        grid = pd.read_csv(
            file, sep=delimiter, header=None, names=range(width + 1), dtype=object,
            na_filter=False, skip_blank_lines=False, **dialect,
        )  # fmt: skip
    except pd.errors.ParserError as error:
        if line := re.search(r"in line (\d+)", str(error)):
            raise _too_wide(name, header + int(line[1]), delimiter) from None
        row = re.search(r"starting at row (\d+)", str(error))
        place = f"{name} line {header + 1 + int(row[1])}" if row else name
        raise InputError(
            f"{place} has a quotation mark that is never closed. {_QUOTES_ADVICE}"
        ) from None

    is_a_line_a_row = _count_lines(file) == header + len(grid)
    breaks = np.zeros(len(grid), int) if is_a_line_a_row else _line_breaks(grid)
    grid.index = pd.Index(header + 1 + np.arange(len(grid)) + np.cumsum(breaks) - breaks)
    spilled = grid.pop(width).to_numpy() != ""
    if parsing.quotes is None and breaks[1:].any():
        _refuse_swallowed_rows(grid.iloc[1:], breaks[1:], name, delimiter)
    if spilled.any():
        raise _too_wide(name, grid.index[spilled.argmax()], delimiter)
    return below_header(grid)


def _first_lines(file: IO[str]) -> list[str]:
    """Where the header may be. A line that is too long for one is cut short, and is the last."""
    lines = []
    for line in islice(iter(lambda: file.readline(MAX_HEADER + 1), ""), HEADER_SEARCH):
        lines.append(line)
        if len(line) > MAX_HEADER:
            break
    return lines


def _record(lines: list[str], delimiter: str, dialect: dict[str, Any]) -> list[str]:
    """The cells that begin on the first line. A name may be wrapped onto the next."""
    try:
        return next(csv.reader(lines, delimiter=delimiter, strict=True, **dialect), [])
    except csv.Error:  # such as a title with a lone quotation mark
        return next(csv.reader(lines[:1], delimiter=delimiter, **dialect), [])


def _too_wide(name: str, line: int, delimiter: str) -> InputError:
    return InputError(
        f"{name} line {line} has more cells than the header. Put quotation marks around a value "
        f"that holds {delimiter!r}. If it has them, see the quotes option."
    )


def _count_lines(file: IO[str]) -> int:
    file.seek(0)
    lines, end = 0, "\n"
    while text := file.read(1 << 20):
        lines, end = lines + text.count("\n"), text[-1]
    return lines + (end != "\n")


def _line_breaks(grid: pd.DataFrame) -> Ints:
    """How many each row has inside its cells."""
    breaks = np.zeros(len(grid), int)
    for _, column in grid.items():
        if "\n" in "".join(cells := column.tolist()):
            breaks += [cell.count("\n") for cell in cells]
    return breaks


def _refuse_swallowed_rows(body: pd.DataFrame, breaks: Ints, name: str, delimiter: str) -> None:
    """Two stray quotation marks make one cell of all the rows between them.

    A note may have line breaks too, but its lines do not look like the file's rows.
    """
    sample = body[breaks == 0].head(_SAMPLE_ROWS).to_numpy()
    shapes = [set(map(_shape, column)) for column in sample.T]
    regular = [at for at, seen in enumerate(shapes) if 0 < len(seen) <= _FEW_SHAPES]
    broken = body[breaks > 0]
    for first, cells in zip(broken.index, broken.to_numpy().tolist(), strict=True):
        if sum(cell.count(delimiter) for cell in cells if "\n" in cell) < len(cells) - 1:
            continue
        text = delimiter.join(c if "\n" in c else c.replace(delimiter, " ") for c in cells)
        telling = [at for at in regular if "\n" not in cells[at]]
        lines = [line.split(delimiter) for line in text.split("\n")]
        rows = sum(
            len(line) >= len(cells)
            and 2 * sum(_shape(line[at]) in shapes[at] for at in telling) > len(telling) - 1 / 2
            for line in lines
        )
        if rows > 1:
            raise InputError(
                f"{name} line {first} opens a quotation that runs to line {first + len(lines) - 1}"
                f", over lines that look like rows. {_QUOTES_ADVICE} If the lines are one cell, "
                'set it to "doubled".'
            )


def _shape(cell: str) -> str:
    """S17 and MRN204 are both "a9"."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell.strip()))
