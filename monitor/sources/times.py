"""Raw cells read as instants. A time without a zone is in the model's zone, never the host's."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.config.limits import FIRST_YEAR, LAST_YEAR
from monitor.sources.cells import BLANK, AmbiguousCell, Raw, as_text
from monitor.stats.sample import Bools, Floats

Instants = NDArray[np.datetime64]  # UTC, in microseconds

NO_TIME = np.datetime64("NaT", "us")
EPOCH_SECONDS = (1e8, 1e11)  # 1973 to the year 5138; larger numbers are milliseconds

_NUMBER = re.compile(r"\d+(\.\d+)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?!\d)(.*)")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d{2})(?![\d:]),?(.*)")
_NAMED_MONTH = re.compile(r"(\d{1,2}\w*\W+[a-z]{3,9}|[a-z]{3,9}\W+\d{1,2}\w*)\W+\d{2,4}\b", re.I)
_HAS_ZONE = re.compile(r"\d:\d\d.*(z|utc|gmt|[+-]\d\d(:?\d\d)?)$", re.I)


def instant(moment: datetime) -> np.datetime64:
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None), "us")


def midnights(instants: Instants, zone: ZoneInfo) -> Instants:
    """When each instant's day began in `zone`."""
    clock = pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone).tz_localize(None)
    return _instants(clock.floor("D"), zone)


def read_times(raw: Raw, zone: ZoneInfo, date_format: str | None) -> tuple[Instants, Bools]:
    """Instants, NaT where there is none, and which cells held something else."""
    times = np.full(len(raw), NO_TIME)
    present = ~pd.isna(raw)
    kind = pd.api.types.infer_dtype(raw, skipna=True)
    if kind in ("datetime", "datetime64", "date"):
        times[present] = _from_objects(raw[present], zone)
    elif kind in ("integer", "floating", "decimal") and not date_format:
        times[present] = _from_numbers(raw[present].astype(float), zone)
    elif kind == "string" and not date_format:
        times[present] = _from_plain_iso(raw[present], zone)

    rest = np.flatnonzero(present & np.isnat(times))
    if len(rest):
        texts = np.array([as_text(cell) for cell in raw[rest]], object)
        written = np.array([text.casefold() not in BLANK for text in texts])
        present[rest[~written]] = False
        rest, texts = rest[written], texts[written]
        try:
            times[rest] = _from_text(texts, zone, date_format)
        except AmbiguousCell as ambiguous:
            raise AmbiguousCell(int(rest[ambiguous.position]), str(ambiguous)) from None
    return times, present & np.isnat(times)


def _instants(parsed: pd.DatetimeIndex, zone: ZoneInfo) -> Instants:
    plausible = (parsed.year >= FIRST_YEAR) & (parsed.year <= LAST_YEAR)
    parsed = pd.DatetimeIndex(parsed.where(plausible)).as_unit("us")
    if parsed.tz is None:
        # The hour that autumn repeats is read as its first pass.
        first_pass = np.ones(len(parsed), bool)
        parsed = parsed.tz_localize(zone, ambiguous=first_pass, nonexistent="shift_forward")
    return np.array(parsed.tz_convert(None))


def _from_objects(cells: Raw, zone: ZoneInfo) -> Instants:
    zoned = len(cells) > 0 and getattr(cells[0], "tzinfo", None) is not None
    if zoned and any(getattr(cell, "tzinfo", None) is None for cell in cells):
        return np.full(len(cells), NO_TIME)  # a mixture, which is read as text
    return _instants(pd.to_datetime(cells, utc=zoned, errors="coerce", cache=False), zone)


