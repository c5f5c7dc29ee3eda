"""Periods made from confusion tables alone, for tests that need no rows."""

from monitor.results.patients import Patients
from monitor.results.periods import Period, SliceResult
from monitor.stats.intervals import Estimate
from monitor.stats.measure import support
from monitor.stats.shares import CELLS, SHARES, share_of
from tests.support.stays import week


def period_of(tables, start=0, end=1, status="mature"):
    """`tables` has each slice's true and false positives, and false and true negatives."""
    slices = {key: _result(*map(int, t), status) for key, t in tables.items() if sum(t)}
    kind = "window" if end - start == 1 else "trailing"
    return Period(kind, week(start).date(), week(end).date(), status, 0.1, slices)


def _result(caught, false, missed, spared, status):
    rows, events = caught + false + missed + spared, caught + missed
    counts = {"predictions": rows, "flagged": caught + false}
    if status != "mature":
        figures = {name: Estimate(n, method="exact") for name, n in counts.items()}
        return SliceResult(rows, None, None, None, figures, None, Patients(rows, 0, 0))
    counts |= zip(CELLS, (caught, false, missed, spared), strict=True)
    figures = {name: Estimate(n, method="exact") for name, n in counts.items()}
    figures |= {name: share_of(name, counts, 1.0) for name in SHARES}
    patients = Patients(rows, rows, rows - events)
    return SliceResult(rows, rows, events, support(events, rows - events), figures, None, patients)
