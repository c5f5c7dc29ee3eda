"""A remedy for a page or a standing gap, in words, with the figures that its reader may see."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from monitor.alerts.advice import recall_to_restore
from monitor.alerts.rules import PAGING_RULES, judged_form
from monitor.config.model import Model
from monitor.decisions.thresholds import weekly_capacity
from monitor.results.advice import Advice, Comparison, Recalibration, ThresholdProposal
from monitor.results.alerts import Alert
from monitor.results.periods import Period, has_care
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus
from monitor.results.too_few import published
from monitor.results.verdicts import Remedy
from monitor.text.acceptances import toml_value
from monitor.text.alerts import subject_of
from monitor.text.words import (
    counted,
    dates,
    floor_text,
    listing,
    plural,
    sentence_case,
    sentences,
    where,
    with_interval,
)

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

_NO_SCORE = (
    "The model gives flags alone, so no threshold can be tried here. Take these figures to its "
    "maker, with the cases that `riskwatch misses` lists."
)


@dataclass(frozen=True)
class Remedies:
    model: Model
    pool: Period
    status: MonitorStatus

    def text(self, remedy: Remedy, page: Alert | None = None) -> str:
        rule = PAGING_RULES[remedy.rule]
        match rule.remedy if self.model.has_score else None:
            case "threshold":
                return self._threshold(remedy, recall_to_restore(self.status, remedy.slice, page))
            case "recalibration":
                return self._recalibration(remedy)
            case "new rates":
                return self._new_rates(remedy, recall_to_restore(self.status, remedy.slice, None))
        subject = subject_of(page) if page else f"{rule.title} {where(remedy.slice)}"
        return sentences(f"{subject}.", rule.words.advice if self.model.has_score else _NO_SCORE)

    def _new_rates(self, remedy: Remedy, target: float | None) -> str:
        rule, key = PAGING_RULES[remedy.rule], remedy.slice
        return sentences(
            f"The same ranks bring {'more' if rule.bad == 'high' else 'fewer'} "
            f"{plural(self.model.outcome)} {where(key)} than they did in the reference.",
            rule.words.advice,
            "If that lasts once the input is mended,"
            if remedy.has_broken_input
            else "Look for a broken input or a new version of the model. If there is neither,",
            f"run {self._threshold_command(target, key)} to see whether "
            "the threshold still suits, and then",
            "record a new reference." if key == OVERALL else "accept the page.",
        )

    def _threshold_command(self, target: float | None, key: Slice) -> str:
        return self._command(f"threshold --recall {target:g}" if target else "threshold", key)

    def _threshold(self, remedy: Remedy, target: float | None) -> str:
        key, title = remedy.slice, PAGING_RULES[remedy.rule].title
        command = self._threshold_command(target, key)
        if remedy.plan == "too few":
            return f"{title} {where(key)}. {self._too_few(command)}"
        actions = {
            "no gain": "The shortfall is too slight or too recent for a lower threshold to be "
            f"chosen. For the details, run {command}.",
            "wait": f"The alert rests on newer {plural(self.model.unit)}, whose outcomes are still "
            "due, so no threshold can be tried on them yet.",
            "leave": "That meets the target, so leave the threshold as it is for now.",
        }
        for tried in self._advice.remedies:
            if (tried.slice, tried.target) == (key, remedy.target):
                actions["proposal"] = f"{self._proposal(tried, remedy)} Details: {command}."
                actions["failed"] = (
                    "No threshold is proposed, since the one that was chosen for that target fell "
                    f"clearly short. {self._trial(tried)}. Run {command} to see a more cautious "
                    f"one. An earlier `--start` chooses on more {plural(self.model.outcome)}."
                )
        now, allowing = self._value(key, "recall"), ", allowing for care," * self._has_care(key)
        aim = target and floor_text(target)
        return sentences(
            f"{title} {where(key)}."
            if now is None
            else f"Recall {where(key)}{allowing} was {now:.2f} {self._dates}"
            + (f", against a target of {aim}." if aim else "."),
            "It was already short in the reference." if remedy.is_standing else None,
            actions.get(remedy.plan, f"To try thresholds, run {command}."),
        )

    def _proposal(self, tried: ThresholdProposal, remedy: Remedy) -> str:
        """It promises nothing, since a threshold gives another recall on other rows."""
        key, then, now = tried.slice, round(tried.flags_a_week), round(tried.flags_a_week_now)
        flag = f"flagged {self.model.unit}" if self.model.counts_every_score else "flag"
        capacity = weekly_capacity(self.model, key)
        return sentences(
            "As a stopgap, try" if remedy.has_broken_input and not remedy.is_standing else "Try",
            f"a threshold of {tried.threshold:.15g}{f' {where(key)} alone' * (key != OVERALL)}.",
            f"{self._trial(tried)}, for {counted(then - now, f'more {flag}')} a week ({then:,} in "
            f"place of {now:,}).",
            f"That is over the capacity of {capacity:,.0f} flags a week: no threshold meets both."
            if capacity and then > capacity
            else None,
            "Whether one group may have a threshold of its own is a clinical and ethical question."
            if key != OVERALL and key.dimension != "site"
            else None,
            self._how_to_record(tried),
        )

    def _trial(self, tried: ThresholdProposal) -> str:
        """Its rows may be only the later part of the headline's, and so have another recall."""
        units, start = plural(self.model.unit), tried.tried_from
        rows = f"{units} that had no part in choosing it"
        if start:
            rows = f"the {units} of {dates(start, self.pool.end)} alone, which did not choose it"
        before = "" if tried.recall_now is None else f"from {tried.recall_now:.2f} "
        return f"On {rows}, it took recall {before}to {with_interval(tried.recall)}"

    def _how_to_record(self, tried: ThresholdProposal) -> str | None:
        key, threshold = tried.slice, f"{tried.threshold:.15g}"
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

    def _recalibration(self, remedy: Remedy) -> str:
        key, command = remedy.slice, self._command("recalibrate", remedy.slice)
        finding = f"Predicted risks {where(key)} are off."
        if remedy.plan == "too few":
            return f"{finding} {self._too_few(command)}"
        ratio, slope = self._value(key, "observed_expected"), self._value(key, "calibration_slope")
        among = "Among the untreated, " * self._has_care(key)
        if PAGING_RULES[remedy.rule].bad == "either" and slope is not None:
            finding = f"the calibration slope {where(key)} was {slope:.2f} {self._dates}"
            finding = sentence_case(f"{among}{finding}, where 1 is ideal.")
        elif ratio is not None:
            finding = sentence_case(
                f"{among}there were {ratio:.2f} times as many {plural(self.model.outcome)} "
                f"{where(key)} as the model predicted {self._dates}."
            )
        run = "If that lasts once the input is mended, run" if remedy.has_broken_input else "Run"
        action = f"{run} {command} to try an update."
        if remedy.plan == "no gain":
            action = (
                "No recalibration did clearly better than none on these dates. "
                f"{run} {command} with an earlier `--start`, or when more outcomes are in."
            )
        elif remedy.plan == "proposal" and (update := self._advice.recalibration):
            action = f"{self._update(update)} {run} {command} for the formula."
        return sentences(finding, PAGING_RULES[remedy.rule].words.advice, action)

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
                recall = f"was {c.challenger_value:.2f} against {c.champion_value:.2f}, a "
                recall += "difference of"
                if self._has_care(OVERALL):  # the champion's figure here is not the headline's
                    recall = "differed, allowing for care, by"
                yield (
                    f'The challenger "{c.challenger}" {_OUTLOOKS[c.verdict]}: with as many flags, '
                    f"its recall {recall} {with_interval(c.difference, '+')}. "
                    f"{self._worse_off(c)}For every metric and group, run "
                    f"{self._command('compare', OVERALL)}."
                )

    def _worse_off(self, whole: Comparison) -> str:
        places = [
            where(c.slice)
            for c in self._advice.comparisons
            if (c.challenger, c.at, c.verdict) == (whole.challenger, "shared_threshold", "worse")
        ]
        return f"Its recall would be worse {listing(places)}. " if places else ""

    @property
    def _advice(self) -> Advice:
        return self.pool.advice or Advice()

    @property
    def _dates(self) -> str:
        return f"from {dates(self.pool.start, self.pool.end)}"

    def _value(self, key: Slice, metric: str) -> float | None:
        result = self.pool.slices.get(key)
        return published(result, judged_form(metric, result)).value if result else None

    def _has_care(self, key: Slice) -> bool:
        return key in self.pool.slices and has_care(self.pool.slices[key])

    def _too_few(self, command: str) -> str:
        return (
            f"There were too few {plural(self.model.outcome)} {self._dates} to try a remedy on. "
            f"Run {command} with an earlier `--start`."
        )

    def _command(self, words: str, key: Slice) -> str:
        part = "" if key == OVERALL else f" --slice {shlex.quote('='.join(key))}"
        return f"`riskwatch {words} --model {shlex.quote(self.model.name)}{part}`"
