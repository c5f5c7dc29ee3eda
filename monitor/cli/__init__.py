"""The `riskwatch` command. Commands import what they need as they start, to keep `--help` quick."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from monitor.cli import (
    alerts,
    decisions,
    demo,
    evaluate,
    explain,
    export,
    onboarding,
    report,
    review,
    run,
    serve,
)
from monitor.cli.output import say
from monitor.errors import RiskwatchError
from monitor.resources import version

app = typer.Typer(
    help="Monitor a deployed binary risk model whose labels arrive late.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

_COMMANDS: tuple[Callable[..., None], ...] = (
    demo.demo,
    evaluate.evaluate,
    *onboarding.COMMANDS,
    run.run,
    export.export,
    *alerts.COMMANDS,
    explain.explain,
    *report.COMMANDS,
    review.review,
    *serve.COMMANDS,
    *decisions.COMMANDS,
)
for command in _COMMANDS:
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"riskwatch {version()}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    return None


def main() -> None:
    try:
        app(prog_name="riskwatch")
    except RiskwatchError as error:
        say(f"Error: {error}")
        sys.exit(error.exit_code)
