"""The columns wanted from a source: finding them by name, and checking what they hold."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from monitor.config.model import SCORE_CEILING, ScoreKind
from monitor.config.sources import ParseOptions
from monitor.errors import InputError, did_you_mean
from monitor.sources import cells
from monitor.sources.cells import AmbiguousCell, Raw
from monitor.sources.dates import date_role, written_as_dates
from monitor.sources.times import read_times
from monitor.stats.sample import Bools, Floats

# A cell of "words" may be a list, such as FHIR's codings.
Kind = Literal["key", "group", "word", "words", "boolean", "number", "time"] | ScoreKind


@dataclass(frozen=True)
class Column:
    name: str  # as the user wrote it
    kind: Kind
    is_optional: bool = False  # a standard's column, which is read if the source has it

    @contextmanager
    def naming_its_faults(self, place: Callable[[int], str]) -> Iterator[None]:
        try:
            yield
        except AmbiguousCell as error:
            raise InputError(f'{place(error.position)}: in column "{self.name}", {error}') from None


@dataclass(frozen=True)
class Layout:
    """Columns by role, with what is needed to read them. Frames are keyed by role."""

    columns: Mapping[str, Column]
    parsing: ParseOptions = field(default_factory=ParseOptions)
    zone: ZoneInfo = field(default_factory=lambda: ZoneInfo("UTC"))
    checks_range: bool = True  # of scores. Otherwise that is left to the reader of the frame
    resource: str | None = None  # the FHIR resource to read, from an export that holds several

    @property
    def required(self) -> list[str]:
        return [column.name for column in self.columns.values() if not column.is_optional]

    @property
    def time_roles(self) -> list[str]:
        return [role for role, column in self.columns.items() if column.kind == "time"]

    def find(self, available: Sequence[str], where: str) -> dict[str, int]:
        """The position of each role's column among those available."""
        plain = list(map(plain_name, available))
        return {
            role: _find(column.name, available, where)
            for role, column in self.columns.items()
            if not column.is_optional or plain.count(plain_name(column.name)) == 1
        }

    def parse(self, raw: Mapping[str, Raw], place: Callable[[int], str]) -> pd.DataFrame:
        """Typed columns. Cells that could not be read are empty, and marked for `unreadable`."""
        frame: dict[str, Any] = {}
        for role, values in raw.items():
            column = self.columns[role]
            if pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer"):
                values = _hashable(values, column, place)
            with column.naming_its_faults(place):
                frame[role], bad = self._read(column, values, place)
            if bad is not None:
                frame[f"unreadable:{role}"] = bad
            if column.kind == "time":
                frame[date_role(role)] = written_as_dates(values, frame[role], self.zone)
        return pd.DataFrame(frame, copy=False)

    def _read(
        self, column: Column, raw: Raw, place: Callable[[int], str]
    ) -> tuple[Any, Bools | None]:
        if column.kind != "key":  # keys must stay exactly what a database can be asked for
            raw = cells.as_double(cells.decoded(raw, self.parsing.encoding))
        match column.kind:
            case "key":
                return pd.Series(cells.read_keys(raw), dtype=object), None
            case "group":
                return cells.read_groups(raw), None
            case "word":
                return cells.read_groups(raw, cells.as_word), None
            case "words":
                return cells.read_groups(raw, cells.as_words), None
            case "boolean":
                return cells.read_booleans(raw)
            case "time":
                return read_times(raw, self.zone, self.parsing.date_format)
            case "number":
                return cells.read_numbers(raw, self.parsing.decimal)
            case kind:
                scores, bad = cells.read_numbers(raw, self.parsing.decimal, kind == "percent")
                if (
                    self.checks_range
                    and (outside := np.flatnonzero(out_of_range(scores, kind))).size
                ):
                    raise wrong_scale(place(int(outside[0])), scores[outside[0]], column.name, kind)
                return cells.unwidened(scores), bad


def _hashable(raw: Raw, column: Column, place: Callable[[int], str]) -> Raw:
    """Drivers have several types for bytes, and some cannot be hashed."""
    values = raw.copy()
    for position, cell in enumerate(raw):
        if isinstance(cell, bytearray | memoryview):
            values[position] = bytes(cell)
        elif isinstance(cell, list | tuple | np.ndarray) and column.kind == "words":
            values[position] = tuple(cells.as_text(item) for item in cell if item is not None)
        elif isinstance(cell, list | tuple | dict | np.ndarray):
            raise InputError(
                f'{place(position)}: column "{column.name}" holds a list or a record, not one '
                "value. Put the value in a column of its own."
            )
    return values


def unreadable(frame: pd.DataFrame, role: str) -> Bools:
    marks = frame.get(f"unreadable:{role}")
    return np.zeros(len(frame), bool) if marks is None else np.asarray(marks, bool)


def raw_cells(column: "pd.Series[Any]") -> Raw:
    """A frame's column as an array, without turning large integers beside a null into floats."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    plain = getattr(column.dtype, "numpy_dtype", None)
    if plain is not None and plain.kind == "f":  # as objects, narrow floats would gain digits
        return np.asarray(column.to_numpy(plain, na_value=np.nan))
    return np.asarray(column.to_numpy(object, na_value=None))  # type: ignore[call-overload]


def plain_name(name: object) -> str:
    return re.sub(r"[\s_]+", " ", cells.as_seen(name).casefold())


def count_matches(wanted: Iterable[str], cells_of_row: Iterable[object]) -> int:
    return len({plain_name(name) for name in wanted} & {plain_name(c) for c in cells_of_row})


def _find(name: str, available: Sequence[str], where: str) -> int:
    found = [i for i, other in enumerate(available) if other == name] or [
        i for i, other in enumerate(available) if plain_name(other) == plain_name(name)
    ]
    if len(found) > 1:
        raise InputError(f'{where} has {len(found)} columns called "{name}". Rename all but one.')
    if not found:
        # A file without a header would have a patient's row here, and rows always hold numbers.
        looks_like_a_row = any(re.fullmatch(r"[\d\s.,:/%+-]+", other) for other in available)
        listing = (
            " Its first row does not look like a header."
            if looks_like_a_row
            else did_you_mean(name, available)
            + f" Its columns are: {', '.join(other[:80] for other in available[:40] if other)}."
        )
        raise InputError(f'{where} has no column "{name}".{listing}')
    return found[0]


def out_of_range(scores: Floats, kind: ScoreKind) -> Bools:
    ceiling = SCORE_CEILING.get(kind)
    return (scores < 0) | (scores > ceiling) if ceiling else np.zeros(len(scores), bool)


def wrong_scale(place: str, score: float, column: str, kind: ScoreKind) -> InputError:
    # A large value may be an id from the wrong column, which no message may repeat.
    shown = f"score {score:g}" if abs(score) < 1000 else "a score"
    percent = 'If scores are percentages, set score_kind = "percent" (--score-kind percent). '
    return InputError(
        f'{place}: {shown} in column "{column}" is outside 0-{SCORE_CEILING[kind]:g}. '
        + (percent if kind == "probability" else "")
        + 'If they are points or deciles, set score_kind = "rank".'
    )
