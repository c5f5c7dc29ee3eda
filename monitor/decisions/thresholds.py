"""The thresholds that meet a goal, each tried on rows that did not choose it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any, Literal

import numpy as np

from monitor.config.model import SCORE_CEILING, Model
from monitor.decisions.care import without_care
from monitor.decisions.cohort import Cohort
from monitor.decisions.holdout import Holdout, hold_out
from monitor.errors import InputError
from monitor.measure.slices import measure_slices
from monitor.results.periods import SliceResult
from monitor.results.slices import OVERALL, Slice
from monitor.stats import thresholds as rules
from monitor.stats.intervals import Estimate, spanning
from monitor.stats.metrics import METRICS, Metric, Needs, f_beta
from monitor.stats.sample import Bools, Floats, Sample
from monitor.stats.stays import stay_figures, unpacked

Name = Literal["current", "recall", "cautious", "capacity", "cost"]
Rule = Callable[[Sample], float | None]

_DAYS = {"day": 1, "week": 7, "month": 365.25 / 12}
_UNLIKE = 0.1  # in recall
_OF_STAYS = ("lead", "in_horizon", "fired", "days")
_WITH_THE_SNOOZE = (
    "recall_in_horizon",
    "lead_time_median",
    "flags_per_100_days",
    "flags_per_event_caught",
)
_NO_THRESHOLD = {
    "cautious": "There are too few events to be 95% sure of the recall at any threshold.",
    "capacity": "No threshold is within capacity: the highest score alone raises too many flags.",
    "cost": "At this cost ratio, flagging no one costs least.",
}


@dataclass(frozen=True)
class Goal:
    recall: float | None = None
    capacity: float | None = None  # flags a week
    cost_ratio: float | None = None  # false flags that one missed event is worth
    beta: float = 2

    def __post_init__(self) -> None:
        if self.recall is not None and not 0 < self.recall <= 1:
            raise InputError("The recall must be above 0 and at most 1, such as 0.7 for 70%.")
        for name in ("capacity", "cost_ratio", "beta"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1e9:
                raise InputError(f"The {name.replace('_', ' ')} must be above 0 and under 1e9.")
        if self.cost_ratio and (self.recall or self.capacity):
            raise InputError("A cost ratio settles the threshold. Give no recall or capacity too.")


@dataclass(frozen=True)
class Choice:
    threshold: float | None  # None for flags that were recorded without one
    slices: Mapping[Slice, SliceResult]


@dataclass(frozen=True)
class Thresholds:
    goal: Goal
    holdout: Holdout
    choices: Mapping[Name, Choice]
    proposed: Name | None  # None if no threshold meets the goal
    false_flag_odds: float | None  # what net benefit charges a false flag, at every threshold
    notes: tuple[str, ...]


def weekly_capacity(model: Model, key: Slice) -> float | None:
    """The configured capacity, which is in flags a window, in flags a week."""
    capacity = model.alerts.capacity_of(*key)
    return capacity and capacity * 7 / _DAYS[model.window]


def choose_thresholds(cohort: Cohort, goal: Goal) -> Thresholds:
    cohort.require_scores("set a threshold on")
    goal, holdout = _or_configured(goal, cohort), hold_out(cohort)
    cohorts = without_care(cohort, holdout.judging)
    flags: dict[Name, tuple[float | None, Bools]] = {}
    if (today := cohort.flags_today) is not None:
        flags["current"] = cohort.threshold, today[holdout.judging]
    found: dict[Name, float] = {}
    notes = []
    for name, rule in _rules(goal, cohort):
        if tried := _tried(rule, holdout, cohorts if name == "cautious" else cohorts[:1]):
            found[name], flags[name] = tried[0], (tried[0], tried[1] > 0)
        else:
            notes.append(_NO_THRESHOLD[name])

    proposed: Name | None = "recall" if goal.recall else "capacity" if goal.capacity else "cost"
    if goal.recall and goal.capacity and found["recall"] < found.get("capacity", inf):
        proposed = None
        notes.append(
            f"No threshold meets both goals: a recall of {goal.recall:g} takes more than the "
            f"capacity of {goal.capacity:,.0f} flags a week. Ease one, or improve the model."
        )
    elif found.get("cautious", inf) < found.get("capacity", -inf):
        notes.append("The cautious threshold is over capacity.")
    proposed = proposed if proposed in found else None

    judged = cohort.take(holdout.judging)
    weeks = cohort.weeks and cohort.weeks * len(judged) / len(cohort)
    break_even = _break_even(goal, cohort, found)
    each_way, choices = [each.take(holdout.judging) for each in cohorts], {}
    for name, (threshold, flagged) in flags.items():
        measured = (_measure(rows, flagged, goal.beta, weeks, break_even) for rows in each_way)
        slices = _spanning(*measured)
        if of_stays := _replayed(judged, name, threshold):
            slices = _with_the_snooze(slices, judged, flagged, of_stays)
        choices[name] = Choice(threshold, slices)
    if today is not None and holdout.later_from:
        notes += _unlike_the_whole(cohorts[0].sample, today, choices["current"])
    if proposed and holdout.later_from:
        shortfalls = list(_shortfalls(goal, choices[proposed].slices[OVERALL].metrics))
        notes, proposed = notes + shortfalls, None if shortfalls else proposed
    odds = break_even and break_even / (1 - break_even)
    return Thresholds(goal, holdout, choices, proposed, odds, tuple(notes))


def _tried(rule: Rule, holdout: Holdout, cohorts: Sequence[Cohort]) -> tuple[float, Floats] | None:
    """The lowest threshold that any of these cohorts calls for, and the judging rows' flags."""
    tried = [
        replace(holdout, sample=cohort.sample).try_out(rule, lambda t, rows: rows.score >= t)
        for cohort in cohorts
    ]
    return min(filter(None, tried), key=lambda one: one[0]) if all(tried) else None


