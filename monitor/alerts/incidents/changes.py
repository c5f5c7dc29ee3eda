"""The changes that are on record, where each applies, and which may explain an alert."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from monitor.alerts.incidents.placing import NEAR
from monitor.config.model import Model
from monitor.config.policy import FlagPolicy
from monitor.config.timeline import Change
from monitor.results.calendar import DAY
from monitor.results.changes import ModelChange
from monitor.results.figures import Switch
from monitor.results.slices import OVERALL, Slice

# People date a go-live by its plan or its ticket, which can be some days from its first score.
_SAME_EVENT = timedelta(days=7)


def changes_on_record(
    model: Model, switches: Sequence[Switch], slices: Sequence[Slice], today: date
) -> list[ModelChange]:
    """Oldest first. A note that is dated with a rollout is taken to be about that rollout."""
    rollouts, others = _rollouts(switches), []
    for change in (change for change in model.changes if change.date <= today):
        places = places_of(change, slices)
        is_about = [
            abs(day - change.date) <= _SAME_EVENT and not change.is_of_policy
            for rollout in rollouts
            for day in [_nearest_day(rollout, places, change.date)]
        ]
        if any(is_about):
            at = is_about.index(True)
            rollouts[at] = rollouts[at].with_note(change.note, places)
            # At a site that the rollout never reached, it is a change of its own.
            places = [place for place in places if not rollouts[at].days_in(place)]
        if places:
            reached = tuple((place, change.date) for place in places)
            others.append(
                ModelChange("policy" if change.is_of_policy else "change", change.note, reached)
            )
    return sorted([*rollouts, *others], key=lambda change: change.day)


def _nearest_day(rollout: ModelChange, places: Iterable[Slice], to: date) -> date:
    days = (day for place in places for day in rollout.days_in(place))
    return min(days, key=lambda day: abs(day - to), default=date.min)


def _rollouts(switches: Sequence[Switch]) -> list[ModelChange]:
    """Switches between the same two versions are one rollout, until a site makes it again."""
    found: list[list[Switch]] = []
    for switch in switches:
        same = [one for one in found if (one[0].old, one[0].new) == (switch.old, switch.new)]
        if same and all(switch.slice.excludes(earlier.slice) for earlier in same[-1]):
            same[-1].append(switch)
        else:
            found.append([switch])
    return [
        ModelChange(
            "version",
            f'Version "{rollout[0].new}" replaced "{rollout[0].old}"',
            tuple((switch.slice, switch.day) for switch in rollout),
        )
        for rollout in found
    ]


def places_of(change: Change, slices: Sequence[Slice]) -> list[Slice]:
    """The sites that a change lists, gives thresholds or names in its note, or else everywhere."""
    if change.threshold is not None or change.top or change.site_thresholds == {}:
        return [OVERALL]
    listed = dict.fromkeys([*(change.sites or ()), *(change.site_thresholds or ())])
    if listed:
        return [Slice("site", site) for site in listed]
    note = change.note.removeprefix("A ")  # which is the article, even where a site is called A
    sites = (key for key in slices if key.dimension == "site")
    return [s for s in sites if re.search(rf"(?<!\w){re.escape(s.group)}(?!\w)", note)] or [OVERALL]


def changes_near(
    model: Model, began: date, key: Slice, slices: Sequence[Slice]
) -> tuple[tuple[date, str], ...]:
    """The date and note of each change near that day, unless it is only about other sites."""
    return tuple(
        (change.date, change.note)
        for change in model.changes
        if abs(change.date - began) <= NEAR
        if not all(map(key.excludes, places_of(change, slices)))
    )


def policy_for(model: Model, day: date, key: Slice) -> FlagPolicy:
    policy = model.policy_on(day)
    return policy.at(key.values[0]) if key.dimension.split("*")[0] == "site" else policy


def policy_moved(model: Model, day: date, key: Slice) -> bool:
    return policy_for(model, day - DAY, key) != policy_for(model, day, key)
