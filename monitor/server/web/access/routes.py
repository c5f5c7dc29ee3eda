"""A route answers only those who may see everything, until it is opened to other readers."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from fastapi import HTTPException
from starlette.requests import Request
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Receive, Scope, Send

from monitor.server.web.access import audit
from monitor.server.web.access.viewer import viewer_of
from monitor.server.web.layout import problem

Endpoint = TypeVar("Endpoint", bound=Callable[..., object])

_OPENED: set[object] = set()


def opened(endpoint: Endpoint) -> Endpoint:
    """For a route that reads only through a `Reader`, which keeps to what its viewer may see."""
    _OPENED.add(endpoint)
    return endpoint


def refusal(request: Request, asked: str, told: str) -> HTTPException:
    """Logs what was `asked` for, and gives the error to raise."""
    deed, viewer = f"was refused {asked}.", viewer_of(request)
    if viewer and viewer.person:
        deed += f" {audit.groups_text(viewer.person)}"
    audit.record(request, "access_refused", deed, asked=asked)
    return HTTPException(403, told)


class ClosedUnlessOpened:
    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute]) -> None:
        self._app, self._routes = app, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "http":
            try:
                self._check(request := Request(scope))
            except HTTPException as error:
                answer = problem(request, error.status_code, error.detail)
        await answer(scope, receive, send)

    def _check(self, request: Request) -> None:
        viewer = viewer_of(request)
        if viewer is None or viewer.sees_everything:
            return
        matches = (r for r in self._routes if r.matches(request.scope)[0] == Match.FULL)
        route = next(matches, None)
        if route and getattr(route, "endpoint", None) not in _OPENED:
            told = "This is only for people who may see every model and site."
            raise refusal(request, getattr(route, "path", "a closed route"), told)
