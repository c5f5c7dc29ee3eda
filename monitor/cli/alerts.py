"""`riskwatch alerts`, `ack` and `accept`."""

import getpass
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

import typer

from monitor.cli import options
from monitor.cli.output import emit, say

AlertId = Annotated[
    str, typer.Argument(metavar="ID", help="The alert's id, from `riskwatch alerts`.")
]


def alerts(
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
    model: options.ModelName = None,
    history: Annotated[bool, typer.Option("--history", help="Show past alerts too.")] = False,
    as_of: options.ViewAsOf = None,
    format: options.TextOrJson = "text",
) -> None:
    """Show what is firing, what cannot be seen, the standing gaps and the requirements."""
    from monitor.cli.alert_list import alert_list_record, alert_list_text
    from monitor.export.records import to_json
    from monitor.store.runs import standing
    from monitor.store.snapshots import load_snapshot
    from monitor.text.freshness import aged_unless_just_run

    config, _ = options.open_config(config_file)
    models, records = config.select(model), []
    with options.open_results(config, models, as_of) as store, store.reading() as connection:
        for chosen in models:
            found = load_snapshot(connection, chosen.name, windows=1, curves=False)
            error = standing(connection, chosen.name).error
            snapshot = options.require_results(found, chosen.name, error)
            snapshot = aged_unless_just_run(snapshot, config.service, datetime.now(UTC))
            if format == "json":
                records.append(alert_list_record(chosen, snapshot, history))
            else:
                emit(f"{chosen.name}\n\n{alert_list_text(chosen, snapshot, history)}", None)
    if format == "json":
        emit(to_json(records), None)


def ack(
    alert_id: AlertId,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What is known, or being done.")] = "",
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="Your name. By default, it is your login."),
    ] = None,
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
) -> None:
    """Acknowledge an alert, and those related to it. It goes on firing until it resolves."""
    from monitor.alerts.lifecycle.acknowledge import acknowledge

    _, store = options.open_config(config_file)
    with suppress(KeyError, OSError):  # a container's user may have no name
        name = name or getpass.getuser()
    with store.writing() as connection:
        count = acknowledge(connection, alert_id, note, datetime.now(UTC), name).alerts
    say(f"Acknowledged {alert_id}" + (f" and {count - 1} related." if count > 1 else "."))


def accept(
    alert_id: AlertId,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Why it is accepted.")],
    until: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="It pages again on this day."),
    ] = None,
    config_file: options.ConfigFile = options.DEFAULT_CONFIG,
) -> None:
    """Print the config entries that accept an incident at its present level."""
    from monitor.alerts.lifecycle.acknowledge import find_incident
    from monitor.store.snapshots import load_snapshot
    from monitor.text.acceptances import acceptance_entries

    config, store = options.open_config(config_file)
    with store.reading() as connection:
        name, incident = find_incident(connection, alert_id)
        snapshot = options.require_results(load_snapshot(connection, name, 1, False), name)
    day = snapshot.as_of.astimezone(config.select_one(name).zone).date()
    emit(acceptance_entries(incident, day, note, until.date() if until else None), None)
    say(f'Nothing is accepted yet. Add that to {config_file}, below the other tables of "{name}".')


COMMANDS = (alerts, ack, accept)
