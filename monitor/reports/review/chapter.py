"""One model's part of a review."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from typing import NamedTuple

from monitor.alerts.rules import PAGING_RULES
from monitor.disclosure.small_slices import shown
from monitor.disclosure.too_few import has_too_few
from monitor.reports.gaps import Gaps, gaps
from monitor.reports.groups import Listing, listing
from monitor.reports.review.history import Entry, history, is_blind
from monitor.reports.scope import Scope
from monitor.reports.targets import Miss, misses
from monitor.resources import version
from monitor.results.alerts import Incident, incidents
from monitor.results.periods import Period, Window
from monitor.results.review import ModelReview
from monitor.results.slices import OVERALL
from monitor.results.snapshot import Snapshot
from monitor.results.status import MonitorStatus
from monitor.stats.intervals import Estimate
from monitor.text import words
from monitor.text.alerts import subject_of
from monitor.text.review import review_notes, stretch_notes

_COMPARED = (
    "predictions", "prevalence", "flag_rate", "recall", "precision", "specificity", "roc_auc",
    "average_precision", "observed_expected", "calibration_slope", "brier", "recall_in_horizon",
    "lead_time_median", "flags_per_event_caught", "override_rate", "intervention_rate",
    "untreated_observed_expected",
)  # fmt: skip


class Standing(NamedTuple):
    """The lowest rank is the most in need of a committee's time."""

    rank: int
    title: str
    mood: str


@dataclass(frozen=True)
class Chapter:
    review: ModelReview

    @property
    def dates(self) -> Window:
        return self.review.chosen.period.span

    @cached_property
    def _monitored(self) -> Snapshot:
        review = self.review
        return review.monitored or Snapshot(review.model.name, review.as_of, "", version())

    @cached_property
    def scope(self) -> Scope:
        """The chosen dates are its headline. Nothing in it is of today."""
        monitored, period = self._monitored, self.review.chosen.period
        status = monitored.status
        snapshot = replace(
            monitored,
            windows=tuple(w for w in monitored.windows if w.span.overlaps(self.dates)),
            trailing=shown(period) if period.slices else None,
            reference=self.review.reference and shown(self.review.reference),
            year=None,
            alerts=monitored.alerts_within(self.dates),
            status=MonitorStatus(
                suspect_windows=status.suspect_windows,
                switches=tuple(s for s in status.switches if s.day < self.dates.end),
            ),
        )
        scope = Scope.of(self.review.model, snapshot)
        return replace(scope, changes=tuple(c for c in scope.changes if c.date < self.dates.end))

    @cached_property
    def groups(self) -> Listing | None:
        return listing(self.scope, in_full=True) if self.scope.headline else None

    @cached_property
    def gaps(self) -> Gaps | None:
        return gaps(self.scope, self.groups) if self.groups else None

    @cached_property
    def misses(self) -> list[Miss]:
        """The whole model's, then the groups' that are not just the same fault, worst first."""
        found = misses(self.scope)
        overall = {miss.rule: miss.estimate.value or 0 for miss in found if miss.slice == OVERALL}

        def is_its_own(miss: Miss) -> bool:
            low, high = miss.estimate.bounds
            return miss.rule not in overall or not low <= overall[miss.rule] <= high

        def shortfall(miss: Miss) -> float:
            target = self.scope.floor if miss.metric == "recall" else 1
            return abs(log(max(miss.estimate.value or 0, 1e-3) / (target or 1)))

        groups = [
            m for m in found if m.slice != OVERALL and (m.metric == "recall" or is_its_own(m))
        ]
        whole = [miss for miss in found if miss.slice == OVERALL]
        return [*whole, *sorted(groups, key=shortfall, reverse=True)]

    @cached_property
    def incidents(self) -> list[Incident]:
        return incidents(self.scope.snapshot.alerts)

    @property
    def pages(self) -> list[Incident]:
        return [i for i in self.incidents if i.lead.rule in PAGING_RULES]

    @property
    def blind(self) -> list[Incident]:
        return [i for i in self.incidents if any(map(is_blind, i.alerts))]

    @property
    def history(self) -> list[Entry]:
        return history(self.review.model, self._monitored, self.dates)

    @property
    def notes(self) -> list[str]:
        return review_notes(self.review)

    @property
    def notes_before(self) -> list[str]:
        return stretch_notes(self.review, self.review.before) if self.review.before else []

    @cached_property
    def standing(self) -> Standing:
        result, holes = self.scope.result, self.review.chosen.holes
        if any(not incident.lead.is_suspect for incident in self.pages):
            return Standing(0, "Paged", "page")
        if any(miss.slice == OVERALL for miss in self.misses):
            return Standing(1, "Missed its targets", "page")
        if self.review.error or self.blind or any(h.lack != "not mature" for h in holes):
            return Standing(2, "Not fully seen" if result else "Cannot tell", "blind")
        if self.misses or (self.gaps and self.gaps.lower):
            return Standing(3, "Some groups fall short", "gap")
        if result is None or result.positives is None or has_too_few(result):
            return Standing(4, "Not enough data", "waiting")
        return Standing(5, "No fault found", "good")

    @property
    def urgency(self) -> tuple[int, ...]:
        return self.standing.rank, -len(self.pages), -len(self.misses)

    @property
    def findings(self) -> list[str]:
        """The most serious first."""
        leads = [incident.lead for incident in self.pages]
        paged = [
            f"{words.lower_first(subject_of(a))}, from {words.long_day(a.opened_window)}"
            + (" and still firing" if a.state == "firing" else "")
            for a in leads
        ]
        blind = [words.lower_first(subject_of(incident.lead)) for incident in self.blind]
        short = [miss.in_words(self.scope.floor) for miss in self.misses]
        short = short[:5]
        if len(misses(self.scope)) > len(short):
            short.append("Other groups miss a target too, and are marked in the model's tables.")
        found = [
            f"Paged: {'; '.join(paged)}." if paged else None,
            *short,
            self.gaps.sentence if self.gaps and self.gaps.lower else None,
            f"The monitor could not see everything: {words.listing(blind)}." if blind else None,
        ]
        return list(filter(None, found))

    @property
    def periods(self) -> dict[str, Period]:
        """Those that are set side by side."""
        before = self.review.before
        every = {
            "These dates": self.scope.headline,
            "The period before": shown(before.period) if before else None,
            "Reference": self.scope.snapshot.reference,
        }
        return {name: period for name, period in every.items() if period and period.slices}

    @property
    def compared(self) -> dict[str, list[Estimate]]:
        periods = self.periods.values()
        measured = {
            name for p in periods if OVERALL in p.slices for name in p.slices[OVERALL].metrics
        }
        return {
            name: [self.scope.estimate(period, name) for period in periods]
            for name in _COMPARED
            if name in measured
        }
