"""From every pocket's evidence to the few pockets that have failed, and when.

One fault shows in hundreds of overlapping pockets. So the best one is named, what it accounts for
is taken as expected, and the search goes on in what is left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np

from monitor.alerts.detectors.cusums import POCKETS_SHARE
from monitor.alerts.detectors.spans import FiringSpan, firing_spans
from monitor.alerts.pockets.contrast import Contrast
from monitor.alerts.pockets.evidence import evidence
from monitor.alerts.pockets.search import LARGEST_SHARE, WAYS, Found, Search
from monitor.alerts.standards.references import LEVEL_OVER
from monitor.config.timeline import Acceptance
from monitor.results.alerts import Alert
from monitor.results.figures import Harm
from monitor.results.periods import Window
from monitor.results.slices import Slice
from monitor.stats.cusum import firing_level, likely_starts, walk
from monitor.stats.sample import Bools, Floats, Ints

_MOST_FAULTS = 8  # that one search names


@dataclass(frozen=True)
class Course:
    """One stretch in which one pocket was failing."""

    name: Slice
    found: Found
    span: FiringSpan
    onset: Window
    path: Floats  # by week: its evidence, as a share of the firing level
    search: Search  # as it stood before this pocket was allowed for
    accepted: Acceptance | None = None  # which ended it
    is_worse_than_accepted: bool = False

    @property
    def weeks(self) -> Bools:
        positions = np.arange(len(self.path))
        return (positions >= self.span.began) & (positions < (self.span.cleared or len(positions)))

    @cached_property
    def made(self) -> Floats:
        """By pocket: the predictions in its weeks."""
        history = self.search.history
        return history.space.totals(self.weeks @ history.sums.made)

    @property
    def bad_weeks(self) -> Bools:
        """The weeks after its evidence last peaked are of recovery, and are left out."""
        path = self.path * self.weeks
        peak = int(np.flatnonzero(path >= path.max())[-1])
        return self.weeks & (np.arange(len(path)) <= peak)


class Follower:
    def __init__(self, search: Search) -> None:
        assert search.reference
        history, self.search = search.history, search
        model, space = history.model, history.space
        budget = model.page_budget * POCKETS_SHARE
        # A table's pockets overlap so much that they count as one test; see the benchmark.
        tests = len(WAYS) * len(space.tables)
        self._level = firing_level(12 if model.window == "month" else 52, tests, budget)
        rows = history.sums.rows
        share = space.totals(rows.sum(axis=0)) / space.whole(rows.sum(axis=0))
        self._searched: Ints = np.flatnonzero((share > 0) & (share < LARGEST_SHARE + 0.1))

    def courses(self, firing: Sequence[Alert], accepted: Sequence[Acceptance]) -> list[Course]:
        """Pockets that people have been told of come first, so that each keeps its name."""
        found: list[Course] = []
        acceptances = {Slice(one.dimension, one.group): one for one in accepted}
        stored = {alert.slice: alert for alert in firing}
        for name in (*acceptances, *(key for key in stored if key not in acceptances)):
            if (pocket := self.search.history.space.find(name)) is None:
                continue
            if name in acceptances:
                found += self._allowed_for(
                    self._accepted(name, pocket, acceptances[name], stored.get(name))
                )
            else:
                found += self._allowed_for(self._going_on(pocket, stored[name]))
        for _ in range(_MOST_FAULTS):
            if not (new := self._next()):
                break
            self._allowed_for(new)
            is_named = any(one.name == new[0].name for one in found)
            found += [] if self.search.is_slice[new[0].found.pocket] or is_named else new
        return found

    def _allowed_for(self, courses: Sequence[Course]) -> Sequence[Course]:
        if courses:
            weeks = np.logical_or.reduce([course.weeks for course in courses])
            self.search = self.search.without(courses[0].found.pocket, weeks)
        return courses

    def _steps(self, only: Ints | list[int], standard: Bools | None = None) -> Floats:
        """By way, week and pocket. `standard` marks the weeks that set the level to be held to."""
        history = self.search.history
        weeks = history.is_reference if standard is None else standard
        return evidence(
            self.search, Contrast.of(history.space, self.search.cells, weeks, only), only
        )

    def _next(self) -> list[Course]:
        """The strongest evidence says when to look, and the search of those weeks says where."""
        total = np.cumsum(self._steps(self._searched), axis=1)
        sums = total - np.minimum.accumulate(total.clip(max=0), axis=1)
        peaks = sums.max(axis=1)
        for strongest in np.argsort(-peaks, axis=None)[:_MOST_FAULTS]:
            way, at = np.unravel_index(strongest, peaks.shape)
            if peaks[way, at] < self._level:
                break
            path, positions = sums[way, :, at], np.arange(sums.shape[1])
            peak = int(path.argmax())
            weeks = (positions > np.flatnonzero(path[:peak] <= 0).max(initial=-1)) & (
                positions <= peak
            )
            deviation = self.search.deviations(weeks)[way, self._searched[at]]
            merit = self.search.merits(weeks)[way, self._searched[at]]
            if deviation and np.isfinite(merit) and (best := self.search.best(weeks)):
                name = self.search.history.space.slice_of(best.pocket)
                steps = self._steps([best.pocket])[WAYS.index(best.way), :, 0]
                if courses := list(self._courses(name, best, steps, fired_in=weeks)):
                    return courses
        return []

    def _going_on(self, pocket: int, stored: Alert) -> list[Course]:
        """It goes on until its own evidence is spent, even if later labels have weakened that."""
        assert isinstance(stored.figures, Harm) and stored.figures.pocket
        found = Found(pocket, stored.figures.pocket.way)
        steps = self._steps([pocket])[WAYS.index(found.way), :, 0]
        return list(self._courses(stored.slice, found, steps, self._when_raised(stored)))

    def _when_raised(self, stored: Alert) -> Bools:
        until = stored.opened_at.date() if stored.opened_at else date.max
        return self.search.history.within(Window(stored.opened_window, until))

    def _accepted(
        self, name: Slice, pocket: int, accepted: Acceptance, stored: Alert | None
    ) -> list[Course]:
        """What it had come to by that date is its standard from then on."""
        history, steps = self.search.history, self._steps([pocket])[..., 0]
        before = history.within(Window(accepted.date - LEVEL_OVER, accepted.date))
        way = int(np.argmax([self._walk(one)[before].max(initial=0) for one in steps]))
        found = Found(pocket, WAYS[way])
        courses = list(self._courses(name, found, steps[way], fired_in=before))
        held = next((course for course in reversed(courses) if (course.weeks & before).any()), None)
        if held is None:
            return courses
        is_later = history.within(Window(accepted.date, date.max)) & ~before & held.weeks
        against = self._steps([pocket], held.weeks & before)[way, :, 0] * is_later
        raised = self._when_raised(stored) & is_later if stored else None
        worse = self._courses(name, found, against, raised)
        return [
            *(replace(one, accepted=accepted) if one is held else one for one in courses),
            *(replace(one, is_worse_than_accepted=True) for one in worse),
        ]

    def _walk(self, steps: Floats) -> Floats:
        no_noise = np.zeros((len(steps), 1))  # the steps have allowed for it
        return walk(steps[:, None], no_noise, no_noise, self._level)[:, 0] / self._level

    def _courses(
        self, name: Slice, found: Found, steps: Floats, fired_in: Bools | None
    ) -> Iterator[Course]:
        """If it is known to have fired in some weeks, it did so where its evidence was highest."""
        history, path = self.search.history, self._walk(steps)
        if fired_in is not None and 0 < (path * fired_in).max() < 1:
            path = self._walk(
                np.where(np.arange(len(path)) == (path * fired_in).argmax(), np.inf, steps)
            )
        now = Contrast.of(history.space, self.search.cells, only=[found.pocket])
        earliest = int(history.is_reference.sum())
        for span in firing_spans(path >= 1, path <= 0, history.is_mature):
            weeks = slice(earliest, span.fired + 1)
            harm, variance = (a[weeks, 0] for a in self._harm(now, found))
            first, likeliest, last = (earliest + at for at in likely_starts(harm, variance))
            began = likeliest if span.began < first else span.began
            onset = Window(
                history.weeks[min(first, began)].start, history.weeks[max(last, began)].end
            )
            yield Course(name, found, replace(span, began=began), onset, path, self.search)
            earliest = span.cleared or 0

    def _harm(self, now: Contrast, found: Found) -> tuple[Floats, Floats]:
        """By week: the harm beyond the usual, and its variance."""
        usual = self.search.usual
        if found.way == "ranking":
            slope, information = now.slope
            return (usual.slope[found.pocket] - slope) * information, information
        due = now.due * usual.ratio[found.pocket]
        return (now.inside.events - due) * (1 if found.way == "more" else -1), due
