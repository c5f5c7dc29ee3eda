"""The one test of whether a requirement is met, for a run, a review or a single file."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import ceil, inf, sqrt

import numpy as np

from monitor.alerts.findings import Findings
from monitor.alerts.rules import PAGING_RULES, is_failure
from monitor.alerts.rules.declaration import PagingRule, Target, Usual
from monitor.alerts.standards.outlook import LONGEST_POOL, Figure
from monitor.alerts.standards.targets import is_clearly_beyond
from monitor.results.alerts import Alert
from monitor.results.interim import is_interim
from monitor.results.periods import Period, SliceResult
from monitor.results.requirements import Obstacle, Requirement, with_noise
from monitor.results.slices import OVERALL, Slice
from monitor.results.status import Detection, MonitorStatus
from monitor.results.too_few import NOT_ENOUGH, has_too_few
from monitor.stats.intervals import Z95, Estimate
from monitor.stats.measure import NO_LABELS, NO_LABELS_IN
from monitor.stats.noise import with_lasting_part

_ORDER = ("recall", "roc_auc", "precision")  # and then the rest, as the rules are declared
# Of the evidence that would page. Older outcomes cannot vouch for a model while newer ones do this.
_GATHERING = 1 / 3
_MARGIN_NEEDED = (Z95 + 0.84) / Z95  # in half-widths, for a decision four times in five
_SEVERITY = ("met", "undecided", "not met")

Detections = dict[tuple[str, Slice], Detection]


def requirements(findings: Findings, status: MonitorStatus, keys: list[Slice]) -> list[Requirement]:
    """For each slice, one for each metric. Where two rules guard it, the worse finding stands."""
    uses = (*findings.uses, "ranking") if findings.has_score else findings.uses
    rules = [rule for rule in PAGING_RULES.values() if rule.use in uses]
    rules.sort(key=lambda r: _ORDER.index(r.metric) if r.metric in _ORDER else len(_ORDER))
    detections = {(one.rule, one.slice): one for one in status.detections}
    found: dict[tuple[Slice, str], Requirement] = {}
    for key in keys:
        for rule in rules:
            if one := _Trial(findings, status, detections, rule, key).requirement():
                found[key, rule.metric] = max(found.get((key, rule.metric), one), one, key=_gravity)
    return list(found.values())


def _gravity(one: Requirement) -> tuple[int, bool]:
    return _SEVERITY.index(one.state), one.is_missed


@dataclass(frozen=True)
class _Trial:
    """One rule's metric in one slice."""

    findings: Findings
    status: MonitorStatus
    detections: Detections
    rule: PagingRule
    key: Slice

    def requirement(self) -> Requirement | None:
        rule, target = self.rule, self.rule.target(self.findings.settings, self._usual)
        if target is None:
            return None
        figure = self._deciding_figure(target)
        noise = self._noise(figure) if figure else 0.0
        estimate = Estimate(None, reason=NOT_ENOUGH)
        estimate = with_noise(rule.metric, figure.estimate, noise) if figure else estimate
        is_missed = not self._lacks_labels and self._misses(target, estimate)
        is_not_met = is_missed or self._is_paging or self._is_newly_accepted
        obstacle = None if is_not_met else self._obstacle(target, estimate)
        weeks = self._weeks_needed(obstacle, target, figure)
        if weeks == inf:
            obstacle, weeks = "too small", 0
        is_above = is_missed and estimate.bounds[0] > target.aim
        whole = self._result(self.findings.headline, OVERALL)
        of_whole = rule.judged(whole)[1].value if whole else None
        return Requirement(
            rule.name, self.key, rule.metric, rule.form(self._headline_result),
            None if obstacle == "no target" else target.aim, target.source,
            "not met" if is_not_met else "undecided" if obstacle else "met",
            estimate,
            start=figure.dates.start if figure else None,
            end=figure.dates.end if figure else None,
            noise=noise,
            obstacle=obstacle,
            weeks_needed=ceil(weeks) or None,
            is_paging=self._is_paging,
            is_paging_early=self._is_paging and all(p.early or is_interim(p) for p in self._pages),
            is_missed=is_missed,
            is_above=is_above,
            is_worse_than_whole=is_missed and is_clearly_beyond(estimate, of_whole, is_above),
        )  # fmt: skip

    @staticmethod
    def _result(period: Period | None, key: Slice) -> SliceResult | None:
        return period.slices.get(key) if period else None

    @cached_property
    def _headline_result(self) -> SliceResult | None:
        return self._result(self.findings.headline, self.key)

    def _measured(self, period: Period | None) -> Figure | None:
        result = self._result(period, self.key)
        if not (period and result) or result.positives is None or has_too_few(result):
            return None
        estimate = self.rule.judged(result)[1]
        return None if estimate.ci_low is None else Figure(estimate, period.span)

    @cached_property
    def _usual(self) -> Usual | None:
        if before := self._measured(self.findings.reference):
            value = before.estimate.value or 0.0
            return Usual(value, "reference", value - before.estimate.bounds[0])
        detection = self.detections.get((self.rule.name, self.key))
        return Usual(detection.baseline, "expected") if detection else None

    def _figures(self) -> Iterator[Figure]:
        headline, outlook = self.findings.headline, self.findings.outlook
        if headline is None or self._headline_result is None:
            return iter(())
        longer = outlook.further_back(self.rule, self.key, headline.span) if outlook else ()
        if self._is_paging or self._is_gathering:  # older weeks would water the harm down
            longer = ()
        if self._has_no_labels(
            OVERALL
        ):  # they may have stopped, and older ones cannot vouch for today
            longer = ()
        every = chain([self._measured(headline)], longer)
        return (figure for figure in every if figure and figure.estimate.ci_low is not None)

    def _has_no_labels(self, key: Slice) -> bool:
        """In that slice's headline, of those that the metric needs."""
        result = self._result(self.findings.headline, key)
        reason = self.rule.judged(result)[1].reason if result and result.is_weighted else None
        return reason in (NO_LABELS, *NO_LABELS_IN.values())

    def _deciding_figure(self, target: Target) -> Figure | None:
        """The shortest period that decides it, or else the longest that there is."""
        figure = None
        for figure in self._figures():
            estimate = with_noise(self.rule.metric, figure.estimate, self._noise(figure))
            if self._misses(target, estimate) or target.is_safe(estimate):
                break
        return figure

    def _misses(self, target: Target, estimate: Estimate) -> bool:
        result = self._headline_result
        return result is not None and target.is_missed_by(estimate) and target.is_real(result)

    def _noise(self, figure: Figure) -> float:
        """What weeks that differ add to the figure's error. A single file has no weeks."""
        if self.findings.model is None:
            return 0.0
        found = (self.detections.get((self.rule.name, key)) for key in (OVERALL, self.key))
        between = [one.noise if one and one.noise else self.rule.prior_noise for one in found]
        variance = with_lasting_part(np.square(between))[-1] / max(figure.weeks, 1)
        return round(sqrt(variance) * abs(self.rule.unit_at(figure.estimate.value or 0)), 3)

    @cached_property
    def _lacks_labels(self) -> bool:
        headline = self.findings.headline
        return headline is not None and self.status.lacks_outcomes(self.key, headline)

    @cached_property
    def _is_paging(self) -> bool:
        """An interim horizon's page says nothing of a target that was set for the full one."""
        return not all(map(is_interim, self._pages))

    @cached_property
    def _pages(self) -> list[Alert]:
        pages = (alert for alert in self.findings.alerts if alert.rule == self.rule.name)
        return [page for page in pages if page.slice == self.key and is_failure(page)]

    @cached_property
    def _is_gathering(self) -> bool:
        """Evidence of harm is building up here, or a wider slice's page may hold here."""
        detection = self.detections.get((self.rule.name, self.key))
        inherited = (page.rule for page in (*self.findings.inherited_by(self.key), *self._pages))
        return bool(detection and detection.evidence > _GATHERING) or self.rule.name in inherited

    @property
    def _is_newly_accepted(self) -> bool:
        """Its page was ended by an acceptance, and the headline is from before that."""
        headline = self.findings.headline
        return any(
            (gap.rule, gap.slice) == (self.rule.name, self.key)
            and (headline is None or headline.start < gap.accepted.day)
            for gap in self.status.standing_gaps
            if gap.accepted
        )

    def _obstacle(self, target: Target, estimate: Estimate) -> Obstacle | None:
        findings = self.findings
        # Any model catches the minimum, so that vouches only for a file, which has no past.
        has_no_past = self._usual is None and findings.model is not None
        # A small group may lack labels by chance, and a site by its own choice.
        feed = self.key if self.key.dimension == "site" else OVERALL
        applies: dict[Obstacle, object] = {
            "no target": has_no_past and target.source == "minimum" and self.rule.use == "flags",
            "no outcomes": findings.headline is None,
            "labels": self._lacks_labels or (estimate.value is None and self._has_no_labels(feed)),
            "evidence": self._is_gathering,
            "too few": not target.is_safe(estimate),
        }
        return next((obstacle for obstacle, is_met in applies.items() if is_met), None)

    def _weeks_needed(
        self, obstacle: Obstacle | None, target: Target, figure: Figure | None
    ) -> float:
        """An interval narrows with the square root of the weeks in it. 0 if it is not known."""
        outlook = self.findings.outlook
        if outlook is None or obstacle not in ("no target", "no outcomes", "too few"):
            return 0
        if obstacle == "no target":
            return outlook.weeks_to_reference
        like = figure or outlook.foreseen(self.rule, self.key)
        if like is None or like.estimate.ci_low is None:
            return outlook.weeks_to_outcomes
        # Until there is a figure, the model is taken to be on its target.
        margin = _margin(target, target.aim)
        margin = min(_margin(target, figure.estimate.value or 0), margin) if figure else margin
        low, high = with_noise(self.rule.metric, like.estimate, self._noise(like)).bounds
        in_all = like.weeks * (_MARGIN_NEEDED * (high - low) / 2 / margin) ** 2
        if in_all > LONGEST_POOL:
            return inf
        so_far = figure.weeks if figure else outlook.weeks_with_outcomes(self.key)
        return max(outlook.weeks_to_outcomes + max(in_all - so_far, 0), 1)


def _margin(target: Target, value: float) -> float:
    """How far a value is from the nearest level that its interval must clear, to decide."""
    to_be_met = min(value - target.harmless[0], target.harmless[1] - value)
    to_be_missed = max(target.tolerated[0] - value, value - target.tolerated[1])
    return max(to_be_met, to_be_missed, 1e-3)
