"""Bringing a model's results up to date: what to read again, what to keep, and what to pool."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import partial
from typing import Literal

from monitor.analysis import refusals
from monitor.analysis.calendar import DAY, Calendar, Window
from monitor.analysis.feeds import QuietFeed, quiet_label_feeds
from monitor.analysis.fingerprint import config_fingerprint, fingerprint, label_fingerprint
from monitor.analysis.purges import (
    first_day_with_rows,
    labels_purged_before,
    lost_labels,
    lost_predictions,
)
from monitor.analysis.reader import NO_TIME_FINDING
from monitor.analysis.slices import check_slice_count
from monitor.analysis.survey import Survey, survey
from monitor.analysis.tasks import WindowOrder, measure_pool, measure_windows, measure_yardstick
from monitor.config.model import Model
from monitor.results.periods import Finding, Kind, Period, Status, merge_findings
from monitor.results.snapshot import Memory
from monitor.results.tally import Yardstick
from monitor.service.workers import Workers
from monitor.store.models import History

Depth = Literal["recent", "full", "forget_purged"]
Progress = Callable[[int, int], None]  # windows done, windows to do


@dataclass
class Results:
    windows: dict[Window, Period] = field(default_factory=dict)  # all that now stand
    pools: list[Period] = field(default_factory=list)
    measured: dict[tuple[Kind, Window], Period] = field(default_factory=dict)  # new in this run
    purged: list[date] = field(default_factory=list)  # starts of windows kept from purged rows
    quiet_feeds: Sequence[QuietFeed] = ()
    findings: tuple[Finding, ...] = ()
    memory: Memory = field(default_factory=Memory)
    settled_until: date | None = None  # nothing before it was read; None in a full run
    rows_read: int = 0
    rows_dropped: int = 0
    windows_read: int = 0

    @property
    def with_predictions(self) -> list[Period]:
        return [period for _, period in sorted(self.windows.items()) if period.slices]


class Refresh:
    """Reads the source and writes nothing."""

    def __init__(
        self,
        model: Model,
        history: History,
        as_of: datetime,
        depth: Depth,
        workers: Workers,
        progress: Progress,
    ) -> None:
        self._model, self._history, self._as_of = model, history, as_of
        self._workers, self._progress = workers, progress
        self._forget_purged = depth == "forget_purged"
        self._calendar = Calendar.of(model)
        self._stored = {
            Window(period.start, period.end): period
            for period in history.windows
            if self._calendar.window_of(period.start) == (period.start, period.end)
        }
        full = depth != "recent" or history.config_fingerprint != config_fingerprint(model)
        self._settled = None if full else self._settled_stretch()
        self._results = Results(settled_until=self._settled.end if self._settled else None)
        had_repeats = self._settled is not None and history.memory.has_repeats
        self._survey: Survey = workers.call(
            partial(survey, model, as_of, self._settled, had_repeats)
        )
        self._yardsticks: dict[date, Yardstick] = {}

    def run(self) -> Results:
        refusals.refuse_empty_source(self._survey, self._stored.values())
        refusals.refuse_timeless_events(self._survey)
        self._measure_yardsticks()
        self._measure_changed_windows()
        refusals.refuse_failed_join(self._survey, self._results.with_predictions)
        self._hold_windows_on_quiet_feeds()
        self._measure_pools()
        self._workers.call(partial(refusals.refuse_changed_predictions, self._survey))
        self._collect_findings()
        return self._results

    def _settled_stretch(self) -> Window | None:
        """The oldest windows, which had been mature for `revisit` when they were last read."""
        if self._history.as_of is None:
            return None
        cutoff = min(self._as_of, self._history.as_of) - self._model.revisit
        ends = [
            window.end
            for window, period in self._stored.items()
            if period.status == "mature" and self._calendar.matures(window) <= cutoff
        ]
        return Window(min(self._stored).start, max(ends)) if ends else None

    def _is_settled(self, window: Window) -> bool:
        settled = self._settled
        return settled is not None and settled.start <= window.start and window.end <= settled.end

    def _measure_yardsticks(self) -> None:
        model, seen = self._model, self._survey
        references = [model.reference, *(change.reference for change in model.changes)]
        for span in sorted({self._calendar.whole_windows(r) for r in references if r}):
            if self._calendar.status(span, self._as_of) == "open":
                continue
            before = self._history.memory.yardsticks.get(span.end)
            found = before
            if not (before and self._is_settled(span)):
                sizes = self._sizes([w for w in self._known_windows() if _inside(w, span)])
                task = partial(measure_yardstick, seen.reader, seen.spans(sizes))
                found = self._workers.call(task) if sizes else None
                shrunk = before and (found is None or found.rows < before.rows)
                if shrunk and self._is_purged_from(span.start) and not self._forget_purged:
                    found = before
            if found:
                self._yardsticks[span.end] = found

    def _source_start(self) -> date:
        return self._settled.start if self._settled else min(self._survey.days, default=date.max)

    def _is_purged_from(self, day: date) -> bool:
        """Whether the source now starts later than the first stored window from `day` on."""
        first = min((window for window in self._stored if window.start >= day), default=None)
        tally = first and self._stored[first].tally
        if first is None or tally is None:
            return False
        return self._source_start() > first_day_with_rows(first, tally) + DAY

    def _known_windows(self) -> list[Window]:
        return sorted({*self._survey.windows(), *self._stored})

    def _sizes(self, windows: Sequence[Window]) -> dict[Window, int]:
        surveyed = self._survey.sizes(windows)
        stored = {window: period.predictions for window, period in self._stored.items()}
        return {w: stored.get(w, 0) if self._is_settled(w) else surveyed[w] for w in windows}

    def _measure_changed_windows(self) -> None:
        results, stored = self._results, self._stored
        status = {w: self._calendar.status(w, self._as_of) for w in self._known_windows()}
        to_read = {w: status[w] for w in self._survey.windows() if not self._is_settled(w)}
        found = self._measure(to_read)
        results.windows_read = len(found)

        labels_from = labels_purged_before(stored.values(), self._first_label(), self._calendar)
        same_labels = self._history.memory.label_definition == label_fingerprint(self._model)
        for window in status:
            before, fresh = stored.get(window), found.get(window)
            stands = self._is_settled(window) or (window in found and fresh is None)
            if before and not stands and before.status == status[window] == "mature":
                # Episodes move on to later windows, which looks like a purge and is none.
                at_the_cut = window == min(found, default=None) and (
                    not self._model.predictions.episode or self._is_purged_from(window.start)
                )
                purged = lost_predictions(before, fresh, at_the_cut)
                purged |= same_labels and lost_labels(before, fresh, labels_from)
                if purged and self._forget_purged:
                    # An empty revision, so that no later run brings the old one back.
                    fresh = fresh or Period("window", *window, "mature", before.threshold, {})
                elif purged:
                    results.purged.append(window.start)
                    stands = True
            if before and stands:
                results.windows[window] = before
            elif fresh:
                results.windows[window] = results.measured["window", window] = fresh
        check_slice_count(key for period in results.windows.values() for key in period.slices)

    def _first_label(self) -> datetime | None:
        remembered, seen = self._history.memory.first_label, self._survey.audit.first
        if self._settled is None or remembered is None:
            return seen
        # Only labels from the end of the settled stretch on were looked at.
        looked_from = self._calendar.midnight(self._settled.end)
        return seen if seen and seen > looked_from + 7 * DAY else remembered

    def _measure(self, statuses: Mapping[Window, Status]) -> dict[Window, Period | None]:
        batches = self._survey.batches(self._sizes(list(statuses)), self._workers.count)
        tasks = [
            partial(
                measure_windows, self._survey.reader, [self._order(w, statuses[w]) for w in batch]
            )
            for batch in batches
        ]
        found: dict[Window, Period | None] = {}
        done = 0
        self._progress(done, len(statuses))
        for batch, result in zip(batches, self._workers.run(tasks), strict=True):
            found |= result.periods
            self._results.rows_read += result.rows_read
            self._results.rows_dropped += result.rows_dropped
            done += len(batch)
            self._progress(done, len(statuses))
        return found

    def _order(self, window: Window, status: Status) -> WindowOrder:
        reference = self._model.reference_on(window.start)
        ends = self._calendar.whole_windows(reference).end if reference else date.max
        yardstick = self._yardsticks.get(ends) if window.start >= ends else None
        before = self._stored.get(window)
        return WindowOrder(window, status, yardstick, before.fingerprint if before else None)

    def _hold_windows_on_quiet_feeds(self) -> None:
        results = self._results
        results.quiet_feeds = quiet_label_feeds(results.with_predictions, self._model, self._as_of)
        held = {start for feed in results.quiet_feeds for start in feed.held}
        again: dict[Window, Status] = {
            window: "maturing"
            for window, period in results.windows.items()
            if window.start in held and period.status == "mature" and not self._is_settled(window)
        }
        counted = results.rows_read, results.rows_dropped
        for window, fresh in self._measure(again).items() if again else ():
            results.measured.pop(("window", window), None)
            results.windows[window] = fresh or self._stored[window]
            if fresh:
                results.measured["window", window] = fresh
        results.rows_read, results.rows_dropped = counted

    def _measure_pools(self) -> None:
        results, model = self._results, self._model
        mature = [period for period in results.with_predictions if period.status == "mature"]
        members: dict[Kind, list[Period]] = {"trailing": mature[-model.trailing :]}
        if reference := model.reference_on(self._calendar.today(self._as_of)):
            span = self._calendar.whole_windows(reference)
            members["reference"] = [period for period in mature if _inside(period, span)]

        orders = []
        for kind, windows in members.items():
            if not windows:
                continue
            # The trailing pool's advice depends on the targets.
            targets = repr((model.alerts.recall_floor, model.alerts.capacity))
            digest = fingerprint(targets, *(window.fingerprint for window in windows))
            before = next((pool for pool in self._history.pools if pool.kind == kind), None)
            if before and before.fingerprint == digest:
                results.pools.append(before)
                continue
            spans = self._survey.spans({Window(w.start, w.end): w.predictions for w in windows})
            task = partial(measure_pool, self._survey.reader, kind, windows, spans, digest)
            orders.append((task, before, windows))

        measured = self._workers.run([task for task, _, _ in orders])
        for (_, before, windows), pool in zip(orders, measured, strict=True):
            purged = pool.predictions < sum(window.predictions for window in windows)
            span = Window(windows[0].start, windows[-1].end)
            if before and purged and (before.start, before.end) == span:
                results.pools.append(before)
            elif pool.slices:
                results.pools.append(pool)
                results.measured[pool.kind, Window(pool.start, pool.end)] = pool

    def _collect_findings(self) -> None:
        results, starts = self._results, self._source_start()
        # Labels from before the first prediction are not expected to have one, and after a purge
        # nor are those that follow it closely. There, and in settled history, the old count stands.
        if self._settled:
            cutoff = self._settled.end
        elif self._is_purged_from(date.min):
            cutoff = min(starts, self._calendar.today(self._as_of)) + self._calendar.wait + DAY
        else:
            cutoff = starts
        earlier, now = self._history.memory.orphans, self._survey.audit.orphans
        orphans = {day: n for day, n in earlier.items() if date.min < day < cutoff}
        orphans |= {day: n for day, n in now.items() if not date.min < day < cutoff}
        results.purged += [s for s in self._history.memory.purged if self._settled and s < cutoff]
        results.rows_dropped += self._survey.without_time
        results.memory = Memory(
            self._yardsticks,
            orphans,
            self._first_label(),
            label_fingerprint(self._model),
            self._survey.reader.has_repeats,
            tuple(sorted(results.purged)),
        )
        results.findings = merge_findings(
            [
                *(finding for period in results.windows.values() for finding in period.findings),
                Finding(NO_TIME_FINDING, self._survey.without_time, dropped=True),
                Finding("label with no prediction", sum(orphans.values())),
            ]
        )


def _inside(window: Window | Period, span: Window) -> bool:
    return span.start <= window.start and window.end <= span.end
