"""The one verdict on a model and on each of its slices, for a run, a review or a single file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from monitor.alerts.advice import steps_for
from monitor.alerts.findings import Findings
from monitor.alerts.rules import PAGING_RULES, is_failure
from monitor.alerts.standards.targets import lagging_groups, misses
from monitor.results.alerts import Alert, Incident, incidents
from monitor.results.figures import Harm
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import MonitorStatus
from monitor.results.too_few import has_too_few
from monitor.results.verdicts import Badge, Reason, Use, Verdict

# Guessing has a ROC-AUC of 0.5. A model is vouched for only if its whole interval is over the first
# of these. If its interval also lies under the second, the fault is its own and not the sample's.
_NEAR_GUESSING, _OF_SOME_USE = 0.55, 0.6

Fault = tuple[str, Slice]  # a paging rule, and where it is met


def with_verdicts(findings: Findings, status: MonitorStatus) -> MonitorStatus:
    """Add the misses of the headline period, and every slice's verdict and advice."""
    headline, year = findings.headline, findings.year
    sound = findings.sound_slices(headline, status)
    # A few events in one short period miss a target by chance too often, among many groups.
    measured = [key for key in sound if headline and not has_too_few(headline.slices[key])]
    status = replace(
        status,
        misses=tuple(misses(findings.settings, headline, measured)) if headline else (),
        lagging=lagging_groups(headline, findings.watched(headline), sound),
        lagging_over_the_year=lagging_groups(
            year, findings.watched(year), findings.sound_slices(year, status)
        ),
    )
    recent = (headline, *findings.windows)
    keys = [OVERALL, *(key for period in recent for key in findings.watched(period))]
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
        uses = self.findings.uses
        unreliable = {use: self._places(faults, use) for use in uses}
        can_vouch = not (self._is_unseen or self._lack or self._is_guessing)
        reliable = [use for use in uses if can_vouch and self.key not in unreliable[use]]
        exceptions = [key for use in reliable for key in self._exceptions(use, unreliable[use])]
        named = {*exceptions, *(key for _, key in faults)}
        failing_at = [self.key] * bool(self._inherited)
        failing_at += [key for incident in self._failing for key in incident.places]
        return Verdict(
            self.key,
            reason,
            self._badge(),
            unreliable=tuple((use, tuple(places)) for use, places in unreliable.items() if places),
            reliable=tuple(reliable),
            exceptions=tuple(dict.fromkeys(exceptions)),
            unjudged=tuple(key for key in self._too_small if reliable and key not in named),
            failing_at=tuple(dict.fromkeys(failing_at)) if reason == "failing" else (),
            firing=tuple(incident.lead.key for incident in self._firing),
            silenced=tuple(incident.lead.key for incident in self._silenced),
            inherited=tuple(page.key for page in self._inherited),
            shortfall=next(iter(self._shortfalls), None),
            steps=steps_for(
                self.findings, self.status, self.key, self._firing, reason == "failing"
            ),
        )

    def _reason(self) -> Reason:
        """What is known to be wrong with the model stays wrong, whatever cannot be seen."""
        applies: dict[Reason, object] = {
            "failing": self._failing or any(not page.silenced for page in self._inherited),
            "unseen": self._is_unseen,
            "guessing": self._is_guessing,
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
    def _inherited(self) -> list[Alert]:
        """A page of a wider slice holds here too, unless this slice's own figures rule it out."""
        own = {alert.rule for alert in self._alerts}
        return [
            page
            for page in self.findings.placed_pages
            if page.slice != self.key and page.slice.contains(self.key) and page.rule not in own
            if not (isinstance(page.figures, Harm) and self.key in page.figures.spares)
        ]

    @cached_property
    def _is_unseen(self) -> bool:
        doubts = self.status.doubts
        return self.findings.is_incomplete or any(doubt.applies_to(self.key) for doubt in doubts)

    @cached_property
    def _shortfalls(self) -> list[str]:
        """The rules whose targets it misses now, or has missed since the reference."""
        missed = (miss.rule for miss in self.status.misses if miss.slice == self.key)
        gaps = (
            gap.rule for gap in self.status.standing_gaps if gap.slice == self.key and gap.lasts
        )
        return list(dict.fromkeys([*missed, *gaps]))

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
    def _ranking(self) -> tuple[float, float] | None:
        """The interval of the headline ROC-AUC, where it has one and labels are not in doubt."""
        headline = self.findings.headline
        result = headline and headline.slices.get(self.key)
        if not (headline and result) or self.status.lacks_outcomes(self.key, headline):
            return None
        # Care that works can bring the observed figure down to guessing. Leaving out the treated
        # lowers it too, as it leaves out the highest scores, so the higher of the two is taken.
        figures = (result.metrics.get(name) for name in ("roc_auc", "untreated_roc_auc"))
        bounds = [auc.bounds for auc in figures if auc and auc.ci_low is not None]
        if not bounds or has_too_few(result):
            return None
        return max(low for low, _ in bounds), max(high for _, high in bounds)

    @property
    def _is_guessing(self) -> bool:
        low, high = self._ranking or (1, 1)
        return low <= _NEAR_GUESSING and high < _OF_SOME_USE

    @cached_property
    def _lack(self) -> Reason | None:
        """Why the evidence is too thin to vouch for the model, if it is."""
        headline = self.findings.headline
        if headline is None:
            return "not mature" if self.findings.windows else "no predictions"
        if (result := headline.slices.get(self.key)) is None:
            return "no rows"
        if result.positives is None or has_too_few(result):
            return "too few"
        return "unclear ranking" if self._ranking and self._ranking[0] <= _NEAR_GUESSING else None

    @property
    def _too_small(self) -> list[Slice]:
        headline = self.findings.headline
        if headline is None or self.key != OVERALL:
            return []
        results = ((key, headline.slices[key]) for key in self.findings.watched(headline))
        return [key for key, result in results if result.positives is None or has_too_few(result)]

    def _places(self, faults: Iterable[Fault], use: Use) -> list[Slice]:
        found = [key for rule, key in faults if PAGING_RULES[rule].use == use]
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
        return [k for k in groups if k not in inside and not any(p.contains(k) for p in failing)]

    def _badge(self) -> Badge | None:
        here = [incident for incident in self.findings.incidents if self.key in incident.places]
        status, key = self.status, self.key
        gaps = {gap.rule for gap in status.standing_gaps if gap.slice == key}
        misses = (PAGING_RULES[m.rule] for m in status.misses if m.slice == key != OVERALL)
        applies: dict[Badge, object] = {
            "page": any(incident.lead.rule in PAGING_RULES for incident in here),
            "blind": any(doubt.slice == key for doubt in status.doubts),
            "under": any(rule.use == "flags" and rule.name not in gaps for rule in misses),
            "warning": here,
            "gap": gaps,
        }
        return next((badge for badge, is_met in applies.items() if is_met), None)
