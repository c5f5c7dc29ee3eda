"""Windows whose stays go on after them, and what became of each stay."""

from collections import Counter
from datetime import datetime, timedelta

import pandas as pd

from monitor.config.model import Model
from monitor.ingest.readmissions import NOT_ENDED
from monitor.results.calendar import DAY, Calendar
from monitor.results.periods import Status, Window
from monitor.sources.times import instant
from monitor.stats.sample import UNKNOWN

READMITTED, NOT_READMITTED, STILL_OPEN = "readmitted", "not readmitted", "still open"
_FEW_OPEN = 0.02  # of a window's stays, which are left out so that it can mature
_FEW_RUNNING = 0.1  # that are still being scored, so that its flags and scores can be judged
_LONGEST_WAIT = timedelta(days=60)  # some stays are never given an end


def revisit_span(model: Model) -> timedelta:
    """How long a window is read again after it is due. Its stays may be open for much of that."""
    has_open_stays = model.predictions.pick not in (None, "first") or model.labels.kind
    return max(model.revisit, _LONGEST_WAIT) if has_open_stays else model.revisit


def status_of_stays(
    frame: pd.DataFrame, model: Model, window: Window, status: Status, as_of: datetime
) -> Status:
    """No further on than the calendar's `status`."""
    if frame.empty or as_of >= Calendar.of(model).matures(window) + _LONGEST_WAIT:
        return status
    if "last" in frame:
        just_now = instant(as_of - min(model.horizon, DAY))
        if (frame.get("open", True) & (frame["last"] > just_now)).mean() > _FEW_RUNNING:
            return "open"
    is_waiting = "open" in frame and frame["open"].mean() > _FEW_OPEN
    return "maturing" if status == "mature" and is_waiting else status


def funnel(frame: pd.DataFrame, is_mature: bool) -> tuple[tuple[str, int], ...]:
    """Each scored stay once: under why it is left out, or under its outcome."""
    if "left_out" not in frame:
        return ()
    fate = frame["left_out"].astype(object).replace(NOT_ENDED, STILL_OPEN)
    counted = fate == ""
    fate = fate.mask(counted, NOT_READMITTED if is_mature else STILL_OPEN)
    fate = fate.mask(counted & (frame["outcome"] == 1), READMITTED)
    fate = fate.mask(counted & (frame["outcome"] == UNKNOWN), STILL_OPEN)
    return tuple(sorted(Counter(fate).items()))
