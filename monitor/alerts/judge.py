"""All rules, applied to a model's results."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime

from monitor.analysis.feeds import QuietFeed
from monitor.config.model import Model
from monitor.results.judgement import Alert, Judgement
from monitor.results.periods import Period
from monitor.results.tally import Yardstick


def metrics_needed(model: Model) -> set[str]:
    return set()


def judge(
    model: Model,
    windows: Sequence[Period],
    yardsticks: Mapping[date, Yardstick],
    quiet_feeds: Sequence[QuietFeed],
    firing: Sequence[Alert],
    as_of: datetime,
    drift_since: date = date.min,
) -> Judgement:
    return Judgement()
