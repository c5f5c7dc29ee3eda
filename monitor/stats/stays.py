"""Stays that are scored again and again: their flags, and the sums of their single scores."""

from datetime import timedelta
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.stats.cells import CALIBRATION_BINS
from monitor.stats.logistic import expit, fit_logistic, logit, unrounded
from monitor.stats.resampling import RESAMPLES, subject_weights
from monitor.stats.sample import Bools, Floats, Ints, Sample

# Times are in seconds: since the stay's first score, and until its event.
SINGLE_SCORE = np.dtype([("score", "f8"), ("since", "i4"), ("until", "i4"), ("near", "?")])
NO_EVENT = np.iinfo(np.int32).max
_STAYS_A_PASS = 4096
_LOG_ODDS_STEP = 1e-4  # fits are on scores rounded to this, of which there are few

_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")

Scores = NDArray[Any]


class StayRules(NamedTuple):
    horizon: timedelta
    snooze: timedelta = timedelta(0)
    min_lead: timedelta = timedelta(0)


def stay_figures(
    scores: Scores, stay: Ints, flagged: Bools, is_over: Bools, rules: StayRules
) -> dict[str, Any]:
    """By stay, from scores in order of stay and then of time. `stay` counts up from 0."""
    starts = np.flatnonzero(np.diff(stay, prepend=-1))
    can_catch = scores["until"] >= rules.min_lead.total_seconds()
    caught = np.maximum.reduceat(np.where(flagged & can_catch, scores["until"], -1), starts)
    highest = np.maximum.reduceat(np.where(can_catch, scores["score"], -np.inf), starts)
    return {
        # With no score in time to catch its event, a stay ranks with the lowest.
        "score": np.where(np.isfinite(highest), highest, min(scores["score"].min(), 0)),
        "flagged": caught >= 0,
        "lead": np.where((caught >= 0) & (caught < NO_EVENT), caught / 3600, np.nan),
        "in_horizon": (caught >= 0)
        & np.logical_or.reduceat(is_over & can_catch & scores["near"], starts),
        "fired": _fired(stay[flagged], scores["since"][flagged], len(starts), rules.snooze),
        "days": np.maximum.reduceat(scores["since"], starts) / 86400,
    }


def _fired(stay: Ints, since: Ints, stays: int, snooze: timedelta) -> Ints:
    """Each round takes every stay on from one flag that fired to its next."""
    place = stay.astype(np.int64) * 2**33 + since
    following = np.searchsorted(place, place + int(snooze.total_seconds()))
    following = np.maximum(following, np.arange(len(place)) + 1)
    fired, at = np.zeros(stays, int), np.flatnonzero(np.diff(stay, prepend=-1))
    stay = np.append(stay, -1)
    while len(at):
        fired[stay[at]] += 1
        at = following[at][stay[following[at]] == stay[at]]
    return fired


def unpacked(packed: NDArray[np.object_]) -> tuple[Scores, Ints]:
    """The scores of all these stays, and whose each is."""
    sizes = [len(scores) for scores in packed]
    scores = np.concatenate(list(packed)) if sizes else np.empty(0, SINGLE_SCORE)
    return scores, np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


