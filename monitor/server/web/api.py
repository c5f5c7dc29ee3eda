"""The JSON API. Its records are those of `riskwatch export`."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from fastapi.openapi.utils import get_openapi

from monitor.config.limits import MAX_WINDOWS
from monitor.config.model import Model
from monitor.export import records
from monitor.export.changes import ChangeRecord, change_records
from monitor.export.interim import InterimRecord, interim_records
from monitor.export.requirements import RequirementRecord, requirement_records
from monitor.export.stored import Pooling
from monitor.measure.bins import feature_roles
from monitor.reports.links import report_path
from monitor.resources import version
from monitor.results.alerts import Severity, ShownState
from monitor.results.requirements import RequirementState
from monitor.results.slices import OVERALL, Slice
from monitor.server.web import schemas
from monitor.server.web.access.guard import token_of
from monitor.server.web.access.routes import opened
from monitor.server.web.acknowledging import acknowledge_as_viewer
from monitor.server.web.examples import examples
from monitor.server.web.filters import (
    Dimension,
    Group,
    Paging,
    choice,
    matching,
    refuse_unknown_parameters,
    require,
    require_slice,
)
from monitor.server.web.history import window_metrics
from monitor.server.web.layout import render
from monitor.server.web.reader import Reader, Reading, Results
from monitor.stats.metrics import METRICS

Windows = Annotated[
    int | None, Query(ge=1, le=MAX_WINDOWS, description="Only this many of the newest windows.")
]
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The token is missing or wrong."},
    403: {"description": "It is not open to whoever signed in.", "model": schemas.Problem},
    404: {"description": "There is no such model.", "model": schemas.Problem},
    422: {"description": "A parameter is wrong.", "model": schemas.Problem},
    503: {"description": "The store cannot be read.", "model": schemas.Problem},
}


router = APIRouter(
    responses=_PROBLEMS,
    generate_unique_id_function=lambda route: route.name,
    dependencies=[Depends(refuse_unknown_parameters)],
)


@router.get("/api/v1/models")
@opened
def list_models(reader: Reading) -> list[schemas.ModelRecord]:
    """Each model's verdict, and how fresh it is."""
    return [
        record
        for model in reader.models
        for record in reader.remembered(model, "records", partial(_model_records, reader, model))
    ]


@router.get("/api/v1/models/{model}/metrics", response_model=list[records.MetricRecord])
@opened
def list_metrics(
    reader: Reading,
    model: str,
    paging: Paging,
    period: Annotated[
        Pooling,
        Query(description="Each window, or several together. The headline is `trailing`."),
    ] = "window",
    metric: Annotated[str | None, Query(description="Only this metric, such as recall.")] = None,
    dimension: Dimension = None,
    group: Group = None,
    windows: Windows = None,
) -> Response:
    """Metrics with their intervals, and early estimates. Oldest first."""
    require("metric", metric, METRICS)
    chosen = reader.model(model)
    if period == "window":
        return window_metrics(reader, chosen, paging, metric, dimension, group, windows)
    snapshot = reader.results(chosen, 1, choice(dimension, group)).snapshot
    found = records.pool_records(snapshot, period) if snapshot else ()
    return paging.answer(
        matching(_of_slices(reader, chosen, found, dimension, group), metric=metric)
    )


@router.get("/api/v1/models/{model}/interim", response_model=list[InterimRecord])
@opened
def list_interim(
    reader: Reading, model: str, paging: Paging, dimension: Dimension = None, group: Group = None
) -> Response:
    """For a long horizon: figures that count only the events which came within some days."""
    chosen = reader.model(model)
    snapshot = reader.latest(chosen).snapshot
    found = interim_records(snapshot) if snapshot else ()
    return paging.answer(matching(_of_slices(reader, chosen, found, dimension, group)))


@router.get("/api/v1/models/{model}/requirements", response_model=list[RequirementRecord])
@opened
def list_requirements(
    reader: Reading,
    model: str,
    paging: Paging,
    state: Annotated[
        RequirementState | None, Query(description="Only the requirements in this state.")
    ] = None,
    dimension: Dimension = None,
    group: Group = None,
) -> Response:
    """Whether each requirement is met. The whole model's come first."""
    chosen = reader.model(model)
    snapshot = reader.latest(chosen).snapshot
    found = requirement_records(snapshot) if snapshot else ()
    return paging.answer(matching(_of_slices(reader, chosen, found, dimension, group), state=state))


@router.get("/api/v1/models/{model}/drift", response_model=list[records.DriftRecord])
@opened
def list_drift(
    reader: Reading,
    model: str,
    paging: Paging,
    feature: Annotated[str | None, Query(description="Only this input, or (score).")] = None,
    dimension: Dimension = None,
    group: Group = None,
    windows: Windows = None,
) -> Response:
    """Drift of the score and of each input, against the reference."""
    chosen = reader.model(model)
    snapshot = reader.results(chosen, windows, choice(dimension, group)).snapshot
    found = records.drift_records(snapshot) if snapshot else ()
    if not (kept := matching(_of_slices(reader, chosen, found, dimension, group), feature=feature)):
        require("feature", feature, feature_roles(chosen))
    return paging.answer(kept)


