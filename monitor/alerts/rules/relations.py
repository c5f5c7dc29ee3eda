"""The warning that two inputs no longer go together as they did, though neither has drifted."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.checks import Checks
from monitor.alerts.detectors.departure import Change, significance
from monitor.alerts.detectors.drift import PSI_LIMIT
from monitor.alerts.incidents.placing import gather
from monitor.alerts.rules.declaration import Requires, Sentences, WarningRule
from monitor.alerts.rules.inputs import MISSING_LIMIT, as_one
from monitor.alerts.rules.warning_words import its_course
from monitor.alerts.rules.watch import Found, Watch
from monitor.config.model import Model
from monitor.results.alerts import Alert
from monitor.results.counts import ReferenceProfile
from monitor.results.figures import Relation
from monitor.results.periods import Window
from monitor.results.slices import OVERALL, Slice
from monitor.stats.relations import closeness, relation_change
from monitor.stats.sample import Bools, Floats
from monitor.stats.shift import pool_back
from monitor.text.words import listing, where

_LIMIT = 0.015  # of chi-square for each row: what a correlation that moves by about 0.15 gives
_ENOUGH_ROWS = 1500  # windows are pooled until they have this many
_NOISE = 0.002  # of the same, that ordinary weeks may differ by


@dataclass(frozen=True)
class _Relations:
    """Its arrays are by window, feed and pair of inputs. The feeds are overall and the sites."""

    watch: Watch
    profile: ReferenceProfile
    reference: Window
    series: CountSeries

    @property
    def pairs(self) -> tuple[tuple[str, str], ...]:
        return self.profile.joint.related if self.profile.joint else ()

    @cached_property
    def feeds(self) -> list[Slice]:
        site = self.watch.model.site
        names = self.profile.bins[site].names or () if site else ()
        return [OVERALL, *(Slice("site", name) for name in names)]

    @cached_property
    def _tables(self) -> tuple[Floats, Floats]:
        """Each window's, pooled with enough earlier ones, and the reference's."""
        by_site = np.array([w.counts.relations for w in self.series.windows if w.counts], float)
        each = np.hstack([by_site.sum(axis=1, keepdims=True), by_site[:, : len(self.feeds) - 1]])
        is_usual = np.array([self.reference.covers(window.span) for window in self.series.windows])
        watched = (each.T * (self.series.starts >= self.watch.era.watched_from.toordinal())).T
        enough = _ENOUGH_ROWS * self.profile.subject_repeats
        now, _ = pool_back(watched, watched[:, :, 0].sum(axis=(-1, -2)), enough, self.series.lag)
        return now, each[is_usual].sum(axis=0)

    @cached_property
    def change(self) -> Change:
        now, then = self._tables
        rows, rows_then = now.sum(axis=(-1, -2)), then.sum(axis=(-1, -2))
        is_judged = np.minimum(rows, rows_then) >= _ENOUGH_ROWS / 3
        rows = np.where(is_judged, rows, np.nan)
        squares, freedom = relation_change(now, then)
        by_chance = self.profile.subject_repeats * (1 + rows / np.maximum(rows_then, 1))
        chance = special.chdtrc(freedom, squares / (by_chance + _NOISE * rows / freedom))
        return Change((squares - by_chance * freedom) / rows, _LIMIT, chance)

    @cached_property
    def is_excused(self) -> Bools:
        """By window and pair: one of the two has moved by itself, and has a warning of its own."""
        moved = dict.fromkeys(self.profile.columns, np.zeros(len(self.series), bool))
        for one in self.watch.features:
            has_moved = one.drifted | ((one.size > PSI_LIMIT / 2) & one.drifted.any(axis=0))
            has_moved |= one.judged & (one.missing - one.missing_then > 2 * MISSING_LIMIT)
            at_a_feed = has_moved[:, one.series.feeds].any(axis=1)
            moved[one.name] = np.isin(self.series.starts, one.series.starts[at_a_feed])
        return np.column_stack([moved[a] | moved[b] for a, b in self.pairs])

    def suspects(self, fires: Bools) -> Iterator[tuple[str, list[int]]]:
        """A shuffled input parts from several others. The one that most of the change is about is
        named, with those pairs, so that one fault is one warning.
        """
        weight = (np.nan_to_num(self.change.size) * fires).sum(axis=(0, 1))
        left = np.flatnonzero(weight).tolist()
        while left:
            own = {
                name: [at for at in left if name in self.pairs[at]] for name in self.profile.columns
            }
            name = max(own, key=lambda name: weight[own[name]].sum())
            yield name, own[name]
            left = [at for at in left if at not in own[name]]

    def checks(self, name: str, pairs: list[int], fires: Bools) -> Checks:
        """By window and slice, as every warning's are."""
        slices, feeds = self.series.slices, [key for key in self.feeds if key in self.series.slices]

        def by_slice(by_feed: Any) -> Any:
            spread = np.zeros((len(by_feed), len(slices)), by_feed.dtype)
            spread[:, list(map(slices.index, feeds))] = by_feed[
                :, list(map(self.feeds.index, feeds))
            ]
            return spread

        size, fires = self.change.size[..., pairs] / _LIMIT, fires[..., pairs]
        is_excused = self.is_excused[:, None, pairs] & np.isfinite(size)
        is_back = self.change.is_back[..., pairs]

        def figures(w: int, at: int) -> Relation:
            feed = self.feeds.index(slices[at])
            moved = [pairs[k] for k in np.argsort(-size[w, feed]) if fires[w, feed, k]]
            now, then = (
                closeness(self._tables[0][w, feed, moved[0]]),
                closeness(self._tables[1][feed, moved[0]]),
            )
            return Relation(
                window=self.series.start_of(w),
                partners=tuple(other for k in moved for other in self.pairs[k] if other != name),
                way="weaker" if now < 0.7 * then else "stronger" if then < 0.7 * now else "other",
            )

        clears = (is_back | is_excused).all(axis=-1)
        largest = np.sqrt(np.nan_to_num(size).max(axis=-1).clip(0))
        return Checks(
            self.series, by_slice(largest), by_slice(fires.any(axis=-1)), by_slice(clears), figures,
            is_excused=by_slice(clears & ~is_back.all(axis=-1)),
        )  # fmt: skip


