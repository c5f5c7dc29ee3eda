"""The log's lines on who came in, who was refused, and who acknowledged what."""

import logging

from starlette.requests import Request

from monitor.server.logs import facts
from monitor.server.web.access.viewer import viewer_of
from monitor.store.sessions import Person

log = logging.getLogger(__name__)


def record(request: Request, event: str, deed: str, who: str | None = None, **more: object) -> None:
    """The address that was asked for is left out, since someone may have put a token in it."""
    viewer = viewer_of(request)
    who = who or (viewer.person.account if viewer and viewer.person else None)
    client = request.client.host if request.client else None
    log.log(
        logging.WARNING if event.endswith("refused") else logging.INFO,
        "%s, from %s, %s",
        *(who or "Someone", client or "an unknown address", deed),
        extra=facts(event=event, user=who, client=client, **more),
    )


def groups_text(person: Person) -> str:
    """Each is quoted, so that its spaces show, and no character of it can break the line."""
    if not person.groups:
        return "The provider sent no groups."
    return f"The provider sent these groups: {', '.join(map(repr, person.groups))}."
