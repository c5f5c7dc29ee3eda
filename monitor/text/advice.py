"""The report's "What to do", in plain paragraphs. Commands stand between backticks."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from monitor.alerts.rules import PAGING_RULES, RULES
from monitor.alerts.rules.feeds.warnings import LABELS_MISSING
from monitor.config.model import Model
from monitor.decisions.cohort import Cohort
from monitor.decisions.thresholds import weekly_capacity
from monitor.disclosure.too_few import published
from monitor.results.advice import Advice, Recalibration, ThresholdProposal
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Harm
from monitor.results.periods import Period, has_care
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot
from monitor.results.soundness import Doubt
from monitor.results.status import StandingGap
from monitor.text.acceptances import toml_value
from monitor.text.policy import policy_shift, switch_words
from monitor.text.words import listing, long_day, plural, sentences, where, with_interval

_MOST_SLICES = 3  # for each kind of fault; the alerts list the rest
_UPDATES = {
    "intercept": "Shifting every risk by the same odds (an intercept update)",
    "logistic": "A logistic update of the score",
    "isotonic": "An isotonic update of the score",
}
_OUTLOOKS = {
    "better": "is worth a trial",
    "worse": "would not help",
    "not distinguishable": "is not clearly better",
}

Problem = Alert | StandingGap


def what_to_do(model: Model, snapshot: Snapshot) -> list[str]:
    """Empty unless there is a recall or calibration alert, a standing gap or a label fault."""
    pool = snapshot.trailing
    hidden = {key for period in ([pool] if pool else snapshot.windows) for key in period.withheld}
    firing = [alert for alert in snapshot.firing if alert.slice not in hidden]
    pages = [alert for alert in firing if alert.rule in PAGING_RULES]
    gaps = [g for g in snapshot.status.standing_gaps if not (g.slice in hidden or g.accepted)]
    doubted = [doubt for doubt in snapshot.status.doubts if doubt.of_labels]
    paragraphs = [_check_the_feed(model, doubted)] if doubted else []

    def is_sound(key: Slice) -> bool:
        return not (snapshot.has_suspect_labels(key) or any(d.slice.contains(key) for d in doubted))

    pages = [page for page in pages if is_sound(page.slice) and not page.is_suspect]
    gaps = [gap for gap in gaps if is_sound(gap.slice)]
    if not (pages or gaps):
        return paragraphs

    broken = _broken_inputs(firing, pages)
    paragraphs += [_mend_first(broken)] if broken else []
    paragraphs += [text for page in pages if page.lead and (text := _what_was_done(model, page))]
    if pool is None:
        return [*paragraphs, "No window has all of its outcomes yet, so no remedy can be tried."]
    led = {page.incident for page in pages if page.lead}
    problems: list[Problem] = [*(p for p in pages if p.lead or p.incident not in led), *gaps]
    writer = _Writer(model, pool, snapshot.reference, broken)
    return [
        *paragraphs,
        *changes_since(model, pool.start, snapshot.as_of.astimezone(model.zone).date()),
        *map(writer.recall, _foremost([p for p in problems if p.rule == "recall_low"])),
        *map(writer.calibration, _foremost([p for p in problems if p.rule != "recall_low"])),
        *(writer.challengers() if is_sound(OVERALL) else ()),
    ]


def _check_the_feed(model: Model, doubts: Sequence[Doubt]) -> str:
    places = list(dict.fromkeys(doubt.slice for doubt in doubts))
    place = "" if OVERALL in places else f" {listing([where(key) for key in places])}"
    return sentences(
        f"Check the label feed{place} first: compare its count of {plural(model.outcome)} with one "
        "from another source.",
        "If they agree, risk has really fallen: accept the warning."
        if any(doubt.rule == LABELS_MISSING.name and not doubt.held_from for doubt in doubts)
        else None,
        "No remedy is worked out from labels that are in doubt, since it would be wrong once they "
        "are mended.",
    )


def _what_was_done(model: Model, page: Alert) -> str | None:
    """A page that follows the owner's own act is first a question about that act."""
    accept = f"accept it with `riskwatch accept {page.id} --note TEXT`."
    if page.figures and page.figures.switches:
        first, last = page.figures.switches[0], page.figures.switches[-1]
        switch = switch_words(last)
        if last.old == first.new:
            return (
                f"{switch} on {long_day(last.day)}. Wait for its outcomes before any other remedy."
            )
        return f"{switch} when this began. Roll it back, mend it, or {accept}"
    days = [day for day, _ in page.figures.changes] if page.figures else []
    shifts = [shift for day in days if (shift := policy_shift(model, day, page.slice))]
    if shifts and page.rule == "recall_low":
        fell = f"Recall fell {where(page.slice)} when the policy went {shifts[-1]}."
        return f"{fell} If that is intended, {accept}"
    return None


