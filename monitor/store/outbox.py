"""Messages waiting to be sent. One is written in the same transaction as what it tells of."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal

import sqlalchemy as sa

from monitor.store.tables import outbox


@dataclass(frozen=True)
class Message:
    id: str  # the same for the same news, however often it is tried
    model: str
    kind: Literal["page", "warning", "resolved", "notice", "report"]
    subject: str
    body: str  # plain text
    channel: str | None = None  # a name in the config; None for email to `recipients`
    recipients: tuple[str, ...] = ()
    mime: bytes | None = None  # the whole email, where it is more than plain text


def enqueue(connection: sa.Connection, message: Message, now: datetime) -> None:
    """A message whose id is already there, sent or not, is left as it is."""
    if connection.scalar(sa.select(outbox.c.id).where(outbox.c.id == message.id)) is None:
        row = {**asdict(message), "created_at": now, "next_attempt_at": now, "attempts": 0}
        connection.execute(outbox.insert().values(row))
