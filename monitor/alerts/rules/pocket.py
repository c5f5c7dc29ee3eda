"""The page for a pocket: patients whom the model has come to fail, in no group that is configured.

Its search is in `alerts/pockets`, since it has no fixed slices to keep a CUSUM for.
"""

from monitor.alerts.rules import page_words
from monitor.alerts.rules.declaration import PageWords, PagingRule, Requires, harm_of
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.figures import Harm
from monitor.results.pockets import Pocket
from monitor.results.slices import OVERALL
from monitor.results.status import StandingGap
from monitor.text.words import percent, plural, sentences, where

_STATES = {"more": "underestimated", "fewer": "overestimated"}


def share_of(model: Model, pocket: Pocket) -> str:
    place = "" if pocket.among == OVERALL else f" {where(pocket.among)}"
    return f"{percent(pocket.share)} of {plural(model.unit)}{place}"


def size_and_ratio(model: Model, pocket: Pocket, usual: str = "", interval: bool = True) -> str:
    """As in "8% of stays, with 2.6 times the predicted readmissions"."""
    size, (low, high) = share_of(model, pocket), pocket.ratio.bounds
    if pocket.ratio.value is None:
        return size
    outcomes = plural(model.outcome)
    if not usual:
        usual = f"predicted {outcomes}"
        marks = "their scores" if model.has_score else "the same share of flags"
        usual = usual if model.predicts_risk else f"{outcomes} that {marks} used to have"
    ratio = pocket.ratio.value
    bounds = f" (95% interval {times(low, ratio)} to {times(high, ratio)})" * interval
    return f"{size}, with {times(ratio)} times the {usual}{bounds}"


def times(ratio: float, like: float | None = None) -> str:
    return f"{ratio:.2f}" if (like or ratio) < 2 else f"{ratio:.1f}"


def caught(model: Model, pocket: Pocket) -> str | None:
    if pocket.recall is None:
        return None
    before = pocket.recall_before
    against = "" if before is None else f", against {100 * before:.0f} in the reference"
    flagged = f"{100 * pocket.recall:.0f} of every 100 of their {plural(model.outcome)}"
    return f"The model flagged {flagged}{against}."


def _finding(model: Model, alert: Alert, harm: Harm) -> str:
    pocket = harm.pocket
    if pocket is None:  # on one slice's own page
        return f"{page_words.opening(alert, harm, 'The model', 'failing')}."
    if pocket.way == "ranking":
        opening = page_words.opening(alert, harm, "The ranking", "poor")
        return sentences(
            f"{opening}: among them, a higher score says little of who will have the outcome.",
            f"They are {share_of(model, pocket)}.",
            caught(model, pocket),
        )
    opening = page_words.opening(alert, harm, "Risk", _STATES[pocket.way])
    levels = [f"was {times(pocket.before)} for them in the reference"] if pocket.before else []
    levels += [f"is {times(pocket.others)} for everyone else"] if pocket.others else []
    is_more, has_cause = pocket.way == "more", bool(harm.moved_inputs)
    return sentences(
        f"{opening}: {size_and_ratio(model, pocket)}.",
        f"That ratio {', and '.join(levels)}." if levels and pocket.ratio.value else None,
        "It is worse than when it was accepted." if harm.standard == "accepted level" else None,
        caught(model, pocket) if is_more else None,
        page_words.toll(model, harm, pocket.way, "than at the reference's ratio"),
        None
        if is_more or has_cause
        else "Care that prevents them can explain this, as can missing labels.",
    )


def _toll(model: Model, alert: Alert) -> str | None:
    if (pocket := harm_of(alert).pocket) is None:
        return None
    if pocket.way == "ranking":
        size = f"They are {share_of(model, pocket)}."
        return sentences(size, caught(model, pocket))
    return f"They are {size_and_ratio(model, pocket, interval=False)}."


def _gap(model: Model, gap: StandingGap) -> tuple[str, str]:
    return (
        f"Predictions had failed {where(gap.slice)}",
        f"observed over expected {plural(model.outcome)} is now ",
    )


POCKET_RULE = PagingRule(
    name="pocket",
    fires="The patients who meet one or two conditions on the inputs have come to fare "
    "clearly otherwise than their scores say.",
    title="Predictions have failed",
    needs=Requires.REFERENCE_LABELS,
    bad="either",
    metric="observed_expected",
    metric_under_care="untreated_observed_expected",
    use="flags",
    also_spoils=("risk estimates",),
    tests=(),
    says=page_words.page_saying(_finding),
    words=PageWords(
        lambda miss, figure: "", _gap, "Fails in a pocket",
        advice="Look for what changed for these patients: an input's feed, a care pathway or the "
        "coding of the outcome. `riskwatch explain` ranks the inputs.",
    ),
    toll=_toll,
    meanwhile="Do not rely on the score or the flag{where}: assess those patients as you would "
    "without the model.",
    runbook="pocket",
)  # fmt: skip
