"""The two steps of a sign-in at an OpenID Connect provider. Authlib checks what comes back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import InvalidIDTokenError, MismatchingIssuerError
from authlib.integrations.starlette_client import OAuth
from starlette.requests import Request

from monitor.config.access import SignIn
from monitor.store.sessions import Person

_TIMEOUT = 15  # seconds
_CLOCK_DIFFERENCE = 60  # seconds that our clock and the provider's may be apart


class NotSignedIn(Exception):
    """Its message says why, and holds no token or secret."""

    def __init__(self, why: str, status: int = 401) -> None:
        super().__init__(why)
        self.status = status


class Provider:
    def __init__(self, settings: SignIn) -> None:
        self._settings = settings
        self._client: Any = OAuth().register(
            "provider",
            server_metadata_url=settings.discovery_url,
            client_id=settings.client_id,
            client_secret=settings.client_secret.get_secret_value(),
            client_kwargs={
                "scope": " ".join(dict.fromkeys(("openid", *settings.scopes))),
                "code_challenge_method": "S256",
                "timeout": _TIMEOUT,
            },
        )

    async def begin(self, request: Request, callback: str, then: str, afresh: bool) -> str:
        """Where to send the browser. With `afresh`, the provider must ask who is there."""
        with _explained():
            prompt = {"prompt": "login"} if afresh else {}
            attempt = await self._client.create_authorization_url(callback, **prompt)
        await self._client.save_authorize_data(request, redirect_uri=callback, then=then, **attempt)
        return str(attempt["url"])

    async def finish(self, request: Request) -> tuple[Person, str]:
        """Who has come back, and the page that they had asked for."""
        state = request.query_params.get("state")
        attempt = await self._client.framework.get_state_data(request.session, state)
        if not attempt:
            raise NotSignedIn("This sign-in was already used, took too long, or began elsewhere.")
        with _explained():
            token = await self._client.authorize_access_token(request, leeway=_CLOCK_DIFFERENCE)
            if "id_token" not in token:
                raise NotSignedIn("The provider sent no ID token.", 502)
            claims = dict(token["userinfo"])
            # The standard lets a provider keep these out of the ID token, and give them on request.
            wanted = {self._settings.user_claim, self._settings.groups_claim}
            if wanted - claims.keys() and "userinfo_endpoint" in self._client.server_metadata:
                claims = dict(await self._client.userinfo(token=token)) | claims
        return self._person(claims), attempt["then"]

    def _person(self, claims: Mapping[str, Any]) -> Person:
        claim = self._settings.user_claim
        account = claims.get(claim)
        if claim == "email" and str(claims.get("email_verified")).lower() == "false":
            account = None  # anyone could have typed it
        groups = claims.get(self._settings.groups_claim)
        # Some providers give a lone group as text, and not as a list of one.
        groups = [groups] if isinstance(groups, str | int) else groups or ()
        # `sub` is marked, so that nobody can match an entry in `users` by choosing theirs.
        known_as = str(account) if account else f"sub:{claims['sub']}"
        return Person(known_as, str(claims.get("name") or ""), tuple(map(str, groups)))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (httpx2.HTTPError, MismatchingIssuerError, ValueError):
        why = "The provider could not be used. `riskwatch check` says why."
        raise NotSignedIn(why, 502) from None
    except InvalidIDTokenError as error:
        raise NotSignedIn(f"The provider's ID token is not valid ({error}).") from None
    except AuthlibBaseError as error:
        # A provider's own description may quote the request, so only its code is kept.
        raise NotSignedIn(f"The provider refused ({error.error!s:.60}).") from None
