"""The counts of many windows as arrays by window and slice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date, timedelta
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, Self

import numpy as np

from monitor.results.calendar import DAY
from monitor.results.counts import (
    BAND_AXIS,
    CARE_AXIS,
    FLAG_AXIS,
    FLAGGED,
    MISSED,
    Bands,
    Overrides,
    WeightSums,
    WindowCounts,
)
from monitor.results.periods import Period, Window
from monitor.results.slices import OVERALL, Slice
from monitor.stats.sample import Bools, Floats, Ints

COVERAGE_LIMIT = 0.05  # the fall in the share of known outcomes that matters
GONE_AFTER = timedelta(days=90)  # without a prediction, after which a slice is no longer watched
_RECENT = timedelta(weeks=13)  # of mature windows, whose weights stand for those of newer ones
_PRIOR_EVENTS = 10  # at which a slice's own weights count as much as everyone's
WHOLE = 0  # the position of the whole population along any axis of slices


@dataclass(frozen=True)
class CountSeries:
    """The counts of some windows, oldest first.

    Each array's axes are the window, the slice, and then those that `WindowCounts` gives it. The
    whole population is the first slice. A slice that a window lacks counts as zeros.

    Three sizes are kept apart. `rows`, `events` and `risk` have each label at its weight, and give
    figures. `repeats` and `design_effect` say how much less those are worth than their size, and
    give errors. `labelled` counts the labels themselves.
    """

    windows: Sequence[Period]
    slices: Sequence[Slice]
    rows: Floats
    risk: Floats
    events: Floats
    made: Floats
    delays: Floats
    overrides: Floats
    repeats: Floats
    held: Floats  # predictions whose outcomes are left out
    newcomers: Floats | None  # None if no window has any
    singles: Floats | None = None
    ignored: Floats | None = None
    # These are None unless some window's labels have unequal weights.
    labels: Floats | None = None  # window, slice: the rows that have a label
    weight_sums: Floats | None = None
    one_sided: Floats | None = None

    @classmethod
    def of(cls, windows: Sequence[Period]) -> Self:
        """Every watched slice, without the outcomes of sites whose labels are missing."""
        others = {key for window in windows for key in window.watched_slices} - {OVERALL}
        series = cls.as_read(windows, [OVERALL, *sorted(others)])
        gather = partial(by_window_and_slice, windows, series.slices)
        if any(window.held_sites for window in windows):
            every = np.array([series.rows, series.events, series.risk])
            rows, events, risk = every - np.moveaxis(gather(attrgetter("held")), 2, 0)
            rows, events, risk = rows.clip(0), events.clip(0), risk * (rows > 0)
            held = gather(attrgetter("held_predictions"))
            series = replace(series, rows=rows, events=events, risk=risk, held=held)
        return series._weighted() if _have(windows, "weighted").any() else series

    def _weighted(self) -> Self:
        """With each label at its weight. This series has each at 1."""
        gather = partial(by_window_and_slice, self.windows, self.slices)
        is_weighted, by_flag = _have(self.windows, "weighted"), self.bands.rows.sum(axis=-1)
        every = np.stack([self.rows, self.events, self.risk], axis=2)
        sums = np.stack([by_flag] * len(WeightSums._fields), axis=2)
        every[is_weighted] = gather(attrgetter("weighted"))[is_weighted]
        sums[is_weighted] = gather(attrgetter("weight_sums"))[is_weighted]
        is_sampled = _have(self.windows, "one_sided").any()
        rows, events, risk = np.moveaxis(every, 2, 0)
        series = replace(
            self, rows=rows, events=events, risk=risk, labels=self.labelled, weight_sums=sums,
            one_sided=gather(attrgetter("one_sided")) if is_sampled else None,
        )  # fmt: skip
        return series if series.is_sampled else series._with_young_events_weighted(self)

    def _with_young_events_weighted(self, unweighted: Self) -> Self:
        """Lost patients take their events with them. Until a window is mature, it is taken to lose
        as many as the newest mature ones did.
        """
        assert self.weight_sums is not None
        estimated, seen = (
            one.mature.newest(_RECENT).events_by_flag.sum(axis=0) for one in (self, unweighted)
        )
        of_everyone = (estimated[WHOLE] + 1) / (seen[WHOLE] + 1)
        weight = (estimated + _PRIOR_EVENTS * of_everyone) / (seen + _PRIOR_EVENTS)
        is_young = np.array([window.status != "mature" for window in self.windows])
        events, sums = self.events.copy(), self.weight_sums.copy()
        events[is_young] = np.minimum(events * weight[..., None, None], self.rows)[is_young]
        WeightSums.of(sums).squares[is_young] *= weight
        return replace(self, events=events, weight_sums=sums)

    @classmethod
    def as_read(cls, windows: Sequence[Period], slices: Sequence[Slice]) -> Self:
        """These slices, with every outcome that was read, complete or not, and no weights."""
        gather = partial(by_window_and_slice, windows, slices)
        arrays = {name: gather(attrgetter(name)) for name in _ARRAYS if name != "held"}
        arrays["repeats"] = np.maximum(arrays["repeats"], 1)
        new = gather(attrgetter("newcomers")) if _have(windows, "newcomers").any() else None
        arrays |= {
            n: gather(attrgetter(n)) for n in ("singles", "ignored") if _have(windows, n).any()
        }
        return cls(windows, slices, newcomers=new, held=np.zeros_like(arrays["repeats"]), **arrays)

    @property
    def _arrays(self) -> list[str]:
        return [*_ARRAYS, *(name for name in _OPTIONAL if getattr(self, name) is not None)]

    def take(self, wanted: Bools | Ints) -> Self:
        chosen = np.arange(len(self.windows))[wanted]
        # An unbroken run, which is the usual case, needs no copy.
        is_run = len(chosen) and (np.diff(chosen) == 1).all()
        index = slice(chosen[0], chosen[-1] + 1) if is_run else chosen
        arrays: dict[str, Any] = {name: getattr(self, name)[index] for name in self._arrays}
        return replace(self, windows=[self.windows[i] for i in chosen], **arrays)

    def where(self, wanted: Callable[[Period], bool]) -> Self:
        return self.take(np.array([wanted(window) for window in self.windows], bool))

    def within(self, span: Window) -> Self:
        return self.where(lambda window: span.start <= window.start < span.end)

    def __len__(self) -> int:
        return len(self.windows)

    @cached_property
    def by_flag(self) -> Floats:
        """Predictions: window, slice, flagged."""
        return np.asarray(self.made.sum(axis=-1))

    @cached_property
    def predictions(self) -> Floats:
        return np.asarray(self.by_flag.sum(axis=-1))

    @cached_property
    def events_by_flag(self) -> Floats:
        return np.asarray(self.events.sum(axis=(CARE_AXIS, BAND_AXIS)))

    @cached_property
    def mature(self) -> Self:
        return self.where(lambda window: window.status == "mature")

    @cached_property
    def ended(self) -> Self:
        return self.where(lambda window: window.status != "open")

    @property
    def flags(self) -> Floats:
        return self.by_flag[..., FLAGGED]

    @property
    def mean_repeats(self) -> Floats:
        """By slice."""
        return np.asarray(self.repeats.mean(axis=0))

    @cached_property
    def weight(self) -> Floats:
        """By window, slice and flag: how many predictions a label stands for."""
        if self.weight_sums is None:
            return np.ones_like(self.by_flag)
        return WeightSums.of(self.weight_sums).mean

    def design_effect(self, flagged: Floats | float | None = None) -> Floats:
        """By window and slice: how many times the weights multiply a figure's variance.

        `flagged` is the share of that variance that flagged rows bring. Where that is not known,
        the heavier arm is taken to bring it all.
        """
        return _design_effect(self.weight, flagged)

    def pooled_effect(self, flagged: Floats | float | None = None) -> Floats:
        """As `design_effect`, by slice, of all these windows as one sample."""
        if self.weight_sums is None:
            return np.ones(len(self.slices))
        return _design_effect(WeightSums.of(self.weight_sums.sum(axis=0)).mean, flagged)

    @cached_property
    def sampled(self) -> Bools:
        """By window: its flagged and its unflagged rows are labelled at different rates."""
        return _have(self.windows, "one_sided") & (self.one_sided is not None)

    @cached_property
    def is_sampled(self) -> bool:
        """Of late. Nothing then says how many labels a window that is not yet mature will get."""
        mature = self.mature if self.one_sided is not None else None
        return bool(mature and mature.sampled[-4 * self.lag :].any())

    @property
    def effective(self) -> Bands:
        """As `by_care_and_band`, with each arm scaled down to the labels behind it."""
        if self.weight_sums is None:
            return self.by_care_and_band
        return self.by_care_and_band.each(lambda counts: counts / self.weight[..., None, None])

    def with_one_sided(self, counts: Bands) -> Bands:
        """For a figure of one arm: these `counts`, and those of sites that label no other arm."""
        if self.one_sided is None:
            return counts
        return Bands(*(np.array(counts) + np.moveaxis(self.one_sided, 2, 0)))

    @property
    def by_care_and_band(self) -> Bands:
        """Window, slice, flagged, treated, band."""
        return Bands(self.rows, self.events, self.risk)

    @property
    def bands(self) -> Bands:
        """Window, slice, flagged, band."""
        return Bands(self.rows, self.events, self.risk).each(lambda a: a.sum(axis=CARE_AXIS))

    @cached_property
    def untreated(self) -> Bands:
        """As `bands`, of untreated rows only. Care that works would read as overestimated risk."""
        return Bands(self.rows, self.events, self.risk).by_care()[0]

    @cached_property
    def calibrated(self) -> Bands:
        """The counts that calibration is judged on: single scores if kept, or else `untreated`."""
        return self.untreated if self.singles is None else Bands(*np.moveaxis(self.singles, 2, 0))

    @cached_property
    def established(self) -> Bands:
        """By window, slice, flag, care and band, without the rows of new sites and groups."""
        every = np.array([self.rows, self.events, self.risk])
        return Bands(
            *(every if self.newcomers is None else every - np.moveaxis(self.newcomers, 2, 0))
        )

    @cached_property
    def pools(self) -> Ints:
        """A number for each slice's dimension. Slices with one number share a noise estimate."""
        return np.unique([key.dimension for key in self.slices], return_inverse=True)[1]

    @cached_property
    def starts(self) -> Ints:
        return np.array([window.start.toordinal() for window in self.windows], int)

    def start_of(self, position: int) -> date:
        return self.windows[position].start

    def newest(self, length: timedelta) -> Self:
        return self.where(lambda window: self.windows[-1].end - window.end < length)

    def sharing_rows_with(self, key: Slice) -> Bools:
        return np.array([not key.excludes(other) for other in self.slices])

    @property
    def lag(self) -> int:
        """How far back the nearest comparable window lies: a day is compared with its weekday."""
        return 7 if self.windows and self.windows[0].end - self.windows[0].start == DAY else 1

    def only(self, cells: Bools) -> Self:
        """With the counts of every other window and slice set to zero."""
        arrays: dict[str, Any] = {n: (getattr(self, n).T * cells.T).T for n in self._arrays}
        arrays["repeats"] = self.repeats
        return replace(self, **arrays)

    @property
    def override_counts(self) -> Overrides:
        return Overrides(*np.moveaxis(self.overrides, -1, 0))

    @property
    def made_by_step(self) -> Floats:
        """Window, slice, step of the window."""
        return np.asarray(self.made.sum(axis=-2))

    @property
    def delays_by_step(self) -> Floats:
        """Window, slice, step of delay."""
        return np.asarray(self.delays.sum(axis=-2))

    @cached_property
    def labelled(self) -> Floats:
        """Rows whose outcome is known. It is meaningful only in mature windows."""
        return self.represented if self.labels is None else self.labels

    @cached_property
    def represented(self) -> Floats:
        """The rows that those labels stand for."""
        return np.asarray(self.rows.sum(axis=(FLAG_AXIS, CARE_AXIS, BAND_AXIS)))

    @cached_property
    def evenly_labelled(self) -> Floats:
        """As `labelled`, if both arms of sampled labels had the coverage of the fuller arm.

        Weights allow for the gap between the two, and it moves with the flag rate.
        """
        if self.weight_sums is None:
            return self.labelled
        by_arm = WeightSums.of(self.weight_sums).accounted / self.unignored.clip(1)
        fuller = np.take_along_axis(by_arm, by_arm[:, :1].argmax(axis=-1, keepdims=True), -1)
        share = np.where(self.unignored.all(axis=-1), fuller[..., 0], fuller[:, WHOLE])
        return np.where(self.sampled[:, None], share * self.unignored.sum(-1), self.labelled)

    @property
    def _covered(self) -> Floats:
        """As `evenly_labelled`, with the lost patients that weights allow for too."""
        if self.weight_sums is None:
            return self.labelled
        accounted = WeightSums.of(self.weight_sums).accounted.sum(axis=-1)
        return np.where(self.sampled[:, None], self.evenly_labelled, accounted)

    @property
    def due(self) -> Floats:
        """The predictions that should have a label."""
        return np.asarray(self.unignored.sum(axis=-1) - self.held)

    @property
    def unignored(self) -> Floats:
        """As `by_flag`, less the predictions that can have no outcome, such as cancelled visits."""
        return self.by_flag if self.ignored is None else self.by_flag - self.ignored

    @property
    def coverage(self) -> Floats:
        return np.asarray(self._covered / np.maximum(self.due, 1))

    @property
    def usual_coverage(self) -> Floats:
        """The share of each slice's rows that get a label. An empty slice gets the whole's."""
        labelled, made = self._covered.sum(axis=0), self.due.sum(axis=0)
        share = labelled / np.maximum(made, 1)
        return np.asarray(np.where(made > 0, share, share[WHOLE]))

    @cached_property
    def gone(self) -> Bools:
        """By window and slice: it has had no prediction for so long that it is not watched."""
        ends = np.array([window.end.toordinal() for window in self.windows], int)[:, None]
        last_seen = np.maximum.accumulate(np.where(self.predictions > 0, ends, 0), axis=0)
        return np.asarray(ends - last_seen > GONE_AFTER.days)

    @property
    def feeds(self) -> Bools:
        """The slices that have a feed and a workload of their own: overall, and each site."""
        return np.array([key == OVERALL or key.dimension == "site" for key in self.slices])


