"""The questions that follow an alert. Each takes a cohort from `from_frame` or `from_config`."""

from functools import partial

import pandas as pd

from monitor.api.arguments import naming_bad_arguments
from monitor.decisions.cohort import Cohort
from monitor.decisions.comparing import compare_challengers
from monitor.decisions.misses import missed_cases
from monitor.decisions.recalibrating import recalibrate_cohort
from monitor.decisions.thresholds import Goal, choose_thresholds
from monitor.errors import InputError
from monitor.export import decisions as records
from monitor.pipeline.workers import on_one_thread
from monitor.text.advice import cohort_notes
from monitor.text.decisions import care_note


@naming_bad_arguments
def choose_threshold(
    cohort: Cohort,
    *,
    recall: float | None = None,
    capacity: float | None = None,
    cost_ratio: float | None = None,
    beta: float = 2,
) -> pd.DataFrame:
    """Finds the thresholds that meet a goal, and judges them on rows that did not choose them.

    The goal is a `recall`, a `capacity` in flags a week, both, or a `cost_ratio`: the false flags
    that one missed event is worth. A configured model's own targets are the default. Rows of the
    threshold to use have `proposed` set; if none has, `result.attrs["notes"]` says why.
    """
    goal = Goal(recall, capacity, cost_ratio, beta)
    found = on_one_thread(partial(choose_thresholds, _checked(cohort), goal))
    flat = records.threshold_records(cohort, found)
    return records.to_frame(
        flat, cohort.findings, (*cohort_notes(cohort), *found.notes, *care_note(cohort))
    )


@naming_bad_arguments
def recalibrate(cohort: Cohort) -> pd.DataFrame:
    """Tries three updates of the scores, and judges them on rows that did not fit them.

    The simplest update that is not clearly worse than another has `recommended` set. `formula` and
    `sql` spell an update out, and `threshold` keeps today's flags on the updated score.
    """
    found = on_one_thread(partial(recalibrate_cohort, _checked(cohort)))
    flat = records.recalibration_records(found)
    return records.to_frame(flat, cohort.findings, cohort_notes(found.cohort))


@naming_bad_arguments
def compare(cohort: Cohort) -> pd.DataFrame:
    """Gives each challenger's figure less the model's, with an interval and a verdict."""
    found = on_one_thread(partial(compare_challengers, _checked(cohort)))
    notes = [*cohort_notes(cohort), *(note for contest in found for note in contest.notes)]
    notes += care_note(cohort, compares=True)
    return records.to_frame(records.comparison_records(cohort, found), cohort.findings, notes)


@naming_bad_arguments
def misses(cohort: Cohort, *, sample: int | None = None, seed: int = 0) -> pd.DataFrame:
    """Lists the events that were not flagged, or a `sample` of them. The result holds ids."""
    cases = missed_cases(_checked(cohort), sample, seed)
    return records.annotated(cases, cohort.findings, cohort_notes(cohort))


def _checked(cohort: object) -> Cohort:
    if not isinstance(cohort, Cohort):
        raise InputError("Read the rows with monitor.from_frame or monitor.from_config first.")
    return cohort
