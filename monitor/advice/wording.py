"""The report's "What to do", in plain paragraphs."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from monitor.advice.thresholds import weekly_capacity
from monitor.analysis.calendar import DAY
from monitor.config.model import Model
from monitor.results.advice import Advice, Remedy
from monitor.results.judgement import PAGING_RULES, Alert, StandingGap
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.tally import SCORE_FEATURE
from monitor.stats.intervals import Estimate

_MOST_SLICES = 3  # for each kind of fault; the alerts list the rest
_UPDATES = {
    "intercept": "Shifting every risk by the same odds (an intercept update)",
    "logistic": "A logistic update of the score",
    "isotonic": "An isotonic update of the score",
}

Problem = Alert | StandingGap


def what_to_do(model: Model, snapshot: Snapshot) -> list[str]:
    """Empty unless there is a recall or calibration alert, or a standing gap."""
    hidden = _withheld(snapshot)
    firing = [alert for alert in snapshot.firing if alert.slice not in hidden]
    gaps = [gap for gap in snapshot.outlook.standing_gaps if gap.slice not in hidden]
    pages = [alert for alert in firing if alert.rule in PAGING_RULES]
    problems: list[Problem] = [*(alert for alert in pages if alert.lead), *gaps]
    if not (pages or gaps):
        return []

    broken = _broken_inputs(firing, pages)
    paragraphs = [_mend_first(broken)] if broken else []
    if snapshot.trailing is None:
        return [*paragraphs, "No window has all of its outcomes yet, so no remedy can be tried."]
    writer = _Writer(model, snapshot, snapshot.trailing, bool(broken))
    recall = [problem for problem in problems or pages if problem.rule == "recall_low"]
    risk = [problem for problem in problems or pages if problem.rule != "recall_low"]
    paragraphs += map(writer.recall, _first_of_each_slice(recall))
    paragraphs += map(writer.calibration, _first_of_each_slice(risk))
    return [*paragraphs, *writer.challengers()]


def _withheld(snapshot: Snapshot) -> frozenset[Slice]:
    """Those that the headline figures hide. Failing those figures, any that a window hides."""
    periods = [snapshot.trailing] if snapshot.trailing else snapshot.windows
    return frozenset(key for period in periods for key in period.withheld)


def _first_of_each_slice(problems: Sequence[Problem]) -> list[Problem]:
    first: dict[Slice, Problem] = {}
    for problem in sorted(problems, key=lambda p: (isinstance(p, StandingGap), p.slice != OVERALL)):
        first.setdefault(problem.slice, problem)
    return list(first.values())[:_MOST_SLICES]


def _broken_inputs(firing: Sequence[Alert], pages: Sequence[Alert]) -> list[Alert]:
    """Warnings about an input, among rows that a page is about. Two sites share no rows."""
    return [
        alert
        for alert in firing
        if alert.rule in ("drift", "missing_values")
        and alert.topic not in ("", SCORE_FEATURE)
        and any(
            page.slice == alert.slice or page.slice.dimension != alert.slice.dimension
            for page in pages
        )
    ]


def _mend_first(broken: Sequence[Alert]) -> str:
    telling: dict[str, Alert] = {}
    for alert in sorted(broken, key=lambda a: (a.rule == "drift", not a.lead, a.slice == OVERALL)):
        telling.setdefault(alert.topic, alert)
    faults = [
        f'"{a.topic}" {"has shifted" if a.rule == "drift" else "has gone missing"}{_in(a.slice)}'
        for a in list(telling.values())[:_MOST_SLICES]
    ]
    return (
        f"Mend the input first: {'; '.join(faults)}. Find out whether the feed changed or the "
        "patients did. A threshold or a recalibration that is fitted to a broken input hides the "
        "fault, and is wrong again once the input is mended."
    )


@dataclass(frozen=True)
class _Writer:
    model: Model
    snapshot: Snapshot
    pool: Period
    input_is_broken: bool

    @property
    def advice(self) -> Advice:
        return self.pool.advice or Advice()

    def recall(self, problem: Problem) -> str:
        key, target = problem.slice, self._target(problem.slice)
        now = self._figure(key, "recall")
        aim = f" --recall {target:g}" if target else ""
        command = self._command(f"threshold{aim}", key)
        if now is None or target is None:
            return f"Recall{_in(key)} is low, but {self._too_few} Give {command} more dates."
        state = f"Recall{_in(key)} was {now:.2f} {self._dates}, against a target of {target:.2f}."
        if isinstance(problem, StandingGap):
            state += " It was already short in the reference period."
        remedy = next(
            (r for r in self.advice.remedies if (r.slice, r.target) == (key, target)), None
        )
        if remedy:
            return f"{state} {self._remedy(remedy, problem)} For the details, run {command}."
        if now >= target:
            return f"{state} {self._not_shown(problem)}"
        if self.pool.threshold != (today := self.model.threshold_on(self.snapshot.as_of.date())):
            state += f" The threshold has since been changed to {today}."
        return f"{state} To try thresholds, run {command}."

    def _target(self, key: Slice) -> float | None:
        """The floor, else the reference's recall, down to a step that remedies were tried at."""
        if self.model.alerts.recall_floor is not None:
            return self.model.alerts.recall_floor
        reference = self.snapshot.reference
        before = reference and _value(reference, key, "recall")
        return min(max(int(before * 20 + 1e-9), 1), 19) / 20 if before else None

    def _remedy(self, remedy: Remedy, problem: Problem) -> str:
        extra = round(remedy.flags_a_week) - round(remedy.flags_a_week_now)
        if extra <= 0:
            return "The shortfall is too slight or too recent for a lower threshold to be chosen."
        stopgap = self.input_is_broken and isinstance(problem, Alert)
        tried = (
            f"Chosen on earlier dates and tried from {remedy.tried_from}"
            if remedy.tried_from
            else "Cross-fitted"
        )
        low, high = remedy.recall.ci_low, remedy.recall.ci_high
        holds = high is None or high >= remedy.target
        verb = "restore" if isinstance(problem, Alert) else "raise"
        return (
            f"{'As a stopgap, a' if stopgap else 'A'} threshold of {remedy.threshold:.15g}"
            f"{'' if remedy.slice == OVERALL else ' for that group alone'} would "
            f"{f'{verb} recall to' if holds else 'move recall towards'} {remedy.target:.2f}, "
            f"at about {extra:,} more {'flag' if extra == 1 else 'flags'} a week "
            f"({remedy.flags_a_week:,.0f} in place of {remedy.flags_a_week_now:,.0f}). "
            f"{tried}, it gave {remedy.recall.value:.2f}"
            f"{'' if low is None else f' (95% interval {low:.2f} to {high:.2f})'}."
            f"{self._over_capacity(remedy)}"
        )

    def _over_capacity(self, remedy: Remedy) -> str:
        capacity = weekly_capacity(self.model, remedy.slice)
        if capacity is None or remedy.flags_a_week <= capacity:
            return ""
        return (
            f" That is over the capacity of {capacity:,.0f} flags a week, "
            "so no threshold meets both."
        )

    def calibration(self, problem: Problem) -> str:
        key, command = problem.slice, self._command("recalibrate", problem.slice)
        ratio, slope = (self._figure(key, m) for m in ("observed_expected", "calibration_slope"))
        if ratio is None or slope is None:
            return f"Risks{_in(key)} are off, but {self._too_few} Give {command} more dates."
        state = (
            f"The {self.model.outcome} rate{_in(key)} was {ratio:.2f} times what the model "
            f"predicted {self._dates}, and the calibration slope was {slope:.2f}; both should be 1."
        )
        if self.model.predictions.intervention and problem.rule == "risk_overestimated":
            state += " Care that works also lowers the rate, so rule that out first."
        when = "If that lasts once the input is mended, run" if self.input_is_broken else "Run"
        update = self.advice.recalibration
        if key != OVERALL or update is None:
            return f"{state} {when} {command} to try an update on those rows."
        if update.method == "none":
            return (
                f"{state} No recalibration did clearly better than none on these dates. "
                f"{when} {command} with more dates, or when more outcomes are in."
            )
        changes = [
            f"{name} from {before:.2f} to {after:.2f}"
            for name, (before, after) in (
                ("the ratio", update.observed_expected),
                ("the slope", update.calibration_slope),
            )
            if before is not None and after is not None and round(before, 2) != round(after, 2)
        ]
        effect = f"took {' and '.join(changes)}" if changes else "made risks more accurate"
        same = f", and a threshold of {update.threshold:.15g} on the new score keeps today's flags"
        return (
            f"{state} {_UPDATES[update.method]} {effect} on rows that it was not fitted to"
            f"{'' if update.threshold is None else same}. {when} {command} for the formula."
        )

    def challengers(self) -> Iterator[str]:
        overall = {
            (c.challenger, c.metric, c.at): c for c in self.advice.comparisons if c.slice == OVERALL
        }
        for name in (challenger.title for challenger in self.model.challengers):
            found = overall.get((name, "recall", "equal_volume"))
            if found is None or found.verdict is None:
                continue
            outlook = {
                "better": "is worth a trial",
                "worse": "is no way out",
                "not distinguishable": "is not clearly better",
            }[found.verdict]
            yield (
                f'The challenger "{name}" {outlook}: with the same number of flags, its recall '
                f"was {found.challenger_value:.2f} against {found.champion_value:.2f} "
                f"({_change(found.difference)}). For every metric and slice, run "
                f"{self._command('compare', OVERALL)}."
            )

    def _not_shown(self, problem: Problem) -> str:
        if isinstance(problem, Alert) and problem.early:
            return (
                "The alert rests on newer dates whose outcomes are still due, "
                "so no threshold can be tried on them yet."
            )
        return "That meets the target, so leave the threshold as it is for now."

    def _figure(self, key: Slice, metric: str) -> float | None:
        return _value(self.pool, key, metric)

    @property
    def _dates(self) -> str:
        return f"from {self.pool.start} to {self.pool.end - DAY}"

    @property
    def _too_few(self) -> str:
        return f"the {self.model.unit} count {self._dates} is too small to try a remedy on."

    def _command(self, words: str, key: Slice) -> str:
        part = "" if key == OVERALL else f" --slice {shlex.quote('='.join(key))}"
        return f"`riskwatch {words} --model {shlex.quote(self.model.name)}{part}`"


def _value(period: Period, key: Slice, metric: str) -> float | None:
    result = period.slices.get(key)
    if result is None or result.support == "insufficient" or metric not in result.metrics:
        return None
    return result.metrics[metric].value


def _change(difference: Estimate) -> str:
    low, high = difference.ci_low, difference.ci_high
    return f"{difference.value:+.3f}, 95% interval {low:+.3f} to {high:+.3f}"


def _in(key: Slice) -> str:
    return "" if key == OVERALL else f" for {key.in_words()}"
