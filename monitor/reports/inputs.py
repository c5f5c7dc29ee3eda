"""Drift in the score and the model's inputs, ranked by its effect on the scores."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from monitor.reports.scope import Scope
from monitor.results.alerts import Alert
from monitor.results.explanations import ScoreEffect
from monitor.results.figures import Relation
from monitor.results.slices import Slice
from monitor.results.status import Distribution, Drift

_MOST_BINS = 13


class Bar(NamedTuple):
    name: str
    reference: float
    current: float


@dataclass(frozen=True)
class FeatureDrift:
    feature: str
    own: Drift | None  # of the slice that the report is about
    drifted: list[Drift]  # in any slice, worst first
    drawn: Slice | None  # whose distributions `bars` are
    bars: list[Bar]
    effect: ScoreEffect | None  # on the predicted risk, where it drifted most, or else of `own`
    parted: list[Alert]  # the warnings that it no longer goes with other inputs as it did

    @property
    def worst(self) -> Drift:
        worst = self.drifted[0] if self.drifted else self.own
        assert worst is not None
        return worst


def ranked_drift(scope: Scope) -> list[FeatureDrift]:
    snapshot = scope.snapshot
    # The newest window may be open, and so have figures for its larger slices only.
    recent = sorted({drift.window_start for drift in snapshot.drift})[-2:]
    newest = {(d.feature, d.slice): d for d in snapshot.drift if d.window_start in recent}
    by_feature: dict[str, dict[Slice, Drift]] = defaultdict(dict)
    for (feature, key), drift in newest.items():
        by_feature[feature][key] = drift
    shares = {(d.feature, d.slice): d for d in snapshot.status.distributions}

    effects = {(one.feature, one.slice): one for one in snapshot.status.score_effects}
    parted = [alert for alert in snapshot.firing if isinstance(alert.figures, Relation)]

    found = []
    for feature, slices in by_feature.items():
        drifted = sorted(
            (d for d in slices.values() if d.drifted), key=lambda d: (d.seasonal, -d.psi)
        )
        own = slices.get(scope.key)
        candidates = [d.slice for d in (*drifted, own) if d and (feature, d.slice) in shares]
        drawn = candidates[0] if candidates else None
        if drifted or own:
            bars = _bars(shares[feature, drawn]) if drawn else []
            effect = effects.get((feature, drifted[0].slice if drifted else scope.key))
            warnings = [alert for alert in parted if alert.topic == feature]
            found.append(FeatureDrift(feature, own, drifted, drawn, bars, effect, warnings))
    return sorted(
        found,
        key=lambda entry: (
            not (entry.drifted or entry.parted),
            entry.worst.seasonal,
            -abs(entry.effect.effect) if entry.effect else 0,
            -entry.worst.psi,
            entry.feature,
        ),
    )


def _bars(shares: Distribution) -> list[Bar]:
    every = map(Bar, shares.bins, shares.reference, shares.current)
    bars = [bar for bar in every if max(bar.reference, bar.current) >= 0.0005]
    if len(bars) <= _MOST_BINS:
        return bars
    most_changed = sorted(bars, key=lambda bar: -abs(bar.current - bar.reference))
    kept, rest = most_changed[: _MOST_BINS - 1], most_changed[_MOST_BINS - 1 :]
    others = Bar("(all others)", sum(b.reference for b in rest), sum(b.current for b in rest))
    return [*(bar for bar in bars if bar in kept), others]
