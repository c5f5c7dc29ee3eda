"""The headline period in words, and every metric beside what it must be read against."""

from dataclasses import dataclass

from monitor.alerts.rules import PAGING_RULES
from monitor.reports.curves import treat_all
from monitor.reports.scope import Scope
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS, Metric
from monitor.text import words

_FAMILIES = {
    "Flags": (
        "recall_without_care", "recall", "precision", "specificity", "npv", "accuracy", "f1", "f2",
        "net_benefit",
    ),
    "Timing and burden": (
        "recall_in_horizon", "lead_time_median", "flags_per_100_days", "flags_per_event_caught",
    ),
    "Ranking": ("roc_auc", "average_precision", "horizon_roc_auc"),
    "Calibration": (
        "observed_expected", "calibration_intercept", "calibration_slope", "ece", "brier",
        "scaled_brier",
    ),
    "Care": (
        "intervention_rate", "treated_prevalence", "untreated_prevalence",
        "treated_observed_expected", "untreated_observed_expected", "untreated_calibration_slope",
        "untreated_roc_auc",
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Hundred:
    """Of 100 `whole`, `count` `part`."""

    whole: str
    count: int
    part: str
    rest: str


@dataclass(frozen=True)
class MetricRow:
    metric: Metric
    estimate: Estimate
    reference: Estimate | None
    context: str


def hundreds(scope: Scope) -> list[Hundred]:
    specificity = scope.value("specificity")
    events = scope.outcomes + " to expect without care" * scope.has_care
    flags = words.plural(scope.flag)
    shares = (
        (scope.judged("recall").value, events, "flagged", "missed"),
        (scope.value("precision"), flags, f"followed by {scope.an_outcome}", "not"),
        (
            None if specificity is None else 1 - specificity,
            f"{scope.units} with no {scope.outcome}", "flagged", "left alone",
        ),
    )  # fmt: skip
    found = []
    for share, whole, part, rest in shares:
        if share is not None:
            count = int(f"{100 * share:.0f}")
            found.append(
                Hundred(whole, count, f"{_were(count)} {part}", f"{_were(100 - count)} {rest}")
            )
    return found


def _were(count: int) -> str:
    return "was" if count == 1 else "were"


def metric_rows(scope: Scope) -> dict[str, list[MetricRow]]:
    """By family. A metric that no family names is listed under the last."""
    families: dict[str, list[MetricRow]] = {name: [] for name in (*_FAMILIES, "Population")}
    measured = scope.result.metrics if scope.result else {}
    named = {metric: family for family, metrics in _FAMILIES.items() for metric in metrics}
    context, reference = _contexts(scope), scope.snapshot.reference
    for name in named | METRICS:
        if name in measured and METRICS[name].unit != "count":
            before = scope.estimate(reference, name) if reference else None
            estimate = scope.estimate(scope.headline, name)
            row = MetricRow(METRICS[name], estimate, before, context.get(name, ""))
            families[named.get(name, "Population")].append(row)
    return {family: rows for family, rows in families.items() if rows}


def _contexts(scope: Scope) -> dict[str, str]:
    context = {m.name: f"Ideal is {m.ideal:g}" for m in METRICS.values() if m.ideal is not None}
    context |= {
        "roc_auc": "Guessing gives 0.500",
        "ece": "Ideal is 0",
        "specificity": "Never flagging gives 1",
        "scaled_brier": "Always predicting the prevalence gives 0",
    }
    if scope.floor is not None:
        context[scope.form("recall")] = f"The floor is {words.floor_text(scope.floor)}"
    if scope.has_care:
        distorted = (rule.metric for rule in PAGING_RULES.values())
        context |= dict.fromkeys(distorted, "As observed; care lowers it")
    prevalence, risk = scope.value("prevalence"), scope.threshold_as_risk
    if prevalence is None:
        return context
    context |= {
        "accuracy": f"Never flagging gives {1 - prevalence:.3f}",
        "npv": f"Never flagging gives {1 - prevalence:.3f}",
        "f1": f"Flagging all gives {2 * prevalence / (1 + prevalence):.3f}",
        "f2": f"Flagging all gives {5 * prevalence / (1 + 4 * prevalence):.3f}",
        "average_precision": f"Guessing gives the prevalence, {prevalence:.3f}",
        "brier": f"Always predicting the prevalence gives {prevalence * (1 - prevalence):.4f}",
    }
    if scope.has_many_scores:  # which is of single scores, and the prevalence of stays
        del context["brier"]
    if risk is not None and risk < 1:
        everyone = words.number("net_benefit", treat_all(prevalence, risk), finer=1)
        context["net_benefit"] = f"Treating all gives {everyone}, and treating none 0"
    if scope.labelled_flags is not None:
        flags = words.counted(scope.labelled_flags, scope.flag)
        context["precision"] = f"Of {flags}; flagging at random gives {prevalence:.3f}"
    return context
