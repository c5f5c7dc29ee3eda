"""Which steps a reader is advised to take. `text/advice.py` puts them into words."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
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
from monitor.alerts.rules.declaration import FeedRule
from monitor.results.advice import Advice
from monitor.results.alerts import Alert, AlertKey, Incident
from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Harm
from monitor.results.interim import is_interim
from monitor.results.periods import Period
from monitor.results.requirements import Requirement
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus, StandingGap
from monitor.results.too_few import has_too_few
from monitor.results.verdicts import Plan, Remedy, Step, StepKind

_HIGHEST_TARGET = 0.99  # with no floor, remedies are tried at each hundredth of recall up to this
_LAST = ("remedy", "challengers", "follows", "lagging")

Problem = Alert | StandingGap | Requirement


def steps_for(
    findings: Findings,
    status: MonitorStatus,
    key: Slice,
    firing: Sequence[Incident],
    exceptions: Collection[Slice],
) -> tuple[Step, ...]:
    """First the step for clinicians, and then the team's. Every problem is answered by some step.

    A slice's steps are those of the whole model that are about that slice alone. `exceptions` are
    the groups that the verdict does not vouch for.
    """
    pages = [page for page in _placed_pages(findings) if key in (OVERALL, page.slice)]
    wider = [i.lead for i in firing if is_failure(i.lead) and not set(i.alerts) & set(pages)]
    wider += [page for page in findings.inherited_by(key) if not page.silenced]
    gaps = [gap for gap in status.standing_gaps if key in (OVERALL, gap.slice) and gap.lasts]
    misses, echoes = _misses(findings, status, key)
    warned = [i.lead for i in firing if i.lead.rule not in PAGING_RULES]
    suspect = [i.lead for i in firing if i.lead.is_suspect]
    lagging = _lagging(status, exceptions, [*pages, *gaps, *misses, *echoes])

    named = [miss for miss in echoes if miss.slice in exceptions]
    cautions = (
        *_keys([*pages, *_beside(findings, pages), *wider, *suspect, *gaps, *misses, *named]),
        *lagging,
        *_keys(warned),
    )
    problems: list[Problem] = [*pages, *(gap for gap in gaps if not gap.accepted), *misses]
    unsound = [problem for problem in problems if not _is_sound(findings, status, problem.slice)]
    steps = [
        *_if_any("take care", cautions),
        *_label_steps(status, key, suspect, unsound, warned),
        *_remedies(findings, status, key, [p for p in problems if p not in unsound]),
        *_if_any("ask the team", _keys(wider)),
        *_to_look_into(status, key, warned),
        *_if_any("follows", _keys(echoes)),
        *_if_any("lagging", lagging),
    ]
    # What is firing comes before what has long been so.
    alerts = {alert.key for incident in firing for alert in incident.alerts}
    return tuple(sorted(steps, key=lambda s: s.kind in _LAST and alerts.isdisjoint(s.answers)))


def _if_any(kind: StepKind, answers: tuple[AlertKey, ...]) -> list[Step]:
    return [Step(kind, answers=answers)] if answers else []


def _doubts_labels(status: MonitorStatus, key: Slice, warning: Alert | None = None) -> bool:
    """Give a `warning` to ask whether its rule is what puts them in doubt."""
    rules = {doubt.rule for doubt in status.doubts if doubt.of_labels and doubt.applies_to(key)}
    return (grew_from(warning) or RULES[warning.rule]).name in rules if warning else bool(rules)


def _label_steps(
    status: MonitorStatus,
    key: Slice,
    suspect: Sequence[Alert],
    unsound: Sequence[Problem],
    warned: Sequence[Alert],
) -> list[Step]:
    if not (suspect or _doubts_labels(status, key)):  # the feed is mended, and the figures not yet
        return _if_any("labels in doubt", _keys(unsound))
    of_labels = [warning for warning in warned if _doubts_labels(status, key, warning)]
    return [Step("check labels", answers=_keys([*suspect, *unsound, *of_labels]))]


def _to_look_into(status: MonitorStatus, key: Slice, warned: Sequence[Alert]) -> Iterator[Step]:
    for alert in warned:
        rule = grew_from(alert) or RULES[alert.rule]
        # Where risk may really have fallen, checking the labels is all that there is to do.
        may_be_real = isinstance(rule, FeedRule) and rule.may_be_real
        if rule.severity == "warning" and not (may_be_real and _doubts_labels(status, key, alert)):
            yield Step("look into", (alert.key,), answers=(alert.key,))


def _lagging(
    status: MonitorStatus, exceptions: Collection[Slice], problems: Sequence[Problem]
) -> tuple[AlertKey, ...]:
    """The groups that are excepted only because their recall is lower than everyone else's."""
    rule = next(rule.name for rule in PAGING_RULES.values() if rule.remedy == "threshold")
    known = {problem.slice for problem in problems if problem.rule == rule}
    return tuple(
        (rule, key, "") for key in status.lagging if key in exceptions and key not in known
    )


