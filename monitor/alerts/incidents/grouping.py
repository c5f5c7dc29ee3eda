"""Alerts that one fault explains, gathered behind the one that explains it best.

Alerts share an incident only if they can have begun together, and do not point opposite ways.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

import numpy as np

from monitor.alerts.counts.series import CountSeries
from monitor.alerts.detectors.cusums import Signal
from monitor.alerts.rules import RULES, WARNING_RULES
from monitor.alerts.rules.feeds.warnings import LABELS_MISSING
from monitor.alerts.rules.inputs import DRIFT
from monitor.config.model import Model
from monitor.results.alerts import Alert, Incident
from monitor.results.calendar import Calendar
from monitor.results.counts import SCORE_FEATURE
from monitor.results.figures import Departure, Loss, Shift
from monitor.results.periods import Window
from monitor.results.slices import OVERALL
from monitor.stats.sample import Floats

_UNEXPLAINED_Z = 4.0
_AS_BAD_OVERALL = 0.6  # of the worst slice's shift, at which a warning is about everyone
_SLACK = timedelta(days=14)


def group_alerts(
    model: Model,
    pages: Mapping[Alert, Signal],
    warnings: Mapping[Alert, float],
    series: CountSeries | None,
) -> list[Alert]:
    """The number beside each warning is the size of its shift. `series` is that of the pages."""
    calendar = Calendar.of(model)
    onsets = {alert: signal.onset for alert, signal in pages.items()}
    # A warning opens once its shift is plain, which may take some windows.
    onsets |= {
        a: Window(a.opened_window - _SLACK, calendar.window_of(a.opened_window).end)
        for a in warnings
    }
    directions = {alert: signal.cusum.test.direction for alert, signal in pages.items()}
    directions |= {alert: _direction(alert) for alert in warnings}

    def agree(one: Alert, other: Alert) -> bool:
        start = max(onsets[one].start, onsets[other].start)
        end = min(onsets[one].end, onsets[other].end)
        return start <= end + _SLACK and directions[one] * directions[other] >= 0

    def follows(incident: Incident, cause: Incident) -> bool:
        ours, theirs = incident.lead, cause.lead
        if ours.is_suspect and theirs.is_suspect:  # labels are lost by site, and not by subgroup
            return not (ours.slice.dimension == "site" and ours.slice.excludes(theirs.slice))
        if (ours.rule, ours.topic) == (theirs.rule, theirs.topic):
            return False
        if ours.rule == LABELS_MISSING.name and theirs.severity == "page":
            return theirs.is_suspect and not ours.slice.excludes(theirs.slice)
        if not agree(ours, theirs):
            return False
        if ours.severity != theirs.severity:
            is_within = theirs.slice.contains(ours.slice) or ours.covers(theirs.slice)
            return is_within and all(WARNING_RULES[a.rule].explains_pages for a in incident.alerts)
        if ours.severity == "warning":
            # A site that shrinks or grows also shifts the mix of sites.
            is_resized = _is_site_mix(model, ours) and not RULES[theirs.rule].by_input
            return theirs.covers(ours.slice) or is_resized
        if not directions[ours]:  # scores that shift in one part tilt the whole
            return not ours.slice.excludes(theirs.slice)
        return any(
            part.slice == ours.slice
            for part in (cause.alerts if ours.slice != OVERALL else (theirs,))
        )

    of_pages = _page_incidents(pages, series, agree) if series else []
    of_warnings = sorted(
        _warning_incidents(warnings, agree), key=lambda i: _is_site_mix(model, i.lead)
    )
    merged = _merged([*_merged(of_pages, follows), *_merged(of_warnings, follows)], follows)
    return [
        replace(alert, incident=str(number), lead=alert == incident.lead)
        for number, incident in enumerate(merged, start=1)
        for alert in incident.alerts
    ]


def led_by_blindness(alerts: Sequence[Alert], pages: Sequence[Alert]) -> list[Alert]:
    """Each of these pages leads the incident of the warning that it grew from."""
    incident_of = {(alert.rule, alert.slice): alert.incident for alert in alerts}
    pages = [
        replace(page, incident=incident_of.get((page.topic, page.slice), "")) for page in pages
    ]
    leads = {a.incident: a for a in (*reversed(pages), *alerts) if a.lead and a.severity == "page"}
    return [
        replace(a, lead=a == leads[a.incident]) if a.incident in leads else a
        for a in (*alerts, *pages)
    ]


def _direction(warning: Alert) -> int:
    """As a paging test's: 1 if it shows lower scores, -1 if higher, and 0 if it cannot say."""
    figures, rule = warning.figures, WARNING_RULES[warning.rule]
    if (
        isinstance(figures, Loss)
        or not rule.explains_pages
        or (rule.by_input and warning.topic != SCORE_FEATURE)
    ):
        return 0
    if isinstance(figures, Shift):
        return {"lower": 1, "higher": -1}.get(figures.movement.way, 0)
    return -1 if isinstance(figures, Departure) and figures.is_higher else 1


def _is_site_mix(model: Model, alert: Alert) -> bool:
    return alert.rule == DRIFT.name and alert.topic == model.site


Agreement = Callable[[Alert, Alert], bool]


