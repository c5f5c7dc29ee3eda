"""The steps of "What to do", in plain paragraphs. Commands stand between backticks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from datetime import date

from monitor.alerts.rules import PAGING_RULES, RULES, WARNING_RULES, grew_from
from monitor.alerts.rules.blindness import RUNS_FAILING
from monitor.alerts.rules.feeds.warnings import FEED_RULES
from monitor.config.model import Model
from monitor.decisions.cohort import Cohort
from monitor.results.alerts import Alert, AlertKey
from monitor.results.calendar import DAY, Calendar
from monitor.results.changes import ModelChange
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.soundness import Doubt
from monitor.results.verdicts import Step
from monitor.stats.metrics import METRICS
from monitor.text.alerts import is_of_runs, place_of, subject_of
from monitor.text.meanwhile import Caution, meanwhile
from monitor.text.policy import policy_shift, switch_words
from monitor.text.remedies import Remedies
from monitor.text.words import listing, long_day, lower_first, plural, sentences, where

_RUN_AGAIN = "Get riskwatch running again: `riskwatch check` names what stops it."


def for_clinicians(model: Model, snapshot: Snapshot, focus: Slice | None = None) -> str | None:
    """Their one step for the meantime. None where nothing is wrong."""
    key, firing = focus or OVERALL, {alert.key: alert for alert in snapshot.firing}
    own = None if key == OVERALL else key
    steps = (step for step in snapshot.status.verdict_on(key).steps if step.kind == "take care")
    cautions = [
        Caution.of(firing[one], own) if one in firing else Caution.of_rule(one[0], one[1])
        for step in steps
        for one in step.answers
    ]
    if _is_stalled(snapshot):
        cautions.append(Caution(RUNS_FAILING, where(OVERALL)))
    return meanwhile(model, cautions) if cautions else None


def what_to_do(model: Model, snapshot: Snapshot, focus: Slice | None = None) -> list[str]:
    """The steps for the model's team."""
    key = focus or OVERALL
    steps = snapshot.status.verdict_on(key).steps
    return [_RUN_AGAIN] * _is_stalled(snapshot) + _paragraphs(model, snapshot, key, steps)


def steps_for_alert(model: Model, snapshot: Snapshot, alert: Alert, key: Slice) -> list[str]:
    """The team's steps for a firing alert's fault, as the reader of `key` may see them."""
    if is_of_runs(alert):
        return [_RUN_AGAIN]
    # A site's reader is given a shared warning under the site's own name.
    same = (a for a in snapshot.alerts if alert.id and a.id == alert.id)
    of_its_fault = {one.key for one in snapshot.incident_of(next(same, alert)).alerts}
    if steps := steps_answering(model, snapshot, of_its_fault, key):
        return steps
    if (grew_from(alert) or RULES[alert.rule]).severity == "warning":
        return [_look_into(alert, key)]
    if alert.silenced:
        return ["No remedy is worked out for an alert while it is silenced."]
    return ["The next run will work out a remedy."]


def steps_answering(
    model: Model, snapshot: Snapshot, problems: Set[AlertKey], key: Slice = OVERALL
) -> list[str]:
    steps = (s for s in snapshot.status.verdict_on(key).steps if not problems.isdisjoint(s.answers))
    return _paragraphs(model, snapshot, key, steps)


def _is_stalled(snapshot: Snapshot) -> bool:
    return bool(snapshot.runs.failures) or snapshot.days_old is not None


def _paragraphs(model: Model, snapshot: Snapshot, key: Slice, steps: Iterable[Step]) -> list[str]:
    firing = {alert.key: alert for alert in snapshot.firing}
    return [text for step in steps for text in _in_words(model, snapshot, firing, key, step)]


def _in_words(
    model: Model, snapshot: Snapshot, firing: Mapping[AlertKey, Alert], key: Slice, step: Step
) -> Iterator[str]:
    alerts, pool = [firing[one] for one in step.alerts if one in firing], snapshot.trailing
    places = listing(list(dict.fromkeys(where(at) for _, at, _ in step.answers)), 8)
    match step.kind:
        case "check labels":
            doubts = [d for d in snapshot.status.doubts if d.of_labels and d.applies_to(key)]
            yield _check_the_feed(model, doubts, key)
        case "labels in doubt":
            yield (
                f"No remedy is worked out {places}, since outcomes may be missing from the newest "
                "figures. Load the missing labels, or wait for newer outcomes."
            )
        case "mend inputs":
            yield _mend_first(alerts, key)
        case "undo change":
            yield from (_what_was_done(model, page) for page in alerts)
        case "no outcomes yet":
            yield "No window has all of its outcomes yet, so no remedy can be tried."
        case "interim":
            yield (
                f"No remedy is worked out {places}, since these {plural(model.unit)} do not have "
                "their full outcomes yet. Look for what changed in the model's inputs, its version "
                "or its scoring job when the page began."
            )
        case "older rows" if step.day:
            changes = snapshot.status.changes if key == OVERALL else ()
            yield _wait_for_outcomes(model, changes, step.day)
        case "remedy" if pool and step.remedy:
            answered = next((firing[one] for one in step.answers if one in firing), None)
            yield Remedies(model, pool, snapshot.status).text(step.remedy, answered)
        case "challengers" if pool:
            yield from Remedies(model, pool, snapshot.status).challengers()
        case "ask the team":
            titles = dict.fromkeys(lower_first(RULES[rule].title) for rule, _, _ in step.answers)
            yield (
                f"It is not only {where(key)} that {listing(list(titles))}. The steps for that are "
                "in the whole model's report, so ask the model's team for its plan."
            )
        case "follows":
            yield f"{also_missed(step.answers)} Look again once the faults are mended."
        case "lagging":
            yield (
                f"Recall is clearly lower than everyone else's {places}. Set the least that "
                "is acceptable as `recall_floor`, and a threshold is tried for each group under it."
            )
        case "look into":
            yield from (_look_into(alert, key) for alert in alerts)


