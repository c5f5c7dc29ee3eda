"""Whoever made a request, and the models and sites that the config grants them."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from starlette.requests import Request

from monitor.config.root import Config
from monitor.store.sessions import Person


@dataclass(frozen=True)
class Viewer:
    # By model, the sites that they may see. None is the whole model, with all of its sites.
    grants: Mapping[str, tuple[str, ...] | None]
    sees_everything: bool
    # What they proved themselves with. Another web site can make their browser send it, but cannot
    # read it.
    secret: bytes = field(repr=False)
    person: Person | None = None  # None unless they have signed in
    may_acknowledge: bool = True

    @classmethod
    def of_everything(cls, config: Config, secret: bytes, may_acknowledge: bool = True) -> Self:
        names = (model.name for model in config.models)
        return cls(dict.fromkeys(names), True, secret, may_acknowledge=may_acknowledge)

    @classmethod
    def signed_in(cls, config: Config, person: Person, secret: bytes) -> Self:
        """Entries add up. They are read at each request, so a changed config applies at once."""
        entries = [e for e in config.service.access if e.is_for(person.account, person.groups)]
        grants: dict[str, tuple[str, ...] | None] = {}
        for model in config.models:
            granted = [entry.sites for entry in entries if entry.covers(model.name)]
            if None in granted:
                grants[model.name] = None
            elif granted and model.site:
                grants[model.name] = tuple(dict.fromkeys(s for one in granted for s in one or ()))
        sees_everything = any(e.models is None and e.sites is None for e in entries)
        return cls(grants, sees_everything, secret, person)

    @property
    def form_key(self) -> str:
        """Every form carries it, to show that it came from one of our own pages."""
        return hmac.new(self.secret, b"riskwatch form", "sha256").hexdigest()

    def sent(self, form_key: str) -> bool:
        return hmac.compare_digest(form_key.encode(), self.form_key.encode())


def viewer_of(request: Request) -> Viewer | None:
    """None on the few routes that anyone may ask."""
    return getattr(request.state, "viewer", None)
