"""Which columns hold what the model said: its score and its flag."""

from math import floor

import numpy as np

from monitor.config.model import ScoreKind
from monitor.onboarding.names import (
    FLAG,
    NOT_THE_CHAMPION,
    PERCENT,
    SCORE,
    topic_of,
    word_set,
)
from monitor.onboarding.samples import ColumnSample, TableSample, best
from monitor.stats.sample import Floats

_NEGATIVE_CLASS = word_set("0 false no not non neg negative")
_FEWEST_FLAGS = 10  # fewer could have the highest scores by chance
_NEARLY_ALL = 0.95


def score_of(table: TableSample) -> ColumnSample | None:
    found = evident_score(table) or _percentage(table)
    if not found:
        return None
    # Where neither name says which class is the event, the event is taken to be the rarer.
    return min(
        [found, *other_classes(table, found)],
        key=lambda c: (bool(c.words & _NEGATIVE_CLASS), np.nanmean(c.number_by_row)),
    )


def evident_score(table: TableSample) -> ColumnSample | None:
    """One that is named as a score, or lies between 0 and 1."""

    def likeness(column: ColumnSample) -> int:
        named, rival = bool(column.words & SCORE), bool(column.words & NOT_THE_CHAMPION)
        return 3 * _lies_within(column, 1) + 4 * named - rival

    return max((c for c in _measures(table) if likeness(c) > 0), key=likeness, default=None)


def _percentage(table: TableSample) -> ColumnSample | None:
    """Many an input lies between 0 and 100 too, so one column must stand out from the rest."""
    if _plain_flag(table):
        return None
    columns = [column for column in _measures(table) if _lies_within(column, 100)]
    topic = set(topic_of(table.name))
    signs = [
        [c for c in columns if c.words & topic and is_named_a_percentage(c)],
        [c for c in columns if is_named_a_percentage(c)],
        [c for c in columns if has_fractions(c) and not _named_flags(table)],
    ]
    return next((found[0] for found in signs if len(found) == 1), None)


def _measures(table: TableSample) -> list[ColumnSample]:
    varied = (c for c in table.columns if c.numbers is not None and len(c.counts) >= 3)
    return [column for column in varied if not column.is_key and not column.is_time]


def _lies_within(column: ColumnSample, most: int) -> bool:
    numbers = column.numbers
    return numbers is not None and bool(numbers.min() >= 0 and numbers.max() <= most)


def has_fractions(column: ColumnSample) -> bool:
    return column.numbers is not None and bool((column.numbers % 1).any())


def is_named_a_percentage(column: ColumnSample) -> bool:
    return bool(column.words & PERCENT) or "%" in column.name


def kind_of(score: ColumnSample) -> ScoreKind:
    if _lies_within(score, 1):
        return "probability"
    is_percent = has_fractions(score) or is_named_a_percentage(score)
    return "percent" if is_percent and _lies_within(score, 100) else "rank"


def other_classes(table: TableSample, score: ColumnSample) -> list[ColumnSample]:
    """Columns that hold the chance of the opposite class, and so make up the score to a whole."""

    def is_opposite(column: ColumnSample) -> bool:
        total = column.number_by_row + score.number_by_row
        total = total[np.isfinite(total)]
        return len(total) > 0 and any(np.allclose(total, whole, rtol=0.011) for whole in (1, 100))

    return [c for c in table.columns if c is not score and c.numbers is not None and is_opposite(c)]


def flag_of(table: TableSample, score: ColumnSample | None) -> ColumnSample | None:
    """A name such as diabetes_flag may be an input's. The model's flag follows its score."""
    if plain := _plain_flag(table):
        return plain
    if score:
        return best(table.columns, lambda c: _marks_the_highest(c, score), FLAG)
    named = _named_flags(table)
    return named[0] if len(named) == 1 else None


def _plain_flag(table: TableSample) -> ColumnSample | None:
    return best(table.columns, lambda c: c.is_boolean and c.words <= FLAG | {"is", "was"})


def _named_flags(table: TableSample) -> list[ColumnSample]:
    return [c for c in table.columns if c.is_boolean and c.words & FLAG and not c.is_outcome]


def _marks_the_highest(column: ColumnSample, score: ColumnSample) -> bool:
    if not column.is_boolean or (column.is_outcome and not column.words & FLAG):
        return False
    flagged, others = _scores_by_flag(column, score)
    if min(len(flagged), len(others)) < _FEWEST_FLAGS:
        return False
    highest_other_if_cut = np.sort(np.concatenate([flagged, others]))[len(others) - 1]
    return bool(np.mean(flagged > highest_other_if_cut) >= _NEARLY_ALL)


def _scores_by_flag(flag: ColumnSample, score: ColumnSample) -> tuple[Floats, Floats]:
    scores = score.number_by_row
    return scores[np.isfinite(scores) & flag.is_yes], scores[np.isfinite(scores) & ~flag.is_yes]


def threshold_between(flag: ColumnSample, score: ColumnSample) -> float | None:
    """The roundest score that parts the flagged rows from the rest, if any does."""
    flagged, others = _scores_by_flag(flag, score)
    if min(len(flagged), len(others)) < _FEWEST_FLAGS:
        return None
    rounded = (floor(round(flagged.min() * 10**places, 6)) / 10**places for places in range(7))
    return next((cut for cut in rounded if cut > others.max()), None)