def also_missed(echoes: Iterable[AlertKey]) -> str:
    """It names each metric, since a group may miss another target on its own account."""
    places: dict[str, list[str]] = {}
    for rule, key, _ in echoes:
        metric = lower_first(METRICS[PAGING_RULES[rule].metric].title)
        places.setdefault(metric.replace(" / ", " over "), []).append(where(key))
    missed = "; ".join(f"{metric} {listing(at, 8)}" for metric, at in places.items())
    return f"The faults above may explain these other missed targets: {missed}."


def _look_into(alert: Alert, key: Slice) -> str:
    what = (grew_from(alert) or RULES[alert.rule]).runbook.replace(" in `topic`", "")
    subject = subject_of(alert, places=[] if key == OVERALL else [key])
    return f"{subject}. Look at {lower_first(what)}."


def _check_the_feed(model: Model, doubts: Sequence[Doubt], key: Slice) -> str:
    places = list(dict.fromkeys(doubt.slice for doubt in doubts)) if key == OVERALL else []
    place = f" {listing([where(at) for at in places])}" if places and OVERALL not in places else ""
    unheld = (FEED_RULES.get(doubt.rule) for doubt in doubts if not doubt.held_from)
    return sentences(
        f"Check the label feed{place} first: compare its count of {plural(model.outcome)} with one "
        "from another source.",
        "If they agree, risk has really fallen: accept the warning."
        if any(rule and rule.may_be_real for rule in unheld)
        else None,
        "No remedy is worked out from labels that are in doubt, since it would be wrong once they "
        "are mended.",
    )


def _what_was_done(model: Model, page: Alert) -> str:
    """A page that follows the owner's own act is first a question about that act."""
    assert page.figures
    accept = f"accept it with `riskwatch accept {page.id} --note TEXT`."
    if switches := page.figures.switches:
        first, last = switches[0], switches[-1]
        switch = switch_words(last)
        if last.old == first.new:
            return (
                f"{switch} on {long_day(last.day)}. Wait for its outcomes before any other remedy."
            )
        return f"{switch} when this began. Roll it back, mend it, or {accept}"
    shifts = (policy_shift(model, day, page.slice) for day, _ in reversed(page.figures.changes))
    fell = f"{METRICS[PAGING_RULES[page.rule].metric].title} fell {where(page.slice)}"
    shift = next((f"went {shift}" for shift in shifts if shift), "changed")
    return f"{fell} when the policy {shift}. If that is intended, {accept}"


def _mend_first(broken: Sequence[Alert], key: Slice) -> str:
    said = [(alert, *how) for alert in broken if (how := WARNING_RULES[alert.rule].broken_input)]
    own = None if key == OVERALL else key
    faults = [f"{' or '.join(a.suspects)} has {verb} {place_of(a, own)}" for a, verb, _ in said]
    return sentences(
        f"Mend the input first: {listing(faults)}.",
        *dict.fromkeys(remark for *_, remark in said),
        "A threshold or a recalibration that is fitted to a broken input hides the fault, and is "
        "wrong again once the input is mended.",
    )


def _wait_for_outcomes(model: Model, changes: Sequence[ModelChange], day: date) -> str:
    calendar = Calendar.of(model)
    window = calendar.window_of(day - DAY)
    for _ in range(model.trailing):
        window = calendar.window_of(window.end)
    notes = [change.note.rstrip(".") for change in changes if day in change.days_in(OVERALL)]
    noted = f": {'; '.join(notes)}" if notes else ""
    return (
        f"A change is on record for {long_day(day)}{noted}. Where it applies, no "
        f"remedy is worked out from {plural(model.unit)} before it. Enough outcomes since then "
        f"will be in on about {long_day(calendar.today(calendar.matures(window)))}."
    )


def changes_since(model: Model, start: date, today: date) -> list[str]:
    """A new model, update or feed makes earlier scores a poor guide, and only its owner knows."""
    return [
        f'A change is recorded for {long_day(change.date)}: "{change.note}". Some of these rows '
        "are older. If it altered the scores, base no decision on them."
        for change in model.changes
        if start < change.date <= today
    ]


def cohort_notes(cohort: Cohort) -> list[str]:
    model, span = cohort.model, cohort.span
    return [
        *cohort.notes,
        *filter(None, [cohort.weighting_note]),
        *(changes_since(model, span.start, cohort.today) if model and span else ()),
    ]
