"""Every listed group, window by window."""

from bisect import bisect
from dataclasses import dataclass
from datetime import date
from math import log
from typing import NamedTuple

from monitor.disclosure.small_slices import WITHHELD
from monitor.reports.groups import Listing
from monitor.reports.scope import Scope
from monitor.reports.trends import trend
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS
from monitor.text import words

_WINDOWS = 24
_AS_OBSERVED = "In every 100, as observed. Care lowers these figures, so none is held to a target."
_SHARE_STEPS = (0.05, 0.10, 0.20)
_RATIO_STEPS = (1.2, 1.5, 2.0)


class Cell(NamedTuple):
    text: str
    style: str  # a shade, w1 to w3 (warm) or c1 to c3 (cool), then "clear" and "est" if they apply


@dataclass(frozen=True)
class HeatMap:
    metric: str
    title: str
    reading: str  # how to read a cell
    starts: list[date]
    rows: dict[Slice, list[Cell]]
    key: list[Cell]


def heat_maps(scope: Scope, groups: Listing) -> list[HeatMap]:
    if len(scope.snapshot.windows) < 2:
        return []
    found = (_heat_map(scope, groups, m) for m in ("recall", "observed_expected", "flag_rate"))
    return [heat for heat in found if heat]


def _heat_map(scope: Scope, groups: Listing, metric: str) -> HeatMap | None:
    windows = scope.snapshot.windows[-_WINDOWS:]
    rows, shown, whole = {}, set(), trend(scope, metric, _WINDOWS)
    for key in groups.keys:
        centre, series = _centre(scope, groups, metric, key), trend(scope, metric, _WINDOWS, key)
        centre = None if whole.is_lowered_by_care else centre
        rows[key] = [
            _cell(metric, p.estimate, centre, p.basis != "observed") for p in series.points
        ]
        shown |= {point.start for point in series.known}
    if not shown:
        return None
    used = sum(window.start <= max(shown) for window in windows)
    return HeatMap(
        metric,
        f"{METRICS[whole.metric].title}{',' * (whole.metric != metric)} by {scope.grain}",
        _AS_OBSERVED if whole.is_lowered_by_care else _reading(scope, metric),
        [window.start for window in windows[:used]],
        {key: cells[:used] for key, cells in rows.items()},
        [] if whole.is_lowered_by_care else _key(metric),
    )


def _centre(scope: Scope, groups: Listing, metric: str, key: Slice) -> float | None:
    if metric == "observed_expected":
        return 1.0
    if metric == "recall" and scope.floor is not None:
        return scope.floor
    return scope.estimate(scope.snapshot.reference or groups.period, metric, key).value


def _reading(scope: Scope, metric: str) -> str:
    if metric == "observed_expected":
        return f"{words.sentence_case(scope.outcomes)} seen over those predicted, against 1."
    against = (
        "the group's own reference" if scope.snapshot.reference else "the group's figure above"
    )
    if metric == "flag_rate":
        return f"Flags for every 100 {scope.units}, against {against}."
    against = against if scope.floor is None else f"the floor of {100 * scope.floor:g}"
    return f"{words.sentence_case(scope.outcomes)} flagged in every 100, against {against}."


def _cell(metric: str, estimate: Estimate, centre: float | None, early: bool) -> Cell:
    value, is_ratio = estimate.value, metric == "observed_expected"
    if value is None:
        return Cell("×" if estimate.reason == WITHHELD else "·", "")
    styles = ["est"] if early else []
    value = round(value, 1 if is_ratio else 2)  # cells that read the same are shaded the same
    if centre is not None:
        if is_ratio:
            depth = bisect([log(step) for step in _RATIO_STEPS], abs(log(max(value, 1e-9))))
        else:
            depth = bisect(_SHARE_STEPS, round(abs(value - centre), 2))
        warm = (value < centre) == (metric == "recall")
        styles += [f"{'w' if warm else 'c'}{depth}"] if depth else []
        low, high = estimate.ci_low, estimate.ci_high
        clear = low is not None and high is not None and not low <= centre <= high
        styles += ["clear"] if clear and (warm or metric != "recall") else []
    return Cell(f"{value:.1f}" if is_ratio else f"{100 * value:.0f}", " ".join(styles))


def _key(metric: str) -> list[Cell]:
    if metric == "observed_expected":
        under, over = ([f"{sign}{step:g}" for step in _RATIO_STEPS] for sign in "÷×")
    else:
        under, over = ([f"{sign}{100 * step:g}" for step in _SHARE_STEPS] for sign in "−+")
    low, high = "wc" if metric == "recall" else "cw"
    return [
        *(Cell(under[depth - 1], f"{low}{depth}") for depth in (3, 2, 1)),
        *(Cell(over[depth - 1], f"{high}{depth}") for depth in (1, 2, 3)),
    ]
