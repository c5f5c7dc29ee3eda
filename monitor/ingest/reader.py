"""Reading a stretch of a model's predictions, each counted once and joined to its label."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.errors import UnavailableError
from monitor.ingest.batch import Batch
from monitor.ingest.episodes import (
    number_stays,
    one_score_each,
)
from monitor.ingest.false_stays import refuse_shared_stays
from monitor.ingest.flagging import flag_rows
from monitor.ingest.joining import LabelJoin, label_from_stays
from monitor.ingest.labels import Vocabulary
from monitor.ingest.readmissions import (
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
from monitor.sources.cells import Raw
from monitor.sources.columns import unreadable
from monitor.sources.dates import date_role, with_midnights_as_dates
from monitor.sources.opening import challenger_role, label_layout, open_table, prediction_layout
from monitor.sources.table import Table
from monitor.sources.times import instant
from monitor.stats.ordering import order_by
from monitor.stats.sample import UNKNOWN, Bools, Ints

NO_TIME_FINDING = "prediction with an empty, unreadable or implausible time"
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
        if not self.model.has_score:
            batch.frame["score"] = (batch.frame["flag"] == 1).astype(float)
        refuse_identifiers(batch.frame, prediction_layout(self.model))
        self._drop_unusable(batch)
        if self.model.labels.kind:
            self._label_from_stays(batch)
        else:
            labels = self._labels(batch.frame, lambda table, keys: table.matching("key", keys))
            LabelJoin(self.model, self.vocabulary, instant(self.as_of)).label(batch, labels)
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

    def _labels(
        self, frame: pd.DataFrame, find: Callable[[Table, Raw], pd.DataFrame]
    ) -> pd.DataFrame:
        """The rows of the labels' source that `find` gives for these predictions' keys."""
        keys = pd.unique(frame[self.model.label_key].dropna().to_numpy())
        with open_table(self.model.labels, label_layout(self.model)) as table:
            found = find(table, keys)
            refuse_if_reloading("labels", self.label_rows, table.count())
        return with_midnights_as_dates(found, self.midnight_dates.labels, self.model.zone)

    def _label_from_stays(self, batch: Batch) -> None:
        if pick := self.model.predictions.pick:
            batch.frame["stay"] = number_stays(batch.frame)
            batch.replace_scores(one_score_each(batch.frame, pick))
        stays = self._labels(batch.frame, stays_around)
        label_from_stays(batch, stays, self.model, instant(self.as_of))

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
