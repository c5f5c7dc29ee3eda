"""`riskwatch threshold`, `recalibrate`, `compare` and `misses`."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from monitor.cli import options
from monitor.cli.decisions.rows import RowOptions, with_rows
from monitor.cli.output import emit, say, say_findings

if TYPE_CHECKING:
    from monitor.decisions.cohort import Cohort

Format = Annotated[
    Literal["table", "json", "csv"], typer.Option(help="The form of what is printed.")
]


@with_rows
def threshold(
    rows: RowOptions,
    recall: Annotated[
        float | None, typer.Option(metavar="R", help="Flag at least this share of events.")
    ] = None,
    capacity: Annotated[
        float | None, typer.Option(metavar="N", help="Raise at most this many flags a week.")
    ] = None,
    cost_ratio: Annotated[
        float | None, typer.Option(metavar="C", help="A missed event costs this many false flags.")
    ] = None,
    beta: Annotated[
        float, typer.Option(metavar="B", help="In F-beta, recall counts this many times more.")
    ] = 2,
    weeks: Annotated[
        float | None, typer.Option(metavar="N", help="How many weeks the file's rows cover.")
    ] = None,
    format: Format = "table",
    out: options.Out = None,
) -> None:
    """Find the threshold that meets a recall, a capacity or a cost ratio."""
    from monitor.decisions.thresholds import Goal, choose_thresholds
    from monitor.export.decisions import threshold_records
    from monitor.pipeline.workers import on_one_thread
    from monitor.text.decisions import care_note, threshold_text

    goal, cohort = Goal(recall, capacity, cost_ratio, beta), rows.read(weeks=weeks)
    found = on_one_thread(partial(choose_thresholds, cohort, goal))
    text = _formatted(format, threshold_text(cohort, found), threshold_records(cohort, found))
    emit(text, out, rows.inputs())
    _say_notes(cohort, () if format == "table" else [*found.notes, *care_note(cohort)])


@with_rows
def recalibrate(rows: RowOptions, format: Format = "table", out: options.Out = None) -> None:
    """Find the simplest update that makes predicted risks true, as a formula and as SQL."""
    from monitor.decisions.recalibrating import recalibrate_cohort
    from monitor.export.decisions import recalibration_records
    from monitor.pipeline.workers import on_one_thread
    from monitor.text.decisions import recalibration_text

    found = on_one_thread(partial(recalibrate_cohort, rows.read()))
    text = _formatted(format, recalibration_text(found), recalibration_records(found))
    emit(text, out, rows.inputs())
    _say_notes(found.cohort)


@with_rows
def compare(
    rows: RowOptions,
    challenger: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Another score, or a configured challenger. Repeatable."),
    ] = None,
    challenger_threshold: Annotated[
        float | None,
        typer.Option(metavar="T", help="The challenger's threshold, if it has its own."),
    ] = None,
    format: Format = "table",
    out: options.Out = None,
) -> None:
    """Say whether a challenger is better, worse or not distinguishable."""
    from monitor.decisions.comparing import compare_challengers
    from monitor.export.decisions import comparison_records
    from monitor.pipeline.workers import on_one_thread
    from monitor.text.decisions import care_note, comparison_text

    cohort = rows.read(challenger or (), challenger_threshold)
    found = on_one_thread(partial(compare_challengers, cohort))
    text = _formatted(format, comparison_text(cohort, found), comparison_records(cohort, found))
    emit(text, out, rows.inputs())
    care = [] if format == "table" else care_note(cohort, compares=True)
    _say_notes(cohort, [*(note for contest in found for note in contest.notes), *care])


@with_rows
def misses(
    rows: RowOptions,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV to write. It holds ids.")],
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Write only this many, drawn at random.")
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The same seed draws the same sample.")
    ] = 0,
    id: Annotated[str | None, typer.Option(metavar="COL", help="The file's row id.")] = None,
    event_time: Annotated[
        str | None, typer.Option(metavar="COL", help="When each event in the file happened.")
    ] = None,
    inputs: Annotated[
        bool, typer.Option("--inputs", help="Add a column for each watched input.")
    ] = False,
    format: Format = "table",
) -> None:
    """Write the events that were not flagged to a CSV, for clinical review."""
    from monitor.decisions.misses import count_misses, missed_cases
    from monitor.export.decisions import case_records, count_records
    from monitor.export.records import to_csv
    from monitor.text.decisions import misses_text

    cohort = rows.read(inputs=inputs, id=id, event_time=event_time)
    cases, counts = missed_cases(cohort, sample, seed), count_misses(cohort)
    usual = os.umask(0o077)  # the file is its owner's alone from its first byte
    try:
        emit(to_csv(case_records(cases), list(cases.columns)), out, rows.inputs())
    finally:
        os.umask(usual)
    text = misses_text(cohort, counts, len(cases))
    emit(_formatted(format, text, count_records(cohort, counts)), None)
    _say_notes(cohort)


def _formatted(format: str, table: str, records: Iterable[dict[str, Any]]) -> str:
    from monitor.export.records import to_csv, to_json

    if format == "table":
        return table
    flat = list(records)
    return to_json(flat) if format == "json" else to_csv(flat, list(flat[0]) if flat else ())


def _say_notes(cohort: "Cohort", notes: Iterable[str] = ()) -> None:
    from monitor.text.advice import cohort_notes

    for note in (*cohort_notes(cohort), *notes):
        say(note)
    if cohort.findings:
        say("Data quality:")
        say_findings(cohort.findings)


COMMANDS: tuple[Callable[..., None], ...] = (threshold, recalibrate, compare, misses)
