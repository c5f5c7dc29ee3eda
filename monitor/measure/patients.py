"""Counting the distinct patients among some rows."""

import numpy as np
from numpy.typing import NDArray

from monitor.results.patients import MARKS, PLENTY, Patients
from monitor.stats.ordering import run_starts
from monitor.stats.sample import UNKNOWN, Ints, Sample

Hashes = NDArray[np.uint64]

_FIRST_TRY = 2 * PLENTY  # rows


def count_patients(rows: Sample, with_outcomes: bool = True) -> Patients:
    """A row that names no patient counts as a patient of its own."""
    outcome = rows.outcome if with_outcomes else np.full(len(rows), UNKNOWN, np.int8)
    if len(rows) > _FIRST_TRY:
        # The lowest scores come last and seldom have the event, so they usually settle every count.
        found = _count(rows.subject[-_FIRST_TRY:], outcome[-_FIRST_TRY:])
        if (found.spared if with_outcomes else found.scored) == PLENTY:
            return found
    return _count(rows.subject, outcome)


def _count(subjects: Hashes, outcomes: Ints) -> Patients:
    scored = _distinct(subjects)
    labelled = len(_distinct(subjects[outcomes != UNKNOWN]))
    spared = labelled - len(_distinct(subjects[outcomes == 1]))
    marks = set((scored % MARKS).tolist()) if len(scored) <= MARKS else ()
    bits = sum(1 << mark for mark in marks)
    return Patients(min(len(scored), PLENTY), min(labelled, PLENTY), min(spared, PLENTY), bits)


def _distinct(subjects: Hashes) -> Hashes:
    in_order = np.sort(subjects)
    return in_order[run_starts(in_order)]
