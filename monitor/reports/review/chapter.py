"""One model's part of a review."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from zoneinfo import ZoneInfo

from monitor.alerts.lifecycle.episodes import Episode, episodes
from monitor.alerts.rules import PAGING_RULES, RULES
from monitor.disclosure.small_slices import shown
from monitor.reports.changes import ChangeCard, change_cards
from monitor.reports.gaps import Gaps, gaps
from monitor.reports.groups import Listing, listing
from monitor.reports.review.history import Entry, history, inputs_text, unwatched_text
from monitor.reports.scope import Scope
from monitor.resources import version
from monitor.results.periods import Period, Window
from monitor.results.requirements import Requirement
from monitor.results.review import ModelReview
from monitor.results.slices import OVERALL
from monitor.results.snapshot import Snapshot
from monitor.results.verdicts import STATES
from monitor.stats.intervals import Estimate
from monitor.text import words
from monitor.text.advice import also_missed
from monitor.text.alerts import subject_of
from monitor.text.review import review_notes, stretch_notes
from monitor.text.verdict import ShownVerdict, heading, miss_text

_COMPARED = (
    "predictions", "prevalence", "flag_rate", "recall_without_care", "recall", "precision",
    "specificity", "roc_auc", "average_precision", "observed_expected", "calibration_slope",
    "brier", "recall_in_horizon", "lead_time_median", "flags_per_event_caught", "override_rate",
    "intervention_rate", "untreated_observed_expected", "untreated_calibration_slope",
)  # fmt: skip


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
        snapshot = replace(
            monitored,
            windows=tuple(w for w in monitored.windows if w.span.overlaps(self.dates)),
            trailing=shown(period) if period.slices else None,
            reference=self.review.reference and shown(self.review.reference),
            year=None,
            alerts=tuple(a for one in self.episodes for a in one.incident.alerts),
            status=self.review.status,
        )
        scope = Scope.of(self.review.model, snapshot)
        changes = tuple(change for change in scope.changes if change.date < self.dates.end)
        return replace(scope, changes=changes, end=self.dates.end)

    @cached_property
    def groups(self) -> Listing | None:
        return listing(self.scope, in_full=True) if self.scope.headline else None

    @cached_property
    def gaps(self) -> Gaps | None:
        return gaps(self.scope, self.groups) if self.groups else None

    @cached_property
    def episodes(self) -> list[Episode]:
        return episodes(self.review.model, self._monitored.alerts, self.dates, self.review.as_of)

    @property
    def pages(self) -> list[Episode]:
        """The faults of the model that were bad enough to page, whether or not anyone was told."""
        return [one for one in self.episodes if one.incident.lead.rule in PAGING_RULES]

    @property
    def blind(self) -> list[Episode]:
        every = self.episodes
        return [e for e in every if any(RULES[a.rule].is_of_sight for a in e.incident.alerts)]

    @property
    def history(self) -> list[Entry]:
        return history(self.review, self._monitored, self.episodes)

    @property
    def changes(self) -> list[ChangeCard]:
        """Those made within the dates, each as the last run judged it."""
        every = self._monitored.status.changes
        return change_cards((one for one in every if one.is_within(self.dates)), OVERALL)

    @property
    def notes(self) -> list[str]:
        return review_notes(self.review)

    @property
    def notes_before(self) -> list[str]:
        return stretch_notes(self.review, self.review.before) if self.review.before else []

    @cached_property
    def misses(self) -> list[Requirement]:
        """The whole model's, and then each group's that is not just another miss again."""
        found = self.review.status.misses
        everywhere = {miss.rule for miss in found if miss.slice == OVERALL}
        own = (
            m
            for m in found
            if m.slice == OVERALL or m.rule not in everywhere or m.is_worse_than_whole
            if m not in self._echoes
        )
        return sorted(own, key=lambda miss: miss.slice != OVERALL)

    @cached_property
    def _echoes(self) -> list[Requirement]:
        """Groups' misses that a page may explain: they are no worse than everyone's."""
        places = {key for one in self.pages for key in one.incident.places}
        return [
            miss
            for miss in self.review.status.misses
            if places and miss.slice not in {OVERALL, *places} and not miss.is_worse_than_whole
        ]

    @property
    def verdict(self) -> ShownVerdict:
        all_paged = all(one.has_paged or one.is_silenced for one in self.pages)
        return heading(self.scope.verdict, "paged" if all_paged else "failed")

    @property
    def urgency(self) -> tuple[int, ...]:
        """The lowest is the most in need of a committee's time."""
        rank = list(STATES).index(self.scope.verdict.reason)
        return rank, -len(self.pages), -len(self.misses), -len(self.review.status.lagging)

    @property
    def findings(self) -> list[str]:
        """The most serious first."""
        dated = partial(_dated, zone=self.review.model.zone)
        fates = {
            "Paged": [one for one in self.pages if one.has_paged],
            "Held back by a silence": [one for one in self.pages if one.is_silenced],
            "Found after it had ended": [
                one for one in self.pages if not (one.has_paged or one.is_silenced)
            ],
        }
        paged = [f"{fate}: {'; '.join(map(dated, each))}." for fate, each in fates.items() if each]
        blind = list(map(dated, self.blind))
        short = [miss_text(self.scope.snapshot, miss) for miss in self.misses]
        short, echoes = short[:5], [(miss.rule, miss.slice, "") for miss in self._echoes]
        untold = len(self.review.status.misses) - len(short) - len(echoes)
        short += [also_missed(echoes)] if echoes else []
        if untold:
            short.append("Other groups miss a target too, and are marked in the model's tables.")
        unfinished = {key for key in self.scope.verdict.firing if key[0] not in PAGING_RULES}
        warnings = [
            words.lower_first(subject_of(one.incident.lead))
            for one in self.episodes
            if one.incident.lead.key in unfinished
        ]
        found = [
            *paged,
            *short,
            self.gaps.sentence if self.gaps and self.gaps.lower else None,
            f"Warnings firing at the end: {words.listing(warnings)}." if warnings else None,
            f"The monitor could not see everything: {words.listing(blind)}." if blind else None,
        ]
        return list(filter(None, found))

    @property
    def unwatched(self) -> str | None:
        """It bears on the monitoring, and not on the figures, which are read afresh."""
        gaps = self.review.unwatched
        return unwatched_text(gaps) if gaps and self.review.monitored else None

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


def _dated(episode: Episode, zone: ZoneInfo) -> str:
    incident, (start, end) = episode.incident, episode.dates
    when = words.dates(start, end) if end < date.max else f"{words.long_day(start)} on"
    if episode.found_at:
        when += f", found on {words.long_day(episode.found_at.astimezone(zone))}"
    said = f"{words.lower_first(subject_of(incident.lead, places=incident.places))} (from {when})"
    return f"{said}, while {inputs}" if (inputs := inputs_text(incident)) else said