def _from_numbers(numbers: Floats, zone: ZoneInfo) -> Instants:
    """Epoch seconds or milliseconds, YYYYMMDD, or a spreadsheet's day number."""
    times = np.full(len(numbers), NO_TIME)
    epoch = (numbers >= EPOCH_SECONDS[0]) & (numbers < EPOCH_SECONDS[1] * 100)
    micros = np.where(numbers < EPOCH_SECONDS[1], numbers * 1e6, numbers * 1e3)[epoch]
    times[epoch] = _instants(pd.to_datetime(micros.round().astype(int), unit="us", utc=True), zone)

    digits = (numbers >= 19_000_000) & (numbers < 22_000_000)
    dates = pd.to_datetime(
        numbers[digits].astype(int).astype(str), format="%Y%m%d", errors="coerce"
    )
    times[digits] = _instants(dates, zone)

    serial = (numbers >= 25_000) & (numbers < 110_000)
    seconds = (numbers[serial] * 86400).round().astype("timedelta64[s]")
    times[serial] = _instants(pd.DatetimeIndex(np.datetime64("1899-12-30") + seconds), zone)
    return times


def _from_plain_iso(texts: Raw, zone: ZoneInfo) -> Instants:
    """The common case, quickly. Whatever it leaves as NaT gets a closer look."""
    try:
        parsed = pd.to_datetime(texts, format="ISO8601", errors="coerce")
    except ValueError:  # offsets differ from row to row
        return np.full(len(texts), NO_TIME)
    # pandas also takes "now", "2025" and "2025-01" for ISO times.
    whole_date = np.fromiter(map(len, texts), int, len(texts)) >= 8
    return np.where(whole_date, _instants(parsed, zone), NO_TIME)


def _from_text(texts: Raw, zone: ZoneInfo, date_format: str | None) -> Instants:
    times: Instants = np.full(len(texts), NO_TIME)
    if date_format:
        zoned = "%z" in date_format
        parsed = pd.to_datetime(pd.Index(texts), format=date_format, errors="coerce", utc=zoned)
        times = _instants(parsed, zone)
    numeric = np.isnat(times) & np.array([bool(_NUMBER.fullmatch(t)) for t in texts], bool)
    times[numeric] = _from_numbers(texts[numeric].astype(float), zone)

    day_first = date_format.find("%d") < date_format.find("%m") if date_format else None
    standard = np.array(_year_first(texts, day_first), object)
    has_zone = np.array([bool(_HAS_ZONE.search(text)) for text in standard], bool)
    for layout in ("ISO8601", "mixed"):
        for zoned in (False, True):
            rows = np.isnat(times) & (has_zone == zoned)
            parsed = pd.to_datetime(standard[rows], format=layout, errors="coerce", utc=zoned)
            times[rows] = _instants(parsed, zone)
    return times


def _year_first(texts: Raw, day_first: bool | None) -> list[str]:
    """Dates in an order that no parser can mistake. Text that holds no whole date becomes ""."""
    year_last = {i: match for i, t in enumerate(texts) if (match := _YEAR_LAST.fullmatch(t))}
    if day_first is None:
        day_first = _is_day_first(year_last)
    standard = []
    for index, text in enumerate(texts):
        if match := year_last.get(index):
            day, month = match.group(1, 2) if day_first else match.group(2, 1)
            year = match[3] if len(match[3]) == 4 else f"20{match[3]}"
        elif match := _YEAR_FIRST.fullmatch(text):
            year, month, day = match.group(1, 2, 3)
        else:
            standard.append(text if _NAMED_MONTH.search(text) else "")
            continue
        standard.append(f"{year}-{month:0>2}-{day:0>2}{match[4]}" if int(month) <= 12 else "")
    return standard


def _is_day_first(dates: dict[int, re.Match[str]]) -> bool:
    first_is_day = any(int(match[1]) > 12 for match in dates.values())
    second_is_day = any(int(match[2]) > 12 for match in dates.values())
    two_ways = next((i for i, match in dates.items() if int(match[1]) != int(match[2])), None)
    if first_is_day == second_is_day and two_ways is not None:
        raise AmbiguousCell(
            two_ways,
            "the dates do not show whether the day or the month comes first. Set the date format "
            'option, for example to "%d/%m/%Y %H:%M" or "%m/%d/%Y".',
        )
    return first_is_day
