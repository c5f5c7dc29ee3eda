"""Results for readers outside the team, with every figure made from rounded counts.

This is done to the results before anything is drawn, so no part of the page can forget it.
Sentences quote the unrounded figures, so they are emptied, to be written again.
"""

from collections.abc import Mapping
from dataclasses import replace

from monitor.config.model import Model
from monitor.disclosure.assessment import disclosed
from monitor.disclosure.digits import Digits, Quotes
from monitor.disclosure.rounded_periods import rounded_findings, rounded_period
from monitor.disclosure.small_slices import WITHHELD
from monitor.results.alerts import Alert
from monitor.results.assessment import Assessment
from monitor.results.figures import Blindness
from monitor.results.snapshot import Snapshot


def with_rounded_counts(model: Model, rules: Mapping[str, Quotes], full: Snapshot) -> Snapshot:
    known = {key for period in full.periods for key in (*period.slices, *period.withheld)}
    shown = full.with_periods(lambda period: rounded_period(period, full.sharing_seed, known))
    pairs = list(zip(full.periods, shown.periods, strict=True))
    digits = Digits(model, rules, full.sharing_seed, pairs, is_shareable=True)
    judged = disclosed(digits, Assessment(full.status, full.alerts, full.estimates, full.drift))
    return replace(
        shown,
        status=judged.status,
        alerts=tuple(map(_without_text, judged.alerts)),
        estimates=judged.estimates,
        drift=tuple(replace(drift, summary=None) for drift in judged.drift),
        findings=rounded_findings(full.findings),
        runs=replace(full.runs, error=None),
    )


def _without_text(alert: Alert) -> Alert:
    """People's notes and a run's error may quote a count too."""
    if isinstance(alert.figures, Blindness):
        alert = replace(alert, figures=replace(alert.figures, error=WITHHELD))
    unsigned = tuple(event._replace(text="") for event in alert.acknowledgements)
    return replace(alert, summary="", note=None, acknowledgements=unsigned)
