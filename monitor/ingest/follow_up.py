"""Which stays of a single table have been followed for their whole horizon.

A table does not say when it was extracted, and a stay that was too new by then looks like one
with no event.
"""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from monitor.ingest.moments import Moments
from monitor.sources.times import ZONE_MARGIN, instant
from monitor.stats.sample import Bools

# Lenient, since a false alarm only leaves out the newest stays, and says so.
_BY_CHANCE = 0.1


def followed_until(
    stays: pd.DataFrame, last_scored: Moments, horizon: timedelta, now: datetime
) -> np.datetime64 | None:
    """When the table's outcomes end, where the user has not said. None if nothing shows an end.

    That is at the table's latest time if its newest stays are short of events, and otherwise now.
    """
    today, newest_score = instant(now), last_scored.at.max()
    # De-identified data may be shifted into the future, where the clock says nothing of it.
    is_shifted = np.median(last_scored.at.view("i8")) > instant(now + ZONE_MARGIN).view("i8")
    onsets = stays["onset"].to_numpy()
    times = np.concatenate(
        [last_scored.at, onsets[onsets <= newest_score + np.timedelta64(horizon)]]
    )
    times = times if is_shifted else times[times <= today]
    if len(times):
        newest = is_unfinished(last_scored, horizon, times.max())
        if newest.mean() > 0.5:  # too few are finished to compare with, so take the later half
            began = stays["time"].to_numpy().view("i8")
            newest = began > np.median(began)
        if _are_short_of_events(newest, stays["outcome"].to_numpy() == 1):
            return np.datetime64(times.max())
    return None if is_shifted else today


def is_unfinished(last_scored: Moments, horizon: timedelta, until: np.datetime64) -> Bools:
    return np.asarray(last_scored.latest + np.timedelta64(horizon) > until)


def _are_short_of_events(chosen: Bools, has_event: Bools) -> bool:
    """By Fisher's exact test against the other stays."""
    from scipy.stats import hypergeom  # slow to import, and no run needs it

    chance = hypergeom.cdf(has_event[chosen].sum(), len(chosen), has_event.sum(), chosen.sum())
    return bool(chance < _BY_CHANCE)
