"""What is said of figures that are weighted, because labels are sampled or patients are lost.

Every sentence is made from a result as its reader may see it.
"""

from math import inf

from monitor.results.audit import reviews_needed
from monitor.results.periods import Period, SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate
from monitor.stats.measure import NO_LABELS, NO_LABELS_IN
from monitor.stats.shares import ESTIMATED_CELLS
from monitor.text import words

_MARGINS = (0.1, 0.05)  # to which people ask to know recall, either way


def _weighted_for(result: SliceResult | None) -> str | None:
    """Follows "weighted for". None if the figures are not weighted."""
    if result is None or not result.is_weighted:
        return None
    reasons = {"unflagged_label_coverage": "sampled labels", "lost_share": "lost patients"}
    found = [reason for metric, reason in reasons.items() if metric in result.metrics]
    return " and ".join(found) or "incomplete labels"


def in_brief(result: SliceResult | None) -> str | None:
    """To go with a verdict."""
    if lack := _lack(result):
        return f"Recall cannot be measured, because {lack}."
    reason = _weighted_for(result)
    return f"Outcome figures are weighted for {reason}." if reason else None


def weighting_note(period: Period | None, key: Slice = OVERALL, unit: str = "row") -> str | None:
    """Which labels are missing, and what was done about that."""
    result = period.slices.get(key) if period else None
    if not (period and result and result.is_weighted):
        return None
    units, said = words.plural(unit), []
    flagged, unflagged, lost = (
        _share(result, name)
        for name in ("flagged_label_coverage", "unflagged_label_coverage", "lost_share")
    )
    if "unflagged_label_coverage" in result.metrics:
        shares = f": {flagged} of flagged {units} have one, and {unflagged} of the rest"
        said.append(f"Labels are sampled{shares if flagged and unflagged else ''}.")
    if "lost_share" in result.metrics:
        said.append(f"In {lost or 'some'} of {units}, the patient was lost to follow-up.")
    if lack := _lack(result):
        said.append(f"Recall cannot be measured, because {lack}.")
        return words.sentences(*said)
    said.append(f"Outcome figures are weighted, so that the labels stand for all {units}.")
    sites = [k.group for k, own in period.slices.items() if k.dimension == "site" and _lack(own)]
    if sites and key == OVERALL:
        said.append(
            f"They do not speak for {words.listing(sites)}, where flags or the rest have no label."
        )
    return words.sentences(*said)


def review_advice(period: Period | None, key: Slice = OVERALL, unit: str = "row") -> str | None:
    """How many more unflagged cases to review, to know recall more closely."""
    result = period.slices.get(key) if period else None
    coverage = result and result.metrics.get("unflagged_label_coverage")
    if not (period and result and coverage):
        return None
    units = words.plural(unit)
    if _lack(result) == NO_LABELS_IN[False]:
        return f"To measure recall, review a random sample of the unflagged {units}."
    clauses = []
    for margin in _MARGINS:
        if (more := reviews_needed(period, key, margin)) == inf:
            clauses.append(f"±{margin:.2f} would take a longer period, even if all were reviewed")
            break
        if more:
            clauses.append(f"±{margin:.2f} takes about {words.about(more)} more")
    if not clauses:
        return None
    of_dates = "" if period.kind == "table" else " from these dates"
    return (
        f"To know recall more closely, review more unflagged {units}{of_dates}, chosen at random: "
        f"{', and '.join(clauses)}."
    )


def events_in_words(result: SliceResult, outcome: str) -> str | None:
    """The events that a weighted rate is of, as "an estimated 390 bleeds"."""
    if any(result.metrics[name].value is None for name in ESTIMATED_CELLS) or _lack(result):
        return None
    return f"an estimated {words.counted(result.rows_of('recall'), outcome)}"


def _lack(result: SliceResult | None) -> str | None:
    """Why recall has no value, if that is for want of labels."""
    reason = result.metrics["recall"].reason if result and "recall" in result.metrics else None
    if reason == NO_LABELS and result and "lost_share" in result.metrics:
        return "no patient was followed to the end of the horizon"
    return reason if reason in NO_LABELS_IN.values() else None


def _share(result: SliceResult, metric: str) -> str | None:
    value = result.metrics.get(metric, Estimate(None)).value
    return None if value is None else words.percent(value)