def _page_incidents(
    pages: Mapping[Alert, Signal], series: CountSeries, agree: Agreement
) -> list[Incident]:
    cusums = {signal.cusum.test: signal.cusum for signal in pages.values()}
    excess = {test: cusum.excess(series) for test, cusum in cusums.items()}

    def until(alert: Alert) -> int:
        """Where a second fault began in its slice. What came after is that one's doing."""
        span = pages[alert].span
        later = (s for a, s in pages.items() if a.slice == alert.slice and not agree(a, alert))
        return min((s.span.began for s in later if s.span.began > span.began), default=len(series))

    def from_each_window(alert: Alert, began: int, end: int) -> tuple[Floats, Floats]:
        """Harm and its variance from each window until `end`, the longest last."""
        signal = pages[alert]
        harm, variance = (a[began:end, signal.at][::-1] for a in excess[signal.cusum.test])
        return np.cumsum(harm), np.cumsum(variance) + 1e-9

    def passed_on(causes: Sequence[Alert], began: int, end: int, spread: Floats) -> Floats:
        """To a slice with that variance. At most, all of a cause's rows lie in it."""
        each = (from_each_window(cause, began, end) for cause in causes)
        shares = (np.maximum(harm, 0) * np.minimum(spread / own, 1) for harm, own in each)
        return sum(shares, np.zeros_like(spread))

    def strength(alert: Alert) -> float:
        began = pages[alert].span.began
        total, spread = from_each_window(alert, began, until(alert))
        older = [
            a
            for a in pages
            if a.rule == alert.rule and a.slice.dimension == "site" != alert.slice.dimension
            if pages[a].span.began < began and not agree(a, alert)
        ]
        # A site's older fault is still adding to the harm in every slice that takes it in.
        own = total - passed_on(older, began, until(alert), spread)
        return float(own[-1] / np.sqrt(spread[-1]))

    def is_slow_echo(lead: Alert, other: Alert) -> bool:
        """A site's fault can take months to show in a wider slice, where it is then dated late."""
        began, is_site = pages[other].span.began, lead.slice.dimension == "site"
        has_own_site = any(
            a.rule == other.rule and a.slice.dimension == "site" and agree(a, other) for a in pages
        )
        if not is_site or has_own_site or pages[lead].span.began > began:
            return False
        theirs, spread = from_each_window(other, began, until(other))
        explained = passed_on([lead], began, until(other), spread)
        return bool(theirs[-1] < 1.25 * explained[-1] + 2 * np.sqrt(spread[-1]))

    def explains(lead: Alert, other: Alert) -> bool:
        if lead.slice.excludes(other.slice):
            return False
        if not agree(lead, other):
            return is_slow_echo(lead, other)
        began = max(pages[alert].span.began for alert in (lead, other))
        theirs, spread = from_each_window(other, began, until(other))
        # A fault that began elsewhere, at another time, is in the other slice too.
        elsewhere = [
            a
            for a in pages
            if (a.rule, a.topic) == (lead.rule, lead.topic)
            and a.slice.excludes(lead.slice)
            and not (a.slice.excludes(other.slice) or agree(a, lead))
        ]
        explained = passed_on([lead, *elsewhere], began, until(other), spread)
        # Large shifts do not add up exactly, so a slice must also be half as bad again.
        limit = 1.5 * explained + _UNEXPLAINED_Z * np.sqrt(spread)
        return not pages[lead].cusum.test.direction or bool((theirs < limit).all())

    return _gathered(list(pages), lambda alerts: max(alerts, key=strength), explains)


def _warning_incidents(sizes: Mapping[Alert, float], agree: Agreement) -> list[Incident]:
    def choose(alerts: Sequence[Alert]) -> Alert:
        worst = max(alerts, key=lambda alert: sizes[alert])
        overall = next((alert for alert in alerts if alert.slice == OVERALL), worst)
        return overall if sizes[overall] >= _AS_BAD_OVERALL * sizes[worst] else worst

    return _gathered(
        list(sizes), choose, lambda a, b: not a.slice.excludes(b.slice) and agree(a, b)
    )


def _gathered(
    alerts: Sequence[Alert], choose: Callable[[Sequence[Alert]], Alert], explains: Agreement
) -> list[Incident]:
    """The alerts of each rule and topic."""
    by_rule = defaultdict(list)
    for alert in sorted(alerts, key=lambda a: (list(RULES).index(a.rule), a.key)):
        by_rule[alert.rule, alert.topic].append(alert)
    incidents = []
    for rest in by_rule.values():
        while rest:
            lead = choose(rest)
            incidents.append(
                Incident(lead, tuple(a for a in rest if a != lead and explains(lead, a)))
            )
            rest = [alert for alert in rest if alert not in incidents[-1].alerts]
    return incidents


def _merged(
    incidents: Sequence[Incident], follows: Callable[[Incident, Incident], bool]
) -> list[Incident]:
    """An incident that follows from an earlier one becomes part of it."""
    kept: list[Incident] = []
    for incident in incidents:
        causes = [cause for cause in kept if follows(incident, cause)]
        if cause := max(causes, key=lambda c: c.lead.slice == incident.lead.slice, default=None):
            kept[kept.index(cause)] = Incident(cause.lead, (*cause.others, *incident.alerts))
        else:
            kept.append(incident)
    return kept
