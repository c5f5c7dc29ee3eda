"""One table that holds both scores and labels, read with no config and no windows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from monitor.config.base import parse_duration
from monitor.config.model import ScoreKind, check_threshold
from monitor.config.sources import LabelValue, ParseOptions
from monitor.errors import InputError
from monitor.ingest.episodes import AFTER_THE_EVENT, every_score_each, number_stays, with_onsets
from monitor.ingest.false_stays import refuse_handful_of_stays, refuse_shared_stays
from monitor.ingest.far_times import YEARS
from monitor.ingest.follow_up import followed_until, is_unfinished
from monitor.ingest.labels import learn_vocabulary
from monitor.ingest.lookalikes import groups_that_look_alike
from monitor.ingest.moments import Moments
from monitor.ingest.rows import subject_hashes
from monitor.ingest.screening import odd_rows, refuse_identifiers
from monitor.results.periods import Finding, merge_findings
from monitor.sources.columns import Column, Layout, unreadable
from monitor.sources.dates import midnight_dates, with_midnights_as_dates
from monitor.sources.files import read_file
from monitor.sources.frames import Frame, read_frame
from monitor.sources.opening import group_role
from monitor.sources.table import MemoryTable
from monitor.sources.times import instant
from monitor.stats.sample import UNKNOWN
from monitor.stats.stays import StayRules


class StayColumns(NamedTuple):
    """Of a table with many scores for each stay."""

    episode: str
    time: str
    event_time: str
    rules: StayRules
    as_of: datetime | None  # when the table was extracted, if the user has said
    now: datetime


def stay_columns(
    episode: str | None,
    time: str | None,
    event_time: str | None,
    as_of: datetime | None,
    now: datetime,
    **durations: timedelta | str | None,
) -> StayColumns | None:
    """`durations` are those of `StayRules`."""
    given = {name: value for name, value in durations.items() if value is not None}
    if not (episode or time or event_time or as_of or given):
        return None
    if not (episode and time and event_time and "horizon" in given):
        raise InputError(
            "For stays with many scores, give the episode, time, event time and horizon."
        )
    try:
        rules = StayRules(**{name: parse_duration(value) for name, value in given.items()})
    except ValueError as error:
        raise InputError(str(error)) from None
    as_of = as_of and as_of.replace(tzinfo=as_of.tzinfo or UTC)  # as the table's times are read
    return StayColumns(episode, time, event_time, rules, as_of, now)


@dataclass(frozen=True)
class TableSpec:
    """Which column is which. An entry of `by` such as "site*sex" is an intersection."""

    score: str | None  # None where `extra` has a flag, which then stands for it
    label: str | None  # None where `stays` has the events
    threshold: float | None
    positive: LabelValue | None = None
    negative: LabelValue | list[LabelValue] | None = None
    by: Sequence[str | Sequence[str]] = ()
    subject: str | None = None
    score_kind: ScoreKind = "probability"
    parsing: ParseOptions = field(default_factory=ParseOptions)
    extra: Mapping[str, Column] = field(default_factory=dict)  # more columns to read, by role
    stays: StayColumns | None = None

    @property
    def dimensions(self) -> dict[str, tuple[str, ...]]:
        parts = (tuple(entry.split("*") if isinstance(entry, str) else entry) for entry in self.by)
        return {"*".join(columns): columns for columns in parts}

    @property
    def layout(self) -> Layout:
        columns = {"score": Column(self.score, self.score_kind)} if self.score else {}
        if self.label is not None:
            columns["value"] = Column(self.label, "word")
        if self.stays:
            columns["episode"], columns["time"] = (
                Column(self.stays.episode, "key"),
                Column(self.stays.time, "time"),
            )
            columns["onset"] = Column(self.stays.event_time, "time")
        if self.subject:
            columns["subject"] = Column(self.subject, "key")
        for names in self.dimensions.values():
            columns |= {group_role(name): Column(name, "group") for name in names}
        return Layout({**columns, **self.extra}, self.parsing)


def load_table(table: Path | Frame, spec: TableSpec) -> tuple[pd.DataFrame, tuple[Finding, ...]]:
    """A frame shaped like that of `Rows`, without its times, and what was wrong with the rows."""
    _check(spec)
    layout = spec.layout
    read = read_file(table, layout) if isinstance(table, Path) else read_frame(table, layout)
    name, zone = read.name, layout.zone
    frame = with_midnights_as_dates(read.frame, midnight_dates(read, layout.time_roles, zone), zone)
    if frame.empty:
        raise InputError(f"{name} has no rows.")
    refuse_identifiers(frame, layout)
    refuse_handful_of_stays(read, layout)
    refuse_shared_stays(frame, layout)
    if not spec.score:
        frame["score"] = (frame["flag"] == 1).astype(float)
    unscored = frame["score"].isna()
    if unscored.all():
        raise InputError(f'{name} has no number in column "{spec.score}".')
    if spec.stays and frame["time"].isna().all():
        raise InputError(
            f'{name} has no usable time in column "{spec.stays.time}". '
            "Check the column, or set the date format option, date_format."
        )
    frame = frame[~unscored].reset_index(drop=True)
    findings = [Finding("row with an empty or unreadable score", int(unscored.sum()), True)]
    findings += [*odd_rows(read), *_flag(frame, spec), *_far_events(frame, layout)]
    if spec.stays:
        frame, faults = _as_stays(frame, spec.stays, zone)
    else:
        faults = _label(frame, spec)
    frame = frame.drop(columns=["value", "unreadable:score"], errors="ignore")
    frame["subject"] = subject_hashes(frame, anonymous=("score", "outcome"))
    alike = groups_that_look_alike(frame, spec.dimensions)
    return frame, merge_findings([*findings, *faults, *alike])


def _far_events(frame: pd.DataFrame, layout: Layout) -> Iterator[Finding]:
    for role in (role for role in ("onset", "event") if role in frame and "time" in frame):
        event, time = (layout.columns[r].name for r in (role, "time"))
        is_far = (frame[role] - frame["time"]).abs() > YEARS
        yield Finding(f'row whose "{event}" lies years from its "{time}"', int(is_far.sum()))


def _flag(frame: pd.DataFrame, spec: TableSpec) -> list[Finding]:
    frame["threshold"] = np.nan if spec.threshold is None else float(spec.threshold)
    frame["flagged"] = frame["score"] >= frame["threshold"]
    if "flag" not in frame:
        return []
    if unreadable(frame, "flag").mean() > 0.5:
        raise InputError(f'Column "{spec.extra["flag"].name}" must hold 0/1, true/false or yes/no.')
    flagless = frame["flag"] == UNKNOWN
    if flagless.any() and spec.threshold is None:
        fix = "Give a threshold for those." if spec.score else "Fill them in, or leave them out."
        raise InputError(f"{flagless.sum():,} rows have no flag. {fix}")
    frame["flagged"] = frame["flagged"].where(flagless, frame["flag"] == 1)
    return [Finding("row with no flag; the threshold decided", int(flagless.sum()))]


def _label(frame: pd.DataFrame, spec: TableSpec) -> list[Finding]:
    counts = MemoryTable("", frame).word_counts("value")
    vocabulary = learn_vocabulary(counts, spec.label or "", spec.positive, spec.negative)
    frame["outcome"], strange = vocabulary.read(frame["value"])
    findings = [Finding(reason, int(rows.sum())) for reason, rows in strange.items()]
    unlabelled = int((frame["outcome"] < 0).sum()) - sum(finding.rows for finding in findings)
    return [*findings, Finding("row with no label", unlabelled)]


def _as_stays(
    frame: pd.DataFrame, spec: StayColumns, zone: ZoneInfo
) -> tuple[pd.DataFrame, list[Finding]]:
    """A stay's event may be written on any of its rows."""
    frame["stay"] = number_stays(frame)
    events = frame[["stay"]].assign(**Moments.of(frame, "onset", zone).columns("event"))
    frame = with_onsets(frame, events.dropna(), zone)
    is_damaged = frame.groupby("stay")["unreadable:onset"].transform("any") & frame["onset"].isna()
    frame["outcome"] = np.where(is_damaged, UNKNOWN, frame["onset"].notna()).astype(np.int8)
    # Counting scores after the event too, so that a stay's outcome does not decide its end.
    newest = frame.sort_values("time", na_position="first").drop_duplicates("stay", keep="last")
    dropped = {
        "row with an empty or unreadable time": frame["time"].isna(),
        "row that repeats an earlier one": frame["time"].notna()
        & frame.duplicated(["stay", "time"]),
    }
    made, onset = (Moments.of(frame, role, zone) for role in ("time", "onset"))
    dropped[AFTER_THE_EVENT] = ~frame.duplicated(["stay", "time"]) & onset.is_at_or_before(made)
    frame = frame[~np.any(list(dropped.values()), axis=0)]
    if frame.empty:
        raise InputError("No score has a time, and lies before its stay's event.")
    stays = every_score_each(frame, spec.rules, zone)
    last_scored = Moments.of(newest.set_index("stay").loc[stays.pop("stay")], "time", zone)
    findings = [Finding(reason, int(rows.sum()), True) for reason, rows in dropped.items()]
    unknown = int((stays["outcome"] == UNKNOWN).sum())
    findings.append(Finding("stay with an unreadable event time", unknown))
    return stays, [*findings, *_leave_out_unfinished(stays, last_scored, spec)]


