"""Telling a date, which stands for a whole day, from a time that happens to be midnight.

Both are held as the instant at which the day began. A frame marks its dates in a second column.
"""

import re
from collections.abc import Iterable
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from monitor.sources.cells import Raw, as_figure
from monitor.sources.table import Table
from monitor.sources.times import Instants, clocks, midnights
from monitor.stats.sample import Bools

# A clock as in 00:00, T00 or 12 AM, or the digits of a count of seconds or of an HL7 time.
_HAS_A_CLOCK = re.compile(r":|\d{9}|\dT\d|\d ?[ap]\.?m|\s\d\d\.\d\d\.\d\d", re.I)
_QUARTER_HOUR = 15 * 60 * 10**6  # in microseconds. Every zone is a whole number of these from UTC
# A model that scores every six hours uses three whole hours besides midnight.
_FEWEST_OTHER_HOURS = 3


def date_role(role: str) -> str:
    """The column that marks which times of `role` are dates."""
    return f"date:{role}"


def written_as_dates(raw: Raw, times: Instants, zone: ZoneInfo) -> Bools:
    """The cells that have no time of day at all, such as 2025-01-06."""
    is_date = _at_midnight(times, zone)
    codes, distinct = pd.factorize(raw[is_date])
    is_date[is_date] = np.array([_has_no_clock(cell) for cell in distinct], bool)[codes]
    return is_date


def _has_no_clock(cell: object) -> bool:
    if isinstance(cell, date | np.datetime64):
        return not isinstance(cell, datetime | np.datetime64)
    return not _HAS_A_CLOCK.search(as_figure(cell))


def midnight_dates(table: Table, roles: Iterable[str], zone: ZoneInfo) -> tuple[str, ...]:
    """Those of the time columns that write 00:00 where they have no time of day.

    OMOP does, and so do spreadsheets, pandas and Oracle with any date. The exception is a column
    such as hourly scores, in which midnight is about as common as other whole hours.
    """
    return tuple(role for role in roles if _fills_with_midnight(table.some_times(role), role, zone))


def _fills_with_midnight(sample: pd.DataFrame, role: str, zone: ZoneInfo) -> bool:
    times = sample[role].to_numpy()[~sample[date_role(role)].to_numpy()]
    clock = clocks(times[times.view("i8") % _QUARTER_HOUR == 0], zone)
    hours = clock[clock == clock.astype("datetime64[h]")].astype("datetime64[h]").view("i8") % 24
    at_midnight, *at_other_hours = np.bincount(hours, minlength=24)
    usual = sorted(at_other_hours)[-_FEWEST_OTHER_HOURS]
    return bool(not usual or at_midnight > 2 * usual)


def with_midnights_as_dates(
    frame: pd.DataFrame, roles: Iterable[str], zone: ZoneInfo
) -> pd.DataFrame:
    return frame.assign(**{date_role(r): _at_midnight(frame[r].to_numpy(), zone) for r in roles})


def _at_midnight(times: Instants, zone: ZoneInfo) -> Bools:
    found: Bools = times.view("i8") % _QUARTER_HOUR == 0  # few, so the zone is seldom needed
    if found.any():
        found[found] = times[found] == midnights(times[found], zone)
    return found
