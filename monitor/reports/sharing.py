"""A model's results with their counts rounded, and their sentences written from those."""

from dataclasses import replace

from monitor.alerts.incidents.headline import with_headline
from monitor.alerts.rules import RULES
from monitor.config.model import Model
from monitor.disclosure.shareable import with_rounded_counts
from monitor.results.assessment import Assessment
from monitor.results.snapshot import Snapshot
from monitor.text.status import in_words


def shareable_snapshot(model: Model, exact: Snapshot) -> Snapshot:
    rounded = with_rounded_counts(model, RULES, exact)
    judged = Assessment(alerts=rounded.alerts, status=rounded.status)
    said = in_words(model, with_headline(judged, rounded.trailing, rounded.year))
    status = replace(said.status, notes=rounded.status.notes)
    return replace(rounded, alerts=said.alerts, status=status)
