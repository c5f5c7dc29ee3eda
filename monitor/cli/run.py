"""`riskwatch run`."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli import options
from monitor.cli.output import emit, say, say_findings
from monitor.errors import RiskwatchError

if TYPE_CHECKING:
    from monitor.config.model import Model
    from monitor.config.root import Config
    from monitor.pipeline.run import RunOptions
    from monitor.pipeline.summary import RunSummary
    from monitor.store.database import Store

ALERT_EXIT_CODE = 3


class FailOn(StrEnum):
    PAGES = "pages"
    WARNINGS = "warnings"  # as well as pages
    UNACKNOWLEDGED = "unacknowledged"


def run(
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
    model: options.ModelName = None,
    as_of: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Replay history: move the store forward only to this date or time."
        ),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Read all of history again, now.")] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, metavar="N", help="Use this many processes.")
    ] = None,
    forget_purged: Annotated[
        bool,
        typer.Option("--forget-purged", help="Drop results whose rows have left the source."),
    ] = False,
    fail_on_alert: Annotated[
        bool, typer.Option("--fail-on-alert", help="Exit with 3 while a page is firing.")
    ] = False,
    fail_on: Annotated[
        list[FailOn] | None,
        typer.Option(help="Exit with 3 while these are firing. Repeatable."),
    ] = None,
    format: options.TextOrJson = "text",
) -> None:
    """Read the source, bring results and alerts up to date, and send what is due."""
    gc.set_threshold(100_000)  # imports and drivers make millions of objects, and few cycles
    from monitor.config.as_of import parse_as_of
    from monitor.export.records import to_json
    from monitor.pipeline.run import RunOptions
    from monitor.pipeline.summary import send_what_is_due

    config, store = options.open_config(config_file)
    gc.freeze()  # going over all that was imported is a tenth of a run with nothing new
    how = RunOptions(parse_as_of(as_of), full or None, workers, forget_purged=forget_purged)
    summaries = run_and_tell(config, config.select(model), store, how)
    if format == "json":
        emit(to_json([summary.record() for summary in summaries]), None)
    delivered = send_what_is_due(config, store, reports=as_of is None)
    if delivered.sent:
        say(f"Messages sent: {delivered.sent}.")
    for failure in delivered.failures:
        say(f"Not sent: {failure}")
    exit_if_failed(summaries)
    failing = [
        alert
        for summary in summaries
        for alert in (summary.snapshot.firing if summary.snapshot else ())
        if (alert.severity == "page" or FailOn.WARNINGS in (fail_on or ()))
        and not (alert.acknowledged_at and FailOn.UNACKNOWLEDGED in (fail_on or ()))
    ]
    if failing and (fail_on or fail_on_alert):
        raise typer.Exit(ALERT_EXIT_CODE)


def run_and_tell(
    config: "Config", models: "Sequence[Model]", store: "Store", how: "RunOptions"
) -> "list[RunSummary]":
    from monitor.pipeline.summary import run_and_sum_up
    from monitor.text.weighting import weighting_note

    with _progress_bars() as progress:
        summaries = run_and_sum_up(config, models, store, replace(how, progress=progress))
    for model, outcome, snapshot, verdict in summaries:
        if isinstance(outcome, RiskwatchError) or snapshot is None:
            say(f"Error: {model.name}: {outcome}")
            continue
        pages = sum(alert.severity == "page" for alert in snapshot.firing)
        say(
            f"{model.name}: read {outcome.rows_read:,} predictions in {outcome.windows_read:,} "
            f"windows; {outcome.windows_revised:,} new or revised. "
            f"Pages firing: {pages}. Warnings: {len(snapshot.firing) - pages}."
        )
        if weighting := weighting_note(snapshot.trailing, unit=model.unit):
            say(weighting)
        if blindness := verdict.blindness:
            say(f"Cannot tell. {blindness}")
        say_findings(snapshot.findings)
    return summaries


def exit_if_failed(summaries: "Sequence[RunSummary]") -> None:
    failures = [s.outcome.exit_code for s in summaries if isinstance(s.outcome, RiskwatchError)]
    if failures:
        # Bad input is exit 2 only if nothing ran: otherwise this was a run, which partly failed.
        raise typer.Exit(min(failures) if len(failures) == len(summaries) else 1)


@contextmanager
def _progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bars = Progress(
        *columns, "windows", console=console, transient=True, disable=not console.is_terminal
    )
    tasks: dict[str, TaskID] = {}

    def show(model: str, done: int, total: int) -> None:
        if model not in tasks:
            tasks[model] = bars.add_task(model, total=total)
        bars.update(tasks[model], completed=done, total=total)

    with bars:
        yield show
