"""What each period hides, and how far each of its blurred counts is moved.

A cell is one group in one window. A figure is blurred if it holds a cell that is hidden or is a
cover, and its noise is drawn from the set of those cells. So a week, and every pool in which only
that week is small, carry the same noise: subtracting them, or averaging them, gains nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from monitor.disclosure.blurring import (
    Blur,
    blurred,
    blurred_advice,
    moved,
    plausible,
    table_of,
    without_outcomes,
)
from monitor.disclosure.covers import TIERS, covers
from monitor.disclosure.names import identifying_groups
from monitor.disclosure.noise import REVISION_SCALE, SCALE, draws, seed_of, variance
from monitor.disclosure.small_slices import (
    gives_outcomes_away,
    has_few_patients,
)
from monitor.results.periods import Period, Window
from monitor.results.slices import OVERALL, Slice
from monitor.stats.sample import Ints

_VARIANCE = variance(SCALE, REVISION_SCALE)


@dataclass(frozen=True)
class Mask:
    """All that turns one exact period into the published one."""

    withheld: tuple[Slice, ...] = ()
    unnamed: tuple[Slice, ...] = ()  # those of them whose names may identify people
    without_outcomes: tuple[Slice, ...] = ()
    blurs: Mapping[Slice, Blur] = field(default_factory=dict)

    def applied_to(self, exact: Period) -> Period:
        """Withheld slices stay in it, marked, until `shown` takes them out."""
        slices = {key: replace(result, patients=None) for key, result in exact.slices.items()}
        slices |= {key: blurred(slices[key], blur) for key, blur in self.blurs.items()}
        slices |= {key: without_outcomes(slices[key]) for key in self.without_outcomes}
        return replace(
            exact,
            slices=slices,
            withheld=frozenset(self.withheld),
            unnamed=frozenset(self.unnamed),
            blurred=frozenset(self.blurs),
            advice=exact.advice
            and blurred_advice(exact.advice, exact, {k: slices[k] for k in self.blurs}),
        )


class _Inexact(NamedTuple):
    """The cells of one window that may not be published exactly."""

    span: Window
    is_mature: bool
    totals: tuple[int, ...]  # these change whenever the window is revised
    hidden: set[Slice]
    covers: set[Slice]


_Cells = Mapping[Slice, list[_Inexact]]  # the windows in which each group is hidden or is a cover


class Masks:
    def __init__(
        self,
        secret: bytes,
        min_cell: int,
        periods: Sequence[Period],
        earlier: Sequence[Period] = (),
    ) -> None:
        """`earlier` are the windows as they were last published, whose covers are kept."""
        self._secret, self._min_cell = secret, min_cell
        kept = {window.span: window.blurred | window.withheld for window in earlier}
        windows = (p for p in periods if p.slices and p.kind in ("window", "table"))
        self._windows = [self._inexact(window, kept.get(window.span, ())) for window in windows]
        self.unnamed = identifying_groups(periods, min_cell)

    def published(self, period: Period) -> Period:
        return self.of(period).applied_to(period)

    def _inexact(self, window: Period, earlier: Collection[Slice]) -> _Inexact:
        hidden = {
            key
            for key, result in window.slices.items()
            if has_few_patients(result, self._min_cell)
            or gives_outcomes_away(result, self._min_cell)
        }
        totals = tuple(table_of(window.slices[OVERALL]).tolist())
        found = covers(window, hidden, earlier)
        return _Inexact(window.span, window.status == "mature", totals, hidden, found)

    def of(self, period: Period) -> Mask:
        results, min_cell = period.slices, self._min_cell
        withheld = [key for key in results if has_few_patients(results[key], min_cell)]
        shown = [key for key in results if not has_few_patients(results[key], min_cell)]
        return Mask(
            tuple(withheld),
            tuple(key for key in withheld if key in self.unnamed),
            tuple(key for key in shown if gives_outcomes_away(results[key], min_cell)),
            self._blurs(period, set(withheld)),
        )

    def _blurs(self, period: Period, withheld: set[Slice]) -> dict[Slice, Blur]:
        cells: dict[str, dict[Slice, list[_Inexact]]] = defaultdict(lambda: defaultdict(list))
        for window in self._windows:
            if _bears_on(window, period):
                for key in sorted((window.hidden | window.covers) & period.slices.keys()):
                    cells[key.dimension][key].append(window)
        tables: dict[Slice, Ints] = {}
        for of_dimension in cells.values():
            tables |= self._tables(period, of_dimension, withheld)
        blurs = {}
        for key, table in tables.items():
            total = tables.get(OVERALL, table_of(period.slices[OVERALL]))
            table = plausible(np.minimum(table, total), period.slices[key], self._min_cell)
            seed = self._seed({key: cells[key.dimension][key]})
            blurs[key] = Blur(tuple(table.tolist()), seed, _VARIANCE)
        return blurs

    def _tables(self, period: Period, cells: _Cells, withheld: set[Slice]) -> dict[Slice, Ints]:
        """For the shown groups of one dimension."""
        results = period.slices
        tables = {
            key: moved(results[key], self._draw({key: windows}), key.dimension == TIERS)
            for key, windows in cells.items()
            if key not in withheld
        }
        if not (cover := _sole_cover(cells, withheld)):
            return tables
        # Patients are moved between the two, so that they still add up, and so that a reader gets
        # one noisy sight of the small count and not two.
        small = {key: windows for key, windows in cells.items() if key != cover}
        both = np.sum([table_of(results[key]) for key in cells], axis=0)
        if period.status == "open" and both.sum() - results[cover].predictions < self._min_cell:
            # It changes by the hour, and noise that changed as often could be averaged away.
            return {cover: both}
        table = np.minimum(moved(results[cover], -self._draw(small)), both)
        return {key: table if key == cover else both - table for key in tables}

    def _seed(self, cells: _Cells) -> bytes:
        names = [(*key, *map(str, w.span)) for key in sorted(cells) for w in cells[key]]
        return seed_of(self._secret, names)

    def _draw(self, cells: _Cells) -> Ints:
        seed, totals = self._seed(cells), [w.totals for key in sorted(cells) for w in cells[key]]
        return draws(seed, 6) + draws(seed_of(seed, totals), 6, REVISION_SCALE)


def _bears_on(window: _Inexact, period: Period) -> bool:
    if (
        period.kind == "review"
    ):  # it is given its own parts, and the rest of any window that it cuts
        return True
    return period.span.covers(window.span) and (window.is_mature or period.kind == "window")


def _sole_cover(cells: _Cells, withheld: set[Slice]) -> Slice | None:
    """Usually one group covers one other, or covers some that are all withheld."""
    found = [key for key, windows in cells.items() if all(key in w.covers for w in windows)]
    if len(found) != 1 or found[0].dimension == TIERS:
        return None
    small = cells.keys() - found
    covered = {window.span for key in small for window in cells[key]}
    is_one_figure = len(small) == 1 or small <= withheld
    return found[0] if is_one_figure and covered == {w.span for w in cells[found[0]]} else None
