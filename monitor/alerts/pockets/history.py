"""The joint counts of a reference and of the windows since, as arrays by week and cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from monitor.alerts.counts.noise import OUTCOME_NOISE
from monitor.alerts.pockets.space import PocketSpace
from monitor.config.model import Model
from monitor.results.counts import ReferenceProfile
from monitor.results.joint import Sums
from monitor.results.periods import Period, Window
from monitor.results.slices import Slice
from monitor.stats.noise import noise_of
from monitor.stats.sample import Bools, Floats


class Known(NamedTuple):
    """The share of a window's events whose labels are in."""

    missed: float = 1.0
    flagged: float = 1.0
    at_most: float = 1.0  # of all events, at a site whose batch of labels has just been loaded


@dataclass(frozen=True)
class JointHistory:
    """Daily windows are added up into weeks. Any other window counts as one week here."""

    model: Model
    profile: ReferenceProfile
    space: PocketSpace
    weeks: Sequence[Window]
    sums: Sums  # by week and cell
    known: Floats  # by week, then the fields of `Known`
    is_reference: Bools
    is_mature: Bools

    @classmethod
    def of(
        cls,
        model: Model,
        profile: ReferenceProfile,
        reference: Window,
        windows: Sequence[Period],
        early: Mapping[date, Known] | None = None,
        with_pairs: bool = True,
    ) -> Self | None:
        """Of the mature windows and the `early` ones. None if the reference counts no event."""
        early = early or {}
        counted = [
            (window, window.counts)
            for window in windows
            if window.counts and window.counts.joint_key == profile.joint_key
            if window.start >= reference.start
            and (window.status == "mature" or window.start in early)
        ]
        usual = [counts for window, counts in counted if reference.covers(window.span)]
        if not any(Sums(*c.joint).events.any() for c in usual if c.joint is not None):
            return None
        paired = [
            name for name in profile.columns if all(name in counts.paired for counts in usual)
        ]
        paired = paired if with_pairs else []
        space = PocketSpace(profile.columns, paired, model.site)

        def week_of(window: Period) -> tuple[object, ...]:
            week = window.start.isocalendar()[:2] if model.window == "day" else window.start
            return week, window.status, reference.covers(window.span)

        weeks = [list(members) for _, members in groupby(counted, lambda one: week_of(one[0]))]
        sums = np.zeros((len(Sums._fields), len(weeks), space.cells))
        for at, members in enumerate(weeks):
            for _, counts in members:
                assert counts.joint is not None
                if list(counts.paired) == paired:
                    sums[:, at] += counts.joint
                else:  # A pair that the window lacks has no rows there, and so gives no evidence.
                    here, there = space.cells_from(replace(space, paired=counts.paired))
                    sums[:, at, here] += counts.joint[:, there]
        spans = [Window(members[0][0].start, members[-1][0].end) for members in weeks]
        known = [
            np.mean([early.get(w.start, Known()) for w, _ in members], axis=0) for members in weeks
        ]
        return cls(
            model, profile, space, spans, Sums(*sums), np.array(known),
            np.array(list(map(reference.covers, spans))),
            np.array([members[0][0].status == "mature" for members in weeks]),
        )  # fmt: skip

    def within(self, dates: Window) -> Bools:
        return np.array([week.overlaps(dates) for week in self.weeks])

    def dates_of(self, weeks: Bools) -> Window:
        first, *_, last = np.flatnonzero(weeks)[[0, -1]].tolist()
        return Window(self.weeks[first].start, self.weeks[last].end)

    def inside(self, key: Slice) -> Self | None:
        """The same history, of one site or group. None for an intersection."""
        if (found := self.space.inside(key)) is None:
            return None
        space, cells = found
        return replace(self, space=space, sums=self.sums.each(lambda sums: sums[:, cells]))

    @cached_property
    def share_known(self) -> Floats:
        """By week, of all of its events."""
        observed, caught = (
            self.space.whole(a)[:, 0] for a in (self.sums.observed, self.sums.caught)
        )
        missed, flagged = self.known[:, :2].T.clip(1e-6)
        due = (observed - caught) / missed + caught / flagged
        return np.asarray(np.where(observed > 0, observed / np.maximum(due, 1e-12), missed))

    def completed(self, weeks: Bools) -> Sums:
        """By cell, with the events scaled up to allow for labels that are still due."""
        sums = self.sums.each(lambda sums: weeks @ sums)
        made = self.space.whole(self.sums.made)[weeks, 0] + 1e-12
        missed, flagged = np.average(self.known[weeks, :2], axis=0, weights=made).clip(1e-6)
        caught = sums.caught / flagged
        observed = (sums.observed - sums.caught) / missed + caught
        squares = sums.weight_squares * (observed / np.maximum(sums.observed, 1e-12)) ** 2
        return sums._replace(observed=observed, caught=caught, weight_squares=squares)

    @property
    def windows_a_week(self) -> int:
        return 7 if self.model.window == "day" else 1

    @cached_property
    def noise(self) -> Floats:
        """By pocket: the variance between weeks of its log risk, against everyone else's.

        It is learnt for each column, since sites may differ from week to week where ages do not.
        """
        space, columns = self.space, list(self.space.bins)
        singles = slice(sum(space.sizes.values()))
        events, expected = self.sums.events[:, singles], self.sums.expected[:, singles]
        expected = (
            expected
            * space.whole(self.sums.events)
            / np.maximum(space.whole(self.sums.expected), 1e-12)
        )
        usual = (self.is_reference @ events + 1) / (self.is_reference @ expected + 1)
        due = np.where((expected * usual > 1) & self.is_mature[:, None], expected * usual, np.nan)
        pools = np.repeat(np.arange(len(columns)), list(space.sizes.values()))
        learnt = noise_of(events / due - 1, self.profile.event_repeats / due, pools, OUTCOME_NOISE)[
            -1
        ]
        of_column = {column: learnt[space.tables[column,].start] for column in columns}
        return space.by_pocket([max(map(of_column.__getitem__, table)) for table in space.tables])
