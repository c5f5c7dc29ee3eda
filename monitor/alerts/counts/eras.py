"""The periods of a model's life that are each judged against one reference."""

from dataclasses import dataclass
from datetime import date, datetime

from monitor.alerts.counts.series import CountSeries
from monitor.config.model import Model
from monitor.results.calendar import Calendar
from monitor.results.periods import Window


@dataclass(frozen=True)
class ReferenceEra:
    span: Window | None  # of the reference, if there is one
    reference: CountSeries | None  # None also if no prediction lies in it
    labelled_reference: CountSeries | None  # its windows that have their labels, once all are due
    is_mature: bool  # there is no reference to wait for
    watched_from: date
    watched: CountSeries  # the windows after the reference that have ended
    past: CountSeries  # from the start of the reference to the end of the era, open or not
    ended: date | None  # when a recorded change brought in another reference


def reference_eras(model: Model, series: CountSeries, as_of: datetime) -> list[ReferenceEra]:
    calendar = Calendar.of(model)
    changes = [c.date for c in model.changes if c.reference and c.date <= calendar.today(as_of)]
    found = []
    for start, end in zip([date.min, *changes], [*changes, None], strict=True):
        given = model.reference_on(start)
        span = calendar.whole_windows(given) if given else None
        reference = series.within(span) if span else None
        is_due = span is None or calendar.status(span, as_of) == "mature"
        labelled = reference.mature if reference and is_due else None
        is_mature = is_due and bool(labelled or not reference)
        first, last = max(start, span.end if span else start), end or date.max
        watched = series.within(Window(first, last)).ended
        past = series.within(Window(span.start if span else first, last))
        found.append(
            ReferenceEra(
                span, reference or None, labelled or None, is_mature, first, watched, past, end
            )
        )
    return found
