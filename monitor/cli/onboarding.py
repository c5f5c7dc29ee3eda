"""`riskwatch init` and `riskwatch check`."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli import options
from monitor.cli.output import emit, say
from monitor.errors import InputError
from monitor.text.terminal import printable

if TYPE_CHECKING:
    from monitor.onboarding.checks import Check


def init(
    source: Annotated[
        str | None,
        typer.Argument(help="A database URL, a file or a folder. Omit for a blank config."),
    ] = None,
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="The table of predictions.")
    ] = None,
    labels: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Where labels are, if elsewhere.")
    ] = None,
    labels_table: Annotated[
        str | None, typer.Option(metavar="NAME", help="The table of labels.")
    ] = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quotes: options.Quotes = None,
    decimal: options.DecimalMark = None,
    date_format: options.DateFormat = None,
    sheet: options.Sheet = None,
) -> None:
    """Look at a database or file, and write a starter config with its guesses marked."""
    from monitor.onboarding.guesses import Guesses, guess
    from monitor.onboarding.samples import sample_source
    from monitor.onboarding.starter import findings, starter_config

    if config_file.exists():
        raise InputError(f"{config_file} already exists. Name another file with --config.")
    if not source and (table or labels or labels_table):
        raise InputError("Give the database URL or file of predictions too: riskwatch init SOURCE.")
    guesses = Guesses()
    if source:
        parsing = options.parsing(
            encoding=encoding, delimiter=delimiter, quotes=quotes, decimal=decimal,
            date_format=date_format, sheet=sheet,
        )  # fmt: skip
        tables = label_tables = sample_source(source, table, parsing, say)
        if table or labels or labels_table:
            label_tables = sample_source(labels or source, labels_table, parsing, say)
        guesses = guess(tables, label_tables, bool(labels or labels_table))
    starter = starter_config(guesses, config_file.parent)
    emit(starter.text, config_file)
    for finding in findings(guesses, bool(labels or labels_table)):
        say(finding)
    for name in starter.variables:
        say(f"A URL can hold a password, so it was not written. Set {name} to it.")
    named = "" if config_file == options.DEFAULT_CONFIG else f" --config {config_file}"
    say(f"Confirm the marked lines, above all the threshold. Then run: riskwatch check{named}")


def check(
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
    model: options.ModelName = None,
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Send a test message to every channel.")
    ] = False,
    format: options.TextOrJson = "text",
) -> None:
    """Test the config against the data, and say what to change. Stores nothing."""
    from monitor.export.records import to_json
    from monitor.onboarding.check_defaults import check_defaults
    from monitor.onboarding.check_model import check_model
    from monitor.onboarding.check_setup import check_setup
    from monitor.pipeline.workers import start_workers

    config, store = options.open_config(config_file)
    models = config.select(model)
    show = _show if format == "text" else lambda _, checks: list(checks)
    by_model = {"": show("Set-up", check_setup(config_file, config, store, send_test))}
    with start_workers(config.service.workers) as workers:
        for chosen in models:
            checks = chain(
                check_defaults(config_file, config.models.index(chosen)),
                check_model(config, chosen, store, workers, datetime.now(UTC)),
            )
            by_model[chosen.name] = show(f"Model {chosen.name}", checks)
    if format == "json":
        records = [
            {"model": name or None, "level": one.level, "topic": one.topic, "message": one.message}
            for name, found in by_model.items()
            for one in found
        ]
        emit(to_json(records), None)
    results = [one for found in by_model.values() for one in found]
    levels = [result.level for result in results]
    say(f"Failed: {levels.count('failed')}. Warnings: {levels.count('warning')}.")
    raise typer.Exit(max(result.exit_code for result in results))


def _show(heading: str, results: "Iterable[Check]") -> "list[Check]":
    """Prints each as it comes, since a large source takes a while."""
    emit(f"{heading}\n", None)
    shown = []
    for result in results:
        lead = f"  {result.level:<8} {result.topic:<12} "
        emit(lead + printable(result.message).replace("\n", "\n" + " " * len(lead)) + "\n", None)
        shown.append(result)
    return shown


COMMANDS: tuple[Callable[..., None], ...] = (init, check)
