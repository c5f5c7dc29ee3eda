"""Groups whose names look alike.

They are counted and not merged, since a spelling can carry meaning, and the commonest can change
from one window to the next.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

import pandas as pd

from monitor.results.periods import Finding, Period, merge_findings
from monitor.results.slices import Dimensions
from monitor.sources.opening import group_role

# Cyrillic and Greek letters that pass for Latin ones, and dashes and apostrophes of other kinds.
_TWINS = str.maketrans(
    "АВЕКМНОРСТХаеорсухΑΒΕΖΗΙΚΜΝΟΡΤΥΧο‐‑–—−‘’`´",  # noqa: RUF001
    "ABEKMHOPCTXaeopcyxABEZHIKMNOPTYXo-----''''",
)
_ACCENTS = re.compile("[\u0300-\u036f\u200c\u200d]")
# Marks between digits, and signs at either end, tell groups apart: 1-2 and 12, or A+ and A-.
_MARKS = re.compile(r"\s|['\"]|(?<=[^\W\d])[.,_]|(?<=[^\W\d])\s*-(?=\s*\w)")
_PADDING = re.compile(r"(?<![\d.])0+(?=\d)|(?<=\d)\.0+$")


def outline(name: str) -> str:
    """The same for names that differ only in case, accents, spaces, marks or leading zeros."""
    letters = unicodedata.normalize("NFKD", name.translate(_TWINS)).casefold()
    return _PADDING.sub("", _MARKS.sub("", _ACCENTS.sub("", letters)))


def _rarer_rows(sizes: Mapping[str, int], spell: Callable[[str], str]) -> int:
    """The rows outside each group's commonest spelling."""
    alike = defaultdict(list)
    for name, rows in sizes.items():
        alike[spell(name)].append(rows)
    return sum(sum(rows) - max(rows) for rows in alike.values())


def _findings(column: str, in_case: int, in_any_way: int) -> list[Finding]:
    reason = f'row whose "{column}" is kept apart from one that differs only in'
    return [
        Finding(f"{reason} case", in_case),
        Finding(f"{reason} spaces, marks or leading zeros", in_any_way - in_case),
    ]


def groups_that_look_alike(frame: pd.DataFrame, dimensions: Dimensions) -> tuple[Finding, ...]:
    findings = []
    for column in dict.fromkeys(column for columns in dimensions.values() for column in columns):
        sizes = {str(name): n for name, n in frame[group_role(column)].value_counts().items()}
        in_case = _rarer_rows(sizes, str.casefold)
        findings += _findings(column, in_case, max(_rarer_rows(sizes, outline), in_case))
    return merge_findings(findings)


def groups_respelled(windows: Iterable[Period], dimensions: Dimensions) -> list[Finding]:
    """A spelling that changes between windows, where no window sees both."""
    windows, findings = list(windows), []
    for dimension, columns in dimensions.items():
        if len(columns) > 1:
            continue
        by_window = [
            {k.group: r.predictions for k, r in w.slices.items() if k.dimension == dimension}
            for w in windows
        ]
        sizes: Counter[str] = sum(map(Counter, by_window), Counter())
        spell = {name: outline(name) for name in sizes}.__getitem__
        unseen = _rarer_rows(sizes, spell) - sum(_rarer_rows(w, spell) for w in by_window)
        reason = f'row whose "{columns[0]}" is spelled another way in other windows'
        findings.append(Finding(reason, unseen))
    return findings
