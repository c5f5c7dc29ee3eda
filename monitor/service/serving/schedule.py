"""The service's two jobs: runs on their interval, and delivery on a short one."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.executors.pool import BasePoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from monitor.config.root import Config
from monitor.delivery.sending import send_due
from monitor.errors import RiskwatchError
from monitor.service.serving.logs import facts
from monitor.service.serving.runner import Runner
from monitor.store.database import Store

log = logging.getLogger(__name__)

_DELIVERY_INTERVAL = timedelta(seconds=30)
_GRACE_SECONDS = 3


@contextmanager
def scheduled(config: Config, store: Store, runner: Runner) -> Iterator[BackgroundScheduler]:
    first_run_ended = threading.Event()

    def run() -> None:
        try:
            runner.tick()
        finally:
            first_run_ended.set()
        if scheduler.running:
            scheduler.modify_job("deliver", next_run_time=datetime.now(UTC))

    def deliver() -> None:
        # A report that fell due while the service was down must wait for fresh results.
        _deliver(config, store, reports=first_run_ended.is_set())

    # By default APScheduler drops a job that is a second late, and waits an interval to begin.
    scheduler = BackgroundScheduler(
        executors={"default": _Threads()},
        job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
        timezone=UTC,
    )
    interval = config.service.interval
    for job, every in ((run, interval), (deliver, min(interval, _DELIVERY_INTERVAL))):
        seconds, now = every.total_seconds(), datetime.now(UTC)
        scheduler.add_job(job, "interval", id=job.__name__, seconds=seconds, next_run_time=now)
    scheduler.start()
    try:
        yield scheduler
    finally:
        runner.stop()
        scheduler.pause()
        scheduler.shutdown()


def _deliver(config: Config, store: Store, reports: bool) -> None:
    steps: list[Callable[[Config, Store, datetime], object]] = [send_due]
    for step in steps:
        try:
            step(config, store, datetime.now(UTC))
        except RiskwatchError as error:
            log.error("%s", error, extra=facts(event="delivery_failed"))
        except Exception:
            log.exception("Delivery failed.", extra=facts(event="delivery_failed"))


class _DaemonThreads(Executor):
    """Python waits at exit for its own pool, which a silent mail server could hold up."""

    def __init__(self) -> None:
        self._threads: list[threading.Thread] = []

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        # APScheduler's `fn` catches what the job raises.
        thread = threading.Thread(
            target=lambda: future.set_result(fn(*args, **kwargs)), daemon=True
        )
        self._threads = [*(other for other in self._threads if other.is_alive()), thread]
        thread.start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for thread in self._threads:
            thread.join(_GRACE_SECONDS / len(self._threads))


class _Threads(BasePoolExecutor):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(_DaemonThreads())
