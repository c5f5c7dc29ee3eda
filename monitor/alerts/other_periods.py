"""The verdict on rows that no run is judging: a review's dates, or a single file."""

from dataclasses import replace

from monitor.alerts.findings import Findings
from monitor.alerts.incidents.dates import fault_dates
from monitor.alerts.lifecycle.episodes import episodes
from monitor.alerts.rules import PAGING_RULES, RULES
from monitor.alerts.verdict import with_verdicts
from monitor.config.alerts import Alerts
from monitor.results.alerts import by_urgency
from monitor.results.calendar import Calendar
from monitor.results.periods import Period
from monitor.results.review import ModelReview
from monitor.results.status import MonitorStatus


def judge_file(period: Period, floors: Alerts | None = None) -> MonitorStatus:
    return with_verdicts(
        Findings(None, period, [period], (), floors=floors or Alerts()), MonitorStatus()
    )


def judge_dates(review: ModelReview) -> MonitorStatus:
    """A page counts if it held at any time in the dates, and a warning if it held at their end."""
    period, monitored = review.chosen.exact or review.chosen.period, review.monitored
    found = episodes(review.model, monitored.alerts if monitored else (), period.span, review.as_of)
    within, calendar = [a for one in found for a in one.incident.alerts], Calendar.of(review.model)
    holding = (
        replace(alert, state="firing", silenced=episode.is_silenced)
        for episode in found
        for alert in episode.incident.alerts
        if not RULES[alert.rule].is_of_sight
        if alert.rule in PAGING_RULES or fault_dates(alert, calendar).end >= period.end
    )
    has_holes = any(hole.lack != "not mature" for hole in review.chosen.holes)
    was_blind = any(RULES[alert.rule].is_of_sight for alert in within)
    headline = period if period.slices else None
    findings = Findings(
        review.model, headline, [period] * bool(headline), by_urgency(holding), review.reference,
        is_incomplete=bool(review.error or has_holes or was_blind),
    )  # fmt: skip
    stored = monitored.status if monitored else MonitorStatus()
    switches = tuple(switch for switch in stored.switches if switch.day < period.end)
    # What was learnt of noise and of new slices holds for any dates. Today's evidence does not.
    learnt = tuple(replace(one, evidence=0.0) for one in stored.detections)
    status = MonitorStatus(learnt, suspect_windows=stored.suspect_windows, switches=switches)
    return replace(with_verdicts(findings, status), detections=())
