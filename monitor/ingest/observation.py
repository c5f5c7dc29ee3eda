"""How long each patient was under observation, and when their event came."""

import numpy as np

from monitor.config.model import Model
from monitor.ingest.batch import Batch
from monitor.ingest.moments import Moments
from monitor.results.calendar import DAY
from monitor.sources.columns import unreadable
from monitor.stats.sample import Floats


def days_between(start: Moments, end: Moments) -> Floats:
    """NaN where either is missing."""
    return np.asarray(start.until(end) / np.timedelta64(1, "D"))


def add_follow_up(batch: Batch, model: Model, start: Moments) -> None:
    """Adds `followed_days` to labelled rows, whose horizons run from `start`.

    A patient with no date is followed throughout, and one with an event is followed until it.
    """
    frame, horizon = batch.frame, model.horizon / DAY
    seen = days_between(start, Moments.of(frame, "followed_until", model.zone))
    batch.note(
        f'unreadable value in "{model.predictions.followed_until}"',
        unreadable(frame, "followed_until"),
    )
    is_event = frame["outcome"].to_numpy() == 1
    # A table of survival has one date for each patient, which for a death is the date of death.
    onset = frame["onset_days"].to_numpy()
    onset = np.where(is_event & np.isnan(onset), seen, onset)
    followed = np.nan_to_num(np.where(is_event, onset, seen), nan=horizon)
    # Cut at the horizon, so that each later visit does not revise an old window.
    frame["followed_days"] = np.clip(followed, 0, horizon)
    del frame["followed_until"]