def _foremost(problems: Sequence[Problem]) -> list[Problem]:
    first: dict[Slice, Problem] = {}
    for problem in sorted(problems, key=lambda p: (isinstance(p, StandingGap), p.slice != OVERALL)):
        first.setdefault(problem.slice, problem)
    return list(first.values())[:_MOST_SLICES]


def _broken_inputs(firing: Sequence[Alert], pages: Sequence[Alert]) -> list[Alert]:
    """For each input with a warning, the one that places it best, if a page shares its rows."""
    telling: dict[str, Alert] = {}
    for alert in sorted(firing, key=lambda a: (not a.lead, a.rule == "drift", a.slice == OVERALL)):
        if RULES[alert.rule].by_input and alert.topic != SCORE_FEATURE:
            telling.setdefault(alert.topic, alert)
    return [a for a in telling.values() if any(not a.slice.excludes(p.slice) for p in pages)]


def _mend_first(broken: Sequence[Alert]) -> str:
    faults = [
        f"{a.topic} has {'shifted' if a.rule == 'drift' else 'gone missing'} {where(a.slice)}"
        for a in broken
    ]
    return sentences(
        f"Mend the input first: {listing(faults)}.",
        "If the patients changed and the feed did not, there is nothing to mend."
        if any(alert.rule == "drift" for alert in broken)
        else None,
        "A threshold or a recalibration that is fitted to a broken input hides the fault, and is "
        "wrong again once the input is mended.",
    )


