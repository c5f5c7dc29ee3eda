"""A window's rows counted again for each interim horizon, as if that were the model's horizon."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.ingest.rows import exempt_rows
from monitor.measure.counting import count_window
from monitor.measure.weights import weigh
from monitor.results.counts import ReferenceProfile, WindowCounts
from monitor.results.periods import Window
from monitor.results.slices import Partition
from monitor.stats.sample import UNKNOWN, Ints


def count_interim(
    frame: pd.DataFrame,
    partitions: Sequence[Partition],
    model: Model,
    window: Window,
    profile: ReferenceProfile | None,
    edges: Sequence[float] = (),
) -> dict[int, WindowCounts]:
    """By days. The `frame` is as it was read, with no weights.

    A row with no event so far counts as having none. Whether a window is old enough for that to be
    believed is decided when it is judged, so these counts change only when the rows do.
    """
    # Where labels are a sample, a row with none says nothing of the days so far.
    if not model.interim_days or (model.labels.value and "one_sided" in weigh(frame, model)):
        return {}
    profile = profile and replace(profile, bins={})  # the inputs are counted once, for the window
    found = {}
    for days in model.interim_days:
        shorter = model.within(days)
        rows = weigh(frame.assign(outcome=_outcomes_within(frame, model, days)), shorter)
        counts = count_window(rows, partitions, shorter, window, True, profile, None, edges)
        found[days] = replace(counts, daily=np.zeros(0))
    return found


def _outcomes_within(frame: pd.DataFrame, model: Model, days: int) -> Ints:
    outcome, onset = frame["outcome"].to_numpy(), frame["onset_days"].to_numpy()
    if "followed_days" in frame:
        onset = np.where(np.isnan(onset), frame["followed_days"].to_numpy(), onset)
    # A label that says "no event" may not be written until the full horizon is over.
    is_unknown = (outcome == UNKNOWN) & (not model.labels.value)
    is_unknown |= (outcome == 1) & np.isnan(onset)
    if (exempt := exempt_rows(frame)) is not None:
        is_unknown |= exempt
    return np.where(is_unknown, UNKNOWN, (outcome == 1) & (onset <= days)).astype(np.int8)
