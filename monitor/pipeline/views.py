"""The results that a command reads: those in the store, or those of another time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import SecretStr

from monitor.config.model import Model
from monitor.config.root import Config
from monitor.errors import RiskwatchError
from monitor.store.database import Store
from monitor.store.published import copy_secret


@contextmanager
def store_as_of(config: Config, models: Sequence[Model], as_of: datetime | None) -> Iterator[Store]:
    """The config's own store, or, given a time, a temporary store with a run as of that time.

    That run starts from the source alone. It leaves the real store as it is, and tells no one.
    """
    if as_of is None:
        yield Store(config.store.url)
        return
    # The pipeline is slow to load, and reading stored results does not need it.
    from monitor.pipeline.run import RunOptions, run_models
    from monitor.pipeline.timing import refuse_the_future

    for model in models:
        refuse_the_future(model, as_of, datetime.now(UTC))
    with TemporaryDirectory(prefix="riskwatch-") as folder:
        store = Store(SecretStr(f"sqlite:///{Path(folder) / 'view.db'}"))
        _borrow_secret(Store(config.store.url), store)
        without_channels = config.model_copy(update={"channels": ()})
        outcomes = run_models(without_channels, models, store, RunOptions(as_of))
        for name, outcome in outcomes.items():
            if isinstance(outcome, RiskwatchError):
                raise type(outcome)(f"{name}: {outcome}")
        yield store


def _borrow_secret(real: Store, temporary: Store) -> None:
    """The same secret gives the same noise. Fresh noise in each view could be averaged away."""
    with suppress(RiskwatchError):
        if real.examine():
            with real.reading() as source, temporary.writing() as target:
                copy_secret(source, target)
