"""Sources whose results would be wrong, and are refused before anything is stored."""

from collections import Counter
from collections.abc import Collection

from monitor.errors import InputError, UnavailableError
from monitor.ingest.reader import NO_SCORE_FINDING, refuse_if_reloading
from monitor.ingest.readmissions import NO_STAY
from monitor.ingest.survey import Survey
from monitor.results.periods import Period
from monitor.results.slices import OVERALL
from monitor.sources.opening import open_table, prediction_layout


def refuse_empty_source(seen: Survey, stored: Collection[Period]) -> None:
    for name, now_empty, had_rows in (
        ("predictions", seen.no_predictions, bool(stored)),
        ("labels", seen.no_labels, _has_labels(stored)),
    ):
        if now_empty and had_rows:
            raise UnavailableError(
                f"The source of {name} is empty, perhaps during a reload. Results are kept."
            )
    if seen.without_time and seen.without_time == seen.prediction_rows:
        raise InputError(
            f'No prediction has a usable time in column "{seen.reader.model.predictions.time}". '
            'Check the column, or set "date_format".'
        )


def refuse_timeless_events(seen: Survey) -> None:
    """A table of outcomes with a row for every stay would make every stay an event."""
    labels = seen.reader.model.labels
    if not labels.value and seen.audit.without_time > seen.reader.label_rows / 2:
        raise InputError(
            f'Most labels have no time in column "{labels.time}", yet each row counts as an event. '
            f"If those had no event, leave them out with a query: WHERE {labels.time} IS NOT NULL."
        )


def refuse_unusable_predictions(seen: Survey, read: Collection[Period]) -> None:
    """`read` holds the windows that this run read. One usable prediction among them is enough."""
    if any(window.slices for window in read):
        return
    faults: Counter[str] = Counter()
    for finding in (f for window in read for f in window.site_findings if f.blinds):
        faults[finding.reason] += finding.rows
    for reason, rows in faults.most_common(1):
        fix = (
            f'Column "{seen.reader.model.predictions.score}" must hold one number in each row: '
            "the score of the positive class."
            if reason == NO_SCORE_FINDING
            else "Check the predictions' columns."
        )
        raise InputError(f"No prediction can be used: {rows:,} × {reason}. {fix}")


def refuse_changed_predictions(seen: Survey) -> None:
    """Call after the last read. Labels are checked at every read, since a gap in them pages."""
    model = seen.reader.model
    with open_table(model.predictions, prediction_layout(model)) as table:
        refuse_if_reloading("predictions", seen.prediction_rows, table.count())


def refuse_failed_join(seen: Survey, windows: Collection[Period]) -> None:
    audit, model = seen.audit, seen.reader.model
    lost = sum(f.rows for window in windows for f in window.findings if f.reason == NO_STAY)
    if lost and not any(w.slices[OVERALL].labelled for w in windows) and not _has_labels(windows):
        raise InputError(
            f'No prediction has a stay. Column "{model.labels.id}" of the stays and '
            f'"{getattr(model.predictions, model.label_key)}" of the predictions must hold the '
            "same ids, written the same way: 007 is not 7."
        )
    ever_matched = audit.matched or _has_labels(windows)
    if audit.orphans and not ever_matched and any(w.status == "mature" for w in windows):
        theirs = model.labels.id or model.labels.episode or model.labels.subject
        ours = getattr(model.predictions, model.label_key)
        raise InputError(
            f"None of the {sum(audit.orphans.values()):,} labels matches a prediction. Column "
            f'"{theirs}" of the labels and "{ours}" of the predictions must hold the same ids, '
            "written the same way: 007 is not 7."
        )


def _has_labels(windows: Collection[Period]) -> bool:
    return any(window.counts and window.counts.arrivals.any() for window in windows)
