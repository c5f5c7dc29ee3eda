"""Which firing alerts make one incident: first the slices of each rule, and then across rules."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from monitor.alerts.incidents.placing import gather
from monitor.alerts.incidents.symptoms import Symptom
from monitor.alerts.rules import RULES
from monitor.results.alerts import Alert
from monitor.results.slices import OVERALL

Group = list[Symptom]  # the first one leads


def into_incidents(symptoms: Sequence[Symptom]) -> list[Alert]:
    """Each alert with the number of its incident, and with whether it leads that incident."""
    by_rule: dict[tuple[str, str], list[Symptom]] = defaultdict(list)
    # Rules are declared with causes before their effects, so the earlier rule leads.
    for symptom in sorted(symptoms, key=lambda s: (list(RULES).index(s.alert.rule), s.alert.key)):
        by_rule[symptom.alert.rule, symptom.alert.topic].append(symptom)
    groups = [fault.episodes for each in by_rule.values() for fault in gather(each)]
    echoes = {key for symptom in symptoms for key in symptom.echoes}

    def order(group: Group) -> tuple[bool, ...]:
        """A pocket comes before the slices, unless one of them explains it as well."""
        lead = group[0]
        comes_first = lead.slice.is_pocket and lead.alert.key not in echoes
        return not comes_first, lead.is_site_mix, lead.grew_from is not None

    groups.sort(key=order)
    pages = _merged([group for group in groups if group[0].is_failure])
    others = _merged([group for group in groups if not group[0].is_failure])
    alerts = []
    for number, group in enumerate(_merged([*pages, *others]), start=1):
        lead = next((one for one in group if one.alert.severity == "page"), group[0])
        alerts += [replace(s.alert, incident=str(number), lead=s is lead) for s in group]
    return alerts


def _merged(groups: Sequence[Group]) -> list[Group]:
    """A group that follows from an earlier group becomes part of it."""
    kept: list[Group] = []
    for group in groups:
        causes = [cause for cause in kept if _follows_from(group, cause)]
        if cause := max(causes, key=lambda c: c[0].slice == group[0].slice, default=None):
            cause += group
        else:
            kept.append(list(group))
    return kept


def _follows_from(group: Group, cause: Group) -> bool:
    """Whether one fault explains both groups, whose rules differ."""
    ours, theirs = group[0], cause[0]
    if ours.slice.is_pocket or theirs.slice.is_pocket:
        return any(ours.alert.key in part.echoes for part in cause)
    if ours.grew_from:
        return any((one.alert.rule, one.slice) == (ours.grew_from, ours.slice) for one in cause)
    if theirs.is_failure and ours.may_be_lost_labels:
        if theirs.may_be_lost_labels:  # labels are lost by site, and not by subgroup
            return not (ours.slice.dimension == "site" and ours.slice.excludes(theirs.slice))
        if not ours.is_failure:
            return False
    if (ours.alert.rule, ours.alert.topic) == (theirs.alert.rule, theirs.alert.topic):
        return False  # `gather` has already found them to be two faults
    parts = [part for part in cause if part.alert.rule == theirs.alert.rule]
    # One site's echo in the overall figure is too faint to be the cause of another rule's page.
    if not any(part.slice.is_beside(theirs.slice) for part in parts):
        parts = [part for part in parts if part is theirs or part.slice != OVERALL]
    return any(ours.agrees_with(part) and _shows_in(group, part, cause) for part in parts)


def _shows_in(group: Group, part: Symptom, cause: Group) -> bool:
    """Whether the group's rows are those of one `part` of the cause."""
    ours, theirs = group[0], cause[0]
    is_place = part is theirs or part.slice.is_beside(theirs.slice)
    if not theirs.is_failure:
        # A site that shrinks or grows also shifts the mix of sites.
        is_resized = ours.is_site_mix and not RULES[theirs.alert.rule].by_input
        return is_place and (part.alert.covers(ours.slice) or is_resized)
    if not ours.is_failure:
        is_within = part.slice.contains(ours.slice) or ours.alert.covers(part.slice)
        can_explain = all(RULES[one.alert.rule].explains_pages for one in group)
        return is_place and is_within and can_explain
    if not ours.direction:  # scores that shift in one part of the population tilt the whole
        return is_place and not ours.slice.excludes(part.slice)
    return part.slice == ours.slice
