"""The means to make an assessment's figures tell no more than the published periods do."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from math import floor, inf, sqrt
from typing import Protocol

from monitor.config.model import Model
from monitor.disclosure.blurring import BLURRED
from monitor.disclosure.noise import SCALE, draws, seed_of, variance
from monitor.disclosure.rounding import rough, rounded
from monitor.disclosure.small_slices import WITHHELD
from monitor.results.periods import Period, SliceResult
from monitor.results.slices import Slice
from monitor.stats.intervals import Z95, Estimate, widened

ABSENT = Estimate(None, reason=WITHHELD)
REFERENCE = None  # in place of a window's first day
_EVIDENCE_STEPS = 4  # coarse enough that one event seldom moves the evidence by a whole step


class Quotes(Protocol):
    """What a rule declares of the figures in its alerts."""

    def form(self, result: SliceResult | None) -> str | None: ...
    @property
    def counts_flags(self) -> bool: ...


class Digits:
    def __init__(
        self,
        model: Model,
        rules: Mapping[str, Quotes],
        secret: bytes,
        periods: Sequence[tuple[Period, Period]],
        is_shareable: bool = False,
    ) -> None:
        """Each period is given as it was judged, and as it is published."""
        self.model, self.rules, self._secret, self.is_shareable = model, rules, secret, is_shareable
        self.published = [shown for _, shown in periods]
        self._periods: dict[date | None, tuple[Period, Period]] = {}
        self.inexact_windows: dict[Slice, list[date]] = defaultdict(list)
        for exact, shown in periods:
            if exact.kind == "reference":
                self._periods[REFERENCE] = exact, shown
            elif exact.kind == "window" and exact.slices:
                self._periods[exact.start] = exact, shown
                for key in exact.slices if is_shareable else shown.withheld | shown.blurred:
                    self.inexact_windows[key].append(exact.start)
        self.newest = max(filter(None, self._periods), default=date.min)
        # The drift of these slices' columns is made of the same counts as they are.
        columns = {c for key in self.inexact_windows for c in model.dimensions.get(key[0], ())}
        self._inexact = {*self.inexact_windows, *columns}

    def is_exact(self, key: Slice, feature: str = "") -> bool:
        return not self.is_shareable and self._inexact.isdisjoint((key, feature))

    def exact(self, start: date | None, key: Slice) -> SliceResult | None:
        return self._periods[start][0].slices.get(key) if start in self._periods else None

    def shown(self, start: date | None, key: Slice) -> SliceResult | None:
        period = self._periods[start][1] if start in self._periods else None
        return period.slices.get(key) if period and key not in period.withheld else None

    def figures(self, start: date | None, key: Slice, metric: str | None) -> list[Estimate]:
        """As it was judged, and as it is published."""
        results = self.exact(start, key), self.shown(start, key)
        return [r.metrics.get(metric or "", ABSENT) if r else ABSENT for r in results]

    def has_shown_outcomes(self, key: Slice) -> bool:
        results = (p.slices.get(key) for p in self.published if key not in p.withheld)
        return any(result and result.positives is not None for result in results)

    def draw(self, *about: object) -> int:
        """A few patients more or fewer. It is always the same for the same `about`."""
        return int(draws(seed_of(self._secret, *map(str, about)), 1)[0])

    def count(self, count: float, start: date, key: Slice, name: str) -> int:
        """The window's published count if it is that count, and otherwise moved and rounded."""
        exact, shown = self.figures(start, key, name)
        if exact.value == count and shown.value is not None:
            return rounded(shown.value) if self.is_shareable else round(shown.value)
        return rounded(count + self.draw(key, start, name))

    def share(self, share: float, rows: float, *about: object) -> float:
        """Moved by a few of its rows. None and all tell of the feed, and stay as they are."""
        return share if share in (0, 1) else min(max(share + self.draw(*about) / rows, 0), 1)

    def estimate(self, exact: Estimate, *about: object, step: float | None = None) -> Estimate:
        """Moved as far as a few patients would move it, and rounded.

        Give a ratio's `step` for one patient if its interval is no plain 95% interval.
        """
        value, (low, high) = exact.value, exact.bounds
        if value is None or high == inf:
            return exact if value is None else ABSENT
        least, most = 0 if low >= 0 else -inf, 1 if high <= 1 and not step else inf
        # The standard error says how many patients lie behind it, and so what one is worth.
        error = (high - low) / (2 * Z95)
        step = step or error**2 / max(abs(value) * (1 - value if most == 1 else 1), error, 1e-9)
        figures = value, *widened(value, low, high, step * sqrt(variance(SCALE)))
        shift = step * self.draw(*about)
        value, low, high = (rough(min(max(x + shift, least), most)) for x in figures)
        return Estimate(value, low, high, BLURRED)


def coarse_evidence(level: float) -> float:
    """Each step of the exact evidence would tell one window's counts. Only a page reaches 1."""
    return floor(level * _EVIDENCE_STEPS) / _EVIDENCE_STEPS
