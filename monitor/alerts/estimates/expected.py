"""The events to expect of a window's scores, if each still means what it did in the reference."""

import numpy as np

from monitor.alerts.counts.series import WHOLE, Bands, CountSeries
from monitor.results.counts import FLAGGED, SCORE_BANDS
from monitor.stats.logistic import expit, fit_logistic, logit
from monitor.stats.sample import Floats

_PRIOR_EVENTS = 10  # at which a cell's own record counts as much as the fitted curve


class ExpectedRisk:
    """The risk that each score had among the reference's untreated rows.

    It is a logistic curve, corrected by what each band of scores and each slice really showed.
    """

    def __init__(self, reference: CountSeries | None, is_rank: bool) -> None:
        self._is_rank = is_rank
        self._line: Floats | None = None if is_rank else np.array([0.0, 1.0])
        self._correction: Floats | float = 1.0
        if not reference:
            return
        bands = reference.untreated.over_windows()  # slice, flagged, band
        rows = bands.rows[WHOLE].ravel()
        events = bands.events[WHOLE].ravel()
        x = self._place(bands)[WHOLE].ravel()
        if fit := fit_logistic(np.array([np.ones_like(x), x]), events, 0.0, rows):
            self._line = fit[0]
        fitted = bands.rows * self.of(bands)
        by_band = (bands.events[WHOLE] + _PRIOR_EVENTS) / (fitted[WHOLE] + _PRIOR_EVENTS)
        seen, due = (a.sum(axis=-1, keepdims=True) for a in (bands.events, fitted * by_band))
        self._correction = np.nan_to_num(
            by_band * (seen + _PRIOR_EVENTS) / (due + _PRIOR_EVENTS), nan=1
        )

    def _place(self, bands: Bands) -> Floats:
        if self._is_rank:
            return np.broadcast_to(np.arange(SCORE_BANDS) / 4, bands.rows.shape)
        return logit(bands.mean_risk)

    def of(self, bands: Bands) -> Floats:
        """For counts whose last axes are slice, flagged and band. NaN if it cannot be known."""
        if self._line is None:
            return np.full(bands.rows.shape, np.nan)
        risk = expit(self._line[0] + self._line[1] * self._place(bands)) * self._correction
        return np.asarray(np.clip(risk, 1e-6, 0.99))


def predicted_recall(risk: ExpectedRisk, series: CountSeries) -> Floats:
    """By window and slice: the recall that the scores themselves predict."""
    bands = series.bands
    events = (bands.rows * risk.of(bands)).sum(axis=-1)
    return np.asarray(events[..., FLAGGED] / np.maximum(events.sum(axis=-1), 1e-12))
