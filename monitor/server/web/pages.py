"""The pages."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Generic, Self, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from monitor.config.model import Model
from monitor.reports.building import build_report
from monitor.reports.catalogue import known_slices
from monitor.reports.links import alert_path, report_path
from monitor.reports.scope import WINDOWS_SHOWN, Scope
from monitor.reports.tiles import Tile, tiles_of
from monitor.results.alerts import Incident, incidents
from monitor.results.slices import OVERALL, Slice
from monitor.server.web.access.routes import opened
from monitor.server.web.filters import refuse_unknown_parameters
from monitor.server.web.layout import fragment, no_such, render, root
from monitor.server.web.reader import GLANCE_WINDOWS, Reader, Reading, Results
from monitor.store.archive import load_report
from monitor.text.verdict import ShownVerdict

PAGE_SIZE = 50
_LARGEST_ID = 2**31 - 1

PageNumber = Annotated[int, Query(ge=1)]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Glance:
    """A model, or one of the viewer's sites, on the first page."""

    results: Results
    place: Slice
    scope: Scope | None = None
    firing: Sequence[Incident] = ()
    tiles: Sequence[Tile] = ()

    @classmethod
    def of(cls, results: Results, place: Slice) -> Self:
        if results.snapshot is None:
            return cls(results, place)
        scope = results.scope(place)
        firing = (a for a in results.snapshot.firing if any(map(place.contains, a.slices)))
        return cls(results, place, scope, incidents(firing), tiles_of(scope))

    @property
    def verdict(self) -> ShownVerdict:
        return self.results.verdicts[self.place]

    @property
    def is_elsewhere(self) -> bool:
        """Whether the model has results, and none of them is of this site."""
        snapshot = self.results.snapshot
        return snapshot is not None and self.place not in known_slices(snapshot)

    @property
    def urgency(self) -> tuple[bool, ...]:
        verdict = self.verdict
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


router = APIRouter(include_in_schema=False)
_strict = [Depends(refuse_unknown_parameters)]


@router.get("/", dependencies=_strict)
@opened
def overview(reader: Reading) -> Response:
    request = reader.request
    every = [reader.results(model, GLANCE_WINDOWS) for model in reader.models]
    glances = [Glance.of(results, place) for results in every for place in results.places]
    # An entry that names a site and no model also grants models that never ran there.
    glances = [glance for glance in glances if not glance.is_elsewhere] or glances
    if len(glances) == 1 and (only := glances[0]).place != OVERALL:
        path = report_path(only.results.model.name, only.place)
        return RedirectResponse(root(request) + path, 303)
    glances.sort(key=lambda glance: glance.urgency, reverse=True)
    return render(request, "overview", glances=glances)


@router.get("/models/{name}")
@opened
def report(
    reader: Reading, name: str, dimension: str = OVERALL.dimension, group: str = OVERALL.group
) -> Response:
    model, key, request = reader.model(name), Slice(dimension, group), reader.request
    if path := _path_meant(reader, model):
        return RedirectResponse(root(request) + path, 303)
    refuse_unknown_parameters(request)
    if not reader.may_see(model, key):
        raise reader.missing(model, " ".join(key), HTTPException(404))
    results = reader.results(model, WINDOWS_SHOWN[model.window], curves=True)
    if results.snapshot is None:
        return _no_results(request, results, "report")
    if key != OVERALL and dimension not in model.dimensions:
        raise HTTPException(404, no_such("dimension", dimension, model.dimensions))
    if key not in (known := known_slices(results.snapshot)):
        if key in results.places:
            return _no_results(request, results, "report", f"for {group}")
        groups = [one.group for one in known if one.dimension == dimension]
        raise HTTPException(404, no_such(dimension, group, groups))
    tab = "report" if key in results.places else "groups"
    html = build_report(
        reader.store,
        model,
        focus=None if key == OVERALL else key,
        link=lambda other: root(request) + report_path(name, other),
        alert_link=lambda alert_id: root(request) + alert_path(name, alert_id),
        navigation=fragment(request, "navigation", model=model, tab=tab),
        snapshot=results.of_all_sites,
    )
    return HTMLResponse(html)


def _path_meant(reader: Reader, model: Model) -> str | None:
    """People write ?site=North. And a site's reader who asks for the model means their part."""
    asked = reader.request.query_params.multi_items()
    if len(asked) == 1 and asked[0][0] in model.dimensions.keys() - {"dimension", "group"}:
        return report_path(model.name, Slice(*asked[0]))
    if asked or reader.sees_all_sites(model):
        return None
    first, *others = reader.places(model)
    return f"{report_path(model.name)}/groups" if others else report_path(model.name, first)


@router.get("/models/{name}/groups", dependencies=_strict)
@opened
def groups(reader: Reading, name: str) -> Response:
    results = reader.results(reader.model(name), GLANCE_WINDOWS)
    if results.snapshot is None:
        return _no_results(reader.request, results, "groups")
    dimensions = defaultdict(list)
    scope = replace(Scope.of(results.model, results.snapshot), key=results.places[0])
    for key in filter(scope.is_watched, known_slices(results.snapshot)):
        if reader.may_see(results.model, key):
            dimensions[key.dimension].append(key)
    return render(
        reader.request, "groups", model=results.model, results=results, scope=scope,
        dimensions=dimensions, troubles=scope.badges,
        # The most urgent alert of each group is the one that is left.
        alert_of={key: a for a in reversed(results.snapshot.firing) for key in a.slices},
    )  # fmt: skip


@router.get("/models/{name}/alerts", dependencies=_strict)
@opened
def alerts(reader: Reading, name: str, page: PageNumber = 1) -> Response:
    model = reader.model(name)
    results = reader.results(model, WINDOWS_SHOWN[model.window])
    if results.snapshot is None:
        return _no_results(reader.request, results, "alerts")
    past = incidents(results.snapshot.ended)
    past.sort(key=lambda incident: incident.lead.opened_window, reverse=True)
    return render(
        reader.request, "alerts", model=model, results=results,
        firing=incidents(results.snapshot.firing), paged=Paged(past, page),
        silenced=incidents(results.snapshot.silenced),
    )  # fmt: skip


@router.get("/models/{name}/archive", dependencies=_strict)
@opened
def archive(reader: Reading, name: str, page: PageNumber = 1) -> Response:
    model = reader.model(name)
    paged, results = Paged(list(reader.archive(model).items()), page), reader.results(model, 1)
    return render(reader.request, "archive", model=model, results=results, paged=paged)


@router.get("/models/{name}/archive/{number}", dependencies=_strict)
@opened
def archived(
    reader: Reading, name: str, number: Annotated[int, Path(ge=1, le=_LARGEST_ID)]
) -> Response:
    model = reader.model(name)
    entry = reader.archive(model).get(number)
    with reader.store.reading() as connection:
        html = load_report(connection, model.name, number) if entry else None
    if html is None:
        error = HTTPException(404, f'"{name}" has no report {number} in its archive.')
        raise reader.missing(model, f"the archived report {number}", error)
    bar = fragment(reader.request, "navigation", model=model, tab="archive", archived=entry)
    return HTMLResponse(html.replace(b"<body>", f"<body>{bar}".encode(), 1))


def _no_results(request: Request, results: Results, tab: str, whose: str = "yet") -> Response:
    text = "They will be here when the model's first run succeeds."
    if results.snapshot:
        text = "No recent prediction has that site's name. Ask the team that runs riskwatch."
    return render(
        request, "notice", model=results.model, results=results, tab=tab,
        heading=f"No results {whose}", text=text,
    )  # fmt: skip
