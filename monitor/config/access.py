"""How people sign in to the web view, and what each may see."""

from collections.abc import Collection
from datetime import timedelta
from ipaddress import ip_address
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from monitor.config.base import Name, PositiveDuration, Section

CALLBACK_PATH = "auth/callback"  # from the root of the web view
_DISCOVERY_PATH = "/.well-known/openid-configuration"

# An empty list could be meant as "none" or as "all", so it is refused.
Names = Annotated[tuple[Name, ...], Field(min_length=1)]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class SignIn(Section):
    """An OpenID Connect provider."""

    issuer: str
    client_id: Name
    client_secret: SecretStr = Field(min_length=1)
    groups_claim: Name = "groups"
    user_claim: Name = "email"
    scopes: tuple[Name, ...] = ("email", "profile")  # besides "openid"
    session_length: PositiveDuration = timedelta(hours=8)

    @field_validator("issuer")
    @classmethod
    def _is_private(cls, issuer: str) -> str:
        address = urlsplit(issuer := issuer.strip())
        schemes = ("https", "http") if is_loopback(address.hostname or "") else ("https",)
        if address.scheme not in schemes or not address.hostname:
            raise ValueError("must be an https:// address, since the client secret is sent to it.")
        # Providers' consoles offer both addresses to copy.
        return issuer.removesuffix(_DISCOVERY_PATH)

    @property
    def discovery_url(self) -> str:
        return self.issuer.rstrip("/") + _DISCOVERY_PATH


class Access(Section):
    """Lets some people see some results."""

    groups: tuple[Name, ...] = ()
    users: tuple[Name, ...] = ()
    models: Names | None = None  # None means all
    sites: Names | None = None  # None means all, and the whole model too

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not (self.groups or self.users):
            raise ValueError('say whom it is for, with "groups" or "users".')
        return self

    def is_for(self, account: str, groups: Collection[str]) -> bool:
        is_named = account.lower() in (user.lower() for user in self.users)
        return is_named or any(group in groups for group in self.groups)

    def covers(self, model: str) -> bool:
        return self.models is None or model in self.models
