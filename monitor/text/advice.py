"""The steps of "What to do", in plain paragraphs. Commands stand between backticks."""

from collections.abc import Iterator, Sequence
from datetime import date

from monitor.alerts.rules import PAGING_RULES, RULES, WARNING_RULES, grew_from
from monitor.alerts.rules.feeds.warnings import FEED_RULES
from monitor.config.model import Model
from monitor.decisions.cohort import Cohort
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY, Calendar
from monitor.results.changes import ModelChange
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.soundness import Doubt
from monitor.results.verdicts import Step
from monitor.stats.metrics import METRICS
from monitor.text.alerts import subject_of
from monitor.text.policy import policy_shift, switch_words
from monitor.text.remedies import Remedies
from monitor.text.words import listing, long_day, lower_first, plural, sentences, where


def what_to_do(model: Model, snapshot: Snapshot, focus: Slice | None = None) -> list[str]:
    key, paragraphs = focus or OVERALL, []
    if snapshot.runs.failures or snapshot.days_old is not None:
        paragraphs.append("Get riskwatch running again: `riskwatch check` names what stops it.")
    for step in snapshot.status.verdict_on(key).steps:
        paragraphs += _in_words(model, snapshot, key, step)
    return paragraphs


def _in_words(model: Model, snapshot: Snapshot, key: Slice, step: Step) -> Iterator[str]:
    firing = {alert.key: alert for alert in snapshot.firing}
    alerts, pool = [firing[one] for one in step.alerts if one in firing], snapshot.trailing
    match step.kind:
        case "check labels":
            yield _check_the_feed(model, [d for d in snapshot.status.doubts if d.of_labels])
        case "mend inputs":
            yield _mend_first(alerts)
        case "undo change":
            yield from (_what_was_done(model, page) for page in alerts)
        case "no outcomes yet":
            yield "No window has all of its outcomes yet, so no remedy can be tried."
        case "older rows" if step.day:
            yield _wait_for_outcomes(model, snapshot.status.changes, step.day)
        case "remedy" if pool and step.remedy:
            yield Remedies(model, pool).text(step.remedy)
        case "challengers" if pool:
            yield from Remedies(model, pool).challengers()
        case "take care":
            yield (
                f"Until this is mended, do not take a low score {where(key)} as a sign of low "
                "risk, or its value at face value. Ask the model's team for its plan."
            )
        case "look into":
            for alert in alerts:
                what = (grew_from(alert) or RULES[alert.rule]).runbook.replace(" in `topic`", "")
                subject = subject_of(alert, places=[] if key == OVERALL else [key])
                yield f"{subject}. Look at {lower_first(what)}."


def _check_the_feed(model: Model, doubts: Sequence[Doubt]) -> str:
    places = list(dict.fromkeys(doubt.slice for doubt in doubts))
    place = "" if OVERALL in places else f" {listing([where(key) for key in places])}"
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


def _mend_first(broken: Sequence[Alert]) -> str:
    said = [(alert, *how) for alert in broken if (how := WARNING_RULES[alert.rule].broken_input)]
    faults = [f"{alert.topic} has {verb} {where(alert.slice)}" for alert, verb, _ in said]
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
    return (
        f"A change is on record for {long_day(day)}: {'; '.join(notes)}. Where it applies, no "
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
        *(changes_since(model, span.start, cohort.today) if model and span else ()),
    ]