def _keys(problems: Iterable[Problem]) -> tuple[AlertKey, ...]:
    keys = (p.key if isinstance(p, Alert) else (p.rule, p.slice, "") for p in problems)
    return tuple(dict.fromkeys(keys))


def _placed_pages(findings: Findings) -> list[Alert]:
    """The first page at each place of each fault. The others only echo those."""
    return [
        page
        for incident in findings.incidents
        if is_failure(incident.lead)
        for key in incident.places
        for page in [a for a in incident.alerts if a.slice == key and is_failure(a)][:1]
    ]


def _beside(findings: Findings, pages: Sequence[Alert]) -> list[Alert]:
    """Every page of the same faults in the same places. Each may spoil another use of a score."""
    places = {(page.incident, page.slice) for page in pages}
    return [a for a in findings.alerts if (a.incident, a.slice) in places and is_failure(a)]


def _misses(
    findings: Findings, status: MonitorStatus, key: Slice
) -> tuple[list[Requirement], list[Requirement]]:
    """The missed targets with no page or gap: those that need a remedy, and those that follow.

    One follows if it is the whole's miss again, the echo of a page, or a broken input's doing.
    """
    pages, placed = [a for a in findings.alerts if a.rule in PAGING_RULES], _placed_pages(findings)
    known = {
        (PAGING_RULES[rule].metric, at) for rule, at, _ in _keys([*pages, *status.standing_gaps])
    }
    paged = {page.rule for page in pages}
    spoilt = {one.slice for one in _broken_inputs(findings, placed)} & {p.slice for p in placed}
    own: list[Requirement] = []
    echoes: list[Requirement] = []
    for miss in status.misses:
        if key in (OVERALL, miss.slice) and (miss.metric, miss.slice) not in known:
            is_its_own = miss.slice == key and (key != OVERALL or miss.rule not in paged)
            is_its_own |= miss.is_worse_than_whole or not (
                pages or _is_missed_overall(status, miss)
            )
            (own if is_its_own and miss.slice not in spoilt else echoes).append(miss)
    return own, echoes


def _is_missed_overall(status: MonitorStatus, miss: Requirement) -> bool:
    return any((one.metric, one.slice) == (miss.metric, OVERALL) for one in status.misses)


def _is_sound(findings: Findings, status: MonitorStatus, key: Slice) -> bool:
    pool = findings.headline
    is_suspect = pool is not None and status.lacks_outcomes(key, pool)
    return not (is_suspect or any(d.of_labels and d.slice.contains(key) for d in status.doubts))


def _remedies(
    findings: Findings, status: MonitorStatus, key: Slice, problems: Sequence[Problem]
) -> Iterator[Step]:
    """No remedy is worked out from rows that are older than a change."""
    if not problems:
        return
    pool, pages = findings.headline, [p for p in problems if isinstance(p, Alert)]
    if broken := _broken_inputs(findings, pages):
        spoilt = _keys(p for p in pages if _is_broken(broken, p))
        yield Step("mend inputs", _keys(broken), answers=spoilt)
    for page in pages:
        if _follows_an_act(findings, page):
            yield Step("undo change", (page.key,), answers=(page.key,))
    if interim := list(filter(is_interim, pages)):
        yield Step("interim", answers=_keys(interim))
        if not (problems := [problem for problem in problems if problem not in interim]):
            return
    if pool is None:
        yield Step("no outcomes yet", answers=_keys(problems))
        return

    def last_change(key: Slice) -> date | None:
        """Rows from before a change say nothing of what is still wrong after it."""
        days = (day for change in status.changes for day in change.days_in(key))
        return max((day for day in days if day > pool.start), default=None)

    waiting: dict[date, list[Problem]] = defaultdict(list)
    alike: dict[tuple[str, Slice, str], list[Problem]] = defaultdict(list)
    for problem in problems:
        if changed := last_change(problem.slice):
            waiting[changed].append(problem)
        else:  # One threshold or one recalibration serves every rule that it is the remedy for.
            alike[_remedy_key(problem)].append(problem)
    for day, held in waiting.items():
        yield Step("older rows", day=day, answers=_keys(held))
    for served in sorted(alike.values(), key=lambda each: _urgency(each[0])):
        remedy = _remedy(status, pool, served[0], broken)
        yield Step("remedy", remedy=remedy, answers=_keys(served))
    if key == OVERALL and _is_sound(findings, status, key) and not last_change(key):
        yield Step("challengers")


