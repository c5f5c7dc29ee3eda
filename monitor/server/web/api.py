"""The read-only JSON API. Its records are those of `riskwatch export`."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.openapi.utils import get_openapi

from monitor.config.limits import MAX_WINDOWS
from monitor.config.model import Model
from monitor.export import records
from monitor.export.changes import ChangeRecord, change_records
from monitor.export.requirements import RequirementRecord, requirement_records
from monitor.export.stored import Pooling
from monitor.reports.links import report_path
from monitor.resources import version
from monitor.results.alerts import Severity, ShownState
from monitor.results.counts import SCORE_FEATURE
from monitor.results.requirements import RequirementState
from monitor.server.web import schemas
from monitor.server.web.examples import examples
from monitor.server.web.filters import Dimension, Group, Paging, matching, require, require_slice
from monitor.server.web.guard import token_of
from monitor.server.web.layout import render
from monitor.server.web.reader import GLANCE_WINDOWS, Reader, Results
from monitor.stats.metrics import METRICS

Windows = Annotated[
    int | None, Query(ge=1, le=MAX_WINDOWS, description="Only this many of the newest windows.")
]
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The token is missing or wrong."},
    404: {"description": "There is no such model.", "model": schemas.Problem},
    422: {"description": "A parameter is wrong.", "model": schemas.Problem},
    503: {"description": "The store cannot be read.", "model": schemas.Problem},
}


def api_routes(reader: Reader) -> APIRouter:
    @cache
    def description() -> dict[str, Any]:
        described = get_openapi(title="riskwatch", version=version(), routes=router.routes)
        described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return described | {"security": [{"token": []}]}

    def refuse_unknown_filters(request: Request) -> None:
        if route := description()["paths"].get(request.scope["route"].path):
            known = [p["name"] for p in route["get"].get("parameters", ()) if p["in"] == "query"]
            for name in request.query_params:
                require("filter", name, known)
                if len(request.query_params.getlist(name)) > 1:
                    raise HTTPException(422, f'Give "{name}" once.')

    def of_slices(
        model: Model, found: Iterable[records.Record], dimension: str | None, group: str | None
    ) -> list[records.Record]:
        if not (kept := matching(found, dimension=dimension, group=group)):
            require_slice(reader, model, dimension, group)
        return kept

    router = APIRouter(
        responses=_PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
        dependencies=[Depends(refuse_unknown_filters)],
    )

    @router.get("/api/v1/models")
    def list_models() -> list[schemas.ModelRecord]:
        """Each model's verdict, and how fresh it is."""
        return [
            _model_record(reader.results(model, GLANCE_WINDOWS)) for model in reader.config.models
        ]

    @router.get("/api/v1/models/{model}/metrics", response_model=list[records.MetricRecord])
    def list_metrics(
        model: str,
        paging: Paging,
        period: Annotated[
            Pooling,
            Query(description="window (each one), trailing (the headline), reference or year."),
        ] = "window",
        metric: Annotated[str | None, Query(description="Only this one, such as recall.")] = None,
        dimension: Dimension = None,
        group: Group = None,
        windows: Windows = None,
    ) -> Response:
        """Metrics with their intervals, and early estimates. Oldest first."""
        require("metric", metric, METRICS)
        chosen = reader.model(model)
        snapshot = reader.results(chosen, windows if period == "window" else 1).snapshot
        found: Iterable[records.Record] = ()
        if snapshot and period == "window":
            found = records.window_records(snapshot)
        elif snapshot:
            found = records.pool_records(snapshot, period)
        return paging.answer(matching(of_slices(chosen, found, dimension, group), metric=metric))

    @router.get("/api/v1/models/{model}/requirements", response_model=list[RequirementRecord])
    def list_requirements(
        model: str,
        paging: Paging,
        state: Annotated[
            RequirementState | None, Query(description="Only met, not met, or undecided.")
        ] = None,
        dimension: Dimension = None,
        group: Group = None,
    ) -> Response:
        """Whether each requirement is met. The whole model's come first."""
        chosen = reader.model(model)
        snapshot = reader.results(chosen, 1).snapshot
        found = requirement_records(snapshot) if snapshot else ()
        return paging.answer(matching(of_slices(chosen, found, dimension, group), state=state))

    @router.get("/api/v1/models/{model}/drift", response_model=list[records.DriftRecord])
    def list_drift(
        model: str,
        paging: Paging,
        feature: Annotated[str | None, Query(description="Only this one, or (score).")] = None,
        dimension: Dimension = None,
        group: Group = None,
        windows: Windows = None,
    ) -> Response:
        """Drift of the score and of each feature, against the reference."""
        chosen = reader.model(model)
        snapshot = reader.results(chosen, windows).snapshot
        found = records.drift_records(snapshot) if snapshot else ()
        if not (kept := matching(of_slices(chosen, found, dimension, group), feature=feature)):
            inputs = chosen.features
            require("feature", feature, (SCORE_FEATURE, *inputs.numeric, *inputs.categorical))
        return paging.answer(kept)

    @router.get("/api/v1/models/{model}/alerts", response_model=list[records.AlertRecord])
    def list_alerts(
        model: str,
        paging: Paging,
        state: Annotated[ShownState | None, Query(description="Only those in this state.")] = None,
        severity: Annotated[Severity | None, Query(description="Only page, or warning.")] = None,
        dimension: Dimension = None,
        group: Group = None,
    ) -> Response:
        """Alerts, past and present. Those that are firing come first."""
        chosen = reader.model(model)
        snapshot = reader.results(chosen, 1).snapshot
        found = records.alert_records(snapshot) if snapshot else ()
        kept = of_slices(chosen, found, dimension, group)
        return paging.answer(matching(kept, state=state, severity=severity))

    @router.get("/api/v1/models/{model}/changes", response_model=list[ChangeRecord])
    def list_changes(
        model: str, paging: Paging, dimension: Dimension = None, group: Group = None
    ) -> Response:
        """What each recorded change and version did to each metric. Oldest first."""
        chosen = reader.model(model)
        snapshot = reader.results(chosen, 1).snapshot
        found = change_records(snapshot) if snapshot else ()
        return paging.answer(of_slices(chosen, found, dimension, group))

    @router.get("/api/v1/models/{model}/reports", response_model=list[schemas.ReportRecord])
    def list_reports(model: str, paging: Paging) -> Response:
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

    @router.get("/openapi.json", include_in_schema=False)
    def openapi() -> dict[str, Any]:
        return description()

    @router.get("/api", include_in_schema=False)
    def reference(request: Request) -> Response:
        service = reader.config.service
        return render(
            request, "api", paths=description()["paths"],
            examples=examples(reader.results(reader.config.models[0], 1)),
            address=service.public_url or str(request.base_url), has_token=bool(token_of(service)),
        )  # fmt: skip

    return router


def _model_record(results: Results) -> schemas.ModelRecord:
    snapshot, judged = results.snapshot, results.verdict
    firing = snapshot.firing if snapshot else ()
    severities = [alert.severity for alert in firing]
    return schemas.ModelRecord(
        model=results.model.name,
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
