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
    Bands,
    Overrides,
    WindowCounts,
)
from monitor.results.periods import Period, Window
from monitor.results.slices import OVERALL, Slice
from monitor.stats.sample import Bools, Floats, Ints

COVERAGE_LIMIT = 0.05  # the fall in the share of known outcomes that matters
GONE_AFTER = timedelta(days=90)  # without a prediction, after which a slice is no longer watched
WHOLE = 0  # the position of the whole population along any axis of slices


@dataclass(frozen=True)
class CountSeries:
    """The counts of some windows, oldest first.

    Each array's axes are the window, the slice, and then those that `WindowCounts` gives it. The
    whole population is the first slice. A slice that a window lacks counts as zeros.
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

    @classmethod
    def of(cls, windows: Sequence[Period]) -> Self:
        """Every watched slice, without the outcomes of sites whose labels are missing."""
        others = {key for window in windows for key in window.watched_slices} - {OVERALL}
        series = cls.as_read(windows, [OVERALL, *sorted(others)])
        if not any(window.held_sites for window in windows):
            return series
        gather = partial(by_window_and_slice, windows, series.slices)
        every = np.array([series.rows, series.events, series.risk])
        rows, events, risk = every - np.moveaxis(gather(attrgetter("held")), 2, 0)
        rows, events, risk = rows.clip(0), events.clip(0), risk * (rows > 0)
        held = gather(attrgetter("held_predictions"))
        return replace(series, rows=rows, events=events, risk=risk, held=held)

    @classmethod
    def as_read(cls, windows: Sequence[Period], slices: Sequence[Slice]) -> Self:
        """These slices, with every outcome that was read, complete or not."""
        gather = partial(by_window_and_slice, windows, slices)
        arrays = {name: gather(attrgetter(name)) for name in _ARRAYS if name != "held"}
        arrays["repeats"] = np.maximum(arrays["repeats"], 1)
        has_new = any(w.counts and w.counts.newcomers is not None for w in windows)
        new = gather(attrgetter("newcomers")) if has_new else None
        has_singles = any(w.counts and w.counts.singles is not None for w in windows)
        arrays |= {"singles": gather(attrgetter("singles"))} if has_singles else {}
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
        return np.asarray(self.rows.sum(axis=(FLAG_AXIS, CARE_AXIS, BAND_AXIS)))

    @property
    def due(self) -> Floats:
        """The predictions that should have a label."""
        return np.asarray(self.predictions - self.held)

    @property
    def coverage(self) -> Floats:
        return np.asarray(self.labelled / np.maximum(self.due, 1))

    @property
    def usual_coverage(self) -> Floats:
        """The share of each slice's rows that get a label. An empty slice gets the whole's."""
        labelled, made = self.labelled.sum(axis=0), self.due.sum(axis=0)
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


_OPTIONAL = ("newcomers", "singles")
_ARRAYS = [
    field.name
    for field in fields(CountSeries)
    if field.name not in ("windows", "slices", *_OPTIONAL)
]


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
