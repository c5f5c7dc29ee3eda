"""Judging: a pure function from a model's exact counts to one `Assessment`."""

from dataclasses import replace
from datetime import date

from monitor.alerts import stages
from monitor.alerts.changes.effects import judge_changes
from monitor.alerts.explaining.explanations import explain_incidents
from monitor.alerts.facts import Facts
from monitor.alerts.findings import Findings
from monitor.alerts.interim.judging import judge_interim
from monitor.alerts.lifecycle.silences import with_silences
from monitor.alerts.rules.feeds.effects import doubts
from monitor.alerts.verdict import with_verdicts
from monitor.config.model import Model
from monitor.results.alerts import by_urgency
from monitor.results.assessment import Assessment
from monitor.results.status import BlindSpot, MonitorStatus


def judge(facts: Facts, drift_since: date = date.min) -> Assessment:
    """Drift figures are given only for the windows from `drift_since` on."""
    model = facts.model
    if not facts.windows:
        status = with_verdicts(Findings(model, None, (), ()), MonitorStatus())
        return Assessment(status, blind_spots=(BlindSpot("no predictions"),))

    warnings = stages.watch_for_warnings(facts)
    pages = stages.weigh_for_pages(facts, warnings)
    interim = judge_interim(facts, warnings)
    pages = replace(pages, symptoms=[*pages.symptoms, *interim.symptoms])
    alerts = stages.form_incidents(facts, warnings, pages, facts.switches)
    alerts = by_urgency(with_silences(model, [*alerts, *interim.carried], facts.as_of))
    estimates, of_estimates = stages.estimate_early(facts)
    status = replace(
        stages.take_stock(facts, warnings, pages),
        doubts=tuple(doubts(facts.present_faults, alerts)),
        switches=tuple(facts.switches),
        changes=judge_changes(facts, alerts),
        explanations=tuple(explain_incidents(pages.pockets.search, alerts)),
        interim=tuple(interim.figures),
    )
    firing = [alert for alert in alerts if alert.state == "firing"]
    reference = facts.reference if pages.cusums else None  # until then its labels are still due
    outlook = stages.look_around(facts, pages.cusums, status)
    findings = Findings(
        model, facts.trailing, facts.windows, firing, reference, facts.year, outlook=outlook
    )
    return Assessment(
        with_verdicts(findings, status),
        tuple(alerts),
        tuple(estimates),
        tuple(drift for feature in warnings.features for drift in feature.figures(drift_since)),
        (
            *warnings.blind_spots,
            *of_estimates,
            *interim.blind_spots,
            *stages.blind_spots(facts, pages.cusums),
        ),
    )


def metrics_needed(model: Model) -> set[str]:
    """The metrics of stored windows that judging reads. Every other rule reads the counts."""
    return {rule.metric for rule in model.alerts.rules}
