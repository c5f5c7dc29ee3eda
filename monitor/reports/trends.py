"""A metric over time, as data that the page and the email both draw."""

from dataclasses import dataclass
from datetime import date

from monitor.reports.scope import Scope
from monitor.results.periods import Basis
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS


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


def trend(scope: Scope, metric: str, last: int | None = None) -> Trend:
    early = {
        (e.window_start, e.basis): e.estimate
        for e in scope.snapshot.estimates
        if e.slice == scope.key and e.metric == metric and e.estimate.value is not None
    }
    points = []
    for window in scope.snapshot.windows[-(last or 0) :]:
        point = Point(window.start, window.end, scope.estimate(window, metric))
        if window.status != "mature" and point.estimate.value is None:
            if estimate := early.get((window.start, "early_estimate")):
                point = Point(window.start, window.end, estimate, "early_estimate")
            elif estimate := early.get((window.start, "label_free")):
                point = Point(window.start, window.end, estimate, "label_free")
        points.append(point)
    return Trend(metric, tuple(points), *_target(scope, metric))


def _target(scope: Scope, metric: str) -> tuple[float | None, str]:
    if metric == "recall" and scope.floor is not None:
        return scope.floor, "floor"
    if METRICS[metric].ideal is not None:
        return METRICS[metric].ideal, "ideal"
    return scope.estimate(scope.snapshot.reference, metric).value, "reference"
