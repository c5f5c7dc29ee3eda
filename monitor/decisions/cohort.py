"""Rows whose outcomes are in, from a file or a configured model, to base a decision on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from monitor.config.model import Model, ScoreKind
from monitor.errors import InputError
from monitor.ingest.flagging import apply_policy, has_policy_changed, stated_thresholds
from monitor.ingest.rows import Days, local_days
from monitor.measure.care import CareCounts
from monitor.measure.expected import ExpectedRisk
from monitor.measure.partitions import partition
from monitor.measure.weights import weigh, weighted_sample
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Finding, Window
from monitor.results.slices import Dimensions, Partition, Slice
from monitor.stats.sample import UNKNOWN, Bools, Sample
from monitor.stats.stays import unpacked

ALL_DATES = Window(date.min, date.max)


@dataclass(frozen=True, eq=False, repr=False)  # no repr, since the frame holds patients' rows
class Cohort:
    """The frame is shaped like that of `Rows`, but one from a file may have no `time`."""

    frame: pd.DataFrame
    score_kind: ScoreKind
    dimensions: Dimensions
    given_threshold: float | None  # of a table. A model has a policy
    weeks: float | None = None  # of predictions that the rows amount to
    span: Window | None = None
    challengers: Mapping[str, float | None] = field(default_factory=dict)  # and their thresholds
    score_column: str | None = "score"  # None for flags alone
    model: Model | None = None
    today: date = date.max  # a change that is dated later has not happened
    only: tuple[Slice, ...] = ()  # the slices that it was narrowed to
    inputs: tuple[str, ...] = ()  # that were read for the file of misses
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    risk: ExpectedRisk | None = None  # what treated rows are counted by, if care is recorded

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: Bools) -> Self:
        return replace(self, frame=self.frame[rows].reset_index(drop=True))

    @property
    def zone(self) -> ZoneInfo:
        return self.model.zone if self.model else ZoneInfo("UTC")

    @cached_property
    def days(self) -> Days | None:
        return local_days(self.frame, self.zone) if "time" in self.frame else None

    @cached_property
    def partitions(self) -> list[Partition]:
        return partition(self.frame, self.dimensions)

    @cached_property
    def sample(self) -> Sample:
        """Flagged as they were at the time. Overrides and care would differ with other flags."""
        sample = weighted_sample(self.frame, self.score_kind, self.score_column is not None)
        if sample.one_sided is not None:  # what a site's other arm would give cannot be known
            sample = replace(sample, outcome=np.where(sample.one_sided, UNKNOWN, sample.outcome))
        return replace(sample, overridden=None, treated=None, scores=None, ceiling=None, lead=None)

    @property
    def weighting_note(self) -> str | None:
        sample = self.sample
        reasons = {"sampled labels": sample.is_sampled, "lost patients": sample.lost is not None}
        found = " and ".join(reason for reason, applies in reasons.items() if applies)
        if not found or sample.unlabelled_arm is not None:
            return None
        is_partial = sample.one_sided is not None and sample.one_sided.any()
        left_out = (
            " Sites that label one side of the flag only are left out of them."
            if is_partial
            else ""
        )
        return f"Outcome figures are weighted for {found}.{left_out}"

    def require_scores(self, purpose: str) -> None:
        if self.score_column is None:
            raise InputError(f"The model gives flags alone, so there is no score to {purpose}.")

    def require_labels_in_both_arms(self) -> None:
        if self.sample.unlabelled_arm is not None:
            raise InputError(
                "Only flagged rows have labels, or only unflagged ones, so nothing shows what "
                "other flags would catch. Label a random sample of the rest, or use more rows."
            )

    @cached_property
    def treated(self) -> Bools:
        """The rows with a known outcome that care may have changed."""
        if "intervention" not in self.frame:
            return np.zeros(len(self), bool)
        return np.asarray((self.frame["intervention"] == 1) & (self.sample.outcome != UNKNOWN))

    @cached_property
    def care(self) -> CareCounts | None:
        """None if there is no care to allow for."""
        if not (self.model and self.risk and self.treated.any()):
            return None
        return CareCounts.of_rows(self.frame, self.partitions, self.model, self.risk)

    @property
    def has_many_scores(self) -> bool:
        return "scores" in self.frame

    def single_scores(self) -> Self:
        """A row for each score, whose outcome is an event within the horizon."""
        scores, stay = unpacked(self.frame["scores"].to_numpy())
        frame = self.frame.drop(columns="scores").iloc[stay].reset_index(drop=True)
        frame["score"], frame["outcome"] = (
            scores["score"],
            frame["outcome"].where(frame["outcome"] < 0, scores["near"].astype(np.int8)),
        )
        return replace(self, frame=frame)

    @cached_property
    def threshold(self) -> float | None:
        """Today's, if one holds for all of these rows and their flags do not contradict it."""
        if self.model is None:
            return self.given_threshold
        frame = self.frame
        if has_policy_changed(frame, self.model, self.today):
            frame = frame.assign(threshold=np.nan)  # their flags say nothing of today's
        return stated_thresholds(frame, self.model, self.today).common

    @cached_property
    def flags_today(self) -> Bools | None:
        """The flags as recorded, unless the policy has changed since. None if there are none."""
        if self.model is None:
            return None if self.threshold is None else self.sample.flagged
        return self.frame["flagged_today"].to_numpy()


def model_cohort(
    frame: pd.DataFrame,
    model: Model,
    today: date,
    dates: Window = ALL_DATES,
    newest: int | None = None,
) -> Cohort | None:
    """Of the rows of whole windows, those within `dates`, and in the `newest` such windows."""
    if frame.empty:
        return None
    days, calendar = local_days(frame, model.zone), Calendar.of(model)
    present = np.unique(days[within(days, *dates)]).tolist()
    windows = sorted({calendar.window_of(day) for day in present})[-(newest or 0) :]
    parts = [Window(max(w.start, dates.start), min(w.end, dates.end)) for w in windows]
    if not parts:
        return None
    span = Window(parts[0].start, parts[-1].end)
    frame = frame[within(days, *span)].reset_index(drop=True)
    frame = frame if "weight" in frame else weigh(frame, model)
    # Decided before any narrowing, since a place on a list depends on who else is scored.
    flags = frame["flagged"].to_numpy()
    if has_policy_changed(frame, model, today):
        flags = apply_policy(frame, model, model.policy_on(today))[1]
    return Cohort(
        frame.assign(flagged_today=flags),
        model.risk_kind,
        model.dimensions,
        None,
        sum((part.end - part.start) / (7 * DAY) for part in parts),
        span,
        {challenger.title: challenger.threshold for challenger in model.challengers},
        model.predictions.score,
        model,
        today,
    )


def within(days: Days, start: date, end: date) -> Bools:
    return (days >= np.datetime64(start)) & (days < np.datetime64(end))