@router.get("/api/v1/models/{model}/alerts", response_model=list[records.AlertRecord])
@opened
def list_alerts(
    reader: Reading,
    model: str,
    paging: Paging,
    state: Annotated[ShownState | None, Query(description="Only those in this state.")] = None,
    severity: Annotated[
        Severity | None, Query(description="Only the alerts of this severity.")
    ] = None,
    dimension: Dimension = None,
    group: Group = None,
) -> Response:
    """Alerts, past and present. Those that are firing come first."""
    chosen = reader.model(model)
    snapshot = reader.latest(chosen).snapshot
    found = records.alert_records(snapshot) if snapshot else ()
    kept = _of_slices(reader, chosen, found, dimension, group)
    return paging.answer(matching(kept, state=state, severity=severity))


@router.get("/api/v1/models/{model}/changes", response_model=list[ChangeRecord])
@opened
def list_changes(
    reader: Reading, model: str, paging: Paging, dimension: Dimension = None, group: Group = None
) -> Response:
    """What each recorded change and version did to each metric. Oldest first."""
    chosen = reader.model(model)
    snapshot = reader.latest(chosen).snapshot
    found = change_records(snapshot) if snapshot else ()
    return paging.answer(_of_slices(reader, chosen, found, dimension, group))


@router.get("/api/v1/models/{model}/reports", response_model=list[schemas.ReportRecord])
@opened
def list_reports(reader: Reading, model: str, paging: Paging) -> Response:
    """The archive of emailed reports. Newest first."""
    found = (
        schemas.ReportRecord(
            id=number,
            site=entry.audience or None,
            path=f"{report_path(model)}/archive/{number}",
            **vars(entry),
        )
        for number, entry in reader.archive(reader.model(model)).items()
    )
    return paging.answer([record.model_dump(mode="json") for record in found])


@router.post(
    "/api/v1/models/{model}/alerts/{alert_id}/acknowledgements",
    status_code=201,
    responses={200: {"description": "It repeats one that is on record, so nothing was added."}},
)
@opened
def acknowledge(
    reader: Reading, model: str, alert_id: str, sent: schemas.Acknowledgement, response: Response
) -> records.AlertRecord:
    """Acknowledge an alert's incident. Gives the alert, with its acknowledgements."""
    chosen = reader.model(model)
    results = reader.latest(chosen)
    alert = reader.alert(results, alert_id)
    if not acknowledge_as_viewer(reader, results, alert, sent.note or "", sent.name or "").is_new:
        response.status_code = 200
    snapshot = reader.latest(chosen).snapshot
    assert snapshot
    (record,) = matching(records.alert_records(snapshot), id=alert_id)
    return records.AlertRecord(**record)


@router.get("/openapi.json", include_in_schema=False)
def openapi() -> dict[str, Any]:
    return _description()


@cache
def _description() -> dict[str, Any]:
    described = get_openapi(title="riskwatch", version=version(), routes=router.routes)
    described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return described | {"security": [{"token": []}]}


@router.get("/api", include_in_schema=False)
def reference(reader: Reading) -> Response:
    service, request = reader.config.service, reader.request
    return render(
        request, "api", paths=_description()["paths"], examples=examples(reader),
        address=service.public_url or str(request.base_url),
        has_token=bool(token_of(service) or service.sign_in),
    )  # fmt: skip


def _of_slices(
    reader: Reader,
    model: Model,
    found: Iterable[records.Record],
    dimension: str | None,
    group: str | None,
) -> list[records.Record]:
    if not (kept := matching(found, dimension=dimension, group=group)):
        require_slice(reader, model, dimension, group)
    return kept


def _model_records(reader: Reader, model: Model) -> list[schemas.ModelRecord]:
    results = reader.latest(model)
    return [_model_record(results, place) for place in results.places]


def _model_record(results: Results, place: Slice) -> schemas.ModelRecord:
    snapshot, judged = results.snapshot, results.verdicts[place]
    severities = [alert.severity for alert in results.firing_at(place)]
    return schemas.ModelRecord(
        model=results.model.name,
        site=None if place == OVERALL else place.group,
        verdict=judged.state,
        summary=judged.sentence,
        cannot_tell=judged.blindness or None,
        as_of=snapshot.as_of if snapshot else None,
        stale=results.is_stale,
        failed_runs=results.runs.failures,
        last_error=results.runs.error,
        pages_firing=severities.count("page"),
        warnings_firing=severities.count("warning"),
    )
