"""Each group's gap from everyone else, and what may be said of them all."""

from dataclasses import dataclass

from monitor.reports.forests import Column, column_axis, group_column
from monitor.reports.groups import Listing, listing
from monitor.reports.scope import Scope
from monitor.results.gaps import comparisons, group_gaps
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate
from monitor.text import words


@dataclass(frozen=True)
class Gaps:
    groups: Listing
    columns: list[Column]
    comparisons: int
    lower: dict[Slice, float | None]  # the groups whose recall lags, with each gap if it is shown
    sentence: str


def gaps(scope: Scope, groups: Listing) -> Gaps | None:
    """None where no gap can be worked out."""
    period, status, columns = groups.period, scope.snapshot.status, []
    keys = list(filter(scope.is_watched, period.slices))
    recall = scope.form("recall", period)
    # Groups that get more care have a lower observed precision, with no fault in the model.
    precision = "untreated_prevalence" if scope.has_care else "precision"
    found = {
        metric: group_gaps(period, keys, metric) for metric in (recall, precision, "flag_rate")
    }
    for metric, measured in found.items():
        estimates = {
            key: measured.get(key) or _absent(scope.estimate(period, metric, key))
            for key in groups.keys[1:]
        }
        if any(estimate.value is not None for estimate in estimates.values()):
            axis = column_axis(metric, estimates, 0.0)
            columns.append(Column(metric, estimates, axis, 0.0, "no gap", True, True, True))
    if not columns:
        return None
    compared = {
        key: gap
        for key, gap in found[recall].items()
        if gap.value is not None and not scope.snapshot.has_suspect_labels(key, period)
    }
    lagging = status.lagging_over_the_year if period.kind == "year" else status.lagging
    lower = {key: found[recall][key].value if key in compared else None for key in lagging}
    every = dict.fromkeys([*groups.keys[1:], *found[recall], *groups.withheld])
    sentence = _sentence(
        scope, lower, len(compared), [k for k in every if k not in {*compared, *lower}]
    )
    sentence += " Care is allowed for." * bool(scope.has_care and (compared or lower))
    return Gaps(groups, columns, comparisons(keys), lower, sentence)


def year_gaps(scope: Scope) -> Gaps | None:
    """Each group's recall comes first, since no other table gives it for these dates."""
    groups = listing(scope, scope.snapshot.year) if scope.snapshot.year else None
    found = gaps(scope, groups) if groups else None
    if found:
        found.columns.insert(0, group_column(scope, found.groups, "recall"))
    return found


def year_note(scope: Scope) -> str | None:
    """For the summary: the groups that trail over the year, or a group's own recall in it."""
    year = scope.snapshot.year
    if year is None:
        return None
    when = f"From {words.dates(year.start, year.end)},{' allowing for care,' * scope.has_care}"
    recall = scope.estimate(year, scope.form("recall", year))
    if found := year_gaps(scope):
        return f"{when} {words.lower_first(_lower_words(found.lower))}" if found.lower else None
    if scope.key == OVERALL or recall.value is None:
        return None
    doubt = ", on labels that are in doubt" * scope.snapshot.has_suspect_labels(scope.key, year)
    return f"{when} recall was {words.figure('recall', recall)}{doubt}."


def _absent(own: Estimate) -> Estimate:
    return own if own.value is None else Estimate(None, reason="nothing to compare")


def _lower_words(lower: dict[Slice, float | None]) -> str:
    named = [words.slice_name(k) + (f" (by {-gap:.2f})" if gap else "") for k, gap in lower.items()]
    return f"Recall is clearly lower than the rest for {words.listing(named)}." if lower else ""


def _sentence(
    scope: Scope, lower: dict[Slice, float | None], compared: int, others: list[Slice]
) -> str:
    """No all-clear is given over a group that was not compared, or whose recall is low."""
    if not (compared or lower):
        return "No group's recall could be compared with the rest."
    unreliable = dict(scope.verdict.unreliable).get("flags", ())
    failing = [key for key in unreliable if not key.is_pocket]
    short = (miss.slice for miss in scope.misses("recall"))
    low = [words.where(k) for k in dict.fromkeys([*failing, *short]) if k not in {OVERALL, *lower}]
    left_out = words.listing([words.slice_name(key) for key in others])
    unknown = f"Not compared, for lack of sound data: {left_out}." if others else None
    if any(key.is_pocket for key in unreliable):
        unknown = words.sentences(unknown, "A pocket that is failing is not among these groups.")
    if lower:
        return words.sentences(_lower_words(lower), unknown)
    if low:
        return words.sentences(
            f"Recall is low {words.listing(low)}, though these dates do not show a clear gap from "
            "the rest.",
            unknown,
        )
    among = f"the {words.counted(compared, 'group')} compared" if others else "any group"
    return words.sentences(
        f"Recall is not clearly lower than the rest in {among}.",
        unknown,
        "A wide interval can still hide a gap that matters.",
    )
