"""Turning a template into a page, and an error into one."""

import re
from collections.abc import Collection
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from markupsafe import Markup
from starlette.exceptions import HTTPException

from monitor.errors import RiskwatchError, did_you_mean
from monitor.reports.links import alert_path, report_path
from monitor.reports.page import templates
from monitor.server.web.access.viewer import viewer_of
from monitor.text.words import listing

_HEADINGS = {
    401: "You are not signed in",
    403: "That is not open to you",
    404: "There is no such page",
    422: "That address has a mistake",
    503: "The results cannot be read just now",
}
_PLAINLY = {
    HTTPStatus.NOT_FOUND.phrase: "There is nothing at this address.",
    HTTPStatus.METHOD_NOT_ALLOWED.phrase: "This address does not take that kind of request.",
}
_WRONG_BODY = (
    'Send {"note": "...", "name": "..."}, with no other key, as Content-Type: application/json.'
)


def root(request: Request) -> str:
    """Links are relative, so the view also works under a proxy's prefix."""
    return "../" * (request.scope["raw_path"].count(b"/") - 1) or "./"


def fragment(request: Request, template: str, **facts: Any) -> Markup:
    context = {"root": root(request), "tab": template, "model": None} | facts
    context["viewer"] = viewer_of(request)
    config_error = getattr(request.app.state, "config_error", None)
    context["config_error"] = config_error if _sees_everything(request) else None
    paths = {"report_path": report_path, "alert_path": alert_path}
    return Markup(templates().get_template(f"web/{template}.html", globals=paths).render(context))


def render(request: Request, template: str, status: int = 200, **facts: Any) -> Response:
    return HTMLResponse(str(fragment(request, template, **facts)), status)


def add_error_pages(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        detail = _PLAINLY.get(error.detail, error.detail)
        response = problem(request, error.status_code, detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if first["loc"][0] == "body":
            return problem(request, 422, _WRONG_BODY)
        name, limits = first["loc"][-1], first.get("ctx", {})
        if choices := re.findall(r"'(\w[\w ]*)'", limits.get("expected", "")):
            return problem(request, 422, no_such(name, first["input"], choices))
        most = f", up to {limits['le']:,}" if "le" in limits else ""
        least = f", from {limits['ge']} up" if "ge" in limits else ""
        return problem(request, 422, f'"{name}" must be a whole number{least}{most}.')

    @app.exception_handler(RiskwatchError)
    def unavailable(request: Request, error: RiskwatchError) -> Response:
        detail = str(error) if _sees_everything(request) else "The store cannot be used."
        return problem(request, 503, detail)


def problem(request: Request, status: int, detail: str) -> Response:
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": detail}, status)
    return render(
        request,
        "notice",
        status,
        heading=_HEADINGS.get(status, "That cannot be done here"),
        text=detail,
    )


def _sees_everything(request: Request) -> bool:
    """Only then is an operator's error shown, since it may name any model, site or server."""
    viewer = viewer_of(request)
    return viewer is not None and viewer.sees_everything


def no_such(what: str, name: str, known: Collection[str]) -> str:
    """With the nearest, and some of those that there are."""
    by_case = {one.casefold(): one for one in known}
    hint = did_you_mean(by_case.get(name.casefold(), name), known)
    others = f" There {'is' if len(known) == 1 else 'are'}: {listing(list(known), 12)}."
    return f'There is no {what} "{name}".{hint}{others if known else ""}'
