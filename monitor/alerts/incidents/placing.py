"""The one rule for where a fault lies, and for which other slices only echo it.

A fault at one site also shows in the overall figure and in every subgroup, diluted by the other
sites' patients. So the fault lies in the rows whose excess is largest when set against chance.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Generic, TypeVar

import numpy as np

from monitor.alerts.counts.series import WHOLE
from monitor.results.periods import Window
from monitor.results.slices import OVERALL, Slice
from monitor.stats.sample import Floats, Ints

NEAR = timedelta(days=28)  # two things this close in time may have one cause
SLACK = timedelta(days=14)  # how far apart the plausible starts of one fault may be
# A fault that reaches another site within a quarter is taken to be the same fault, spreading.
_SPREADS_WITHIN = timedelta(weeks=13)
_RECENT = timedelta(weeks=13)  # the evidence that says where a long fault lies now
_CLEARLY = 3.0  # standard deviations of excess, for a site to be named beside a worse site
_STILL_MATTERS = 0.2  # of the shift in the places named. The rest's, if smaller, may be the season
# In squared standard deviations. There are many parts and one whole, so by chance alone some
# part would often look a little worse than the whole.
_COST_OF_A_PART = 2.0
# An echo may be this many times what its cause passes on, plus this many standard deviations.
# Large shifts do not add up exactly. The margin is narrower where the dates do not agree.
_ECHO, _LATE_ECHO = (1.5, 4.0), (1.25, 2.0)


def where_it_lies(
    excess: Floats, variance: Floats, slices: Sequence[Slice], groups: Collection[Slice] = ()
) -> list[Slice]:
    """The whole population, one of the `groups`, or some sites, worst first.

    `excess` is each slice's harm beyond the usual, and `variance` is what chance gives it.
    """
    present = [at for at, key in enumerate(slices) if key.dimension == "site" and variance[at] > 0]
    worst = sorted(present, key=lambda at: -excess[at] / variance[at])
    clear = [at for at in worst if excess[at] > _CLEARLY * np.sqrt(variance[at])]
    candidates = [
        [WHOLE],
        *([slices.index(key)] for key in groups if key != OVERALL),
        *(clear[:count] for count in range(1, min(len(clear) + 1, len(present)))),
    ]

    def strength(rows: list[int]) -> float:
        squared = max(excess[rows].sum(), 0) ** 2 / max(variance[rows].sum(), 1e-12)
        return float(squared - _COST_OF_A_PART * (rows != [WHOLE]))

    def leaves_harm(rows: list[int]) -> bool:
        """To name some places says that the others are sound, so they must not be clearly off."""
        rest = [at for at, key in enumerate(slices) if key.is_beside(slices[rows[0]])]
        harm, chance = (a[[at for at in rest if at not in rows]].sum() for a in (excess, variance))
        least = _STILL_MATTERS * excess[rows].sum() * chance / max(variance[rows].sum(), 1e-12)
        return bool(harm > max(_CLEARLY * np.sqrt(chance), least))

    ranked = sorted(candidates, key=strength, reverse=True)
    return [slices[at] for at in next(rows for rows in ranked if not leaves_harm(rows))]


@dataclass(frozen=True, eq=False)
class Evidence:
    """One rule's harm beyond the usual, and its variance by chance, by window and slice."""

    slices: Sequence[Slice]
    starts: Ints  # the ordinal of each window's first day
    excess: Floats
    variance: Floats
    adds_up: bool = False  # the harm in a slice is the sum of the harm in its parts

    def between(self, start: date, end: date) -> tuple[Floats, Floats]:
        first, last = np.searchsorted(self.starts, [start.toordinal(), end.toordinal()])
        return self.excess[first:last], self.variance[first:last]

    def back_from_end(self, key: Slice, start: date, end: date) -> tuple[Floats, Floats]:
        """A slice's totals over the last window, the last two windows, and so on."""
        at = self.slices.index(key)
        excess, variance = (np.cumsum(a[::-1, at]) for a in self.between(start, end))
        return excess, variance + 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class Episode:
    """A time in which one rule was met in one slice."""

    slice: Slice
    dates: Window  # it ends on `date.max` while it lasts
    onset: Window  # when its cause may have begun
    evidence: Evidence | None = None  # None for a rule that only says yes or no
    evidence_until: date = date.max  # when a second fault began in the slice

    @property
    def acts(self) -> frozenset[date | str]:
        """What is on record as having been done when it began. Other acts are another cause."""
        return frozenset()

    @property
    def weighed(self) -> Window:
        return Window(self.dates.start, min(self.dates.end, self.evidence_until))

    @property
    def strength(self) -> float:
        if self.evidence is None:
            return float(self.slice == OVERALL)
        excess, variance = self.evidence.back_from_end(self.slice, *self.weighed)
        return float(excess[-1] / np.sqrt(variance[-1])) if len(excess) else 0.0

    def began_with(self, other: "Episode", within: timedelta = SLACK) -> bool:
        later = max(self.onset.start, other.onset.start)
        return later <= min(self.onset.end, other.onset.end) + within


E = TypeVar("E", bound=Episode)


