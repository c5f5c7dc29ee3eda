"""The cookie that stands for a session in the store."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from monitor.config.access import SignIn
from monitor.store import sessions
from monitor.store.database import Store
from monitor.store.sessions import Person

COOKIE = "riskwatch_session"
_SIGNED_OUT = "signed-out"


@dataclass(frozen=True)
class Sessions:
    settings: SignIn
    public_url: str | None
    store: Store

    def person(self, request: Request) -> Person | None:
        if COOKIE not in request.cookies:
            return None
        oldest = datetime.now(UTC) - self.settings.session_length
        with self.store.reading() as connection:
            return sessions.load_session(connection, self._digest(request.cookies[COOKIE]), oldest)

    def start(self, request: Request, response: Response, person: Person) -> None:
        cookie, now = secrets.token_urlsafe(32), datetime.now(UTC)
        with self.store.writing() as connection:
            sessions.forget_sessions(connection, now - self.settings.session_length)
            sessions.end_session(connection, self._digest(request.cookies.get(COOKIE, "")))
            sessions.start_session(connection, self._digest(cookie), person, now)
        response.set_cookie(COOKIE, cookie, **self._attributes(request))

    def end(self, request: Request, response: Response) -> None:
        with self.store.writing() as connection:
            sessions.end_session(connection, self._digest(request.cookies.get(COOKIE, "")))
        response.set_cookie(COOKIE, _SIGNED_OUT, **self._attributes(request))

    def was_ended(self, request: Request) -> bool:
        """Whether the last person in this browser signed out."""
        return request.cookies.get(COOKIE) == _SIGNED_OUT

    def _digest(self, cookie: str) -> str:
        """Every session ends with a new provider, a new client secret, or other claims."""
        given = self.settings
        client = given.issuer, given.client_id, given.client_secret.get_secret_value()
        parts = (*client, given.user_claim, given.groups_claim, cookie)
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def _attributes(self, request: Request) -> dict[str, Any]:
        home = urlsplit(self.public_url or str(request.base_url))
        path = home.path.rstrip("/") or "/"
        return {"path": path, "secure": home.scheme == "https", "httponly": True, "samesite": "lax"}
