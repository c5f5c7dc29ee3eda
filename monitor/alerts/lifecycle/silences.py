"""Times in which alerts are judged as ever, and no one is told."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from monitor.alerts.rules import grew_from
from monitor.config.model import Model
from monitor.config.timeline import SilentPeriod
from monitor.results.alerts import Alert, incidents
from monitor.results.slices import Slice


def silence_of(model: Model, as_of: datetime, rule: str | None, key: Slice) -> SilentPeriod | None:
    """A notice has no rule, so only a silence of all rules covers it."""
    for silence in model.silences:
        start, end = silence.moments(model.zone)
        is_here = silence.site is None or Slice("site", silence.site).contains(key)
        if start <= as_of < end and is_here and (silence.rules is None or rule in silence.rules):
            return silence
    return None


def silence_over(model: Model, as_of: datetime, alert: Alert) -> SilentPeriod | None:
    """A page for blindness is also silenced with the warning that it grew from."""
    warning = grew_from(alert)
    rules = (alert.rule, warning.name) if warning else (alert.rule,)
    return next(filter(None, (silence_of(model, as_of, rule, alert.slice) for rule in rules)), None)


def is_silenced(model: Model, as_of: datetime, alert: Alert) -> bool:
    return silence_over(model, as_of, alert) is not None


def with_silences(model: Model, alerts: Sequence[Alert], as_of: datetime) -> list[Alert]:
    """What a silenced alert explains in other slices is silenced with it."""
    firing = [alert for alert in alerts if alert.state == "firing"]
    quiet = {alert for alert in firing if is_silenced(model, as_of, alert)}
    for incident in incidents(firing):
        if (lead := incident.lead) in quiet:
            quiet |= {
                other
                for other in incident.others
                if not lead.slice.contains(other.slice)
                and silence_of(model, as_of, other.rule, lead.slice)
            }
    return [replace(alert, silenced=alert in quiet) for alert in alerts]
