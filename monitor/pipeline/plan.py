"""What a run reads, keeps, holds and drops. Nothing here touches the source or the store."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from typing import Literal, NamedTuple

from monitor.config.model import Model
from monitor.ingest.survey import Survey
from monitor.measure.expected import ExpectedRisk, risk_without_care
from monitor.measure.open_stays import revisit_span
from monitor.pipeline.purges import (
    first_day_with_rows,
    labels_purged_before,
    lost_labels,
    lost_predictions,
)
from monitor.results.calendar import DAY, Calendar
from monitor.results.counts import ReferenceProfile
from monitor.results.fingerprint import config_fingerprint, fingerprint, label_fingerprint
from monitor.results.periods import Kind, Period, Status, Window
from monitor.results.slices import OVERALL
from monitor.results.snapshot import RunState
from monitor.results.soundness import FeedFault, held_feeds
from monitor.store.models import History

Depth = Literal["recent", "full", "forget_purged"]
# Of a window. One that is "purged" keeps its stored result, though its rows have left the source.
Fate = Literal["keep", "purged", "replace", "forget", "drop"]
Read = Mapping[Window, Period | None]  # the windows that held rows; None where nothing had changed

_SPARE_WINDOWS = 2  # the newest that are due may prove empty, or still have stays open


def settled_stretch(model: Model, history: History, as_of: datetime, depth: Depth) -> Window | None:
    """The oldest windows, which had been mature for `revisit` when they were last read."""
    if (
        depth != "recent"
        or not history.as_of
        or history.config_fingerprint != config_fingerprint(model)
    ):
        return None
    stored, calendar = _stored_windows(model, history), Calendar.of(model)
    cutoff = min(as_of, history.as_of) - revisit_span(model)
    ends = [
        w.end for w, p in stored.items() if p.status == "mature" and calendar.matures(w) <= cutoff
    ]
    return Window(min(stored).start, max(ends)) if ends else None


def _stored_windows(model: Model, history: History) -> dict[Window, Period]:
    """Less those of another grain, which the config had before."""
    calendar = Calendar.of(model)
    return {p.span: p for p in history.windows if calendar.window_of(p.start) == p.span}


class Hold(NamedTuple):
    """How a window is measured. One in which every site is held counts as still maturing."""

    status: Status
    sites: tuple[str, ...] = ()


@dataclass(frozen=True)
class ProfileOrder:
    span: Window
    windows: Sequence[Window]  # to read: none, if the stored profile is settled
    stored: ReferenceProfile | None
    may_be_purged: bool
    lacks_labels: bool = False

    def result(self, measured: ReferenceProfile | None) -> ReferenceProfile | None:
        """The stored profile outlasts a purge of its rows, and its risks a purge of its labels."""
        stored = self.stored
        if stored and (measured is None or measured.rows < stored.rows):
            return stored if self.may_be_purged else measured
        if stored and measured and self.lacks_labels and stored.fingerprint == measured.fingerprint:
            return replace(measured, joint=stored.joint, event_repeats=stored.event_repeats)
        return measured


@dataclass(frozen=True)
class PoolOrder:
    kind: Kind
    members: Sequence[Period]
    digest: str
    stored: Period | None
    risk: ExpectedRisk | None = None  # what treated rows are counted by, if care is recorded

    @property
    def is_current(self) -> bool:
        return self.stored is not None and self.stored.fingerprint == self.digest

    def result(self, measured: Period) -> Period | None:
        """The stored pool outlasts a purge of its rows."""
        is_purged = measured.predictions < sum(window.predictions for window in self.members)
        span = Window(self.members[0].start, self.members[-1].end)
        if self.stored and is_purged and self.stored.span == span:
            return self.stored
        return measured if measured.slices else None


@dataclass(frozen=True)
class PoolRule:
    """Which windows a pool is of, once their results are known."""

    kind: Kind
    span: Window
    newest: int | None  # of the mature windows in the span, or else all
    targets: str  # what the pool depends on besides its windows
    stored: Sequence[Period]
    risk: ExpectedRisk | None = None

    def order(self, windows: Iterable[Period]) -> PoolOrder | None:
        mature = [w for w in windows if w.slices and w.status == "mature"]
        pooled = [w for w in mature if self.span.covers(w.span)][-(self.newest or 0) :]
        if not pooled:
            return None
        digest = fingerprint(self.targets, *(window.fingerprint for window in pooled))
        same = (pool for pool in self.stored if pool.end == pooled[-1].end)
        stored = max(same, key=lambda pool: pool.start == pooled[0].start, default=None)
        return PoolOrder(self.kind, pooled, digest, stored, self.risk)


@dataclass(frozen=True)
class Plan:
    survey: Survey
    history: History
    settled: Window | None  # the stretch that was not surveyed, and is not read
    forget_purged: bool = False

    @property
    def model(self) -> Model:
        return self.survey.reader.model

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar.of(self.model)

    @cached_property
    def stored(self) -> dict[Window, Period]:
        return _stored_windows(self.model, self.history)

    @cached_property
    def windows(self) -> dict[Window, Status]:
        """Every window that is stored or may hold rows, oldest first."""
        known = sorted({*self.survey.windows(), *self.stored})
        return {window: self.calendar.status(window, self.survey.reader.as_of) for window in known}

    @property
    def to_read(self) -> dict[Window, Status]:
        return {w: self.windows[w] for w in self.survey.windows() if not self._is_settled(w)}

    def sizes(self, windows: Iterable[Window]) -> dict[Window, int]:
        rows = self.survey.sizes(list(windows))
        stored = {window: period.predictions for window, period in self.stored.items()}
        return {w: stored.get(w, 0) if self._is_settled(w) else n for w, n in rows.items()}

    @property
    def references(self) -> list[Window]:
        """The whole windows of each reference that has ended."""
        given = [self.model.reference, *(change.reference for change in self.model.changes)]
        spans = sorted({self.calendar.whole_windows(reference) for reference in given if reference})
        return [s for s in spans if self.calendar.status(s, self.survey.reader.as_of) != "open"]

    def profile_order(self, span: Window) -> ProfileOrder:
        stored, is_settled = dict(self.history.state.profiles).get(span), self._is_settled(span)
        windows = [] if stored and is_settled else list(filter(span.covers, self.windows))
        is_purged = self._is_purged_from(span.start) and not self.forget_purged
        lacks_labels = span.start < (self._labels_from or date.min) and not self.forget_purged
        return ProfileOrder(span, windows, stored, is_purged or is_settled, lacks_labels)

    def fates(self, read: Read) -> dict[Window, Fate]:
        return {window: self._fate(window, read) for window in self.windows}

    def _fate(self, window: Window, read: Read) -> Fate:
        stored, fresh = self.stored.get(window), read.get(window)
        if stored and (self._is_settled(window) or (window in read and fresh is None)):
            return "keep"
        if stored and stored.status == self.windows[window] == "mature":
            # A purge cuts into the oldest window. So does an episode whose chosen score moves to
            # a later window, and then the source still starts where it did.
            may_be_cut = window == min(read, default=None) and (
                not self.model.predictions.episode or self._is_purged_from(window.start)
            )
            same_labels = self.history.state.label_definition == label_fingerprint(self.model)
            if lost_predictions(stored, fresh, may_be_cut) or (
                same_labels and lost_labels(stored, fresh, self._labels_from)
            ):
                return "purged" if not self.forget_purged else "replace" if fresh else "forget"
        return "replace" if fresh else "drop"

    def to_hold(self, windows: Iterable[Period], faults: Sequence[FeedFault]) -> dict[Window, Hold]:
        """Windows that lack labels are measured again, without the outcomes of those sites."""
        holds = {}
        for period in windows:
            held = held_feeds(faults, period.start) & period.slices.keys()
            if held and period.status == "mature" and not self._is_settled(period.span):
                is_whole = OVERALL in held or held == {
                    k for k in period.slices if k.dimension == "site"
                }
                sites = tuple(sorted(key.group for key in held))
                holds[period.span] = Hold("maturing") if is_whole else Hold("mature", sites)
        return holds

    def _pool_rules(
        self, mature: Sequence[Window], risk: ExpectedRisk | None = None
    ) -> list[PoolRule]:
        """`mature` holds the windows that the trailing pool may be of, oldest first."""
        model, today = self.model, self.survey.reader.today
        spans: dict[Kind, Window] = {}
        if mature:
            spans["trailing"] = Window(mature[0].start, mature[-1].end)
        for span in self.calendar.references(model, self.survey.reader.as_of)[-1:]:
            spans["reference"] = span
        # The trailing pool's advice depends on the targets, and on today's policy.
        targets = repr((model.policy_on(today), model.alerts.recall_floor, model.alerts.capacity))
        return [
            PoolRule(
                kind,
                span,
                model.trailing if kind == "trailing" else None,
                targets + (risk.fingerprint if risk else ""),
                [pool for pool in self.history.pools if pool.kind == kind],
                risk,
            )
            for kind, span in spans.items()
        ]

    def likely_pools(self) -> list[PoolRule]:
        """Before any row is read. A pool that turns out to be of other windows is read again."""
        if self.model.predictions.intervention:
            return []  # allowing for care takes the reference's counts, so pools come last
        sizes = self.sizes(self.windows)
        mature = [w for w, status in self.windows.items() if status == "mature" and sizes[w]]
        held = [window for window, period in self.stored.items() if period.held_sites]
        rules = self._pool_rules(mature[-self.model.trailing - _SPARE_WINDOWS :])
        return [rule for rule in rules if not any(map(rule.span.covers, held))]

    def pools(self, windows: Sequence[Period]) -> list[PoolRule]:
        """Of the windows that stand."""
        mature = [w.span for w in windows if w.slices and w.status == "mature"]
        risk = risk_without_care(self.model, windows, self.survey.reader.as_of)
        return self._pool_rules(mature[-self.model.trailing :], risk)

    def next_state(
        self, profiles: Mapping[Window, ReferenceProfile], fates: Mapping[Window, Fate]
    ) -> RunState:
        # Labels from before the first prediction are not expected to have one, and after a purge
        # nor are those that follow it closely. There, and in settled history, the old count stands.
        cutoff, state = self.settled.end if self.settled else self._source_start, self.history.state
        if not self.settled and self._is_purged_from(date.min):
            today = self.survey.reader.today
            cutoff = min(cutoff, today) + self.calendar.wait + DAY

        def by_day(stored: Mapping[date, int], seen: Mapping[date, int]) -> dict[date, int]:
            kept = {day: n for day, n in stored.items() if date.min < day < cutoff}
            return kept | {day: n for day, n in seen.items() if not date.min < day < cutoff}

        purged = [window.start for window, fate in fates.items() if fate == "purged"]
        purged += [start for start in state.purged if self.settled and start < cutoff]
        first = self.model.first_weeks
        remembered = None if self.forget_purged else state.first_weeks
        return RunState(
            profiles=tuple(profiles.items()),
            orphans=by_day(state.orphans, self.survey.audit.orphans),
            matched=by_day(state.matched, self.survey.audit.matched),
            undated=by_day(state.undated, self.survey.audit.undated),
            orphan_events=by_day(state.orphan_events, self.survey.audit.orphan_events),
            matched_events=by_day(state.matched_events, self.survey.audit.matched_events),
            first_label=self._first_label,
            label_definition=label_fingerprint(self.model),
            has_repeats=self.survey.reader.has_repeats,
            first_weeks=Window(first.start, first.end) if first else remembered,
            purged=tuple(sorted(purged)),
        )

    def _is_settled(self, window: Window) -> bool:
        return self.settled is not None and self.settled.covers(window)

    @property
    def _source_start(self) -> date:
        return self.settled.start if self.settled else min(self.survey.days, default=date.max)

    def _is_purged_from(self, day: date) -> bool:
        """Whether the source now starts later than the first stored window from `day` on."""
        first = min((window for window in self.stored if window.start >= day), default=None)
        counts = first and self.stored[first].counts
        return bool(
            first and counts and self._source_start > first_day_with_rows(first, counts) + DAY
        )

    @cached_property
    def _labels_from(self) -> date | None:
        return labels_purged_before(self.stored.values(), self._first_label, self.calendar)

    @property
    def _first_label(self) -> datetime | None:
        remembered, seen = self.history.state.first_label, self.survey.audit.first
        if self.settled is None or remembered is None:
            return seen
        # Only labels from the end of the settled stretch on were looked at.
        looked_from = self.calendar.midnight(self.settled.end)
        return seen if seen and seen > looked_from + 7 * DAY else remembered
