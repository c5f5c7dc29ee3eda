"""Cohorts, read from a table or from a configured model's source."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import numpy as np

from monitor.config.model import Challenger, Features, Model
from monitor.config.root import Config
from monitor.decisions.cohort import ALL_DATES, Cohort, model_cohort, within
from monitor.decisions.misses import keeping_ids
from monitor.decisions.selection import Selection, narrowed
from monitor.errors import InputError, did_you_mean
from monitor.ingest.reader import at_sites, read_windows
from monitor.ingest.rows import Days, sites_of, without_outcomes
from monitor.ingest.survey import Survey, survey
from monitor.ingest.table import TableSpec, load_table
from monitor.measure.expected import risk_without_care
from monitor.measure.weights import weigh_table
from monitor.results.calendar import DAY, Calendar
from monitor.results.conditions import Condition
from monitor.results.periods import Finding, Period, Window, merge_findings
from monitor.results.slices import OVERALL
from monitor.results.snapshot import Snapshot
from monitor.results.unsound import Cells, unsound_feeds
from monitor.sources.columns import Column, unreadable
from monitor.sources.frames import Frame
from monitor.sources.opening import challenger_role, forget_files, group_role, number_role
from monitor.stats.measure import FEW
from monitor.stats.sample import UNKNOWN
from monitor.store.database import Store
from monitor.store.models import as_monitored
from monitor.store.periods import load_counts
from monitor.store.snapshots import load_snapshot

_MOST = 0.8
_LACKS_LABELS = "A label feed has gone quiet, or is short of events."


def more_columns(time: str | None, event_time: str | None, id: str | None) -> dict[str, Column]:
    """For `TableSpec.extra`."""
    times = {"time": time, "event": event_time}
    columns = {role: Column(name, "time") for role, name in times.items() if name}
    return columns | ({"id": Column(id, "key")} if id else {})


def table_cohort(
    table: Path | Frame, spec: TableSpec, selection: Selection, weeks: float | None = None
) -> Cohort:
    dates, challengers = selection.dates, selection.challengers(spec.score_kind)
    rivals = {challenger_role(name): Column(name, spec.score_kind) for name in challengers}
    asked = dict(map(_column_for, selection.conditions))
    extra = {**spec.extra, **rivals, **asked}
    spec = replace(spec, by=[*spec.by, *selection.groups], extra=extra)
    if weeks is not None and not 0 < weeks < 1e6:
        raise InputError("The number of weeks must be above 0 and under a million.")
    frame, findings = load_table(table, spec)
    if "event" in frame:
        strange = int(unreadable(frame, "event").sum())
        findings = merge_findings(
            [*findings, Finding("row with an unreadable event time", strange)]
        )
    cohort = Cohort(
        frame, spec.score_kind, spec.dimensions, spec.threshold, weeks,
        challengers=challengers, score_column=spec.score, findings=findings,
    )  # fmt: skip
    cohort = _within_dates(cohort, dates, spec)
    return narrowed(replace(cohort, frame=weigh_table(cohort.frame, spec)), selection)


def _column_for(condition: Condition) -> tuple[str, Column]:
    """Its role, and how to read it."""
    name = condition.column
    if condition.test in ("==", "missing"):
        return group_role(name), Column(name, "group")
    return number_role(name), Column(name, "number")


def _within_dates(cohort: Cohort, dates: Window, spec: TableSpec) -> Cohort:
    frame = cohort.frame
    if cohort.days is None:
        if dates != ALL_DATES:
            raise InputError("To choose dates, name the column of prediction times with --time.")
        return cohort

    undated = Finding("row with an empty or unreadable time", int(frame["time"].isna().sum()), True)
    if undated.rows == len(frame):
        raise InputError(
            f'Column "{spec.extra["time"].name}" holds no time. Check it, or set --date-format.'
        )
    chosen = within(cohort.days, *dates)
    if not chosen.any():
        first, last = np.nanmin(cohort.days), np.nanmax(cohort.days)
        raise InputError(f"No row lies in those dates. The rows run from {first} to {last}.")
    days = cohort.days[chosen]
    return replace(
        cohort.take(chosen),
        weeks=cohort.weeks or _weeks_covered(days),
        span=Window(days.min().item(), days.max().item() + DAY),
        findings=merge_findings([*cohort.findings, undated]),
    )


def _weeks_covered(days: Days) -> float:
    """Counts only the weekdays in use, so that four Mondays are four weeks, not 22 days."""
    numbers = np.unique(days).astype(int)
    every = np.arange(numbers[0], numbers[-1] + 1)
    weekdays = np.unique(numbers % 7) if len(every) > 7 else np.arange(7)
    return float(np.isin(every % 7, weekdays).sum() / len(weekdays))


def configured_cohort(
    config: Config, name: str | None, selection: Selection, now: datetime
) -> Cohort:
    model, dates = config.select_one(name), selection.dates
    inputs = [*model.features.numeric, *model.features.categorical] if selection.inputs else []
    model = keeping_ids(_with_inputs(model, selection))
    model = _with_challengers(model, selection.challengers(model.score_kind))
    with Store(config.store.url).reading() as connection:
        model = as_monitored(connection, model)
        last_run = load_snapshot(connection, model.name, curves=False)
        counted = load_counts(connection, model.name) if model.predictions.intervention else []
    cohort = narrowed(_mature_rows(model, last_run, now, dates), selection)
    as_of, end = last_run.as_of if last_run else now, (cohort.span or dates).end
    cohort = replace(
        cohort, risk=risk_without_care(model, counted, as_of, end), inputs=tuple(inputs)
    )
    if last_run and cohort.notes and (cohort.frame["outcome"] == UNKNOWN).all():
        raise InputError(f"{' '.join(cohort.notes)} Check that feed, or choose earlier dates.")
    return cohort


def _with_inputs(model: Model, selection: Selection) -> Model:
    """With only the inputs that the selection needs, so that no other is read."""
    features = model.features
    groups = [*model.dimensions, *(c for columns in model.dimensions.values() for c in columns)]
    known = [*features.numeric, *features.categorical, *groups]
    named = {one.column for one in selection.conditions}
    for name in named - set(known):
        hint = did_you_mean(name, known) or ' List it under "features" first.'
        raise InputError(f'"{model.name}" watches no input or group "{name}".{hint}')
    for name in selection.groups.keys() & set(features.numeric):
        raise InputError(f'"{name}" holds numbers. Choose a range of them, such as "{name}>5".')
    wanted = set(known) if selection.inputs else named | selection.groups.keys()
    kept = {kind: tuple(n for n in names if n in wanted) for kind, names in features}
    return model.model_copy(update={"features": Features(**kept)})


def _with_challengers(model: Model, wanted: Mapping[str, float | None]) -> Model:
    """Only those wanted, if any are: each a configured challenger, or else a column."""
    known = {name: c for c in model.challengers for name in (c.score, c.title)}
    chosen = []
    for name, threshold in wanted.items():
        challenger = known.get(name) or Challenger.model_construct(score=name)
        chosen.append(
            challenger.model_copy(update={} if threshold is None else {"threshold": threshold})
        )
    return model.model_copy(update={"challengers": tuple(chosen) or model.challengers})


def _mature_rows(model: Model, last_run: Snapshot | None, now: datetime, dates: Window) -> Cohort:
    """Mature windows within `dates`. With no start, the newest `trailing` of them.

    Rows are read as of the last run, since only a run can tell which windows lack their events.
    """
    as_of, calendar = last_run.as_of if last_run else now, Calendar.of(model)
    held, suspect = unsound_feeds(last_run, calendar)
    # Only the user can know that a fall in risk is real, and says so by naming its dates.
    unsound = held if dates.start > date.min else held | suspect
    try:
        seen = survey(model, as_of)
        mature = [w for w in seen.windows() if calendar.status(w, as_of) == "mature"]
        wanted = [w for w in mature if w.overlaps(dates)]
        everywhere = [span for feed, span in unsound if feed == OVERALL]
        usable = [w for w in wanted if not any(w.overlaps(span) for span in everywhere)]
        cohort = _read(seen, usable, dates, calendar.today(now))
    finally:
        forget_files()
    if cohort is None:
        when = f"the last run, {calendar.today(as_of)}" if last_run else "today"
        raise InputError(
            f'"{model.name}" has no prediction in a mature window'
            f"{'' if dates == ALL_DATES else ' within those dates'}, as of {when}. "
            + (f"{_lack(model)} " if len(usable) < len(wanted) else "")
            + "Choose other dates, or use `riskwatch run` once the labels are in."
        )
    _refuse_lost_labels(cohort, last_run.windows if last_run else ())
    notes = []
    if last_run is None:
        notes.append("The model has not been run, so nothing has checked its label feed.")
    if left_out := len(wanted) - len(usable):
        notes.append(f"{_lack(model)} Windows left out for it: {left_out:,}.")
    if any(span.overlaps(cohort.span or dates) for _, span in suspect - unsound):
        notes.append("These dates have too few events. Unless that is real, this is wrong.")
    return _without_sites(replace(cohort, notes=tuple(notes)), model, unsound)


def _lack(model: Model) -> str:
    has_open_stays = model.labels.kind or model.counts_every_score
    return (
        "Some stays are still open, or their labels are missing."
        if has_open_stays
        else _LACKS_LABELS
    )


def _without_sites(cohort: Cohort, model: Model, unsound: Cells) -> Cohort:
    """Their rows stay, with no outcome, so that they still count as workload."""
    by_window: dict[Window, list[str]] = defaultdict(list)
    for feed, span in unsound:
        by_window[span] += [] if feed == OVERALL else [feed.group]
    rows = at_sites(cohort.frame, model, by_window)
    if not rows.any():
        return cohort
    sites = ", ".join(sorted(set(sites_of(cohort.frame[rows], model))))
    note = f"{_LACKS_LABELS} Outcomes are left out for {rows.sum():,} rows, at: {sites}."
    frame = without_outcomes(cohort.frame, rows)
    return replace(cohort, frame=frame, notes=(*cohort.notes, note))


def _refuse_lost_labels(cohort: Cohort, stored: Sequence[Period]) -> None:
    """Events that were purged, or are being reloaded, must not read as patients who did well."""
    assert cohort.days is not None
    for window in reversed(stored):
        then, rows = window.slices[OVERALL], within(cohort.days, window.start, window.end)
        if then.positives is None or rows.sum() < _MOST * then.predictions:
            continue
        events = int((cohort.frame["outcome"][rows] == 1).sum())
        if events < min(
            _MOST * rows.sum() * then.positives / then.predictions, then.positives - FEW
        ):
            raise InputError(
                f"The source now has {events:,} events for the window from {window.start}, where "
                f"{then.positives:,} are on record. If labels were purged, give a later --start. "
                "If they or the config were corrected, use `riskwatch run --full` first."
            )


def _read(seen: Survey, windows: Sequence[Window], dates: Window, today: date) -> Cohort | None:
    model, sizes = seen.reader.model, seen.sizes(windows)
    newest = None if dates.start > date.min else model.trailing
    # The survey counts a row up to a day off, so reach back past windows that may prove empty.
    filled = [window for window in windows if sizes[window]]
    if newest and len(filled) > newest + 1:
        sizes = {window: rows for window, rows in sizes.items() if window >= filled[-newest - 2]}
    if not sizes:
        return None
    frame = read_windows(seen.reader, seen.spans(sizes), list(sizes))
    return model_cohort(frame, model, today, dates, newest)