def _leave_out_unfinished(stays: pd.DataFrame, last: Moments, spec: StayColumns) -> list[Finding]:
    """Those that have had an event go too, or the stays that are left would have too many."""
    horizon = spec.rules.horizon
    until = instant(spec.as_of) if spec.as_of else followed_until(stays, last, horizon, spec.now)
    if until is None:
        return []
    unfinished, day = is_unfinished(last, horizon, until), until.astype("datetime64[D]")
    if unfinished.all():
        raise InputError(
            f"No stay's horizon had passed by {day}, so no outcome is known. If the table was "
            "extracted later, give that time as the as_of option (--as-of)."
        )
    stays.loc[unfinished, "outcome"] = UNKNOWN
    reason = f"stay with no outcome, since its horizon had not passed by {day}"
    return [Finding(reason, int(unfinished.sum()))]


def _check(spec: TableSpec) -> None:
    if (spec.label is None) == (spec.stays is None):
        raise InputError(
            'Give a "label" or, for stays with many scores, the event time in its place.'
        )
    if not spec.score and ("flag" not in spec.extra or spec.threshold is not None or spec.stays):
        raise InputError(
            'Give a "score". Only a "flag" with a "label" and no threshold needs none.'
        )
    if spec.score_kind not in ("probability", "percent", "rank"):
        raise InputError('The score kind must be "probability", "percent" or "rank".')
    if "overall" in spec.dimensions:
        raise InputError('"overall" cannot name a subgroup. Rename the column.')
    if any(spec.subject in columns for columns in spec.dimensions.values()):
        raise InputError(f'"{spec.subject}" identifies a person, so it cannot be a subgroup.')
    if spec.threshold is not None:
        try:
            check_threshold(spec.threshold, spec.score_kind)
        except ValueError as error:
            raise InputError(f"The {error}") from None
