"""From a failing pocket to a page, and which other alerts have the same cause."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from monitor.alerts.incidents.changes import changes_near
from monitor.alerts.incidents.placing import NEAR
from monitor.alerts.incidents.symptoms import Symptom
from monitor.alerts.pockets.figures import describe
from monitor.alerts.pockets.following import Course
from monitor.alerts.pockets.search import MATERIAL, WAYS, Search
from monitor.alerts.rules import RULES
from monitor.alerts.rules.inputs import inputs_that_moved
from monitor.alerts.rules.pocket import POCKET_RULE
from monitor.results.alerts import Alert
from monitor.results.calendar import Calendar
from monitor.results.figures import Harm
from monitor.results.pockets import Way
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import Accepted, StandingGap
from monitor.stats.sample import Bools, Floats

_DIRECTIONS: dict[Way, int] = {"more": 1, "fewer": -1, "ranking": 0}
_WEEKS_BEFORE = 8  # that the chart of a page's evidence shows before the page began
_CLEARLY = 2.0  # standard deviations, for what a pocket leaves unexplained in a slice
_SLOPE_LEFT = 0.15  # the same as `MATERIAL`, for a slope


@dataclass(frozen=True, eq=False, kw_only=True)
class PocketPage(Symptom):
    course: Course


def page_of(course: Course, slices: Sequence[Slice], warnings: Sequence[Alert]) -> PocketPage:
    history, span, name = course.search.history, course.span, course.name
    began, bad = history.weeks[span.began].start, course.bad_weeks
    pocket = describe(course.search, course.found, bad, name)
    shown = range(max(span.began - _WEEKS_BEFORE, 0), span.cleared or len(course.path))
    missing, drifted, parted = inputs_that_moved(warnings, name, began)
    is_projected = not history.is_mature[bad].all()
    is_recovering = span.cleared is None and course.path[-1] <= 0
    harm = Harm(
        estimate=pocket.ratio, reference=pocket.before, until=pocket.end, pocket=pocket,
        evidence=tuple((history.weeks[w].start, round(course.path[w], 3)) for w in shown),
        events=pocket.events, is_projected=is_projected,
        labels="suggest recovery" if is_recovering else "some due" if is_projected else "all in",
        standard="accepted level" if course.is_worse_than_accepted else "reference",
        missing_inputs=missing, drifted_inputs=drifted, parted_inputs=parted,
        changes=changes_near(history.model, began, name, slices),
        also=tuple(key for key in slices if _reaches(course, key)),
    )  # fmt: skip
    is_early = not history.is_mature[span.fired]
    alert = Alert(POCKET_RULE.name, name, "", "page", "firing", began, early=is_early, figures=harm)
    if course.accepted:
        alert = alert.ended("accepted", course.accepted.date)
    elif span.cleared is not None:
        alert = alert.ended("resolved", history.weeks[span.cleared].start)
    return PocketPage.of(
        alert, Calendar.of(history.model), onset=course.onset, is_failure=True,
        direction=_DIRECTIONS[pocket.way], course=course,
    )  # fmt: skip


def _reaches(course: Course, key: Slice) -> bool:
    """Whether some of its patients may be in that slice. Those of one ward are at one site only."""
    if key == OVERALL or key.excludes(course.name):
        return False
    space = course.search.history.space
    pairs = (space.find(Slice.pocket([*key.conditions, one])) for one in course.name.conditions)
    return all(course.made[at] > 0 for at in pairs if at is not None)


def accepted_gap(page: PocketPage) -> StandingGap | None:
    """While an accepted pocket is still failing, the verdict makes an exception of it."""
    accepted, harm = page.course.accepted, page.alert.figures
    if not (accepted and page.course.span.cleared is None and isinstance(harm, Harm)):
        return None
    assert harm.estimate
    return StandingGap(
        POCKET_RULE.name, page.slice, POCKET_RULE.metric, harm.estimate, 1.0,
        is_above=page.direction > 0,
        accepted=Accepted(accepted.date, accepted.note, accepted.until),
    )  # fmt: skip


def with_echoes(pockets: Sequence[PocketPage], others: Sequence[Symptom]) -> list[Symptom]:
    """Mark which alerts follow from each pocket, and which pockets from a slice's page."""
    echoes: dict[Symptom, set[Symptom]] = {one: set() for one in (*pockets, *others)}
    for pocket in (one for one in pockets if one.alert.state == "firing"):
        rest = pocket.course.search.without(pocket.course.found.pocket, pocket.course.weeks)
        for other in (one for one in others if one.alert.state == "firing"):
            is_of_one_input = _follow_one_input(pocket, other)
            if not (is_of_one_input or _may_share_a_cause(pocket, other)):
                continue
            if not other.is_failure:
                echoes[pocket] |= {other} if RULES[other.alert.rule].explains_pages else set()
            elif is_of_one_input or _explains_as_well(other.slice, pocket.course):
                echoes[other].add(pocket)
            elif not _is_still_off(other, rest, pocket.course.bad_weeks):
                echoes[pocket].add(other)
    return [replace(one, echoes=frozenset(e.alert.key for e in of)) for one, of in echoes.items()]


