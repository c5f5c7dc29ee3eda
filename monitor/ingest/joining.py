"""Giving each prediction, or each stay of many scores, the outcome that its labels say."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.ingest.batch import Batch
from monitor.ingest.episodes import (
    AFTER_THE_EVENT,
    every_score_each,
    number_stays,
    one_score_each,
    with_onsets,
)
from monitor.ingest.labels import Vocabulary, outcomes, pair_up, standing_labels
from monitor.ingest.moments import Moments
from monitor.ingest.observation import add_follow_up, days_between
from monitor.ingest.readmissions import (
    FAULTS,
    FAULTS_WITH_NO_OUTCOME,
    NO_STAY,
    NOT_ENDED,
    judge_stays,
)
from monitor.results.calendar import Calendar
from monitor.stats.sample import UNKNOWN, Bools

_STILL_SCORED = 'score made after the event, and counted. If stays have many, use pick = "every"'


@dataclass(frozen=True)
class LabelJoin:
    """For explicit labels and events. A table of stays has `label_from_stays`."""

    model: Model
    vocabulary: Vocabulary | None  # None where labels are events
    as_of: np.datetime64

    def label(self, batch: Batch, rows_of_labels: pd.DataFrame) -> None:
        frame, model = batch.frame, self.model
        labels = standing_labels(rows_of_labels, self.vocabulary, self.as_of, model)
        if self._join_key(frame) != model.label_key:
            # An event filed under one score of a stay belongs to the whole stay.
            stay_of = dict(zip(frame["id"], _stays(frame), strict=True))
            labels["key"] = labels["key"].map(stay_of).astype(object)
        if model.predictions.episode:
            self._one_row_a_stay(batch, labels)
        self._add_outcomes(batch, labels)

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

    def _add_outcomes(self, batch: Batch, labels: pd.DataFrame) -> None:
        frame, model = batch.frame, self.model
        pairs, made = self._pairs(frame, labels), Moments.of(frame, "time", model.zone)
        horizon_from = self._horizon_start(frame)
        explicit = self.vocabulary is not None
        found = outcomes(
            made, pairs, explicit, self._by_subject, model.horizon, horizon_from, self.as_of
        )
        keyless = frame[model.label_key].isna().to_numpy()
        frame["outcome"] = np.where(keyless, UNKNOWN, found.outcome).astype(np.int8)
        frame["event"], frame["known"] = found.event, found.known
        batch.note(
            f"prediction with no {model.label_key} to match a label by", keyless, blinds=True
        )
        for reason, rows in found.faults.items():
            batch.note(reason, rows, blinds=bool((found.outcome[rows] == UNKNOWN).all()))
        if model.labels.ignore:
            frame["ignored"] = found.ignored
        _add_timing(batch, model, made, found.onset)
        if model.counts_every_score:
            onset = frame.pop("onset")
            frame["ends"] = onset.fillna(frame["last"])
            last = Moments.of(frame, "last", model.zone).latest
            is_due = last + np.timedelta64(Calendar.of(model).wait) <= self.as_of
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

    @property
    def _by_subject(self) -> bool:
        return self.model.label_key == "subject"


def _add_timing(batch: Batch, model: Model, start: Moments, onset: Moments) -> None:
    """Only for the models that use it, since every column costs memory."""
    if model.interim_days or model.predictions.followed_until:
        batch.frame["onset_days"] = np.maximum(days_between(start, onset), 0)
    if model.predictions.followed_until:
        add_follow_up(batch, model, start)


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


def label_from_stays(batch: Batch, stays: pd.DataFrame, model: Model, now: np.datetime64) -> None:
    frame, keys = batch.frame, batch.frame[model.label_key]
    judged = judge_stays(stays, model, now)
    has_stay = keys.isin(judged.index).to_numpy()
    judged = judged.reindex(pd.Index(keys, dtype=object)).set_axis(frame.index)
    # A warehouse may load a stay only once it has ended.
    is_lost = ~has_stay & (frame["time"] + Calendar.of(model).wait <= now).to_numpy()
    left_out = judged["left_out"].where(has_stay, np.where(is_lost, NO_STAY, NOT_ENDED))
    frame["left_out"] = pd.Categorical(left_out.fillna("").astype(object))
    frame["outcome"] = np.where(left_out.isna(), judged["event"].notna(), UNKNOWN).astype(np.int8)
    for name in ("event", "known", "ends"):
        frame[name] = judged[name].to_numpy("datetime64[us]")
    is_due = frame["ends"] + Calendar.of(model).wait <= now
    frame["open"] = (left_out == NOT_ENDED) | (left_out.isna() & ~is_due)
    batch.note(NO_STAY, is_lost, blinds=True)
    for fault in FAULTS:
        batch.note(fault, judged[fault].eq(True), blinds=fault in FAULTS_WITH_NO_OUTCOME)
    no_dates = np.zeros(len(frame), bool)
    ends, event = (Moments(frame[n].to_numpy(), no_dates, model.zone) for n in ("ends", "event"))
    _add_timing(batch, model, ends, event)
