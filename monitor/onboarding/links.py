"""Which columns tie two tables together, and how far apart in time the tied rows are."""

import numpy as np
import pandas as pd

from monitor.onboarding.names import PERSONAL, names_a_patient
from monitor.onboarding.samples import ColumnSample, Roles, TableSample
from monitor.sources.columns import plain_name
from monitor.stats.sample import Floats

LINKS = ("id", "episode", "subject")  # the keys by which labels can name their predictions
# The first rows of two long tables overlap only in part.
_SHARED = 0.2
_ROW_NUMBERS_BELOW = 1000
_SECONDS_A_DAY = 86_400


def holds_ids(column: ColumnSample) -> bool:
    """By its name, or because it holds codes such as A0001 or 500240."""
    if column.is_key:
        return True
    if column.counts.empty or column.is_time or column.words & PERSONAL:
        return False
    if column.numbers is not None:
        return not (column.numbers % 1).any() and not _may_number_rows(column)
    return bool(column.counts.index.str.fullmatch(r"\S*\d\S*").all())


def _may_number_rows(column: ColumnSample) -> bool:
    """Any two tables that count their rows from 1 share values, and that ties nothing."""
    return column.numbers is not None and column.numbers.min() < _ROW_NUMBERS_BELOW


def counterpart(key: ColumnSample, table: TableSample) -> ColumnSample | None:
    """The table's column that has the key's name, or else its values."""
    for column in table.columns:
        if plain_name(column.name) == plain_name(key.name):
            return column
    if _may_number_rows(key):
        return None

    def share(column: ColumnSample) -> float:
        # Patients and stays may be numbered in the same range.
        if not holds_ids(column) or names_a_patient(column.words) != names_a_patient(key.words):
            return 0
        shared = column.counts.index.isin(key.counts.index).sum()
        return float(shared / max(min(len(column.counts), len(key.counts)), 1))

    return max((c for c in table.columns if share(c) >= _SHARED), key=share, default=None)


def days_after_prediction(column: ColumnSample, labels: Roles, predictions: Roles) -> Floats:
    """For each row of labels. NaN where its prediction is not among the sampled rows."""
    link = next((key for key in LINKS if key in labels and key in predictions), None)
    made = predictions["time"].times if "time" in predictions else None
    if link is None or made is None or column.times is None:
        return np.full(len(column.cells), np.nan)
    keys = predictions[link].word_by_row
    first_made = pd.Series(made[keys.index], keys.to_numpy()).groupby(level=0).min()
    wanted = labels[link].word_by_row.reindex(range(len(column.cells)))
    their_made = first_made.reindex(wanted.to_numpy()).reset_index(drop=True)
    elapsed = pd.TimedeltaIndex(pd.Series(column.times) - their_made)
    return np.asarray(elapsed.total_seconds(), np.float64) / _SECONDS_A_DAY
