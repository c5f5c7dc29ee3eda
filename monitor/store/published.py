"""The published figures, which the views and snapshots read in place of the exact ones.

What a window hides can change when another window does, and that is no revision of it.
"""

from collections.abc import Mapping

import sqlalchemy as sa

from monitor.disclosure.masks import Mask
from monitor.disclosure.noise import seed_of
from monitor.results.fingerprint import fingerprint
from monitor.store.periods import PeriodKey, current, load_periods, replace_published
from monitor.store.tables import periods, secret


def load_secret(connection: sa.Connection, model: str) -> bytes:
    """With it and the published figures, anyone could work out the hidden ones."""
    return seed_of(connection.execute(sa.select(secret)).scalar_one(), model)


def copy_secret(source: sa.Connection, target: sa.Connection) -> None:
    target.execute(secret.update().values(secret=source.scalar(sa.select(secret))))


def sharing_seed(secret: bytes) -> bytes:
    return seed_of(secret, "shareable")


def save_published(connection: sa.Connection, model: str, masks: Mapping[PeriodKey, Mask]) -> None:
    """Only the periods whose mask has changed are written again."""
    c = periods.c
    query = sa.select(c.id, c.mask, c.kind, c.window_start, c.window_end).where(current(model))
    for period_id, applied, kind, start, end in connection.execute(query).all():
        mask = masks[kind, start, end]
        wanted = "" if mask == Mask() else fingerprint(repr(mask))
        if wanted != applied:
            (exact,) = load_periods(connection, c.id == period_id, curves=True, exact=True)
            replace_published(connection, period_id, exact, mask.applied_to(exact), wanted)
