"""`riskwatch export`."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import typer

from monitor.cli import options
from monitor.cli.output import emit, say


def export(
    what: Annotated[
        Literal["metrics", "drift", "alerts", "requirements", "changes", "interim"],
        typer.Argument(help="The kind of records."),
    ],
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
    model: options.ModelName = None,
    format: Annotated[
        Literal["json", "csv"], typer.Option(help="The form of the output.")
    ] = "json",
    period: Annotated[
        Literal["window", "trailing", "reference", "year"],
        typer.Option(help="For metrics: each calendar window, or several measured together."),
    ] = "window",
    start: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only from this day on.")
    ] = None,
    end: Annotated[str | None, typer.Option(metavar="DATE", help="Only before this day.")] = None,
    as_of: options.ViewAsOf = None,
    published: Annotated[
        bool, typer.Option("--published", help="Protect small groups, as the report does.")
    ] = False,
    out: options.Out = None,
) -> None:
    """Print stored results of one kind as flat records."""
    from monitor.decisions.selection import Selection
    from monitor.export import records
    from monitor.export.stored import FIELDS, stored_records
    from monitor.store.snapshots import load_snapshot
    from monitor.text.freshness import aged_unless_just_run

    config, _ = options.open_config(config_file)
    models, dates = config.select(model), Selection(start, end).dates
    flat: list[records.Record] = []
    with options.open_results(config, models, as_of) as store, store.reading() as connection:
        for chosen in models:
            snapshot = load_snapshot(
                connection, chosen.name, curves=False, small_slices=not published
            )
            if snapshot is None:
                say(f'"{chosen.name}" has no results yet. Run `riskwatch run` first.')
            else:
                snapshot = aged_unless_just_run(snapshot, config.service, datetime.now(UTC))
                flat += stored_records(snapshot, what, period, dates)
    text = records.to_json(flat) if format == "json" else records.to_csv(flat, FIELDS[what])
    emit(text, out, options.input_files(config_file, config))
