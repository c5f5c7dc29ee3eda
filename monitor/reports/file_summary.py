"""A file's verdict in words. With no past, a file is never called healthy."""

from typing import NamedTuple

from monitor.alerts.rules import PAGING_RULES
from monitor.reports.gaps import gaps
from monitor.reports.groups import listing
from monitor.reports.scope import Scope
from monitor.results.slices import OVERALL
from monitor.text import words
from monitor.text.verdict import miss_text


class Summary(NamedTuple):
    title: str
    mood: str
    text: str


def file_summary(scope: Scope) -> Summary:
    status, reason = scope.snapshot.status, scope.verdict.reason
    recall, rate, precision = map(scope.value, ("recall", "flag_rate", "precision"))
    if recall is None or rate is None:
        few = f"Too few {scope.units} with each outcome are known for any rate to be given."
        return Summary("Not enough data", "waiting", few)
    caught = f"Flagging {rate:.0%} of {scope.units} caught {recall:.0%} of {scope.outcomes}"
    right = "." if precision is None else f", and {precision:.0%} of flags were right."
    groups = listing(scope)
    compared = gaps(scope, groups) if groups else None
    shortfall = scope.verdict.shortfall
    title = PAGING_RULES[shortfall].title if shortfall else None
    if title is None and (status.lagging or scope.verdict.exceptions):
        title = "Recall differs between groups" if status.lagging else "Some groups fall short"
    is_told = (miss for miss in status.misses if miss.slice in (OVERALL, *scope.verdict.exceptions))
    text = words.sentences(
        caught + right,
        *[miss_text(scope.snapshot, miss) for miss in is_told][:3],
        compared.sentence if compared else None,
    )
    return Summary(
        title or ("Not enough data" if reason == "undecided" else "No clear fault"),
        "warning" if title else "waiting",
        text,
    )
