"""Requirements as the one table that every output shows. Only the age of the results is added."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal, Self

from monitor.alerts.rules import PAGING_RULES
from monitor.config.alerts import Alerts
from monitor.disclosure.names import UNNAMED
from monitor.results.requirements import Obstacle, Requirement, RequirementState, Source
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.stats.metrics import METRICS
from monitor.text import words
from monitor.text.freshness import staleness
from monitor.text.terminal import text_table
from monitor.text.words import floor_text

# What was judged: the newest results, results too old to speak for today, a review's dates, a file.
Occasion = Literal["now", "stale", "review", "file"]

LEGEND = (
    "Met: the 95% interval rules out a harmful level, and does not miss the target. "
    "Not met: the whole interval misses the target, or its rule has paged. A target from the "
    "reference is missed only if the reference's own interval is missed too."
)
_NOISE = "These intervals allow for noisy weeks, so they can be wider than those given elsewhere."

_TARGETS: dict[Source, str] = {
    "floor": "At least {} (floor)",
    "reference": "{}, as in the reference",
    "expected": "{}, as expected of a group that the reference lacks",
    "minimum": "At least {} (minimum for any model)",
}
# The target of a ranking leaves some room under the reference's own figure.
_UNDER_THE_REFERENCE = "At least {} (just under the reference)"
# Where the target's digits would tell of a small group, or are not known yet.
_UNSTATED: dict[Source, str] = {
    "reference": "As in the reference",
    "expected": "As expected of a group that the reference lacks",
}
_OBSTACLES: dict[Obstacle, str] = {
    "too few": "too few outcomes",
    "too small": "would take over a year",
    "no outcomes": "outcomes are still due",
    "no target": "no floor or mature reference",
    "labels": "labels are in doubt",
    "evidence": "newer results look worse",
}
_ON_NEWER = " on newer patients than this figure's"
_MOODS: dict[RequirementState, str] = {"met": "good", "not met": "page", "undecided": "waiting"}


@cache
def _band(metric: str) -> tuple[float, float]:
    """What is tolerated around an ideal. Each side of it may have a rule of its own."""
    targets = (r.target(Alerts(), None) for r in PAGING_RULES.values() if r.metric == metric)
    lows, highs = zip(*(target.tolerated for target in targets if target), strict=True)
    return max(lows), min(highs)


def band_text(metric: str) -> str:
    return "{:.2f} to {:.2f} (1 is ideal)".format(*_band(metric))


@dataclass(frozen=True)
class Row:
    """The cells of one requirement."""

    requirement: Requirement
    occasion: Occasion = "now"

    @property
    def metric(self) -> str:
        return METRICS[self.requirement.form].title

    @property
    def target(self) -> str:
        found = self.requirement
        if found.target is None:
            return (
                "No target"
                if found.obstacle == "no target"
                else _UNSTATED.get(found.source, "No target")
            )
        if found.source == "ideal":
            return band_text(found.metric)
        is_under = (found.metric, found.source) == ("roc_auc", "reference")
        return (_UNDER_THE_REFERENCE if is_under else _TARGETS[found.source]).format(self._target)

    @property
    def _target(self) -> str:
        found, target = self.requirement, self.requirement.target or 0
        return floor_text(target) if found.source == "floor" else f"{target:.2f}"

    @property
    def value(self) -> str:
        found = self.requirement
        if found.estimate.value is None:
            return ""
        return words.number(found.metric, found.estimate.value, self._finer)

    @property
    def interval(self) -> str:
        found = self.requirement
        return words.interval(found.metric, found.estimate, self._finer) if self.value else ""

    @property
    def _finer(self) -> int:
        """An interval that misses its target must not be rounded until it seems to touch it."""
        found = self.requirement
        levels = _band(found.metric) if found.source == "ideal" else [found.target]
        return words.finer_to_clear(found.metric, found.estimate, *levels) if found.is_missed else 0

    @property
    def figure(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value or "–"

    @property
    def dates(self) -> str:
        start, end = self.requirement.start, self.requirement.end
        is_dated = self.value and self.occasion != "file"
        return words.dates(start, end) if start and end and is_dated else ""

    @property
    def dated_figure(self) -> str:
        return f"{self.figure}, {self.dates}" if self.dates else self.figure

    @property
    def state(self) -> str:
        return words.sentence_case(self.requirement.state)

    @property
    def mood(self) -> str:
        return _MOODS[self.requirement.state]

    @property
    def wait(self) -> str:
        weeks = self.requirement.weeks_needed
        if weeks is None or self.requirement.state != "undecided" or self.occasion == "file":
            return ""
        return "about " + words.weeks(weeks).replace(" ", " more ", 1)

    @property
    def why(self) -> str:
        """What stands between it and being met."""
        found = self.requirement
        if found.is_paging:
            said = "its rule fired" if self.occasion == "review" else "paging"
            # Beside a figure that meets the target, "Not met" would look like a mistake.
            is_unshown = found.is_paging_early and self.value and not found.is_missed
            return said + _ON_NEWER if is_unshown else said
        if found.state != "undecided":
            return ""
        if self.occasion == "stale":
            return "results are out of date"
        if found.obstacle is None or (found.obstacle == "too few" and self.wait):
            return self.wait
        return "; ".join(filter(None, (_OBSTACLES[found.obstacle], self.wait)))

    @property
    def outcome(self) -> str:
        return f"{self.state}: {self.why}" if self.why else self.state

    @property
    def briefly(self) -> str:
        """For a grid, which shows no figure, and has room for the wait or the obstacle alone."""
        return self.wait or self.why.removesuffix(_ON_NEWER)


@dataclass(frozen=True)
class Table:
    """Every slice's requirements."""

    requirements: tuple[Requirement, ...]
    occasion: Occasion = "now"

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        """Old results vouch for nothing. What they showed to be wrong is still wrong."""
        found = snapshot.status.requirements
        if not staleness(snapshot.runs, snapshot.days_old):
            return cls(found)
        aged = (
            one if one.state == "not met" else replace(one, state="undecided", weeks_needed=None)
            for one in found
        )
        return cls(tuple(aged), "stale")

    @cached_property
    def by_slice(self) -> dict[Slice, list[Row]]:
        """Groups that may not be named all share one name, so their rows would tell nothing."""
        rows = defaultdict(list)
        for one in self.requirements:
            if one.slice.group != UNNAMED:
                rows[one.slice].append(Row(one, self.occasion))
        return dict(rows)

    def rows(self, key: Slice = OVERALL) -> list[Row]:
        return self.by_slice.get(key, [])

    def noise_note(self, key: Slice = OVERALL) -> str:
        is_widened = any(row.interval and row.requirement.noise for row in self.rows(key))
        return _NOISE if is_widened else ""

    def shared_dates(self, key: Slice = OVERALL) -> str:
        """Empty unless all of a slice's figures cover the same dates."""
        dates = {row.dates for row in self.rows(key)} - {""}
        return dates.pop() if len(dates) == 1 else ""

    @cached_property
    def columns(self) -> dict[str, str]:
        """The title of each metric that any slice is judged on."""
        return {one.metric: METRICS[one.metric].title for one in self.requirements}

    def across(self, key: Slice) -> list[Row | None]:
        """A slice's line of the grid: its row for each of the `columns`."""
        rows = {row.requirement.metric: row for row in self.rows(key)}
        return [rows.get(metric) for metric in self.columns]

    def judged(self, keys: Iterable[Slice]) -> list[Slice]:
        """Those of them that have a line in the grid. The whole model alone needs no grid."""
        found = [key for key in keys if key in self.by_slice]
        return found if set(found) - {OVERALL} else []


def table_text(table: Table) -> str:
    """The whole model's, for a terminal."""
    rows, shared = table.rows(), table.shared_dates()
    if not rows:
        return ""
    lines = [(r.metric, r.target, r.figure if shared else r.dated_figure, r.outcome) for r in rows]
    return text_table(("Requirement", "Target", shared or "Figure", "State"), lines, left=4)


def grid_text(table: Table, keys: Sequence[Slice]) -> str:
    """The states of some slices, for a terminal."""
    lines = [
        (key.in_words(), *(row.state if row else "" for row in table.across(key)))
        for key in table.judged(keys)
    ]
    header = ("Slice", *table.columns.values())
    return text_table(header, lines, left=len(header)) if lines else ""