def _remedy_key(problem: Problem) -> tuple[str, Slice, str]:
    remedy = PAGING_RULES[problem.rule].remedy
    return (remedy, problem.slice, "") if remedy else _keys([problem])[0]


def _urgency(problem: Problem) -> tuple[bool, bool]:
    """Pages keep their order. Of the rest, the whole model's come first."""
    is_page = isinstance(problem, Alert)
    return not is_page, not is_page and problem.slice != OVERALL


def _is_broken(broken: Sequence[Alert], problem: Problem) -> bool:
    key = problem.slice
    # A pocket reaches every site, so only an input that broke with it bears on it.
    if key.is_pocket:
        return isinstance(problem, Alert) and any(a.incident == problem.incident for a in broken)
    return any(not alert.slice.excludes(key) or alert.covers(key) for alert in broken)


def _broken_inputs(findings: Findings, pages: Sequence[Alert]) -> list[Alert]:
    """One warning for each input that has gone wrong in rows that are paging."""
    rules = list(RULES)
    first: dict[str, Alert] = {}
    warnings = (a for a in findings.alerts if a.rule in WARNING_RULES and not a.silenced)
    for alert in sorted(warnings, key=lambda a: (rules.index(a.rule), a.slice == OVERALL)):
        if WARNING_RULES[alert.rule].broken_input and alert.topic != SCORE_FEATURE:
            is_paging = any(_is_broken([alert], page) for page in pages)
            first |= {alert.topic: alert} if is_paging and alert.topic not in first else {}
    return list(first.values())


def _follows_an_act(findings: Findings, page: Alert) -> bool:
    """Whether it began with a new version or a new policy, which its owner may simply undo."""
    model, figures = findings.model, page.figures
    if not (model and figures):
        return False
    is_policy = any(policy_moved(model, day, page.slice) for day, _ in figures.changes)
    return bool(figures.switches) or (is_policy and RULES[page.rule].moves_with_policy)


def _remedy(
    status: MonitorStatus,
    pool: Period,
    problem: Problem,
    broken: Sequence[Alert],
) -> Remedy:
    key, target = problem.slice, None
    if PAGING_RULES[problem.rule].remedy == "threshold":
        target = recall_to_restore(status, key, problem if isinstance(problem, Alert) else None)
        plan = _threshold_plan(pool, problem, target)
        # A small group's own target is private.
        target = target if plan in ("proposal", "failed") else None
    elif PAGING_RULES[problem.rule].remedy == "recalibration":
        plan = _recalibration_plan(pool, key)
    else:
        plan = "try"
    is_standing = isinstance(problem, StandingGap)
    return Remedy(problem.rule, key, plan, target, is_standing, _is_broken(broken, problem))


def recall_to_restore(status: MonitorStatus, key: Slice, page: Alert | None) -> float | None:
    """The requirement's target, as its table gives it. A page may be against a stricter past."""
    required = next((one for one in status.requirements_of(key) if one.metric == "recall"), None)
    if required is None or required.target is None or required.source == "floor":
        return required.target if required else None
    harm = page and page.figures
    earlier = harm.reference if isinstance(harm, Harm) and harm.standard != "reference" else None
    return min(round(max(required.target, earlier or 0), 2), _HIGHEST_TARGET)


def _threshold_plan(pool: Period, problem: Problem, target: float | None) -> Plan:
    key = problem.slice
    if (now := _value(pool, key, "recall")) is None or target is None:
        return "too few"
    for tried in (pool.advice or Advice()).remedies:
        if (tried.slice, tried.target) == (key, target):
            flags_more = round(tried.flags_a_week) > round(tried.flags_a_week_now)
            if not flags_more:
                return "no gain"
            return "failed" if tried.recall.bounds[1] < target else "proposal"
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
