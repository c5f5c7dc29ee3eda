"""The search of some weeks for the pocket that has changed most, and then for the next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, get_args

import numpy as np
from scipy.special import ndtri

from monitor.alerts.pockets.contrast import Contrast, Outcomes
from monitor.alerts.pockets.history import JointHistory
from monitor.config.model import DEFAULT_MIN_CELL
from monitor.results.pockets import Way
from monitor.results.slices import Slice
from monitor.stats.sample import Bools, Floats

WAYS: tuple[Way, ...] = get_args(Way)
LARGEST_SHARE = 0.6  # of the rows. A fault in more than that is the whole model's
MATERIAL = 1.2  # times the usual risk, or as far under it. Less than that is not worth naming
_MATERIAL_SLOPE = 0.25
# In squared standard deviations. A second condition must gain this much, so that the simpler
# pocket wins a tie, and a pocket must gain as much again on a slice that the config names.
_COST_OF_A_CONDITION = 8.0
# Events, and information on the slope, that draw a pocket's own record towards everyone's.
_PRIOR_EVENTS, _PRIOR_SLOPE = 5.0, 10.0


class Found(NamedTuple):
    pocket: int
    way: Way


class Usual(NamedTuple):
    """By pocket: its risk and its slope against everyone else's, and how unsure each is."""

    ratio: Floats
    variance: Floats  # of the log of that
    slope: Floats
    slope_variance: Floats

    @classmethod
    def of(cls, then: Contrast, repeats: float, prior: float = _PRIOR_EVENTS) -> Self:
        ratio = (then.inside.events + prior) / (then.due + prior)
        variance = 1 / (then.inside.events + prior) + 1 / (then.outside.events + 1)
        slope, information = then.slope
        weight = information + _PRIOR_SLOPE
        return cls(ratio, repeats * variance, slope * information / weight, repeats / weight)


