"""The pages."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from monitor.config.model import Model
from monitor.reports.building import build_report
from monitor.reports.catalogue import known_slices
from monitor.reports.links import alert_path, report_path
from monitor.reports.scope import WINDOWS_SHOWN, Scope
from monitor.results.alerts import incidents
from monitor.results.slices import OVERALL, Slice
from monitor.server.web.access.routes import opened
from monitor.server.web.filters import refuse_unknown_parameters
from monitor.server.web.glances import glances_at
from monitor.server.web.layout import fragment, no_such, render, root
from monitor.server.web.reader import GLANCE_WINDOWS, Reader, Reading, Results
from monitor.store.archive import load_report

PAGE_SIZE = 50
_LARGEST_ID = 2**31 - 1

PageNumber = Annotated[int, Query(ge=1)]
Item = TypeVar("Item")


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
    glances = [glance for model in reader.models for glance in glances_at(reader, model)]
    # An entry that names a site and no model also grants models that never ran there.
    glances = [glance for glance in glances if not glance.is_elsewhere] or glances
    if len(glances) == 1 and (only := glances[0]).place != OVERALL:
        path = report_path(only.model, only.place)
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
    if key != OVERALL and dimension not in model.dimensions:
        raise HTTPException(404, no_such("dimension", dimension, model.dimensions))
    html = reader.remembered(model, ("report", key), lambda: _report(reader, model, key))
    if html is None:
        results = reader.latest(model)
        return _no_results(
            request, results, "report", f"for {group}" if results.snapshot else "yet"
        )
    tab = "report" if key in reader.places(model) else "groups"
    return _under(fragment(request, "navigation", model=model, tab=tab), html)


def _report(reader: Reader, model: Model, key: Slice) -> bytes | None:
    """None before the first run, and for a site that is granted and has never been seen."""
    only = None if key == OVERALL else key.__eq__
    results, home = (
        reader.results(model, WINDOWS_SHOWN[model.window], only, curves=True),
        root(reader.request),
    )
    if results.snapshot is None:
        return None
    if key not in (known := known_slices(results.snapshot)):
        if key in results.places:
            return None
        groups = [one.group for one in known if one.dimension == key.dimension]
        raise HTTPException(404, no_such(key.dimension, key.group, groups))
    return build_report(
        reader.store,
        model,
        focus=None if key == OVERALL else key,
        link=lambda other: home + report_path(model.name, other),
        alert_link=lambda alert_id: home + alert_path(model.name, alert_id),
        snapshot=results.of_all_sites,
    ).encode()


def _under(navigation: str, report: bytes) -> Response:
    return HTMLResponse(report.replace(b"<body>", f"<body>{navigation}".encode(), 1))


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
    results = reader.latest(model)
    if results.snapshot is not None:  # an alert's lead counts its group's patients
        about = {alert.slice for alert in results.snapshot.alerts}
        results = reader.results(model, WINDOWS_SHOWN[model.window], about.__contains__)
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
    paged, results = Paged(list(reader.archive(model).items()), page), reader.latest(model)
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
    return _under(bar, html)


def _no_results(request: Request, results: Results, tab: str, whose: str = "yet") -> Response:
    text = "They will be here when the model's first run succeeds."
    if results.snapshot:
        text = "No recent prediction has that site's name. Ask the team that runs riskwatch."
    return render(
        request, "notice", model=results.model, results=results, tab=tab,
        heading=f"No results {whose}", text=text,
    )  # fmt: skip
