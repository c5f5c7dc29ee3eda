"""The pages."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from fastapi.responses import HTMLResponse

from monitor.reports.alert_plots import alert_plots
from monitor.reports.building import build_report
from monitor.reports.catalogue import known_slices
from monitor.reports.links import report_path
from monitor.reports.scope import WINDOWS_SHOWN, Scope
from monitor.reports.tiles import Tile, tiles_of
from monitor.reports.timelines import moments
from monitor.results.alerts import Incident, incidents
from monitor.results.slices import OVERALL, Slice
from monitor.server.web.layout import fragment, no_such, render, root
from monitor.server.web.reader import GLANCE_WINDOWS, Reader, Results
from monitor.store.alerts import load_history_of
from monitor.store.archive import load_report

PAGE_SIZE = 50
_LARGEST_ID = 2**31 - 1

PageNumber = Annotated[int, Query(ge=1)]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Glance:
    results: Results
    scope: Scope | None = None
    firing: Sequence[Incident] = ()
    tiles: Sequence[Tile] = ()

    @property
    def urgency(self) -> tuple[bool, ...]:
        verdict = self.results.verdict
        return (
            any(incident.pages for incident in self.firing),
            bool(verdict.blindness),
            verdict.state == "needs attention",
        )


@dataclass(frozen=True)
class Paged(Generic[Item]):
    every: Sequence[Item]
    number: int

    def __post_init__(self) -> None:
        if self.number > 1 and not self.shown:
            raise HTTPException(404, f"There is no page {self.number}.")

    @property
    def shown(self) -> Sequence[Item]:
        return self.every[(self.number - 1) * PAGE_SIZE : self.number * PAGE_SIZE]

    @property
    def more(self) -> bool:
        return len(self.every) > self.number * PAGE_SIZE


def page_routes(reader: Reader) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def overview(request: Request) -> Response:
        glances = [_glance(reader.results(m, GLANCE_WINDOWS)) for m in reader.config.models]
        glances.sort(key=lambda glance: glance.urgency, reverse=True)
        return render(request, "overview", glances=glances)

    @router.get("/models/{name}")
    def report(
        request: Request, name: str, dimension: str = OVERALL.dimension, group: str = OVERALL.group
    ) -> Response:
        model, key = reader.model(name), Slice(dimension, group)
        results = reader.results(model, WINDOWS_SHOWN[model.window], curves=True)
        if results.snapshot is None:
            return _no_results(request, results, "report")
        if key != OVERALL:
            groups = [k.group for k in known_slices(results.snapshot) if k.dimension == dimension]
            if dimension not in model.dimensions:
                raise HTTPException(404, no_such("dimension", dimension, model.dimensions))
            if group not in groups:
                raise HTTPException(404, no_such(dimension, group, groups))
        tab = "report" if key == OVERALL else "groups"
        html = build_report(
            reader.store,
            model,
            focus=None if key == OVERALL else key,
            link=lambda other: root(request) + report_path(name, other),
            navigation=fragment(request, "navigation", model=model, tab=tab),
            snapshot=results.snapshot,
        )
        return HTMLResponse(html)

    @router.get("/models/{name}/groups")
    def groups(request: Request, name: str) -> Response:
        results = reader.results(reader.model(name), GLANCE_WINDOWS)
        if results.snapshot is None:
            return _no_results(request, results, "groups")
        dimensions = defaultdict(list)
        scope = Scope.of(results.model, results.snapshot)
        for key in filter(scope.is_watched, known_slices(results.snapshot)):
            dimensions[key.dimension].append(key)
        return render(
            request, "groups", model=results.model, results=results, scope=scope,
            dimensions=dimensions, troubles=scope.badges,
        )  # fmt: skip

    @router.get("/models/{name}/alerts")
    def alerts(request: Request, name: str, page: PageNumber = 1) -> Response:
        results = reader.results(reader.model(name), 1)
        if results.snapshot is None:
            return _no_results(request, results, "alerts")
        past = incidents(results.snapshot.ended)
        past.sort(key=lambda incident: incident.lead.opened_window, reverse=True)
        return render(
            request, "alerts", model=results.model, results=results,
            firing=incidents(results.snapshot.firing), paged=Paged(past, page),
            silenced=incidents(results.snapshot.silenced),
        )  # fmt: skip

    @router.get("/models/{name}/alerts/{alert_id}")
    def alert(request: Request, name: str, alert_id: str) -> Response:
        model = reader.model(name)
        results = reader.results(model, WINDOWS_SHOWN[model.window])
        every = results.snapshot.alerts if results.snapshot else ()
        found = next((one for one in every if one.id == alert_id), None)
        if not (found and results.snapshot):
            raise HTTPException(404, f'"{name}" has no alert {alert_id}.')
        with reader.store.reading() as connection:
            own = [e for e in load_history_of(connection, alert_id) if e.event != "acknowledged"]
        history = sorted([*own, *found.acknowledgements], key=lambda event: event.at)
        scope = Scope.of(model, results.snapshot, found.slice)
        related = [a for a in every if a != found and a.incident and a.incident == found.incident]
        return render(
            request, "alert", model=model, results=results, tab="alerts", alert=found,
            related=related, history=history, plots=alert_plots(scope, found),
            moments=moments(scope),
        )  # fmt: skip

    @router.get("/models/{name}/archive")
    def archive(request: Request, name: str, page: PageNumber = 1) -> Response:
        model = reader.model(name)
        paged = Paged(list(reader.archive(model).items()), page)
        return render(
            request, "archive", model=model, results=reader.results(model, 1), paged=paged
        )

    @router.get("/models/{name}/archive/{number}")
    def archived(
        request: Request, name: str, number: Annotated[int, Path(ge=1, le=_LARGEST_ID)]
    ) -> Response:
        model = reader.model(name)
        with reader.store.reading() as connection:
            html = load_report(connection, model.name, number)
        if html is None:
            raise HTTPException(404, f'"{name}" has no report {number} in its archive.')
        entry = reader.archive(model).get(number)
        bar = fragment(request, "navigation", model=model, tab="archive", archived=entry)
        return HTMLResponse(html.replace(b"<body>", f"<body>{bar}".encode(), 1))

    return router


def _no_results(request: Request, results: Results, tab: str) -> Response:
    return render(
        request, "notice", model=results.model, results=results, tab=tab,
        heading="No results yet", text="They will be here when the model's first run succeeds.",
    )  # fmt: skip


def _glance(results: Results) -> Glance:
    if results.snapshot is None:
        return Glance(results)
    scope = Scope.of(results.model, results.snapshot)
    firing = incidents(results.snapshot.firing)
    return Glance(results, scope, firing, tiles_of(scope))
