"""The one verdict on a model and on each of its slices, for a run, a review or a single file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from monitor.alerts.advice import steps_for
from monitor.alerts.findings import Findings
from monitor.alerts.rules import PAGING_RULES, is_failure
from monitor.alerts.standards.requirements import requirements
from monitor.alerts.standards.targets import lagging_groups
from monitor.results.alerts import Alert, Incident, incidents
from monitor.results.requirements import Requirement
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus
from monitor.results.verdicts import Badge, Reason, Use, Verdict

Fault = tuple[str, Slice]  # a paging rule, and where it is met


def with_verdicts(findings: Findings, status: MonitorStatus) -> MonitorStatus:
    """Add every slice's requirements, verdict and advice."""
    headline, year = findings.headline, findings.year
    recent = (headline, *findings.windows)
    keys = [OVERALL, *(key for period in recent for key in findings.watched(period))]
    # A slice with no prediction since before the headline has nothing left to show.
    present = [headline, *(w for w in findings.windows if not headline or w.start >= headline.end)]
    of_present = (key for period in present for key in findings.watched(period))
    required = requirements(findings, status, list(dict.fromkeys([OVERALL, *of_present])))
    met = {(one.metric, one.slice) for one in required if one.state == "met"}
    gaps = (
        replace(gap, lasts=(PAGING_RULES[gap.rule].metric, gap.slice) not in met)
        for gap in status.standing_gaps
    )
    status = replace(
        status,
        requirements=tuple(required),
        standing_gaps=tuple(gaps),
        lagging=lagging_groups(
            headline, findings.watched(headline), findings.sound_slices(headline, status)
        ),
        lagging_over_the_year=lagging_groups(
            year, findings.watched(year), findings.sound_slices(year, status)
        ),
    )
    keys += [*(alert.slice for alert in findings.alerts), *(one.slice for one in status.doubts)]
    verdicts = (_Case(findings, status, key).verdict() for key in dict.fromkeys(keys))
    return replace(status, verdicts=tuple(verdicts))


