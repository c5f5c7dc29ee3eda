"""`riskwatch explain`."""

from typing import Annotated, Literal

import typer

from monitor.cli import options
from monitor.cli.output import emit, say
from monitor.errors import InputError


def explain(
    alert_id: Annotated[
        str | None,
        typer.Argument(metavar="ID", help="An alert's id. Without one, dates are explained."),
    ] = None,
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
    model: options.ModelName = None,
    start: Annotated[
        str | None, typer.Option(metavar="DATE", help="Use predictions from this day on.")
    ] = None,
    end: Annotated[
        str | None, typer.Option(metavar="DATE", help="Use predictions before this day.")
    ] = None,
    slice: Annotated[
        str, typer.Option(metavar="NAME=GROUP", help="Explain one site or group: site=North.")
    ] = "overall=all",
    format: Annotated[
        Literal["table", "json", "csv"], typer.Option(help="The form of the output.")
    ] = "table",
    out: options.Out = None,
) -> None:
    """Say which patients and inputs account for a change since the reference."""
    from monitor.config.load import load_config
    from monitor.decisions.selection import Selection
    from monitor.export.explanations import EXPLANATION_FIELDS
    from monitor.export.records import to_csv, to_json
    from monitor.pipeline.explaining import explain_stored
    from monitor.results.slices import Slice

    dimension, _, group = slice.partition("=")
    if not (dimension and group):
        raise InputError(f'--slice: write "{slice}" as NAME=GROUP, such as site=North.')
    config, dates = load_config(config_file), Selection(start, end).dates
    found = explain_stored(config, model, alert_id, dates, Slice(dimension, group))
    if format == "table":
        text = found.table
    else:
        text = (
            to_json(found.records)
            if format == "json"
            else to_csv(found.records, EXPLANATION_FIELDS)
        )
    emit(text, out, options.input_files(config_file, config))
    for note in found.notes:
        say(note)
