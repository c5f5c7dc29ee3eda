"""The verdict on rows that no run is judging: a review's dates, or a single file."""

from dataclasses import replace
from datetime import date

from monitor.alerts.findings import Findings
from monitor.alerts.rules import PAGING_RULES, RULES
from monitor.alerts.verdict import with_verdicts
from monitor.config.alerts import Alerts
from monitor.results.alerts import by_urgency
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
    within = monitored.alerts_within(period.span) if monitored else ()
    holding = (
        replace(alert, state="firing")
        for alert in within
        if not RULES[alert.rule].is_of_sight
        if alert.rule in PAGING_RULES or (alert.resolved_window or date.max) >= period.end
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
