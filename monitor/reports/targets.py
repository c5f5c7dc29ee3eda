"""Where the figures of the headline period clearly miss their targets, whatever has paged."""

from collections.abc import Iterator
from typing import NamedTuple

from monitor.alerts.detectors.paging_test import TOLERATED_ODDS
from monitor.alerts.rules import PAGING_RULES
from monitor.alerts.rules.slope import TOLERATED_SLOPE
from monitor.reports.scope import Scope
from monitor.results.periods import has_care
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate
from monitor.text import words


class Miss(NamedTuple):
    rule: str
    slice: Slice
    estimate: Estimate

    @property
    def metric(self) -> str:
        return PAGING_RULES[self.rule].metric or ""

    def in_words(self, floor: float | None) -> str:
        place, figure = words.where(self.slice), words.figure(self.metric, self.estimate)
        slope = "moderate" if self.estimate.bounds[0] > 1 else "extreme"
        return {
            "recall": f"Recall {place} is {figure}, under the floor of {floor or 0:.2f}.",
            "observed_expected": f"{PAGING_RULES[self.rule].title} {place}: observed over "
            f"expected is {figure}.",
            "calibration_slope": f"Predicted risks are too {slope} {place}: the calibration slope "
            f"is {figure}, where 1 is ideal.",
        }[self.metric]


def misses(scope: Scope) -> list[Miss]:
    """Those of the report's own slice first."""
    keys = filter(scope.is_watched, scope.headline.slices if scope.headline else ())
    return [m for key in keys if not scope.has_suspect_labels(key) for m in _misses(scope, key)]


def _misses(scope: Scope, key: Slice) -> Iterator[Miss]:
    assert scope.headline
    # Care prevents events, so then the observed figures are not those that the targets are for.
    is_cared_for = has_care(scope.headline.slices[key])
    recall = scope.judged("recall", key)
    can_judge = scope.without_care(key) or not is_cared_for
    if scope.floor and can_judge and recall.bounds[1] < scope.floor:
        yield Miss("recall_low", key, recall)
    ratio = scope.estimate(scope.headline, f"{'untreated_' * is_cared_for}observed_expected", key)
    if ratio.bounds[0] > TOLERATED_ODDS:
        yield Miss("risk_underestimated", key, ratio)
    elif ratio.bounds[1] < 1 / TOLERATED_ODDS:
        yield Miss("risk_overestimated", key, ratio)
    slope = scope.estimate(scope.headline, "calibration_slope", key)
    is_far = not TOLERATED_SLOPE <= (slope.value or 1) <= 1 / TOLERATED_SLOPE
    if is_far and not (is_cared_for or slope.bounds[0] <= 1 <= slope.bounds[1]):
        yield Miss("calibration_slope", key, slope)


def under_the_floor(scope: Scope) -> list[Miss]:
    """The groups that are, and have no page or standing gap of their own to say so. Worst first."""
    snapshot = scope.snapshot
    told = {(alert.rule, alert.slice) for alert in snapshot.firing if alert.lead}
    told |= {(gap.rule, gap.slice) for gap in snapshot.status.standing_gaps}
    found = (m for m in misses(scope) if m.metric == "recall" and (m.rule, m.slice) not in told)
    return sorted((m for m in found if m.slice != scope.key), key=lambda m: m.estimate.bounds[1])
