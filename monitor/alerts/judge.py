"""All rules, applied to a model's results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime

import numpy as np

from monitor.alerts.counts.eras import ReferenceEra, reference_eras
from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.confirming import ScoreMove
from monitor.alerts.detectors.cusums import Cusums
from monitor.alerts.detectors.paging_test import Baseline
from monitor.alerts.doubts import doubts, present_faults
from monitor.alerts.estimates.arrival import LEARNING_DAYS, Arrival, expected_arrival, learn_delays
from monitor.alerts.estimates.early import early_estimates, label_free_estimates
from monitor.alerts.headline import with_headline
from monitor.alerts.incidents.explain import page_of
from monitor.alerts.incidents.grouping import group_alerts, led_by_blindness
from monitor.alerts.incidents.versions import find_switches, with_switches
from monitor.alerts.rules import PAGING_RULES, WARNING_RULES
from monitor.alerts.rules.blindness import blind_pages
from monitor.alerts.rules.declaration import Requires
from monitor.alerts.rules.watch import Watch
from monitor.alerts.standards.acceptances import (
    accept_page,
    accept_warning,
    is_accepted,
    with_expiry,
)
from monitor.alerts.status import arrivals, detections, standing_gaps, with_recall_without_care
from monitor.config.model import Model
from monitor.disclosure.small_slices import shown
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY, Calendar
from monitor.results.counts import ReferenceProfile
from monitor.results.figures import Harm
from monitor.results.periods import Period, Window
from monitor.results.slices import Slice
from monitor.results.soundness import FeedFault
from monitor.results.status import (
    RECALL_WITHOUT_CARE,
    BlindSpot,
    EarlyEstimate,
    Judgement,
    MonitorStatus,
    StandingGap,
)


@dataclass(frozen=True)
class Facts:
    """What a model is judged on. Nothing here is a row."""

    model: Model
    as_of: datetime
    windows: Sequence[Period]  # those with predictions, oldest first, with their counts
    reference: Period | None = None  # the pool over the reference now in force
    profiles: Mapping[Window, ReferenceProfile] = field(default_factory=dict)
    faults: Sequence[FeedFault] = ()
    firing: Sequence[Alert] = ()  # as the last run left them
    purged_windows: int = 0
    trailing: Period | None = None
    year: Period | None = None


def metrics_needed(model: Model) -> set[str]:
    """Of the stored windows. Every other rule reads the counts."""
    return {rule.metric for rule in model.alerts.rules}


def judge(facts: Facts, drift_since: date = date.min) -> Judgement:
    if not facts.windows:
        return Judgement(blind_spots=(BlindSpot("no predictions"),))
    return with_headline(facts.model, Judge(facts).run(drift_since), facts.trailing, facts.year)


class Judge:
    def __init__(self, facts: Facts) -> None:
        self._facts, self._model = facts, facts.model
        self._calendar = Calendar.of(facts.model)
        series = CountSeries.of(facts.windows)
        across_windows = max((y.event_repeats for y in facts.profiles.values()), default=1.0)
        self.series = replace(series, repeats=np.maximum(series.repeats, across_windows))
        self._mature = self.series.mature
        timed = self._model.labels.time or self._model.labels.recorded
        self._delays = learn_delays(self._mature, self._calendar) if timed else None
        self._blind_spots: list[BlindSpot] = []
        self._today = self._calendar.today(facts.as_of)
        in_force = (a for a in facts.model.accepted if a.holds_on(self._today))
        self._accepted = sorted(in_force, key=lambda accepted: accepted.date)
        self._let_off = [fault for fault in facts.faults if is_accepted(fault, self._accepted)]
        self._faults = [fault for fault in facts.faults if fault not in self._let_off]
        self._present = present_faults(
            self._faults, self._calendar, facts.as_of, facts.windows, facts.trailing
        )

    def run(self, drift_since: date) -> Judgement:
        facts, eras = self._facts, reference_eras(self._model, self.series, self._facts.as_of)
        watches = [self.watch(era) for era in eras]
        era, watch = eras[-1], watches[-1]
        warnings = {
            self._as_it_stands(alert, each.era): size
            for each in watches
            for alert, size in each.warnings.items()
        }
        cusums = self.cusums(eras, [move for each in watches for move in each.score_moves])
        accepted_pages, accepted_gaps = self._accept(cusums, list(warnings)) if cusums else ([], [])
        switches = find_switches(facts.windows)
        alerts = [
            with_switches(a, switches) for a in self._alerts(warnings, cusums, accepted_pages)
        ]
        alerts = [with_expiry(alert, self._model.accepted, self._today) for alert in alerts]
        drift = [d for each in watches for f in each.features for d in f.figures(drift_since)]
        estimates = tuple(self._estimates(era, _newest(self._mature)))
        blind_spots = (*watch.blind_spots, *self._blind_spots, *self._unwatched(era, cusums))
        suspect = (f for f in self._faults if f.effect == "suspect")
        status = replace(
            self._status(era, watch, cusums, accepted_gaps),
            doubts=tuple(doubts(self._present, alerts)),
            suspect_windows=tuple((f.slice, start) for f in suspect for start in sorted(f.windows)),
            switches=tuple(switches),
        )
        return Judgement(estimates, tuple(drift), tuple(alerts), status, blind_spots)

    def cusums(self, eras: Sequence[ReferenceEra], moves: Sequence[ScoreMove]) -> Cusums | None:
        mature = [era for era in eras if era.is_mature]
        mature[1:] = [era for era in mature[1:] if era.labelled_reference]
        if not mature:
            return None
        return Cusums(self._model, self.series, mature, self.arrival, moves, self._faults)

    def _as_it_stands(self, warning: Alert, era: ReferenceEra) -> Alert:
        """A new reference ends a warning that was against the old one."""
        if era.ended and warning.state == "firing":
            return warning.ended("resolved", era.ended)
        return accept_warning(warning, self._accepted)

    def _accept(
        self, cusums: Cusums, warnings: Sequence[Alert]
    ) -> tuple[list[Alert], list[StandingGap]]:
        pages: list[Alert] = []
        gaps: dict[tuple[str, Slice], StandingGap] = {}
        for accepted in (a for a in self._accepted if a.rule in PAGING_RULES):
            signals, found = accept_page(cusums, accepted)
            ended = (page_of(signal, cusums, warnings, self._faults) for signal in signals)
            pages += [page.ended("accepted", accepted.date) for page in ended]
            gaps |= {(gap.rule, gap.slice): gap for gap in found}
        return pages, list(gaps.values())

    def _status(
        self,
        era: ReferenceEra,
        watch: Watch,
        cusums: Cusums | None,
        accepted: Sequence[StandingGap],
    ) -> MonitorStatus:
        model, mature, facts = self._model, self._mature, self._facts
        baseline = cusums.baseline if cusums else Baseline(model, None, era.past.mature, None)
        reference, trailing = (
            pool and with_recall_without_care(pool, baseline, mature)
            for pool in (facts.reference if cusums else None, facts.trailing)
        )
        gaps = standing_gaps(model, reference, cusums) if reference and cusums else []
        gaps = [g for g in gaps if all((g.rule, g.slice) != (a.rule, a.slice) for a in accepted)]
        return MonitorStatus(
            charts=tuple(detections(model, cusums, _newest(mature), _newest(self.series)))
            if cusums
            else (),
            standing_gaps=(*accepted, *gaps),
            distributions=tuple(d for feature in watch.features for d in feature.distributions()),
            new_slices=tuple(arrivals(era, baseline)),
            recall_without_care=tuple(
                (key, result.metrics[RECALL_WITHOUT_CARE])
                for key, result in (shown(trailing).slices.items() if trailing else ())
                if RECALL_WITHOUT_CARE in result.metrics
            ),
        )

    def watch(self, era: ReferenceEra) -> Watch:
        facts = self._facts
        profile = facts.profiles.get(era.span) if era.span else None
        watch = Watch(
            facts.model, facts.as_of, era, self.series, profile, facts.faults, self._present
        )
        for rule in WARNING_RULES.values():
            if rule.needs in Requires.met_by(facts.model, era):
                rule.watch(rule, watch)
        return watch

    def arrival(self, maturing: CountSeries) -> Arrival | None:
        if self._delays is None or not maturing:
            return None
        starts = {window.start for window in maturing.windows}
        short = [f for f in self._faults if f.is_of_labels and f.windows & starts]
        lacks_labels = np.array([any(f.touches(key) for f in short) for key in maturing.slices])
        return expected_arrival(
            maturing, self._delays, self._calendar, self._facts.as_of, lacks_labels
        )

    def _alerts(
        self, warnings: Mapping[Alert, float], cusums: Cusums | None, accepted: Sequence[Alert]
    ) -> list[Alert]:
        let_off = {alert.key for alert in accepted}
        stored = [alert for alert in self._facts.firing if alert.key not in let_off]
        signals = cusums.signals([a for a in stored if a.early and a.lead]) if cusums else ()
        pages = {page_of(s, cusums, list(warnings), self._faults): s for s in signals if cusums}
        paging = {alert: signal for alert, signal in pages.items() if alert.state == "firing"}
        warning = {alert: size for alert, size in warnings.items() if alert.state == "firing"}
        blind = list(blind_pages(self._model, self._faults, self._today))
        blind += [
            page.ended("accepted", self._today)
            for page in blind_pages(self._model, self._let_off, self._today)
        ]
        firing = group_alerts(self._model, paging, warning, cusums.series if cusums else None)
        over = [
            alert for alert in (*accepted, *pages, *warnings, *blind) if alert.state != "firing"
        ]
        gone = [fault.slice for fault in self._faults if fault.has_gone]
        over += [
            alert.ended("unwatched", self._today)
            for alert in stored
            if any(site.contains(alert.slice) for site in gone)
        ]
        judged = {alert.key for alert in (*paging, *warning)} | {
            a.key for a in over if a.state == "unwatched"
        }
        return [
            *led_by_blindness(firing, [page for page in blind if page.state == "firing"]),
            *(a for a in stored if a.key not in judged and self._cannot_judge(a, cusums)),
            *over,
        ]

    def _cannot_judge(self, stored: Alert, cusums: Cusums | None) -> bool:
        """A page goes on while the rows or labels that it rested on are out of sight."""
        if stored.rule not in PAGING_RULES:
            return False
        until = stored.figures.until if isinstance(stored.figures, Harm) else stored.opened_window

        def hides_it(fault: FeedFault) -> bool:
            if fault.effect == "unseen":
                return fault.slice.contains(stored.slice) and fault.since < until
            return fault.is_of_labels and fault.touches(stored.slice)

        is_paused = stored.early and cusums and cusums.cannot_judge(stored)
        return bool(is_paused) or any(map(hides_it, self._present))

    def _estimates(self, era: ReferenceEra, recent: CountSeries) -> Iterable[EarlyEstimate]:
        # A window that is held behind mature ones is missing labels, not waiting for them.
        after = self._mature.windows[-1].start if self._mature else date.min
        maturing = self.series.where(lambda w: w.status == "maturing" and w.start > after)
        if arrival := self.arrival(maturing):
            if not arrival.on_pace.all():
                self._blind_spots.append(BlindSpot("off pace"))
            coverage = recent.usual_coverage
            is_risk = self._model.risk_kind != "rank" and not self._model.counts_every_score
            return early_estimates(maturing, arrival, coverage, is_risk)
        if maturing and era.labelled_reference:
            self._blind_spots.append(BlindSpot("no delays"))
            return label_free_estimates(maturing, era.labelled_reference)
        return ()

    def _unwatched(self, era: ReferenceEra, cusums: Cusums | None) -> Iterator[BlindSpot]:
        settings, calendar = self._model.alerts, self._calendar
        if era.span and not era.is_mature:
            due = calendar.today(calendar.matures(era.span))
            yield BlindSpot("new reference" if cusums else "reference not mature", due)
        elif era.reference is None:
            yield BlindSpot("reference empty" if era.span else "no reference")
            if settings.recall_floor is None:
                yield BlindSpot("no recall standard")
        for a in self._accepted:
            if a.rule not in PAGING_RULES:
                what = f"{a.rule}, {Slice(a.dimension, a.group).in_words()}"
                yield BlindSpot("accepted", a.date, name=what, note=a.note)
        for fault in self._facts.faults:
            if fault.has_gone:
                yield BlindSpot("gone", fault.since - DAY, name=fault.slice.group)
        if self._facts.purged_windows:
            yield BlindSpot("purged", count=self._facts.purged_windows)
        if isinstance(settings.capacity, dict):
            sites = {key.group for key in self.series.slices if key.dimension == "site"}
            for name in sorted(settings.capacity.keys() - sites):
                yield BlindSpot("unknown site", name=name)


def _newest(series: CountSeries) -> CountSeries:
    return series.where(lambda window: series.windows[-1].end - window.end < LEARNING_DAYS * DAY)
