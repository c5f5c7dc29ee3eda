"""Where tasks run: in this process, on local cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from monitor.errors import InputError, UnavailableError

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None
    count: int = 1

    def run(self, tasks: Sequence[Callable[[], T]]) -> Iterator[T]:
        """Results in the order of the tasks."""
        if self.executor is None:
            yield from map(on_one_thread, tasks)
            return
        try:
            futures = [self.executor.submit(on_one_thread, task) for task in tasks]
            try:
                yield from (future.result() for future in futures)
            finally:
                for future in futures:
                    future.cancel()
        except BrokenExecutor:
            raise UnavailableError(
                "A worker process died, perhaps for lack of memory. Try fewer workers."
            ) from None

    def call(self, task: Callable[[], T]) -> T:
        (result,) = self.run([task])
        return result


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def on_one_thread(task: Callable[[], T]) -> T:
    """The products are too small to gain from threads, whose number could change a last digit."""
    with _thread_pools().limit(limits=1):
        return task()


@contextmanager
def start_workers(count: int, dask_scheduler: str | None = None) -> Iterator[Workers]:
    if dask_scheduler:
        with _dask(dask_scheduler) as workers:
            yield workers
    elif count == 1:
        yield Workers()
    else:
        # A fork would copy the service's threads' locks, and the model's lock.
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(count, context, initializer=follow_parent) as pool:
            yield Workers(pool, count)


def follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def _dask(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('To use "dask_scheduler", install riskwatch\'s "dask" extra.') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        client.wait_for_workers(1, timeout=30)
    except TypeError:  # This is how Dask says that it has no certificates for a tls:// address.
        raise InputError(
            f'To reach {address}, give Dask its certificates: "ca-file", "client.cert" and '
            '"client.key" under distributed.comm.tls in its configuration.'
        ) from None
    except (OSError, ValueError):
        raise UnavailableError(f"No Dask scheduler with a worker answers at {address}.") from None
    with client:
        # Not pure: the same task reads different rows tomorrow.
        executor = client.get_executor(pure=False)  # type: ignore[no-untyped-call]
        yield Workers(executor, sum(client.nthreads().values()))  # type: ignore[no-untyped-call]
