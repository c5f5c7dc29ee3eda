"""Conditions on a model's inputs, such as `medications>20`, and their words."""

import json
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, cast

from monitor.results.column_names import column_name

Test = Literal["<=", ">", "==", "missing", "<", ">="]  # a search gives only the first four

_AND = " & "
_SIGNS = {"==": "=", "missing": " is missing"}
_AMOUNTS = {">": "over {}", "<": "under {}", "<=": "{} or {less}", ">=": "{} or more"}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_CONDITION = re.compile(
    rf"\s*(?P<column>{_QUOTED}|[^<>=&]+?)\s*"
    rf"(?:(?P<sign>[<>]=?|==?)\s*(?P<value>{_QUOTED}|[^&]+?)|\bis missing)\s*(?:&(?!\s*$)|$)"
)
# Names that say what is counted: num_medications, visit_count, prior_admissions.
_COUNTED = re.compile(
    r"(?:n|num|number|count)(?: of)? (.+s)|(.+) count|(.*\w{4}(?<![sui])(?<!te)s)", re.IGNORECASE
)


class Condition(NamedTuple):
    column: str
    test: Test
    value: float | str | None = None

    @property
    def text(self) -> str:
        """As `parse_conditions` reads it."""
        value = _quoted(self.value) if isinstance(self.value, str) else self._number
        return f"{_quoted(self.column)}{_SIGNS.get(self.test, self.test)}{value}"

    @property
    def _number(self) -> str:
        return "" if self.value is None else f"{self.value:.15g}"

    def in_words(self) -> str:
        """Follows "patients with"."""
        name = column_name(self.column)
        if self.test == "missing":
            return f"no value for {name}"
        if self.test == "==":
            return f"{name} {self.value}"
        counted = _COUNTED.fullmatch(name)
        amount = _AMOUNTS[self.test].format(self._number, less="fewer" if counted else "less")
        if not counted:
            return f"{name} of {amount}" if "=" in self.test else f"{name} {amount}"
        things = counted[1] or counted[3] or f"{counted[2]}s"
        if self.value == 0 and self.test in (">", "<="):
            return f"{'any' if self.test == '>' else 'no'} {things}"
        return f"{amount} {things[:-1] if self.value == 1 and '=' not in self.test else things}"


def conditions_text(conditions: Iterable[Condition]) -> str:
    return _AND.join(condition.text for condition in conditions)


def parse_conditions(text: str) -> tuple[Condition, ...]:
    """The reverse of `conditions_text`. It raises a ValueError that shows how to write them."""
    found: list[Condition] = []
    at = 0
    while at < len(text) or not found:
        if not (match := _CONDITION.match(text, at)):
            raise ValueError(
                f'"{text}" is not a condition. Write NAME=GROUP, or age>65, age<=65 or '
                '"age is missing". Join two with &.'
            )
        found.append(_condition(_unquoted(match["column"]), match["sign"], match["value"]))
        at = match.end()
    return tuple(found)


def _condition(column: str, sign: str | None, value: str) -> Condition:
    if sign is None:
        return Condition(column, "missing")
    if sign.startswith("="):
        return Condition(column, "==", _unquoted(value))
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value):
        raise ValueError(f'"{column}{sign}" must be followed by a number, and not by "{value}".')
    return Condition(column, cast(Test, sign), float(value))


def _quoted(name: str) -> str:
    is_plain = name and name == name.strip() and not re.search(r'[<>=&"]|is missing', name)
    return name if is_plain else json.dumps(name, ensure_ascii=False)


def _unquoted(name: str) -> str:
    return str(json.loads(name)) if re.fullmatch(_QUOTED, name) else name
