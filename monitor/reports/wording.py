"""Numbers, dates and names as a reader is shown them."""

import re
from datetime import date, timedelta

from monitor.results import words
from monitor.results.judgement import RULE_TITLES
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate
from monitor.stats.metrics import METRICS

DAY = timedelta(days=1)

# Shares of a population read best as percentages. Measures of the model match the config: 0.70.
PERCENTAGES = frozenset(
    ("flag_rate", "prevalence", "override_rate", "label_coverage", "late_label_share",
     "overridden_prevalence")
)  # fmt: skip
_SMALL = frozenset(("brier", "scaled_brier", "ece", "net_benefit", "mean_score"))

# The page says these as the alerts on it do.
month, long_day, plural = words.month, words.day, words.plural
where, listed = words.where, words.listing


def number(metric: str, value: float, finer: int = 0, signed: bool = False) -> str:
    """`finer` asks for that many more decimals than a headline has."""
    sign, unit = "+" if signed else "z", METRICS[metric].unit
    if unit == "count":
        text = f"{value:{sign},.0f}"
    elif unit == "days":
        text = f"{value:{sign}.1f} days"
    elif metric in PERCENTAGES:
        text = f"{value:{sign}.1%}"
    else:
        text = f"{value:{sign}.{finer + (3 if metric in _SMALL else 2)}f}"
    return text.replace("-", "−")


def interval(metric: str, estimate: Estimate, finer: int = 0, signed: bool = False) -> str:
    """Empty where there is none."""
    if estimate.ci_low is None or estimate.ci_high is None:
        return ""
    return " to ".join(
        number(metric, bound, finer, signed) for bound in (estimate.ci_low, estimate.ci_high)
    )


def figure(metric: str, estimate: Estimate, finer: int = 0, signed: bool = False) -> str:
    """The value and its interval, or why there is none."""
    if estimate.value is None:
        return estimate.reason or "undefined"
    bounds = interval(metric, estimate, finer, signed)
    return number(metric, estimate.value, finer, signed) + (f" ({bounds})" if bounds else "")


def bare(metric: str, estimate: Estimate) -> str:
    return "–" if estimate.value is None else number(metric, estimate.value, finer=1)


def weeks(count: float | None) -> str:
    if count is None:
        return "over 10 years"
    return counted(max(count, 1), "week") if count < 104 else counted(count / 52, "year")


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
    return dimension.replace("_", " ").replace("*", " × ")


def group_name(key: Slice) -> str:
    if key == OVERALL:
        return "Overall"
    return key.group.replace("*", " × ") if "*" in key.dimension else key.group


def slice_name(key: Slice) -> str:
    return "overall" if key == OVERALL else f"{dimension_name(key.dimension)} {group_name(key)}"


def rule_title(rule: str, topic: str = "") -> str:
    title = RULE_TITLES.get(rule) or sentence_case(rule.replace("_", " "))
    if rule in ("drift", "missing_values") and topic:
        return f"{title} in {words.feature_name(topic)}"
    return f"{title} ({topic})" if topic else title


def lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]
