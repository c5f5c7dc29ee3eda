"""Scores that run in shadow, against the one in use."""

from collections import defaultdict
from dataclasses import dataclass

from monitor.reports.scope import Scope
from monitor.results.advice import Comparison
from monitor.results.slices import OVERALL
from monitor.stats.metrics import METRICS

_WITHOUT_A_THRESHOLD = ("roc_auc", "average_precision", "brier", "observed_expected")
_AT_A_THRESHOLD = ("recall", "precision", "flag_rate")
_DECIDING = (("roc_auc", "own_threshold"), ("recall", "equal_volume"))
# A group would not get a threshold of its own, so equal volume within it is not what it would see.
_BY_GROUP = (("roc_auc", "own_threshold"), ("recall", "shared_threshold"))
_CONDITIONS = {
    "own_threshold": "",
    "equal_volume": " with as many flags",
    "shared_threshold": " under one threshold for everyone",
}


@dataclass(frozen=True)
class Challenge:
    name: str
    rows: int
    summary: str
    families: dict[str, list[Comparison]]
    groups: list[tuple[str, Comparison]]  # in other slices, where one is clearly ahead; titled


def challenges(scope: Scope) -> list[Challenge]:
    advice = scope.headline.advice if scope.headline else None
    by_name: dict[str, list[Comparison]] = defaultdict(list)
    for comparison in advice.comparisons if advice else ():
        usable = scope.value(comparison.metric, comparison.slice) is not None
        if usable and comparison.difference.value is not None:
            by_name[comparison.challenger].append(comparison)
    found = (_challenge(scope, name, comparisons) for name, comparisons in by_name.items())
    return [challenge for challenge in found if challenge]


def _challenge(scope: Scope, name: str, comparisons: list[Comparison]) -> Challenge | None:
    own: dict[tuple[str, str], Comparison]
    own = {(c.metric, c.at): c for c in comparisons if c.slice == scope.key}
    is_whole = scope.key == OVERALL
    wanted = {
        "Whatever the threshold": [(metric, "own_threshold") for metric in _WITHOUT_A_THRESHOLD],
        "With as many flags each": [(m, "equal_volume") for m in _AT_A_THRESHOLD[:2] if is_whole],
        "Under one threshold for everyone, with as many flags in all": [_BY_GROUP[1]],
        "Each at its own threshold": [(metric, "own_threshold") for metric in _AT_A_THRESHOLD],
    }
    families = {
        title: rows
        for title, keys in wanted.items()
        if (rows := [own[key] for key in keys if key in own])
    }
    if not families:
        return None
    verdicts = [
        f"{_title(c)} is {c.verdict}."
        for key, c in own.items()
        if key in (_DECIDING if is_whole else _BY_GROUP) and c.verdict
    ]
    clear = [
        c
        for c in comparisons
        if c.slice != scope.key and (c.metric, c.at) in _BY_GROUP
        if c.verdict in ("better", "worse")
    ]
    clear.sort(key=lambda c: c.verdict != "worse")
    both_scored = max(c.rows for c in own.values())
    return Challenge(
        name, both_scored, " ".join(verdicts), families, [(_title(c), c) for c in clear]
    )


def _title(c: Comparison) -> str:
    return METRICS[c.metric].title + _CONDITIONS[c.at]
