"""Numbers, dates and names as a reader is shown them."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

from monitor.config.model import Model
from monitor.results.calendar import DAY
from monitor.results.column_names import column_name
from monitor.results.counts import SCORE_FEATURE
from monitor.results.slices import OVERALL, Slice
from monitor.results.too_few import is_few
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS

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


def long_day(when: date) -> str:
    return f"{when.day} {month(when)} {when.year}"


def where(key: Slice) -> str:
    if key == OVERALL:
        return "overall"
    return f"at {key.group}" if key.dimension == "site" else f"for {key.in_words()}"


def window_name(model: Model, start: date) -> str:
    return {
        "day": f"on {long_day(start)}",
        "week": f"in the week of {long_day(start)}",
        "month": f"in {month(start)} {start.year}",
    }[model.window]


def feature_name(feature: str) -> str:
    return "the score" if feature == SCORE_FEATURE else feature


def with_interval(estimate: Estimate, sign: str = "") -> str:
    if estimate.value is None:
        return f"undefined ({estimate.reason})"
    value, low, high = (
        _unsigned_zero(f"{x:{sign}.2f}") for x in (estimate.value, *estimate.bounds)
    )
    return value if estimate.ci_low is None else f"{value} (95% interval {low} to {high})"


def _unsigned_zero(text: str) -> str:
    return text if re.search("[1-9]", text) else text.lstrip("+-")


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.01 else f"{share:.0%}"


def about(count: float) -> str:
    """To two significant figures."""
    return f"{count if is_few(count) else float(f'{count:.2g}'):,.0f}"


def listing(items: Sequence[str], most: int = 4, joint: str = "and") -> str:
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def sentences(*parts: str | None) -> str:
    return " ".join(part for part in parts if part)


def number(metric: str, value: float, finer: int = 0, signed: bool = False) -> str:
    """`finer` asks for that many more decimals than a headline has."""
    sign, declared = "+" if signed else "", METRICS[metric]
    if declared.unit == "count":
        text = f"{value:{sign},.0f}"
    elif declared.unit in ("days", "hours"):
        text = f"{value:{sign}.1f} {declared.unit}"
    elif declared.in_percent:
        text = f"{value:{sign}.1%}"
    else:
        text = f"{value:{sign}.{finer + declared.decimals}f}"
    return _unsigned_zero(text).replace("-", "−")


def interval(metric: str, estimate: Estimate, finer: int = 0, signed: bool = False) -> str:
    """Empty where there is none."""
    if estimate.ci_low is None or estimate.ci_high is None:
        return ""
    low, high = (number(metric, end, finer, signed) for end in (estimate.ci_low, estimate.ci_high))
    return f"{low.removesuffix(f' {METRICS[metric].unit}')} to {high}"


def figure(metric: str, estimate: Estimate, finer: int = 0, signed: bool = False) -> str:
    """The value and its interval, or why there is none."""
    if estimate.value is None:
        return estimate.reason or "undefined"
    bounds = interval(metric, estimate, finer, signed)
    return number(metric, estimate.value, finer, signed) + (f" ({bounds})" if bounds else "")


def finer_to_clear(metric: str, estimate: Estimate, *levels: float | None) -> int:
    """The extra decimals that keep an interval from seeming to touch a level that it is past."""
    low, high = estimate.bounds
    passed = [level for level in levels if level is not None and not low <= level <= high]

    def touches(finer: int) -> bool:
        shown = [round(end, finer + METRICS[metric].decimals) for end in (low, high)]
        # A level may itself be shown rounded.
        return any(shown[0] <= at <= shown[1] for one in passed for at in (one, round(one, 2)))

    return next((finer for finer in range(3) if not touches(finer)), 1)


def bare(metric: str, estimate: Estimate) -> str:
    return "–" if estimate.value is None else number(metric, estimate.value, finer=1)


def weeks(count: float | None) -> str:
    if count is None:
        return "over 10 years"
    return counted(max(count, 1), "week") if count < 104 else counted(count / 52, "year")


def floor_text(floor: float) -> str:
    """As its owner set it, so that 0.725 is not quoted as 0.72."""
    return f"{floor:.2f}" if round(floor, 2) == floor else f"{floor:g}"


def short_day(day: date) -> str:
    return f"{day.day} {month(day)}"


def dates(start: date, end: date) -> str:
    """`end` is exclusive, and the reader is given the last day itself."""
    last = end - DAY
    if last == start:
        return long_day(start)
    if (start.year, start.month) == (last.year, last.month):
        return f"{start.day} to {long_day(last)}"
    return f"{short_day(start) if start.year == last.year else long_day(start)} to {long_day(last)}"


def duration(length: timedelta) -> str:
    for noun, size in (("day", DAY), ("hour", timedelta(hours=1))):
        if not length % size:
            return counted(length // size, noun)
    return counted(round(length / timedelta(minutes=1)), "minute")


def one(noun: str) -> str:
    """With its article."""
    article = "an" if re.match(r"(?i)[aeio]|u(?!ni|s)", noun) else "a"
    return f"{article} {noun}{' case' if noun.endswith('is') else ''}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun if round(count) == 1 else plural(noun)}"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def dimension_name(dimension: str) -> str:
    return " × ".join(map(column_name, dimension.split("*")))


def group_name(key: Slice) -> str:
    if key == OVERALL:
        return "Overall"
    return " × ".join(key.values)


def slice_name(key: Slice) -> str:
    return key.in_words()


def lower_first(text: str) -> str:
    """An abbreviation, such as ROC-AUC, keeps its capitals."""
    return text if text[:2].isalpha() and text[:2].isupper() else text[:1].lower() + text[1:]