_OPTIONAL = ("newcomers", "singles", "ignored", "labels", "weight_sums", "one_sided")
_ARRAYS = [
    field.name
    for field in fields(CountSeries)
    if field.name not in ("windows", "slices", *_OPTIONAL)
]


def _have(windows: Sequence[Period], name: str) -> Bools:
    """By window: it has that optional part of the counts."""
    return np.array([getattr(window.counts, name, None) is not None for window in windows], bool)


def _design_effect(weight: Floats, flagged: Floats | float | None) -> Floats:
    if flagged is None:
        return np.asarray(weight.max(axis=-1))
    return np.asarray(weight[..., MISSED] + flagged * (weight[..., FLAGGED] - weight[..., MISSED]))


def by_window_and_slice(
    windows: Sequence[Period], slices: Sequence[Slice], pick: Callable[[WindowCounts], Any]
) -> Floats:
    """Stack one of each window's counts. A window for which `pick` gives None counts as zeros."""
    position = {key: index for index, key in enumerate(slices)}
    parts = [pick(window.counts) for window in windows if window.counts]
    shape = next(part.shape[1:] for part in parts if part is not None)
    stacked = np.zeros((len(windows), len(slices), *shape))
    for row, window, part in zip(stacked, windows, parts, strict=True):
        if part is not None:
            wanted = {position[k]: at for at, k in enumerate(window.slices) if k in position}
            row[list(wanted)] = part[list(wanted.values())]
    return stacked
