"""The events to expect of some scores, if each still means what it did in the reference."""

from collections.abc import Sequence
from copy import copy
from datetime import date, datetime, timedelta
from typing import Self

import numpy as np
from scipy.special import ndtri

from monitor.config.model import Model
from monitor.results.calendar import Calendar
from monitor.results.counts import SCORE_BANDS, Bands, WeightSums
from monitor.results.fingerprint import fingerprint
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.stats.logistic import expit, fit_logistic, logit
from monitor.stats.sample import Floats

_PRIOR_EVENTS = 10  # at which a cell's own record counts as much as the fitted curve
_NEXT_TO_NO_ROWS = 0.01  # which gives an empty band a place between its neighbours
_STAND_IN = timedelta(weeks=13)  # as long as the history that a new site comes to be judged by


class ExpectedRisk:
    """The risk that each score had among the reference's untreated rows.

    It is a logistic curve, corrected by what each band of scores and each slice really showed.
    With no reference, a probability is taken at its word and a rank's risk is unknown.
    """

    def __init__(self, counts: Bands | None, slices: Sequence[Slice], is_rank: bool) -> None:
        """The `counts` are by slice, flag, care and band. The first slice is the whole.

        They must be no larger than the labels behind them, or one heavy label would teach too much.
        """
        self._is_rank, self._slices = is_rank, list(slices)
        self._line: Floats | None = None if is_rank else np.array([0.0, 1.0])
        self._by_band: Floats = np.ones((2, SCORE_BANDS))
        self._by_slice: Floats = np.ones((len(slices), 2, 1))
        self._place_of_rank: Floats = np.zeros((2, SCORE_BANDS))
        self._ranks: Bands | None = None  # everyone's, by flag and band
        self.events = 0.0  # that it was learnt from
        if counts is None:
            return
        untreated = counts.by_care()[0]
        if is_rank and counts.rows[0].any():
            self._ranks = counts.each(lambda counts: counts[0].sum(axis=-2))
            self._place_of_rank = _normal_scores(self._ranks.rows)
        whole = untreated.each(lambda counts: counts[0])
        self.events = float(whole.events.sum())
        x = self._place(whole).ravel()
        design = np.array([np.ones_like(x), x])
        if fit := fit_logistic(design, whole.events.ravel(), 0.0, whole.rows.ravel()):
            self._line = fit[0]
        fitted = untreated.rows * self.of(untreated)
        self._by_band = _correction(whole.events, fitted[0])
        by_band = self._in_bands_of(untreated, self._by_band)
        self._by_slice = _correction(
            *(a.sum(axis=-1, keepdims=True) for a in (untreated.events, fitted * by_band))
        )

    def _place(self, bands: Bands) -> Floats:
        if self._is_rank:
            return self._in_bands_of(bands, self._place_of_rank)
        return logit(bands.mean_risk)

    def _in_bands_of(self, bands: Bands, learnt: Floats) -> Floats:
        """What was `learnt` by flag and band, for each cell of other counts.

        Ranks are not always cut into the same bands, so each cell takes the reference's band whose
        score is nearest. If that band had rows under one flag only, those rows speak for both.
        """
        if self._ranks is None:
            return np.broadcast_to(learnt, bands.rows.shape)
        whole = self._ranks.over_flags()
        filled = np.flatnonzero(whole.rows)
        filled = filled[np.argsort(whole.mean_score[filled])]
        scores = whole.mean_score[filled]
        nearest = filled[np.searchsorted((scores[:-1] + scores[1:]) / 2, bands.mean_score)]
        learnt = np.where(self._ranks.rows > 0, learnt, learnt[::-1])
        return np.asarray(learnt[np.arange(2)[:, None], nearest])

    @property
    def is_known(self) -> bool:
        return self._line is not None

    def of(self, bands: Bands) -> Floats:
        """For counts whose last axes are slice, flagged and band. NaN if it cannot be known."""
        if self._line is None:
            return np.full(bands.rows.shape, np.nan)
        risk = expit(self._line[0] + self._line[1] * self._place(bands))
        risk = risk * self._in_bands_of(bands, self._by_band) * self._by_slice
        return np.asarray(np.clip(risk, 1e-6, 0.99))

    def for_everyone(self) -> Self:
        """With every slice given the rates of the whole population."""
        other = copy(self)
        other._by_slice = np.ones_like(self._by_slice)
        return other

    def for_slices(self, slices: Sequence[Slice]) -> Self:
        """For counts of other slices. A slice that the reference lacks is like the whole."""
        known, other = dict(zip(self._slices, self._by_slice, strict=True)), copy(self)
        other._slices = list(slices)
        other._by_slice = np.array([known.get(key, np.ones((2, 1))) for key in slices])
        return other

    @property
    def fingerprint(self) -> str:
        learnt = (
            self._line,
            self._place_of_rank,
            self._by_band,
            self._by_slice,
            *(self._ranks or ()),
        )
        return fingerprint(repr(self._slices), *(a.tobytes() for a in learnt if a is not None))


