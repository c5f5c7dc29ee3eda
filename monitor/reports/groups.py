"""Which sites and subgroups a report lists."""

from collections import defaultdict
from dataclasses import dataclass

from monitor.reports.scope import Scope
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice

MOST_GROUPS = 150  # keeps the file small


@dataclass(frozen=True)
class Listing:
    period: Period  # the headline, or before there is one the newest window
    keys: list[Slice]  # `overall` first, then in the config's order of dimensions
    withheld: list[Slice]
    left_out: int  # for lack of room


def listing(scope: Scope) -> Listing | None:
    """None where there is nothing to set side by side."""
    windows, period = scope.snapshot.windows, scope.headline or scope.newest
    if period is None or scope.key != OVERALL:
        return None
    # A site that opened since the headline period still gets its row.
    every = dict.fromkeys(key for part in (period, *windows[-2:]) for key in part.slices)
    groups = [key for key in every if key != OVERALL and key not in period.withheld]
    withheld = sorted(period.withheld - {OVERALL})
    if not (groups or withheld):
        return None

    troubled = set(troubles(scope))
    by_dimension: dict[str, list[Slice]] = defaultdict(list)
    for key in groups:
        by_dimension[key.dimension].append(key)
    priority = {}
    for members in by_dimension.values():
        sizes = {key: scope.estimate(period, "predictions", key).value or 0 for key in members}
        for rank, key in enumerate(sorted(members, key=lambda key: -sizes[key])):
            priority[key] = key not in troubled, rank
    kept = set(sorted(groups, key=priority.__getitem__)[:MOST_GROUPS])
    keys = [key for members in by_dimension.values() for key in sorted(members) if key in kept]
    return Listing(period, [OVERALL, *keys], withheld, len(groups) - len(keys))


def troubles(scope: Scope) -> dict[Slice, str]:
    """The worst thing known of each slice that has one: "page", "gap" or "warning"."""
    firing = scope.snapshot.firing
    return (
        {alert.slice: "warning" for alert in firing if alert.lead}
        | {gap.slice: "gap" for gap in scope.snapshot.outlook.standing_gaps}
        | {alert.slice: "page" for alert in firing if alert.severity == "page" and alert.lead}
    )
