"""Each tier of risk: its share of the work, and of the events."""

from typing import NamedTuple

from monitor.reports.scope import Scope
from monitor.results.slices import OVERALL, Slice
from monitor.results.too_few import is_few
from monitor.stats.intervals import Estimate


class TierRow(NamedTuple):
    name: str
    lowest: float | None  # score
    share: float | None  # of the rows
    event_rate: Estimate
    events: int | None
    caught: float | None  # its share of all events


def tier_rows(scope: Scope) -> list[TierRow]:
    """Highest first."""
    model, period = scope.model, scope.headline or scope.newest
    if not (model and model.tiers and period and scope.key == OVERALL):
        return []
    rows = []
    for name in reversed(model.tier_names):
        key, whole = Slice("tier", name), scope.events(period)
        count, events = scope.estimate(period, "predictions", key).value, scope.events(period, key)
        share = None if count is None else count / period.predictions
        caught = events / whole if events is not None and whole and not is_few(events) else None
        rate = scope.estimate(period, "prevalence", key)
        rows.append(TierRow(name, model.tiers.get(name), share, rate, events, caught))
    return rows
