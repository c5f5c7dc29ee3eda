"""Where a stay is scored again and again: each site's warning time, and its burden of alarms."""

from dataclasses import dataclass

from monitor.reports.forests import Column, group_column
from monitor.reports.groups import Listing
from monitor.reports.scope import Scope
from monitor.results.slices import OVERALL, Slice

_METRICS = ("lead_time_median", "flags_per_100_days", "flags_per_event_caught")


@dataclass(frozen=True)
class Burden:
    keys: list[Slice]
    columns: list[Column]


def burden(scope: Scope, groups: Listing | None) -> Burden | None:
    """Of the sites, or of the subgroups where there are no sites."""
    if not (groups and scope.has_many_scores):
        return None
    sites = [key for key in groups.keys if key.dimension == "site"]
    keys = [OVERALL, *sites] if sites else groups.keys
    listed = Listing(groups.period, keys, [], 0)
    columns = [group_column(scope, listed, metric) for metric in _METRICS]
    known = [c for c in columns if any(e.value is not None for e in c.estimates.values())]
    return Burden(keys, known) if known else None
