"""The first page's summary of a model, or of one of the viewer's sites."""

from dataclasses import dataclass

from markupsafe import Markup

from monitor.config.model import Model
from monitor.reports.catalogue import known_slices
from monitor.reports.tiles import tiles_of
from monitor.results.alerts import incidents
from monitor.results.slices import Slice
from monitor.server.web.layout import fragment
from monitor.server.web.reader import GLANCE_WINDOWS, Reader, Results


@dataclass(frozen=True)
class Glance:
    model: str
    place: Slice
    html: Markup
    pages: bool
    is_blind: bool
    needs_attention: bool
    is_elsewhere: bool  # the model has results, and none of them is of this site

    @property
    def urgency(self) -> tuple[bool, ...]:
        return self.pages, self.is_blind, self.needs_attention


def glances_at(reader: Reader, model: Model) -> list[Glance]:
    def afresh() -> list[Glance]:
        results = reader.results(model, GLANCE_WINDOWS, reader.places(model).__contains__)
        return [_glance(reader, results, place) for place in results.places]

    return reader.remembered(model, "glances", afresh)


def _glance(reader: Reader, results: Results, place: Slice) -> Glance:
    snapshot, verdict = results.snapshot, results.verdicts[place]
    scope = snapshot and results.scope(place)
    firing = incidents(results.firing_at(place))
    html = fragment(
        reader.request, "glance", model=results.model, place=place, verdict=verdict, scope=scope,
        firing=firing, tiles=scope and tiles_of(scope), requirements=results.requirements,
    )  # fmt: skip
    return Glance(
        results.model.name,
        place,
        html,
        pages=any(incident.pages for incident in firing),
        is_blind=bool(verdict.blindness),
        needs_attention=verdict.state == "needs attention",
        is_elsewhere=snapshot is not None and place not in known_slices(snapshot),
    )
