"""The report: one HTML file that needs nothing else."""

from collections.abc import Callable, Sequence
from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from monitor.config.model import Model
from monitor.reports.scope import Scope
from monitor.reports.tiles import tiles_of
from monitor.reports.verdict import verdict_on
from monitor.resources import resource_folder
from monitor.results.slices import Slice
from monitor.results.snapshot import Snapshot
from monitor.store.revisions import Revision


def render_report(
    model: Model,
    snapshot: Snapshot,
    *,
    revised: Sequence[Revision] = (),
    advice: Sequence[str] = (),
    focus: Slice | None = None,
    shareable: bool = False,
    link: Callable[[Slice], str] | None = None,
    navigation: Markup | None = None,
) -> str:
    scope = Scope.of(model, snapshot, focus)
    return (
        _templates()
        .get_template("report/model.html")
        .render(
            model=model, verdict=verdict_on(scope), tiles=tiles_of(scope), navigation=navigation
        )
    )


@cache
def _templates() -> Environment:
    return Environment(
        loader=FileSystemLoader(resource_folder("templates")),
        autoescape=True,
        undefined=StrictUndefined,
    )
