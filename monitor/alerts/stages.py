"""The stages that `judge` runs, in its order. Each takes facts and returns what it found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from monitor.alerts.counts.eras import paging_eras
from monitor.alerts.detectors.confirming import ScoreMove
from monitor.alerts.detectors.cusums import Cusums
from monitor.alerts.detectors.drift import FeatureSeries
from monitor.alerts.detectors.paging_test import Baseline
from monitor.alerts.detectors.reach import detections, new_slices
from monitor.alerts.estimates.arrival import LEARNING_DAYS
from monitor.alerts.estimates.early import early_estimates, label_free_estimates
from monitor.alerts.explaining.score_effects import score_effects
from monitor.alerts.facts import Facts
from monitor.alerts.incidents.explain import pages_of
from monitor.alerts.incidents.fixes import after_fixes
from monitor.alerts.incidents.grouping import into_incidents
from monitor.alerts.incidents.symptoms import Symptom
from monitor.alerts.incidents.versions import with_switches
from monitor.alerts.pockets.pages import with_echoes
from monitor.alerts.pockets.stage import Pockets, search_for_pockets
from monitor.alerts.rules import PAGING_RULES, RULES, WARNING_RULES
from monitor.alerts.rules.blindness import blind_pages
from monitor.alerts.rules.declaration import Requires
from monitor.alerts.rules.feeds.effects import hides
from monitor.alerts.rules.watch import Found, Watch
from monitor.alerts.standards.outlook import Outlook
from monitor.alerts.standards.targets import standing_gaps
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Switch
from monitor.results.interim import is_interim
from monitor.results.periods import Period, Window
from monitor.results.slices import Slice
from monitor.results.status import (
    BlindSpot,
    EarlyEstimate,
    MonitorStatus,
    StandingGap,
)

_RECENT = LEARNING_DAYS * DAY


@dataclass(frozen=True)
class Warnings:
    symptoms: Sequence[Symptom]  # past and present
    score_moves: Sequence[ScoreMove]
    blind_spots: Sequence[BlindSpot]
    features: Sequence[FeatureSeries]  # of every era
    present_features: Sequence[FeatureSeries]


@dataclass(frozen=True)
class Pages:
    cusums: Cusums | None = None  # None until the first reference's labels are in
    symptoms: Sequence[Symptom] = ()  # past and present
    accepted_gaps: Sequence[StandingGap] = ()
    pockets: Pockets = field(default_factory=Pockets)


def watch_for_warnings(facts: Facts) -> Warnings:
    """Run every warning rule that applies, against each reference in its own era."""
    symptoms, moves, features = [], [], []
    for era in facts.eras:
        profile = facts.profiles.get(era.span) if era.span else None
        watch = Watch(
            facts.model, facts.as_of, era, facts.series, profile, facts.faults, facts.present_faults
        )
        has = Requires.met_by(facts.model, era)
        rules = (rule for rule in WARNING_RULES.values() if rule.needs in has)
        found: list[Found] = [one for rule in rules for one in rule.watch(rule, watch)]
        for symptom in (one for one in found if isinstance(one, Symptom)):
            alert = symptom.alert
            if era.ended and alert.state == "firing":  # it was against a reference that is replaced
                alert = alert.ended("superseded", era.ended)
            symptoms.append(replace(symptom, alert=facts.acceptances.applied_to(alert)))
        moves += [one for one in found if isinstance(one, ScoreMove)]
        features += watch.features
    blind_spots = [one for one in found if isinstance(one, BlindSpot)]
    return Warnings(symptoms, moves, blind_spots, features, watch.features)


def sum_evidence(facts: Facts, moves: Sequence[ScoreMove]) -> Cusums | None:
    if not (eras := paging_eras(facts.eras)):
        return None
    has = Requires.met_by(facts.model, eras[0])
    rules = [rule for rule in facts.paging_rules if rule.needs in has]
    return Cusums(
        facts.model, rules, facts.series, eras, facts.arrival, moves, facts.unaccepted_faults
    )


def weigh_for_pages(facts: Facts, warnings: Warnings) -> Pages:
    pages = page_slices(facts, warnings)
    pockets = search_for_pockets(facts, pages.cusums, warnings.symptoms)
    gaps = [*pages.accepted_gaps, *pockets.accepted_gaps]
    return replace(pages, accepted_gaps=gaps, pockets=pockets)


def page_slices(facts: Facts, warnings: Warnings) -> Pages:
    """The pages of the whole model, its sites and its subgroups."""
    if (cusums := sum_evidence(facts, warnings.score_moves)) is None:
        return Pages()
    cusums, accepted, gaps = facts.acceptances.lowering(cusums)
    cusums = after_fixes(cusums, facts.changes, {alert.key for alert in facts.firing})
    ended = {signal.key for signal in accepted}
    early = [a for a in facts.firing if a.early and a.lead and a.key not in ended]
    alerts = [symptom.alert for symptom in warnings.symptoms]
    pages = pages_of([*accepted, *cusums.signals(early)], cusums, alerts, facts.unaccepted_faults)
    pages = [replace(page, alert=facts.acceptances.applied_to(page.alert)) for page in pages]
    return Pages(cusums, pages, gaps)


def form_incidents(
    facts: Facts, warnings: Warnings, pages: Pages, switches: Sequence[Switch]
) -> list[Alert]:
    """Every alert, past and present. Those that are firing are gathered into incidents."""
    others = (*pages.symptoms, *pages.pockets.carried, *warnings.symptoms, *_blindness(facts))
    found = with_echoes(pages.pockets.pages, others)
    symptoms = [replace(one, alert=with_switches(one.alert, switches)) for one in found]
    judged = into_incidents([one for one in symptoms if one.alert.state == "firing"])
    keys = {alert.key for alert in judged}
    judged += [one.alert for one in symptoms if one.alert.state != "firing"]
    keys |= {alert.key for alert in judged if alert.state == "accepted"}
    # Pockets and interim horizons have already said what becomes of their own pages.
    own = (a for a in facts.firing if not (a.slice.is_pocket or is_interim(a)))
    for stored in (alert for alert in own if alert.key not in keys):
        if _is_unwatched(facts, stored):
            judged.append(stored.ended("unwatched", facts.today))
        elif _is_out_of_sight(facts, stored, pages.cusums):
            judged.append(stored)
        elif replaced := _reference_replaced(facts, stored, judged):
            judged.append(stored.ended("superseded", replaced))
    return judged


def _reference_replaced(facts: Facts, stored: Alert, judged: Sequence[Alert]) -> date | None:
    """When a new reference took in the windows that a warning rested on, if one has."""
    if stored.severity == "page" or Requires.PRESENT in RULES[stored.rule].needs:
        return None
    is_found = any(
        (alert.rule, alert.topic) == (stored.rule, stored.topic) and alert.covers(stored.slice)
        for alert in judged
        if (alert.resolved_window or date.max) > stored.opened_window
    )
    later = (era.ended for era in facts.eras if era.ended and era.ended > stored.opened_window)
    return None if is_found else max(later, default=None)


def _blindness(facts: Facts) -> Iterator[Symptom]:
    accepted = [fault for fault in facts.faults if fault not in facts.unaccepted_faults]
    pages = [
        *blind_pages(facts.model, facts.unaccepted_faults, facts.today),
        *(
            p.ended("accepted", facts.today)
            for p in blind_pages(facts.model, accepted, facts.today)
        ),
    ]
    return (Symptom.of(page, facts.calendar, grew_from=page.topic) for page in pages)


def _is_unwatched(facts: Facts, stored: Alert) -> bool:
    """Its site has gone, or the config no longer has what its rule looked at."""
    model, rule = facts.model, RULES[stored.rule]
    if any(f.has_gone and f.slice.contains(stored.slice) for f in facts.unaccepted_faults):
        return True
    if stored.slice.dimension not in ("overall", *model.dimensions):
        return True
    inputs = {SCORE_FEATURE, *(name for one in facts.profiles.values() for name in one.bins)}
    needs = rule.needs & ~(Requires.REFERENCE | Requires.REFERENCE_LABELS)
    is_idle = needs not in Requires.met_by(model, facts.eras[-1]) or not rule.is_set(model, stored)
    return is_idle or (rule.by_input and stored.topic not in inputs)


def _is_out_of_sight(facts: Facts, stored: Alert, cusums: Cusums | None) -> bool:
    """A page goes on while the rows or labels that it rested on cannot be seen."""
    if stored.rule not in PAGING_RULES:
        return False
    is_paused = stored.early and cusums is not None and cusums.cannot_judge(stored)
    return is_paused or any(hides(fault, stored) for fault in facts.present_faults)


def estimate_early(facts: Facts) -> tuple[list[EarlyEstimate], list[BlindSpot]]:
    """Outcome figures for the windows whose labels are still due, and what limits them."""
    model, mature, reference = facts.model, facts.series.mature, facts.eras[-1].labelled_reference
    # A window that is held behind mature ones is missing labels, not waiting for them.
    after = mature.windows[-1].start if mature else date.min
    maturing = facts.series.where(lambda w: w.status == "maturing" and w.start > after)
    if arrival := facts.arrival(maturing):
        coverage = mature.newest(_RECENT).usual_coverage
        found = early_estimates(maturing, arrival, coverage, model.predicts_risk)
        return list(found), [] if arrival.on_pace.all() else [BlindSpot("off pace")]
    if maturing and reference:
        return list(label_free_estimates(maturing, reference)), [BlindSpot("no delays")]
    return [], []


def _baseline(facts: Facts, cusums: Cusums | None) -> Baseline:
    return (
        cusums.baseline if cusums else Baseline(facts.model, None, facts.eras[-1].past.mature, None)
    )


def take_stock(facts: Facts, warnings: Warnings, pages: Pages) -> MonitorStatus:
    """What holds besides the alerts: standing gaps, new slices, and what could be detected."""
    model, series, cusums = facts.model, facts.series, pages.cusums
    reference = facts.reference
    found = standing_gaps(model.alerts, reference, cusums) if reference and cusums else []
    accepted = {(gap.rule, gap.slice) for gap in pages.accepted_gaps}
    gaps = [*pages.accepted_gaps, *(gap for gap in found if (gap.rule, gap.slice) not in accepted)]
    recent, present = series.mature.newest(_RECENT), series.newest(_RECENT)
    suspect = (fault for fault in facts.unaccepted_faults if fault.effect == "suspect")
    return MonitorStatus(
        detections=tuple(detections(model, cusums, recent, present)) if cusums else (),
        standing_gaps=tuple(gaps),
        standing_pockets=pages.pockets.standing,
        score_effects=tuple(score_effects(pages.pockets.search, warnings.present_features)),
        distributions=tuple(d for one in warnings.present_features for d in one.distributions()),
        new_slices=tuple(new_slices(facts.eras[-1], _baseline(facts, cusums))),
        suspect_windows=tuple((f.slice, start) for f in suspect for start in sorted(f.windows)),
    )


def look_around(facts: Facts, cusums: Cusums | None, status: MonitorStatus) -> Outlook:
    """How far back each slice may be pooled, and what is still being waited for."""
    calendar, first = facts.calendar, facts.eras[0].span or _reference_to_come(facts)
    breaks = [place_and_day for change in facts.changes for place_and_day in change.reached]
    breaks += [(key, start + DAY) for key, start in status.suspect_windows]

    def weeks_until(window: Window | Period | None) -> float:
        return max((calendar.matures(window) - facts.as_of) / (7 * DAY), 0) if window else 0

    waits = weeks_until(facts.windows[0]), weeks_until(first)
    return Outlook(_baseline(facts, cusums), facts.series, breaks, *waits)


def _reference_to_come(facts: Facts) -> Window | None:
    """Of a model that started without a reference, until it has one to be judged by."""
    model, calendar, era = facts.model, facts.calendar, facts.eras[-1]
    if era.span:
        return era.span if era.is_first_weeks and not era.is_mature else None
    first = calendar.first_weeks({window.span: window.predictions for window in facts.windows})
    recorded = model.reference_on(first.end)
    return calendar.whole_windows(recorded) if recorded else first


def blind_spots(facts: Facts, cusums: Cusums | None) -> Iterator[BlindSpot]:
    """What is not being judged, so that silence about it is not taken for safety."""
    era, settings, calendar = facts.eras[-1], facts.model.alerts, facts.calendar
    if coming := _reference_to_come(facts):
        yield BlindSpot("reference to come", calendar.today(calendar.matures(coming)), span=coming)
    elif era.span and not era.is_mature:
        due = calendar.today(calendar.matures(era.span))
        yield BlindSpot("new reference" if cusums else "reference not mature", due)
    elif era.reference is None:
        yield BlindSpot("reference empty")
    for accepted in facts.acceptances.in_force:
        if accepted.rule not in PAGING_RULES:
            what = f"{accepted.rule}, {Slice(accepted.dimension, accepted.group).in_words()}"
            yield BlindSpot("accepted", accepted.date, name=what, note=accepted.note)
    for fault in facts.faults:
        if fault.has_gone:
            yield BlindSpot("gone", fault.since - DAY, name=fault.slice.group)
    if facts.purged_windows:
        yield BlindSpot("purged", count=facts.purged_windows)
    if isinstance(settings.capacity, dict):
        sites = {key.group for key in facts.series.slices if key.dimension == "site"}
        for name in sorted(settings.capacity.keys() - sites):
            yield BlindSpot("unknown site", name=name)
