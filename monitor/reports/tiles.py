"""The headline figures, each with what it must be read against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from monitor.alerts.rules import PAGING_RULES
from monitor.reports.scope import Scope
from monitor.reports.trends import RECENT, Trend, trend
from monitor.results.alerts import Alert
from monitor.results.periods import Period
from monitor.results.requirements import Requirement
from monitor.results.status import StandingGap
from monitor.stats.metrics import METRICS
from monitor.text import words
from monitor.text.weighting import events_in_words

NO_VALUE = "–"


@dataclass(frozen=True)
class Tile:
    """Every text is plain, and ready to show."""

    metric: str
    title: str
    value: str  # NO_VALUE where there is none
    interval: str  # or why there is no value
    context: str
    trend: Trend
    concern: str = ""  # a few words, where the figure is clearly off its target


def tiles_of(scope: Scope) -> list[Tile]:
    calibration = [] if scope.score_kind == "rank" else [_calibration(scope)]
    of_outcomes = [_recall(scope), _precision(scope), *calibration]
    of_outcomes += [_ranking(scope)] if scope.has_score else []
    if scope.has_many_scores:
        of_outcomes[1:] = [
            _warning_time(scope),
            _burden(scope),
            *(calibration or [_ranking(scope)]),
        ]
    if scope.has_suspect_labels():
        of_outcomes = [replace(tile, concern="In doubt") for tile in of_outcomes]
    return [*of_outcomes, _volume(scope)]


def _tile(scope: Scope, metric: str, title: str, period: Period | None) -> Tile:
    estimate, recent = scope.estimate(period, metric), trend(scope, metric, RECENT)
    if estimate.value is None:
        return Tile(metric, title, NO_VALUE, estimate.reason or "", "", recent)
    floors = (floor for name, floor in scope.floors.items() if scope.form(name) == metric)
    finer = words.finer_to_clear(metric, estimate, *(f for f in floors if f > estimate.value))
    bounds = words.interval(metric, estimate, finer) or estimate.reason or ""
    return Tile(metric, title, words.number(metric, estimate.value, finer), bounds, "", recent)


def _recall(scope: Scope) -> Tile:
    caught, events = scope.value("true_positives"), scope.events(scope.headline)
    context = f"The share of {scope.outcomes} that were flagged."
    if scope.result and scope.is_weighted:
        if among := events_in_words(scope.result, scope.outcome):
            context = f"The share of {among} that were flagged {scope.threshold_words()}."
    elif caught is not None and events:
        of = words.counted(events, scope.outcome)
        context = f"{caught:,.0f} of {of} flagged {scope.threshold_words()}."
    form = scope.form("recall")
    tile = _tile(scope, form, METRICS[form].title, scope.headline)
    if scope.has_care and (observed := scope.value("recall")) is not None:
        context += f" That is {observed:.2f}, but care prevents flagged {scope.outcomes}."
    return _against_its_floor(scope, "recall", replace(tile, context=context))


def _against_its_floor(scope: Scope, metric: str, tile: Tile) -> Tile:
    """Unless the tile shows the observed figure, and the floor is for one that allows for care."""
    if metric not in scope.floors or tile.metric != scope.form(metric):
        return tile
    tile = replace(tile, context=f"{tile.context} The floor is {scope.floors[metric]:.2f}.")
    miss = next((miss for miss in scope.misses(metric) if miss.slice == scope.key), None)
    if miss is None:
        return tile
    if longer := scope.over_a_longer_time(miss):  # a badge would speak of the tile's own figure
        return replace(
            tile, context=f"{tile.context} A longer period is clearly under it: {longer}."
        )
    return replace(tile, concern=PAGING_RULES[miss.rule].words.badge)


def _precision(scope: Scope) -> Tile:
    right = scope.value("true_positives")
    context = f"The share of flags that ended in {scope.an_outcome}."
    if scope.labelled_flags and not scope.is_weighted:
        flags = words.counted(scope.labelled_flags, "flag")
        context = f"{right:,.0f} of {flags} {scope.threshold_words()} ended in {scope.an_outcome}."
    if (prevalence := scope.value("prevalence")) is not None:
        context += f" Chance gives {words.number('precision', prevalence)}."
    if scope.has_care:
        untreated = scope.value("untreated_prevalence")
        among = "" if untreated is None else f": among untreated flags it is {untreated:.2f}"
        context += f" Care lowers it{among}."
    tile = replace(_tile(scope, "precision", "Precision", scope.headline), context=context)
    return _against_its_floor(scope, "precision", tile)


def _warning_time(scope: Scope) -> Tile:
    tile = _tile(scope, "lead_time_median", "Warning, in hours", scope.headline)
    context = f"The median, from the first alarm to the {scope.outcome}."
    if (in_horizon := scope.value("recall_in_horizon")) is not None:
        context += f" {in_horizon:.0%} of {scope.outcomes} scored high within the horizon."
    value, interval = (text.replace(" hours", "") for text in (tile.value, tile.interval))
    return replace(tile, value=value, interval=interval, context=context)


def _burden(scope: Scope) -> Tile:
    context = "With the snooze applied."
    if (rate := scope.value("flags_per_100_days")) is not None:
        context = f"With the snooze applied, there are {rate:.0f} in 100 days of care."
    if (precision := scope.value("precision")) is not None:
        context += f" {precision:.0%} of flagged {scope.units} had {scope.an_outcome}."
    tile = _tile(scope, "flags_per_event_caught", "Alarms per case caught", scope.headline)
    return replace(tile, context=context)


def _calibration(scope: Scope) -> Tile:
    ratio, events = scope.judged("observed_expected").value, scope.events(scope.headline)
    context = f"{words.sentence_case(scope.outcomes)} seen over those predicted; 1 is ideal."
    if scope.has_many_scores:
        context = f"Of single scores: {scope.outcomes} within the horizon, over those predicted."
    elif ratio and events and not (scope.has_care or scope.is_weighted):
        seen = words.counted(events, scope.outcome)
        context = f"{seen} seen over {events / ratio:,.0f} predicted; 1 is ideal."
    if (slope := scope.judged("calibration_slope").value) is not None:
        context += f" The slope is {words.number('calibration_slope', slope)}."
    if scope.has_care and (of_all := scope.value("observed_expected")) is not None:
        context += f" With treated {scope.units} too, the ratio is {of_all:.2f}."
    status, inherited = scope.snapshot.status, (key[0] for key in scope.verdict.inherited)
    known: Sequence[Alert | StandingGap | Requirement]
    known = (*scope.snapshot.firing, *(g for g in status.standing_gaps if g.lasts), *status.misses)
    names = (*(one.rule for one in known if one.slice == scope.key), *inherited)
    rules = (PAGING_RULES[name] for name in names if name in PAGING_RULES)
    concerns = (rule.words.badge for rule in rules if rule.use == "risk estimates")
    title = "Calibration, untreated" if scope.has_care else "Calibration"
    tile = _tile(scope, scope.form("observed_expected"), title, scope.headline)
    return replace(tile, context=context, concern=next(filter(None, concerns), ""))


def _ranking(scope: Scope) -> Tile:
    context = f"How well scores rank {scope.units} by risk. Guessing gives 0.50"
    before = scope.estimate(scope.snapshot.reference, "roc_auc").value
    context += "." if before is None else f"; the reference period gave {before:.2f}."
    context += " Care lowers it." * scope.has_care
    tile = replace(_tile(scope, "roc_auc", "ROC-AUC", scope.headline), context=context)
    return _against_its_floor(scope, "roc_auc", tile)


def _volume(scope: Scope) -> Tile:
    period = scope.newest
    title = (
        f"{words.sentence_case(scope.units)} flagged" if scope.has_many_scores else "Alert volume"
    )
    tile = _tile(scope, "flag_rate", title, period)
    flags, rows = (scope.estimate(period, name).value for name in ("flagged", "predictions"))
    if period is None or flags is None or rows is None:
        return replace(tile, context=f"The share of {scope.units} that were flagged.")
    context = f"{flags:,.0f} of {words.counted(rows, scope.unit)} flagged"
    context += f" {scope.threshold_words(period)}"
    if period.kind != "table":
        so_far = " so far" if period.status == "open" else ""
        context += f", {words.dates(period.start, period.end)}{so_far}"
    context += "."
    if scope.capacity is None:
        return replace(tile, context=context)
    return replace(
        tile,
        context=f"{context} Capacity is {scope.capacity:,}.",
        concern="Over capacity" if flags > scope.capacity else "",
    )
