"""Results as text for a terminal."""

from monitor.disclosure.names import identifying_groups
from monitor.results.periods import Period, SliceResult
from monitor.results.slices import OVERALL
from monitor.results.status import MonitorStatus
from monitor.results.too_few import NOT_ENOUGH, has_too_few, published
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS
from monitor.stats.shares import CELLS
from monitor.text.requirements import Table, grid_text, table_text
from monitor.text.terminal import text_table
from monitor.text.words import counted

_BY_GROUP = ("recall", "precision", "roc_auc", "observed_expected")


def figure(estimate: Estimate, digits: int = 3) -> str:
    if estimate.value is None:
        return "undefined"
    value = f"{estimate.value:.{digits}f}"
    if estimate.ci_low is None:
        return value
    return f"{value} ({estimate.ci_low:.{digits}f} to {estimate.ci_high:.{digits}f})"


def overall_table(result: SliceResult) -> str:
    rows = []
    for name, estimate in result.metrics.items():
        metric, value, interval = METRICS[name], "undefined", ""
        note = estimate.reason or ("hours" if metric.unit == "hours" else _context(name, result))
        if estimate.value is not None and metric.unit == "count":
            value = f"{estimate.value:,.0f}"
            if estimate.ci_low is not None:
                interval = f"{estimate.ci_low:,.0f} to {estimate.ci_high:,.0f}"
        elif estimate.value is not None and published(result, name).value is None:
            value, note = "", NOT_ENOUGH
        elif estimate.value is not None:
            value = f"{estimate.value:.3f}"
            if estimate.ci_low is not None:
                interval = f"{estimate.ci_low:.3f} to {estimate.ci_high:.3f}"
        rows.append((metric.title, value.rjust(9), interval, note))
    return text_table(("Metric", "    Value", "95% interval", "Note"), rows, left=4)


def group_table(period: Period) -> str:
    names = [name for name in _BY_GROUP if name in period.slices[OVERALL].metrics]
    # A group of one patient is that patient, and its name may be their id.
    rows, unnamed = [], identifying_groups([period], min_cell=2)
    for key, result in period.slices.items():
        if key in unnamed:
            continue
        figures = [figure(result.metrics[name], 2) for name in names]
        if has_too_few(result):
            figures = [NOT_ENOUGH, *[""] * (len(names) - 1)]
        rows.append((key.in_words(), f"{result.predictions:,}", f"{result.positives:,}", *figures))
    events = "Events seen" if period.slices[OVERALL].is_weighted else "Events"
    table = text_table(("Slice", "Rows", events, *(METRICS[name].title for name in names)), rows)
    left_out = f"\nNot listed: {counted(len(unnamed), 'group')} of one patient.\n"
    return table + left_out if unnamed else table


def requirement_tables(period: Period, status: MonitorStatus) -> str:
    """Of one file: the whole's table, and each group's states."""
    table, unnamed = Table(status.requirements, "file"), identifying_groups([period], min_cell=2)
    parts = table_text(table), grid_text(table, [k for k in period.slices if k not in unnamed])
    return "".join(f"\n{part}" for part in parts if part)


def _context(name: str, result: SliceResult) -> str:
    if not result.labelled or result.positives is None:
        return ""
    if result.is_weighted and name in CELLS:
        return "of the labels there are"
    prevalence = result.rows_of("recall") / (result.rows_of("prevalence") or result.labelled)
    notes = {
        "accuracy": f"never flagging gives {1 - prevalence:.3f}",
        "average_precision": f"guessing gives {prevalence:.3f}",
    }
    # Where a stay has many scores, the Brier score is of the scores and the prevalence of stays.
    brier, gain = (result.metrics.get(n) for n in ("brier", "scaled_brier"))
    if brier and brier.value and gain and gain.value is not None:
        notes["brier"] = (
            f"always predicting the prevalence gives {brier.value / (1 - gain.value):.3f}"
        )
    return notes.get(name, "")
