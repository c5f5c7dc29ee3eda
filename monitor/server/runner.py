"""The service's runs, each in a process of its own.

So a run cannot slow a scrape, gives all of its memory back, and can be ended at any moment,
which loses nothing because it stores its results in one transaction.
"""

import logging
import multiprocessing
import signal
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from monitor.config.model import Model
from monitor.config.root import Config
from monitor.errors import RiskwatchError, UnavailableError, safe_to_show
from monitor.pipeline.departures import close_departed_models
from monitor.pipeline.run import RunOptions, run_models
from monitor.pipeline.telling import tell_of_failure
from monitor.pipeline.workers import follow_parent
from monitor.results.snapshot import Run, RunStatus
from monitor.server.due import what_is_due
from monitor.server.logs import LogFormat, facts, start_logging
from monitor.store.database import Busy, Store
from monitor.store.runs import close_dead_run, recent_runs

log = logging.getLogger(__name__)

Outcomes = dict[str, Run | RiskwatchError]


class Runner:
    def __init__(self, config: Config, store: Store, log_format: LogFormat = "text") -> None:
        self._config, self._store, self._log_format = config, store, log_format
        self.failures: dict[str, int] = defaultdict(int)  # in a row
        self._own_runs: dict[str, int] = {}
        self._process: BaseProcess | None = None
        self._stopped = False
        self._starting = threading.Lock()

    def use(self, config: Config) -> None:
        self._config = config

    def tick(self) -> None:
        """Run each model that is due."""
        models, service, now = self._config.models, self._config.service, datetime.now(UTC)
        try:
            with self._store.reading() as connection:
                due = [
                    (m, what_is_due(connection, m, service, now, self._own_runs.get(m.name)))
                    for m in models
                ]
        except RiskwatchError as error:
            self._record({model.name: error for model in models})
            return
        self.failures.update({model.name: 0 for model, work in due if work == "nothing"})
        # A run does this too, but a replica may be resting, or its runs may never finish.
        close_departed_models(self._config, self._store, now)
        for kind in ("recent", "full"):
            waiting = [model for model, work in due if work == kind]
            while waiting and not self._stopped:
                outcomes = self._run(waiting, full=kind == "full")
                self._record(outcomes)
                waiting = [model for model in waiting if model.name not in outcomes]

    def stop(self) -> None:
        with self._starting:
            self._stopped = True
            if self._process:
                self._process.kill()

    def _run(self, models: Sequence[Model], full: bool) -> Outcomes:
        """Leaves out a model whose turn never came."""
        began, limit = datetime.now(UTC), self._config.service.run_timeout.total_seconds()
        context = multiprocessing.get_context("spawn")
        results, sink = context.Pipe(duplex=False)
        arguments = (self._config, models, full, self._log_format, sink)
        process = context.Process(target=_work, args=arguments)
        with self._starting:
            if self._stopped:
                return {}
            process.start()
            self._process = process
        sink.close()
        why = f'The run was ended after {limit:g} s. If it needs longer, raise "run_timeout".'
        try:
            if results.poll(limit):
                outcomes: Outcomes = results.recv()
                process.join(5)
                return outcomes
        except (EOFError, OSError):
            why = "The run's process died, perhaps for lack of memory."
        finally:
            results.close()
            process.kill()
            process.join()
        return self._after_death(models, began, UnavailableError(why))

    def _after_death(
        self, models: Sequence[Model], began: datetime, error: RiskwatchError
    ) -> Outcomes:
        status: RunStatus = "interrupted" if self._stopped else "failed"
        outcomes: Outcomes = {}
        for model in models:
            with (
                suppress(RiskwatchError),
                self._store.lock(model.name, wait=False),
                self._store.writing() as connection,
            ):
                why = None if self._stopped else str(error)
                if close_dead_run(connection, model.name, status, why) and why:
                    tell_of_failure(connection, self._config, model, datetime.now(UTC))
            with suppress(RiskwatchError), self._store.reading() as connection:
                for run in recent_runs(connection, model.name, 1):
                    if run.started_at >= began:
                        failure = RiskwatchError(run.error) if run.error else error
                        outcomes[model.name] = run if run.status == "succeeded" else failure
        return {} if self._stopped else outcomes or {model.name: error for model in models}

    def _record(self, outcomes: Outcomes) -> None:
        for model, outcome in outcomes.items():
            if isinstance(outcome, Busy):
                self._own_runs.setdefault(model, 0)
                log.info("%s", outcome, extra=facts(event="run_skipped", model=model))
            elif isinstance(outcome, RiskwatchError):
                self.failures[model] += 1
                log.error("%s: %s", model, outcome, extra=facts(event="run_failed", model=model))
            else:
                self.failures[model], self._own_runs[model] = 0, outcome.id
                _log_success(outcome)


def _log_success(run: Run) -> None:
    seconds = round(((run.finished_at or run.started_at) - run.started_at).total_seconds(), 3)
    log.info(
        "%s: read %d predictions in %.1f s; %d windows are new or revised.",
        *(run.model, run.rows_read, seconds, run.windows_revised),
        extra=facts(
            event="run_succeeded",
            model=run.model,
            full=run.is_full,
            seconds=seconds,
            rows_read=run.rows_read,
            rows_rejected=run.rows_dropped,
            windows_revised=run.windows_revised,
        ),
    )


def _work(
    config: Config, models: Sequence[Model], full: bool, log_format: LogFormat, sink: Connection
) -> None:
    follow_parent()
    signal.signal(signal.SIGTERM, lambda *_: None)  # the service hears it too, and ends this
    start_logging(log_format)
    try:
        options = RunOptions(full=full, wait=False)
        outcomes = run_models(config, models, Store(config.store.url), options)
    except Exception as error:
        failure = safe_to_show(error)
        outcomes = {model.name: failure for model in models}
    sink.send(outcomes)
