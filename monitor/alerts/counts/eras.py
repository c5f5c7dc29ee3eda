"""The periods of a model's life that are each judged against one reference."""

from dataclasses import dataclass, replace
from datetime import date, datetime

from monitor.alerts.counts.series import CountSeries
from monitor.config.model import Model
from monitor.config.timeline import FirstWeeks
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
    is_first_weeks: bool  # its reference was not given


def paging_eras(eras: list[ReferenceEra]) -> list[ReferenceEra]:
    """The eras whose references can be judged by. Each can raise a standard, and never lower one.

    No one has vouched for the first weeks, so they follow an era of floors and ideals alone.
    """
    if eras[0].is_first_weeks:
        opening = replace(eras[0], span=None, reference=None, labelled_reference=None)
        eras = [replace(opening, is_mature=True, watched_from=date.min), *eras]
    mature = [era for era in eras if era.is_mature]
    return mature[:1] + [era for era in mature[1:] if era.labelled_reference]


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
                span,
                reference or None,
                labelled or None,
                is_mature,
                first,
                watched,
                past,
                end,
                isinstance(given, FirstWeeks),
            )
        )
    return found
