"""Labels joined to predictions: what was known of each outcome at a given time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.config.sources import LabelValue
from monitor.disclosure.names import may_list_values
from monitor.errors import InputError
from monitor.ingest.far_times import YEARS
from monitor.ingest.moments import Moments
from monitor.ingest.standards import did_not_happen
from monitor.sources.cells import BLANK, NO, YES, Raw, as_word
from monitor.sources.columns import unreadable
from monitor.sources.dates import date_role
from monitor.sources.times import NO_TIME, Instants, midnights
from monitor.stats.sample import UNKNOWN, Bools, Ints

_CLEAR_MAJORITY = 0.8
_IGNORED = -2  # as an outcome, in a table of labels
# What booking systems call a visit that is still to come.
NOT_YET = frozenset({"scheduled", "booked", "confirmed", "pending", "proposed"})

BEFORE_PREDICTION = "label dated before its prediction"
NEITHER = "is neither positive nor negative"
UNREADABLE_LABEL = "label with an unreadable time or withdrawal"
SAME_DAY = "event on the date of its patient's prediction, taken to follow it"


@dataclass(frozen=True)
class Vocabulary:
    """Which values of a label column mean what. Any other value is unknown, never negative."""

    positive: frozenset[str]
    negative: frozenset[str]
    nameable: bool
    pending: frozenset[str] = frozenset()
    ignored: frozenset[str] = frozenset()

    def read(self, words: "pd.Series[str]") -> tuple[Ints, dict[str, Bools]]:
        """Outcomes, and the rows that hold each value that is neither."""
        names, codes = list(words.cat.categories), words.cat.codes.to_numpy()
        meaning = [1 if w in self.positive else 0 if w in self.negative else UNKNOWN for w in names]
        understood = BLANK | self.positive | self.negative | self.pending | self.ignored
        strange = [code for code, word in enumerate(names) if word not in understood]
        if self.nameable:
            faults = {_neither(f' "{names[code][:30]}"'): codes == code for code in strange}
        else:
            faults = {_neither(""): np.isin(codes, strange)}
        return np.array([*meaning, UNKNOWN], np.int8)[codes], faults

    def is_blank(self, words: "pd.Series[str]") -> Bools:
        """A value that says "no outcome yet" is as good as an empty one."""
        blanks = (BLANK | self.pending) - self.positive - self.negative - self.ignored
        return np.asarray(words.isna() | words.isin(blanks))

    def is_ignored(self, words: "pd.Series[str]") -> Bools:
        return np.asarray(words.isin(self.ignored))


def _neither(value: str) -> str:
    return f"label value{value} {NEITHER}"


def learn_vocabulary(
    counts: Mapping[str, int],
    column: str,
    positive: LabelValue | None,
    negative: LabelValue | list[LabelValue] | None = None,
    pending: Sequence[LabelValue] = (),
    ignore: Sequence[LabelValue] = (),
) -> Vocabulary:
    waiting, ignored = (frozenset(map(as_word, values)) for values in (pending, ignore))
    decided = {word: n for word, n in counts.items() if word not in waiting | ignored}
    found = _learn_outcomes(decided, column, positive, negative)
    for word in sorted(waiting & ignored | (waiting | ignored) & (found.positive | found.negative)):
        raise InputError(
            f'The value "{word}" of column "{column}" has two meanings. Give it to only one of '
            '"positive", "negative", "pending" and "ignore".'
        )
    return replace(found, pending=waiting | NOT_YET, ignored=ignored)


def _learn_outcomes(
    counts: Mapping[str, int],
    column: str,
    positive: LabelValue | None,
    negative: LabelValue | list[LabelValue] | None,
) -> Vocabulary:
    maybe_negative = sorted(counts.keys() & {"none", "-"})
    counts = {word: n for word, n in counts.items() if word not in BLANK}
    nameable = may_list_values(len(counts))
    listing = ", ".join(f'"{w[:30]}"' for w in sorted(counts)) if nameable else "many values"
    yes = _with_synonyms("1" if positive is None else as_word(positive))
    if negative is not None:
        given = negative if isinstance(negative, list) else [negative]
        no = frozenset[str]().union(*(_with_synonyms(as_word(value)) for value in given))
        if positive is None and yes & no:
            raise _which_is_positive(column, listing)
        return Vocabulary(yes, no - yes, nameable)

    others = {word: n for word, n in counts.items() if word not in yes}
    if maybe_negative and not others:
        raise InputError(
            f'In column "{column}", "{maybe_negative[0]}" may mean no outcome, or not known. '
            "Say which value means no outcome with the negative option."
        )
    no = YES if yes == NO else NO
    if positive is None:
        unknown = sum(n for word, n in others.items() if word not in NO)
        # Beside 2 or -1 and with no 0, a 1 is a code like any other, however common it is.
        is_coded = not NO & others.keys() and any(w.lstrip("-").isdecimal() for w in others)
        if unknown and (is_coded or unknown > sum(counts.values()) / 2 or not yes & counts.keys()):
            raise _which_is_positive(column, listing)
    elif len(others) > 1 and not yes & counts.keys():
        raise InputError(f'Column "{column}" never holds "{positive}". It holds {listing}.')
    elif others and not no & others.keys():
        usual = max(others, key=lambda word: others[word])
        if others[usual] < _CLEAR_MAJORITY * sum(others.values()):
            raise InputError(
                f'Column "{column}" holds {listing}. '
                "Say which values mean no outcome with the negative option. In a config, any that "
                'mean "not yet" or "called off" go in "pending" and "ignore".'
            )
        no = frozenset({usual})
    return Vocabulary(yes, no, nameable)


def _which_is_positive(column: str, listing: str) -> InputError:
    return InputError(
        f'Column "{column}" holds {listing}, not 0/1 or true/false. '
        "Say which value is the outcome with the positive option."
    )


def _with_synonyms(word: str) -> frozenset[str]:
    return YES if word in YES else NO if word in NO else frozenset({word})


def known_at(labels: pd.DataFrame, assumed_delay: timedelta) -> Instants:
    """When each label became known. NaT, which is always, sorts before every time as an integer."""
    recorded, happened = _times(labels, "recorded"), _times(labels, "time")
    return np.where(np.isnat(recorded), happened + np.timedelta64(assumed_delay), recorded)


def events_without_time(labels: pd.DataFrame) -> Bools:
    if "time" not in labels:
        return np.zeros(len(labels), bool)
    stands = labels["withdrawn"].to_numpy() != 1 if "withdrawn" in labels else True
    return np.asarray(np.isnat(_times(labels, "time")) & ~unreadable(labels, "time") & stands)


def _times(labels: pd.DataFrame, role: str) -> Instants:
    return labels[role].to_numpy() if role in labels else np.full(len(labels), NO_TIME)


def _dates(labels: pd.DataFrame, role: str) -> Bools:
    return labels[date_role(role)].to_numpy() if role in labels else np.zeros(len(labels), bool)


def still_to_come(
    labels: pd.DataFrame, vocabulary: Vocabulary, as_of: np.datetime64, model: Model
) -> Bools:
    """Rows about a visit that has not happened, or whose outcome need not be written yet."""
    visit = Moments(_times(labels, "time"), _dates(labels, "time"), model.zone)
    is_written_ahead = _times(labels, "recorded") < visit.latest
    is_in_time = visit.latest + np.timedelta64(model.label_lag) > as_of
    outcome = vocabulary.read(labels["value"])[0]
    # A column such as no_show may start as 0 when the visit is booked. A far date means "never".
    is_ahead = (outcome != 1) & (visit.at > as_of) & (visit.at < as_of + np.timedelta64(YEARS))
    is_ahead |= (outcome == UNKNOWN) & is_written_ahead & is_in_time
    return np.asarray(is_ahead & ~vocabulary.is_ignored(labels["value"]))


def standing_labels(
    labels: pd.DataFrame, vocabulary: Vocabulary | None, as_of: np.datetime64, model: Model
) -> pd.DataFrame:
    """The labels in force at `as_of`: key, outcome, event, known, and a fault or None."""
    labels, zone = labels[~did_not_happen(labels)], model.zone
    known = known_at(labels, model.assumed_delay)
    is_recorded = ~np.isnat(_times(labels, "recorded"))
    damaged = unreadable(labels, "time") | unreadable(labels, "recorded")
    damaged |= unreadable(labels, "withdrawn")
    outcome: Ints = np.ones(len(labels), np.int8)
    faults = {UNREADABLE_LABEL: damaged}
    if vocabulary:
        outcome, strange = vocabulary.read(labels["value"])
        is_ahead = still_to_come(labels, vocabulary, as_of, model)
        outcome[is_ahead] = UNKNOWN
        faults |= {reason: rows & ~is_ahead for reason, rows in strange.items()}
        outcome[vocabulary.is_ignored(labels["value"])] = _IGNORED
        is_blank = vocabulary.is_blank(labels["value"]) | is_ahead
    fault = np.full(len(labels), None, object)
    if not vocabulary:
        fault[events_without_time(labels)] = "event with no time, taken to be inside the horizon"
    for reason, rows in faults.items():
        fault[rows], outcome[rows] = reason, UNKNOWN
    table = pd.DataFrame(
        {
            "key": pd.Series(labels["key"].to_numpy(), dtype=object),
            "outcome": outcome,
            "event": _times(labels, "time"),
            date_role("event"): _dates(labels, "time"),
            "known": known,
            date_role("known"): np.where(
                is_recorded, _dates(labels, "recorded"), _dates(labels, "time")
            ),
            "withdrawn": labels["withdrawn"].to_numpy() == 1 if "withdrawn" in labels else False,
            "fault": pd.Series(fault, dtype=object),
        }
    )
    is_known = ~(known > as_of)
    table = table[is_known]
    table = table.assign(**_as_coarse_as_their_day(table, "known", zone).columns("known"))
    if vocabulary:
        is_blank = is_blank[is_known] & ~table["withdrawn"].to_numpy()
        table = _without_idle_blanks(table, is_blank, is_recorded[is_known])
    # The columns after the first only make the order the same whatever order rows came in.
    table = table.sort_values(["known", "withdrawn", "outcome", "event"], na_position="first")
    return _latest_labels(table) if vocabulary else _events_not_withdrawn(table, zone)


def _as_coarse_as_their_day(table: pd.DataFrame, role: str, zone: ZoneInfo) -> Moments:
    """Times become dates where their key has a date on that day, so that the two are equal."""
    moments = Moments.of(table, role, zone)
    if moments.is_date.all() or not moments.is_date.any():
        return moments
    days = midnights(moments.at, zone)
    by_day = table[date_role(role)].groupby([table["key"], days], dropna=False)
    is_date = by_day.transform("any").to_numpy()
    return Moments(np.where(is_date, days, moments.at), is_date, zone)


def _without_idle_blanks(table: pd.DataFrame, is_blank: Bools, is_recorded: Bools) -> pd.DataFrame:
    """An empty value says nothing, unless it was recorded after a filled one: a correction."""
    if not is_blank.any():
        return table
    filled = table[~is_blank]
    keys = table["key"][is_blank]
    last_filled = filled["known"].groupby(filled["key"]).max().reindex(keys).to_numpy()
    is_later = is_recorded[is_blank] & (table["known"].to_numpy()[is_blank] > last_filled)
    stands = ~keys.isin(filled["key"]).to_numpy() | is_later
    blanks = table[is_blank][stands].sort_values(["known", "event"], na_position="first")
    return pd.concat([filled, blanks.drop_duplicates("key", keep="last")])


def _latest_labels(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(outcome=table["outcome"].where(~table["withdrawn"], UNKNOWN))
    rivals = table[table.duplicated("key", keep=False)]
    moment = rivals["known"].astype("int64")
    newest = rivals[moment == moment.groupby(rivals["key"]).transform("max")]
    disputed = newest["key"][newest.duplicated("key", keep=False)]
    disagree = newest["key"][newest.groupby("key")["outcome"].transform("nunique") > 1]

    latest = table.drop_duplicates("key", keep="last").copy()
    latest.loc[latest["key"].isin(disputed), "fault"] = "label given more than once"
    latest.loc[latest["key"].isin(disagree), "fault"] = "labels disagree, and neither is the later"
    latest.loc[latest["key"].isin(disagree), "outcome"] = UNKNOWN
    return latest


def _events_not_withdrawn(table: pd.DataFrame, zone: ZoneInfo) -> pd.DataFrame:
    """A withdrawal cancels the event of the same time or, if it has none, all of its key."""
    if not table["withdrawn"].any():
        return table
    order = pd.Series(np.arange(len(table)), table.index)
    withdrawn_at = order.where(table["withdrawn"], -1)
    event = _as_coarse_as_their_day(table, "event", zone).at
    same_event = withdrawn_at.groupby([table["key"], event], dropna=False).transform("max")
    every_event = withdrawn_at.where(table["event"].isna(), -1).groupby(table["key"])
    return table[(order > same_event) & (order > every_event.transform("max"))]


def pair_up(keys: Raw, labels: pd.DataFrame) -> pd.DataFrame:
    """Each label beside the position, `row`, of every prediction that has its key."""
    codes, distinct = pd.factorize(keys)
    label_codes = pd.Index(distinct, dtype=object).get_indexer(pd.Index(labels["key"]))
    matched: pd.DataFrame = labels.drop(columns="key").assign(code=label_codes)[label_codes >= 0]
    return matched.merge(pd.DataFrame({"code": codes, "row": np.arange(len(keys))}), on="code")


@dataclass(frozen=True)
class Outcomes:
    """One entry for each prediction."""

    outcome: Ints
    event: Instants
    known: Instants
    faults: dict[str, Bools]
    onset: Moments  # of the first event to happen, which `event`, the first recorded, may not be
    ignored: Bools


def outcomes(
    made: Moments,
    pairs: pd.DataFrame,
    explicit: bool,
    by_subject: bool,
    horizon: timedelta,
    horizon_from: Moments | None,
    as_of: np.datetime64,
) -> Outcomes:
    """With events, a prediction that has none is negative here, however young it is.

    An event counts inside the horizon, or at any time if that runs from None.
    """
    row, size = pairs["row"].to_numpy(), len(made.at)
    value, event, known = (pairs[name].to_numpy() for name in ("outcome", "event", "known"))
    fault = pairs["fault"].to_numpy(object, copy=True)
    happened = Moments.of(pairs, "event", made.zone)
    early = Moments.of(pairs, "known", made.zone).is_before(made[row])
    if by_subject:
        relevant = ~happened.is_at_or_before(made[row])
        fault[relevant & ~made[row].is_before(happened)] = SAME_DAY
        fault[np.isnat(event) | (value == UNKNOWN)] = UNREADABLE_LABEL
    else:
        relevant = np.ones(len(row), bool)
        early |= happened.is_before(made[row]) & (not explicit)
    if horizon_from and not explicit:
        relevant &= ~happened.is_beyond(horizon, horizon_from[row])
    # A visit is booked, and may be cancelled, before it is scored.
    if explicit:
        # With no time to say when the visit is, any status may stand until the horizon is over.
        is_booking = np.isnat(event) & (early | np.isnat(known)) & (value == UNKNOWN)
        is_booking &= made.at[row] + np.timedelta64(horizon) > as_of
        fault[is_booking & (fault != UNREADABLE_LABEL)] = None
    fault[early & ((value >= 0) | pd.notna(fault))] = BEFORE_PREDICTION
    usable = relevant & ~early & (value >= 0) & (fault != UNREADABLE_LABEL)

    outcome = np.full(size, UNKNOWN if explicit else 0, np.int8)
    outcome[row[relevant]] = UNKNOWN
    outcome[row[usable]] = value[usable]
    faults = {}
    for reason in pd.unique(fault[relevant & pd.notna(fault)]):
        faults[reason] = np.bincount(row[relevant & (fault == reason)], minlength=size) > 0

    # An outcome is known from the first of its events to be recorded.
    by_arrival = np.flatnonzero(usable)[np.lexsort((event[usable], known[usable].view("i8")))]
    first = by_arrival[np.unique(row[by_arrival], return_index=True)[1]]
    event_of, known_of = np.full(size, NO_TIME), np.full(size, NO_TIME)
    event_of[row[first]], known_of[row[first]] = event[first], known[first]
    by_time = np.flatnonzero(usable & (value == 1))
    by_time = by_time[np.argsort(event[by_time], kind="stable")]
    first = by_time[np.unique(row[by_time], return_index=True)[1]]
    onset = Moments(np.full(size, NO_TIME), np.zeros(size, bool), made.zone)
    onset.at[row[first]], onset.is_date[row[first]] = event[first], happened.is_date[first]
    ignored = np.bincount(row[value == _IGNORED], minlength=size) > 0
    event_of = np.where(outcome == 1, event_of, NO_TIME)
    return Outcomes(outcome, event_of, known_of, faults, onset, ignored)
