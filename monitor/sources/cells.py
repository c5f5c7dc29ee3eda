"""Raw cells, from any source, read as text, keys, numbers or yes and no."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.stats.sample import UNKNOWN, Bools, Floats, Ints

Raw = NDArray[Any]

YES = frozenset({"1", "true", "t", "yes", "y"})
NO = frozenset({"0", "false", "f", "no", "n"})
# These mean "no value" only where a name is not expected: a site may well be called NA.
BLANK = frozenset({"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n", "-"})

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.])\d{3}(\1\d{3})*")


class AmbiguousCell(Exception):
    """A column reads in two ways. The message names the option that settles it."""

    def __init__(self, position: int, message: str) -> None:
        super().__init__(message)
        self.position = position


def as_text(cell: object) -> str:
    """7, 7.0 and "7" are one value. "007" is another."""
    if isinstance(cell, float | np.floating | Decimal) and isfinite(cell) and cell == int(cell):
        return str(int(cell))
    if isinstance(cell, bytes):
        return cell.hex()
    return unicodedata.normalize("NFC", str(cell)).strip()


def as_word(cell: object) -> str:
    """Text for comparing with a known word: without case, and "1.0" is "1"."""
    if cell in (b"\x00", b"\x01"):  # MySQL's BIT(1)
        return "1" if cell == b"\x01" else "0"
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", as_text(cell).casefold())


def read_keys(raw: Raw) -> Raw:
    """Text, or None where a key is absent."""
    kind = pd.api.types.infer_dtype(raw, skipna=False)
    if kind == "integer":
        return np.array(list(map(str, raw.tolist())), object)
    present = ~pd.isna(raw)
    keys = np.full(len(raw), None, object)
    keys[present] = [as_text(cell) or None for cell in raw[present].tolist()]
    return keys


def read_groups(raw: Raw, spell: Callable[[object], str] = as_text) -> pd.Categorical:
    codes, distinct = pd.factorize(raw)
    names = [spell(cell) for cell in distinct]
    categories = sorted(set(names) - {""})
    position = {name: index for index, name in enumerate(categories)}
    recode = np.array([*(position.get(name, -1) for name in names), -1])
    return pd.Categorical.from_codes(recode[codes], pd.Index(categories, dtype=object))


def read_booleans(raw: Raw) -> tuple[Ints, Bools]:
    """1, 0 or UNKNOWN, and which cells held something else."""
    words = read_groups(raw, as_word)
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
    if raw.dtype == np.float32:
        raw = raw.astype(str)  # so that a stored 0.11 still equals a threshold of 0.11
    numbers = None if decimal == "," else _plain_numbers(raw)
    if numbers is None:
        codes, distinct = pd.factorize(raw)
        spelled = {i: _compact(cell) for i, cell in enumerate(distinct) if isinstance(cell, str)}
        mark = decimal or _decimal_mark(spelled, codes)
        values = [
            _spelled_number(spelled[i], mark, in_percent) if i in spelled else _native_number(cell)
            for i, cell in enumerate(distinct)
        ]
        numbers = np.array([*values, np.nan])[codes]
    unreadable = np.isinf(numbers)
    return np.where(unreadable, np.nan, numbers), unreadable


def _plain_numbers(raw: Raw) -> Floats | None:
    try:
        return None if raw.dtype.kind in "Mm" else raw.astype(float)
    except (ValueError, TypeError):
        return None


def _compact(text: str) -> str:
    return re.sub(r"[\s'’]", "", text).replace("−", "-").casefold()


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


def _native_number(cell: Any) -> float:
    try:
        return float(cell)
    except (ValueError, TypeError):
        return np.inf
