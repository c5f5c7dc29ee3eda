"""Which config file last ran each model. Several configs may share one store."""

from datetime import datetime

import sqlalchemy as sa

from monitor.results.fingerprint import fingerprint
from monitor.store.tables import announced

_PREFIX = "home "


def save_home(connection: sa.Connection, model: str, home: str, now: datetime) -> None:
    if model not in models_at(connection, home):
        is_a_home = announced.c.subject.startswith(_PREFIX)
        connection.execute(announced.delete().filter_by(model=model).where(is_a_home))
        row = {"model": model, "subject": _subject(home), "announced_at": now}
        connection.execute(announced.insert().values(row))


def models_at(connection: sa.Connection, home: str) -> set[str]:
    """The models that this config ran last, whether or not it still has them."""
    return set(connection.scalars(sa.select(announced.c.model).filter_by(subject=_subject(home))))


def _subject(home: str) -> str:
    return _PREFIX + fingerprint(home)
