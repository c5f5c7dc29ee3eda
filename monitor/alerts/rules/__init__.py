"""Every rule, declared once. Messages, the report and the checks of the docs read this list."""

from monitor.alerts.rules import (
    blindness,
    inputs,
    limits,
    pocket,
    precision,
    ranking,
    ranks,
    recall,
    relations,
    risk,
    slope,
    workload,
)
from monitor.alerts.rules.declaration import BlindnessRule, PagingRule, Rule, WarningRule
from monitor.alerts.rules.feeds import warnings as feeds
from monitor.config.model import Model
from monitor.errors import InputError, did_you_mean
from monitor.results.alerts import Alert
from monitor.results.periods import SliceResult
from monitor.results.slices import POCKET, Slice

# Causes come before their effects, since the earlier rule leads an incident: a feed that stops
# also lowers the volume, and an empty input also drifts.
_DECLARED: tuple[Rule, ...] = (
    recall.RECALL_LOW,
    *risk.LEVEL_OF_RISK,
    slope.CALIBRATION_SLOPE,
    *ranks.RANK_RATES,
    ranking.ROC_AUC_LOW,
    precision.PRECISION_LOW,
    pocket.POCKET_RULE,
    blindness.RUNS_FAILING,
    blindness.BLIND,
    *feeds.FEED_RULES.values(),
    inputs.MISSING_VALUES,
    inputs.DRIFT,
    relations.JOINT_DRIFT,
    *workload.WORKLOAD,
    *feeds.LABEL_QUALITY,
    limits.METRIC_LIMIT,
)
RULES = {rule.name: rule for rule in _DECLARED}
PAGING_RULES = {rule.name: rule for rule in _DECLARED if isinstance(rule, PagingRule)}
WARNING_RULES = {rule.name: rule for rule in _DECLARED if isinstance(rule, WarningRule)}


def grew_from(alert: Alert) -> Rule | None:
    """The rule of the warning that lasted long enough to become this page, if it is such a page."""
    rule = RULES[alert.rule]
    return RULES[alert.topic] if isinstance(rule, BlindnessRule) and rule.escalates else None


def is_failure(alert: Alert) -> bool:
    """Whether it is a page about the model itself, on labels that are not in doubt."""
    return alert.rule in PAGING_RULES and not alert.is_suspect


def check_rule_names(model: Model) -> None:
    """A slip here would accept or silence nothing, and say nothing."""
    accepted = [one.rule for one in model.accepted]
    for name in (*accepted, *(rule for silence in model.silences for rule in silence.rules or ())):
        if name not in RULES:
            hint = did_you_mean(name, RULES) or f" The rules are: {', '.join(RULES)}."
            raise InputError(f'"{model.name}" accepts or silences an unknown rule, "{name}".{hint}')
    for one in model.accepted:
        if (one.rule == pocket.POCKET_RULE.name) != (one.dimension == POCKET):
            raise InputError(
                f'The rule "pocket" goes with dimension = "{POCKET}", and no other rule does. '
                "`riskwatch accept` prints the entry."
            )
        try:
            _ = Slice(one.dimension, one.group).conditions
        except ValueError as error:
            raise InputError(f'"{model.name}" accepts a pocket, but {error}') from None
    for name in set(accepted) - {*PAGING_RULES, *WARNING_RULES}:
        raise InputError(f'"{name}" cannot be accepted. `riskwatch accept` gives what can be.')


def judged_form(metric: str, result: SliceResult | None) -> str:
    """The form of a metric to quote from a result: the one that its rule, if any, judges."""
    rules = (rule for rule in PAGING_RULES.values() if rule.metric == metric)
    return next((rule.form(result) for rule in rules), metric)
