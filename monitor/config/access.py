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
    """The OpenID Connect provider that people sign in with."""

    issuer: str
    """The provider's address. It must begin with `https://`, except on loopback."""
    client_id: Name
    """The id that the provider gave riskwatch."""
    client_secret: SecretStr = Field(min_length=1)
    """The secret that the provider gave riskwatch."""
    groups_claim: Name = "groups"
    """The claim that lists a person's groups or roles."""
    user_claim: Name = "email"
    """The claim that `users` is compared with. An address that the provider marks as unverified
    does not count.
    """
    scopes: tuple[Name, ...] = ("email", "profile")
    """What to ask for besides `openid`. Some providers send groups only if you add `groups`."""
    session_length: PositiveDuration = timedelta(hours=8)
    """How long a sign-in lasts. A change to someone's groups takes effect at their next sign-in."""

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
    """Lets some people see some results. Give `groups`, `users` or both."""

    groups: tuple[Name, ...] = ()
    """The groups that the entry is for. Their names must match exactly."""
    users: tuple[Name, ...] = ()
    """The people that the entry is for, in any letter case."""
    models: Names | None = None
    """The models that they may see. Without it, they may see all."""
    sites: Names | None = None
    """The sites that they may see. Without it, they may see all sites and the whole model."""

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
