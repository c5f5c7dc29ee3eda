"""What one viewer's pages and API read. Routes get no figure from anywhere else.

Small slices are withheld from all of it, and a site's reader gets only their sites.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Request

from monitor.config.model import Model
from monitor.config.root import Config
from monitor.reports.scope import Scope
from monitor.results.alerts import Alert
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot, Standing
from monitor.server.web.access.own_sites import only_sites
from monitor.server.web.access.routes import refusal
from monitor.server.web.access.viewer import Viewer
from monitor.server.web.layout import no_such
from monitor.server.web.memory import Memory
from monitor.store.alerts import newest_event
from monitor.store.archive import Entry, list_reports
from monitor.store.database import Store
from monitor.store.history import WindowFigures
from monitor.store.periods import named_slices
from monitor.store.runs import standing
from monitor.store.snapshots import load_snapshot
from monitor.text.briefing import Briefing, briefing
from monitor.text.freshness import aged, days_old
from monitor.text.requirements import Table
from monitor.text.verdict import ShownVerdict, verdict
from monitor.text.words import listing

GLANCE_WINDOWS = 26  # enough for a verdict and the small trends

T = TypeVar("T")
Choice = Callable[[Slice], bool]


def no_group(_: Slice) -> bool:
    """Chooses none, which leaves the whole model."""
    return False


@dataclass(frozen=True)
class Results:
    model: Model
    # None before the first successful run. Give it only to what takes a `focus`, and with one.
    of_all_sites: Snapshot | None
    runs: Standing
    places: tuple[Slice, ...] = (OVERALL,)  # or the viewer's sites

    @cached_property
    def snapshot(self) -> Snapshot | None:
        """What the viewer may see."""
        whole = self.of_all_sites
        return only_sites(whole, self.places) if whole and OVERALL not in self.places else whole

    @property
    def is_stale(self) -> bool:
        return self.of_all_sites is not None and self.of_all_sites.days_old is not None

    @cached_property
    def verdicts(self) -> dict[Slice, ShownVerdict]:
        return {key: verdict(self.model, self.of_all_sites, key, self.runs) for key in self.places}

    @property
    def blindness(self) -> str:
        return " ".join(dict.fromkeys(filter(None, (v.blindness for v in self.verdicts.values()))))

    @cached_property
    def requirements(self) -> Table:
        return Table.of(self.snapshot) if self.snapshot else Table(())

    def firing_at(self, place: Slice) -> tuple[Alert, ...]:
        """An alert that two of the viewer's sites share is among those of each."""
        if self.of_all_sites is None:
            return ()
        whole = self.of_all_sites
        return (whole if place == OVERALL else only_sites(whole, [place])).firing

    def scope(self, key: Slice) -> Scope:
        assert self.of_all_sites and any(place.contains(key) for place in self.places)
        return Scope.of(self.model, self.of_all_sites, key)

    def briefing(self, alert: Alert) -> Briefing:
        assert self.of_all_sites
        place = self.place_of(alert)
        return briefing(self.model, self.of_all_sites, alert, None if place == OVERALL else place)

    def place_of(self, alert: Alert) -> Slice:
        """The whole model, or the viewer's site that an alert is shown for."""
        return next(place for place in self.places if any(map(place.contains, alert.slices)))


@dataclass(frozen=True)
class Reader:
    request: Request

    def __post_init__(self) -> None:
        if not self.viewer.grants:
            told = "Your account has not been given any results. Ask the team that runs riskwatch."
            raise refusal(self.request, "everything, since no access entry matches", told)

    @property
    def config(self) -> Config:
        config: Config = self.request.app.state.config
        return config

    @property
    def store(self) -> Store:
        store: Store = self.request.app.state.store
        return store

    @property
    def viewer(self) -> Viewer:
        viewer: Viewer = self.request.state.viewer
        return viewer

    @property
    def models(self) -> list[Model]:
        return [model for model in self.config.models if model.name in self.viewer.grants]

    def model(self, name: str) -> Model:
        for model in self.models:
            if model.name == name:
                return model
        names = [model.name for model in self.models]
        if self.viewer.sees_everything:
            raise HTTPException(404, no_such("model", name, names))
        asked = f'the model "{name:.200}"'
        raise refusal(self.request, asked, f"Your account may see only {listing(names, 12)}.")

    def sees_all_sites(self, model: Model) -> bool:
        return self.viewer.grants[model.name] is None

    def places(self, model: Model) -> tuple[Slice, ...]:
        sites = self.viewer.grants[model.name]
        return (OVERALL,) if sites is None else tuple(Slice("site", site) for site in sites)

    def may_see(self, model: Model, key: Slice) -> bool:
        return any(place.contains(key) for place in self.places(model))

    def missing(self, model: Model, asked: str, error: HTTPException) -> HTTPException:
        """The error to raise. A site's reader is not told whether another site has the thing."""
        if self.sees_all_sites(model):
            return error
        sites = listing([site.group for site in self.places(model)], 12)
        told = f"Your account may see only the results of {sites}, and this is not among them."
        return refusal(self.request, f'{asked:.200} of "{model.name}"', told)

    def results(
        self, model: Model, windows: int | None, only: Choice | None = None, curves: bool = False
    ) -> Results:
        """Groups that `only` does not choose have their headline figures, and no history."""
        with self.store.reading() as connection:
            chosen = self._choice(model, only)
            snapshot = load_snapshot(connection, model.name, windows, curves, only=chosen)
            runs = standing(connection, model.name)
        if not self.sees_all_sites(model):
            runs = replace(runs, error=None)  # it may name another site
        if snapshot:
            snapshot = aged(replace(snapshot, runs=runs), self.config.service, datetime.now(UTC))
        return Results(model, snapshot, runs, self.places(model))

    def latest(self, model: Model) -> Results:
        """Verdicts, requirements, alerts and changes, without the figures of past windows."""
        return self.results(model, 1, only=no_group)

    @contextmanager
    def window_figures(
        self, model: Model, metric: str | None, only: Choice | None
    ) -> Iterator[WindowFigures]:
        with self.store.reading() as connection:
            chosen = self._choice(model, only)
            keys = chosen and list(filter(chosen, named_slices(connection, model.name)))
            yield WindowFigures(connection, model.name, metric, keys)

    def _choice(self, model: Model, only: Choice | None) -> Choice | None:
        if self.sees_all_sites(model):
            return only
        return lambda key: self.may_see(model, key) and (only is None or only(key))

    def remembered(self, model: Model, what: Hashable, make: Callable[[], T]) -> T:
        """It is shared with all who see the same sites, so it must hold nothing of this person.

        Only a run, an alert's event or the results' age can change it.
        """
        with self.store.reading() as connection:
            runs, event = standing(connection, model.name), newest_event(connection)
        run = runs.last_success
        age = days_old(self.config.service, run.as_of, datetime.now(UTC)) if run else None
        memory: Memory = self.request.app.state.memory
        return memory.recall((model.name, self.places(model), what), (runs, event, age), make)

    def alert(self, results: Results, alert_id: str) -> Alert:
        for alert in results.snapshot.alerts if results.snapshot else ():
            if alert.id == alert_id:
                return alert
        error = HTTPException(404, f'"{results.model.name}" has no alert {alert_id}.')
        raise self.missing(results.model, f"the alert {alert_id}", error)

    def archive(self, model: Model) -> dict[int, Entry]:
        with self.store.reading() as connection:
            every = list_reports(connection, model.name)
        sites = self.viewer.grants[model.name]
        return {n: entry for n, entry in every.items() if sites is None or entry.audience in sites}


Reading = Annotated[Reader, Depends()]
