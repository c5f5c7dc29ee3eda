"""All rules, applied to a model's results."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime

import numpy as np

from monitor.alerts import feeds, workload
from monitor.alerts.arrival import LEARNING_DAYS, Arrival, expected_arrival, learn_delays
from monitor.alerts.baseline import CHARTS, make_baseline
from monitor.alerts.drift import watch_drift
from monitor.alerts.epochs import Epoch, epochs
from monitor.alerts.estimates import early_estimates, label_free_estimates
from monitor.alerts.explain import Explanation
from monitor.alerts.incidents import group_pages, group_warnings
from monitor.alerts.ledger import Ledger
from monitor.alerts.limits import watch_limits
from monitor.alerts.outlook import chart_outlook, standing_gaps
from monitor.alerts.paging import Charts
from monitor.alerts.watch import Watch
from monitor.analysis.calendar import DAY, Calendar
from monitor.analysis.feeds import QuietFeed
from monitor.config.model import Model
from monitor.results import words
from monitor.results.judgement import Alert, Distribution, Drift, EarlyEstimate, Judgement, Outlook
from monitor.results.periods import Period
from monitor.results.tally import Yardstick
from monitor.stats.cusum import firing_level


@dataclass(frozen=True)
class Facts:
    """What a model is judged on. Nothing here is a row."""

    model: Model
    as_of: datetime
    windows: Sequence[Period]  # those with predictions, oldest first, with their tallies
    reference: Period | None = None  # the pool over the reference now in force
    yardsticks: Mapping[date, Yardstick] = field(default_factory=dict)
    quiet_feeds: Sequence[QuietFeed] = ()
    firing: Sequence[Alert] = ()  # as the last run left them
    purged_windows: int = 0


def metrics_needed(model: Model) -> set[str]:
    """Of the stored windows. Every other rule reads the tallies."""
    return {rule.metric for rule in model.alerts.rules}


def judge(facts: Facts, drift_since: date = date.min) -> Judgement:
    if not facts.windows:
        return Judgement(outlook=Outlook(notes=("No prediction has been made yet.",)))
    return _Judge(facts).run(drift_since)


class _Judge:
    def __init__(self, facts: Facts) -> None:
        self._facts, self._model = facts, facts.model
        self._calendar = Calendar.of(facts.model)
        ledger = Ledger.of(facts.windows)
        across_windows = max((y.event_repeats for y in facts.yardsticks.values()), default=1.0)
        self._ledger = replace(ledger, repeats=np.maximum(ledger.repeats, across_windows))
        self._mature = self._ledger.where(lambda window: window.status == "mature")
        timed = self._model.labels.time or self._model.labels.recorded
        self._delays = learn_delays(self._mature, self._calendar) if timed else None
        self._notes: list[str] = []

    def run(self, drift_since: date) -> Judgement:
        facts, model = self._facts, self._model
        alerts: list[Alert] = []
        drift: list[Drift] = []
        for epoch in epochs(model, self._ledger, facts.as_of):
            yardstick = facts.yardsticks.get(epoch.span.end) if epoch.span else None
            watch = Watch(model, yardstick.subject_repeats if yardstick else 1.0)
            figures, distributions = self._warn(watch, epoch, yardstick, drift_since)
            warnings = _closed(watch.warnings, epoch.ended)
            still_on = {a: watch.warnings[a] for a in warnings if a.state == "firing"}
            charts = self._charts(epoch)
            pages = self._pages(charts, epoch, warnings) if charts else []
            alerts += [
                *pages,
                *group_warnings(still_on, model.site),
                *(a for a in warnings if a not in still_on),
            ]
            drift += figures

        # From here on, only the epoch in force.
        recent = _newest(self._mature)
        outlook = Outlook(
            tuple(chart_outlook(model, charts, recent, _newest(self._ledger))) if charts else (),
            tuple(standing_gaps(model, facts.reference))
            if facts.reference and epoch.is_mature
            else (),
            tuple(distributions),
        )
        estimates = tuple(self._estimates(epoch, recent))
        self._note_blind_spots(epoch)
        return Judgement(
            estimates, tuple(drift), tuple(alerts), replace(outlook, notes=tuple(self._notes))
        )

    def _warn(
        self, watch: Watch, epoch: Epoch, yardstick: Yardstick | None, since: date
    ) -> tuple[list[Drift], list[Distribution]]:
        workload.watch_volume(watch, epoch)
        workload.watch_overrides(watch, epoch)
        feeds.watch_label_quality(watch, epoch)
        if epoch.ended is None:  # these need no reference, so they see all of history once
            ended = self._ledger.where(lambda window: window.status != "open")
            workload.watch_capacity(watch, ended)
            self._notes += watch_limits(watch, ended)
            feeds.watch_prediction_feed(watch, self._ledger, self._facts.as_of)
            today = self._calendar.today(self._facts.as_of)
            self._notes += feeds.watch_label_feed(watch, self._facts.quiet_feeds, today)
        return watch_drift(watch, epoch.watched, yardstick, since) if yardstick else ([], [])

    def _arrival(self, maturing: Ledger) -> Arrival | None:
        if self._delays is None or not maturing:
            return None
        arrival = expected_arrival(maturing, self._delays, self._calendar, self._facts.as_of)
        starts = {window.start for window in maturing.windows}
        silent = [feed.slice for feed in self._facts.quiet_feeds if feed.held & starts]
        unaffected = [all(key.excludes(other) for other in silent) for key in maturing.slices]
        return replace(arrival, on_pace=arrival.on_pace & np.array(unaffected))

    def _charts(self, epoch: Epoch) -> Charts | None:
        if not epoch.is_mature:
            return None
        model, watched, settings = self._model, epoch.watched, self._model.alerts
        baseline = make_baseline(
            epoch.labelled_reference,
            len(watched.slices),
            settings.recall_floor,
            model.score_kind != "rank",
        )
        is_mature = np.array([window.status == "mature" for window in watched.windows], bool)
        is_newer = np.arange(len(watched)) > np.flatnonzero(is_mature).max(initial=-1)
        arrival = self._arrival(watched.take(is_newer)) if settings.early else None
        level = firing_level(
            self._calendar.per_year, max(baseline.charts, 1), settings.false_page_budget
        )
        charted = watched.take(is_mature | (is_newer & (arrival is not None)))
        coverage = (epoch.labelled_reference or self._mature).usual_coverage
        return Charts(charted, int(is_mature.sum()), baseline, level, arrival, coverage)

    def _pages(self, charts: Charts, epoch: Epoch, warnings: Sequence[Alert]) -> list[Alert]:
        first = epoch.watched.windows[0].start if epoch.watched else date.max
        stored = [a for a in self._facts.firing if a.early and a.opened_window >= first]
        signals = {}
        for signal in charts.signals(stored):
            (rule, topic), episode = CHARTS[signal.chart], signal.episode
            summary = Explanation(self._model, charts, epoch.labelled_reference, signal).paragraph(
                warnings
            )
            resolved = None if episode.cleared is None else charts.start_of(episode.cleared)
            alert = Alert(
                rule, charts.ledger.slices[signal.at], topic, "page",
                "resolved" if resolved else "firing", charts.start_of(episode.began),
                summary, resolved, signal.early,
            )  # fmt: skip
            signals[alert] = signal
        if epoch.ended:
            return _closed(signals, epoch.ended)
        firing = {alert: signal for alert, signal in signals.items() if alert.state == "firing"}
        # With early evidence out of sight, what it raised is neither confirmed nor cleared.
        keys, arrival = {alert.key for alert in firing}, charts.arrival
        unjudged = [
            alert
            for alert in stored
            if arrival and alert.key not in keys and alert.slice in charts.ledger.slices
            and alert.opened_at and charts.start_of(charts.mature) < alert.opened_at.date()
            and not arrival.on_pace[charts.ledger.slices.index(alert.slice)]
        ]  # fmt: skip
        return [*group_pages(firing, charts), *unjudged, *(a for a in signals if a not in firing)]

    def _estimates(self, epoch: Epoch, recent: Ledger) -> Iterable[EarlyEstimate]:
        # A window that is held behind mature ones is missing labels, not waiting for them.
        after = self._mature.windows[-1].start if self._mature else date.min
        maturing = self._ledger.where(lambda w: w.status == "maturing" and w.start > after)
        if arrival := self._arrival(maturing):
            if not arrival.on_pace.all():
                self._notes.append(
                    "Labels are not arriving at their usual pace, so early estimates and early "
                    "pages are paused for the slices affected."
                )
            coverage = recent.usual_coverage
            return early_estimates(maturing, arrival, coverage, self._model.score_kind != "rank")
        if maturing and epoch.labelled_reference:
            self._notes.append(
                "With no label delays to learn from, estimates for maturing windows come from the "
                "scores alone. They cannot see a change in what a score means, and never page."
            )
            return label_free_estimates(maturing, epoch.labelled_reference)
        return ()

    def _note_blind_spots(self, epoch: Epoch) -> None:
        model = self._model
        if epoch.span and not epoch.is_mature:
            due = self._calendar.today(self._calendar.matures(epoch.span))
            self._notes.append(
                f"Nothing can page until the reference's labels are in, due on {words.day(due)}."
            )
        elif epoch.reference is None:
            why = "No prediction lies in the reference" if epoch.span else "There is no reference"
            self._notes.append(f"{why}, so drift, volume and overrides are not watched.")
            if model.alerts.recall_floor is None:
                self._notes.append("With no reference and no recall_floor, recall cannot page.")
        if count := self._facts.purged_windows:
            self._notes.append(
                f"The results of {count} {model.window}{'s' * (count > 1)} are kept from rows that "
                "have left the source. `riskwatch run --forget-purged` drops them."
            )
        if isinstance(model.alerts.capacity, dict):
            sites = {key.group for key in self._ledger.slices if key.dimension == "site"}
            for name in sorted(model.alerts.capacity.keys() - sites):
                self._notes.append(
                    f'A capacity is set for "{name}", but no such site has been seen.'
                )


def _newest(ledger: Ledger) -> Ledger:
    return ledger.where(lambda window: ledger.windows[-1].end - window.end < LEARNING_DAYS * DAY)


def _closed(alerts: Iterable[Alert], ended: date | None) -> list[Alert]:
    """A new reference ends whatever was firing against the old one."""
    return [
        replace(alert, state="resolved", resolved_window=ended)
        if ended and alert.state == "firing"
        else alert
        for alert in alerts
    ]
