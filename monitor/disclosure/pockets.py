"""A pocket's figures, moved as far as a few patients would move them.

Pockets overlap each other and every group, so exact figures could be subtracted to leave a few
patients. The search itself names no pocket of fewer than `min_cell` patients.
"""

from dataclasses import replace

from monitor.disclosure.digits import Digits
from monitor.disclosure.rounding import rough, rounded
from monitor.results.explanations import Explanation, Split
from monitor.results.pockets import Pocket
from monitor.results.too_few import FEW
from monitor.stats.intervals import Estimate


def disclosed_pocket(digits: Digits, pocket: Pocket) -> Pocket:
    about = pocket.slice, pocket.start, pocket.end
    events = pocket.events and max(pocket.events + digits.draw(*about), 1)
    if digits.is_shareable:
        events = rounded(events) if events and events > FEW else None
    rough_ones = ("others", "before", "recall", "recall_before")
    return replace(
        pocket,
        share=round(pocket.share, 2) or 0.005,
        ratio=digits.estimate(pocket.ratio, *about, step=pocket.step),
        step=None,
        events=events,
        **{name: (value := getattr(pocket, name)) and round(value, 2) for name in rough_ones},
    )


def disclosed_explanation(digits: Digits, found: Explanation) -> Explanation | None:
    """None for a slice whose outcomes are withheld."""
    if not digits.is_exact(found.slice) and not digits.has_shown_outcomes(found.slice):
        return None
    inputs = (
        replace(one, mix=round(one.mix, 4), within=round(one.within, 4)) for one in found.inputs
    )
    return replace(
        found,
        splits=tuple(_split(digits, found, split) for split in found.splits),
        inputs=tuple(inputs),
        pockets=tuple(disclosed_pocket(digits, pocket) for pocket in found.pockets),
    )


def _split(digits: Digits, found: Explanation, split: Split) -> Split:
    if digits.is_exact(found.slice):
        return split
    low, high = (bound - (split.within.value or 0) for bound in split.within.bounds)
    after = Estimate(split.after, max(split.after + low, 0), split.after + high)
    moved = digits.estimate(after, found.slice, found.start, found.end, split.metric).value or 0
    before, mix = rough(split.before), round(split.mix.value or 0, 3)
    within = moved - before - mix
    return Split(
        split.metric, before, moved,
        Estimate(mix, round(split.mix.bounds[0], 3), round(split.mix.bounds[1], 3)),
        Estimate(within, within + round(low, 3), within + round(high, 3)),
    )  # fmt: skip