@dataclass(frozen=True)
class Fault(Generic[E]):
    """The episodes of one rule that one cause explains."""

    places: list[Slice]  # where the evidence says that it lies. They need not have an episode
    lead: E
    others: list[E]

    @property
    def episodes(self) -> list[E]:
        return [self.lead, *self.others]

    @property
    def outbreaks(self) -> list[E]:
        """The episodes that are no echo: the lead's, its neighbours' and earlier sites'."""
        lead = self.lead

        def is_its_own(other: E) -> bool:
            came_first = other.slice.dimension == "site" and (
                other.dates.start < lead.dates.start - NEAR
            )
            return other.slice == lead.slice or other.slice.is_beside(lead.slice) or came_first

        return list(filter(is_its_own, self.episodes))


def gather(episodes: Sequence[E]) -> Iterator[Fault[E]]:
    """Sort one rule's episodes into faults, the strongest first."""
    rest = sorted(episodes, key=lambda episode: (-episode.strength, episode.dates, episode.slice))
    while rest:
        rivals = [other for other in rest if other.dates.overlaps(rest[0].dates)] or rest[:1]
        places = _places(rest[0], rivals)
        lead = next((other for other in rivals if other.slice in places), rest[0])
        if lead.slice not in places and places != [OVERALL] and lead.slice.dimension == "site":
            places = [lead.slice]  # the worse sites have a fault of their own, gathered before
        members = _with_spread([lead], rest, lead.slice.dimension)
        beside = [other.slice for other in episodes if other.slice.is_beside(lead.slice)]
        causes = list(dict.fromkeys([*places, *(beside if lead.slice in places else ())]))
        members += [e for e in rest if e not in members and _is_echo(e, members, places, causes)]
        if lead.slice == OVERALL:  # the sites that it reached first are worse than the whole so far
            members = _with_spread(members, rest, "site", _is_no_worse)
        yield Fault(places, lead, members[1:])
        rest = [episode for episode in rest if episode not in members]


def _places(strongest: Episode, rivals: Sequence[Episode]) -> list[Slice]:
    if (evidence := strongest.evidence) is None:
        return [strongest.slice]
    start, end = strongest.weighed
    end = min(end, date.fromordinal(int(evidence.starts[-1]) + 1))
    excess, variance = (a.sum(axis=0) for a in evidence.between(max(start, end - _RECENT), end))
    met = [rival.slice for rival in rivals if rival.slice in evidence.slices]
    return where_it_lies(excess, variance, evidence.slices, met)


def _with_spread(
    members: Sequence[E],
    episodes: Sequence[E],
    dimension: str,
    is_like: Callable[[Episode, Episode], bool] = lambda *_: True,
) -> list[E]:
    """The members, and their neighbours in a dimension that the fault reached one after another."""
    reached = list(members)
    for source in reached:
        reached += [
            other
            for other in episodes
            if other not in reached and other.slice.dimension == dimension
            if other.slice.is_beside(source.slice) and other.dates.overlaps(source.dates)
            if other.began_with(source, _SPREADS_WITHIN) and is_like(other, source)
            if other.acts == source.acts or other.acts & source.acts
        ]
    return reached


def _is_no_worse(other: Episode, neighbour: Episode) -> bool:
    if (evidence := other.evidence) is None:
        return True
    dates = max(other.dates.start, neighbour.dates.start), other.weighed.end
    excess, variance = evidence.back_from_end(other.slice, *dates)
    harm, own_variance = evidence.back_from_end(neighbour.slice, *dates)
    times, deviations = _ECHO
    return bool(
        (excess < times * harm * variance / own_variance + deviations * variance**0.5)[-1:].all()
    )


def _is_echo(
    other: Episode, members: Sequence[Episode], places: Sequence[Slice], causes: Sequence[Slice]
) -> bool:
    """Whether the `members` explain it. Harm in all the `causes` may have reached its rows."""
    sources = [
        member
        for member in members
        if member.dates.overlaps(other.dates)
        and (not member.slice.excludes(other.slice) or places == [OVERALL])
    ]
    if not sources:
        return False
    # Where the dates agree it gets the benefit of the doubt. So does a part of a failing whole,
    # since a small slice takes months to show a slow fault, and then dates it late.
    is_likely = any(map(other.began_with, sources)) or (
        any(place.contains(other.slice) for place in places)
        and other.dates.start > min(source.onset.start for source in sources) - _SPREADS_WITHIN
    )
    evidence = other.evidence
    if not (evidence and evidence.adds_up):
        return is_likely or any(source.dates.start < other.dates.start for source in sources)
    began = min(source.dates.start for source in sources)
    if not is_likely and other.dates.start < began:
        return False
    dates = max(began, other.dates.start), other.weighed.end
    excess, variance = evidence.back_from_end(other.slice, *dates)
    passed_on = np.zeros_like(excess)
    for cause in (key for key in causes if not key.excludes(other.slice)):
        harm, own_variance = evidence.back_from_end(cause, *dates)
        # At most, all of the cause's rows lie in the other slice.
        passed_on += np.maximum(harm, 0) * np.minimum(variance / own_variance, 1)
    times, deviations = _ECHO if is_likely else _LATE_ECHO
    is_explained = excess < times * passed_on + deviations * np.sqrt(variance)
    return bool(is_explained.all() if is_likely else is_explained[-1:].all())
