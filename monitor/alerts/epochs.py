"""The stretches of a model's life that are each judged against one reference."""

from dataclasses import dataclass
from datetime import date, datetime

from monitor.alerts.ledger import Ledger
from monitor.analysis.calendar import Calendar, Window
from monitor.config.model import Model


@dataclass(frozen=True)
class Epoch:
    span: Window | None  # of the reference, if there is one
    reference: Ledger | None  # None also if no prediction lies in it
    labelled_reference: Ledger | None  # once it is due: its windows, less any that are held
    is_mature: bool  # there is no reference to wait for
    watched: Ledger  # the windows after the reference that have ended
    ended: date | None  # when a recorded change brought in another reference


def epochs(model: Model, ledger: Ledger, as_of: datetime) -> list[Epoch]:
    calendar = Calendar.of(model)
    changes = [c.date for c in model.changes if c.reference and c.date <= calendar.today(as_of)]
    found = []
    for start, end in zip([date.min, *changes], [*changes, None], strict=True):
        given = model.reference_on(start)
        span = calendar.whole_windows(given) if given else None
        reference = ledger.within(span) if span else None
        is_due = span is None or calendar.status(span, as_of) == "mature"
        labelled = reference.where(lambda w: w.status == "mature") if reference and is_due else None
        is_mature = is_due and bool(labelled or not reference)
        first, last = max(start, span.end if span else start), end or date.max
        watched = ledger.within(Window(first, last)).where(lambda w: w.status != "open")
        found.append(Epoch(span, reference or None, labelled or None, is_mature, watched, end))
    return found
