"""Alerts that one fault explains, gathered behind the slice that explains it best."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from monitor.alerts.baseline import OVER, RECALL, UNDER, untreated
from monitor.alerts.charts import known_odds
from monitor.alerts.paging import Charts, Signal
from monitor.analysis.fingerprint import fingerprint
from monitor.results.judgement import PAGING_RULES, WARNING_RULES, Alert
from monitor.results.slices import OVERALL
from monitor.results.words import NEAR
from monitor.stats.cusum import scale_odds
from monitor.stats.sample import Floats

_UNEXPLAINED_Z = 4.0
_AS_BAD_OVERALL = 0.6  # of the worst slice's shift, at which a warning is about everyone
# Causes before effects: a feed that stops also lowers volume, and an empty input also drifts.
_LEADING_ORDER = (
    *PAGING_RULES,
    "predictions_quiet",
    "labels_quiet",
    "missing_values",
    *WARNING_RULES,
)


@dataclass
class _Incident:
    lead: Alert
    members: list[Alert] = field(default_factory=list)
    stands_out: bool = False  # from a wider incident of the same rule, whose start it may share


def group_pages(firing: Mapping[Alert, Signal], charts: Charts) -> list[Alert]:
    if not firing:
        return []
    excess, variance = _excess(charts)

    def from_each_window(alert: Alert, began: int) -> tuple[Floats, Floats]:
        """Excess and variance from each window since `began` until now, the longest last."""
        cells = slice(began, None), firing[alert].chart, firing[alert].at
        return np.cumsum(excess[cells][::-1]), np.cumsum(variance[cells][::-1]) + 1e-9

    def strength(alert: Alert) -> float:
        total, spread = from_each_window(alert, firing[alert].episode.began)
        return float(total[-1] / np.sqrt(spread[-1]))

    def explains(lead: Alert, other: Alert) -> bool:
        if lead.slice.excludes(other.slice):
            return False
        began = max(firing[alert].episode.began for alert in (lead, other))
        ours, our_spread = from_each_window(lead, began)
        theirs, spread = from_each_window(other, began)
        # At most, all of the lead's rows lie in the other slice.
        passed_on = np.maximum(ours, 0) * np.minimum(spread / our_spread, 1)
        # Large shifts do not add up exactly, so a slice must also be half as bad again.
        limit = 1.5 * passed_on + _UNEXPLAINED_Z * np.sqrt(spread)
        return firing[lead].chart > OVER or bool((theirs < limit).all())

    def fired(alert: Alert) -> date:
        return charts.start_of(min(firing[alert].episode.fired, len(charts.ledger) - 1))

    def follows(incident: _Incident, earlier: _Incident) -> bool:
        lead = incident.lead
        if lead.rule == "calibration_slope":
            # Scores that shift in one part tilt the whole, and that takes long to show.
            recent = abs(lead.opened_window - earlier.lead.opened_window) <= 3 * NEAR
            return recent and not lead.slice.excludes(earlier.lead.slice)
        parts = [earlier.lead, *(earlier.members if lead.slice != OVERALL else ())]
        return any(
            part.slice == lead.slice
            and (
                incident.stands_out
                or _together(lead, part)
                or abs(fired(lead) - fired(part)) <= NEAR
            )
            for part in parts
        )

    incidents = _gathered(list(firing), lambda alerts: max(alerts, key=strength), explains)
    return _merged(incidents, follows)


def group_warnings(firing: Mapping[Alert, float], site_column: str | None) -> list[Alert]:
    """The number beside each warning is the size of its shift."""

    def choose(alerts: Sequence[Alert]) -> Alert:
        worst = max(alerts, key=lambda alert: firing[alert])
        overall = next((alert for alert in alerts if alert.slice == OVERALL), worst)
        return overall if firing[overall] >= _AS_BAD_OVERALL * firing[worst] else worst

    def is_site_mix(incident: _Incident) -> bool:
        return (incident.lead.rule, incident.lead.topic) == ("drift", site_column)

    def follows(incident: _Incident, earlier: _Incident) -> bool:
        lead, cause = incident.lead, earlier.lead
        # A site that shrinks or grows also shifts the mix of sites.
        resized = cause.rule in ("predictions_quiet", "alert_volume") and is_site_mix(incident)
        return (lead.slice == cause.slice or resized) and _together(lead, cause)

    incidents = _gathered(list(firing), choose, lambda a, b: not a.slice.excludes(b.slice))
    return _merged(sorted(incidents, key=is_site_mix), follows)


def _together(one: Alert, other: Alert) -> bool:
    return abs(one.opened_window - other.opened_window) <= NEAR


def _gathered(
    alerts: Sequence[Alert],
    choose: Callable[[Sequence[Alert]], Alert],
    explains: Callable[[Alert, Alert], bool],
) -> list[_Incident]:
    by_rule = defaultdict(list)
    for alert in sorted(alerts, key=lambda a: (_LEADING_ORDER.index(a.rule), a.key)):
        by_rule[alert.rule, alert.topic].append(alert)
    incidents = []
    for rest in by_rule.values():
        leads: list[Alert] = []
        while rest:
            lead = choose(rest)
            members = [alert for alert in rest if alert != lead and explains(lead, alert)]
            stands_out = any(wider.slice.contains(lead.slice) for wider in leads)
            incidents.append(_Incident(lead, members, stands_out))
            leads.append(lead)
            rest = [alert for alert in rest if alert != lead and alert not in members]
    return incidents


def _merged(
    incidents: Sequence[_Incident], follows: Callable[[_Incident, _Incident], bool]
) -> list[Alert]:
    """An incident that follows from one of another rule becomes part of it."""
    kept: list[_Incident] = []
    for incident in incidents:
        rule = incident.lead.rule, incident.lead.topic
        causes = (k for k in kept if (k.lead.rule, k.lead.topic) != rule and follows(incident, k))
        if cause := next(causes, None):
            cause.members += [incident.lead, *incident.members]
        else:
            kept.append(incident)
    return [
        replace(alert, incident=f"i{fingerprint(repr(one.lead.key))[:8]}", lead=alert == one.lead)
        for one in kept
        for alert in (one.lead, *one.members)
    ]


def _excess(charts: Charts) -> tuple[Floats, Floats]:
    """Harm beyond the slice's usual level, and its variance, by window, chart and slice."""
    ledger, usual, known = charts.ledger, charts.baseline.usual, charts.known
    events = ledger.events_by_flag.sum(axis=-1)
    # The slope charts have no count of harm, so their evidence stands in.
    excess, variance = charts.evidence.copy(), np.ones_like(charts.evidence) / len(ledger)

    recall = scale_odds(np.clip(usual[RECALL], 0.02, 0.98), known_odds(known))
    excess[:, RECALL] = events * recall - ledger.events_by_flag[..., 1]
    variance[:, RECALL] = events * recall * (1 - recall)

    rows, arrived, risk = untreated(ledger)
    due = scale_odds(risk, usual[OVER][:, None, None]) * known[..., None]
    beyond = ((arrived - rows * due) * (due > 0)).sum(axis=(-1, -2))
    excess[:, [UNDER, OVER]] = np.stack([beyond, -beyond], axis=1)
    variance[:, [UNDER, OVER]] = (rows * due * (1 - due)).sum(axis=(-1, -2))[:, None]
    excess[charts.mature :, OVER] = variance[charts.mature :, OVER] = 0
    return np.nan_to_num(excess), np.nan_to_num(variance) * ledger.repeats[:, None]
