"""`riskwatch evaluate`."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import Annotated, Any, Literal

import typer

from monitor.cli import options
from monitor.cli.output import emit, say, say_findings


def _duration(meaning: str) -> Any:
    return typer.Option(metavar="DURATION", help=meaning)


def _floor(metric: str) -> Any:
    return typer.Option(metavar="X", help=f"The {metric} that the model must reach.")


def evaluate(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A CSV, JSON Lines, Parquet or Excel file, or a folder of them."
        ),
    ],
    score: Annotated[str | None, typer.Option(metavar="COL", help="The column of scores.")] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="T", help="A score of at least this is a flag.")
    ] = None,
    flag: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of flags as raised. It needs no score."),
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The column of outcomes.")
    ] = None,
    positive: options.Positive = None,
    negative: options.Negative = None,
    by: options.By = None,
    subject: options.Subject = None,
    score_kind: options.ScoreKindOption = "probability",
    recall_floor: Annotated[float | None, _floor("recall")] = None,
    roc_auc_floor: Annotated[float | None, _floor("ROC-AUC")] = None,
    precision_floor: Annotated[float | None, _floor("precision")] = None,
    episode: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of stays, if a stay has many scores."),
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COL", help="When each of a stay's scores was made.")
    ] = None,
    event_time: Annotated[
        str | None,
        typer.Option(metavar="COL", help="When the stay's event happened, in place of --label."),
    ] = None,
    horizon: Annotated[str | None, _duration("How far ahead a score looks, such as 12h.")] = None,
    snooze: Annotated[str | None, _duration("How long after an alarm no other is raised.")] = None,
    min_lead: Annotated[str | None, _duration("The least warning that catches an event.")] = None,
    as_of: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="When the file was extracted. By default, its rows decide."
        ),
    ] = None,
    format: Annotated[
        Literal["table", "json", "csv", "html"], typer.Option(help="The form of the output.")
    ] = "table",
    out: options.Out = None,
    encoding: options.Encoding = None,
    delimiter: options.Delimiter = None,
    quotes: options.Quotes = None,
    decimal: options.DecimalMark = None,
    date_format: options.DateFormat = None,
    sheet: options.Sheet = None,
) -> None:
    """Measure one file of scores and labels, with no config."""
    from monitor.alerts.other_periods import judge_file
    from monitor.config.alerts import Alerts
    from monitor.config.as_of import parse_as_of
    from monitor.errors import InputError
    from monitor.export import records
    from monitor.ingest.table import TableSpec, stay_columns
    from monitor.measure.periods import evaluate_table
    from monitor.pipeline.workers import on_one_thread
    from monitor.results.slices import OVERALL
    from monitor.sources.columns import Column
    from monitor.sources.parts import parts_of
    from monitor.text.tables import group_table, overall_table, requirement_tables
    from monitor.text.weighting import review_advice, weighting_note

    if flag is None and (score is None or threshold is None):
        raise InputError("Give --score and --threshold, or the column of flags with --flag.")
    parsing = options.parsing(
        encoding=encoding, delimiter=delimiter, quotes=quotes, decimal=decimal,
        date_format=date_format, sheet=sheet,
    )  # fmt: skip
    floors = options.as_section(
        Alerts,
        recall_floor=recall_floor,
        roc_auc_floor=roc_auc_floor,
        precision_floor=precision_floor,
    )
    stays = stay_columns(
        episode, time, event_time, parse_as_of(as_of), datetime.now(UTC),
        horizon=horizon, snooze=snooze, min_lead=min_lead,
    )  # fmt: skip
    spec = TableSpec(
        score, label, threshold, positive, list(negative) if negative else None,
        by or (), subject, score_kind if score else "rank", parsing,
        {"flag": Column(flag, "boolean")} if flag else {}, stays,
    )  # fmt: skip
    period = on_one_thread(partial(evaluate_table, file, spec, with_curves=format == "html"))
    flat = list(records.period_records(None, period))
    weighting = weighting_note(period), review_advice(period)
    match format:
        case "json":
            text = records.to_json(flat)
        case "csv":
            text = records.to_csv(flat, records.METRIC_FIELDS)
        case "html":
            from monitor.reports.page import render_evaluation

            today = datetime.now().astimezone().date()
            text = render_evaluation(file.name, spec, period, today, floors)
        case _:
            text = (
                f'Flagged as in "{flag}".'
                if flag
                else f"Flagged at a score of {threshold:g} or more."
            )
            notes = (fill(note, 100) for note in weighting if note)
            text = "\n".join([text, *notes]) + "\n\n"
            text += overall_table(period.slices[OVERALL])
            text += f"\n{group_table(period)}" if by else ""
            text += requirement_tables(period, judge_file(period, floors))
    emit(text, out, parts_of(file))
    if format in ("json", "csv") and weighting[0]:
        say(weighting[0])
    if period.findings:
        say("Data quality:")
        say_findings(period.findings)