def _watch_relations(rule: WarningRule, watch: Watch) -> Iterator[Found]:
    profile, span = watch.profile, watch.era.span
    if not (profile and profile.joint and profile.joint.related and span):
        return
    series = watch.era.past.ended.where(
        lambda w: bool(w.counts and w.counts.joint_key == profile.joint_key)
    )
    if not series.within(span):
        return
    relations = _Relations(watch, profile, span, series)
    chance = significance(watch.model, len(relations.pairs) * len(relations.feeds))
    fires = relations.change.departs(chance)
    if fires.any():
        fires &= ~relations.is_excused[:, None]
    for name, pairs in relations.suspects(fires):
        checks = relations.checks(name, pairs, fires)
        yield from map(as_one, gather(list(watch.alerts(rule, checks, name))))


def _says(model: Model, alert: Alert) -> Sentences:
    found = alert.figures
    assert isinstance(found, Relation)
    way = {"weaker": "less closely", "stronger": "more closely", "other": "in another way"}[
        found.way
    ]
    cause = "A join that gives rows the wrong values does this." if found.way == "weaker" else None
    return [
        f"The input {alert.topic} goes with {listing(found.partners)} {way} than in the reference "
        f"{where(alert.slice)}, though none of them has drifted by itself.",
        cause,
        *its_course(model, alert, found),
    ]


JOINT_DRIFT = WarningRule(
    name="joint_drift",
    fires="Two inputs no longer go together as they did, though neither has drifted by itself.",
    title="Joint drift",
    needs=Requires.REFERENCE,
    bad="either",
    by_input=True,
    wanders=True,
    explains_pages=True,
    watch=_watch_relations,
    broken_input=("stopped going with the other inputs as it did", None),
    says=_says,
    runbook="The join that brings in the input in `topic`, and its partners in the alert",
)
