"""Messages waiting to be sent. One is written in the same transaction as what it tells of."""

import hashlib
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from datetime import datetime, timedelta
from typing import Literal

import sqlalchemy as sa

from monitor.store.tables import outbox

Condition = sa.ColumnElement[bool]
Kind = Literal["page", "update", "warning", "resolved", "notice", "report"]

_WAITING = outbox.c.sent_at.is_(None) & outbox.c.abandoned_at.is_(None)


@dataclass(frozen=True)
class Message:
    id: str  # the same for the same news, however often it is tried; see `message_id`
    model: str
    kind: Kind
    subject: str
    body: str  # plain text
    channel: str | None = None  # a name in the config; None for email to `recipients`
    recipients: tuple[str, ...] = ()
    mime: bytes | None = None  # the email's content, where it is more than plain text

    @property
    def public_id(self) -> str:
        """What receivers see. The copy for a recipient who was refused at first shares it."""
        return self.id.partition("#")[0]

    @property
    def facts(self) -> dict[str, str]:
        """For a receiver that takes fields of our own."""
        return {"id": self.public_id, "model": self.model, "kind": self.kind}

    @property
    def thread(self) -> str:
        """Shared by a page and its resolution, so that a paging service can close the incident."""
        return _thread(self.id)


@dataclass(frozen=True)
class Waiting:
    id: str
    channel: str | None
    recipients: tuple[str, ...]
    created_at: datetime
    attempts: int
    next_attempt_at: datetime
    last_error: str | None

    @property
    def thread(self) -> str:
        return _thread(self.id)


@dataclass(frozen=True)
class Backlog:
    waiting: int
    oldest_created_at: datetime | None  # of those that are waiting
    abandoned: int  # ever


def message_id(thread: Collection[str], news: Collection[str]) -> str:
    """`thread` names what is talked about, and `news` what is said of it and to whom."""
    return ".".join(
        hashlib.blake2b("\0".join(parts).encode(), digest_size=8).hexdigest()
        for parts in (thread, news)
    )


def _thread(message: str) -> str:
    return message.partition("#")[0].partition(".")[0]


def enqueue(connection: sa.Connection, message: Message, now: datetime) -> None:
    """A message whose id is already there, sent or not, is left as it is."""
    if connection.scalar(sa.select(outbox.c.id).where(outbox.c.id == message.id)) is None:
        # Messages go out in order of this time, so it must rise even if the clock does not.
        newest = connection.scalar(sa.select(sa.func.max(outbox.c.created_at)).where(_WAITING))
        created = max(now, newest + timedelta(microseconds=1)) if newest else now
        row = {**asdict(message), "created_at": created, "next_attempt_at": now, "attempts": 0}
        connection.execute(outbox.insert().values(row))


def load_waiting(connection: sa.Connection, models: Collection[str]) -> list[Waiting]:
    """Oldest first."""
    c = outbox.c
    columns = (c[field.name] for field in fields(Waiting))
    query = sa.select(*columns).where(_WAITING, c.model.in_(models)).order_by(c.created_at, c.id)
    return [
        Waiting(**{**row._asdict(), "recipients": tuple(row.recipients)})
        for row in connection.execute(query)
    ]


def claim(connection: sa.Connection, waiting: Waiting, until: datetime) -> Message | None:
    """None if another process has tried the message since `waiting` was read."""
    c = outbox.c
    update = (
        outbox.update()
        .where(_WAITING, c.id == waiting.id, c.attempts == waiting.attempts)
        .values(attempts=waiting.attempts + 1, next_attempt_at=until)
        .returning(c.id, c.model, c.kind, c.subject, c.body, c.channel, c.mime)
    )
    row = connection.execute(update).first()
    return None if row is None else Message(**row._asdict(), recipients=waiting.recipients)


def mark_sent(connection: sa.Connection, message: str, now: datetime) -> None:
    # The content of a report is large, and the archive keeps it.
    sent = {"sent_at": now, "abandoned_at": None, "last_error": None, "mime": None}
    connection.execute(outbox.update().where(outbox.c.id == message).values(sent))


def mark_failed(
    connection: sa.Connection,
    message: str,
    attempt: int,
    error: str,
    now: datetime,
    retry_at: datetime | None,
) -> None:
    """Without `retry_at` it is abandoned. A later attempt, by another process, is left to stand."""
    fate = {"next_attempt_at": retry_at} if retry_at else {"abandoned_at": now, "mime": None}
    ours = _WAITING & (outbox.c.id == message) & (outbox.c.attempts <= attempt)
    connection.execute(
        outbox.update().where(ours).values(attempts=attempt, last_error=error, **fate)
    )


def abandon_thread(connection: sa.Connection, thread: str, why: str, now: datetime) -> None:
    unsent = _WAITING & outbox.c.id.startswith(f"{thread}.", autoescape=True)
    connection.execute(
        outbox.update().where(unsent).values(abandoned_at=now, last_error=why, mime=None)
    )


def _old(models: Collection[str], before: datetime) -> tuple[Condition, Condition, Condition]:
    """Those sent, those given up that still have their text, and those that nobody is sending."""
    c = outbox.c
    return (
        c.sent_at < before,
        (c.abandoned_at < before) & (c.subject != ""),
        _WAITING & c.model.not_in(models) & (c.next_attempt_at < before),
    )


def has_old(connection: sa.Connection, models: Collection[str], before: datetime) -> bool:
    """Whether `prune` has anything to do."""
    query = sa.select(outbox.c.id).where(sa.or_(*_old(models, before))).limit(1)
    return connection.scalar(query) is not None


def prune(
    connection: sa.Connection, models: Collection[str], before: datetime, now: datetime
) -> None:
    """`models` are those whose messages the caller sends. They wait for as long as they must."""
    sent, abandoned, orphaned = _old(models, before)
    connection.execute(outbox.delete().where(sent))
    # The rows stay, since an alerting rule watches their count rise.
    emptied: dict[str, object] = {"subject": "", "body": "", "recipients": [], "last_error": None}
    connection.execute(outbox.update().where(abandoned).values(emptied))
    given_up = {"abandoned_at": now, "last_error": "No config has its model.", "mime": None}
    connection.execute(outbox.update().where(orphaned).values(given_up))


def backlog(connection: sa.Connection) -> Backlog:
    query = sa.select(
        sa.func.count().filter(_WAITING),
        sa.func.min(outbox.c.created_at).filter(_WAITING),
        sa.func.count(outbox.c.abandoned_at),
    ).where(outbox.c.sent_at.is_(None))
    return Backlog(*connection.execute(query).one())
