"""Raw cells, from any source, read as text, keys, numbers or yes and no."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.sources.fhir import may_hold_references, referred_id
from monitor.stats.sample import UNKNOWN, Bools, Floats, Ints

Raw = NDArray[Any]

YES = frozenset({"1", "true", "t", "yes", "y"})
NO = frozenset({"0", "false", "f", "no", "n"})
BLANK = frozenset({
    "", "na", "n/a", "#n/a", "nan", "nat", "none", "<na>", "\\n", "-", "--", "–", "—", ".", "?",
    "null", "(null)", "<null>", "[null]", "#null!", "(blank)",
})  # fmt: skip
# As a group these are kept, in plain sight: a site may well be called NA, and an insurer None.
_ALSO_NAMES = frozenset({"NA", "Na", "Nan", "NAT", "Nat", "None", "NONE", "none", "-"})
_LONGEST_BLANK = max(map(len, BLANK))
_BLANK_LINE = re.compile(rf"\n(?!\d)({'|'.join(map(re.escape, sorted(BLANK)))})\n", re.I)

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
# Less those that are kinds of space. Fixed-width exports pad with NUL, and old ones end in ^Z.
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # to ASCII
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.])\d{3}(\1\d{3})*")


class AmbiguousCell(Exception):
    """A column reads in two ways. The message names the option that settles it."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position = position


@dataclass(frozen=True)
class Percentage:
    """A workbook's cell that holds 0.125 and shows 12.5%."""

    fraction: float

    def __str__(self) -> str:
        return f"{Decimal(repr(self.fraction)).scaleb(2):f}%"


def as_text(cell: object) -> str:
    """7, 7.0, "7" and b"7" are one value. "007" is another."""
    if isinstance(cell, float | np.floating | Decimal) and isfinite(cell) and cell == int(cell):
        return str(int(cell))
    if isinstance(cell, bytes | bytearray | memoryview):
        return _text_or_hex(bytes(cell))
    return unicodedata.normalize("NFC", str(cell)).strip()


def _text_or_hex(cell: bytes) -> str:
    """Text only if that loses nothing, since a database is asked for the same bytes again."""
    text = as_text(cell.decode(errors="ignore"))
    return text if text.isprintable() and text.encode() == cell else cell.hex()


def as_seen(cell: object) -> str:
    """Text as it looks: without invisible marks or control codes, and with one kind of space."""
    text = as_text(cell)
    if text.isascii() and text.isprintable():
        return text
    return re.sub(r"\r\n|\s", " ", _INVISIBLE.sub("", _CONTROL.sub("", text))).strip()


def as_figure(cell: object) -> str:
    """Text for reading as a number or a time, which East Asian keyboards type in full width."""
    text = as_seen(cell)
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def as_name(cell: object) -> str:
    name = as_seen(cell)
    return "" if name.casefold() in BLANK and name not in _ALSO_NAMES else name


def as_word(cell: object) -> str:
    """Text for comparing with a known word: without case, and "1.0" is "1"."""
    if isinstance(cell, bytes) and cell in (b"\x00", b"\x01"):  # MySQL's BIT(1)
        return str(cell[0])
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", as_figure(cell).casefold())


def as_words(cell: object) -> str:
    """A cell that may hold several words, with one on each line. No word holds a line break."""
    values = cell if isinstance(cell, tuple) else (cell,)
    return "\n".join(sorted({as_word(value) for value in values if value is not None}))


def words_of(text: str) -> set[str]:
    """The reverse of `as_words`."""
    return set(text.split("\n"))


def decoded(raw: Raw, encoding: str) -> Raw:
    """A column of bytes as text, wherever they hold text."""
    if pd.api.types.infer_dtype(raw) != "bytes":
        return raw
    codes, distinct = pd.factorize(raw)
    texts = [cell.decode(encoding, "replace").rstrip("\0") for cell in distinct]
    cells = [text if _is_text(text) else cell for text, cell in zip(texts, distinct, strict=True)]
    return np.array([*cells, None], object)[codes]


def _is_text(text: str) -> bool:
    is_damaged = "\ufffd" in text or _CONTROL.search(text)
    return bool(text) and not is_damaged and as_seen(text).isprintable()


def as_double(raw: Raw) -> Raw:
    """Narrow floats by the digits that they show, so that a stored 0.11 is 0.11."""
    if raw.dtype.kind != "f" or raw.dtype.itemsize == 8:
        return raw
    distinct, codes = np.unique(raw, return_inverse=True)
    return distinct.astype(str).astype(float)[codes]


def unwidened(scores: Floats) -> Floats:
    """0.10999999940395355 is a single-precision 0.11, as drivers and exports hand it on."""
    rows = np.flatnonzero((np.abs(scores) > 1e-9) & (np.abs(scores) < 1e6))
    rows = rows[scores[rows].astype(np.float32) == scores[rows]]
    scale = 10 ** (5 - np.floor(np.log10(np.abs(scores[rows]))))
    short = np.round(scores[rows] * scale) / scale  # single precision keeps any six digits
    scores = scores.copy()
    scores[rows] = np.where(short.astype(np.float32) == scores[rows], short, scores[rows])
    return scores


def read_keys(raw: Raw) -> Raw:
    """Text, or None where a key is absent. A FHIR reference is the id that it names."""
    kind = pd.api.types.infer_dtype(raw, skipna=False)
    if kind == "integer":
        return np.fromiter(map(str, raw.tolist()), object, len(raw))
    if kind == "string" and _are_plain_keys(raw):
        return raw.astype(object)
    present = ~pd.isna(raw)
    keys = np.full(len(raw), None, object)
    if kind != "string":
        _refuse_rounded_keys(raw)
    keys[present] = [
        None if len(text) <= _LONGEST_BLANK and text.lower() in BLANK else referred_id(text)
        for text in map(as_text, raw[present].tolist())
    ]
    return keys


