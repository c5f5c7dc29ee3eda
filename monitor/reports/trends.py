"""A metric over time, as data that the page and the email both draw."""

from dataclasses import dataclass
from datetime import date

from monitor.reports.scope import Scope
from monitor.results.periods import Basis
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS

RECENT = 26  # windows in a small trend


@dataclass(frozen=True)
class Point:
    start: date
    end: date
    estimate: Estimate  # without a value, the line breaks here
    basis: Basis = "observed"

    @property
    def middle(self) -> float:
        return (self.start.toordinal() + self.end.toordinal()) / 2


@dataclass(frozen=True)
class Trend:
    metric: str
    points: tuple[Point, ...]  # one for each window, oldest first
    target: float | None
    target_name: str  # "floor", "ideal" or "reference"
    expected: tuple[Point, ...] = ()  # from scores alone, for windows whose labels are still due
    is_lowered_by_care: bool = False  # windows have no form of it that allows for care

    @property
    def known(self) -> list[Point]:
        return [point for point in self.points if point.estimate.value is not None]

    def runs(self, observed: bool) -> list[list[Point]]:
        """Unbroken stretches of observed values, or of estimates."""
        runs: list[list[Point]] = []
        for point in self.known:
            if (point.basis == "observed") != observed:
                continue
            if not runs or runs[-1][-1].end != point.start:
                runs.append([])
            runs[-1].append(point)
        return runs


def trend(scope: Scope, metric: str, last: int | None = None, key: Slice | None = None) -> Trend:
    """Under care it is of the metric's form that allows for care, if windows have that form."""
    key = key or scope.key
    mature = [window for window in scope.snapshot.windows if window.status == "mature"]
    metric = scope.form(metric, mature[-1]) if mature and scope.has_care else metric
    points, expected, newest = [], [], scope.newest
    for window in scope.snapshot.windows[-(last or 0) :]:
        point = Point(window.start, window.end, scope.estimate(window, metric, key))
        if window.status == "open" and window is not newest:
            # Part of a week is not like a whole one: it has no weekend.
            point = Point(window.start, window.end, Estimate(None, reason="not ended"))
        if window.status != "mature":
            if estimate := scope.early.get((window.start, key, metric, "early_estimate")):
                point = Point(window.start, window.end, estimate, "early_estimate")
            if estimate := scope.early.get((window.start, key, metric, "label_free")):
                expected.append(Point(window.start, window.end, estimate, "label_free"))
        points.append(point)
    if scope.has_care and scope.form(metric) != metric:  # so no target applies to what is drawn
        return Trend(metric, tuple(points), None, "", is_lowered_by_care=True)
    return Trend(metric, tuple(points), *_target(scope, metric, key), tuple(expected))


def _target(scope: Scope, metric: str, key: Slice) -> tuple[float | None, str]:
    # A floor is for the figure that allows for care, which single windows do not have.
    if metric in scope.floors and (metric == "recall" or not scope.has_care):
        return scope.floors[metric], "floor"
    if METRICS[metric].ideal is not None:
        return METRICS[metric].ideal, "ideal"
    return scope.estimate(scope.snapshot.reference, metric, key).value, "reference"
