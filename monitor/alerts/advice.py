"""Which steps a reader is advised to take. `text/advice.py` puts them into words."""

from collections.abc import Iterator, Sequence
from datetime import date

from monitor.alerts.findings import Findings
from monitor.alerts.incidents.changes import policy_moved
from monitor.alerts.rules import (
    PAGING_RULES,
    RULES,
    WARNING_RULES,
    grew_from,
    is_failure,
    judged_form,
)
from monitor.results.advice import Advice
from monitor.results.alerts import Alert, Incident
from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Harm
from monitor.results.periods import Period
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus, StandingGap
from monitor.results.too_few import has_too_few
from monitor.results.verdicts import Plan, Remedy, Step

_MOST_STEPS = 3  # of each kind. The list of alerts has the rest
_RECALL_STEPS = 20  # remedies are tried at recalls of 0.05, 0.10 and so on

Problem = Alert | StandingGap


def steps_for(
    findings: Findings, status: MonitorStatus, key: Slice, firing: Sequence[Incident], fails: bool
) -> tuple[Step, ...]:
    """Remedies are for the model's team. A site's own reader is told what to do meanwhile."""
    first = _for_the_team(findings, status) if key == OVERALL else [Step("take care")] * fails
    leads = (incident.lead for incident in firing[:_MOST_STEPS])
    to_look_into = (a for a in leads if (grew_from(a) or RULES[a.rule]).severity == "warning")
    return (*first, *(Step("look into", (alert.key,)) for alert in to_look_into))


def _for_the_team(findings: Findings, status: MonitorStatus) -> Iterator[Step]:
    """No remedy is worked out from labels that are in doubt, or from rows older than a change."""
    pool, doubts = findings.headline, [doubt for doubt in status.doubts if doubt.of_labels]
    if doubts:
        yield Step("check labels")

    def is_sound(key: Slice) -> bool:
        is_suspect = pool is not None and status.lacks_outcomes(key, pool)
        return not (is_suspect or any(doubt.slice.contains(key) for doubt in doubts))

    # An incident's alerts in other slices only echo those at its places.
    pages = [
        next(alert for alert in incident.alerts if alert.slice == key)
        for incident in findings.incidents
        if is_failure(incident.lead)
        for key in filter(is_sound, incident.places)
    ]
    gaps = [gap for gap in status.standing_gaps if is_sound(gap.slice) and not gap.accepted]
    if not (pages or gaps):
        return
    if broken := _broken_inputs(findings, pages):
        yield Step("mend inputs", tuple(alert.key for alert in broken))
    yield from (
        Step("undo change", (page.key,)) for page in pages if _follows_an_act(findings, page)
    )
    if pool is None:
        yield Step("no outcomes yet")
        return

    def last_change(key: Slice) -> date | None:
        """Rows from before a change say nothing of what is still wrong after it."""
        days = (day for change in status.changes for day in change.days_in(key))
        return max((day for day in days if day > pool.start), default=None)

    every: list[Problem] = [*pages, *gaps]
    problems = [problem for problem in every if not last_change(problem.slice)]
    if changed := max(filter(None, (last_change(p.slice) for p in every)), default=None):
        yield Step("older rows", day=changed)
    for kind in dict.fromkeys(rule.remedy for rule in PAGING_RULES.values()):
        for problem in _foremost([p for p in problems if PAGING_RULES[p.rule].remedy == kind]):
            yield Step("remedy", remedy=_remedy(findings, pool, problem, broken))
    if is_sound(OVERALL) and not last_change(OVERALL):
        yield Step("challengers")


def _broken_inputs(findings: Findings, pages: Sequence[Alert]) -> list[Alert]:
    """One warning for each input that has gone wrong in rows that are paging."""
    rules = list(RULES)
    first: dict[str, Alert] = {}
    warnings = (a for a in findings.alerts if a.rule in WARNING_RULES and not a.silenced)
    for alert in sorted(warnings, key=lambda a: (rules.index(a.rule), a.slice == OVERALL)):
        if WARNING_RULES[alert.rule].broken_input and alert.topic != SCORE_FEATURE:
            is_paging = any(
                not alert.slice.excludes(p.slice) or alert.covers(p.slice) for p in pages
            )
            first |= {alert.topic: alert} if is_paging and alert.topic not in first else {}
    return list(first.values())


def _follows_an_act(findings: Findings, page: Alert) -> bool:
    """Whether it began with a new version or a new policy, which its owner may simply undo."""
    model, figures = findings.model, page.figures
    if not (model and figures):
        return False
    is_policy = any(policy_moved(model, day, page.slice) for day, _ in figures.changes)
    return bool(figures.switches) or (is_policy and RULES[page.rule].moves_with_policy)


def _foremost(problems: Sequence[Problem]) -> list[Problem]:
    first: dict[Slice, Problem] = {}
    for problem in sorted(problems, key=lambda p: (isinstance(p, StandingGap), p.slice != OVERALL)):
        first.setdefault(problem.slice, problem)
    return list(first.values())[:_MOST_STEPS]


def _remedy(findings: Findings, pool: Period, problem: Problem, broken: Sequence[Alert]) -> Remedy:
    key, target = problem.slice, None
    if PAGING_RULES[problem.rule].remedy == "threshold":
        target = _recall_to_restore(findings, problem)
        plan = _threshold_plan(pool, problem, target)
    elif PAGING_RULES[problem.rule].remedy == "recalibration":
        plan = _recalibration_plan(pool, key)
    else:
        plan = "try"
    is_broken = any(not alert.slice.excludes(key) or alert.covers(key) for alert in broken)
    return Remedy(problem.rule, key, plan, target, isinstance(problem, StandingGap), is_broken)


def _recall_to_restore(findings: Findings, problem: Problem) -> float | None:
    """The floor, or else the reference's recall, down to a step that remedies were tried at."""
    if (floor := findings.settings.recall_floor) is not None:
        return floor
    before = _value(findings.reference, problem.slice, "recall")
    if isinstance(problem, Alert) and isinstance(harm := problem.figures, Harm):
        before = before if harm.standard == "reference" else harm.reference
    steps = min(max(int((before or 0) * _RECALL_STEPS + 1e-9), 1), _RECALL_STEPS - 1)
    return steps / _RECALL_STEPS if before else None


def _threshold_plan(pool: Period, problem: Problem, target: float | None) -> Plan:
    key = problem.slice
    if (now := _value(pool, key, "recall")) is None or target is None:
        return "too few"
    for tried in (pool.advice or Advice()).remedies:
        if (tried.slice, tried.target) == (key, target):
            flags_more = round(tried.flags_a_week) > round(tried.flags_a_week_now)
            return "proposal" if flags_more else "no gain"
    if now < target:
        return "try"
    return "wait" if isinstance(problem, Alert) and problem.early else "leave"


def _recalibration_plan(pool: Period, key: Slice) -> Plan:
    if None in (_value(pool, key, "observed_expected"), _value(pool, key, "calibration_slope")):
        return "too few"
    update = pool.advice and pool.advice.recalibration
    if key != OVERALL or not update:
        return "try"
    return "no gain" if update.method == "none" else "proposal"


def _value(period: Period | None, key: Slice, metric: str) -> float | None:
    result = period and period.slices.get(key)
    if not result or has_too_few(result) or metric not in result.metrics:
        return None
    return result.metrics[judged_form(metric, result)].value
