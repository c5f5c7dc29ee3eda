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
    of_all: float | None  # its share of all events
    flagged: float | None  # those of its events that were flagged


def tier_rows(scope: Scope) -> list[TierRow]:
    """Highest first."""
    model, period = scope.model, scope.headline or scope.newest
    if not (model and model.tiers and period and scope.key == OVERALL):
        return []
    tiers = ((key, result) for key, result in period.slices.items() if key.dimension == "tier")
    without_care = {key: result.rows_of("recall_without_care") for key, result in tiers}
    rows = []
    for name in reversed(model.tier_names):
        key, whole = Slice("tier", name), scope.events(period)
        count, events = scope.estimate(period, "predictions", key).value, scope.events(period, key)
        share = None if count is None else count / period.predictions
        of_all = events / whole if events is not None and whole and not is_few(events) else None
        rate = scope.estimate(period, "prevalence", key)
        flagged = scope.estimate(period, "true_positives", key).value
        if scope.is_weighted:  # or a low tier, whose labels are sparse, would seem to have few
            events = None if None in (of_all, rate.value) else period.slices[key].rows_of("recall")
            whole = period.slices[OVERALL].rows_of("recall")
            of_all = events / whole if events is not None and whole else None
            flagged = scope.estimate(period, "estimated_true_positives", key).value
        if scope.has_care:  # which goes to the highest tiers, and so hides how risky they are
            rate = scope.estimate(period, "prevalence_without_care", key)
            events = None if None in (of_all, rate.value) else without_care[key]
            of_all = events / sum(without_care.values()) if events else None
            recall = scope.estimate(period, "recall_without_care", key).value
            flagged = None if events is None or recall is None else events * recall
        rows.append(TierRow(name, model.tiers.get(name), share, rate, events, of_all, flagged))
    return rows
