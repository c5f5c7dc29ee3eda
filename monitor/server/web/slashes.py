"""An address that ends in a slash is sent on to the same address without it."""

from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from monitor.server.web.layout import root


class WithoutTrailingSlash:
    """Starlette's own redirect is absolute, so it loses a proxy's host, scheme and prefix."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("raw_path", b"").decode("latin-1")
        if scope["type"] != "http" or path == "/" or not path.endswith("/"):
            await self._app(scope, receive, send)
            return
        query = scope["query_string"].decode("latin-1")
        address = root(Request(scope)) + path.strip("/") + (f"?{query}" if query else "")
        await RedirectResponse(address)(scope, receive, send)
