"""Forest plots: a column of intervals for each metric, with a row for each group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from monitor.reports.groups import Listing
from monitor.reports.plot import Axis, metric_axis
from monitor.reports.scope import Scope
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS, Needs
from monitor.text import words


@dataclass(frozen=True)
class Column:
    metric: str
    estimates: Mapping[Slice, Estimate]
    axis: Axis
    line: float | None
    line_name: str
    signed: bool = False
    # On which side of the line a whole interval is marked out.
    marks_below: bool = False
    marks_above: bool = False

    @property
    def title(self) -> str:
        declared = METRICS[self.metric]
        title = declared.title + ", in hours" * (declared.unit == "hours")  # a cell has no room
        return f"Gap in {words.lower_first(title)}" if self.signed else title

    def side(self, key: Slice) -> str:
        """Is "below", "above" or empty."""
        found = self.estimates[key]
        if self.line is None or found.ci_low is None or found.ci_high is None:
            return ""
        if self.marks_below and found.ci_high < self.line:
            return "below"
        return "above" if self.marks_above and found.ci_low > self.line else ""


def group_columns(scope: Scope, groups: Listing) -> list[Column]:
    metrics = ["flag_rate", "mean_score"]
    if scope.result and scope.result.positives is not None:
        calibration = "flag_rate" if scope.score_kind == "rank" else "observed_expected"
        metrics = ["recall", "precision", calibration, "roc_auc"]
    metrics = [m for m in metrics if scope.has_score or Needs.SCORE not in METRICS[m].needs]
    return [group_column(scope, groups, metric) for metric in metrics]


def group_column(scope: Scope, groups: Listing, metric: str) -> Column:
    form = scope.form(metric, groups.period)
    estimates = {key: scope.estimate(groups.period, form, key) for key in groups.keys}
    line, name, below, above = estimates[OVERALL].value, "overall", False, False
    if metric in scope.floors:
        line, name, below = scope.floors[metric], "floor", True
    elif metric == "observed_expected":
        line, name, below, above = 1.0, "ideal", True, True
    return Column(
        form, estimates, column_axis(form, estimates, line), line, name, False, below, above
    )


def column_axis(metric: str, estimates: Mapping[Slice, Estimate], line: float | None) -> Axis:
    reach = [end for e in estimates.values() for end in (e.value, e.ci_low, e.ci_high)]
    known = [value for value in (*reach, line) if value is not None] or [0.0]
    margin = (max(known) - min(known)) * 0.05
    axis = metric_axis(metric, known).trimmed(min(known) - margin, max(known) + margin)
    # A phone has room for two labels that lie well apart.
    ticks = axis.ticks[:1]
    last = [tick for tick in axis.ticks[1:][-1:] if axis.at(tick[0]) - axis.at(ticks[0][0]) >= 50]
    return replace(axis, ticks=[*ticks, *last])
