"""Flagging policies, their changes and switches of version, in words."""

from collections.abc import Sequence
from datetime import date

from monitor.alerts.incidents.changes import policy_for
from monitor.alerts.rules import RULES
from monitor.config.model import Model
from monitor.config.policy import FlagPolicy
from monitor.results.alerts import Alert
from monitor.results.calendar import DAY
from monitor.results.figures import Harm, Switch
from monitor.results.slices import OVERALL, Slice
from monitor.text.words import listing, long_day, where


def policy_words(policy: FlagPolicy) -> str:
    if policy.top:
        return f"the top {policy.top.count:,} a {policy.top.per}"
    sites = [f"{threshold:.15g} at {site}" for site, threshold in policy.site_thresholds]
    if policy.threshold is None:
        return f"a threshold of {listing(sites, 8)}" if sites else "the recorded flag"
    return f"a threshold of {policy.threshold:.15g}" + (f" ({listing(sites, 8)})" if sites else "")


def policy_shift(model: Model, day: date, key: Slice) -> str | None:
    """None if that day changed nothing for this slice."""
    before, after = (policy_words(policy_for(model, d, key)) for d in (day - DAY, day))
    return None if before == after else f"from {before} to {after}"


def change_text(model: Model, alert: Alert, day: date, note: str) -> str:
    shift = policy_shift(model, day, alert.slice)
    was_accepted = isinstance(alert.figures, Harm) and alert.figures.accepted_until
    if shift and RULES[alert.rule].moves_with_policy:
        return (
            f"This follows a deliberate change of policy on {long_day(day)}, {shift}: "
            f'"{note}".{"" if was_accepted else " If its effect is intended, accept it."}'
        )
    return f'A change was recorded on {long_day(day)}: "{note}".'


def switch_words(switch: Switch) -> str:
    place = "" if switch.slice == OVERALL else f" {where(switch.slice)}"
    return f'Version "{switch.new}" replaced "{switch.old}"{place}'


def switch_sentences(alert: Alert, switches: Sequence[Switch]) -> list[str]:
    said = [f"{switch_words(switch)} on {long_day(switch.day)}." for switch in switches[:3]]
    if said and alert.severity == "warning":
        said.append("This is put down to the new version. Record a new reference to watch it by.")
    return said