@dataclass(frozen=True)
class Search:
    """`cells` are the history's, less what the pockets found so far account for."""

    history: JointHistory
    cells: Outcomes
    reference: Contrast | None  # None to search for what differs from everyone else, changed or not

    @classmethod
    def for_changes(cls, history: JointHistory) -> Self:
        cells = Outcomes.of(history.sums)
        return cls(history, cells, Contrast.of(history.space, cells, history.is_reference))

    @classmethod
    def for_differences(cls, history: JointHistory) -> Self:
        return cls(history, Outcomes.of(history.sums), None)

    @property
    def repeats(self) -> float:
        return self.history.profile.event_repeats

    @cached_property
    def usual(self) -> Usual:
        if self.reference:
            return Usual.of(self.reference, self.repeats)
        none = np.zeros_like(self.history.noise)
        return Usual(none + 1, none, none, none)

    @cached_property
    def is_slice(self) -> Bools:
        """By pocket: the config names these very rows, so they have rules of their own."""
        profile, found = self.history.profile, np.zeros(len(self.history.noise), bool)
        pockets = (self.history.space.find(Slice(*key)) for key in profile.slices)
        found[[pocket for pocket in pockets if pocket is not None]] = True
        return found

    @cached_property
    def clear(self) -> float:
        """The standard deviations that chance takes any pocket past, once in 20 searches."""
        searched = (self.history.space.totals(self.history.sums.rows.sum(axis=0)) > 0).sum()
        return float(-ndtri(0.025 / max(searched, 1)))

    def deviations(self, weeks: Bools) -> Floats:
        """By way and pocket: how far it has gone that way, in standard deviations."""
        now, usual = Contrast.of(self.history.space, self.cells, weeks), self.usual
        fitted = (now.inside.events + 1e-6) / np.maximum(now.due, 1e-6)
        deviance = 2 * (now.log_likelihood(fitted) - now.log_likelihood(usual.ratio)).clip(0)
        between = usual.variance + self.history.noise / weeks.sum()
        spread = self.repeats * now.dispersion + now.information * usual.ratio * between
        level = np.sign(fitted - usual.ratio) * np.sqrt(deviance / spread)
        # Against everyone else, a pocket also moves when only the others have.
        moved = np.log(self.against_before(weeks) if self.reference else fitted)
        is_material = np.minimum(*np.abs([moved, np.log(fitted / usual.ratio)])) > np.log(MATERIAL)
        level *= is_material & (moved * level > 0)
        slope, information = now.slope
        fall = usual.slope - slope
        if self.reference:
            own_fall = self.reference.own_slope - now.own_slope
            fall *= np.minimum(fall, own_fall) > _MATERIAL_SLOPE
        ranking = fall / np.sqrt(self.repeats / (information + 1e-9) + usual.slope_variance)
        return np.array([level, -level, ranking * bool(self.reference)]).clip(0)

    def against_before(self, weeks: Bools) -> Floats:
        """By pocket: its observed over expected events, as a multiple of the reference's."""
        history, totals = self.history, self.history.space.totals
        before = (
            history.is_reference @ self.cells.events,
            history.is_reference @ self.cells.expected,
        )
        level = history.space.whole(before[0]) / history.space.whole(before[1])
        usual = (totals(before[0]) + _PRIOR_EVENTS) / (totals(before[1]) + _PRIOR_EVENTS / level)
        due = totals((weeks * history.share_known) @ self.cells.expected) * usual
        return np.asarray((totals(weeks @ self.cells.events) + 0.5) / (due + 0.5))

    def merits(self, weeks: Bools) -> Floats:
        """By way and pocket: its squared deviation, less its costs. -inf if it cannot be named."""
        space, deviations = self.history.space, self.deviations(weeks)
        cost = space.by_pocket([len(table) for table in space.tables]) - self.is_slice
        can_be_named = (deviations > 0) & self._is_of_fair_size(weeks)
        return np.where(can_be_named, deviations**2 - _COST_OF_A_CONDITION * cost, -np.inf)

    def best(self, weeks: Bools) -> Found | None:
        merits = self.merits(weeks)
        way, pocket = np.unravel_index(merits.argmax(), merits.shape)
        return Found(int(pocket), WAYS[way]) if np.isfinite(merits.max()) else None

    def clear_ones(self, weeks: Bools, most: int) -> Iterator[Found]:
        """Best first. Each is clear of chance once those before it are allowed for."""
        search = self
        for _ in range(most):
            found = search.best(weeks)
            if (
                not found
                or search.deviations(weeks)[WAYS.index(found.way), found.pocket] < self.clear
            ):
                return
            yield found
            search = search.without(found.pocket, weeks)

    def _is_of_fair_size(self, weeks: Bools) -> Bools:
        """Its patients are counted from below, since one patient may have many rows."""
        history, space = self.history, self.history.space
        made = weeks @ history.sums.made
        in_one_week = space.totals(history.sums.patients[weeks]).max(axis=0)
        patients = np.maximum(
            in_one_week / history.windows_a_week, space.totals(made) / history.profile.most_repeats
        )
        is_enough = patients >= max(history.model.min_cell, DEFAULT_MIN_CELL) - 0.01
        return np.asarray(is_enough & (space.totals(made) <= LARGEST_SHARE * space.whole(made)))

    def without(self, pocket: int, weeks: Bools) -> Self:
        """With what the pocket had in those weeks taken as expected, wherever its rows show."""
        space, cells, usual = self.history.space, self.cells, self.usual
        inside = space.membership(pocket, weeks @ cells.expected) * cells.expected * weeks[:, None]
        # Its share changes from week to week if its scores do, and every table must agree on it.
        own = space.totals(cells.expected)[:, [pocket]]
        for table in space.tables.values():
            inside[:, table] *= own / inside[:, table].sum(axis=1, keepdims=True).clip(1e-12)
        now = Contrast.of(space, cells, only=[pocket])
        added = inside * ((now.inside.events + 0.5) / (now.due * usual.ratio[pocket] + 0.5) - 1)
        # Its rows may score higher or lower than the others that share a cell with them.
        place = cells.mean_place
        for table in space.tables.values():
            weight = inside[:, table] + 1e-12
            typical = np.average(place[:, table], axis=1, weights=weight, keepdims=True)
            place[:, table] += now.inside.mean_place - typical
        spread = (
            cells.place_squares / np.maximum(cells.expected, 1e-9) - cells.mean_place**2
        ).clip(0)
        tilt = (now.slope[0] - usual.slope[pocket]) * now.inside.slope[1]
        cells = replace(
            cells,
            expected=cells.expected + added,
            places=cells.places + added * place,
            place_squares=cells.place_squares + added * (place**2 + spread),
            event_places=cells.event_places - tilt * inside / np.maximum(space.whole(inside), 1e-9),
        )
        return replace(self, cells=cells)
