"""The one step for clinicians: how to use the model until its team has dealt with a fault."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Self

from monitor.alerts.rules import RULES, grew_from
from monitor.alerts.rules.declaration import PagingRule, Rule, WarningRule
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.slices import Slice
from monitor.text.alerts import place_of
from monitor.text.words import listing, plural, sentences, where

_EVERYWHERE = "overall"
_UNFLAGGED = (
    "Do not take the lack of a flag{where} as a sign of low risk: assess those patients as you "
    "would without the model."
)
_RISKS = {
    "high": "Patients{where} are at higher risk than their scores say, so do not take a score at "
    "face value.",
    "low": "Patients{where} have had fewer {outcomes} than their scores say, so do not take a "
    "score at face value.",
    "either": "Do not quote a score{where} as a patient's chance of the outcome.",
}
_RANKING = "Do not use the scores{where} to decide who is seen first."
_UNSCORED = (
    "Some patients{where} may have no score, so do not take the lack of a flag as a sign of low "
    "risk."
)
_UNCHECKED = (
    "The model cannot be checked{where} for now. Where a score and your own judgement differ, "
    "follow your judgement."
)
_BROKEN_INPUT = (
    "Scores{where} may rest on wrong data. Where a score and your own judgement differ, follow "
    "your judgement."
)
_NO_CHANGE = "This asks no change of clinicians. Tell the model's team of flags that seem wrong."


class Caution(NamedTuple):
    """A rule that is met, and the place in words."""

    rule: Rule
    place: str

    @classmethod
    def of(cls, alert: Alert, key: Slice | None = None) -> Self:
        """Give the `key` for a reader who may be told of that slice only."""
        return cls(grew_from(alert) or RULES[alert.rule], place_of(alert, key))

    @classmethod
    def of_rule(cls, rule: str, key: Slice) -> Self:
        return cls(RULES[rule], where(key))


def meanwhile(model: Model, cautions: Iterable[Caution]) -> str:
    """Each sentence is said once, for all the places that it holds in."""
    places: dict[str, list[str]] = defaultdict(list)
    for rule, place in cautions:
        if sentence := _sentence(rule):
            places[sentence].append(place)
    # Where patients are assessed without the model, these two have nothing to add.
    without = places.get(_UNFLAGGED, ())
    for sentence in (_BROKEN_INPUT, _RANKING):
        places[sentence] = [p for p in places[sentence] if {p, _EVERYWHERE}.isdisjoint(without)]
    said = (
        sentence.format(
            where="" if _EVERYWHERE in at else f" {listing(list(dict.fromkeys(at)), 6, 'or')}",
            outcomes=plural(model.outcome),
        )
        for sentence, at in places.items()
        if at
    )
    return sentences(*said) or _NO_CHANGE


def _sentence(rule: Rule) -> str | None:
    if rule.meanwhile:
        return rule.meanwhile
    if isinstance(rule, PagingRule):
        if rule.use == "ranking":
            return _RANKING
        is_of_misses = rule.use == "flags" and (rule.bad == "high" or rule.remedy == "threshold")
        return _UNFLAGGED if is_of_misses else _RISKS[rule.bad]
    if isinstance(rule, WarningRule) and rule.broken_input:
        return _BROKEN_INPUT
    if isinstance(rule, WarningRule) and rule.is_of_sight and rule.chart == "predictions":
        return _UNSCORED
    return _UNCHECKED if rule.is_of_sight else None
