"""The options with which every one of these commands finds its rows: a file, or a config."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli import options
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.decisions.cohort import Cohort
    from monitor.decisions.selection import Selection

_FOR_A_MODEL = ("config", "model")
_FOR_BOTH = ("file", "start", "end", "slice")


@dataclass(frozen=True)
class RowOptions:
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE", help="A CSV, Parquet or Excel file. Without one, a configured model."
        ),
    ] = None
    config: options.ConfigFile = options.DEFAULT_CONFIG
    model: options.ModelName = None
    start: Annotated[
        str | None, typer.Option(metavar="DATE", help="Use predictions from this day on.")
    ] = None
    end: Annotated[
        str | None, typer.Option(metavar="DATE", help="Use predictions before this day.")
    ] = None
    slice: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CONDITION",
            help="Use only these rows: site=North, or 'age>65 & stay<=4'. Repeatable.",
        ),
    ] = None
    score: Annotated[str | None, typer.Option(metavar="COL", help="The file's score.")] = None
    label: Annotated[str | None, typer.Option(metavar="COL", help="The file's outcome.")] = None
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="The threshold in use on the file's score.")
    ] = None
    time: Annotated[
        str | None, typer.Option(metavar="COL", help="When each prediction in the file was made.")
    ] = None
    positive: options.Positive = None
    negative: options.Negative = None
    by: options.By = None
    subject: options.Subject = None
    score_kind: options.ScoreKindOption = "probability"
    encoding: options.Encoding = None
    delimiter: options.Delimiter = None
    quotes: options.Quotes = None
    decimal: options.DecimalMark = None
    date_format: options.DateFormat = None
    sheet: options.Sheet = None

    def read(
        self,
        challenger: Sequence[str] = (),
        challenger_threshold: float | None = None,
        inputs: bool = False,
        **of_a_file: Any,
    ) -> "Cohort":
        """`of_a_file` holds a command's own options that only a file needs."""
        from monitor.config.load import load_config
        from monitor.decisions.loading import configured_cohort
        from monitor.decisions.selection import Selection

        self._refuse_the_other_kind(of_a_file)
        if inputs and self.file:
            raise InputError("--inputs is for a configured model. Add a FILE's columns with --by.")
        groups, where = self._slices()
        selection = Selection(
            self.start, self.end, groups, challenger, challenger_threshold, where, inputs
        )
        if self.file:
            return self._read_file(self.file, selection, **of_a_file)
        return configured_cohort(load_config(self.config), self.model, selection, datetime.now(UTC))

    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        from monitor.config.load import load_config

        if self.file:
            return [self.file]
        return options.input_files(self.config, load_config(self.config))

    def _read_file(
        self,
        file: Path,
        selection: "Selection",
        weeks: float | None = None,
        id: str | None = None,
        event_time: str | None = None,
    ) -> "Cohort":
        from monitor.decisions.loading import more_columns, table_cohort
        from monitor.ingest.table import TableSpec

        if not (self.score and self.label):
            raise InputError("Name the file's columns with --score and --label.")
        parsing = options.parsing(
            encoding=self.encoding, delimiter=self.delimiter, decimal=self.decimal,
            date_format=self.date_format, sheet=self.sheet, quotes=self.quotes,
        )  # fmt: skip
        spec = TableSpec(
            self.score, self.label, self.threshold, self.positive,
            list(self.negative) if self.negative else None, self.by or (), self.subject,
            self.score_kind, parsing, more_columns(self.time, event_time, id),
        )  # fmt: skip
        return table_cohort(file, spec, selection, weeks)

    def _refuse_the_other_kind(self, of_a_file: dict[str, Any]) -> None:
        given = [f.name for f in fields(self) if getattr(self, f.name) not in (f.default, [])]
        given += [name for name, value in of_a_file.items() if value is not None]
        for name in given:
            flag = f"--{name.replace('_', '-')}"
            if self.file and name in _FOR_A_MODEL:
                raise InputError(f"{flag} is for a configured model. Leave out either it or FILE.")
            if not self.file and name not in _FOR_A_MODEL + _FOR_BOTH:
                raise InputError(f"{flag} describes a FILE. Name one, or leave it to the config.")

    def _slices(self) -> tuple[dict[str, list[str]], list[str]]:
        """The groups by name, and the conditions. A group's name may be "<50" or "A & E"."""
        from monitor.results.conditions import parse_conditions

        groups, where = defaultdict(list), []
        for entry in self.slice or ():
            name, _, group = entry.partition("=")
            try:
                first, *more = parse_conditions(entry)
            except ValueError as error:
                if not (name and group) or name.endswith(("<", ">")):
                    raise InputError(f"--slice: {error}") from None
                groups[name].append(group)
            else:
                if more or first.test != "==":
                    where.append(entry)
                else:
                    groups[first.column].append(str(first.value))
        return groups, where


def with_rows(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the fields of `RowOptions` after the command's own options, and pass it them as one."""
    shared = inspect.signature(RowOptions).parameters
    _, *own = inspect.signature(command).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]

    @wraps(command)
    def gathered(**given: Any) -> None:
        command(RowOptions(**{name: given.pop(name) for name in shared}), **given)

    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {p.name: p.annotation for p in parameters}
    return gathered
