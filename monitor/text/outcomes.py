"""What counts as an outcome, in words, where riskwatch works that out itself."""

from collections import Counter
from collections.abc import Iterable

from monitor.config.model import Model
from monitor.config.sources import Values
from monitor.measure.open_stays import NOT_READMITTED, READMITTED, STILL_OPEN
from monitor.results.periods import Period
from monitor.stats.stays import StayRules
from monitor.text.words import duration, sentences


def readmission_definition(model: Model) -> str:
    source = model.labels
    return sentences(
        f"A stay is readmitted if its patient's next admission is within {duration(model.horizon)} "
        "of its discharge, counted in calendar days.",
        f"Only stays count whose {_conditions(source.only, 'and')}." if source.only else None,
        f"That admission is planned, and does not count, if its "
        f"{_conditions(source.planned, 'or')}."
        if source.planned
        else None,
        f"A stay has no outcome if its {_conditions(source.exclude, 'or')}, though it can be "
        "another's readmission."
        if source.exclude
        else None,
    )


def _conditions(values: Values, joint: str) -> str:
    each = (f"{name} is {' or '.join(map(str, wanted))}" for name, wanted in values.items())
    return f", {joint} ".join(each)


def funnel_rows(windows: Iterable[Period]) -> dict[str, int]:
    """The first is the sum of the rest. Empty unless outcomes come from a table of stays."""
    counts: Counter[str] = Counter()
    for window in windows:
        counts.update(dict(window.funnel))
    outcomes = {name: counts.pop(name, 0) for name in (STILL_OPEN, NOT_READMITTED, READMITTED)}
    rows = {f"left out: {reason}": count for reason, count in counts.most_common()} | outcomes
    return {"scored": sum(rows.values()), **rows} if any(rows.values()) else {}


def every_score_definition(rules: StayRules) -> str:
    return sentences(
        "A stay is positive if it has an event at any time, and flagged if any score before that "
        "is. It is ranked by its highest.",
        f"A flag must come {duration(rules.min_lead)} before the event to catch it."
        if rules.min_lead
        else None,
        f"Each flagged score raises an alarm, unless there was one in the {duration(rules.snooze)} "
        "before."
        if rules.snooze
        else "Each flagged score raises an alarm.",
        f"Calibration is of single scores, against an event within {duration(rules.horizon)}.",
    )
