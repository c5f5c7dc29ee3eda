"""Each challenger of a cohort against its champion."""

from collections.abc import Mapping
from dataclasses import dataclass

from monitor.analysis.cohort import Cohort
from monitor.analysis.comparing import compare_challenger, scored_by_both
from monitor.analysis.measuring import measure_slices
from monitor.errors import InputError
from monitor.results.advice import Comparison
from monitor.results.periods import SliceResult
from monitor.results.slices import Slice


@dataclass(frozen=True)
class Contest:
    challenger: str
    sizes: Mapping[Slice, SliceResult]  # of the rows that both scored
    comparisons: tuple[Comparison, ...]
    notes: tuple[str, ...]


def contests(cohort: Cohort) -> list[Contest]:
    if not cohort.challengers:
        raise InputError(
            "Name the challenger's column with --challenger"
            + (', or add "challengers" to the model\'s config.' if cohort.model else ".")
        )
    if cohort.flags_today is None:
        raise InputError("Give the champion's threshold with --threshold.")
    return [_contest(cohort, name) for name in cohort.challengers]


def _contest(cohort: Cohort, name: str) -> Contest:
    both = scored_by_both(cohort, name)
    if not len(both):
        raise InputError(f'The challenger "{name}" has no score in any of these rows.')
    unscored = len(cohort) - len(both)
    note = f'Rows left out because "{name}" did not score them: {unscored:,} of {len(cohort):,}.'
    return Contest(
        name,
        measure_slices(both.sample, both.partitions, metrics=()),
        tuple(compare_challenger(both, name)),
        (note,) if unscored else (),
    )
