"""The phrases that alerts, advice and reports are written in."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

from monitor.config.model import Model
from monitor.results.slices import OVERALL, Slice
from monitor.results.tally import SCORE_FEATURE
from monitor.stats.intervals import Estimate

NEAR = timedelta(days=28)  # two things this close in time may have one cause
# Not strftime, whose names follow the host's locale.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    if noun.endswith("is"):
        return f"{noun} cases"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"


def month(when: date) -> str:
    return _MONTHS[when.month - 1]


def day(when: date) -> str:
    return f"{when.day} {month(when)} {when.year}"


def where(key: Slice) -> str:
    if key == OVERALL:
        return "overall"
    return f"at {key.group}" if key.dimension == "site" else f"for {key.in_words()}"


def window_name(model: Model, start: date) -> str:
    return {
        "day": f"on {day(start)}",
        "week": f"in the week of {day(start)}",
        "month": f"in {month(start)} {start.year}",
    }[model.window]


def feature_name(feature: str) -> str:
    return "the score" if feature == SCORE_FEATURE else feature


def with_interval(estimate: Estimate, sign: str = "") -> str:
    if estimate.value is None:
        return f"undefined ({estimate.reason})"
    value = f"{estimate.value:{sign}.2f}"
    if estimate.ci_low is None:
        return value
    return f"{value} (95% interval {estimate.ci_low:{sign}.2f} to {estimate.ci_high:{sign}.2f})"


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def about(count: float) -> str:
    """To two significant figures."""
    return f"{float(f'{count:.2g}'):,.0f}"


def listing(items: Sequence[str], most: int = 4) -> str:
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def recorded_changes(model: Model, began: date, key: Slice, slices: Sequence[Slice]) -> str:
    """Those near `began`, less any whose note is about other sites only."""

    def is_elsewhere(note: str) -> bool:
        sites = [s for s in slices if s.dimension == "site"]
        named = [s for s in sites if re.search(rf"(?<!\w){re.escape(s.group)}(?!\w)", note)]
        return bool(named) and all(key.excludes(site) for site in named)

    near = [c for c in model.changes if abs(c.date - began) <= NEAR and not is_elsewhere(c.note)]
    return " ".join(f'A change was recorded on {day(c.date)}: "{c.note}".' for c in near)


def sentences(*parts: str | None) -> str:
    return " ".join(part for part in parts if part)
