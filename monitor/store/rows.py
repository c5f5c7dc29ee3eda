"""Results as rows and back. A field is stored in the column of its own name."""

from collections.abc import Collection
from dataclasses import fields
from typing import Any, TypeVar

import sqlalchemy as sa

from monitor.results.slices import Slice

T = TypeVar("T")

_COLUMN_OF = {"lead": "is_lead", "rows": "row_count"}


def to_row(table: sa.Table, record: Any, **more: object) -> dict[str, Any]:
    row = {_COLUMN_OF.get(name, name): value for name, value in vars(record).items()}
    row |= {"dimension": record.slice.dimension, "group_name": record.slice.group} | more
    return {name: row[name] for name in row.keys() & table.c.keys()}


def from_row(kind: type[T], row: sa.Row[Any], **more: object) -> T:
    cells = row._asdict() | {"slice": Slice(row.dimension, row.group_name)} | more
    columns = {f.name: _COLUMN_OF.get(f.name, f.name) for f in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: cells[column] for name, column in columns.items() if column in cells})


def among(table: sa.Table, keys: Collection[Slice] | None) -> sa.ColumnElement[bool]:
    """The rows of those slices. None stands for all."""
    key = sa.tuple_(table.c.dimension, table.c.group_name)
    return sa.true() if keys is None else key.in_([tuple(one) for one in keys])
