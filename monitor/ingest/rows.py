"""Labelled predictions in memory, and their conversion to what the statistics take."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from monitor.config.model import SCORE_CEILING, Model, ScoreKind
from monitor.results.periods import Finding, SiteFinding, merge_findings
from monitor.results.slices import MISSING_GROUP
from monitor.sources.cells import Raw
from monitor.sources.opening import group_role
from monitor.sources.times import Instants, clocks
from monitor.stats.sample import UNKNOWN, Bools, Floats, Sample

Days = NDArray[np.datetime64]
Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Faulty:
    """The prediction times and the sites of the rows that have one fault."""

    reason: str
    dropped: bool
    blinds: bool
    times: Instants
    sites: Raw

    def take(self, rows: Bools) -> "Faulty":
        return replace(self, times=self.times[rows], sites=self.sites[rows])


class DayOfScores(NamedTuple):
    """Where stays have many: the scores made on one day, of one site's stays."""

    midnight: np.datetime64
    site: str | None
    scores: int


@dataclass(frozen=True)
class Rows:
    """In order of time. These never leave the process that read them.

    The frame has `time`, `score`, `flagged`, `threshold`, `outcome`, `event`, `known`, `repeats`,
    the hashes `subject` and `content`, and whichever of `id`, `override`, `intervention`,
    `group:NAME`, `number:NAME` and `challenger:NAME` the model names. See also `episodes`.
    Where the wait for a label runs from a stay's end, it has `ends` and whether it is still `open`.

    With label values to ignore, it has `ignored`. With interim horizons or `followed_until`, it has
    `onset_days`: from the start of the horizon to the first event, and NaN with no such time. With
    `followed_until`, it has `followed_days`; see `observation`.
    """

    frame: pd.DataFrame
    faults: Sequence[Faulty] = field(default_factory=tuple)
    scored: Sequence[DayOfScores] = field(default_factory=tuple)

    def between(self, start: np.datetime64, end: np.datetime64) -> Self:
        first, last = np.searchsorted(self.frame["time"].to_numpy(), np.array([start, end]))
        faults = [f.take((f.times >= start) & (f.times < end)) for f in self.faults]
        scored = [day for day in self.scored if start <= day.midnight < end]
        return type(self)(self.frame.iloc[first:last], faults, scored)

    @property
    def predictions(self) -> int:
        """A stay's row stands for all of its scores."""
        frame = self.frame
        return int(frame["score_count"].sum()) if "score_count" in frame else len(frame)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return merge_findings(Finding(f.reason, len(f.times), f.dropped) for f in self.faults)

    @property
    def site_findings(self) -> tuple[SiteFinding, ...]:
        rows = Counter((site, f.reason, f.blinds) for f in self.faults for site in f.sites.tolist())
        return tuple(SiteFinding(s, why, n, blinds) for (s, why, blinds), n in sorted(rows.items()))

    @property
    def site_scores(self) -> tuple[tuple[str | None, int], ...]:
        scores: Counter[str | None] = Counter()
        for day in self.scored:
            scores[day.site] += day.scores
        return tuple(sorted(scores.items()))


def stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate, keeping groups categorical when the frames have met different ones."""
    if len(frames) == 1:
        return frames[0].reset_index(drop=True)
    groups = list(frames[0].select_dtypes("category").columns)
    whole = pd.concat([frame.drop(columns=groups) for frame in frames], ignore_index=True)
    for name in groups:
        whole[name] = union_categoricals([frame[name] for frame in frames])
    return whole[frames[0].columns]


def sites_of(frame: pd.DataFrame, model: Model) -> "pd.Series[str]":
    """As slices name them. All None for a model that has no sites."""
    if not model.site:
        return pd.Series([None] * len(frame), frame.index, dtype=object)
    sites = frame[group_role(model.site)].cat
    names = np.array([*sites.categories, MISSING_GROUP], object)  # the code for none is -1
    return pd.Series(names[sites.codes.to_numpy()], frame.index, dtype=object)


def without_outcomes(frame: pd.DataFrame, rows: Bools) -> pd.DataFrame:
    return frame.assign(
        outcome=frame["outcome"].mask(rows, UNKNOWN),
        event=frame["event"].mask(rows),
        known=frame["known"].mask(rows),
    )


def content_hashes(frame: pd.DataFrame) -> Hashes:
    return np.asarray(pd.util.hash_pandas_object(frame, index=False, categorize=False))


def subject_hashes(frame: pd.DataFrame, anonymous: Sequence[str]) -> Hashes:
    """One hash for the rows of a subject, else of an episode, else of an id.

    A row with none of these is its own subject, known by the `anonymous` columns, so that no
    interval depends on the order of rows.
    """
    hashes = np.zeros(len(frame), np.uint64)
    pending = np.ones(len(frame), bool)
    for role in ("subject", "episode", "id"):
        if role in frame and pending.any():
            keys = frame[role].to_numpy()
            named = pending & pd.notna(keys)
            hashes[named] = pd.util.hash_array(keys[named], categorize=False)
            pending &= ~named
    if pending.any():
        rest = frame[pending]
        order = np.argsort(content_hashes(rest))
        looks = pd.Series(content_hashes(rest[list(anonymous)])[order])
        numbered = pd.DataFrame({"looks": looks, "twin": looks.groupby(looks).cumcount()})
        hashes[np.flatnonzero(pending)[order]] = content_hashes(numbered)
    return hashes


def as_probability(scores: Floats, kind: ScoreKind) -> Floats | None:
    if kind == "probability":
        return scores  # and no copy, which would add 8 bytes a row to a run's peak of memory
    return scores / SCORE_CEILING[kind] if kind in SCORE_CEILING else None


def exempt_rows(frame: pd.DataFrame) -> Bools | None:
    """Those that can have no outcome, so that no label of theirs is missing."""
    if "left_out" in frame:
        return np.asarray(frame["left_out"] != "")
    return frame["ignored"].to_numpy(bool) if "ignored" in frame else None


def to_sample(frame: pd.DataFrame, kind: ScoreKind, label_lag: timedelta | None = None) -> Sample:
    """Give `label_lag` only where labels have both a time and a time of recording."""
    score = frame["score"].to_numpy()
    threshold = frame["threshold"].to_numpy()
    delay = late = None
    if label_lag is not None:
        waited = frame["known"].to_numpy() - frame["event"].to_numpy()
        delay = np.maximum(waited / np.timedelta64(1, "D"), 0)
        late = waited > np.timedelta64(label_lag)
    if "scores" in frame:
        sample = to_sample(frame.drop(columns="scores"), "rank", label_lag)
        return replace(
            sample,
            ceiling=np.full(len(frame), SCORE_CEILING[kind]) if kind in SCORE_CEILING else None,
            **{
                name: frame[name].to_numpy()
                for name in ("scores", "lead", "in_horizon", "fired", "days")
            },
        )
    return Sample(
        exempt=exempt_rows(frame),
        score=score,
        flagged=frame["flagged"].to_numpy(),
        outcome=frame["outcome"].to_numpy(),
        subject=frame["subject"].to_numpy(),
        probability=as_probability(score, kind),
        threshold=None if np.isnan(threshold).any() else as_probability(threshold, kind),
        overridden=frame["override"].to_numpy() if "override" in frame else None,
        treated=frame["intervention"].to_numpy() == 1 if "intervention" in frame else None,
        label_delay=delay,
        label_late=late,
    )


def local_days(frame: pd.DataFrame, zone: ZoneInfo) -> Days:
    return clocks(frame["time"].to_numpy(), zone).astype("datetime64[D]")


def without_open_outcomes(frame: pd.DataFrame) -> pd.DataFrame:
    """For a mature window, whose few longest stays may not be over."""
    return without_outcomes(frame, frame["open"].to_numpy(bool)) if "open" in frame else frame


def had_care(frame: pd.DataFrame) -> Bools:
    if "intervention" not in frame:
        return np.zeros(len(frame), bool)
    return np.asarray(frame["intervention"].to_numpy() == 1)
