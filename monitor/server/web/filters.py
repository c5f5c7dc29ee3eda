"""Filters and paging. A filter that names nothing is refused, and not answered []."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated

from fastapi import Depends, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse

from monitor.config.model import Model
from monitor.export import records
from monitor.reports.catalogue import known_slices
from monitor.server.web.layout import no_such
from monitor.server.web.reader import Choice, Reader

_CHUNK = 2**18  # bytes

Dimension = Annotated[
    str | None, Query(description="Only this dimension, such as overall or site.")
]
Group = Annotated[str | None, Query(description="Only this group.")]


def require(what: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        raise HTTPException(422, no_such(what, name, known))


def refuse_unknown_parameters(request: Request) -> None:
    """One that was ignored would show the whole model to someone who asked for a part of it."""
    dependant = request.scope["route"].dependant
    known = [p.alias for part in (dependant, *dependant.dependencies) for p in part.query_params]
    for name in request.query_params:
        require("filter", name, known)
        if len(request.query_params.getlist(name)) > 1:
            raise HTTPException(422, f'Give "{name}" once.')


def choice(dimension: str | None, group: str | None) -> Choice | None:
    if dimension is None and group is None:
        return None
    return lambda key: dimension in (None, key.dimension) and group in (None, key.group)


def require_slice(reader: Reader, model: Model, dimension: str | None, group: str | None) -> None:
    """For a filter that matched nothing. It may still name a group from any time in history."""
    if dimension is None and group is None:
        return
    snapshot = reader.results(model, None, choice(dimension, group)).snapshot
    keys = [*reader.places(model), *(known_slices(snapshot) if snapshot else ())]
    keys = [key for key in keys if reader.may_see(model, key)]
    dimensions = [key.dimension for key in keys]
    dimensions += model.shown_dimensions if reader.sees_all_sites(model) else ()
    try:
        require("dimension", dimension, dict.fromkeys(dimensions))
        if snapshot:
            groups = dict.fromkeys(key.group for key in keys if dimension in (None, key.dimension))
            require(dimension or "group", group, groups)
    except HTTPException as error:
        raise reader.missing(model, " ".join(filter(None, (dimension, group))), error) from None


@dataclass(frozen=True)
class _Paging:
    request: Request
    limit: Annotated[int | None, Query(ge=1, description="At most this many records.")] = None
    offset: Annotated[int, Query(ge=0, description="After skipping this many.")] = 0

    def answer(self, found: Sequence[records.Record]) -> Response:
        return self.answer_with(found[self.offset :][: self.limit], len(found))

    def answer_with(self, page: Iterable[records.Record], total: int) -> Response:
        """A long answer waits in a file, so a slow client holds neither memory nor the store."""
        body = SpooledTemporaryFile(_CHUNK)  # noqa: SIM115 (closed when it has been sent)
        for line in records.json_lines(page):
            body.write(line.encode())
        headers = {"X-Total-Count": str(total), "Content-Length": str(body.tell())}
        if self.limit and (end := self.offset + self.limit) < total:
            query = self.request.url.include_query_params(offset=end).query
            headers["Link"] = f'<?{query}>; rel="next"'
        return StreamingResponse(_chunks(body), media_type="application/json", headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(_CHUNK), b"")


Paging = Annotated[_Paging, Depends()]


def matching(found: Iterable[records.Record], **filters: str | None) -> list[records.Record]:
    wanted = {name: value for name, value in filters.items() if value is not None}.items()
    return [record for record in found if wanted <= record.items()]
