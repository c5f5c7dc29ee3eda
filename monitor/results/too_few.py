"""Where cases are too few for a rate to mean anything, people see counts only."""

from monitor.results.periods import SliceResult
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS

NOT_ENOUGH = "not enough data"


class Few(int):
    """A count of 10 or fewer. It says so wherever it is written, and in sums it is its ceiling."""

    def __format__(self, _: str) -> str:
        return f"{int(self)} or fewer"

    def __str__(self) -> str:
        return format(self)


FEW = Few(10)


def is_few(count: object) -> bool:
    return isinstance(count, Few)


def has_too_few(result: SliceResult) -> bool:
    return result.support == "insufficient"


def published(result: SliceResult, metric: str) -> Estimate:
    if METRICS[metric].is_outcome_rate and has_too_few(result):
        return Estimate(None, reason=NOT_ENOUGH)
    return result.metrics.get(metric) or Estimate(None, reason="not measured")