class StayTotals:
    """As `Totals`, of the single scores of labelled stays. Sums are resampled by stay."""

    def __init__(self, stays: Sample) -> None:
        self._stays = stays

    def total(self, *by_stay: Floats | Ints | Bools) -> Floats:
        values, subjects = np.array(by_stay, float), self._stays.subject
        resampled = np.zeros((len(values), RESAMPLES))
        for first in range(0, len(subjects), _STAYS_A_PASS):
            part = slice(first, first + _STAYS_A_PASS)
            resampled += values[:, part] @ subject_weights(subjects[part])
        return np.column_stack([values.sum(axis=1), resampled])

    @cached_property
    def _singles(self) -> tuple[Floats, Bools, Ints]:
        assert self._stays.scores is not None
        labelled = np.flatnonzero(self._stays.weights > 0)
        scores, stay = unpacked(self._stays.scores[labelled])
        return scores["score"].copy(), scores["near"].copy(), labelled.astype(np.int32)[stay]

    def _by_stay(self, values: Floats | Bools | None) -> Floats:
        return np.bincount(self._singles[2], values, len(self._stays)) * self._stays.weights

    @cached_property
    def _weights(self) -> Floats | None:
        """Of each single score, which is that of its stay."""
        return None if self._stays.weight is None else self._stays.weight[self._singles[2]]

    def _counted(self, bins: Ints, values: Floats | Bools | None, size: int = 0) -> Floats:
        if (weights := self._weights) is not None:
            values = weights if values is None else values * weights
        return np.asarray(np.bincount(bins, values, size))

    @cached_property
    def _risk(self) -> Floats:
        assert self._stays.ceiling is not None
        return np.asarray(self._singles[0] / self._stays.ceiling[0])

    @cached_property
    def labelled(self) -> Floats:
        return np.asarray(self.total(self._by_stay(None))[0])

    @cached_property
    def positives(self) -> Floats:
        return np.asarray(self.total(self._by_stay(self._singles[1]))[0])

    @property
    def negatives(self) -> Floats:
        return np.asarray(self.labelled - self.positives)

    @cached_property
    def expected(self) -> Floats:
        return np.asarray(self.total(self._by_stay(self._risk))[0])

    def observed_expected(self, stays: Bools) -> Floats:
        seen, due = self.total(*(self._by_stay(a) * stays for a in (self._singles[1], self._risk)))
        return np.asarray(seen / due)

    @cached_property
    def brier(self) -> Floats:
        squared_error = self._by_stay((self._risk - self._singles[1]) ** 2)
        return np.asarray(self.total(squared_error)[0] / self.labelled)

    @cached_property
    def roc_auc(self) -> Floats:
        """A resample keeps each score's place among the other class, as in DeLong's variance."""
        score, near, _ = self._singles
        beaten = np.zeros(len(score))
        for ours in (near, ~near):
            others, so_far = np.sort(score[~ours]), np.arange((~ours).sum() + 1.0)
            if self._weights is not None:
                so_far[1:] = np.cumsum(self._weights[~ours][np.argsort(score[~ours])])
            below = sum(so_far[np.searchsorted(others, score[ours], side)] for side in _SIDES)
            beaten[ours] = below / (2 * max(so_far[-1], 1))
        won, lost = self.total(self._by_stay(beaten * near), self._by_stay((1 - beaten) * ~near))
        by_events = won / self.positives
        return np.asarray(np.clip(by_events + lost / self.negatives - by_events[0], 0, 1))

    @cached_property
    def _log_odds(self) -> Floats:
        return logit(unrounded(self._risk))

    def _fit(self, terms: int) -> tuple[Floats, Floats, Floats] | None:
        """Coefficients beyond the log-odds, and each score's residual and variance."""
        log_odds, near = self._log_odds, self._singles[1]
        if not (self.positives[0] and self.negatives[0]):
            return None
        step = ((log_odds - log_odds.min()) / _LOG_ODDS_STEP).astype(np.int32)
        rows, events, sums = (self._counted(step, values) for values in (None, near, log_odds))
        rows, events, x = rows[rows > 0], events[rows > 0], sums[rows > 0] / rows[rows > 0]
        fit = fit_logistic(np.array([np.ones_like(x), x][:terms]), events * 1.0, x, rows * 1.0)
        if fit is None:
            return None
        fitted = expit(fit[0][0] + (1 + fit[0][1:].sum()) * log_odds)
        return fit[0], near - fitted, fitted * (1 - fitted)

    @cached_property
    def calibration_intercept(self) -> Floats:
        if (fit := self._fit(1)) is None:
            return np.full(1 + RESAMPLES, np.nan)
        gradient, information = self.total(*map(self._by_stay, fit[1:]))
        return np.asarray(fit[0][0] + gradient / information - gradient[0] / information[0])

    @cached_property
    def calibration_slope(self) -> Floats:
        if (fit := self._fit(2)) is None:
            return np.full(1 + RESAMPLES, np.nan)
        x, (_, residual, variance) = self._log_odds, fit
        terms = ((residual, 0), (residual, 1), (variance, 0), (variance, 1), (variance, 2))
        r, rx, v, vx, vxx = self.total(*(self._by_stay(a * x**power) for a, power in terms))
        step = (v * rx - vx * r) / (v * vxx - vx**2)  # Newton's, in place of a refit
        return np.asarray(1 + fit[0][1] + step - step[0])

    @cached_property
    def tenths(self) -> tuple[Floats, Floats, Floats]:
        """Scores, events and summed risk in each tenth of the scores, from the lowest."""
        _, near, stay = self._singles
        firsts = np.arange(1, CALIBRATION_BINS) * len(near) // CALIBRATION_BINS
        edges = np.partition(self._risk, firsts)[firsts]
        cell = np.searchsorted(edges, self._risk, side="right") * len(self._stays) + stay
        size = CALIBRATION_BINS * len(self._stays)
        rows, events, risk = (
            self.total(*self._counted(cell, values, size).reshape(CALIBRATION_BINS, -1))
            for values in (None, near, self._risk)
        )
        return rows, events, risk

    @property
    def calibration_gaps(self) -> Floats:
        return np.asarray((self.tenths[1] - self.tenths[2]) / self.labelled)

    @cached_property
    def median_lead(self) -> Floats:
        assert self._stays.lead is not None
        caught = self._stays.take(np.isfinite(self._stays.lead) & (self._stays.outcome == 1))
        assert caught.lead is not None
        if not len(caught):
            return np.full(1 + RESAMPLES, np.nan)
        order = np.argsort(caught.lead)
        below = np.cumsum(subject_weights(caught.subject[order]), axis=0, dtype=np.int32)
        resampled = caught.lead[order][(2 * below >= below[-1]).argmax(axis=0)]
        return np.append(np.median(caught.lead), np.where(below[-1] > 0, resampled, np.nan))
