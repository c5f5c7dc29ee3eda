"""Did a change work? Each metric that can page, after the change against before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.special import ndtri

from monitor.alerts.changes.layout import FEWEST, Layout, Stretch, lay_out, places_in
from monitor.alerts.counts.series import COVERAGE_LIMIT, CountSeries
from monitor.alerts.detectors.cusums import unsound_cells
from monitor.alerts.detectors.paging_test import Baseline, PagingTest
from monitor.alerts.estimates.pooled import PooledWindows
from monitor.alerts.facts import Facts
from monitor.alerts.rules import PAGING_RULES, is_failure
from monitor.alerts.rules.declaration import Requires
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.changes import Comparison, Effect, ModelChange
from monitor.results.periods import Window
from monitor.results.slices import OVERALL
from monitor.results.too_few import NOT_ENOUGH
from monitor.stats.intervals import Z95, Estimate
from monitor.stats.logistic import logit
from monitor.stats.measure import FEW
from monitor.stats.metrics import METRICS
from monitor.stats.pooling import pooled
from monitor.stats.sample import Floats, Ints
from monitor.stats.steps import Cells, shared_part

_STILL_DUE = "outcomes are still due"
# Of changes that do nothing, 5% in all may be called better or worse. This much of that share is
# for the changed sites together, and this much for each of them alone.
_ERROR_TOGETHER, _ERROR_ALONE = 0.035, 0.015
_LOOKS = 2  # a change is judged again each week, which errs about as often as two separate tests
# The event rate's move across a change, in log-odds, is put down to a season up to this size, and
# counts as this many standard deviations of doubt. Both are tuned on the benchmark of changes.
_WIDEST_SEASON, _SEASON_DEVIATIONS = 0.35, 2.0
# Healthier patients in a worse season leave the event rate as it was, and still lower recall. The
# benchmark's seasons can hide a move of about this size.
_HIDDEN_SEASON = 0.15


def judge_changes(facts: Facts, alerts: Sequence[Alert]) -> tuple[ModelChange, ...]:
    """On mature windows whose feeds were sound."""
    if not facts.changes:
        return ()
    series, pages = facts.series.mature, list(filter(is_failure, alerts))
    usable = (series.labelled > 0) & ~unsound_cells(series, facts.unaccepted_faults)
    usable &= series.coverage >= series.usual_coverage - COVERAGE_LIMIT
    return tuple(
        _judged(facts, change, lay_out(change, facts.changes, pages, series, usable))
        for change in facts.changes
    )


def _judged(facts: Facts, change: ModelChange, layout: Layout) -> ModelChange:
    series, eras = facts.series.mature, [era for era in facts.eras if era.is_mature] or facts.eras
    era = [eras[0], *(one for one in eras if one.watched_from <= change.day)][-1]
    # A rank that comes to mean something else is no better or worse for that alone.
    has = Requires.met_by(facts.model, era) & ~Requires.RANK
    has |= Requires.PRECISION_FLOOR  # a lower threshold buys recall with precision, floor or none
    # Any one test of a metric can measure it.
    rules = {
        rule.metric: rule for rule in PAGING_RULES.values() if rule.tests and rule.needs in has
    }
    found = {}
    if layout.pairs:
        history = series.take(np.unique(np.concatenate([b.windows for b, _ in layout.pairs])))
        baseline = Baseline(facts.model, era.labelled_reference or history, series, history)
        for rule in rules.values():
            test = rule.tests[0](rule, baseline)
            for effect in _Comparison(series, layout, test, len(rules)).effects():
                found[effect.slice, effect.metric] = effect
    absent = Estimate(None, reason=_STILL_DUE if _is_awaited(facts, change) else NOT_ENOUGH)
    changed = filter(change.days_in, (series.slices[at] for at in places_in(series)))
    has_care = _has_care(series, layout)
    effects = (
        replace(
            found.get((key, metric), Effect(key, metric, absent, absent, absent)),
            metric=rule.metric_under_care if has_care else metric,
        )
        for key in dict.fromkeys([OVERALL, *changed])
        for metric, rule in rules.items()
    )
    return replace(change, effects=tuple(effects), control_sites=layout.control_sites)


def _is_awaited(facts: Facts, change: ModelChange) -> bool:
    """Whether the first whole windows after it have yet to mature."""
    newest = facts.series.mature.windows[-1].end if facts.series.mature else date.min
    return newest < facts.calendar.window_of(change.day - DAY).end + FEWEST


def _has_care(series: CountSeries, layout: Layout) -> bool:
    treated = series.by_care_and_band.by_care()[1].rows.sum(axis=(-1, -2))
    return any(treated[windows, at].any() for pair in layout.pairs for at, windows in pair)


@dataclass(frozen=True)
class _Comparison:
    """Of one metric. Its paging test works it out, and so allows for care as a page does."""

    series: CountSeries
    layout: Layout
    test: PagingTest
    metrics: int  # that share the chance of an error

    def effects(self) -> Iterator[Effect]:
        pairs, test = self.layout.pairs, self.test
        figures = [[self._figure(stretch) for stretch in pair] for pair in pairs]
        information = np.array([[self._information(stretch) for stretch in pair] for pair in pairs])
        has_figures = np.array([all(e.ci_low is not None for e in pair) for pair in figures])
        is_known = has_figures & (information > 0).all(axis=1)
        if not is_known.any():
            return
        pairs, figures = list(compress(pairs, is_known)), list(compress(figures, is_known))
        information = information[is_known]
        # A test works on its own scale, such as log-odds. The two standard errors give the rate
        # of exchange with the metric's.
        errors = np.array([[np.ptp(e.bounds) / (2 * Z95) for e in pair] for pair in figures])
        scale = test.worse * np.sqrt((errors**2).sum(axis=1) / (1 / information).sum(axis=1))
        # Each site weighs the same before and after, so that a shift between sites shows nothing.
        weights = 1 / (1 / information).sum(axis=1)
        shares = np.vstack([weights / weights.sum(), np.eye(len(pairs))])
        cells, count = self._cells([stretch for pair in pairs for stretch in pair])
        contrasts = np.zeros((len(shares), count))
        contrasts[:, : 2 * len(pairs)] = np.kron(shares * scale, [-1, 1])
        shared = shared_part(cells, contrasts, test.prior_noise, self._tilt(pairs))

        keys = [OVERALL, *(self.series.slices[before.at] for before, _ in pairs)]
        for key, share, part, variance in zip(keys, shares, *shared, strict=True):
            sites = np.flatnonzero(share)
            before, after = (
                pooled([(figures[s][side], share[s]) for s in sites]) for side in (0, 1)
            )
            dates = [self._dates([pairs[s][side] for s in sites]) for side in (0, 1)]
            events = (sum(self._events(pairs[s][side]) for s in sites) for side in (0, 1))
            if min(events) < FEW or before.value is None or after.value is None:
                continue
            is_together = len(sites) == len(pairs)
            error = _ERROR_TOGETHER if is_together else _ERROR_ALONE / len(pairs)
            reach = -float(ndtri(error / (2 * self.metrics * _LOOKS)) * np.sqrt(variance))
            step = after.value - before.value - float(part)
            difference = Estimate(step, step - reach, step + reach, "controlled")
            verdict = self._verdict(before.value, after.value, difference)
            yield Effect(key, test.rule.metric, before, after, difference, verdict, *dates)

    @cached_property
    def _excess(self) -> tuple[Floats, Floats]:
        """By window and slice: the harm, and the information that turns it into a shift."""
        excess = self.test.excess(self.series, np.ones_like(self.series.by_flag))
        harm, information = (np.nan_to_num(a) / self.test.repeats(self.series) for a in excess)
        return harm, information

    def _information(self, stretch: Stretch) -> float:
        return float(self._excess[1][stretch.windows, stretch.at].sum())

    def _events(self, stretch: Stretch) -> float:
        return float(self.series.events_by_flag[stretch.windows, stretch.at].sum())

    def _figure(self, stretch: Stretch) -> Estimate:
        series = self.series.take(stretch.windows)
        windows = PooledWindows(series, np.ones_like(series.by_flag))
        return self.test.figures(windows, stretch.at).estimate or Estimate(None)

    def _dates(self, stretches: Sequence[Stretch]) -> Window:
        windows = [self.series.windows[s.windows[end]] for s in stretches for end in (0, -1)]
        return Window(min(w.start for w in windows), max(w.end for w in windows))

    @cached_property
    def _weeks(self) -> Ints:
        """By window: its week, counted from the first that is used. Days are summed into weeks."""
        every = [*self.layout.others, *(one for pair in self.layout.pairs for one in pair)]
        starts = self.series.starts
        first, last = min(s.windows[0] for s in every), max(s.windows[-1] for s in every)
        return np.asarray((starts.clip(starts[first], starts[last]) - starts[first]) // 7)

    def _cells(self, compared: Sequence[Stretch]) -> tuple[Cells, int]:
        """And the number of stretches. Those that are `compared` come first."""
        stretches = [*compared, *(s for s in self.layout.others if self._information(s) > 0)]
        parts = []
        for number, (at, windows) in enumerate(stretches):
            harm, information = (
                np.bincount(self._weeks[windows], a[windows, at]) for a in self._excess
            )
            weeks = np.flatnonzero(information > 0)
            variance = 1 / information[weeks]
            parts.append((np.full(len(weeks), number), weeks, harm[weeks] * variance, variance))
        return Cells(*map(np.concatenate, zip(*parts, strict=True))), len(stretches)

    def _tilt(self, pairs: Sequence[tuple[Stretch, Stretch]]) -> Floats:
        """By week: how far a season may have moved the metric, to judge by the event rate.

        A new version does not alter who has an event. So if the event rate moved across a change,
        the patients or the season moved too, and even a first winter is allowed for.
        """
        rates = [
            sum(self._events(pair[side]) + 0.5 for pair in pairs)
            / sum(
                self.series.represented[pair[side].windows, pair[side].at].sum() + 1
                for pair in pairs
            )
            for side in (0, 1)
        ]
        moved = min(float(np.hypot(np.ptp(logit(np.array(rates))), _HIDDEN_SEASON)), _WIDEST_SEASON)
        size = self.test.follows_event_rate * moved / _SEASON_DEVIATIONS
        # It comes on over the weeks in which the change reached its sites.
        starts = [self._weeks[after.windows[0]] for _, after in pairs]
        weeks = np.arange(self._weeks.max() + 1)
        return np.interp(weeks, [min(starts) - 1, max(starts)], [0, size])

    def _verdict(self, before: float, after: float, difference: Estimate) -> Comparison:
        """The whole interval must agree. A metric with an ideal value is better if nearer to it."""
        steps, test = np.array(difference.bounds), self.test
        if (ideal := METRICS[test.rule.metric].ideal) is None:
            harm = test.worse * steps
        else:
            step = difference.value or 0
            # The step starts from the figure before, or ends at the figure after.
            middles = np.array([before + step / 2, after - step / 2])
            # One that is about as far past the ideal as it was short of it is neither.
            sides = np.add.outer(middles - ideal, (steps - step) / 4)
            harm = np.multiply.outer(steps, sides)
        return (
            "worse" if (harm > 0).all() else "better" if (harm < 0).all() else "not distinguishable"
        )
