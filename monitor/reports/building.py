"""A model's report, from what is in the store."""

from collections.abc import Callable

from monitor.config.model import Model
from monitor.errors import InputError
from monitor.reports.page import render_report
from monitor.reports.scope import WINDOWS_SHOWN
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.store.database import Store
from monitor.store.revisions import load_revisions
from monitor.store.snapshots import load_snapshot


def build_report(
    store: Store,
    model: Model,
    *,
    focus: Slice | None = None,
    shareable: bool = False,
    link: Callable[[Slice], str] | None = None,
    alert_link: Callable[[str], str] | None = None,
    snapshot: Snapshot | None = None,
) -> str:
    """The HTML. Give the `snapshot` where something else, such as an email, must agree with it."""
    with store.reading() as connection:
        snapshot = snapshot or load_snapshot(connection, model.name, WINDOWS_SHOWN[model.window])
        if snapshot is None:
            raise InputError(f'"{model.name}" has no results yet. Run `riskwatch run` first.')
        revised = load_revisions(connection, model.name, snapshot.as_of, focus or OVERALL)
    return render_report(
        model,
        snapshot,
        revised=revised,
        focus=focus,
        shareable=shareable,
        link=link,
        alert_link=alert_link,
    )
