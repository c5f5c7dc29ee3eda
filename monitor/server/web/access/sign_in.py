"""The routes by which people sign in and out."""

import hmac
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, FastAPI, Form, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.middleware.sessions import SessionMiddleware

from monitor.config.access import CALLBACK_PATH
from monitor.errors import RiskwatchError
from monitor.server.web.access import audit
from monitor.server.web.access.provider import NotSignedIn, Provider
from monitor.server.web.access.routes import opened, refusal
from monitor.server.web.access.sessions import Sessions
from monitor.server.web.access.viewer import viewer_of
from monitor.server.web.layout import render, root

_TIME_TO_SIGN_IN = 30 * 60  # seconds
_LONGEST_ADDRESS = 1000  # to return to. It is kept in a cookie, which holds about 4,000 bytes


def add_sign_in(app: FastAPI, sessions: Sessions) -> None:
    app.router.routes.extend(_routes(sessions).routes)
    # Authlib keeps a sign-in's state, nonce and PKCE verifier in this cookie until it ends.
    secret = sessions.settings.client_secret.get_secret_value().encode()
    home = urlsplit(sessions.public_url or "")
    app.add_middleware(
        SessionMiddleware,
        secret_key=hmac.new(secret, b"riskwatch sign-in", "sha256").hexdigest(),
        session_cookie="riskwatch_sign_in",
        max_age=_TIME_TO_SIGN_IN,
        path=home.path.rstrip("/") or "/",
        https_only=home.scheme == "https",
    )


def _routes(sessions: Sessions) -> APIRouter:
    router, provider = APIRouter(include_in_schema=False), Provider(sessions.settings)

    @router.get("/auth/sign-in")
    async def sign_in(request: Request, then: str = "") -> Response:
        callback = f"{(sessions.public_url or str(request.base_url)).rstrip('/')}/{CALLBACK_PATH}"
        then = then if len(then) <= _LONGEST_ADDRESS else ""
        try:
            # On a ward's shared computer, the provider may still remember the last person.
            address = await provider.begin(request, callback, then, sessions.was_ended(request))
        except NotSignedIn as error:
            return _not_signed_in(request, error)
        return RedirectResponse(address, 303)

    @router.get(f"/{CALLBACK_PATH}")
    async def callback(request: Request) -> Response:
        try:
            person, then = await provider.finish(request)
            # The address is relative, so it cannot lead to another host.
            response = RedirectResponse(root(request) + then, 303)
            await run_in_threadpool(sessions.start, request, response, person)
        except NotSignedIn as error:
            return _not_signed_in(request, error)
        except RiskwatchError:
            return _not_signed_in(request, NotSignedIn("The store cannot be written.", 503))
        deed = f"signed in. {audit.groups_text(person)}"
        audit.record(request, "signed_in", deed, person.account, groups=person.groups)
        return response

    @router.post("/auth/sign-out")
    @opened
    def sign_out(request: Request, form_key: Annotated[str, Form()] = "") -> Response:
        viewer = viewer_of(request)
        if not (viewer and viewer.sent(form_key)):
            told = "That page was out of date. Use the Sign out button on this one."
            raise refusal(request, "a sign-out without its form's key", told)
        response = RedirectResponse(f"{root(request)}auth/signed-out", 303)
        sessions.end(request, response)
        audit.record(request, "signed_out", "signed out.")
        return response

    @router.get("/auth/signed-out")
    def signed_out(request: Request) -> Response:
        text = (
            "Your hospital account may still be signed in to other services. On a shared computer, "
            "close the browser."
        )
        return render(request, "notice", heading="You have signed out of riskwatch", text=text)

    return router


def _not_signed_in(request: Request, error: NotSignedIn) -> Response:
    audit.record(request, "sign_in_refused", f"could not sign in. {error}", reason=str(error))
    return render(request, "notice", error.status, heading="You are not signed in", text=str(error))
