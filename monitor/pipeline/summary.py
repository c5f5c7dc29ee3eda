"""What came of a model's run, for commands and the Python API to pass on."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from monitor.config.model import Model
from monitor.config.root import Config
from monitor.delivery.sending import Delivered, send_due, why_waiting
from monitor.errors import RiskwatchError
from monitor.pipeline.run import RunOptions, run_models
from monitor.pipeline.timing import refuse_the_future
from monitor.results.snapshot import Run, Snapshot
from monitor.store.database import Store
from monitor.store.runs import standing
from monitor.store.snapshots import load_snapshot
from monitor.text.verdict import ShownVerdict, verdict


class RunSummary(NamedTuple):
    model: Model
    outcome: Run | RiskwatchError
    snapshot: Snapshot | None  # None if the run failed
    verdict: ShownVerdict

    def record(self) -> dict[str, Any]:
        run, snapshot = self.outcome, self.snapshot
        firing = [alert.severity for alert in snapshot.firing] if snapshot else None
        counts = ("rows_read", "rows_dropped", "windows_read", "windows_revised")
        return {
            "model": self.model.name,
            "status": "succeeded" if snapshot else "failed",
            "error": None if snapshot else str(run),
            "as_of": snapshot and snapshot.as_of.isoformat(timespec="seconds"),
            **{name: getattr(run, name, None) for name in counts},
            "verdict": self.verdict.state,
            "summary": self.verdict.sentence,
            "pages_firing": None if firing is None else firing.count("page"),
            "warnings_firing": None if firing is None else firing.count("warning"),
        }


def run_and_sum_up(
    config: Config, models: Sequence[Model], store: Store, options: RunOptions
) -> list[RunSummary]:
    if options.as_of:
        for model in models:
            refuse_the_future(model, options.as_of, datetime.now(UTC))
    store.migrate()
    outcomes, summaries = run_models(config, models, store, options), []
    for model in models:
        outcome, snapshot, runs = outcomes[model.name], None, None
        # A run that failed may have lost the store. Its own error is then the one to show.
        with nullcontext() if isinstance(outcome, Run) else suppress(RiskwatchError):  # noqa: SIM117
            with store.reading() as connection:
                snapshot = load_snapshot(connection, model.name, windows=1, curves=False)
                runs = standing(connection, model.name)
        shown = verdict(model, snapshot, runs=runs)
        summaries.append(
            RunSummary(model, outcome, snapshot if isinstance(outcome, Run) else None, shown)
        )
    return summaries


def send_what_is_due(config: Config, store: Store, reports: bool) -> Delivered:
    """What cannot be sent stays in the outbox for the next run, so it does not fail this one."""
    if not (config.channels or config.email):
        return Delivered()
    if reports:
        from monitor.delivery.weekly import queue_due_reports

        queue_due_reports(config, store, datetime.now(UTC))
    delivered = send_due(config, store, datetime.now(UTC))
    if not delivered.failures and (why := why_waiting(config, store)):
        return Delivered(delivered.sent, (why,))
    return delivered