def _or_configured(goal: Goal, cohort: Cohort) -> Goal:
    if (model := cohort.model) and not (goal.recall or goal.capacity or goal.cost_ratio):
        key, *more = cohort.only or (OVERALL,)
        capacity = None if more else weekly_capacity(model, key)
        goal = replace(goal, recall=model.alerts.recall_floor, capacity=capacity)
    if not (goal.recall or goal.capacity or goal.cost_ratio):
        raise InputError("Give a goal: --recall, --capacity or --cost-ratio.")
    return goal


def _rules(goal: Goal, cohort: Cohort) -> Iterator[tuple[Name, Rule]]:
    if goal.recall:
        yield "recall", partial(rules.for_recall, target=goal.recall)
        yield "cautious", partial(rules.cautious_for_recall, target=goal.recall)
    if goal.capacity:
        if not cohort.weeks:
            raise InputError(
                "A capacity is in flags a week. Name the column of prediction times with --time, "
                "or say how many weeks the rows cover with --weeks."
            )
        limit = goal.capacity * cohort.weeks / len(cohort)
        yield "capacity", partial(rules.within_flag_rate, limit=limit)
    if goal.cost_ratio:
        yield "cost", partial(rules.least_costly, cost_ratio=goal.cost_ratio)


def _break_even(goal: Goal, cohort: Cohort, found: Mapping[Name, float]) -> float | None:
    """The risk at which a flag is just worth it.

    One serves every threshold: were each weighed by its own odds, the lowest would always win.
    """
    if goal.cost_ratio:
        return 1 / (1 + goal.cost_ratio)
    if cohort.has_many_scores:  # a threshold on single scores is no risk of a stay
        return None
    ceiling = SCORE_CEILING.get(cohort.score_kind, 0)
    given = (t for t in (cohort.threshold, *found.values()) if t is not None and 0 < t < ceiling)
    return next((threshold / ceiling for threshold in given), None)


