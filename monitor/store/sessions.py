"""Who is signed in. Sessions are kept here, so that signing out really ends one."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from monitor.store.tables import sessions


@dataclass(frozen=True)
class Person:
    """As the sign-in provider described them."""

    account: str  # what `users` in the config is compared with, such as an email address
    name: str  # may be empty
    groups: tuple[str, ...]

    @property
    def signature(self) -> str:
        """Two people can share a name, and some providers let people choose theirs."""
        is_named = self.name not in ("", self.account)
        return f"{self.name} ({self.account})" if is_named else self.account


def start_session(connection: sa.Connection, digest: str, person: Person, now: datetime) -> None:
    connection.execute(
        sessions.insert().values(
            digest=digest,
            account=person.account,
            name=person.name,
            group_names=person.groups,
            started_at=now,
        )
    )


def load_session(connection: sa.Connection, digest: str, started_after: datetime) -> Person | None:
    query = sa.select(sessions).filter_by(digest=digest)
    row = connection.execute(query.where(sessions.c.started_at > started_after)).first()
    return Person(row.account, row.name, tuple(row.group_names)) if row else None


def end_session(connection: sa.Connection, digest: str) -> None:
    connection.execute(sessions.delete().filter_by(digest=digest))


def forget_sessions(connection: sa.Connection, started_before: datetime) -> None:
    connection.execute(sessions.delete().where(sessions.c.started_at <= started_before))
