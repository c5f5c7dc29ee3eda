"""A column that says how each booked visit ended, and what its values mean."""

import re

from monitor.ingest.labels import NOT_YET
from monitor.onboarding.names import word_set
from monitor.onboarding.samples import ColumnSample

Meanings = dict[str, list[str]]  # the values for each key of the config

_STATUS = word_set("status state outcome attendance")
_MOST_VALUES = 12
# In this order, since "did not attend" holds "attend", and a cancelled no-show is no visit.
_PATTERNS = {
    "ignore": r"cancel|resched|bumped|entered.in.error|deleted",
    "positive": r"no.?show|not attend|^dna$|missed",
    "pending": rf"^({'|'.join(sorted(NOT_YET))})$|waitlist",
    "negative": r"complete|attended|fulfilled|^seen$|finished|arrived|checked",
}


def status_meanings(column: ColumnSample) -> Meanings:
    """Empty unless it is such a column. A value that says none of these things is left out."""
    if not column.words & _STATUS or len(column.counts) > _MOST_VALUES:
        return {}
    found: Meanings = {}
    for value in map(str, column.counts.index):
        keys = (key for key, pattern in _PATTERNS.items() if re.search(pattern, value))
        if key := next(keys, None):
            found.setdefault(key, []).append(value)
    return found if found.keys() >= {"positive", "negative"} else {}