def _replayed(judged: Cohort, name: Name, threshold: float | None) -> dict[str, Any]:
    """Of stays with many scores: what that threshold would have fired, with the snooze applied."""
    if not (judged.has_many_scores and judged.model):
        return {}
    frame, packed = judged.frame, judged.frame["scores"].to_numpy()
    figures: Mapping[str, Any] = {key: frame[key].to_numpy() for key in _OF_STAYS}
    if threshold is not None and (name != "current" or (frame["threshold"] != threshold).any()):
        scores, stay = unpacked(packed)
        is_over = scores["score"] >= threshold
        figures = stay_figures(scores, stay, is_over, is_over, judged.model.stay_rules)
    return {"scores": packed, **{key: figures[key] for key in _OF_STAYS}}


def _measure(
    judged: Cohort, flagged: Bools, beta: float, weeks: float | None, break_even: float | None
) -> dict[Slice, SliceResult]:
    metrics = [METRICS[name] for name in ("recall", "precision", "f1")]
    formula = partial(f_beta, beta=beta)
    metrics.append(replace(METRICS["f1"], name="f_beta", formula=formula, beta=beta))
    metrics += [METRICS["net_benefit"]] if break_even else []
    metrics.append(METRICS["flag_rate"])
    if weeks:
        metrics.append(Metric("flags_per_week", "", "", lambda t: t.flags / weeks, Needs.NOTHING))
    sample = replace(
        judged.sample, flagged=flagged, threshold=np.full(len(judged), break_even or 0)
    )
    return {
        key: replace(r, metrics={**r.metrics, "flags_per_case": _inverse(r.metrics["precision"])})
        for key, r in measure_slices(sample, judged.partitions, metrics).items()
    }


def _spanning(
    middle: Mapping[Slice, SliceResult], *ends: Mapping[Slice, SliceResult]
) -> dict[Slice, SliceResult]:
    def figures(key: Slice) -> dict[str, Estimate]:
        own = middle[key].metrics.items()
        return {name: spanning(one, [end[key].metrics[name] for end in ends]) for name, one in own}

    return {key: replace(result, metrics=figures(key)) for key, result in middle.items()}


def _with_the_snooze(
    slices: Mapping[Slice, SliceResult], judged: Cohort, flagged: Bools, of_stays: Mapping[str, Any]
) -> dict[Slice, SliceResult]:
    """These are always as observed, since an event that care prevented has no time."""
    sample = replace(judged.sample, flagged=flagged, **of_stays)
    timed = measure_slices(sample, judged.partitions, [METRICS[name] for name in _WITH_THE_SNOOZE])
    return {
        key: replace(result, metrics={**result.metrics, **timed[key].metrics})
        for key, result in slices.items()
    }


def _inverse(precision: Estimate) -> Estimate:
    if not precision.value:
        return Estimate(None, reason=precision.reason or "no event was flagged")
    if not (precision.ci_low and precision.ci_high):
        return Estimate(1 / precision.value, reason="too few cases for an interval")
    bounds = 1 / precision.ci_high, 1 / precision.ci_low
    return Estimate(1 / precision.value, *bounds, precision.method)


def _unlike_the_whole(sample: Sample, today: Bools, later: Choice) -> Iterator[str]:
    """A page or a report quotes the recall of all the rows, and would seem to disagree."""
    recall = np.average(today, weights=sample.weights * (sample.outcome == 1))
    shown = later.slices[OVERALL].metrics["recall"].value
    if shown is not None and abs(shown - recall) >= _UNLIKE:
        yield (
            f"The current recall is {recall:.2f} in all the rows, but {shown:.2f} in the later "
            "ones, from which the figures come. Recall has changed, or the labels are too few to "
            "judge a threshold closely: try more dates."
        )


def _shortfalls(goal: Goal, later: Mapping[str, Estimate]) -> Iterator[str]:
    why = "None is proposed. Scores may be shifting, or the rows may be too few: try other dates."
    if goal.recall and (later["recall"].ci_high or inf) < goal.recall:
        yield f"On the later rows, the chosen threshold fell short of the recall. {why}"
    if goal.capacity and (later["flags_per_week"].ci_low or 0) > goal.capacity:
        yield f"On the later rows, the chosen threshold was over capacity. {why}"
