"""What is said of a pocket that has been found."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from monitor.alerts.pockets.search import Found, Search
from monitor.results.joint import Sums
from monitor.results.pockets import Pocket
from monitor.results.slices import Slice
from monitor.stats.intervals import Estimate
from monitor.stats.sample import Bools

_FEWEST_EVENTS = 10  # for a figure that has no interval
_MOST_STANDING = 3


def describe(search: Search, found: Found, weeks: Bools, name: Slice | None = None) -> Pocket:
    """A search for changes quotes the model's own predictions, and the reference beside them."""
    history, space = search.history, search.history.space

    def inside(sums: Sums) -> Sums:
        return sums.each(lambda cells: space.totals(cells)[found.pocket])

    every = history.completed(weeks)
    now, whole = inside(every), every.each(lambda cells: space.whole(cells)[0])
    then = inside(history.completed(history.is_reference))
    ratio, before = _share(now.observed, now.predicted, 0), _share(then.observed, then.predicted)
    others = _share(whole.observed - now.observed, whole.predicted - now.predicted)
    has_recall = not history.model.predictions.intervention
    recall, recall_before = (
        _share(one.caught, one.observed, 0) if has_recall and one.events >= _FEWEST_EVENTS else None
        for one in (now, then)
    )
    if found.way == "ranking":
        events = (
            None
            if recall is None or recall_before is None
            else now.observed * (recall_before - recall)
        )
    else:
        # Everyone else is no yardstick for this, since the same fault may have moved them too.
        events = (now.observed - now.predicted * (before or 1)) * (1 if found.way == "more" else -1)
    return Pocket(
        name or space.slice_of(found.pocket),
        found.way,
        *history.dates_of(weeks),
        share=float(now.made / whole.made),
        ratio=_with_interval(ratio, now, search, history.noise[found.pocket] / weeks.sum()),
        others=others,
        before=before if search.reference else None,
        recall=recall,
        recall_before=recall_before if search.reference else None,
        events=float(events) if events and events > 0 else None,
        step=_share(now.weight_squares, now.observed * now.predicted, 0),
    )


def standing_pockets(search: Search) -> tuple[Pocket, ...]:
    """Those whose risk was most unlike that of others with the same scores, in the reference."""
    history = search.history
    plain, weeks = Search.for_differences(history), history.is_reference
    expected = history.sums.expected * history.sums.weight / np.maximum(history.sums.rows, 1e-9)
    level = np.divide(*(history.space.whole(weeks @ a) for a in (history.sums.observed, expected)))
    # A model whose scores are all too extreme would otherwise show that in every pocket.
    sums = history.sums._replace(predicted=expected * level)
    recalibrated = Search.for_differences(replace(history, sums=sums))
    found = (
        one for one in plain.clear_ones(weeks, 2 * _MOST_STANDING) if not plain.is_slice[one.pocket]
    )
    return tuple(describe(recalibrated, one, weeks) for one in islice(found, _MOST_STANDING))


def _share(part: Any, whole: Any, fewest: float = _FEWEST_EVENTS) -> float | None:
    return float(part / whole) if whole > 0 and part >= fewest else None


def _with_interval(ratio: float | None, now: Sums, search: Search, noise: float) -> Estimate:
    """It holds for all pockets at once, so it also holds for the one that was picked as worst."""
    if ratio is None:
        return Estimate(None, reason="no events are predicted")
    if now.events >= now.rows - 0.01:  # To quote it would tell each patient's outcome.
        return Estimate(None, reason="all had the event")
    # On the scale of its square root, a count has the same variance whatever its size.
    weight = now.weight_squares / now.observed if now.observed else 1.0
    chance = search.repeats * weight * (1 - now.events / now.rows) / now.predicted
    reach = search.clear * np.sqrt(chance + noise * ratio) / 2
    low, high = max(np.sqrt(ratio) - reach, 0) ** 2, (np.sqrt(ratio) + reach) ** 2
    return Estimate(ratio, float(low), float(high), "simultaneous")
