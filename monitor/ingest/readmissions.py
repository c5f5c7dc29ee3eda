"""Readmissions, worked out from a table of stays."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.config.sources import Labels, Values
from monitor.ingest.labels import known_at
from monitor.ingest.lookalikes import outline
from monitor.ingest.moments import Moments
from monitor.ingest.rows import content_hashes, stack
from monitor.ingest.standards import (
    has_not_begun,
    is_another_resource,
    is_still_in_hospital,
    is_void,
)
from monitor.ingest.stay_order import copies, last_parts, next_admissions, overlaps
from monitor.results.periods import Finding
from monitor.sources.cells import Raw, as_word, words_of
from monitor.sources.columns import unreadable
from monitor.sources.opening import word_role
from monitor.sources.table import Table
from monitor.sources.times import NO_TIME, starts_of

NO_STAY = "prediction with no stay"
DUPLICATED = "stay that is listed more than once"
COPIED = "stay that is listed under more than one id"
OVERLAPPING = "stay that overlaps another of its patient's"
BACKWARDS = "stay whose discharge is before its admission"
INCOMPLETE = "stay with no patient, or with an unreadable time"
IN_DOUBT = "stay that may be followed by one with no readable admission time"
NOT_COUNTED, NOT_ENDED = "not a kind of stay that counts", "not yet discharged"
CANCELLED, NOT_BEGUN = "cancelled, or entered in error", "planned, and not begun"

_NO_STAY_AT_ALL = (CANCELLED, NOT_BEGUN, NOT_COUNTED)
FAULTS_WITH_NO_OUTCOME = (BACKWARDS, INCOMPLETE, IN_DOUBT)
FAULTS = (DUPLICATED, COPIED, OVERLAPPING, *FAULTS_WITH_NO_OUTCOME)

# An id with more admissions than this on one day is a placeholder, such as 0 for "unknown".
_MOST_ADMISSIONS_A_DAY = 50


def stays_around(table: Table, keys: Raw) -> pd.DataFrame:
    """The stays with these ids, and every other stay of their patients."""
    scored = table.matching("key", keys)
    known = scored["subject"].notna()
    others = table.matching("subject", pd.unique(scored.loc[known, "subject"].to_numpy()))
    return stack([scored[~known], others])


def judge_stays(stays: pd.DataFrame, model: Model, as_of: np.datetime64) -> pd.DataFrame:
    """By id: `event` and `known` of any readmission, `left_out`, and each fault.

    The horizon counts whole days from `ends`, the midnight that follows the discharge.
    """
    source, zone = model.labels, model.zone
    stays = _each_once(stays, model, as_of)
    admitted, discharged = (Moments.of(stays, role, zone) for role in ("time", "discharged"))
    stays["subject"] = _patient_numbers(stays["subject"], admitted)
    stays[BACKWARDS] = discharged.is_before(admitted)
    stays[INCOMPLETE] = (
        stays["subject"].isna() | stays["time"].isna() | unreadable(stays, "discharged")
    )
    stays["planned"] = _matches(stays, source.planned).any(axis=1)
    stays[NOT_COUNTED] = ~_matches(stays, source.only).all(axis=1)
    is_a_stay = ~stays[list(_NO_STAY_AT_ALL)].any(axis=1) & stays["subject"].notna()
    admissions = stays[is_a_stay & stays["time"].notna()]
    stays[COPIED] = stays.index.isin(copies(admissions, zone))
    stays[OVERLAPPING] = stays.index.isin(overlaps(admissions, zone)) & ~stays[COPIED]

    # A stay that goes on under another id ends when, and as, its last part does.
    last_part, later_parts = last_parts(admissions, len(stays))
    left_out = _reasons_for_no_outcome(stays, source, as_of)
    left_out = left_out.fillna(left_out.iloc[last_part].set_axis(stays.index))
    for fault in (BACKWARDS, INCOMPLETE):
        stays[fault] |= stays[fault].to_numpy()[last_part]
    discharged = discharged[last_part].as_dates()

    ended = stays.iloc[last_part].set_axis(stays.index)[left_out.isna()]
    following = next_admissions(ended, admissions.drop(later_parts), zone).reindex(stays.index)
    returned = Moments(following["time"].to_numpy(), discharged.is_date, zone)
    is_readmitted = following["planned"].eq(False) & (following["known"] <= as_of)
    is_readmitted &= ~returned.is_beyond(model.horizon, discharged)

    undated = stays[is_a_stay & stays["time"].isna() & ~stays["planned"]]
    may_return = _may_follow(undated[~(undated["known"] > as_of)], stays["subject"], discharged)
    stays[IN_DOUBT] = may_return & left_out.isna() & ~is_readmitted
    judged = stays.assign(
        left_out=left_out.mask(stays[IN_DOUBT], IN_DOUBT),
        event=following["time"].where(is_readmitted),
        known=following["known"].where(is_readmitted),
        ends=np.where(discharged.at <= as_of, starts_of(discharged.days + 1, zone), NO_TIME),
    )
    columns = ["event", "known", "ends", "left_out", *FAULTS]
    return judged[judged["key"].notna()].set_index("key")[columns]


def _each_once(stays: pd.DataFrame, model: Model, as_of: np.datetime64) -> pd.DataFrame:
    """The stays that had begun by `as_of`, with one row for each id."""
    stays = stays.assign(
        known=known_at(stays, model.assumed_delay),
        content=content_hashes(stays),
        discharged=stays["discharged"].mask(is_still_in_hospital(stays)),
    )
    stays[CANCELLED] = is_void(stays)
    stays[NOT_BEGUN] = has_not_begun(stays)
    stays = stays[~(stays["time"] > as_of) & ~is_another_resource(stays)]
    # Of copies that differ, one that cancels the stay decides. Otherwise the one that has got
    # furthest is the most complete.
    stays = stays.sort_values(
        [CANCELLED, NOT_BEGUN, "discharged", "content"],
        ascending=[True, False, True, True],
        na_position="first",
    )
    stays[DUPLICATED] = stays["key"].notna() & stays.duplicated("key", keep=False)
    is_kept = stays["key"].isna() | ~stays.duplicated("key", keep="last")
    return stays[is_kept].reset_index(drop=True)


def _patient_numbers(ids: "pd.Series[str]", admitted: Moments) -> "pd.Series[float]":
    """NaN for no patient. Numbers sort and group several times faster than the ids' text."""
    numbers = pd.Series(pd.factorize(ids)[0], ids.index).where(ids.notna())
    on_one_day = numbers.groupby([numbers, admitted.days]).transform("size")
    return numbers.mask(on_one_day > _MOST_ADMISSIONS_A_DAY).astype(float)