@dataclass(frozen=True)
class _Writer:
    model: Model
    pool: Period
    reference: Period | None
    broken: Sequence[Alert]

    def recall(self, problem: Problem) -> str:
        key = problem.slice
        now, target = _value(self.pool, key, "recall"), self._target(problem)
        command = self._command(f"threshold --recall {target or 0.7:g}", key)
        if key in self.pool.slices and has_care(self.pool.slices[key]):
            return (
                f"Recall {where(key)} is low even with care allowed for. Care prevents flagged "
                f"{plural(self.model.outcome)}, so a threshold "
                "that is chosen on them would be too low. Review the missed cases first: "
                f"{self._command('misses --out missed.csv', key)}."
            )
        if now is None or target is None:
            return f"Recall {where(key)} is low. {self._too_few(command)}"
        remedies = (r for r in self._advice.remedies if (r.slice, r.target) == (key, target))
        if remedy := next(remedies, None):
            action = f"{self._remedy(remedy, problem)} For the details, run {command}."
        elif now < target:
            action = f"To try thresholds, run {command}."
        elif isinstance(problem, Alert) and problem.early:
            action = (
                f"The alert rests on newer {plural(self.model.unit)}, whose outcomes are still "
                "due, so no threshold can be tried on them yet."
            )
        else:
            action = "That meets the target, so leave the threshold as it is for now."
        return sentences(
            f"Recall {where(key)} was {now:.2f} {self._dates}, against a target of {target:.2f}.",
            "It was already short in the reference." if isinstance(problem, StandingGap) else None,
            action,
        )

    def _target(self, problem: Problem) -> float | None:
        """The floor, else the reference's recall, down to a step that remedies were tried at."""
        if self.model.alerts.recall_floor is not None:
            return self.model.alerts.recall_floor
        before = self.reference and _value(self.reference, problem.slice, "recall")
        if isinstance(problem, Alert) and isinstance(harm := problem.figures, Harm):
            before = before if harm.standard == "reference" else harm.reference
        return min(max(int(before * 20 + 1e-9), 1), 19) / 20 if before else None

    def _remedy(self, remedy: ThresholdProposal, problem: Problem) -> str:
        key, then, now = remedy.slice, round(remedy.flags_a_week), round(remedy.flags_a_week_now)
        if then <= now:
            return "The shortfall is too slight or too recent for a lower threshold to be chosen."
        is_alert = isinstance(problem, Alert)
        effect = f"{'restore' if is_alert else 'raise'} recall to"
        if (remedy.recall.ci_high or 1) < remedy.target:
            effect = "move recall towards"
        capacity = weekly_capacity(self.model, key)
        return sentences(
            "As a stopgap, a" if is_alert and self._is_broken(key) else "A",
            f"threshold of {remedy.threshold:.15g}",
            None if key == OVERALL else f"{where(key)} alone",
            f"would {effect} {remedy.target:.2f}, at about {then - now:,} more "
            f"{'flag' if then - now == 1 else 'flags'} a week ({then:,} in place of {now:,}).",
            f"On {plural(self.model.unit)} that had no part in choosing it, it gave "
            f"{with_interval(remedy.recall)}.",
            f"That is over the capacity of {capacity:,.0f} flags a week: no threshold meets both."
            if capacity and then > capacity
            else None,
            "Whether one group may have a threshold of its own is a clinical and ethical question."
            if key != OVERALL and key.dimension != "site"
            else None,
            self._how_to_record(remedy),
        )

    def _how_to_record(self, remedy: ThresholdProposal) -> str | None:
        key, threshold = remedy.slice, f"{remedy.threshold:.15g}"
        if self.model.predictions.flag:
            return (
                "Set it where the flags are raised. `riskwatch check` says which they follow now."
            )
        if self.model.policy_on(self.pool.end).top:
            return "That would replace the list. To keep it, lengthen it by as many flags."
        if key.dimension == "site":
            site = toml_value(key.group)
            return f"Record it as a change, with `site_thresholds = {{ {site} = {threshold} }}`."
        return None if key == OVERALL else "It could be followed only through a recorded `flag`."

    def calibration(self, problem: Problem) -> str:
        key, command = problem.slice, self._command("recalibrate", problem.slice)
        ratio, slope = (
            _value(self.pool, key, m) for m in ("observed_expected", "calibration_slope")
        )
        if ratio is None or slope is None:
            return f"Predicted risks {where(key)} are off. {self._too_few(command)}"
        run = "If that lasts once the input is mended, run" if self._is_broken(key) else "Run"
        update = self._advice.recalibration
        if key != OVERALL or update is None:
            action = f"{run} {command} to try an update."
        elif update.method == "none":
            action = (
                "No recalibration did clearly better than none on these dates. "
                f"{run} {command} with an earlier `--start`, or when more outcomes are in."
            )
        else:
            action = f"{self._update(update)} {run} {command} for the formula."
        return sentences(
            f"There were {ratio:.2f} times as many {plural(self.model.outcome)} {where(key)} as "
            f"the model predicted {self._dates}, and the calibration slope was {slope:.2f}. "
            "Both should be 1.",
            "Care that works also makes them fewer, so rule that out first."
            if problem.rule == "risk_overestimated"
            else None,
            action,
        )

    def _update(self, update: Recalibration) -> str:
        pairs = {"the ratio": update.observed_expected, "the slope": update.calibration_slope}
        changes = [
            f"{name} to {after:.2f}"
            for name, (before, after) in pairs.items()
            if before is not None and after is not None and abs(after - before) >= 0.05
        ]
        return sentences(
            _UPDATES[update.method],
            f"brought {listing(changes)}" if changes else "made risks more accurate",
            f"on {plural(self.model.unit)} that it was not fitted to.",
            None
            if update.threshold is None
            else f"A threshold of about {update.threshold:.3g} would then keep today's flags.",
        )

    def challengers(self) -> Iterator[str]:
        for c in self._advice.comparisons:
            if (c.slice, c.metric, c.at) == (OVERALL, "recall", "equal_volume") and c.verdict:
                yield (
                    f'The challenger "{c.challenger}" {_OUTLOOKS[c.verdict]}: with as many flags, '
                    f"its recall was {c.challenger_value:.2f} against {c.champion_value:.2f}, a "
                    f"difference of {with_interval(c.difference, '+')}. "
                    f"For every metric and slice, run {self._command('compare', OVERALL)}."
                )

    def _is_broken(self, key: Slice) -> bool:
        return any(not alert.slice.excludes(key) for alert in self.broken)

    @property
    def _advice(self) -> Advice:
        return self.pool.advice or Advice()

    @property
    def _dates(self) -> str:
        return f"from {long_day(self.pool.start)} to {long_day(self.pool.end - DAY)}"

    def _too_few(self, command: str) -> str:
        return (
            f"There were too few {plural(self.model.outcome)} {self._dates} to try a remedy on. "
            f"Run {command} with an earlier `--start`."
        )

    def _command(self, words: str, key: Slice) -> str:
        part = "" if key == OVERALL else f" --slice {shlex.quote('='.join(key))}"
        return f"`riskwatch {words} --model {shlex.quote(self.model.name)}{part}`"


def _value(period: Period, key: Slice, metric: str) -> float | None:
    return published(period.slices[key], metric).value if key in period.slices else None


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
