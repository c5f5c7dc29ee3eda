"""The mail server, and the channels that alerts are sent to."""

import re
from datetime import timedelta
from email import headerregistry
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from monitor.config.base import LocalPath, Name, PositiveDuration, Section

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_MAILBOX = rf"({_ATOM}(?:\.{_ATOM})*)@([A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*)"


def parse_address(text: str) -> headerregistry.Address:
    """Reads `ada@example.org` and `Lovelace, Ada <ada@example.org>`."""
    found = re.fullmatch(rf"(){_MAILBOX}", text) or re.fullmatch(rf"([^<>]*)<{_MAILBOX}>", text)
    if not found or not text.isprintable():
        raise ValueError(f"{text!r} is not one email address, with a mailbox in plain ASCII.")
    return headerregistry.Address(found[1].strip(' "'), found[2], found[3])


def _address(text: str) -> str:
    parse_address(text)
    return text


Address = Annotated[str, AfterValidator(_address)]


class EmailSettings(Section):
    """The mail server that alerts and reports are sent through."""

    host: Name
    """The server's name, which its certificate must carry."""
    port: int = Field(default=587, ge=1, le=65535)
    """The server's port. `tls` usually needs 465."""
    security: Literal["starttls", "tls", "none"] = "starttls"
    """How the connection is encrypted. Use `none` only for a local relay."""
    sender: Address
    """The address that messages come from, as `ada@example.org` or `Name <ada@example.org>`."""
    username: str | None = None
    """The account to sign in as, in ASCII. It needs `password`."""
    password: SecretStr | None = None
    """The account's password, in ASCII. It is never sent without encryption."""
    ca_file: LocalPath | None = None
    """A PEM file of the authorities to trust, in place of the system's. From Python 3.13, each must
    have `keyUsage`.
    """
    timeout: PositiveDuration = timedelta(seconds=30)
    """How long each step of the conversation may take."""

    @model_validator(mode="after")
    def _login_is_whole_and_private(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError('give both "username" and "password", or neither.')
        if self.password and self.security == "none":
            raise ValueError('a password is never sent in the clear. Use "starttls" or "tls".')
        if self.password and not f"{self.username}{self.password.get_secret_value()}".isascii():
            raise ValueError('"username" and "password" must be plain ASCII.')
        return self


class Channel(Section):
    """A place that alerts are sent to. Give either `to` or `url`."""

    name: Name
    """The channel's name. Messages that are waiting are stored under it."""
    to: tuple[Address, ...] = ()
    """Email addresses."""
    url: SecretStr | None = None
    """The Apprise URL of a chat or paging service."""
    severities: tuple[Literal["page", "warning"], ...] = ("page", "warning")
    """The kinds of alert that the channel is sent."""
    models: tuple[str, ...] | None = None
    """The models that the channel hears of. Without it, the channel hears of all."""
    sites: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """Send only these sites' own alerts, with nothing about any other site or the whole model."""

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if bool(self.to) == bool(self.url):
            raise ValueError('give either "to" (email addresses) or "url" (an Apprise URL).')
        return self
