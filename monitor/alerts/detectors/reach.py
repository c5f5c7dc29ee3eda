"""How far the paging tests reach: what each could detect and how soon, and which slices are new."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.cusums import Cusums
from monitor.alerts.detectors.paging_test import Baseline, PagingTest
from monitor.alerts.estimates.expected import predicted_recall
from monitor.config.model import Model
from monitor.results.calendar import Calendar
from monitor.results.slices import MISSING_GROUP
from monitor.results.status import Detection, NewSlice
from monitor.stats.noise import with_lasting_part
from monitor.stats.sample import Floats

_TEN_YEARS = 520  # weeks
_ROWS_OF_AN_ARRIVAL = 50  # fewer may be a slip in typing


def detections(
    model: Model, cusums: Cusums, recent: CountSeries, present: CountSeries
) -> Iterator[Detection]:
    """Where each rule stands in each slice that the `present` windows have.

    The `recent` mature windows say how much evidence a window can bring.
    """
    weeks_a_window = 52 / Calendar.of(model).per_year
    found: dict[tuple[int, str], Detection] = {}
    for cusum in cusums.each:
        test, gain = cusum.test, _gain_if_harmed(cusum.test, recent)
        tolerated, harmful = test.states(present)
        for at in np.flatnonzero(np.isfinite(tolerated) & present.predictions.any(axis=0)).tolist():
            weeks = None
            if gain[at] > cusums.level * weeks_a_window / _TEN_YEARS:
                weeks = ceil(cusums.level / gain[at]) * weeks_a_window
            evidence = float(cusum.path[-1, at] / cusums.level) if cusums.series else 0.0
            # A rule with two tests stands wherever the further of them does.
            other = found.get((at, test.rule.name))
            if other is None or evidence > other.evidence:
                found[at, test.rule.name] = Detection(
                    rule=test.rule.name,
                    slice=present.slices[at],
                    evidence=evidence,
                    baseline=float(tolerated[at]),
                    detects=float(harmful[at]),
                    weeks_to_detect=weeks,
                    noise=float(np.sqrt(test.noise.latest[at])),
                )
    return (found[key] for key in sorted(found, key=lambda key: key[0]))


def _gain_if_harmed(test: PagingTest, recent: CountSeries) -> Floats:
    """By slice: the evidence that a window would add on average, in the harmful state."""
    if not recent:
        return np.zeros(len(recent.slices))
    repeats = test.repeats(recent).mean(axis=0)
    # A site that has just opened will fill every window from now on.
    filled = 1 - (recent.predictions > 0).argmax(axis=0) / len(recent)
    information = np.nan_to_num(test.excess(recent, np.ones_like(recent.by_flag))[1]).mean(axis=0)
    between = with_lasting_part(test.noise.latest) * information * recent.lag
    return np.asarray(test.evidence_if_harmed(recent) / (repeats * filled + between))


def new_slices(era: ReferenceEra, baseline: Baseline) -> Iterator[NewSlice]:
    """Sites and groups that the reference lacks, until they have a history of their own."""
    if not era.reference:
        return
    seen = era.past.where(lambda window: window.start >= era.watched_from)
    rows, recall = seen.predictions, predicted_recall(baseline.expected, seen)
    is_new = ~era.reference.predictions.any(axis=0) & (baseline.is_new | (not baseline.history))
    for at in np.flatnonzero(is_new & (rows.sum(axis=0) >= _ROWS_OF_AN_ARRIVAL)).tolist():
        key = seen.slices[at]
        if len(key.values) == 1 and key.group != MISSING_GROUP and not seen.gone[-1, at]:
            predicted = float(np.average(recall[:, at], weights=rows[:, at]))
            first = seen.windows[int((rows[:, at] > 0).argmax())].start
            yield NewSlice(key, first, predicted if np.isfinite(predicted) else None)
