"""`riskwatch demo`."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import options
from monitor.cli.output import emit, say
from monitor.cli.run import run_and_tell


def demo(
    folder: Annotated[
        Path, typer.Option("--dir", metavar="DIR", help="Where to put the demo.")
    ] = Path("riskwatch-demo"),
) -> None:
    """Make a synthetic hospital, monitor it, and write its report."""
    from monitor.cli.summary import group_table
    from monitor.demo.folder import write_demo
    from monitor.store.snapshots import load_snapshot

    say("Making a synthetic hospital: five sites, 18 months of stays, a readmission model...")
    config_file = write_demo(folder, datetime.now(UTC))
    config, store = options.open_config(config_file)
    (model,) = config.models
    run_and_tell(config, config.models, store)
    with store.reading() as connection:
        snapshot = options.require_results(load_snapshot(connection, model.name), model.name)
    headline = snapshot.trailing
    assert headline is not None
    last_day = headline.end - timedelta(days=1)
    emit(
        f"\nSynthetic stays from {headline.start} to {last_day}, the newest whose outcomes are "
        f"all in, with 95% intervals:\n\n{group_table(headline)}",
        None,
    )