def _normal_scores(rows: Floats) -> Floats:
    """By flag and band: the mean place of its rows, if all were spread as a normal distribution.

    Where care reaches every high score, the curve is carried on to them from the lower scores.
    That must not depend on how a rank happens to be scaled: as points, say, or as percentiles.
    """
    rising = rows.T.ravel() + _NEXT_TO_NO_ROWS
    shares = rising / rising.sum()
    edges = ndtri(np.append(0, np.cumsum(shares)).clip(0, 1))
    density = np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi)
    return np.asarray(-np.diff(density) / shares).reshape(rows.T.shape).T


def _correction(seen: Floats, due: Floats) -> Floats:
    return np.asarray(np.nan_to_num((seen + _PRIOR_EVENTS) / (due + _PRIOR_EVENTS), nan=1))


def risk_without_care(
    model: Model, windows: Sequence[Period], as_of: datetime, before: date = date.max
) -> ExpectedRisk | None:
    """What treated rows are counted by, or None if the model records no care.

    It is learnt from the newest mature reference that began `before` a day, or else the first.
    """
    if not model.predictions.intervention:
        return None
    calendar = Calendar.of(model)
    spans = [s for s in calendar.references(model, as_of) if calendar.status(s, as_of) == "mature"]
    mature = [window for window in windows if window.status == "mature" and window.counts]
    references = [found for s in spans if (found := [w for w in mature if s.covers(w.span)])]
    begun = [one for one in references if one[0].start < before] or references[:1]
    taught_by = begun[-1] if begun else stand_in_reference(model, mature)
    if not taught_by:
        return ExpectedRisk(None, [OVERALL], is_rank=_claims_no_risk(model))
    slices, counts = summed_counts(taught_by, to_learn=True)
    return ExpectedRisk(counts, slices, model.score_kind == "rank")


def _claims_no_risk(model: Model) -> bool:
    """A rank is no probability, and nor is the highest of a stay's many scores."""
    return model.risk_kind == "rank" or model.counts_every_score


def stand_in_reference(model: Model, mature: Sequence[Period]) -> list[Period]:
    """Under care, the first weeks stand in for a missing reference if scores claim no risk."""
    if not (model.predictions.intervention and _claims_no_risk(model)):
        return []
    return [window for window in mature if window.start < mature[0].start + _STAND_IN]


def summed_counts(windows: Sequence[Period], to_learn: bool = False) -> tuple[list[Slice], Bands]:
    """By slice, flag, care and band, without the outcomes of sites whose labels are missing.

    Counts `to_learn` risks from are scaled down to the labels behind them, as `ExpectedRisk` needs.
    """
    sums = {OVERALL: np.zeros((3, 2, 2, SCORE_BANDS))}
    for window in windows:
        if counts := window.counts:
            every = counts.outcomes
            if to_learn and counts.weight_sums is not None:
                every = every / WeightSums.of(counts.weight_sums).mean[:, None, :, None, None]
            for key, of_slice in zip(window.watched_slices, every, strict=False):
                sums[key] = sums.get(key, 0) + of_slice
    return list(sums), Bands(*np.stack(list(sums.values()), axis=1))
