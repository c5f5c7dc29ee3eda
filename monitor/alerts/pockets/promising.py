"""Which of a model's many inputs are worth counting in pairs, besides those that always are."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from monitor.alerts.pockets.history import JointHistory, Known
from monitor.alerts.pockets.search import Search
from monitor.config.model import Model
from monitor.results.counts import ReferenceProfile
from monitor.results.periods import Period, Window
from monitor.results.slices import Slice
from monitor.stats.shift import stability

LOOKS_BACK = timedelta(weeks=26)
_LENGTHS = (4, 8, 16, 26)  # in weeks, of the stretches up to today that are searched
_MOST_ADDED = 4
# Standard deviations, for the input that stands out most, and for those that it is then paired
# with. Chance takes one of 200 inputs past the first in about one run in twenty.
_STANDS_OUT, _MAY_GO_WITH_IT = 4.3, 2.5
_SHIFTED = 0.1  # the stability index of an input whose shift an explanation must allow for


def columns_to_pair(
    model: Model,
    profile: ReferenceProfile,
    reference: Window,
    windows: Sequence[Period],
    pockets: Collection[Slice],
) -> list[str]:
    """A pocket of two inputs also shows, diluted, in each of them alone.

    The inputs of the `pockets` that people have been told of stay paired.
    """
    assert profile.joint
    usual = set(profile.joint.paired)
    wanted = usual | {condition.column for key in pockets for condition in key.conditions}
    young = {window.start: Known() for window in windows if window.status == "maturing"}
    history = JointHistory.of(model, profile, reference, windows, young, with_pairs=False)
    if history and not history.is_reference.all():
        promise = _promise(history)
        best = sorted(promise.keys() - usual, key=lambda name: (-promise[name], name))
        if max(promise.values()) > _STANDS_OUT:
            wanted |= {name for name in best[:_MOST_ADDED] if promise[name] > _MAY_GO_WITH_IT}
    return [name for name in profile.columns if name in wanted]


def _promise(history: JointHistory) -> dict[str, float]:
    # Events that are still due would otherwise make every recent week look less at risk.
    space, since = history.space, np.cumsum(~history.is_reference[::-1])[::-1]
    due = space.whole(history.sums.expected)[:, 0]
    seen = space.whole(history.sums.events)[:, 0] / np.maximum(due, 1e-9)
    known = np.where(history.is_mature, 1, seen / seen[history.is_reference].mean()).clip(1e-3, 1)
    search = Search.for_changes(replace(history, known=np.column_stack([known] * 3)))
    stretches = [(since <= length) & ~history.is_reference for length in _LENGTHS]
    deviations = np.max([search.deviations(weeks).max(axis=0) for weeks in stretches], axis=0)
    columns = space.by_pocket(range(len(space.bins)))
    now, then = stretches[0] @ history.sums.made, history.is_reference @ history.sums.made
    found = {}
    for at, name in enumerate(space.bins):
        index, by_chance, _, _ = stability(space.table(now, name), space.table(then, name))
        has_shifted = index - by_chance > _SHIFTED
        found[name] = max(
            float(deviations[columns == at].max()), _STANDS_OUT + 1 if has_shifted else 0
        )
    return found