@dataclass(frozen=True)
class _Case:
    """All that bears on one slice. Everything bears on the whole model."""

    findings: Findings
    status: MonitorStatus
    key: Slice

    def verdict(self) -> Verdict:
        reason, faults = self._reason(), self._faults
        uses: list[Use] = [*self.findings.uses, "ranking"]
        unreliable = {use: self._places(faults, use) for use in uses}
        shown = [use for use in uses if self.key not in unreliable[use] and self._is_decided(use)]
        reliable = shown[:-1] if "ranking" in shown and not self._is_unseen else []
        failing = [key for use in shown for key in unreliable[use]]
        # While the whole is undecided, a group may already be known to fall short.
        spoken_of = uses if reason == "undecided" else shown if reliable else []
        short = (key for use in spoken_of for key in self._exceptions(use, unreliable[use]))
        exceptions = [key for key in short if not any(place.contains(key) for place in failing)]
        named = {*exceptions, *(key for _, key in faults)}
        failing_at = [self.key] * bool(self._inherited)
        failing_at += [key for incident in self._failing for key in incident.places]
        return Verdict(
            self.key,
            reason,
            self._badge(),
            unreliable=tuple((use, tuple(places)) for use, places in unreliable.items() if places),
            reliable=tuple(reliable),
            is_as_before=self._is_as_before,
            exceptions=tuple(dict.fromkeys(exceptions)),
            unjudged=tuple(
                key for key in self._undecided_groups(shown) if reliable and key not in named
            ),
            failing_at=tuple(dict.fromkeys(failing_at)) if reason == "failing" else (),
            firing=tuple(incident.lead.key for incident in self._firing),
            silenced=tuple(incident.lead.key for incident in self._silenced),
            inherited=tuple(page.key for page in self._inherited),
            shortfall=next(iter(self._shortfalls), None),
            steps=steps_for(self.findings, self.status, self.key, self._firing, exceptions),
        )

    def _reason(self) -> Reason:
        """What is known to be wrong with the model stays wrong, whatever cannot be seen."""
        applies: dict[Reason, object] = {
            "failing": self._failing or any(not page.silenced for page in self._inherited),
            "unseen": self._is_unseen,
            "check labels": any(incident.pages for incident in self._firing),
            "short": self._shortfalls and (self._firing or not (self._silenced or self._inherited)),
            "warning": self._firing,
            "silenced": self._silenced or self._inherited,
        }
        return next((reason for reason, is_met in applies.items() if is_met), self._lack or "sound")

    @cached_property
    def _alerts(self) -> list[Alert]:
        return [a for a in self.findings.alerts if self.key == OVERALL or a.covers(self.key)]

    @cached_property
    def _firing(self) -> list[Incident]:
        return incidents(alert for alert in self._alerts if not alert.silenced)

    @cached_property
    def _silenced(self) -> list[Incident]:
        return incidents(alert for alert in self._alerts if alert.silenced)

    @cached_property
    def _failing(self) -> list[Incident]:
        return [incident for incident in self._firing if is_failure(incident.lead)]

    @cached_property
    def _is_unseen(self) -> bool:
        doubts = self.status.doubts
        return self.findings.is_incomplete or any(doubt.applies_to(self.key) for doubt in doubts)

    @cached_property
    def _faults(self) -> list[Fault]:
        paging = [*self._failing, *(one for one in self._silenced if is_failure(one.lead))]
        faults = [
            (alert.rule, alert.slice)
            for incident in paging
            for alert in incident.alerts
            if alert.rule in PAGING_RULES and alert.slice in incident.places
        ]
        faults += [(page.rule, self.key) for page in self._inherited]
        # A page of the same rule places the shortfall better.
        paged = {rule for rule, _ in faults}
        short = (rule for rule in self._shortfalls if rule not in paged and not self._is_unseen)
        return [*faults, *((rule, self.key) for rule in short)]

    @cached_property
    def _inherited(self) -> list[Alert]:
        return self.findings.inherited_by(self.key)

    @cached_property
    def _required(self) -> list[Requirement]:
        return self.status.requirements_of(self.key)

    @cached_property
    def _shortfalls(self) -> list[str]:
        """The rules whose requirements it does not meet, unless only a page says so."""
        not_met = (one for one in self._required if one.state == "not met")
        return [one.rule for one in not_met if one.is_missed or not one.is_paging]

    @property
    def _is_as_before(self) -> bool:
        of_flags = (one for one in self._required if PAGING_RULES[one.rule].use == "flags")
        return any(one.is_against_the_past for one in of_flags)

    def _is_decided(self, use: Use) -> bool:
        return bool(self._required) and not any(self._is_open(r, [use]) for r in self._required)

    def _is_open(self, one: Requirement, uses: Sequence[Use]) -> bool:
        """Evidence that a page has placed elsewhere does not count against the rest."""
        is_placed = one.obstacle == "evidence" and one.rule in dict(self._faults)
        return one.state == "undecided" and PAGING_RULES[one.rule].use in uses and not is_placed

    @cached_property
    def _lack(self) -> Reason | None:
        """Why the evidence is too thin to vouch for the model, if it is."""
        headline = self.findings.headline
        if headline is None:
            return "not mature" if self.findings.windows else "no predictions"
        if self.key not in headline.slices:
            return "no rows"
        return "undecided" if any(one.state != "met" for one in self._required) else None

    def _undecided_groups(self, uses: Sequence[Use]) -> list[Slice]:
        every = self.status.requirements if self.key == OVERALL else ()
        found = (one.slice for one in every if self._is_open(one, uses))
        failing = {one.slice for one in every if one.state == "not met"}
        return [key for key in dict.fromkeys(found) if key != OVERALL and key not in failing]

    def _places(self, faults: Iterable[Fault], use: Use) -> list[Slice]:
        found = [
            key
            for rule, key in faults
            if use in (PAGING_RULES[rule].use, *PAGING_RULES[rule].also_spoils)
        ]
        is_everywhere = any(key.contains(self.key) for key in found)
        return [self.key] if is_everywhere else list(dict.fromkeys(found))

    def _exceptions(self, use: Use, failing: Sequence[Slice]) -> list[Slice]:
        """Groups that fall short by themselves, and not only through a place that is failing."""
        if self.key != OVERALL:
            return []
        status, has_floor = self.status, self.findings.settings.recall_floor is not None
        short = [(m.rule, m.slice) for m in status.misses if m.is_worse_than_whole or not failing]
        short += [(gap.rule, gap.slice) for gap in status.standing_gaps if gap.lasts]
        groups = self._places(((rule, key) for rule, key in short if key != OVERALL), use)
        # With no floor to hold a group's recall to, it is held to everyone else's.
        groups += status.lagging if use == "flags" and not has_floor else ()
        nests = (nest for window in self.findings.windows for nest in window.nests)
        inside = {part for nest in nests if nest.whole in failing for part in nest.parts}
        return [k for k in groups if k not in inside]

    def _badge(self) -> Badge | None:
        here = [incident for incident in self.findings.incidents if self.key in incident.places]
        status, key = self.status, self.key
        gaps = {gap.rule for gap in status.standing_gaps if gap.slice == key}
        of_floors = (one for one in self._required if one.source == "floor" and key != OVERALL)
        misses = (PAGING_RULES[one.rule] for one in of_floors if one.is_missed)
        applies: dict[Badge, object] = {
            "page": any(incident.lead.rule in PAGING_RULES for incident in here),
            "blind": any(doubt.slice == key for doubt in status.doubts),
            "under": any(rule.use == "flags" and rule.name not in gaps for rule in misses),
            "warning": here,
            "gap": gaps,
        }
        return next((badge for badge, is_met in applies.items() if is_met), None)
