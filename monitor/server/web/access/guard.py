"""Who is asking. A request gets no further until that is known."""

import base64
import hmac
import os
import secrets
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from monitor.config.access import CALLBACK_PATH, is_loopback
from monitor.config.root import Config
from monitor.config.service import ServiceSettings
from monitor.errors import InputError, RiskwatchError
from monitor.server.web.access import audit
from monitor.server.web.access.sessions import COOKIE, Sessions
from monitor.server.web.access.viewer import Viewer
from monitor.server.web.layout import problem, root

_PROBES = ("/healthz", "/readyz")
_WAYS_IN = ("/auth/sign-in", f"/{CALLBACK_PATH}", "/auth/signed-out")
_FOR_PROGRAMS = ("/api/", "/metrics", "/openapi.json")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # Under "no-referrer", a browser would not tell us that a form came from our own page.
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_OF_THIS_PROCESS = secrets.token_bytes(32)  # stands in for a token where there is none


def check_exposure(config: Config, host: str) -> None:
    service = config.service
    if not (is_loopback(host) or token_of(service) or service.sign_in or service.allow_unprotected):
        raise InputError(
            f"Listening on {host} would show results to anyone who can reach this machine. "
            "Set RISKWATCH_TOKEN, add [service.sign_in], or put allow_unprotected = true in "
            "[service]."
        )


class Guard:
    def __init__(self, app: ASGIApp, config: Config, sessions: Sessions | None) -> None:
        self._app, self._config, self._sessions = app, config, sessions
        self._service, self._token = config.service, token_of(config.service)
        self._for_anyone = (*_PROBES, *(_WAYS_IN if sessions else ()))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        guarded = scope["type"] == "http" and scope["path"] not in self._for_anyone
        refusal = await self._refusal(Request(scope)) if guarded else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    async def _refusal(self, request: Request) -> Response | None:
        found = await self._identify(request)
        if isinstance(found, Response):
            return found
        request.state.viewer = found
        if request.method not in ("GET", "HEAD") and self._is_from_elsewhere(request.headers):
            audit.record(request, "forgery_refused", "was refused a form from another web site.")
            return problem(request, 403, "This was sent from another web site, so it was ignored.")
        return None

    async def _identify(self, request: Request) -> Viewer | Response:
        offered = _offered(request.headers.get("authorization", ""))
        if self._token and hmac.compare_digest(offered, self._token):
            return Viewer.of_everything(self._config, self._token)
        if self._sessions:
            try:
                person = await run_in_threadpool(self._sessions.person, request)
            except RiskwatchError:  # its message names the store, and this may be anyone
                return problem(request, 503, "The store cannot be read.")
            if person:
                return Viewer.signed_in(self._config, person, request.cookies[COOKIE].encode())
        if not (self._token or self._sessions):
            return self._unprotected(request)
        if offered:
            audit.record(request, "token_refused", "gave a wrong token.")
        if self._sessions:
            return self._ask_to_sign_in(request)
        return PlainTextResponse(
            "This needs riskwatch's token. In a browser, reload and give it as the password, "
            'with any user name. From a program, send "Authorization: Bearer TOKEN".\n',
            401,
            {"WWW-Authenticate": 'Basic realm="riskwatch", charset="UTF-8"'},
        )

    def _unprotected(self, request: Request) -> Viewer | Response:
        # That setting lets anyone on the network read. It is no consent to their writing.
        is_public = self._service.allow_unprotected
        if is_public or self._is_our_name(request.headers.get("host", "")):
            return Viewer.of_everything(self._config, _OF_THIS_PROCESS, not is_public)
        return PlainTextResponse(
            "With no token, riskwatch does not answer to this host name. "
            "Use localhost, or set public_url in [service].\n",
            403,
        )

    def _ask_to_sign_in(self, request: Request) -> Response:
        if request.scope["path"].startswith(_FOR_PROGRAMS):
            text = 'Sign in first. From a program, send "Authorization: Bearer TOKEN".\n'
            return PlainTextResponse(text, 401, {"WWW-Authenticate": 'Bearer realm="riskwatch"'})
        if request.method not in ("GET", "HEAD"):
            text = (
                "Your session has ended, so nothing was recorded. Go back to copy what you typed, "
                "then reload that page to sign in."
            )
            return problem(request, 401, text)
        # The provider sends people back to public_url, so the sign-in's cookie must be set there.
        home = self._service.public_url or root(request)
        query = request.scope["query_string"]
        wanted = request.scope["raw_path"][1:] + (b"?" + query if query else b"")
        return RedirectResponse(
            f"{home.rstrip('/')}/auth/sign-in?{urlencode({'then': wanted})}", 303
        )

    def _is_our_name(self, host: str) -> bool:
        """A web site can point its own name at loopback, and so read what is served there."""
        name = _host_name(f"//{host}")
        return "." not in name or bool(_ip(name)) or name == _host_name(self._service.public_url)

    def _is_from_elsewhere(self, headers: Headers) -> bool:
        """A browser says where a request began. A program says nothing, and holds no cookie."""
        if began := headers.get("sec-fetch-site"):  # only sent over HTTPS, and to loopback
            return began != "same-origin"
        ours = (headers.get("host"), urlsplit(self._service.public_url or "").netloc)
        return "origin" in headers and headers["origin"].rpartition("//")[2] not in ours


def token_of(service: ServiceSettings) -> bytes:
    """Empty where there is none. One that was read from a file often ends in a newline."""
    given = service.token.get_secret_value() if service.token else ""
    return os.fsencode(given.strip() or os.environ.get("RISKWATCH_TOKEN", "").strip())


def _offered(authorization: str) -> bytes:
    scheme, _, value = authorization.encode("latin-1").partition(b" ")
    try:
        if scheme.lower() == b"basic":
            return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
    return value.strip() if scheme.lower() == b"bearer" else b""


def _host_name(url: str | None) -> str:
    try:
        return urlsplit(url or "").hostname or ""
    except ValueError:
        return url or ""


def _ip(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
