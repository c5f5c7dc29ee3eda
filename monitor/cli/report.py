"""`riskwatch report`."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import options
from monitor.cli.output import emit, say
from monitor.errors import InputError


def report(
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
    model: options.ModelName = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write here, and not to MODEL-report.html. - means stdout."
        ),
    ] = None,
    shareable: options.Shareable = False,
    as_of: options.ViewAsOf = None,
    send: Annotated[
        bool, typer.Option("--send", help="Email the report to its recipients now.")
    ] = False,
) -> None:
    """Write a model's report as one HTML file, or email it."""
    from monitor.delivery.weekly import send_report_now
    from monitor.reports.building import build_report
    from monitor.reports.scope import WINDOWS_SHOWN
    from monitor.store.runs import standing
    from monitor.store.snapshots import load_snapshot
    from monitor.text.freshness import aged_unless_just_run, days_old, staleness

    if send and shareable:
        raise InputError(
            "--send emails the full report, so it cannot go with --shareable. "
            "Write the shareable file, and pass it on yourself."
        )
    if send and as_of is not None:
        raise InputError(
            "--send emails today's report, so it cannot go with --as-of. "
            "Write that time's report to a file, and pass it on yourself."
        )
    config, _ = options.open_config(config_file)
    models = [config.select_one(model)] if out else config.select(model)
    inputs = options.input_files(config_file, config)
    now = datetime.now(UTC)
    with options.open_results(config, models, as_of) as store:
        for chosen in models:
            if out or not send:
                with store.reading() as connection:
                    found = load_snapshot(connection, chosen.name, WINDOWS_SHOWN[chosen.window])
                    error = standing(connection, chosen.name).error
                snapshot = options.require_results(found, chosen.name, error)
                snapshot = aged_unless_just_run(snapshot, config.service, now)
                html = build_report(store, chosen, shareable=shareable, snapshot=snapshot)
                emit(html, out or Path(f"{chosen.name}-report.html"), inputs)
                age = None if as_of else days_old(config.service, snapshot.as_of, now)
                if warning := staleness(snapshot.runs, age):
                    say(warning)
            if send:
                send_report_now(config, chosen, store, now)
                say(f'Sent the report of "{chosen.name}".')


COMMANDS: tuple[Callable[..., None], ...] = (report,)