def _reasons_for_no_outcome(
    stays: pd.DataFrame, source: Labels, as_of: np.datetime64
) -> "pd.Series[str]":
    """The first that applies to each stay, if any does."""
    reasons = {reason: stays[reason] for reason in (*_NO_STAY_AT_ALL, BACKWARDS, INCOMPLETE)}
    for column, values in source.exclude.items():
        for value in values:
            reasons[f"{column} is {value}"] = _matches(stays, {column: (value,)})[column]
    reasons[NOT_ENDED] = ~(stays["discharged"] <= as_of)
    left_out = pd.Series(None, stays.index, object)
    for reason, rows in reasons.items():
        left_out[rows & left_out.isna()] = reason
    return left_out


def _may_follow(
    undated: pd.DataFrame, patients: "pd.Series[float]", discharged: Moments
) -> "pd.Series[bool]":
    """A stay with no admission time may follow any discharge, unless it is known to end first."""
    ended = Moments.of(undated, "discharged", discharged.zone).days
    latest = pd.Series(ended, undated.index).fillna(pd.Timestamp.max.floor("D"))
    by_patient = latest.groupby(undated["subject"]).max()
    return pd.Series(by_patient.reindex(patients).to_numpy() >= discharged.days, patients.index)


def _matches(stays: pd.DataFrame, values: Values) -> pd.DataFrame:
    """A column for each that is named. A cell with several values matches by any of them."""
    matches = {}
    for column, wanted in values.items():
        cells, words = stays[word_role(column)], set(map(as_word, wanted))
        matches[column] = cells.isin([c for c in cells.cat.categories if words & words_of(c)])
    return pd.DataFrame(matches, stays.index, dtype=bool)


def near_misses(source: Labels, table: Table) -> Iterator[Finding]:
    """Stays that a value in the config would match, were it spelled as in the table.

    Also a column of `only` that no row matches, which would leave every stay without an outcome.
    """
    for key in ("only", "planned", "exclude"):
        for column, values in getattr(source, key).items():
            wanted = set(map(as_word, values))
            by_outline = {outline(as_word(value)): value for value in values}
            counts = table.word_counts(word_role(column))
            if key == "only" and not any(wanted & words_of(cell) for cell in counts):
                yield Finding(f'stay whose "{column}" matches nothing in "only"', table.count())
            for cell, rows in counts.items():
                for word in () if wanted & words_of(cell) else words_of(cell):
                    if (value := by_outline.get(outline(word))) is not None:
                        yield Finding(
                            f'stay whose "{column}" is "{word}", which "{value}" in '
                            f'"{key}" does not match',
                            rows,
                        )
