"""A model's name, horizon and label lag, where its columns give ground for them."""

from dataclasses import dataclass
from math import ceil, floor

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.onboarding.links import days_after_prediction
from monitor.onboarding.names import span_in, topic_of, words_in
from monitor.onboarding.samples import Roles, TableSample
from monitor.onboarding.statuses import Meanings
from monitor.stats.sample import Floats


@dataclass(frozen=True)
class Grounded:
    value: str
    ground: str


def model_names(table: TableSample, roles: Roles) -> list[str]:
    """The names that may say what the model predicts, the likeliest first."""
    return [*(roles[key].name for key in ("score", "flag") if key in roles), table.name]


def is_of_readmission(names: list[str]) -> bool:
    return any(word.startswith("readm") for name in names for word in words_in(name))


def name_from(names: list[str]) -> Grounded | None:
    for name in names:
        if topic := topic_of(name):
            return Grounded("-".join(topic)[:100], "after the model's column or table")
    return None


def horizon_from(
    names: list[str], labels: Roles, predictions: Roles, statuses: Meanings
) -> Grounded | None:
    """The times of events are no ground, since a table may hold events long past the horizon."""
    if span := next(filter(None, map(span_in, names)), None):
        return Grounded(span, "as a column or table is named")
    if statuses and len(days := _waits("time", labels, predictions)):
        return Grounded(f"{max(ceil(days.max()), 1)}d", "the longest wait for a sampled visit")
    if is_of_readmission(names):
        return Grounded("30d", "the usual one for readmission")
    if "time" not in labels and "value" in labels and labels["value"].is_boolean:
        # That there was no event cannot be known until the horizon is over.
        days = _waits("recorded", labels, predictions, ~labels["value"].is_yes)
        if len(days):
            return Grounded(f"{max(floor(days.min()), 1)}d", 'the soonest that a "no" was recorded')
    return None


def label_lag_from(
    labels: Roles, predictions: Roles, statuses: Meanings, horizon: Grounded | None
) -> Grounded | None:
    days: NDArray[np.floating]
    happened, known = (labels[key].times if key in labels else None for key in ("time", "recorded"))
    if happened is not None and known is not None:
        days = (known - happened) / np.timedelta64(1, "D")
        days = days[days >= 0] if statuses else days  # a booking comes before its visit
    elif horizon:
        span = pd.Timedelta(horizon.value.replace("d", "D")) / pd.Timedelta(days=1)
        days = _waits("recorded", labels, predictions) - span
    else:
        return None
    if not np.isfinite(days).any():
        return None
    lag = max(ceil(np.nanquantile(days, 0.99)), 0)
    return Grounded(f"{lag}d", "99% of the sampled outcomes were recorded within this")


def _waits(
    key: str, labels: Roles, predictions: Roles, rows: NDArray[np.bool_] | bool = True
) -> Floats:
    if key not in labels:
        return np.empty(0)
    days = days_after_prediction(labels[key], labels, predictions)
    return days[np.isfinite(days) & rows]
