"""The results that a command reads: those in the store, or those of another time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import SecretStr

from monitor.config.model import Model
from monitor.config.root import Config
from monitor.errors import RiskwatchError
from monitor.store.database import Store


@contextmanager
def store_as_of(config: Config, models: Sequence[Model], as_of: datetime | None) -> Iterator[Store]:
    """The config's own store, or, given a time, a temporary store with a run as of that time.

    That run starts from the source alone. It never opens the real store, and it tells no one.
    """
    if as_of is None:
        yield Store(config.store.url)
        return
    # The pipeline is slow to load, and reading stored results does not need it.
    from monitor.pipeline.run import RunOptions, run_models

    with TemporaryDirectory(prefix="riskwatch-") as folder:
        store = Store(SecretStr(f"sqlite:///{Path(folder) / 'view.db'}"))
        without_channels = config.model_copy(update={"channels": ()})
        outcomes = run_models(without_channels, models, store, RunOptions(as_of))
        for name, outcome in outcomes.items():
            if isinstance(outcome, RiskwatchError):
                raise type(outcome)(f"{name}: {outcome}")
        yield store
