"""The parts of every page: what fell, since when, and what may explain it."""

from collections.abc import Callable

from monitor.alerts.rules.declaration import Sentences, harm_of
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.figures import CaseMix, Harm
from monitor.results.requirements import Requirement
from monitor.text import words
from monitor.text.words import about, listing, long_day, plural, where, with_interval

_LABELS = {
    "all in": None,
    "some due": "The figures allow for labels that are still due.",
    "suggest recovery": "Early labels suggest that it has recovered. It resolves once they are all "
    "in.",
}


def page_saying(
    finding: Callable[[Model, Alert, Harm], str],
) -> Callable[[Model, Alert], Sentences]:
    """A rule's own `finding`, with the sentences that every page shares around it."""

    def says(model: Model, alert: Alert) -> Sentences:
        harm = harm_of(alert)
        early = f"This rests on early evidence. {_LABELS['some due']}"
        is_settled = harm.headline and harm.labels == "some due"  # no label is due in the headline
        return [
            f"Check the label feed first: {plural(model.outcome)} that are missing from it would "
            "look just like this."
            if harm.suspect_labels
            else None,
            finding(model, alert, harm),
            f"This is an interim figure. It counts only the {plural(model.outcome)} that came "
            f"{alert.topic} of the prediction, and so does the reference's."
            if harm.within
            else None,
            f"The scores moved {words.window_name(model, harm.scores_moved)}, and outcomes have "
            "not moved with them."
            if harm.scores_moved
            else None,
            early if alert.early else None if is_settled else _LABELS[harm.labels],
            "The figures are weighted for incomplete labels." if harm.is_weighted else None,
            _case_mix(harm.case_mix) if harm.case_mix else None,
            _inputs(model, harm),
            f"It was accepted until {long_day(harm.accepted_until)}."
            if harm.accepted_until
            else None,
        ]

    return says


def opening(alert: Alert, harm: Harm, subject: str, state: str) -> str:
    place, began = where(alert.slice), long_day(alert.opened_window)
    subject = f"{subject} {alert.topic}" if harm.within else subject
    if alert.state == "firing":
        return f"{subject} has been {state} {place} since about {began}"
    return f"{subject} was {state} {place} from about {began} to {long_day(harm.until)}"


def standard(harm: Harm) -> str:
    is_accepted = harm.standard == "accepted level"
    when = "at the last acceptance" if is_accepted else f"in the {harm.standard}"
    return f"{harm.reference:.2f} {when}"


def against(harm: Harm) -> str:
    """Follows the figure: the levels that it is set beside, if it has any."""
    levels = [] if harm.reference is None else [standard(harm)]
    levels += [f"{harm.predicted:.2f} that its own scores predict"] if harm.predicted else []
    levels += [f"a floor of {words.floor_text(harm.floor)}"] if harm.floor else []
    return f", against {listing(levels)}" if levels and harm.estimate else ""


def target(missed: Requirement) -> str:
    """Follows "under"."""
    if missed.target is None:
        return "its target"
    return {
        "floor": f"the floor of {words.floor_text(missed.target)}",
        "reference": f"the {missed.target:.2f} that the reference sets",
        "expected": f"the {missed.target:.2f} that is expected of it",
    }.get(missed.source, f"the minimum of {missed.target:.2f}")


def figure(harm: Harm, name: str = "") -> str:
    """Follows the opening. It is empty where there is no figure to give."""
    if now := harm.headline:
        when = words.dates(now.start, now.end)
        return f". From {when}, {name or 'it'} was {with_interval(now.estimate)}"
    return f": {name and name + ' is '}{with_interval(harm.estimate)}" if harm.estimate else ""


def toll(model: Model, harm: Harm, more: str, than: str) -> str | None:
    """How many events the fault has cost. A number that allows for labels still due says so."""
    if harm.events is None:
        return None

    def events(count: float) -> str:
        noun = model.outcome if count < 1.5 else plural(model.outcome)
        return f"about {about(max(count, 1))} {more} {noun} {than}"

    if not harm.is_projected:
        return (
            f"{'Since it began, that makes' if harm.headline else 'That is'} {events(harm.events)}."
        )
    if (harm.events_counted or 0) < 1:
        return f"Once all labels are in, that is projected to make {events(harm.events)}."
    return (
        f"In the {model.window}s whose outcomes are all in, that makes "
        f"{events(harm.events_counted or 0)}. With the newer {model.window}s, it is projected to "
        f"reach about {about(max(harm.events, harm.events_counted or 0))}."
    )


def _case_mix(split: CaseMix) -> str:
    mix, within = split.between, with_interval(split.within, "+")
    if max(map(abs, mix.bounds)) < 0.01:
        return (
            "Case mix accounts for under 0.01 of the change since it began. "
            f"Within groups it is {within}."
        )
    share = (mix.value or 0) / ((mix.value or 0) + (split.within.value or 0) or 1)
    return (
        f"Case mix explains {'most' if share > 0.5 else 'part' if share > 0.2 else 'little'} of "
        f"the change since it began: {with_interval(mix, '+')} from a shift in "
        f"{words.dimension_name(split.dimension)}, and {within} within groups."
    )


def _inputs(model: Model, harm: Harm) -> str | None:
    missing, drifted = harm.missing_inputs, harm.drifted_inputs
    clauses = [f"{listing(missing)} went missing more often"] if missing else []
    clauses += [f"{listing([words.feature_name(f) for f in drifted])} drifted"] if drifted else []
    if parted := " or ".join(harm.parted_inputs):
        clauses.append(f"{parted} stopped going with the other inputs as it did")
    if clauses:
        return f"In the same {plural(model.unit)}, {', and '.join(clauses)}."
    return None if drifted is None else "No watched input drifted when it began."
