"""What the pages and the API read. Small slices are withheld from all of it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from fastapi import HTTPException

from monitor.config.model import Model
from monitor.config.root import Config
from monitor.results.snapshot import Snapshot, Standing
from monitor.server.web.layout import no_such
from monitor.store.archive import Entry, list_reports
from monitor.store.database import Store
from monitor.store.runs import standing
from monitor.store.snapshots import load_snapshot
from monitor.text.freshness import aged
from monitor.text.requirements import Table
from monitor.text.verdict import ShownVerdict, verdict

GLANCE_WINDOWS = 26  # enough for a verdict and the small trends


@dataclass(frozen=True)
class Results:
    model: Model
    snapshot: Snapshot | None  # None before the first successful run
    runs: Standing

    @property
    def is_stale(self) -> bool:
        return self.snapshot is not None and self.snapshot.days_old is not None

    @cached_property
    def verdict(self) -> ShownVerdict:
        return verdict(self.model, self.snapshot, runs=self.runs)

    @cached_property
    def requirements(self) -> Table:
        return Table.of(self.snapshot) if self.snapshot else Table(())


@dataclass(frozen=True)
class Reader:
    config: Config
    store: Store

    def model(self, name: str) -> Model:
        for model in self.config.models:
            if model.name == name:
                return model
        raise HTTPException(
            404, no_such("model", name, [model.name for model in self.config.models])
        )

    def results(self, model: Model, windows: int | None, curves: bool = False) -> Results:
        with self.store.reading() as connection:
            snapshot = load_snapshot(connection, model.name, windows, curves)
            runs = standing(connection, model.name)
        return Results(
            model, snapshot and aged(snapshot, self.config.service, datetime.now(UTC)), runs
        )

    def archive(self, model: Model) -> dict[int, Entry]:
        with self.store.reading() as connection:
            return list_reports(connection, model.name)
