"""`riskwatch review`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from monitor.cli import options
from monitor.cli.output import emit, say


def review(
    start: Annotated[str, typer.Option(metavar="DATE", help="The first day of predictions.")],
    end: Annotated[str, typer.Option(metavar="DATE", help="The day after the last.")],
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
    model: options.ModelName = None,
    format: Annotated[
        Literal["html", "json", "csv"], typer.Option(help="The form of the output.")
    ] = "html",
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write here. By default, HTML goes to review-START-END.html."
        ),
    ] = None,
    shareable: options.Shareable = False,
) -> None:
    """Review every model over any dates, in one file for a committee."""
    from monitor.export import records
    from monitor.pipeline.review import make_review

    config, store = options.open_config(config_file)
    models, now = config.select(model), datetime.now(UTC)
    made = make_review(models, store, start, end, now, shareable, compared=format == "html")
    if format == "html":
        dates = made.models[0].chosen.period
        text, out = made.html, out or Path(f"review-{dates.start}-{dates.end}.html")
    elif format == "json":
        text = records.to_json(made.records)
    else:
        text = records.to_csv(made.records, records.METRIC_FIELDS)
    emit(text, out, options.input_files(config_file, config))
    for name, notes in made.notes.items():
        for note in [f"Error: {made.errors[name]}"] if name in made.errors else notes:
            say(f"{name}: {note}")
    if made.errors:
        raise typer.Exit(max(error.exit_code for error in made.errors.values()))
