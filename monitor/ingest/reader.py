"""Reading a stretch of a model's predictions, each counted once and joined to its label."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.errors import UnavailableError
from monitor.ingest.batch import Batch
from monitor.ingest.episodes import (
    AFTER_THE_EVENT,
    every_score_each,
    number_stays,
    one_score_each,
    with_onsets,
)
from monitor.ingest.false_stays import refuse_shared_stays
from monitor.ingest.flagging import flag_rows
from monitor.ingest.labels import Vocabulary, outcomes, pair_up, standing_labels
from monitor.ingest.moments import Moments
from monitor.ingest.readmissions import (
    FAULTS,
    FAULTS_WITH_NO_OUTCOME,
    NO_STAY,
    NOT_ENDED,
    judge_stays,
    stays_around,
)
from monitor.ingest.repeats import BACKFILLED, REPEATED, backfilled, repeats
from monitor.ingest.rows import (
    Rows,
    content_hashes,
    sites_of,
    stack,
    subject_hashes,
    without_open_outcomes,
)
from monitor.ingest.screening import refuse_identifiers, stray_scores
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Period, Window
from monitor.sources.columns import unreadable
from monitor.sources.dates import date_role, with_midnights_as_dates
from monitor.sources.opening import challenger_role, label_layout, open_table, prediction_layout
from monitor.sources.table import Table
from monitor.sources.times import instant
from monitor.stats.ordering import order_by
from monitor.stats.sample import UNKNOWN, Bools, Ints

NO_TIME_FINDING = "prediction with an empty, unreadable or implausible time"
_STILL_SCORED = 'score made after the event, and counted. If stays have many, use pick = "every"'
NO_SCORE_FINDING = "prediction with an empty or unreadable score"


class MidnightDates(NamedTuple):
    """The roles of the time columns in which 00:00 stands for a whole day."""

    predictions: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reader:
    """All that a worker needs to read rows for itself. A row does not depend on the stretch."""

    model: Model
    as_of: datetime
    has_repeats: bool  # some id occurs twice, perhaps windows apart
    vocabulary: Vocabulary | None  # None where labels are events
    label_rows: int  # in the whole source, when the run began
    midnight_dates: MidnightDates = field(default_factory=MidnightDates)

    @property
    def today(self) -> date:
        return Calendar.of(self.model).today(self.as_of)

    def read(self, span: Window) -> Rows:
        calendar = Calendar.of(self.model)
        start, end = (instant(calendar.midnight(day)) for day in span)
        with open_table(self.model.predictions, prediction_layout(self.model)) as table:
            batch = Batch(self._predictions(table, start, end), self.model)
        refuse_identifiers(batch.frame, prediction_layout(self.model))
        self._drop_unusable(batch)
        if self.model.labels.kind:
            self._label_from_stays(batch)
        else:
            labels = self._labels(batch.frame)
            if self.model.predictions.episode:
                self._one_row_a_stay(batch, labels)
            self._label(batch, labels)
        return Rows(self._finish(batch.frame), batch.faults, batch.scored).between(start, end)

    def _predictions(self, table: Table, start: np.datetime64, end: np.datetime64) -> pd.DataFrame:
        # One event can answer a subject's predictions in several windows, and must count once.
        # Dates can add a day at either end of the horizon.
        reach = np.timedelta64(self.model.horizon + 2 * DAY if self._by_subject else 0, "us")
        near, rest = table.split("time", start - reach, end + reach)
        frame = near.between("time", start - reach, end + reach)
        refuse_shared_stays(frame, prediction_layout(self.model))
        related = "episode" if "episode" in frame else "id" if self.has_repeats else None
        if related:
            keyed = frame[related].notna() & ~unreadable(frame, "time")
            keys = pd.unique(frame.loc[keyed, related].to_numpy())
            relatives = [part.matching(related, keys) for part in (near, rest)]
            frame = stack([frame[~keyed], *(r[~unreadable(r, "time")] for r in relatives)])
        is_made = frame["time"] <= instant(self.as_of)
        frame = frame if is_made.all() else frame[is_made]
        return with_midnights_as_dates(frame, self.midnight_dates.predictions, self.model.zone)

    def _drop_unusable(self, batch: Batch) -> None:
        batch.drop(NO_TIME_FINDING, unreadable(batch.frame, "time"))
        batch.drop(NO_SCORE_FINDING, batch.frame["score"].isna())
        self._screen_scores(batch)
        batch.drop(REPEATED, repeats(batch.frame, self.model, self.has_repeats), blinds=False)
        batch.drop(BACKFILLED, backfilled(batch.frame, self.model), blinds=False)
        decided = flag_rows(batch.frame, self.model)
        if "flag" in batch.frame:
            absent = batch.frame["flag"] == UNKNOWN
            batch.note("prediction with no flag; the threshold decided", absent & decided)
            batch.drop("prediction with no flag", absent & ~decided)
        for role, column in prediction_layout(self.model).columns.items():
            if column.kind in ("number", "boolean") and role != "flag":
                batch.note(f'unreadable value in "{column.name}"', unreadable(batch.frame, role))

    def _screen_scores(self, batch: Batch) -> None:
        model, layout = self.model, prediction_layout(self.model)
        for role in ("score", *(challenger_role(c.title) for c in model.challengers)):
            stray = stray_scores(batch.frame, role, model)
            if role == "score":
                batch.drop("prediction with a score out of range", stray)
            else:
                batch.note(f'score out of range in "{layout.columns[role].name}"', stray)
                batch.frame[role] = batch.frame[role].mask(stray)

    def _labels(self, frame: pd.DataFrame) -> pd.DataFrame:
        keys = frame[self.model.label_key].dropna().to_numpy()
        with open_table(self.model.labels, label_layout(self.model)) as table:
            found = table.matching("key", pd.unique(keys))
            refuse_if_reloading("labels", self.label_rows, table.count())
        model = self.model
        found = with_midnights_as_dates(found, self.midnight_dates.labels, model.zone)
        labels = standing_labels(
            found, self.vocabulary, instant(self.as_of), model.assumed_delay, model.zone
        )
        if self._join_key(frame) != self.model.label_key:
            # An event filed under one score of a stay belongs to the whole stay.
            stay_of = dict(zip(frame["id"], _stays(frame), strict=True))
            labels["key"] = labels["key"].map(stay_of).astype(object)
        return labels

    def _join_key(self, frame: pd.DataFrame) -> str:
        key = self.model.label_key
        return "stay" if key == "id" and "episode" in frame and not self.vocabulary else key

    def _pairs(self, frame: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
        key = self._join_key(frame)
        keys = _stays(frame) if key == "stay" else frame[key]
        rows = np.flatnonzero(keys.isin(labels["key"]))  # few have an event
        pairs = pair_up(keys.to_numpy()[rows], labels)
        return pairs.assign(row=rows[pairs["row"].to_numpy()])

    def _one_row_a_stay(self, batch: Batch, labels: pd.DataFrame) -> None:
        frame, model = batch.frame, self.model
        frame["stay"] = number_stays(frame)
        events = self._events_of_stays(frame, labels[labels["outcome"] == 1])
        batch.frame = with_onsets(frame, events, model.zone)
        made, onset = (Moments.of(batch.frame, role, model.zone) for role in ("time", "onset"))
        # A date does not say which of that day's scores came before the event, so they all count.
        if model.counts_every_score:
            batch.drop(AFTER_THE_EVENT, onset.is_at_or_before(made), blinds=False)
            batch.replace_scores(every_score_each(batch.frame, model.stay_rules, model.zone))
        else:
            batch.drop(AFTER_THE_EVENT, onset.is_before(made), blinds=False)
            batch.replace_scores(one_score_each(batch.frame, model.predictions.pick or ""))

    def _events_of_stays(self, frame: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
        """Each event beside its `stay`."""
        zone, key = self.model.zone, self._join_key(frame)
        # Pairing every score with every event of its stay would take memory as their product.
        one_each = frame.drop_duplicates(list(dict.fromkeys(("stay", key))))
        events = self._pairs(one_each, labels)
        events["stay"] = one_each["stay"].to_numpy()[events["row"]]
        if not self._by_subject:
            return events
        by_stay = frame.groupby("stay")["time"]
        first, last = (
            Moments.of(frame.loc[rows.loc[events["stay"]]], "time", zone)
            for rows in (by_stay.idxmin(), by_stay.idxmax())
        )
        happened = Moments.of(events, "event", zone)
        is_outside = happened.is_at_or_before(first) | happened.is_beyond(self.model.horizon, last)
        return events[~is_outside]

    def _label_from_stays(self, batch: Batch) -> None:
        model, now = self.model, instant(self.as_of)
        if pick := model.predictions.pick:
            batch.frame["stay"] = number_stays(batch.frame)
            batch.replace_scores(one_score_each(batch.frame, pick))
        frame, keys = batch.frame, batch.frame[model.label_key]
        with open_table(model.labels, label_layout(model)) as table:
            stays = stays_around(table, pd.unique(keys.dropna().to_numpy()))
            refuse_if_reloading("labels", self.label_rows, table.count())
        stays = with_midnights_as_dates(stays, self.midnight_dates.labels, model.zone)
        judged = judge_stays(stays, model, now)
        has_stay = keys.isin(judged.index).to_numpy()
        judged = judged.reindex(pd.Index(keys, dtype=object)).set_axis(frame.index)
        # A warehouse may load a stay only once it has ended.
        is_lost = ~has_stay & (frame["time"] + Calendar.of(model).wait <= now).to_numpy()
        left_out = judged["left_out"].where(has_stay, np.where(is_lost, NO_STAY, NOT_ENDED))
        frame["left_out"] = pd.Categorical(left_out.fillna("").astype(object))
        frame["outcome"] = np.where(left_out.isna(), judged["event"].notna(), UNKNOWN).astype(
            np.int8
        )
        for name in ("event", "known", "ends"):
            frame[name] = judged[name].to_numpy("datetime64[us]")
        is_due = frame["ends"] + Calendar.of(model).wait <= now
        frame["open"] = (left_out == NOT_ENDED) | (left_out.isna() & ~is_due)
        batch.note(NO_STAY, is_lost, blinds=True)
        for fault in FAULTS:
            batch.note(fault, judged[fault].eq(True), blinds=fault in FAULTS_WITH_NO_OUTCOME)

    def _label(self, batch: Batch, labels: pd.DataFrame) -> None:
        frame, model = batch.frame, self.model
        pairs, made = self._pairs(frame, labels), Moments.of(frame, "time", model.zone)
        horizon_from = self._horizon_start(frame)
        explicit = self.vocabulary is not None
        found = outcomes(made, pairs, explicit, self._by_subject, model.horizon, horizon_from)
        keyless = frame[model.label_key].isna().to_numpy()
        frame["outcome"] = np.where(keyless, UNKNOWN, found.outcome).astype(np.int8)
        frame["event"], frame["known"] = found.event, found.known
        batch.note(
            f"prediction with no {model.label_key} to match a label by", keyless, blinds=True
        )
        for reason, rows in found.faults.items():
            batch.note(reason, rows, blinds=bool((found.outcome[rows] == UNKNOWN).all()))
        if model.counts_every_score:
            onset = frame.pop("onset")
            frame["ends"] = onset.fillna(frame["last"])
            last = Moments.of(frame, "last", model.zone).latest
            is_due = last + np.timedelta64(Calendar.of(model).wait) <= instant(self.as_of)
            frame["open"] = ~is_due & onset.isna()
        elif self._by_subject and not model.predictions.episode:
            batch.note(_STILL_SCORED, _is_scored_on(frame, pairs, model))

    def _horizon_start(self, frame: pd.DataFrame) -> Moments | None:
        """None where an event counts at any time, as one does that is filed under its stay."""
        zone = self.model.zone
        if not self.model.counts_every_score:
            return Moments.of(frame, "time", zone)
        if not self._by_subject:
            return None
        # The scores after an event are gone by now, so a stay's last may lie long before it.
        last = Moments.of(frame, "last", zone)
        return replace(last, at=frame["onset"].fillna(frame["last"]).to_numpy())

    def _finish(self, frame: pd.DataFrame) -> pd.DataFrame:
        marks = ("unreadable:", date_role(""))
        frame = frame.drop(columns=[name for name in frame if str(name).startswith(marks)])
        frame["subject"] = subject_hashes(frame, anonymous=("time", "score"))
        frame["repeats"] = 0
        if self._by_subject:
            events = frame[frame["outcome"] == 1]
            shared = events.groupby(["subject", "event"])["score"].transform("size")
            frame["repeats"] = shared.reindex(frame.index, fill_value=0)
        frame = frame.drop(columns=["episode", "flag"], errors="ignore")
        frame["content"] = content_hashes(
            frame.drop(columns=["id", "scores", "open"], errors="ignore")
        )
        order = order_by(frame["time"].to_numpy().view("i8"), frame["content"].to_numpy())
        return frame.iloc[order].reset_index(drop=True)

    @property
    def _by_subject(self) -> bool:
        return self.model.label_key == "subject"


def refuse_if_reloading(name: str, rows_before: int, rows_now: int) -> None:
    """A live table grows a little during a run. It does not shrink by a tenth or gain a fifth."""
    if not 0.9 * rows_before <= rows_now <= 1.2 * rows_before + 100:
        raise UnavailableError(
            f"The source of {name} went from {rows_before:,} rows to {rows_now:,} during the run, "
            "perhaps in a reload. Results are kept."
        )


def _is_scored_on(frame: pd.DataFrame, pairs: pd.DataFrame, model: Model) -> Bools:
    """Scores soon after an event, of a patient who is scored several times in a horizon."""
    row, event = pairs["row"].to_numpy(), Moments.of(pairs, "event", model.zone)
    made = Moments.of(frame, "time", model.zone)[row]
    is_soon = event.is_at_or_before(made) & ~made.is_beyond(model.horizon, event)
    rows = frame.iloc[np.unique(row)].sort_values("time")
    is_often = rows["time"] - rows.groupby("subject")["time"].shift(3) <= model.horizon
    return np.isin(np.arange(len(frame)), row[is_soon]) & frame.index.isin(rows.index[is_often])


def _stays(frame: pd.DataFrame) -> "pd.Series[str]":
    return frame["episode"].where(frame["episode"].notna(), "\0" + frame["id"])


def read_windows(
    reader: Reader, spans: Sequence[Window], windows: Sequence[Window], drop: tuple[str, ...] = ()
) -> pd.DataFrame:
    """The rows of `windows`, read a span at a time, less the columns that start as in `drop`."""
    frames = []
    for span in spans:
        rows = reader.read(span)
        kept = [name for name in rows.frame.columns if not name.startswith(drop)]
        frames.append(rows.frame.loc[positions_in(rows, windows, reader.model), kept])
    return without_open_outcomes(stack(frames))


def at_sites(frame: pd.DataFrame, model: Model, sites: Mapping[Window, Collection[str]]) -> Bools:
    """The rows of each window that are from its given sites. The frame is in order of time."""
    found = np.zeros(len(frame), bool)
    for window, names in sites.items():
        if names:
            rows = rows_in(Rows(frame.reset_index(drop=True)), window, model).frame
            found[rows.index] = sites_of(rows, model).isin(names)
    return found


def positions_in(rows: Rows, windows: Sequence[Window | Period], model: Model) -> Ints:
    return np.concatenate([rows_in(rows, window, model).frame.index for window in windows])


def rows_in(rows: Rows, window: Window | Period, model: Model) -> Rows:
    calendar = Calendar.of(model)
    return rows.between(*(instant(calendar.midnight(day)) for day in (window.start, window.end)))
