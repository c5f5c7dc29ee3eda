"""Keeping the rows that make a choice apart from the rows that judge it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TypeVar

import numpy as np

from monitor.decisions.cohort import Cohort
from monitor.errors import InputError
from monitor.stats.measure import FEW, has_subjects
from monitor.stats.sample import Bools, Floats, Sample

T = TypeVar("T")

FOLDS = 5


@dataclass(frozen=True)
class Holdout:
    sample: Sample
    choosing: Bools  # the rows that make the choice which is handed over
    judging: Bools
    folds: tuple[Bools, ...]  # each is judged by a choice made without it
    later_from: date | None  # None if cross-fitted

    def try_out(
        self, choose: Callable[[Sample], T | None], apply: Callable[[T, Sample], Floats | Bools]
    ) -> tuple[T, Floats] | None:
        """The choice, and what it gives for each judging row. None if it could not be made."""
        choice = choose(self.sample.take(self.choosing))
        if choice is None:
            return None
        values = np.zeros(len(self.sample))
        for fold in self.folds:
            blind = choice if self.later_from else choose(self.sample.take(~fold))
            if blind is None:
                return None
            values[fold] = apply(blind, self.sample.take(fold))
        return choice, values[self.judging]


def has_enough(sample: Sample) -> bool:
    has_both = all(has_subjects(FEW, sample.subject, sample.outcome == k) for k in (1, 0))
    return has_both and sample.unlabelled_arm is None


def hold_out(cohort: Cohort) -> Holdout:
    """The earlier half chooses and the later judges. Failing that, subjects are cross-fitted."""
    cohort.require_labels_in_both_arms()
    sample = cohort.sample
    if not has_enough(sample):
        events, others = (int((sample.outcome == k).sum()) for k in (1, 0))
        raise InputError(
            f"There are {events:,} events and {others:,} non-events, and a choice needs at least "
            f"{FEW} people with each. Use more rows: a longer range of dates, or a wider slice."
        )
    if cohort.days is not None:
        days, counts = np.unique(cohort.days, return_counts=True)
        middle = days[np.abs(np.cumsum(counts) - counts - len(sample) / 2).argmin()]
        later = cohort.days >= middle
        if has_enough(sample.take(later)) and has_enough(sample.take(~later)):
            return Holdout(sample, ~later, later, (later,), middle.item())

    # Subjects with an event are dealt out first, so that every fold has its share of them.
    subjects, subject = np.unique(sample.subject, return_inverse=True)
    has_event, has_other = (np.bincount(subject, sample.outcome == k) > 0 for k in (1, 0))
    fold = np.argsort(np.lexsort((subjects, has_other, ~has_event)))[subject] % FOLDS
    every = np.ones(len(sample), bool)
    return Holdout(sample, every, every, tuple(fold == k for k in range(FOLDS)), None)
