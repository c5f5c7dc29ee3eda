"""Which rows and challengers a question is about."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from operator import eq, ge, gt, le, lt

import numpy as np
import pandas as pd

from monitor.config.model import ScoreKind, check_threshold
from monitor.decisions.cohort import Cohort
from monitor.errors import InputError, did_you_mean
from monitor.measure.partitions import partition
from monitor.results.conditions import Condition, parse_conditions
from monitor.results.periods import Window
from monitor.results.slices import Slice
from monitor.sources.cells import as_text
from monitor.sources.opening import group_role, number_role
from monitor.stats.sample import Bools

Names = str | Sequence[str]

_COMPARISONS = {"<=": le, "<": lt, ">": gt, ">=": ge, "==": eq}


@dataclass(frozen=True)
class Selection:
    """As the user gave it."""

    start: date | str | None = None
    end: date | str | None = None
    slices: Mapping[str, Names] | None = None
    challenger: Names = ()
    challenger_threshold: float | None = None
    where: Names = ()  # conditions on inputs, such as "medications>20 & stay<=4"
    inputs: bool = False  # read every watched input too, for the file of misses

    @property
    def dates(self) -> Window:
        dates = Window(_day(self.start or date.min), _day(self.end or date.max))
        if dates.end <= dates.start:
            raise InputError("The end must be after the start. The end itself is left out.")
        return dates

    @property
    def groups(self) -> dict[str, list[str]]:
        return {dimension: _listed(groups) for dimension, groups in (self.slices or {}).items()}

    @property
    def conditions(self) -> list[Condition]:
        try:
            return [one for text in _listed(self.where) for one in parse_conditions(text)]
        except ValueError as error:
            raise InputError(str(error)) from None

    def challengers(self, kind: ScoreKind) -> dict[str, float | None]:
        """Each with its threshold, if one was given."""
        names, threshold = _listed(self.challenger), self.challenger_threshold
        if threshold is not None:
            if len(names) != 1:
                raise InputError("A challenger threshold needs exactly one --challenger.")
            try:
                check_threshold(threshold, kind)
            except ValueError as error:
                raise InputError(f"The challenger's {error}") from None
        return dict.fromkeys(names, threshold)


def _listed(names: Names) -> list[str]:
    several = isinstance(names, Collection) and not isinstance(names, str)
    return list(dict.fromkeys(map(as_text, names if several else [names])))


def _day(given: date | str) -> date:
    if isinstance(given, date):
        return date(given.year, given.month, given.day)
    try:
        return date.fromisoformat(given)
    except ValueError:
        raise InputError(f'"{given}" is not a date like 2025-07-01.') from None


def narrowed(cohort: Cohort, selection: Selection) -> Cohort:
    """The rows that meet every condition, and are in one of the named groups of each name."""
    wanted, conditions = selection.groups, selection.conditions
    if not (wanted or conditions):
        return cohort
    inputs = {name: (name,) for name in wanted if group_role(name) in cohort.frame}
    dimensions = {**inputs, **cohort.dimensions}
    parts = dict(zip(dimensions, partition(cohort.frame, dimensions)[1:], strict=True))
    kept = np.ones(len(cohort), bool)
    for dimension, groups in wanted.items():
        _require(dimension, list(parts), "dimension", may_list=True)
        present = [key.group for key in parts[dimension].slices]
        for group in groups:
            _require(group, present, dimension, may_list=dimension in cohort.dimensions)
        kept &= np.isin(parts[dimension].codes, [present.index(group) for group in groups])
    for condition in conditions:
        column, *_ = cohort.dimensions.get(condition.column, (condition.column,))
        kept &= _meets(cohort.frame, column, condition)
    if not kept.any():
        raise InputError("No row is in all of those slices at once.")
    only = [Slice(name, group) for name, groups in wanted.items() for group in groups]
    only += [Slice.pocket(conditions)] if conditions else []
    return replace(cohort.take(kept), only=tuple(only))


def _meets(frame: pd.DataFrame, column: str, condition: Condition) -> Bools:
    _, test, value = condition
    values = frame.get(number_role(column), frame.get(group_role(column)))
    assert values is not None
    if test == "missing":
        return values.isna().to_numpy()
    is_number = number_role(column) in frame
    if test == "==" and not is_number:
        return (values == value).to_numpy()
    if not is_number:
        raise InputError(f'"{column}" holds names and not numbers. Write {column}=NAME.')
    try:
        return np.asarray(_COMPARISONS[test](values.to_numpy(), float(value or 0)))
    except ValueError:
        raise InputError(f'"{column}" holds numbers, and "{value}" is not one.') from None


def _require(name: str, known: Sequence[str], what: str, may_list: bool) -> None:
    """An input's rarer values may be people's, so they are never listed or suggested."""
    if name not in known:
        hint = did_you_mean(name, known) or f" There are: {', '.join(known[:20]) or 'none'}."
        raise InputError(f'These rows have no {what} "{name}".{hint * may_list}')
