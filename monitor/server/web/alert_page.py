"""An alert's own page, and the form on it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, HTTPException, Response
from fastapi.responses import RedirectResponse

from monitor.reports.alert_plots import alert_plots
from monitor.reports.links import alert_path
from monitor.reports.scope import WINDOWS_SHOWN
from monitor.reports.timelines import moments
from monitor.server.web import acknowledging
from monitor.server.web.access import audit
from monitor.server.web.access.routes import opened
from monitor.server.web.filters import refuse_unknown_parameters
from monitor.server.web.layout import render, root
from monitor.server.web.reader import Reader, Reading
from monitor.store.alerts import load_history_of

Typed = Annotated[str, Form()]

router = APIRouter(include_in_schema=False, dependencies=[Depends(refuse_unknown_parameters)])


@router.get("/models/{model_name}/alerts/{alert_id}")
@opened
def alert(reader: Reading, model_name: str, alert_id: str) -> Response:
    return _page(reader, model_name, alert_id)


@router.post("/models/{model_name}/alerts/{alert_id}")
@opened
def acknowledge(
    reader: Reading,
    model_name: str,
    alert_id: str,
    form_key: Typed = "",
    note: Typed = "",
    name: Typed = "",
) -> Response:
    """If it cannot be recorded, the form comes back with what was typed."""
    results = reader.latest(reader.model(model_name))
    found = reader.alert(results, alert_id)
    try:
        if not reader.viewer.sent(form_key):
            audit.record(reader.request, "forgery_refused", "was refused a form without its key.")
            raise HTTPException(403, "That page was out of date. Send the form again.")
        acknowledging.acknowledge_as_viewer(reader, results, found, note, name)
    except HTTPException as error:
        return _page(reader, model_name, alert_id, error, note, name)
    return RedirectResponse(
        f"{root(reader.request)}{alert_path(model_name, alert_id)}#acknowledge", 303
    )


def _page(
    reader: Reader,
    model_name: str,
    alert_id: str,
    error: HTTPException | None = None,
    note: str = "",
    name: str = "",
) -> Response:
    model = reader.model(model_name)
    about = {reader.alert(reader.latest(model), alert_id).slice, *reader.places(model)}
    results = reader.results(model, WINDOWS_SHOWN[model.window], about.__contains__)
    found = reader.alert(results, alert_id)
    assert results.snapshot
    with reader.store.reading() as connection:
        own = [e for e in load_history_of(connection, alert_id) if e.event != "acknowledged"]
    # A fault of the whole feed is drawn, for a site's reader, on their own site's figures.
    is_visible = reader.may_see(model, found.slice.home)
    scope = results.scope(found.slice.home if is_visible else results.place_of(found))
    every = results.snapshot.alerts
    return render(
        reader.request, "alert", error.status_code if error else 200,
        model=model, results=results, tab="alerts", alert=found, scope=scope,
        told=results.briefing(found), explained=results.snapshot.status.explanation_of(found),
        related=[a for a in every if a != found and a.incident and a.incident == found.incident],
        history=sorted([*own, *found.acknowledgements], key=lambda event: event.at),
        plots=alert_plots(scope, found), moments=moments(scope),
        alert_link=lambda other: root(reader.request) + alert_path(model.name, other),
        obstacle=acknowledging.obstacle(reader, results, found),
        form={"error": error and error.detail, "note": note, "name": name},
        longest={"note": acknowledging.LONGEST_NOTE, "name": acknowledging.LONGEST_NAME},
    )  # fmt: skip