def _follow_one_input(pocket: PocketPage, other: Symptom) -> bool:
    """Whether a shuffled input caused the other page, and is one of the pocket's conditions.

    A shuffle makes some scores too high and others too low, so the two pages may point either way.
    """
    harm = other.alert.figures
    if not (isinstance(harm, Harm) and other.slice.contains(pocket.slice)):
        return False
    columns = {condition.column for condition in pocket.slice.conditions}
    return pocket.began_with(other) and not columns.isdisjoint(harm.parted_inputs)


def _may_share_a_cause(pocket: PocketPage, other: Symptom) -> bool:
    """A fault that is diluted in a larger slice takes months to show there, and is dated late."""
    if other.slice.excludes(pocket.slice) or pocket.direction * other.direction < 0:
        return False
    is_later = other.is_failure and other.onset.end >= pocket.onset.start - NEAR
    return is_later or pocket.began_with(other)


def _explains_as_well(key: Slice, course: Course) -> bool:
    at = course.search.history.space.find(key)
    merits = course.search.merits(course.bad_weeks)[WAYS.index(course.found.way)]
    return at is not None and bool(
        np.isfinite(merits[at]) and merits[at] >= merits[course.found.pocket]
    )


def _is_still_off(page: Symptom, rest: Search, weeks: Bools) -> bool:
    """Whether the page's slice has a fault of its own, once a pocket has been allowed for."""
    history, space = rest.history, rest.history.space
    weeks = weeks | history.within(page.dates._replace(end=date.max))
    at = space.find(page.slice)

    def own(cells: Floats) -> Floats:
        return space.whole(cells)[..., 0] if at is None else space.totals(cells)[..., at]

    cells = rest.cells.each(own).with_risks_times(history.share_known)
    now, then = (
        cells.each(lambda sums, some=some: some @ sums) for some in (weeks, history.is_reference)
    )
    moved = np.log((now.events + 1) / (now.expected * (then.events + 1) / (then.expected + 1) + 1))
    error = np.sqrt(rest.repeats * (1 / (now.events + 1) + 1 / (then.events + 1)))
    if (page.direction * moved if page.direction else abs(moved)) > max(
        np.log(MATERIAL), _CLEARLY * error
    ):
        return True
    (excess, weight), (before, its_weight) = now.slope, then.slope
    fall = before / (its_weight + 1e-9) - excess / (weight + 1e-9)
    error = np.sqrt(rest.repeats * (1 / (weight + 1e-9) + 1 / (its_weight + 1e-9)))
    return bool(abs(fall) > max(_SLOPE_LEFT, _CLEARLY * error))
