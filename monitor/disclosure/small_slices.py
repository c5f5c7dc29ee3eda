"""Which groups are too small to show."""

from dataclasses import replace

from monitor.disclosure.names import without_names
from monitor.results.patients import PLENTY
from monitor.results.periods import Period, SliceResult
from monitor.results.snapshot import Snapshot

WITHHELD = "withheld"

# Hiding a group only when all had the event would itself say that all had it. With two patients
# spared, each of them still cannot tell that everyone else had it.
FEWEST_SPARED = 3


def is_too_small(patients: float, min_cell: int) -> bool:
    return 0 < patients < min_cell


def has_few_patients(result: SliceResult, min_cell: int) -> bool:
    """Then none of its figures is shown."""
    patients = result.patients.scored if result.patients else PLENTY
    return result.predictions < min_cell or patients < min(min_cell, PLENTY)


def gives_outcomes_away(result: SliceResult, min_cell: int) -> bool:
    """Few of its patients have a known outcome, or nearly all of those had the event."""
    if min_cell <= 1 or not (result.labelled and result.patients):
        return False
    _, labelled, spared, _ = result.patients
    return labelled < min(min_cell, PLENTY) or spared < min(FEWEST_SPARED, labelled)


def shown(period: Period) -> Period:
    """Without its withheld slices. `withheld` keeps those of their names that may be printed."""
    return replace(
        period,
        slices={key: found for key, found in period.slices.items() if key not in period.withheld},
        withheld=without_names(period.withheld, period.unnamed),
        unnamed=frozenset(),
        counts=None,
        nests=(),
        advice=period.advice and period.advice.without(period.withheld),
    )


def without_small_slices(snapshot: Snapshot) -> Snapshot:
    hidden = {(window.start, key) for window in snapshot.windows for key in window.withheld}
    return replace(
        snapshot.with_periods(shown),
        estimates=tuple(e for e in snapshot.estimates if (e.window_start, e.slice) not in hidden),
        drift=tuple(d for d in snapshot.drift if (d.window_start, d.slice) not in hidden),
    )
