"""What a review says of the rows that its figures rest on."""

from monitor.results.calendar import DAY, Calendar
from monitor.results.review import ModelReview, Stretch
from monitor.text import words
from monitor.text.weighting import weighting_note

_HOLES = {
    "not mature": "{Rows} from {dates} are not yet mature{due}. They count as workload, and in no "
    "outcome figure.",
    "labels missing": "{Rows} from {dates} lack their labels, through a fault of the feed or stays "
    "that are still open. They count as workload, and in no outcome figure.",
    "labels purged": "The source now has fewer {outcomes} than are on record for {rows} from "
    "{dates}, so these count in no outcome figure. If labels were corrected and not purged, use "
    "`riskwatch run --full` first.",
    "rows purged": "The source no longer holds about {rows} that were measured from {dates}, so "
    "the whole period's figures lack them. Their {grain}s are still in the trends, and in "
    "`riskwatch export`.",
    "in doubt": "{Rows} from {dates} have fewer {outcomes} than expected. Unless that is real, the "
    "outcome figures are wrong.",
}
_LONGEST_LULL = 7 * DAY


def review_notes(review: ModelReview) -> list[str]:
    """Of the chosen dates."""
    if review.error:
        return [f"Its source could not be read, so it has no figures. {review.error}"]
    notes = stretch_notes(review, review.chosen)
    if review.monitored is None:
        notes.append(
            "It has never been run, so nothing has checked its feeds, and it has no alerts."
        )
    return notes


def stretch_notes(review: ModelReview, stretch: Stretch) -> list[str]:
    model, dates, filled = review.model, stretch.period.span, stretch.filled
    calendar, units = Calendar.of(model), words.plural(model.unit)
    today, notes = calendar.today(review.as_of), []
    if today < dates.end:
        known = "The last run was as of" if review.monitored else "Today is"
        notes.append(f"{known} {words.long_day(today)}, before these dates end.")
    if filled is None:
        notes.append(f"The source has no {units} on these dates.")
    elif max(filled.start - dates.start, min(dates.end, today) - filled.end) > _LONGEST_LULL:
        notes.append(f"The source has {units} only from {words.dates(*filled)}.")
    for hole in stretch.holes:
        due = calendar.today(calendar.matures(calendar.window_of(hole.dates.end - DAY)))
        rows = words.counted(hole.rows, model.unit)
        rows += f" at {words.listing(hole.sites)}" if hole.sites else ""
        notes.append(
            _HOLES[hole.lack].format(
                rows=rows, Rows=f"The {rows}", dates=words.dates(*hole.dates), grain=model.window,
                outcomes=words.plural(model.outcome),
                due=f": their outcomes are due by {words.long_day(due)}",
            )
        )  # fmt: skip
    return [*notes, *filter(None, [weighting_note(stretch.period, unit=model.unit)])]
