"""Which columns of a table say what the outcome was, when it came and when it became known."""

import numpy as np

from monitor.onboarding.links import LINKS, counterpart, days_after_prediction
from monitor.onboarding.names import DEATH, OUTCOME, topic_of, word_set, words_in
from monitor.onboarding.samples import ColumnSample, Roles, TableSample, best
from monitor.onboarding.statuses import status_meanings

# As stems, which cover load, loaded and loading alike.
_RECORDING = ("record", "load", "insert", "creat", "updat", "known", "enter", "receiv", "availab")
# These come after an event too, but are part of it.
_ENDING = word_set("discharge discharged disch end ended stop resolved until out")
_NEARLY_ALL = 0.95


def label_roles(table: TableSample, predictions: TableSample, theirs: Roles) -> Roles:
    """`theirs` are the predictions' columns."""
    is_same = table.source == predictions.source
    used = {column.name for column in theirs.values()} if is_same else set()
    free = [column for column in table.columns if column.name not in used]
    times = [column for column in free if column.is_time]
    said = theirs.get("score") or theirs.get("flag")
    topic = frozenset(topic_of(said.name) if said else ())

    links = ((key, counterpart(theirs[key], table)) for key in LINKS if key in theirs)
    link: Roles = next(({key: column} for key, column in links if column), {})
    value = best(free, lambda c: c.is_outcome and not c.is_time and 0 < len(c.counts) <= 5)
    value = value or best(free, lambda c: bool(status_meanings(c)))
    value = value or (None if is_same else best(free, lambda c: _answers(c, topic)))
    recorded = best(times, lambda c: any(word.startswith(_RECORDING) for word in c.words))
    times = [column for column in times if column is not recorded]
    if is_same:
        time = best(times, lambda c: c.is_outcome)
    else:
        answers = [column for column in free if column.is_boolean and len(column.counts) > 1]
        if not value and len(answers) == 1 and not _lists_events(table, times, topic):
            value = answers[0]
        time, known = _event_and_record(times, value, topic, link, theirs)
        recorded = recorded or known
    if "subject" in link:  # only an event with a time can be matched to a patient's predictions
        link, value = link if time and not is_same else {}, None
    roles = {**link, "time": time, "recorded": recorded, "value": value}
    found = {key: column for key, column in roles.items() if column}
    return found if value or (not is_same and (time or recorded)) else {}


def _names_the_event(column: ColumnSample, topic: frozenset[str]) -> bool:
    return bool(column.words & (OUTCOME | DEATH | topic))


def _lists_events(table: TableSample, times: list[ColumnSample], topic: frozenset[str]) -> bool:
    """If so, a yes or no there is a detail of each event, and not the outcome."""
    is_named = any(word.startswith(("readm", "death", "event")) for word in words_in(table.name))
    always_filled = (time for time in times if len(time.word_by_row) == len(time.cells))
    return is_named or any(_names_the_event(time, topic) for time in always_filled)


def _answers(column: ColumnSample, topic: frozenset[str]) -> bool:
    """As ich_present answers ich_prob."""
    return column.is_boolean and bool(column.words & topic)


def _event_and_record(
    times: list[ColumnSample],
    value: ColumnSample | None,
    topic: frozenset[str],
    link: Roles,
    theirs: Roles,
) -> tuple[ColumnSample | None, ColumnSample | None]:
    """Told apart by their order: a prediction, then the event, and then its record."""

    def wait(column: ColumnSample) -> float:
        days = days_after_prediction(column, link, theirs)
        return float(np.nanmedian(days)) if np.isfinite(days).any() else np.inf

    def likeness_to_the_event(column: ColumnSample) -> tuple[bool, bool, float]:
        return _names_the_event(column, topic), wait(column) > 0, -wait(column)

    time = max(times, key=likeness_to_the_event, default=None)
    if time is None:
        return None, None
    later = [c for c in times if not c.words & _ENDING and _comes_after(c, time)]
    if later or not value or not value.is_boolean or _names_the_event(time, topic):
        return time, max(later, key=wait, default=None)
    # An event that did not happen has no time, so a time on those rows is that of the record.
    if (~value.is_yes[time.word_by_row.index]).mean() > (~value.is_yes).mean() / 2:
        return None, time if wait(time) > 0 and not time.words & _ENDING else None
    return time, None


def _comes_after(column: ColumnSample, other: ColumnSample) -> bool:
    """On nearly every row that has the other."""
    assert column.times is not None and other.times is not None
    days = ((column.times - other.times) / np.timedelta64(1, "D"))[~np.isnat(other.times)]
    return bool((days > 0).any() and np.mean(days >= 0) >= _NEARLY_ALL)
