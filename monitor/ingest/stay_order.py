"""How one patient's stays lie beside each other: copies, overlaps, parts, and which is next.

Frames have `subject`, which counts patients from 0, and the admission `time` and `discharged` with
their marks for dates. Their index is the position of each stay in the whole table.
"""

from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from monitor.ingest.moments import Moments
from monitor.sources.dates import date_role
from monitor.stats.sample import Bools, Ints

_DAYS_FOR_A_PATIENT = 2**20  # more than there are from 1970 to the last year that is read


def copies(stays: pd.DataFrame, zone: ZoneInfo) -> Ints:
    """Stays that begin at the same instant as another, or begin and end on the same dates."""
    admitted, discharged = (Moments.of(stays, role, zone) for role in ("time", "discharged"))
    days = pd.DataFrame({"subject": stays["subject"].to_numpy(), "day": admitted.days})
    days = days[days.duplicated(keep=False)].reset_index(names="row")
    pairs = days.merge(days, on=["subject", "day"])
    one, other = pairs["row_x"].to_numpy(), pairs["row_y"].to_numpy()
    is_timed = ~admitted.is_date[one] & ~admitted.is_date[other]
    ends_alike = _is_same(discharged[one], discharged[other]) | (
        np.isnat(discharged.at[one]) & np.isnat(discharged.at[other])
    )
    is_copy = (one != other) & _is_same(admitted[one], admitted[other]) & (is_timed | ends_alike)
    return np.asarray(stays.index[one[is_copy]])


def _is_same(one: Moments, other: Moments) -> Bools:
    return np.asarray(one.until(other) == np.timedelta64(0, "us"))


def overlaps(stays: pd.DataFrame, zone: ZoneInfo) -> Ints:
    """Stays that overlap another, whatever times of day their dates may stand for."""
    stays = stays.assign(time=Moments.of(stays, "time", zone).latest)
    stays = stays.sort_values(["subject", "time", "discharged"])
    patients = stays.groupby("subject")
    ended_by = patients["discharged"].cummax().groupby(stays["subject"]).shift()
    overlap = (stays["time"] < ended_by) | (patients["time"].shift(-1) < stays["discharged"])
    return stays.index.to_numpy()[overlap]


def last_parts(stays: pd.DataFrame, size: int) -> tuple[Ints, Ints]:
    """For each of the table's `size` rows, the row with which its stay ends. Then the later parts.

    A stay that begins at the instant another ends is a part of it, as when a change of ward
    opens a new encounter.
    """
    ending = stays[~stays[date_role("discharged")] & stays["discharged"].notna()]
    beginning = stays[~stays[date_role("time")] & ~(stays["discharged"] <= stays["time"])]
    joints = (
        ending[["subject", "discharged"]]
        .set_axis(["subject", "time"], axis=1)
        .reset_index(names="earlier")
        .merge(beginning.reset_index(names="later"), on=["subject", "time"])
        .sort_values(["discharged", "content"])
    )
    longest = joints.drop_duplicates("earlier", keep="last")
    last = np.arange(size)
    last[longest["earlier"]] = longest["later"]
    while (last[last] != last).any():  # each part ends later than the one before, so this stops
        last = last[last]
    return last, np.unique(joints["later"])


def next_admissions(stays: pd.DataFrame, admissions: pd.DataFrame, zone: ZoneInfo) -> pd.DataFrame:
    """For each of the `stays` that has one: its patient's first admission after its discharge."""
    one, other = _candidates(stays, admissions, zone)
    began, ended = (Moments.of(stays, role, zone)[one] for role in ("time", "discharged"))
    begins, ends = (Moments.of(admissions, role, zone)[other] for role in ("time", "discharged"))
    # Of two stays that begin on one date, the later is the one that ends later. If neither does,
    # they are one stay.
    outlasts = (began.is_date | begins.is_date) & (ended.is_before(ends) | np.isnat(ends.at))
    is_later = np.where(_is_same(began, begins), outlasts, began.is_before(begins))
    follows = is_later & ~begins.is_at_or_before(ended)

    # Of two whose order is not known, an unplanned one decides.
    planned, content = (admissions[name].to_numpy()[other] for name in ("planned", "content"))
    order = np.lexsort((content, planned, np.where(planned, begins.latest, begins.at), begins.days))
    order = order[follows[order]]
    first = order[np.unique(one[order], return_index=True)[1]]
    found = admissions.iloc[other[first]][["time", "known", "planned"]]
    return pd.DataFrame(found.set_axis(stays.index[one[first]]))


def _candidates(stays: pd.DataFrame, admissions: pd.DataFrame, zone: ZoneInfo) -> tuple[Ints, Ints]:
    """Pairs of positions: a stay, and an admission of its patient's that may be the next.

    Those are the admissions on the day of the discharge, and on the first later day that has any.
    """

    def place(rows: pd.DataFrame, role: str) -> Ints:
        patient = rows["subject"].to_numpy(np.int64)
        days = Moments.of(rows, role, zone).days.view("i8")
        return np.asarray(patient * _DAYS_FOR_A_PATIENT + days)

    places, discharges = place(admissions, "time"), place(stays, "discharged")
    order = np.argsort(places)
    places = places[order]
    next_day = np.append(places, -1)[np.searchsorted(places, discharges, side="right")]
    is_theirs = next_day // _DAYS_FOR_A_PATIENT == discharges // _DAYS_FOR_A_PATIENT
    first = np.searchsorted(places, discharges)
    counts = np.searchsorted(places, np.where(is_theirs, next_day, discharges), "right") - first
    one = np.repeat(np.arange(len(stays)), counts)
    return one, order[first[one] + np.arange(len(one)) - (np.cumsum(counts) - counts)[one]]
