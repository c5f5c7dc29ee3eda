"""The figures of a change, made to tell no more than the published windows do."""

from dataclasses import replace

from monitor.disclosure.digits import ABSENT, Digits
from monitor.disclosure.rounding import rough
from monitor.results.changes import Effect, ModelChange
from monitor.results.periods import Window
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate


def disclosed_change(digits: Digits, change: ModelChange) -> ModelChange:
    changed = list(dict.fromkeys(effect.slice for effect in change.effects))
    return replace(change, effects=tuple(_effect(digits, e, changed) for e in change.effects))


def _effect(digits: Digits, effect: Effect, changed: list[Slice]) -> Effect:
    if not (effect.dates_before and effect.dates_after):
        return effect
    # The figure of the changed sites together would give back that of a small one among them.
    parts = (changed[1:] or changed) if effect.slice == OVERALL else [effect.slice]
    if not any(map(digits.has_shown_outcomes, parts)):
        return replace(effect, before=ABSENT, after=ABSENT, difference=ABSENT)

    def moved(exact: Estimate, dates: Window) -> Estimate:
        """The noise stays the same for as long as the figure holds the same inexact windows."""
        inexact = [
            (key, start)
            for key in parts
            for start in digits.inexact_windows.get(key, ())
            if dates.start <= start < dates.end
        ]
        return digits.estimate(exact, inexact, effect.metric) if inexact else exact

    before = moved(effect.before, effect.dates_before)
    after = moved(effect.after, effect.dates_after)
    # Every other site has a part in the difference, as a control.
    sites = (key for key in digits.inexact_windows if key == OVERALL or key.dimension == "site")
    is_exact = not any(sites)
    difference = effect.difference if is_exact else _difference(effect, before, after)
    return replace(effect, before=before, after=after, difference=difference)


def _difference(effect: Effect, before: Estimate, after: Estimate) -> Estimate:
    """It moves as far as its two figures did. It is left out if it would then belie the verdict."""
    exact = effect.difference
    if exact.value is None or before.value is None or after.value is None:
        return ABSENT
    shift = after.value - before.value - (effect.after.value or 0) + (effect.before.value or 0)
    value, low, high = (rough(x + shift) for x in (exact.value, *exact.bounds))
    if (low > 0, high < 0) != (exact.bounds[0] > 0, exact.bounds[1] < 0):
        return ABSENT
    return replace(exact, value=value, ci_low=low, ci_high=high)