def _are_plain_keys(texts: Raw) -> bool:
    """Whether none is blank or needs tidying. One long text is searched far faster than many."""
    lines = "\n".join(["", *texts.tolist(), ""])
    if not lines.isascii() or lines.count("\n") != len(texts) + 1 or may_hold_references(lines):
        return False
    return not any(space in lines for space in " \t\r\v\f") and not _BLANK_LINE.search(lines)


def _refuse_rounded_keys(raw: Raw) -> None:
    """Past this size a float skips whole numbers, so two patients may share an id."""
    exact = 2 ** (np.finfo(raw.dtype).nmant + 1 if raw.dtype.kind == "f" else 53)
    for position, cell in enumerate(raw.tolist()):
        if isinstance(cell, float) and exact < abs(cell) < np.inf:
            raise rounded_key(position)


def rounded_key(position: int) -> AmbiguousCell:
    return AmbiguousCell(
        position,
        "a long id was stored as a floating-point number, and has lost its last digits. "
        "Export the ids again, as text.",
    )


def read_groups(raw: Raw, spell: Callable[[object], str] = as_name) -> pd.Categorical:
    codes, distinct = pd.factorize(raw)
    names = [spell(cell) for cell in distinct]
    categories = sorted(set(names) - {""})
    position = {name: index for index, name in enumerate(categories)}
    recode = np.array([*(position.get(name, -1) for name in names), -1])
    return pd.Categorical.from_codes(recode[codes], pd.Index(categories, dtype=object))


def read_booleans(raw: Raw) -> tuple[Ints, Bools]:
    """1, 0 or UNKNOWN, and which cells held something else."""
    words = read_groups(raw, as_word)
    if set(words.categories) - BLANK == {"1", "2"}:
        raise AmbiguousCell(
            int(np.argmax(words == "2")),
            "either 1 or 2 may mean yes. Write 1 for yes and 0 for no.",
        )
    meaning = [1 if word in YES else 0 if word in NO else UNKNOWN for word in words.categories]
    unreadable = [word not in YES | NO | BLANK for word in words.categories]
    return (
        np.array([*meaning, UNKNOWN], np.int8)[words.codes],
        np.array([*unreadable, False])[words.codes],
    )


def read_numbers(raw: Raw, decimal: str | None, in_percent: bool = False) -> tuple[Floats, Bools]:
    """Numbers, NaN where there is none, and which cells held something else.

    "12.5%" is 0.125, or 12.5 if the column is `in_percent`.
    """
    raw = as_double(raw)
    numbers = None if decimal == "," else _plain_numbers(raw)
    if numbers is None:
        codes, distinct = pd.factorize(raw)
        spelled = {i: _compact(cell) for i, cell in enumerate(distinct) if isinstance(cell, str)}
        mark = decimal or _decimal_mark(spelled, codes)
        values = [
            _spelled_number(spelled[i], mark, in_percent)
            if i in spelled
            else _stored_number(cell, in_percent)
            for i, cell in enumerate(distinct)
        ]
        numbers = np.array([*values, np.nan])[codes]
    unreadable = np.isinf(numbers)
    return np.where(unreadable, np.nan, numbers), unreadable


def _plain_numbers(raw: Raw) -> Floats | None:
    try:
        return None if raw.dtype.kind in "Mm" else raw.astype(float)
    except (ValueError, TypeError, OverflowError):
        return None


def _compact(text: str) -> str:
    return re.sub(r"[\s'’]", "", as_figure(text)).replace("−", "-").casefold()


def _decimal_mark(spelled: dict[int, str], codes: Ints) -> str:
    """The mark that the column's own cells show. "1,234" shows nothing: it may be either."""
    shown: set[str] = set()
    undecided = None
    for index, text in spelled.items():
        digits = text.rstrip("%")
        marks = re.findall("[.,]", digits)
        if not marks or not re.fullmatch(r"[+-]?[\d.,]*\d(e[+-]?\d+)?", digits):
            continue
        if not _GROUPED.fullmatch(digits):
            shown.add(marks[-1])
        elif len(marks) > 1:
            shown.add("." if marks[0] == "," else ",")
        elif marks[0] == "," and undecided is None:
            undecided = index
    if undecided is not None and len(shown) != 1:
        raise AmbiguousCell(
            int(np.argmax(codes == undecided)),
            f'the comma in "{spelled[undecided]}" may mark decimals or thousands. '
            'Set the decimal option to "," or ".".',
        )
    return "," if shown == {","} else "."


def _spelled_number(text: str, mark: str, in_percent: bool) -> float:
    """Infinity stands for text that is no number."""
    if text in BLANK:
        return np.nan
    whole, _, fraction = text.removesuffix("%").partition(mark)
    if _GROUPED.fullmatch(whole):
        whole = re.sub("[.,]", "", whole)
    digits = f"{whole}.{fraction}" if fraction else whole.replace(",", ".")
    # Moving the point in text keeps 14.9347% exactly equal to 0.149347.
    return _native_number(digits + "e-2" if text.endswith("%") and not in_percent else digits)


def _stored_number(cell: object, in_percent: bool) -> float:
    if isinstance(cell, Percentage):
        return float(str(cell).removesuffix("%")) if in_percent else cell.fraction
    return _native_number(cell)


def _native_number(cell: Any) -> float:
    try:
        return float(cell)
    except (ValueError, TypeError, OverflowError):
        return np.inf
