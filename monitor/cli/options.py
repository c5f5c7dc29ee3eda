"""Options that several commands share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.config.base import Section
    from monitor.config.model import Model
    from monitor.config.root import Config
    from monitor.config.sources import ParseOptions
    from monitor.results.snapshot import Snapshot
    from monitor.store.database import Store

Settings = TypeVar("Settings", bound="Section")

DEFAULT_CONFIG = Path("riskwatch.toml")

ConfigFile = Annotated[Path, typer.Option("--config", metavar="FILE", help="The config file.")]
ModelName = Annotated[str | None, typer.Option("--model", metavar="NAME", help="Only this model.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write to this file.")]
Shareable = Annotated[
    bool, typer.Option("--shareable", help="Round counts, for readers outside the team.")
]

ViewAsOf = Annotated[
    str | None,
    typer.Option(
        "--as-of",
        metavar="TIME",
        help="Show that time, worked out from the source. It stores nothing.",
    ),
]
TextOrJson = Annotated[
    Literal["text", "json"], typer.Option(help="Text for people, or JSON for programs.")
]
Positive = Annotated[
    str | None, typer.Option(metavar="VALUE", help="The label value that means an event.")
]
Negative = Annotated[
    list[str] | None,
    typer.Option(metavar="VALUE", help="A label value that means no event. Repeatable."),
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="A column of groups; 'a*b' is an intersection. Repeatable."),
]
Subject = Annotated[
    str | None,
    typer.Option(metavar="COL", help="The column of patients, where one has several rows."),
]
ScoreKindOption = Annotated[
    Literal["probability", "percent", "rank"], typer.Option(help="What the score is.")
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The file's encoding, if it is not UTF-8.")
]
Delimiter = Annotated[
    str | None, typer.Option(metavar="CHAR", help="The character between cells, or 'tab'.")
]
Quotes = Annotated[
    Literal["doubled", "backslash", "none"] | None,
    typer.Option(help="How a CSV cell holds a quotation mark."),
]
DateFormat = Annotated[
    str | None, typer.Option(metavar="FORMAT", help="How the file writes times, like '%d/%m/%Y'.")
]
DecimalMark = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of an Excel workbook.")]


def parsing(**options: str | None) -> "ParseOptions":
    from monitor.config.sources import ParseOptions

    return as_section(ParseOptions, **options)


def as_section(kind: type[Settings], **options: object) -> Settings:
    """Options that are also keys of the config, held to the same rules."""
    from pydantic import ValidationError

    try:
        return kind.model_validate({k: v for k, v in options.items() if v is not None})
    except ValidationError as error:
        first = error.errors()[0]
        flag = str(first["loc"][0]).replace("_", "-")
        raise InputError(f"--{flag}: {first['msg'].removeprefix('Value error, ')}") from None


def open_config(path: Path) -> "tuple[Config, Store]":
    from monitor.config.load import load_config
    from monitor.store.database import Store

    config = load_config(path)
    return config, Store(config.store.url)


@contextmanager
def open_results(
    config: "Config", models: "Sequence[Model]", as_of: str | None
) -> "Iterator[Store]":
    from monitor.config.as_of import parse_as_of
    from monitor.pipeline.views import store_as_of

    with store_as_of(config, models, parse_as_of(as_of)) as store:
        yield store


def input_files(config_file: Path, config: "Config") -> list[Path]:
    """Every file that `--out` must not replace."""
    from monitor.config.database import database_file, parse_url
    from monitor.sources.parts import parts_of

    sources = [source for m in config.models for source in (m.predictions, m.labels)]
    urls = [parse_url(url) for url in (config.store.url, *(s.url for s in sources)) if url]
    databases = filter(None, map(database_file, urls))
    files = (part for source in sources if source.path for part in parts_of(source.path))
    return [config_file, *databases, *files]


def require_results(
    snapshot: "Snapshot | None", model: str, error: str | None = None
) -> "Snapshot":
    """`error` is that of the last run, if it failed."""
    if snapshot is None:
        why = f"Its last run failed: {error}" if error else "Run `riskwatch run` first."
        raise InputError(f'"{model}" has no results yet. {why}')
    return snapshot
