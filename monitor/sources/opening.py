"""A model's predictions and labels, opened as tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from monitor.config.database import parse_url
from monitor.config.model import Model
from monitor.config.sources import Source
from monitor.sources.columns import Column, Kind, Layout, plain_name
from monitor.sources.connection import read_only
from monitor.sources.files import read_file
from monitor.sources.parts import parts_of
from monitor.sources.sql import SqlTable
from monitor.sources.table import MemoryTable, Table

_PREDICTION_ROLES: dict[str, Kind] = {
    "id": "key",
    "subject": "key",
    "episode": "key",
    "time": "time",
    "flag": "boolean",
    "override": "boolean",
    "intervention": "boolean",
    "followed_until": "time",
}
_LABEL_ROLES: dict[str, Kind] = {
    "time": "time",
    "recorded": "time",
    "value": "word",
    "withdrawn": "boolean",
}

# Roles for the columns by which FHIR and OMOP say that a row is void, or a stay is not over.
RESOURCE_TYPE, STATUS, VISIT_TYPE = "resourceType", "status", "visit_type_concept_id"


def group_role(column: str) -> str:
    return f"group:{column}"


def number_role(column: str) -> str:
    return f"number:{column}"


def word_role(column: str) -> str:
    return f"word:{column}"


def challenger_role(title: str) -> str:
    return f"challenger:{title}"


def prediction_layout(model: Model) -> Layout:
    source = model.predictions
    columns = _named_columns(source, _PREDICTION_ROLES)
    if source.score:
        columns["score"] = Column(source.score, model.score_kind)
    for challenger in model.challengers:
        columns[challenger_role(challenger.title)] = Column(challenger.score, model.score_kind)
    grouped = [column for columns_of in model.dimensions.values() for column in columns_of]
    for name in filter(None, (*grouped, *model.features.categorical, source.version)):
        columns[group_role(name)] = Column(name, "group")
    for name in model.features.numeric:
        columns[number_role(name)] = Column(name, "number")
    return Layout(columns, source, model.zone, checks_range=False)


def label_layout(model: Model) -> Layout:
    source = model.labels
    key = source.id or source.episode or source.subject
    assert key is not None
    columns = {"key": Column(key, "key"), **_named_columns(source, _LABEL_ROLES)}
    if source.kind:
        columns |= _named_columns(source, {"subject": "key", "discharged": "time"})
        for name in (*source.only, *source.planned, *source.exclude):
            columns[word_role(name)] = Column(name, "words")
    # A config may name the status as the outcome, as for appointments that were cancelled.
    if source.kind or (source.path and plain_name(source.value) != STATUS):
        for name in (RESOURCE_TYPE, STATUS, VISIT_TYPE):
            columns[name] = Column(name, "words", is_optional=True)
    return Layout(columns, source, model.zone, resource="Encounter" if source.kind else None)


def _named_columns(source: Source, roles: dict[str, Kind]) -> dict[str, Column]:
    names = {role: getattr(source, role) for role in roles}
    return {role: Column(name, roles[role]) for role, name in names.items() if name}


# A file can only be read whole, so one run's tasks share what was read.
_open_files: dict[str, MemoryTable] = {}


def _file_table(path: Path, layout: Layout) -> MemoryTable:
    states = {part: part.stat() for part in parts_of(path) if part.exists()}
    key = repr(
        (path, [(p, state.st_mtime_ns, state.st_size) for p, state in states.items()], layout)
    )
    table = _open_files.get(key) or read_file(path, layout)
    if key not in _open_files and len(_open_files) >= 2:
        forget_files()
    _open_files[key] = table
    return table


def forget_files() -> None:
    _open_files.clear()


@contextmanager
def open_table(source: Source, layout: Layout) -> Iterator[Table]:
    if source.path:
        yield _file_table(source.path, layout)
        return
    assert source.url is not None
    with read_only(parse_url(source.url), source.timeout, source.connect_args) as connection:
        yield SqlTable(connection, source, layout)
