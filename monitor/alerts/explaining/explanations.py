"""The explanation of what changed since the reference, in some weeks and some slice."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.alerts.counts.noise import OUTCOME_NOISE
from monitor.alerts.explaining.additive import AdditiveFit, is_new, shift
from monitor.alerts.pockets.figures import describe
from monitor.alerts.pockets.history import JointHistory
from monitor.alerts.pockets.search import Found, Search
from monitor.alerts.rules import PAGING_RULES, is_failure
from monitor.alerts.rules.declaration import harm_of
from monitor.config.model import Model
from monitor.results.alerts import Alert, incidents
from monitor.results.explanations import Explanation, InputPart, Split
from monitor.results.joint import Sums
from monitor.results.periods import Window
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Z95, Estimate
from monitor.stats.sample import Bools, Floats

_MOST_POCKETS = 3
_MOST_INCIDENTS = 5


class _Ratio(NamedTuple):
    """A metric that is one sum over another."""

    top: Callable[[Sums], Floats]
    bottom: Callable[[Sums], Floats]
    is_of_events: bool = False  # it is a share of the events, which care distorts
    needs_score: bool = False

    def suits(self, model: Model) -> bool:
        is_distorted = self.is_of_events and model.predictions.intervention
        return not is_distorted and (model.has_score or not self.needs_score)


_RATIOS = {
    "observed_expected": _Ratio(
        lambda sums: sums.observed, lambda sums: sums.predicted, needs_score=True
    ),
    "recall": _Ratio(lambda sums: sums.caught, lambda sums: sums.observed, is_of_events=True),
    "prevalence": _Ratio(lambda sums: sums.observed, lambda sums: sums.weight),
}


def explain_incidents(search: Search | None, alerts: Sequence[Alert]) -> Iterator[Explanation]:
    """One for each incident that is paging about the model."""
    firing = incidents(alert for alert in alerts if alert.state == "firing")
    for incident in [one for one in firing if is_failure(one.lead)][:_MOST_INCIDENTS]:
        if search and (found := explain_page(search.history, incident.lead)):
            pages = (alert.key for alert in incident.alerts if alert.severity == "page")
            yield replace(found, alerts=tuple(pages))


def explain_page(history: JointHistory, page: Alert) -> Explanation | None:
    """A pocket's page is explained by what it has done to the whole model's figures."""
    harm = harm_of(page)
    weeks = history.within(Window(page.opened_window, harm.until))
    metric = PAGING_RULES[page.rule].metric
    key, named = page.slice, None
    if harm.pocket:
        key, metric = OVERALL, "recall" if harm.pocket.way == "ranking" else metric
        if (at := history.space.find(page.slice)) is not None:
            named = Found(at, harm.pocket.way), page.slice
    found = explain(history, weeks, key, metric, named)
    return found and replace(found, moved_inputs=harm.moved_inputs)


def explain(
    history: JointHistory,
    weeks: Bools,
    key: Slice = OVERALL,
    metric: str | None = None,
    named: tuple[Found, Slice] | None = None,
) -> Explanation | None:
    """The inputs are ranked for `metric`, or else for the metric whose change is clearest.

    A pocket that is `named` comes first. None if there are no events to compare.
    """
    everyone, inside = history, history.inside(key)
    history, key = inside or history, key if inside else OVERALL
    weeks = weeks & ~history.is_reference
    if not all(history.space.whole(w @ history.sums.events) for w in (weeks, history.is_reference)):
        return None
    change, search = _Change(history, weeks, everyone), Search.for_changes(history)
    found, pockets = [], []
    if named:
        found, pockets = [named[0]], [describe(search, named[0], weeks, named[1])]
    rest = search.without(named[0].pocket, weeks) if named else search
    for one in rest.clear_ones(weeks, _MOST_POCKETS - len(found)):
        name = Slice.pocket([*key.conditions, *history.space.slice_of(one.pocket).conditions])
        found.append(one)
        pockets.append(replace(describe(search, one, weeks, name), among=key))
    splits = [change.split(name) for name, ratio in _RATIOS.items() if ratio.suits(history.model)]
    clearest = max(splits[:2], key=_clarity)
    first = next((split for split in splits if split.metric == metric), clearest)
    return Explanation(
        key,
        *history.dates_of(weeks),
        reference=history.dates_of(history.is_reference),
        splits=(first, *(split for split in splits if split is not first)),
        inputs=change.by_input(first.metric, [one.pocket for one in found]),
        pockets=tuple(pockets),
        is_early=not history.is_mature[weeks].all(),
    )


def _clarity(split: Split) -> float:
    """The size of its change, against the width of its intervals."""
    widths = [np.ptp(part.bounds) for part in (split.mix, split.within)]
    return float(abs(split.after - split.before) / (np.hypot(*widths) + 1e-12))


@dataclass(frozen=True)
class _Change:
    """A row's excess is its part of the top of a ratio, less the reference's ratio times its part
    of the bottom. The ratio's change is then the rows' summed excess, over the bottom. So a fit of
    the excess in the reference says how much of the change the new mix of patients brings.
    """

    history: JointHistory
    weeks: Bools
    everyone: JointHistory  # whose reference the fit is of, since it has the inputs in pairs

    @cached_property
    def _now(self) -> Sums:
        return self.history.completed(self.weeks)

    @cached_property
    def _then(self) -> Sums:
        return self.history.completed(self.history.is_reference)

    @cached_property
    def _fit(self) -> AdditiveFit:
        return AdditiveFit(self.everyone.space, self._fitted_to.weight)

    @cached_property
    def _fitted_to(self) -> Sums:
        return self.everyone.completed(self.everyone.is_reference)

    @cached_property
    def _shifts(self) -> dict[str, Floats]:
        space, sizes = self.history.space, self.everyone.space.sizes
        found = {
            name: shift(*(space.table(s.weight, name) for s in (self._now, self._then)))
            for name in space.bins
        }
        return {name: found.get(name, np.zeros(size)) for name, size in sizes.items()}

    def _terms(self, metric: str) -> dict[str, Floats]:
        return self._fit.terms(self._excess(metric, self._fitted_to))

    def _whole(self, cells: Floats) -> float:
        return max(float(self.history.space.whole(cells)[0]), 1e-12)

    def _value(self, metric: str, sums: Sums) -> float:
        return self._whole(_RATIOS[metric].top(sums)) / self._whole(_RATIOS[metric].bottom(sums))

    def _excess(self, metric: str, sums: Sums) -> Floats:
        return _RATIOS[metric].top(sums) - self._value(metric, self._then) * _RATIOS[metric].bottom(
            sums
        )

    def _worth(self, metric: str) -> float:
        """What the metric gains if every row's excess is larger by 1."""
        return self._whole(self._now.weight) / self._whole(_RATIOS[metric].bottom(self._now))

    def _mix(self, metric: str) -> dict[str, float]:
        terms, worth = self._terms(metric), self._worth(metric)
        return {name: float(terms[name] @ self._shifts[name]) * worth for name in terms}

    def _chance(self, metric: str, sums: Sums, weeks: Bools) -> tuple[float, float]:
        """The variance of the mean excess by chance, and with weeks that differ allowed for."""
        rows, value = self._whole(sums.weight), self._value(metric, sums)
        rate, repeats = self._whole(sums.observed) / rows, self.history.profile.event_repeats
        is_of_events = _RATIOS[metric].is_of_events
        each = value * (1 - value) if is_of_events else 1 - rate
        chance = repeats * self._whole(sums.weight_squares) * max(each, 0.01) / rows**2
        return chance, chance + (0 if is_of_events else (OUTCOME_NOISE * rate) ** 2 / weeks.sum())

    def split(self, metric: str) -> Split:
        fit, now, then = self._fit, self._now, self._then
        before, after = self._value(metric, then), self._value(metric, now)
        mix = sum(part for name, part in self._mix(metric).items() if name in fit.blocks[0])
        spread, doubt = fit.doubts(self._terms(metric), self._shifts)
        rows_now, rows_then = self._whole(now.weight), self._whole(then.weight)
        chance_then, noisy_then = self._chance(metric, then, self.history.is_reference)
        of_the_fit = chance_then * rows_then * doubt
        of_mix = of_the_fit + spread * (1 / rows_now + 1 / rows_then)
        of_within = of_the_fit + noisy_then + self._chance(metric, now, self.weeks)[1]

        def estimate(value: float, variance: float) -> Estimate:
            reach = Z95 * float(np.sqrt(variance)) * self._worth(metric)
            return Estimate(value, value - reach, value + reach, "normal")

        return Split(
            metric, before, after, estimate(mix, of_mix), estimate(after - before - mix, of_within)
        )

    def by_input(self, metric: str, pockets: Sequence[int]) -> tuple[InputPart, ...]:
        """What a pocket's own change adds to the metric is shared equally by its inputs.

        The rows whose value the reference never had, such as a missing one, are a pocket too.
        """
        space, mix, within = self.history.space, self._mix(metric), defaultdict[str, float](float)
        sums = np.array(
            [a for s in (self._now, self._then) for a in (self._excess(metric, s), s.weight)]
        )
        whole = space.whole(sums)[:, 0]

        def added(own: Floats) -> float:
            rise, of_others = (
                a[0] / max(a[1], 1) - a[2] / max(a[3], 1) for a in (own, whole - own)
            )
            return float((rise - of_others) * own[1] / whole[1] * self._worth(metric))

        for pocket in pockets:
            for column, _ in (parts := space.parts(pocket)):
                within[column] += added(space.totals(sums)[:, pocket]) / len(parts)
        for column in space.bins.keys() - within.keys():
            table = space.table(sums, column)
            within[column] = added(table[:, is_new(table[3])].sum(axis=1))
        found = (InputPart(name, mix[name], float(within[name])) for name in space.bins)
        return tuple(sorted(found, key=lambda part: -abs(part.total)))
