"""The counts that alerts and early estimates are worked out from, without going back to rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.results.fingerprint import fingerprint
from monitor.results.joint import JointPlan
from monitor.stats.sample import Floats, Ints

SCORE_BANDS = 32
TIME_STEPS = 28
DELAY_STEPS = 74
# The last three axes of `rows`, `risk` and `events`, and the places along the first two.
FLAG_AXIS, CARE_AXIS, BAND_AXIS = -3, -2, -1
MISSED, FLAGGED = UNTREATED, TREATED = 0, 1

SCORE_FEATURE = "(score)"


@dataclass(frozen=True)
class WindowCounts:
    """Of one window. The first axis of every array follows the order of the period's slices.

    Axes called flagged and treated are no, then yes.
    """

    # slice, flagged, treated, score band. Rows of a mature window that have no label are left out.
    rows: Ints
    risk: Floats  # summed probability; for a rank score, the summed middle score of its band
    events: Ints  # known so far
    made: Ints  # slice, flagged, step of the window in which the prediction was made
    # slice, flagged, step of horizon + label_lag that an event took to be known; last is "later"
    delays: Ints
    arrivals: Ints  # slice, day since the window began on which a label became known
    # slice, then the fields of `Overrides`
    overrides: Ints
    repeats: Floats  # slice: how many predictions share the average event
    # Slice, day of the window, then the fields of `DaySums`, then missing values of each input.
    daily: Floats
    # Overall and each site, flagged, day since the window began: untreated rows' events, by their
    # own time. One that has none counts at the end of its horizon.
    event_days: Ints
    daily_inputs: Sequence[str] = ()
    profile: str = ""  # the fingerprint of the bins that `features` is counted in
    features: Mapping[str, Ints] = field(default_factory=dict)  # slice, bin
    unseen: Mapping[str, list[str]] = field(default_factory=dict)  # names of new categories
    # The part of `rows`, `events` and `risk`, stacked after the slice, that is from sites and
    # groups which the reference lacks: None if there are none, and zero in their own slices.
    # `features` and `daily` leave those rows out.
    newcomers: Floats | None = None
    # The part that is from held sites, stacked as `newcomers`, and its predictions by slice.
    held: Floats | None = None
    held_predictions: Ints | None = None
    # With pick = "every": slice; rows, events and risk of single scores; flagged; score band.
    singles: Floats | None = None
    # The fields of `Sums`, by the cells that `tables_of` lays out. It has no slices.
    joint: Floats | None = None
    joint_key: str = ""  # of the profile that `joint` is counted by
    paired: Sequence[str] = ()
    # The bin of the site, then each related pair of inputs, then the class of each of the two.
    relations: Ints | None = None
    # Where labels have unequal weights, `rows`, `events` and `risk` count the labels themselves.
    # These are the same with each at its weight, stacked as `newcomers`, and without held sites.
    # `newcomers` and `singles` are then weighted too.
    weighted: Floats | None = None
    # Slice; rows that have a label or are lost, their weights, and the squares of those; flagged.
    weight_sums: Floats | None = None
    # Only where labels are sampled: what `weighted` leaves out, of sites that label one arm only.
    one_sided: Floats | None = None
    # By the days of each interim horizon: the same counts, of the events that came that soon.
    interim: Mapping[int, "WindowCounts"] = field(default_factory=dict)
    ignored: Ints | None = None  # slice, flagged: predictions with a label value that is ignored

    @property
    def outcomes(self) -> Floats:
        """By slice, the `rows`, `events` and `risk` that figures are made of."""
        if self.weighted is not None:
            return self.weighted
        every = np.stack([self.rows, self.events, self.risk], axis=1, dtype=float)
        return every if self.held is None else every - self.held


class WeightSums(NamedTuple):
    """The last axis of each is the flag."""

    accounted: Floats  # rows that have a label, or are lost to follow-up
    weights: Floats
    squares: Floats

    @classmethod
    def of(cls, stacked: Floats) -> "WeightSums":
        return cls(*np.moveaxis(stacked, -2, 0))

    @property
    def mean(self) -> Floats:
        """How many predictions a label stands for, by slice. See `stats.intervals.mean_weight`.

        A slice that happens to have no label in an arm is like the whole, which comes first.
        """
        own = self.squares / self.weights.clip(1e-12)
        return np.asarray(np.where(self.weights > 0, own, own[..., :1, :]).clip(1))


class Bands(NamedTuple):
    """Rows, events and summed risk. The last axis of each is the band of scores."""

    rows: Floats
    events: Floats
    risk: Floats  # summed; for a rank score, the summed score

    def each(self, change: Callable[[Floats], Floats]) -> "Bands":
        return Bands(*map(change, self))

    def over_windows(self) -> "Bands":
        return self.each(lambda counts: counts.sum(axis=0))

    def by_care(self) -> tuple["Bands", "Bands"]:
        """Split into the untreated and the treated. The counts must still have that axis."""
        return self.each(lambda a: a[..., UNTREATED, :]), self.each(lambda a: a[..., TREATED, :])

    def over_flags(self) -> "Bands":
        return self.each(lambda counts: counts.sum(axis=-2))

    @property
    def mean_score(self) -> Floats:
        return np.asarray(self.risk / np.maximum(self.rows, 1e-12))

    @property
    def mean_risk(self) -> Floats:
        return np.asarray(np.clip(self.mean_score, 1e-6, 1 - 1e-6))


class DaySums(NamedTuple):
    rows: Floats
    flags: Floats
    scores: Floats  # as log-odds; for a rank, its inverse hyperbolic sine
    squares: Floats  # of those


class Overrides(NamedTuple):
    """Flags, each count a part of the one before."""

    reviewed: Floats  # it is recorded whether they were overridden
    overridden: Floats
    labelled: Floats
    events: Floats


@dataclass(frozen=True)
class Bins:
    """A feature's bins, frozen on the reference. The last bin is for missing values.

    A number has a bin below each edge (inclusive) and one above the last. A category has a bin
    for each name, and one for names that were rare or absent in the reference.
    """

    edges: tuple[float, ...] | None = None
    names: tuple[str, ...] | None = None

    @property
    def labels(self) -> list[str]:
        if self.names is not None:
            return [*self.names, "(new or rare)", "(missing)"]
        edges = [f"{edge:g}" for edge in self.edges or ()]
        if not edges:
            return ["any value", "(missing)"]
        inner = (f"over {low} to {high}" for low, high in pairwise(edges))
        return [f"up to {edges[0]}", *inner, f"over {edges[-1]}", "(missing)"]


@dataclass(frozen=True)
class ReferenceProfile:
    """The bins of one reference, and how its rows fell into them."""

    fingerprint: str
    bins: Mapping[str, Bins]
    slices: list[tuple[str, str]]
    counts: Mapping[str, list[list[int]]]  # feature: slice, bin
    # Counted here because a subject's predictions span windows. How many rows share, on average:
    subject_repeats: float = 1.0  # a row's subject
    event_repeats: float = 1.0  # an event
    rank_edges: tuple[float, ...] = ()  # between the bands that rank scores are counted in
    most_repeats: int = 1  # the rows of the subject who has most
    joint: JointPlan | None = None  # None if no input or group is watched

    @property
    def columns(self) -> dict[str, Bins]:
        """The inputs and groups."""
        return {name: bins for name, bins in self.bins.items() if name != SCORE_FEATURE}

    @property
    def sizes(self) -> dict[str, int]:
        """How many bins each of the `columns` has."""
        return {name: len(bins.labels) for name, bins in self.columns.items()}

    @property
    def joint_key(self) -> str:
        return fingerprint(self.fingerprint, repr(self.joint))

    @property
    def rows(self) -> int:
        return sum(self.counts[SCORE_FEATURE][0])
