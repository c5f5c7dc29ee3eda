"""The score, the features and the case mix, window by window against the reference."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra
from monitor.alerts.counts.seasons import came_back, year_before
from monitor.alerts.counts.series import CountSeries, by_window_and_slice
from monitor.alerts.detectors.departure import Change
from monitor.config.model import Model
from monitor.results.counts import ReferenceProfile
from monitor.results.figures import Movement, ShareMove
from monitor.results.slices import OVERALL
from monitor.results.status import Distribution, Drift
from monitor.stats.noise import between_variance, earlier
from monitor.stats.sample import Bools, Floats
from monitor.stats.shift import noisy_p_value, pool_back, stability

ENOUGH_ROWS = 200  # twenty for each of ten bins, so that chi-square holds
PSI_LIMIT = 0.1  # the customary limit for the population stability index
MISSING_BIN, NEW_BIN = -1, -2
_FEWEST_REFERENCE_ROWS = 50
_UNLIKE = 0.001  # the p-value at which a window is not like last year's
_NOISE = 0.05  # the root of the PSI between windows, until history says more


def feature_series(
    model: Model, era: ReferenceEra, profile: ReferenceProfile, significance: float
) -> Iterator["FeatureSeries"]:
    binned = era.past.ended.where(
        lambda w: bool(w.counts and w.counts.profile == profile.fingerprint)
    )
    for name in profile.bins:
        has = [bool(w.counts and name in w.counts.features) for w in binned.windows]
        if series := binned.take(np.array(has, bool)):
            yield FeatureSeries(model, name, series, era.watched_from, profile, significance)


class FeatureSeries:
    """One input's distribution in each window, against the reference's.

    Arrays are by window and slice. `now` has the bins as a third axis, and `then` is by slice and
    bin.
    """

    def __init__(
        self,
        model: Model,
        name: str,
        series: CountSeries,
        watched_from: date,
        profile: ReferenceProfile,
        significance: float,
    ) -> None:
        self.name, self.series, self.significance = name, series, significance
        self._bins = profile.bins[name]
        counts = by_window_and_slice(
            series.windows, series.slices, lambda counts: counts.features[name]
        )
        is_watched = series.starts >= watched_from.toordinal()
        self.each, self.settled = counts, int((~is_watched).sum())
        watched = counts * is_watched[:, None, None]
        enough_rows = ENOUGH_ROWS * profile.subject_repeats
        self.now, _ = pool_back(watched, watched.sum(axis=-1), enough_rows, series.lag)
        self.then = np.zeros(counts.shape[1:])
        reference = dict(zip(map(tuple, profile.slices), profile.counts[name], strict=True))
        for at, key in enumerate(series.slices):
            if name not in model.dimensions.get(key.dimension, ()):  # a site's site cannot drift
                self.then[at] = reference.get(key, 0)

        self.rows, self.reference_rows = self.now.sum(axis=-1), self.then.sum(axis=-1)
        self.missing = self.now[..., MISSING_BIN] / np.maximum(self.rows, 1)
        self.missing_then = self.then[..., MISSING_BIN] / np.maximum(self.reference_rows, 1)
        self._present = watched.any(axis=-1) & (self.reference_rows > 0)
        enough = (self.rows >= ENOUGH_ROWS) & (self.reference_rows >= _FEWEST_REFERENCE_ROWS)
        self.judged = self._present & enough
        self._repeats = profile.subject_repeats
        self._noise = self._learn_noise(profile.subject_repeats)
        self._psi, self.size, self._p_value = self._against(self.then, slice(None))
        self.change = Change(np.where(self.judged, self.size, np.nan), PSI_LIMIT, self._p_value)
        self.drifted = self.change.departs(significance)
        self.seasonal = self._seasonal()

    def _learn_noise(self, repeats: float) -> Floats:
        before = earlier(self.each, self.series.lag)
        psi, by_chance, _, _ = stability(self.each, np.nan_to_num(before), repeats)
        psi = np.where(self.each.any(axis=-1) & (before > 0).any(axis=-1), psi, np.nan)
        return between_variance(
            psi, by_chance, self.series.pools, _NOISE, self.series.lag, self.settled
        )[:-1]

    def _against(self, other: Floats, windows: slice | int) -> tuple[Floats, Floats, Floats]:
        """PSI, PSI less what chance adds, and the p-value with noise allowed for."""
        psi, by_chance, chi_square, freedom = stability(self.now[windows], other, self._repeats)
        return (
            psi,
            psi - by_chance,
            noisy_p_value(chi_square, freedom, self._noise[windows] / by_chance),
        )

    def _seasonal(self) -> Bools:
        """Where the distribution is like the one that this season had a year before."""
        found = np.zeros(self.drifted.shape, bool)
        for w in np.flatnonzero((self.size > PSI_LIMIT / 2).any(axis=1)).tolist():
            if len(then := year_before(self.series.starts, w)):
                # The season as a whole, or any one stretch of it.
                seasons = np.array([self.each[then].sum(axis=0), *self.now[then]])
                _, size, chance = self._against(seasons, w)
                is_like = ((size < PSI_LIMIT) | (chance > _UNLIKE)) & (size < self.size[w] / 2)
                is_like &= seasons.sum(axis=-1) >= ENOUGH_ROWS
                found[w] = is_like.any(axis=0) & came_back(self.size, then, w, PSI_LIMIT)
        return found

    def figures(self, since: date) -> Iterator[Drift]:
        windows, slices = self.series.windows, self.series.slices
        listed = self.judged | (self._present & np.array([key == OVERALL for key in slices]))
        for w, at in np.argwhere(listed).tolist():
            if windows[w].start >= since:
                yield Drift(
                    window_start=windows[w].start,
                    window_end=windows[w].end,
                    slice=slices[at],
                    feature=self.name,
                    psi=float(self._psi[w, at]),
                    p_value=float(self._p_value[w, at]),
                    drifted=bool(self.drifted[w, at]),
                    rows=int(self.rows[w, at]),
                    missing_share=float(self.missing[w, at]),
                    reference_missing_share=float(self.missing_then[at]),
                    seasonal=bool(self.drifted[w, at] & self.seasonal[w, at]),
                    movement=self.movement(w, at) if self.drifted[w, at] else None,
                )

    def distributions(self) -> Iterator[Distribution]:
        """The newest window's shares in each bin, beside the reference's."""
        for at, key in enumerate(self.series.slices):
            counts = np.array([self.then[at], self.now[-1, at]])
            if not counts.any(axis=1).all():
                continue
            used = np.flatnonzero(counts.any(axis=0))
            shares = (counts / counts.sum(axis=1, keepdims=True))[:, used].round(4).tolist()
            yield Distribution(key, self.name, [self._bins.labels[b] for b in used], *shares)

    def movement(self, w: int, at: int) -> Movement:
        """The simplest true description of how the distribution moved."""
        now, then = self.now[w, at] / self.rows[w, at], self.then[at] / self.reference_rows[at]
        change, edges = now - then, self._bins.edges
        if np.abs(change).argmax() == len(change) - 1:
            return Movement(
                "missing", (ShareMove("", float(then[MISSING_BIN]), float(now[MISSING_BIN])),)
            )
        if edges is not None:
            # The edge at which the two cumulative shares lie furthest apart tells it best.
            before, after = (
                1 - np.cumsum(s[:MISSING_BIN]) / max(s[:MISSING_BIN].sum(), 1e-12)
                for s in (then, now)
            )
            edge = int(np.abs(after - before).argmax())
            gap = after[edge] - before[edge]
            if edge < len(edges) and abs(gap) > 0.7 * np.abs(change).sum() / 2:
                move = ShareMove(f"{edges[edge]:g}", float(before[edge]), float(after[edge]))
                return Movement("higher" if gap > 0 else "lower", (move,))

        def move_of(b: int) -> ShareMove:
            is_new = edges is None and b == len(now) + NEW_BIN
            return ShareMove(self._bins.labels[b], float(then[b]), float(now[b]), is_new)

        counts = self.series.windows[w].counts
        new = tuple(counts.unseen.get(self.name, ())) if counts and edges is None else None
        return Movement("bins", (move_of(int(change.argmax())), move_of(int(change.argmin()))), new)
