"""Filters and paging. A filter that names nothing is refused, and not answered []."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request, Response

from monitor.config.model import Model
from monitor.export import records
from monitor.reports.catalogue import known_slices
from monitor.server.web.layout import no_such
from monitor.server.web.reader import Reader

Dimension = Annotated[str | None, Query(description="Only this one, such as overall or site.")]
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


def require_slice(reader: Reader, model: Model, dimension: str | None, group: str | None) -> None:
    """For a filter that matched nothing. It may still name a group from any time in history."""
    if dimension is None and group is None:
        return
    snapshot = reader.results(model, None).snapshot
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
        end = self.offset + self.limit if self.limit else len(found)
        headers = {"X-Total-Count": str(len(found))}
        if end < len(found):
            query = self.request.url.include_query_params(offset=end).query
            headers["Link"] = f'<?{query}>; rel="next"'
        text = records.to_json(found[self.offset : end])
        return Response(text, media_type="application/json", headers=headers)


Paging = Annotated[_Paging, Depends()]


def matching(found: Iterable[records.Record], **filters: str | None) -> list[records.Record]:
    wanted = {name: value for name, value in filters.items() if value is not None}.items()
    return [record for record in found if wanted <= record.items()]
