"""A stored verdict in words. The age of the results is the only thing that is added to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from monitor.alerts.rules import PAGING_RULES, RULES, is_failure
from monitor.config.model import Model
from monitor.results.alerts import Alert, AlertKey
from monitor.results.calendar import DAY
from monitor.results.periods import has_care
from monitor.results.requirements import Requirement
from monitor.results.slices import OVERALL, Slice
from monitor.results.snapshot import Snapshot, Standing
from monitor.results.soundness import Doubt
from monitor.results.verdicts import Verdict, VerdictState
from monitor.stats.metrics import METRICS
from monitor.text import words
from monitor.text.alerts import alert_title, rule_title
from monitor.text.freshness import staleness
from monitor.text.interim import interim_sentence
from monitor.text.requirements import Row
from monitor.text.weighting import in_brief

_MOODS = {"healthy": "good", "cannot tell": "blind", "not enough data yet": "waiting"}
_IN_A_POCKET = "in a pocket of patients"
_LACKS = {
    "no predictions": "No prediction has been read yet.",
    "not mature": "No {grain} has all of its outcomes yet, so the model cannot be judged.",
    "no rows": "There are no {units} here in the newest {grain}s with outcomes.",
}
_OBSTACLES = {
    "no target": "There is no floor for {metrics}, and no mature reference to hold it to.",
    "too few": "More {outcomes} are needed to judge {metrics} {place}.",
    "too small": "At this volume, a year of outcomes would be too few to judge {metrics} {place}.",
    "labels": "Labels may be missing, so {metrics} {place} cannot be judged.",
    "evidence": "The newest outcomes put {metrics} {place} in doubt, though nothing has paged.",
}


@dataclass(frozen=True)
class ShownVerdict:
    state: VerdictState
    sentence: str = ""
    detail: str = ""  # a few words, which tell a failing model from a lone warning
    pages: bool = False
    blindness: str = ""  # why not all can be seen, and the age of the figures; part of the sentence
    blind_cause: str = ""  # the same in a few words

    @property
    def title(self) -> str:
        return words.sentence_case(f"{self.state}: {self.detail}" if self.detail else self.state)

    @property
    def mood(self) -> str:
        """Its colour and icon, in every output."""
        return _MOODS.get(self.state, "page" if self.pages else "warning")


def verdict(
    model: Model,
    snapshot: Snapshot | None,
    focus: Slice | None = None,
    runs: Standing | None = None,
) -> ShownVerdict:
    """What every output says of a model or one slice. With no snapshot, give the `runs`."""
    if snapshot is None or not snapshot.status.verdicts:
        why = words.sentences(
            "No run has succeeded yet."
            if snapshot is None
            else "No run has judged these results yet.",
            staleness(snapshot.runs if snapshot else runs or Standing(), None),
        )
        return ShownVerdict("cannot tell", why, blindness=why, blind_cause="it has not been run")
    judged = snapshot.status.verdict_on(focus or OVERALL)
    if staleness(snapshot.runs, snapshot.days_old):
        # Old results vouch for nothing. What they showed to be wrong is still wrong.
        reason = judged.reason if judged.reason == "failing" else "unseen"
        judged = replace(judged, reason=reason, reliable=(), exceptions=(), unjudged=())
    return _Writer(model, snapshot, judged).shown()


def heading(judged: Verdict, failed: str = "failing") -> ShownVerdict:
    """The state and its detail alone."""
    # A pocket's own name is too long to share a heading. The sentence below gives it.
    has_room = len(judged.failing_at) == 1
    named = (
        words.where(key) if has_room or not key.is_pocket else _IN_A_POCKET
        for key in judged.failing_at
    )
    places = words.listing(list(dict.fromkeys(named)), 3)
    details = {
        "failing": f"{failed} {places}",
        "check labels": "check the label feed",
        "short": "short of its target",
        "warning": "a warning only" if len(judged.firing) == 1 else "warnings only",
        "silenced": "an alert is silenced",
        "sound": "some groups fall short" if judged.exceptions else "",
    }
    pages = judged.reason in ("failing", "check labels")
    return ShownVerdict(judged.state, detail=details.get(judged.reason, ""), pages=pages)


def miss_text(snapshot: Snapshot, miss: Requirement) -> str:
    rule, headline = PAGING_RULES[miss.rule], snapshot.trailing
    if miss.estimate.value is None:
        return f"{rule.title} {words.where(miss.slice)}."
    figure = Row(miss).figure
    if headline and miss.start and miss.start < headline.start:
        figure += f" since {words.long_day(miss.start)}"
    return rule.words.miss(miss, figure)


@dataclass(frozen=True)
class _Writer:
    model: Model
    snapshot: Snapshot
    judged: Verdict

    def shown(self) -> ShownVerdict:
        reason, blindness = self.judged.reason, self._blindness
        if reason == "unseen":
            sentence = blindness
        elif reason in _LACKS:
            model = self.model
            sentence = _LACKS[reason].format(
                grain=model.window,
                units=words.plural(model.unit),
            )
            sentence = words.sentences(sentence, self._wait())
        elif reason == "undecided":
            short = self.judged.exceptions
            known = f"It already falls short {_where(short, 'and')}." if short else None
            sentence = words.sentences(*self._undecided(), self._wait(), known)
        else:
            sentence = words.sentences(self._reliance(), *self._reasons())
        if reason in ("not mature", "undecided", "sound"):
            interim = interim_sentence(self.model, self.snapshot.status, self.judged.slice)
            sentence = words.sentences(sentence, interim)
        if (pool := self.snapshot.trailing) and self.judged.slice in pool.withheld:
            sentence += " These results are withheld, so that no small group can be identified."
        elif pool and reason != "unseen":
            sentence = words.sentences(sentence, in_brief(pool.slices.get(self.judged.slice)))
        cause = self._blind_cause() if blindness else ""
        return replace(
            heading(self.judged), sentence=sentence, blindness=blindness, blind_cause=cause
        )

    def _reasons(self) -> list[str | None]:
        judged, firing = self.judged, self._alerts(self.judged.firing)
        inherited = [
            f"{alert_title(page)} {words.where(page.slice)}, and the figures "
            f"{words.where(judged.slice)} do not rule that out."
            for page in self._alerts(judged.inherited)
        ]
        if self._blindness:
            failing = self._firing(list(filter(is_failure, firing)))
            return [failing, *inherited, "Not everything can be seen.", self._blindness]
        if judged.reason == "sound":
            return [self._soundness()]
        quiet = [self._clause(alert) for alert in self._alerts(judged.silenced)]
        said: list[str | None] = [self._firing(firing), *inherited]
        if judged.reason == "short":
            shortfall = self._shortfall()
            said.insert(
                0,
                shortfall if firing else f"No alert is firing, but {words.lower_first(shortfall)}",
            )
        elif judged.reason == "silenced":
            said.insert(0, "Nothing is firing.")
        return [*said, f"Silenced: {words.listing(quiet, 3)}." if quiet else None]

    @cached_property
    def _waiting(self) -> list[Requirement]:
        required = self.snapshot.status.requirements_of(self.judged.slice)
        return [one for one in required if one.state == "undecided"]

    def _undecided(self) -> Iterator[str]:
        for obstacle, sentence in _OBSTACLES.items():
            titles = [
                METRICS[one.metric].title for one in self._waiting if one.obstacle == obstacle
            ]
            if titles:
                yield sentence.format(
                    metrics=words.listing(list(map(words.lower_first, titles))),
                    outcomes=words.plural(self.model.outcome),
                    place=words.where(self.judged.slice),
                )

    def _wait(self) -> str | None:
        needed = [one.weeks_needed or 0 for one in self._waiting]
        if not (needed and all(needed)):
            return None
        return f"A verdict should take about {words.counted(max(needed), 'more week')}."

    def _alerts(self, keys: Sequence[AlertKey]) -> list[Alert]:
        holding = {alert.key: alert for alert in self.snapshot.alerts if alert.state == "firing"}
        return [holding[key] for key in keys if key in holding]

    def _reliance(self) -> str | None:
        """Where the model can be relied on, and where not."""
        judged = self.judged
        faults, sound = dict(judged.unreliable), judged.reliable
        clauses = [f"its {use} {_where(places, 'or')}" for use, places in faults.items()]
        if len(faults) > 1 and len(set(faults.values())) == 1:
            clauses = [f"its {' or '.join(faults)} {_where(judged.unreliable[0][1], 'or')}"]
        warning = f"Do not rely on {', or on '.join(clauses)}".replace("its", "the model's", 1)
        if not sound:
            return f"{warning}." if clauses else None
        but = f", except {_where(judged.exceptions, 'and')}" if judged.exceptions else ""
        claim = "can be relied on"
        if clauses:
            elsewhere = " elsewhere" if faults.keys() & {*sound, "ranking"} else ""
            is_whole = faults.keys() <= {*sound, "ranking"}
            subject = "it" if is_whole else f"its {sound[0]}"
            if judged.is_as_before and "flags" in sound:
                claim = f"{'is' if is_whole else 'are'} as good as before"
            text = f"{warning}. {words.sentence_case(subject)} {claim}{elsewhere}{but}."
        else:
            subject = "the model"
            if len(sound) < 1 + (self.model.risk_kind != "rank"):
                subject = f"the model's {sound[0]}"
            if judged.is_as_before and "flags" in sound:
                claim = f"{'is' if subject == 'the model' else 'are'} as good as before"
            text = f"On the outcomes so far, {subject} {claim} {words.where(judged.slice)}{but}."
        # The name of a very small group may identify a person, and is then not in the results.
        pool = self.snapshot.trailing
        nameable = {*pool.slices, *pool.withheld} if pool else set()
        named = [key for key in judged.unjudged if key in nameable]
        unnamed = ["some small groups"] * (len(named) < len(judged.unjudged))
        few = words.listing([*(key.in_words() for key in named), *unnamed], 3)
        return words.sentences(text, few and f"There is not yet enough evidence to judge {few}.")

    def _firing(self, leads: Sequence[Alert]) -> str | None:
        pages = [alert for alert in leads if alert.severity == "page"]
        if not (named := pages[:3] or leads[:2]):
            return None
        clauses = [self._clause(alert) for alert in named]
        if pages:
            clauses[1:] = [*clauses[1:-1], *(f"and {last}" for last in clauses[1:][-1:])]
            text = f"{words.sentence_case(', '.join(clauses))}."
        else:
            some = "is a warning" if len(leads) == 1 else "are warnings"
            text = f"Nothing is paging, but there {some}: {'; '.join(clauses)}."
            text = f"There {some}: {'; '.join(clauses)}." if self.judged.inherited else text
        if rest := leads[len(named) :]:
            noun = "warning" if pages and rest[0].severity == "warning" else "other problem"
            text += (
                f" There {'is' if len(rest) == 1 else 'are'} also {words.counted(len(rest), noun)}."
            )
        return text

    def _clause(self, alert: Alert) -> str:
        key, title = self.judged.slice, words.lower_first(alert_title(alert))
        # A slice's own verdict names no other slice.
        places = self.snapshot.incident_of(alert).places if key == OVERALL and alert.lead else [key]
        is_placed = alert.slice.is_pocket or (key == OVERALL and not alert.lead)
        places = [alert.slice] if is_placed and not (key == OVERALL and alert.lead) else places
        # A pocket's name is long, and the sentence on what to rely on has just given it.
        is_named = any(alert.slice in at for _, at in self.judged.unreliable)
        place = _IN_A_POCKET if alert.slice.is_pocket and is_named else _where(places, "and")
        return f"{title} {place}{' (by an early estimate)' * alert.early}"

    def _shortfall(self) -> str:
        status, key, rule = self.snapshot.status, self.judged.slice, self.judged.shortfall
        gaps = [gap for gap in status.standing_gaps if (gap.rule, gap.slice) == (rule, key)]
        for gap in gaps:
            since = "was accepted" if gap.accepted else "it already was in the reference period"
            return f"{rule_title(gap.rule)}, as {since}."
        miss = next(miss for miss in status.misses if (miss.rule, miss.slice) == (rule, key))
        new = [one.slice.in_words() for one in status.new_slices if key == OVERALL]
        since = f" It now takes in {words.listing(new)}." if new else ""
        return miss_text(self.snapshot, miss) + since

    def _soundness(self) -> str:
        model, key, status = self.model, self.judged.slice, self.snapshot.status
        judged = next(one for one in status.requirements_of(key) if one.metric == "recall")
        recall, floor, pool = (
            judged.estimate.value,
            model.alerts.recall_floor,
            self.snapshot.trailing,
        )
        result = pool.slices.get(key) if pool else None
        text = "No alert is firing."
        if recall is not None:
            text += " Allowing for care, the" if result and has_care(result) else " The"
            text += f" model flagged {100 * recall:.0f} of every 100 {words.plural(model.outcome)}"
            if pool and judged.start and judged.start < pool.start:
                text += f" since {words.long_day(judged.start)}"
            if floor is None:
                text += "."
            elif recall >= floor:
                text += f", against a floor of {100 * floor:g}."
            else:
                text += f": under the floor of {100 * floor:g}, but within the reach of chance."
        short = {gap.slice for gap in status.standing_gaps if key == OVERALL} - {key}
        if short:
            groups = words.counted(len(short), "group")
            text += f" {groups} {'has' if len(short) == 1 else 'have'} a standing gap."
        return text

    @cached_property
    def _doubts(self) -> list[Doubt]:
        return [
            doubt for doubt in self.snapshot.status.doubts if doubt.applies_to(self.judged.slice)
        ]

    @cached_property
    def _blindness(self) -> str:
        stale = staleness(self.snapshot.runs, self.snapshot.days_old)
        if not (stale or self._doubts):
            return ""
        causes = [
            d.summary or f"{RULES[d.rule].title} {words.where(d.slice)}." for d in self._doubts
        ]
        if rest := causes[2:]:
            causes[2:] = [f"The feeds have {words.counted(len(rest), 'more fault')}."]
        return words.sentences(stale, *causes, self._age())

    def _blind_cause(self) -> str:
        snapshot = self.snapshot
        if snapshot.days_old is not None:
            return f"results are out of date by {words.counted(snapshot.days_old, 'day')}"
        if snapshot.runs.failures:
            return "runs are failing"
        doubt = self._doubts[0]
        place = (
            "" if doubt.slice in (OVERALL, self.judged.slice) else f" {words.where(doubt.slice)}"
        )
        return words.lower_first(rule_title(doubt.rule)) + place

    def _age(self) -> str:
        snapshot, key = self.snapshot, self.judged.slice
        if snapshot.trailing is None:
            return "There are no outcome figures."
        held = (d.held_from for d in self._doubts if d.held_from and d.slice.contains(key))
        last = min([snapshot.trailing.end, *held]) - DAY
        today = snapshot.as_of.astimezone(self.model.zone).date()
        days = (today - last).days + (snapshot.days_old or 0)
        return (
            f"The newest outcome figures cover {words.plural(self.model.unit)} up to "
            f"{words.long_day(last)}, {words.counted(days, 'day')} ago."
        )


def _where(places: Sequence[Slice], joint: str) -> str:
    if len(places) > 3:
        others = words.counted(len(places) - 2, "more group")
        return f"{', '.join(map(words.where, places[:2]))} {joint} for {others}"
    return words.listing([words.where(key) for key in places], joint=joint)
