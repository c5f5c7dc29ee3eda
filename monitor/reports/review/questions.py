"""What this review can say to the questions of two US rules. It is evidence, and no compliance."""

import re

from monitor.reports.review.chapter import Chapter
from monitor.text import words
from monitor.text.weighting import in_brief

# The characteristics that 45 CFR 92.210 names, and how columns that hold them are usually named.
_PROTECTED = {
    "race or color": {"race", "racial", "color", "colour", "ethnicity", "ethnic"},
    "national origin": {"origin", "nationality", "language", "ethnicity", "ethnic"},
    "sex": {"sex", "gender"},
    "age": {"age", "dob", "birthdate"},
    "disability": {"disability", "disabled"},
}


def _kinds(column: str) -> list[str]:
    parts = {part.casefold() for part in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)}
    return [kind for kind, names in _PROTECTED.items() if parts & names]


def card(chapter: Chapter) -> dict[str, str]:
    given, today = chapter.review.model.card, chapter.scope.today
    inputs, due = given.protected_inputs, given.next_review
    rows = {
        "Owner": given.owner,
        "Developer": given.developer,
        "Intended use": given.intended_use,
        "Population": given.population,
        "Outcome definition": given.outcome_definition,
        "Protected inputs": None if inputs is None else ", ".join(inputs) or "None",
        "Next review": due and words.long_day(due) + (", which has passed" if due < today else ""),
    }
    known = {name: text for name, text in rows.items() if text}
    lacking = words.listing([name.lower() for name in rows if name not in known], len(rows))
    return known | ({"Not recorded": f"{words.sentence_case(lacking)}."} if lacking else {})


def answers(chapter: Chapter) -> dict[str, str]:
    return {
        "Local validity": _validity(chapter),
        "Local fairness": _fairness(chapter),
        "Protected inputs": _inputs(chapter),
        "Monitoring": _monitoring(chapter),
        "Mitigation": _mitigation(chapter),
    }


def _validity(chapter: Chapter) -> str:
    scope, result = chapter.scope, chapter.scope.result
    figures = [
        f"{name} {words.figure(metric, estimate)}"
        for name, metric in (
            ("recall", "recall"),
            ("ROC-AUC", "roc_auc"),
            ("observed over expected", "observed_expected"),
        )
        if (estimate := scope.judged(metric)).value is not None
    ]
    if not (figures and result):
        return "It could not be measured on these dates."
    rows = words.counted(result.labelled or 0, scope.unit)
    events = words.counted(result.positives or 0, scope.outcome)
    care = " Each but ROC-AUC allows for care." * scope.has_care
    found = f"On {rows} here, with {events}: {words.listing(figures)}.{care}"
    return words.sentences(found, in_brief(result))


def _fairness(chapter: Chapter) -> str:
    dimensions = chapter.review.model.dimensions
    covered = {kind for name in dimensions for kind in _kinds(name)}
    lacking = [kind for kind in _PROTECTED if kind not in covered]
    compared = words.listing([words.dimension_name(name) for name in dimensions], 12)
    return words.sentences(
        f"Groups are compared by {compared}." if dimensions else "No subgroup is configured.",
        chapter.gaps.sentence if chapter.gaps else None,
        f"Going by their names, no subgroup stands for {words.listing(lacking, 5, 'or')}."
        if lacking
        else None,
    )


def _inputs(chapter: Chapter) -> str:
    model = chapter.review.model
    declared = model.card.protected_inputs
    named = {name.casefold() for name in declared or ()}
    covered = {kind for name in declared or () for kind in _kinds(name)}
    watched = (*model.features.numeric, *model.features.categorical)
    more = [f for f in watched if f.casefold() not in named and set(_kinds(f)) - covered]
    if declared is None:
        said = "Its owner has not recorded whether any input is a protected characteristic."
    else:
        said = f"Its owner lists {words.listing(declared, 20) or 'none'}."
    return words.sentences(
        said,
        f"Going by their names, these watched inputs may belong on that list: {', '.join(more)}."
        if more
        else None,
        "Inputs that only stand in for one are not looked for.",
    )


def _monitoring(chapter: Chapter) -> str:
    model, scope = chapter.review.model, chapter.scope
    if chapter.review.monitored is None:
        return "It has never been run."
    floor = (
        f", and recall against a floor of {words.floor_text(scope.floor)}" if scope.floor else ""
    )
    measures = "Recall is" if model.risk_kind == "rank" else "Recall and calibration are"
    against = "the reference" if model.reference else "the ideal"
    pages = sum(one.has_paged for one in chapter.pages)
    others = len(chapter.episodes) - pages
    return words.sentences(
        f"{measures} judged each {model.window}, overall and in each group, against {against}"
        f"{floor}. These dates had {words.counted(pages, 'page')} about the model"
        + (f" and {words.counted(others, 'other alert')}." if others else "."),
        chapter.unwatched,
    )


def _mitigation(chapter: Chapter) -> str:
    kinds = [entry.kind for entry in chapter.history if entry.day >= chapter.dates.start]
    nouns = {
        "Change": "change",
        "Version": "switch of version",
        "Acknowledged": "acknowledgement",
        "Accepted": "acceptance",
    }
    done = [f"{noun} ({kinds.count(kind)})" for kind, noun in nouns.items() if kind in kinds]
    if not done:
        return "No action is on record for these dates."
    return f"The timeline has what was done in these dates: {', '.join(done)}."
