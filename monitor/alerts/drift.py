"""Drift of the score, the features and the case mix, and values that go missing."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np

from monitor.alerts.ledger import Ledger, stack
from monitor.alerts.watch import Watch
from monitor.results import words
from monitor.results.judgement import Distribution, Drift
from monitor.results.slices import OVERALL, Slice
from monitor.results.tally import SCORE_FEATURE, Bins, Yardstick
from monitor.stats.sample import Floats
from monitor.stats.shift import pool_back, share_shift, stability

ENOUGH_ROWS = 200
PSI_LIMIT = 0.1
MISSING_LIMIT = 0.05  # a rise in the share of rows
_FEWEST_REFERENCE_ROWS = 50


def watch_drift(
    watch: Watch, watched: Ledger, yardstick: Yardstick, since: date
) -> tuple[list[Drift], list[Distribution]]:
    """Figures for the windows from `since`, and the distributions behind the newest."""
    figures: list[Drift] = []
    distributions: list[Distribution] = []
    significance = watch.significance(len(yardstick.bins) * len(watched.slices))
    for name in yardstick.bins:
        ledger = watched.where(
            lambda w, name=name: bool(  # type: ignore[misc]
                w.tally and w.tally.yardstick == yardstick.fingerprint and name in w.tally.features
            )
        )
        if ledger:
            feature = _Feature.of(watch, name, ledger, yardstick)
            figures += feature.judge(significance, since)
            distributions += feature.distributions()
    return figures, distributions


@dataclass(frozen=True)
class _Feature:
    watch: Watch
    name: str
    bins: Bins
    ledger: Ledger
    now: Floats  # window, slice, bin: pooled back to enough rows
    then: Floats  # slice, bin

    @classmethod
    def of(cls, watch: Watch, name: str, ledger: Ledger, yardstick: Yardstick) -> "_Feature":
        counts = stack(ledger.windows, ledger.slices, lambda tally: tally.features[name])
        reference = dict(zip(map(tuple, yardstick.slices), yardstick.counts[name], strict=True))
        then = np.array(
            [reference.get(key, [0] * counts.shape[-1]) for key in ledger.slices], float
        )
        for at, key in enumerate(ledger.slices):
            if name in watch.model.dimensions.get(key.dimension, ()):
                then[at] = 0  # a site's site cannot drift
        now, _ = pool_back(counts, ledger.predictions, ENOUGH_ROWS * watch.repeats)
        return cls(watch, name, yardstick.bins[name], ledger, now, then)

    def judge(self, significance: float, since: date) -> Iterator[Drift]:
        now, then, ledger = self.now, self.then, self.ledger
        rows, reference_rows = now.sum(axis=-1), then.sum(axis=-1)
        present = (ledger.predictions > 0) & (reference_rows > 0)
        judged = present & (rows >= ENOUGH_ROWS) & (reference_rows >= _FEWEST_REFERENCE_ROWS)

        psi, beyond_chance, p_value = stability(now, then, self.watch.repeats)
        drifted = judged & (beyond_chance > PSI_LIMIT) & (p_value < significance)
        settled = judged & (beyond_chance < PSI_LIMIT / 2)
        self.watch.follow("drift", self.name, ledger, beyond_chance, drifted, settled, self._drift)

        rise, chance = share_shift(
            now[..., -1], rows, then[:, -1], reference_rows, self.watch.repeats
        )
        emptier = judged & (rise > MISSING_LIMIT) & (chance < significance)
        filled = judged & (rise < MISSING_LIMIT / 2)
        self.watch.follow("missing_values", self.name, ledger, rise, emptier, filled, self._missing)

        listed = judged | (present & (np.arange(len(ledger.slices)) == 0))
        listed &= np.array([window.start >= since for window in ledger.windows])[:, None]
        for w, at in np.argwhere(listed).tolist():
            yield Drift(
                ledger.windows[w].start,
                ledger.windows[w].end,
                ledger.slices[at],
                self.name,
                float(psi[w, at]),
                float(p_value[w, at]),
                bool(drifted[w, at]),
                int(rows[w, at]),
                float(now[w, at, -1] / rows[w, at]),
                float(then[at, -1] / reference_rows[at]),
                self._movement(w, at) if drifted[w, at] else None,
            )

    def distributions(self) -> Iterator[Distribution]:
        model, window = self.watch.model, self.ledger.windows[-1]
        is_case_mix = any(self.name in columns for columns in model.dimensions.values())
        for at, key in enumerate(self.ledger.slices):
            counts = np.array([self.then[at], self.now[-1, at]])
            shown = key in window.slices and key not in window.withheld
            # Within a slice, the case mix is a table of cells that no one has checked for size.
            if not (shown and counts.any(axis=1).all()) or (is_case_mix and key != OVERALL):
                continue
            if self.bins.names is not None:
                hidden = [b for b in range(len(self.bins.names)) if self._is_private(-1, at, b)]
                counts[:, -2] += counts[:, hidden].sum(axis=1)
                counts[:, hidden] = 0
            used = np.flatnonzero(counts.any(axis=0))
            reference, current = (
                (counts / counts.sum(axis=1, keepdims=True))[:, used].round(4).tolist()
            )
            labels = [self.bins.labels[position] for position in used]
            yield Distribution(key, self.name, labels, reference, current)

    def _is_private(self, w: int, at: int, position: int) -> bool:
        model = self.watch.model
        group = Slice("site" if self.name == model.site else self.name, self.bins.labels[position])
        return (
            0 < self.now[w, at, position] < model.min_cell
            or group in self.ledger.windows[w].withheld
        )

    def _drift(self, w: int, at: int) -> str:
        subject = "The score" if self.name == SCORE_FEATURE else f"The input {self.name}"
        return (
            f"{subject} has drifted {words.where(self.ledger.slices[at])}. {self._movement(w, at)}"
        )

    def _missing(self, w: int, at: int) -> str:
        now, then = self._shares(w, at)
        return (
            f"The input {self.name} is missing for {words.percent(now[-1])} of "
            f"{words.plural(self.watch.model.unit)} {words.where(self.ledger.slices[at])}, "
            f"against {words.percent(then[-1])} in the reference."
        )

    def _shares(self, w: int, at: int) -> tuple[Floats, Floats]:
        return self.now[w, at] / self.now[w, at].sum(), self.then[at] / self.then[at].sum()

    def _movement(self, w: int, at: int) -> str:
        now, then = self._shares(w, at)
        change, labels = now - then, self.bins.labels
        if np.abs(change).argmax() == len(change) - 1:
            return (
                f"Missing values went from {words.percent(then[-1])} to {words.percent(now[-1])}."
            )
        if self.bins.edges is not None:
            # The edge at which the two cumulative shares lie furthest apart tells it best.
            above_now, above_then = (
                1 - np.cumsum(s[:-1]) / max(s[:-1].sum(), 1e-12) for s in (now, then)
            )
            edge = int(np.abs(above_now - above_then).argmax())
            gap = above_now[edge] - above_then[edge]
            if edge < len(self.bins.edges) and abs(gap) > 0.7 * np.abs(change).sum() / 2:
                share, usual = words.percent(above_now[edge]), words.percent(above_then[edge])
                return (
                    f"Values are {'higher' if gap > 0 else 'lower'}: {share} are over "
                    f"{self.bins.edges[edge]:g}, against {usual} in the reference."
                )
        else:
            tally = self.ledger.windows[w].tally
            new = tally.unseen.get(self.name) if tally else None
            labels = [f'"{label}"' for label in labels[:-2]] + labels[-2:]
            labels[-2] = f"new values ({words.listing(new)})" if new else "new or rare values"
        moves = [
            f"{labels[b]} {verb}"
            + (
                ""
                if self._is_private(w, at, b)
                else f" from {words.percent(then[b])} to {words.percent(now[b])}"
            )
            for b, verb in ((int(change.argmax()), "rose"), (int(change.argmin()), "fell"))
        ]
        return f"The share of {moves[0]}, and that of {moves[1]}."
