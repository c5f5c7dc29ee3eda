"""Every window's metrics, for the API. Only the windows that a page of them needs are read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import islice

from fastapi import Response

from monitor.config.model import Model
from monitor.export.records import Record, window_records
from monitor.server.web.filters import Paging, choice, require_slice
from monitor.server.web.reader import Reader
from monitor.store.history import WindowFigures
from monitor.store.snapshots import first_of_newest

_SHORT_PAGE = 500  # records. One that is no longer is kept for the next who asks


def window_metrics(
    reader: Reader,
    model: Model,
    paging: Paging,
    metric: str | None,
    dimension: str | None,
    group: str | None,
    windows: int | None,
) -> Response:
    @contextmanager
    def reading() -> Iterator[tuple[Iterator[Record], int]]:
        with reader.window_figures(model, metric, choice(dimension, group)) as figures:
            counts = figures.counts(first_of_newest(figures.connection, model.name, windows))
            total = sum(count for _, count in counts)
            found = _after(figures, counts, paging.offset)
            yield islice(found, min(paging.limit or total, total)), total
        if not total:
            require_slice(reader, model, dimension, group)

    def short_page() -> tuple[list[Record], int]:
        with reading() as (page, total):
            return list(page), total

    if paging.limit and paging.limit <= _SHORT_PAGE:
        asked = "metrics", metric, dimension, group, windows, paging.offset, paging.limit
        return paging.answer_with(*reader.remembered(model, asked, short_page))
    with reading() as (page, total):
        return paging.answer_with(page, total)


def _after(
    figures: WindowFigures, counts: Sequence[tuple[date, int]], skipped: int
) -> Iterator[Record]:
    for start, count in counts:
        if skipped < count:
            yield from islice(window_records(figures.of(start)), skipped, None)
        skipped = max(skipped - count, 0)
