"""Tables and paragraphs."""

import textwrap
from collections.abc import Iterable, Sequence
from enum import EnumType
from types import NoneType
from typing import Any, Literal, get_args, get_origin


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(c.split()).replace("|", "\\|") for c in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def prose(text: str) -> str:
    paragraphs = (" ".join(part.split()) for part in text.split("\n\n"))
    return "\n\n".join(
        textwrap.fill(one, 105, break_long_words=False, break_on_hyphens=False)
        for one in paragraphs
    )


def code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def choices(annotation: Any) -> list[Any]:
    """The values that a type allows, if it lists them."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    if isinstance(annotation, EnumType):
        return [member.value for member in annotation.__members__.values()]  # type: ignore[var-annotated]
    parts = [part for part in get_args(annotation) if part not in (NoneType, ...)]
    return [value for part in parts for value in choices(part)]


def with_choices(meaning: str, values: Sequence[Any]) -> str:
    if not values:
        return meaning
    return f"{meaning} {'One of' if values[1:] else 'The only value is'} {code(values)}."
