"""A stay's many scores, made into the one row that stands for it.

Frames have `stay`, a number for each, and `onset`: the time of its first event, if it has one.
"""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from monitor.config.model import TIER_COLUMN
from monitor.ingest.moments import Moments
from monitor.ingest.rows import content_hashes
from monitor.sources.dates import date_role
from monitor.sources.opening import group_role
from monitor.sources.times import NO_TIME
from monitor.stats.ordering import run_sizes
from monitor.stats.sample import Ints
from monitor.stats.stays import NO_EVENT, SINGLE_SCORE, StayRules, stay_figures

AFTER_THE_EVENT = "score made after the event"
_SECOND = np.timedelta64(1, "s")
_OF_ANY_SCORE = ("override", "intervention")


def number_stays(frame: pd.DataFrame) -> Ints:
    """A score with no stay is a stay of its own."""
    codes = pd.factorize(frame["episode"].to_numpy())[0]
    return np.where(codes >= 0, codes, -1 - np.arange(len(frame)))


def with_onsets(frame: pd.DataFrame, events: pd.DataFrame, zone: ZoneInfo) -> pd.DataFrame:
    """`events` has the `stay` and the time, `event`, of each. A date begins its day."""
    first = events.sort_values(["event", date_role("event")]).drop_duplicates("stay")
    onsets = Moments.of(first, "event", zone)
    at = pd.Index(first["stay"]).get_indexer(pd.Index(frame["stay"]))  # -1 where there is none
    with_none = Moments(np.append(onsets.at, NO_TIME), np.append(onsets.is_date, False), zone)
    return frame.assign(**with_none[at].columns("onset"))


def one_score_each(frame: pd.DataFrame, pick: str) -> pd.DataFrame:
    made, by_stay = frame["time"].to_numpy().view("i8"), frame.groupby("stay")
    preference = {"first": made, "last": -made, "max": -frame["score"].to_numpy()}[pick]
    order = np.lexsort((content_hashes(frame.drop(columns="stay")), made, preference))
    frame = frame.assign(score_count=by_stay["score"].transform("size"))
    if pick != "first":  # the choice may change for as long as the stay goes on
        frame["last"] = by_stay["time"].transform("max")
    if pick == "max":  # a snooze can put the flag on a lower score
        frame["flagged"] = by_stay["flagged"].transform("any")
    return frame.iloc[order].drop_duplicates("stay").drop(columns="onset", errors="ignore")


def every_score_each(frame: pd.DataFrame, rules: StayRules, zone: ZoneInfo) -> pd.DataFrame:
    """A stay has the time and groups of its first score, and the tier of its highest."""
    content = content_hashes(frame.drop(columns="stay"))
    order = np.lexsort((content, frame["time"].to_numpy(), frame["stay"].to_numpy()))
    frame, content = frame.iloc[order], content[order]
    stay = pd.factorize(frame["stay"].to_numpy())[0]
    starts, made = np.flatnonzero(np.diff(stay, prepend=-1)), frame["time"].to_numpy()
    stays = frame.iloc[starts].reset_index(drop=True)
    if frame.empty:
        figures = dict.fromkeys(("lead", "in_horizon", "fired", "days", "score_count", "scores"), 0)
        return stays.assign(**figures, **Moments.of(stays, "time", zone).columns("last"))

    scored, onset = (Moments.of(frame, role, zone) for role in ("time", "onset"))
    wait = scored.until(onset)
    scores = np.empty(len(frame), SINGLE_SCORE)
    scores["score"] = frame["score"]
    scores["near"] = ~np.isnat(wait) & ~onset.is_beyond(rules.horizon, scored)
    scores["since"] = np.minimum((made - made[starts][stay]) / _SECOND, NO_EVENT)
    scores["until"] = np.fmin(wait / _SECOND, NO_EVENT)
    flagged = frame["flagged"].to_numpy()
    # A recorded flag may be snoozed while the score stays high.
    is_over = flagged | (frame["score"] >= frame["threshold"]).to_numpy()
    packed = np.empty(len(starts), object)
    for at, part in enumerate(np.split(scores, starts[1:])):
        packed[at] = part
    for name in frame:
        if name in _OF_ANY_SCORE or str(name).startswith("challenger:"):
            stays[name] = np.fmax.reduceat(frame[name].to_numpy(), starts)
        elif name == group_role(TIER_COLUMN):
            highest = np.maximum.reduceat(frame[name].cat.codes.to_numpy(), starts)
            stays[name] = pd.Categorical.from_codes(highest, frame[name].cat.categories)
    return stays.assign(
        **stay_figures(scores, stay, flagged, is_over, rules),
        scores=packed,
        score_count=run_sizes(starts, len(frame)),
        **scored[np.append(starts[1:], len(frame)) - 1].columns("last"),
        all_content=np.add.reduceat(content, starts),
    )
