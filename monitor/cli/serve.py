"""`riskwatch serve`."""

from collections.abc import Callable
from typing import Annotated, Literal

import typer

from monitor.cli import options


def serve(
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Listen here, and not where the config says."),
    ] = None,
    log_format: Annotated[
        Literal["text", "json"], typer.Option(help="With json, each line of the log is one object.")
    ] = "text",
) -> None:
    """Run on a schedule, send what is due, and serve the web view and Prometheus gauges."""
    from monitor.server.serve import serve as serve_forever

    config, store = options.open_config(config_file)
    serve_forever(config, config_file, store, listen, log_format)


COMMANDS: tuple[Callable[..., None], ...] = (serve,)
