"""`riskwatch demo`."""

import os
import re
import shlex
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from shutil import which
from typing import Annotated

import typer

from monitor.cli import options
from monitor.cli.output import emit, say
from monitor.cli.run import exit_if_failed, run_and_tell
from monitor.text.terminal import text_table

_WEEKS_A_SERVED_DEMO_LASTS = 26
_STORE_VARIABLE = "RISKWATCH_DEMO_STORE"  # not a name that a real store's URL may already have
_PASSWORD = re.compile(r"://.*:.+@|pass\w*=[^&]")


def demo(
    folder: Annotated[
        Path,
        typer.Option(
            "--dir", metavar="DIR", help="The demo's folder. An earlier demo there is replaced."
        ),
    ] = Path("riskwatch-demo"),
    serve: Annotated[
        bool, typer.Option("--serve", help="Keep it running, as new stays arrive for 26 weeks.")
    ] = False,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="With --serve: where to listen.")
    ] = None,
    store_url: Annotated[
        str | None,
        typer.Option(
            "--store",
            metavar="URL",
            help="Keep results in this database, which should be the demo's own.",
        ),
    ] = None,
) -> None:
    """Make a synthetic hospital, monitor it, and write its report."""
    from monitor.cli.alert_list import alert_list_text
    from monitor.demo.folder import write_demo
    from monitor.pipeline.run import RunOptions
    from monitor.reports.building import build_report
    from monitor.store.snapshots import load_snapshot
    from monitor.text.tables import group_table

    say("Making a synthetic hospital: five sites, 18 months of stays, a readmission model...")
    ahead = _WEEKS_A_SERVED_DEMO_LASTS if serve else 0
    in_config = store_url and _without_password(store_url)
    config_file = write_demo(folder, datetime.now(UTC), ahead, in_config)
    config, store = options.open_config(config_file)
    (model,) = config.models
    exit_if_failed(run_and_tell(config, config.models, store, RunOptions(full=True)))
    with store.reading() as connection:
        snapshot = options.require_results(load_snapshot(connection, model.name), model.name)
    headline, report = snapshot.trailing, folder / "report.html"
    assert headline is not None
    emit(build_report(store, model), report)
    _sepsis(folder)
    emit(
        f"\nSynthetic stays from {headline.start} to {headline.end - timedelta(days=1)}, the "
        f"newest whose outcomes are all in, with 95% intervals:\n\n{group_table(headline)}\n"
        f"{alert_list_text(model, snapshot)}The report: {report.resolve()}\n"
        f"The sepsis model's: {report.resolve().with_name('sepsis.html')}\n\n"
        + _next_steps(config_file),
        None,
    )
    if in_config != store_url:
        say(f"The config holds no password. For these, set {_STORE_VARIABLE} to the store's URL.")
    if serve:
        from monitor.server.serve import serve as serve_forever

        serve_forever(config, config_file, store, listen)


def _without_password(url: str) -> str:
    """What the config may hold. A URL with a password goes into this process's environment."""
    from monitor.config.environment import VARIABLE

    if not _PASSWORD.search(VARIABLE.sub("", url)):
        return url
    os.environ[_STORE_VARIABLE] = VARIABLE.sub(lambda name: os.getenv(name[1], name[0]), url)
    return f"${{{_STORE_VARIABLE}}}"


def _sepsis(folder: Path) -> None:
    from monitor.demo.folder import write_sepsis_demo
    from monitor.pipeline.run import RunOptions
    from monitor.reports.building import build_report

    say("And a small sepsis model, which scores each stay every two hours...")
    config, store = options.open_config(write_sepsis_demo(folder, datetime.now(UTC)))
    exit_if_failed(run_and_tell(config, config.models, store, RunOptions(full=True)))
    emit(build_report(store, config.models[0]), folder / "sepsis.html")


def _next_steps(config_file: Path) -> str:
    command = "riskwatch" if which("riskwatch") or sys.argv[0].endswith(".py") else sys.argv[0]
    config = f"--config {shlex.quote(str(config_file))}"
    steps = (
        (f"serve {config}", "browse it, with Prometheus gauges"),
        (f"threshold --recall 0.70 {config}", "what would restore recall"),
        (f"export metrics --format csv {config}", "every figure"),
        ("init --help", "start on your own data"),
    )
    return text_table(("Try next", ""), [(f"{command} {step}", why) for step, why in steps], left=2)
