"""What to expect of windows' scores, if each still means what it did in the reference."""

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.measure.expected import ExpectedRisk
from monitor.results.counts import FLAGGED
from monitor.stats.sample import Floats


def learn_risk(reference: CountSeries, is_rank: bool) -> ExpectedRisk:
    """A reference with no windows teaches nothing."""
    counts = reference.effective.over_windows()
    return ExpectedRisk(counts if reference else None, reference.slices, is_rank)


def predicted_recall(risk: ExpectedRisk, series: CountSeries) -> Floats:
    """By window and slice: the recall that the scores themselves predict."""
    bands = series.bands
    events = (bands.rows * risk.of(bands)).sum(axis=-1)
    return np.asarray(events[..., FLAGGED] / np.maximum(events.sum(axis=-1), 1e-12))
