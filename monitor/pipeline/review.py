"""A review of several models, in each of its forms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from itertools import pairwise

from monitor.config.model import Model
from monitor.decisions.selection import Selection
from monitor.errors import InputError, RiskwatchError
from monitor.export.records import Record, period_records
from monitor.pipeline.stretches import review_model
from monitor.pipeline.workers import on_one_thread
from monitor.reports.review.page import render_review, shareable_review
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Window
from monitor.results.review import ModelReview
from monitor.store.database import Store
from monitor.store.runs import times_of_success
from monitor.text.review import review_notes

_BLIND_AFTER = 7 * DAY  # whole days with no run. A weekly run leaves six


@dataclass(frozen=True)
class Review:
    models: Sequence[ModelReview]
    errors: Mapping[str, RiskwatchError]  # by model
    shareable: bool

    @property
    def html(self) -> str:
        return render_review(self.models, self.shareable)

    @property
    def records(self) -> list[Record]:
        """Exact, like those of `export`, unless the review is shareable."""
        periods = {one.model.name: one.chosen.exact or one.chosen.period for one in self.models}
        return [r for name, period in periods.items() for r in period_records(name, period)]

    @property
    def notes(self) -> dict[str, list[str]]:
        return {one.model.name: review_notes(one) for one in self.models}


def make_review(
    models: Sequence[Model],
    store: Store,
    start: date | str,
    end: date | str,
    now: datetime,
    shareable: bool,
    compared: bool = True,
) -> Review:
    """A model whose source cannot be read stays in it. Only the page needs it `compared`."""
    dates = Selection(start, end).dates
    if not 1900 <= dates.start.year <= dates.end.year < 2200:
        raise InputError("Give a start and an end between the years 1900 and 2199.")
    found = [on_one_thread(partial(review_model, m, store, dates, now, compared)) for m in models]
    found = [replace(one, unwatched=_unwatched(one.model, store, dates, now)) for one in found]
    errors = {one.model.name: one.error for one in found if one.error}
    return Review(
        [shareable_review(one) for one in found] if shareable else found, errors, shareable
    )


def _unwatched(model: Model, store: Store, dates: Window, now: datetime) -> tuple[Window, ...]:
    """The long stretches with no run: before the first, between two, or since the last."""
    calendar = Calendar.of(model)
    with store.reading() as connection:
        days = [calendar.today(moment) for moment in times_of_success(connection, model.name)]
    gaps = (Window(a + DAY, b) for a, b in pairwise([date.min, *days, calendar.today(now)]))
    long = (gap for gap in gaps if gap.end - gap.start >= _BLIND_AFTER and gap.overlaps(dates))
    return tuple(Window(max(gap.start, dates.start), min(gap.end, dates.end)) for gap in long)
