"""Which sites and subgroups a report lists."""

import re
from collections import defaultdict
from dataclasses import dataclass

from monitor.reports.scope import Scope
from monitor.results.periods import Period
from monitor.results.slices import MISSING_GROUP, OVERALL, Slice

MOST_GROUPS = 150  # keeps the file small
_MOST_BY_NAME = 12  # a longer list is easier to read worst first


@dataclass(frozen=True)
class Listing:
    period: Period  # by default the headline, or before there is one the newest window
    keys: list[Slice]  # `overall` first, then in the config's order of dimensions
    withheld: list[Slice]
    left_out: int  # for lack of room

    @property
    def has_long_names(self) -> bool:
        return any(len(key.group) > 32 or re.search(r"\w{16}", key.group) for key in self.keys)


def listing(scope: Scope, period: Period | None = None, in_full: bool = False) -> Listing | None:
    """None where there is nothing to set side by side."""
    windows, period = scope.snapshot.windows, period or scope.headline or scope.newest
    if period is None or scope.key != OVERALL:
        return None
    # A site that opened since the headline period still gets its row.
    every = dict.fromkeys(key for part in (period, *windows[-2:]) for key in part.slices)
    groups = [
        key
        for key in every
        if key != OVERALL and key not in period.withheld and scope.is_watched(key)
    ]
    withheld = sorted(filter(scope.is_watched, period.withheld - {OVERALL}))
    if not (groups or withheld):
        return None

    troubled = set(scope.badges)
    by_dimension: dict[str, list[Slice]] = defaultdict(list)
    for key in groups:
        by_dimension[key.dimension].append(key)
    priority = {}
    for members in by_dimension.values():
        sizes = {key: scope.estimate(period, "predictions", key).value or 0 for key in members}
        for rank, key in enumerate(sorted(members, key=lambda key: -sizes[key])):
            priority[key] = key not in troubled, rank
    kept = set(sorted(groups, key=priority.__getitem__)[: None if in_full else MOST_GROUPS])
    keys = []
    for members in by_dimension.values():
        members.sort(key=_by_name)
        if len(members) > _MOST_BY_NAME:
            members.sort(key=lambda key: (key not in troubled, *_by_recall(scope, key)))
        keys += [key for key in members if key in kept]
    return Listing(period, [OVERALL, *keys], withheld, len(groups) - len(keys))


def _by_name(key: Slice) -> tuple[bool, list[str]]:
    """Ward 2 before Ward 10, [50-70) before 70+, and the missing last."""
    words = re.findall(r"\d+|[^\W\d]+", key.group.casefold())
    return key.group == MISSING_GROUP, [w.zfill(20) if w.isdecimal() else w for w in words]


def _by_recall(scope: Scope, key: Slice) -> tuple[bool, float]:
    recall = scope.judged("recall", key).value
    return recall is None, recall or 0
