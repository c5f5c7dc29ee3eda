"""How a slice's standard moves: a new reference can raise it, and only an acceptance lowers it."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.paging_test import PagingTest
from monitor.stats.sample import Bools, Floats

LEVEL_OVER = timedelta(weeks=8)  # the most that an accepted level is measured over
_MOSTLY_IN = 0.4  # of a window's events, for it to count towards a level


def no_laxer_than(test: PagingTest, before: PagingTest) -> PagingTest:
    """A new reference's test, in which a slice keeps its earlier standard if that was stricter."""
    reference = test.baseline.reference
    assert reference
    was = before.fixed_states(reference)
    is_raised = test.worse * (test.tolerated - was) <= 0
    return test.holding(np.isfinite(was) & ~is_raised & ~test.baseline.is_new, before, was)


def as_if_complete(series: CountSeries, known: Floats, at: int) -> CountSeries | None:
    """The windows in which most of a slice's events are in, with the rest made up in proportion."""
    usable = (known[:, at].min(axis=-1) >= _MOSTLY_IN) & (series.predictions[:, at] > 0)
    if not usable.any():
        return None
    series, known = series.take(usable), known[usable].clip(_MOSTLY_IN, 1)
    return replace(series, events=np.minimum(series.events / known[..., None, None], series.rows))


def accepted_states(test: PagingTest, level: PagingTest, at: int) -> tuple[Bools, Floats]:
    """The slices that accepting one slice's `level` affects, and what each then tolerates.

    Accepting low recall at West also excuses the dip that West causes in the overall figure. Any
    dip beyond that still pages.
    """
    accepted = level.baseline.reference
    assert accepted
    key, was = accepted.slices[at], test.fixed_states(accepted)
    weight = accepted.events_by_flag.sum(axis=(0, 2))
    share = np.minimum(weight[at] / np.maximum(weight, 1e-9), 1)
    passed_on = share * max(test.worse * (level.tolerated[at] - test.usual[at]), 0)
    own = test.worse * (level.tolerated - was)
    allowed = np.where(np.arange(len(own)) == at, own, np.minimum(own, passed_on))
    touched = accepted.sharing_rows_with(key)
    return touched & np.isfinite(allowed), was + test.worse * np.maximum(allowed, 0)
