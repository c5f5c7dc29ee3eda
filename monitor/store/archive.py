"""Every report that was sent, as it was sent."""

import gzip
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from monitor.store.tables import reports

ON_REQUEST = "on request "  # begins the period of a report that no schedule asked for


@dataclass(frozen=True)
class Entry:
    model: str
    audience: str  # a site, or empty for the whole model
    period: str
    created_at: datetime
    as_of: datetime
    subject: str


def save_report(connection: sa.Connection, entry: Entry, html: str) -> bool:
    """False if this audience already has a report for the period."""
    try:
        with connection.begin_nested():
            row = {**vars(entry), "html": gzip.compress(html.encode())}
            connection.execute(reports.insert().values(row))
    except IntegrityError:
        return False
    return True


def audiences_served(
    connection: sa.Connection, model: str, period: str, due: datetime, now: datetime
) -> set[str]:
    """A report that went after `due` under an earlier schedule counts for the period too."""
    c = reports.c
    since_due = c.created_at.between(due, now) & ~c.period.startswith(ON_REQUEST)
    query = sa.select(c.audience).where(c.model == model, (c.period == period) | since_due)
    return set(connection.scalars(query))


def list_reports(connection: sa.Connection, model: str) -> dict[int, Entry]:
    """By id, newest first."""
    c = reports.c
    columns = (c.id, c.model, c.audience, c.period, c.created_at, c.as_of, c.subject)
    query = sa.select(*columns).where(c.model == model).order_by(c.created_at.desc(), c.id)
    return {number: Entry(*rest) for number, *rest in connection.execute(query)}


def load_report(connection: sa.Connection, model: str, number: int) -> bytes | None:
    c = reports.c
    html = connection.scalar(sa.select(c.html).where(c.model == model, c.id == number))
    return None if html is None else gzip.decompress(html)
