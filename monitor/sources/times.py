"""Raw cells read as instants. A time without a zone is in the model's zone, never the host's."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from monitor.config.limits import FIRST_YEAR, LAST_YEAR
from monitor.config.sources import EPOCH_FORMAT
from monitor.sources.cells import BLANK, AmbiguousCell, Raw, as_figure, read_numbers
from monitor.sources.time_spellings import standard_spellings
from monitor.stats.sample import Bools, Floats

Instants = NDArray[np.datetime64]  # UTC, in microseconds

NO_TIME = np.datetime64("NaT", "us")
ZONE_MARGIN = timedelta(days=1)  # no clock is further from UTC
# Counts that can only be seconds since 1970. From the upper end on, they may spell YYYYMMDDHH.
EPOCH_SECONDS = (631_152_000, FIRST_YEAR * 10**6)

# Other systems count from 1840, 1960 or 1582, so a count is only believed from 1990 to 2039.
_PLAIN_SECONDS = (EPOCH_SECONDS[0], 2_208_988_800)
_PLAIN_DAY_NUMBERS = (32_874, 51_136)
_ANY_SECONDS = (1e7, 1e10)
_STAMPS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by number of digits

_NUMBER = re.compile(r"[1-9]\d*([.,]\d+)?", re.A)
_DIGITS_ONLY = re.compile(r"(%[YymdHMS])+")
_NO_DATE = re.compile(r"[0 :./-]+|-1|9{8,14}|-?infinity|1/0/1900.*|00[./]01[./]1900.*")


def instant(moment: datetime) -> np.datetime64:
    return np.datetime64(moment.astimezone(UTC).replace(tzinfo=None), "us")


def clocks(instants: Instants, zone: ZoneInfo) -> NDArray[np.datetime64]:
    """What a clock in `zone` showed at each instant."""
    return pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy()


def starts_of(days: NDArray[np.datetime64], zone: ZoneInfo) -> Instants:
    return _instants(pd.DatetimeIndex(days), zone)


def midnights(instants: Instants, zone: ZoneInfo) -> Instants:
    """When each instant's day began in `zone`."""
    return starts_of(clocks(instants, zone).astype("datetime64[D]"), zone)


def stored_days(start: np.datetime64, end: np.datetime64, zone: tzinfo | None) -> tuple[date, date]:
    """The days, end exclusive, under which times from `start` up to `end` may be written.

    They are written by the clock of `zone`, or by any clock if that is None.
    """
    tick, margin = timedelta(microseconds=1), timedelta() if zone else ZONE_MARGIN

    def clock_just_before(moment: np.datetime64) -> datetime:
        # A time that a change of clocks skips is read as the moment after the change.
        utc: datetime = moment.astype("datetime64[us]").item().replace(tzinfo=UTC)
        return (utc - tick).astimezone(zone or UTC).replace(tzinfo=None)

    first, last = clock_just_before(start) + tick - margin, clock_just_before(end) + margin
    return first.date(), last.date() + timedelta(days=1)


def read_times(raw: Raw, zone: ZoneInfo, date_format: str | None) -> tuple[Instants, Bools]:
    """Instants, NaT where there is none, and which cells held something else."""
    times = np.full(len(raw), NO_TIME)
    present = ~pd.isna(raw)
    kind = pd.api.types.infer_dtype(raw, skipna=True)
    if kind in ("datetime", "datetime64", "date"):
        times[present] = _from_objects(raw[present], zone)
    elif kind in ("integer", "floating", "decimal") and not date_format:
        numbers = read_numbers(raw[present], ".")[0]
        if not _may_be_hours(numbers):
            times[present] = _from_numbers(numbers, zone)
    elif kind == "string" and not date_format:
        times[present] = _from_plain_iso(raw[present], zone)

    rest = np.flatnonzero(present & np.isnat(times))
    if len(rest):
        cells = raw[rest]
        if kind.startswith("mixed"):  # JSON and arrays cannot be hashed
            cells = np.array([as_figure(cell) for cell in cells], object)
        codes, distinct = pd.factorize(cells)
        texts = np.array([as_figure(cell) for cell in distinct], object)
        try:
            read, is_blank = _from_text(texts, zone, date_format)
        except AmbiguousCell as error:
            position = rest[np.argmax(codes == error.position)]
            raise AmbiguousCell(int(position), str(error)) from None
        times[rest], present[rest] = read[codes], ~is_blank[codes]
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


def _within(numbers: Floats, bounds: tuple[float, float], scale: float = 1) -> Bools:
    return (numbers >= bounds[0] * scale) & (numbers < bounds[1] * scale)


def _stamps(numbers: Floats, layout: str) -> pd.DatetimeIndex:
    return pd.to_datetime(numbers.astype(np.int64).astype(str), format=layout, errors="coerce")


def _may_be_hours(numbers: Floats) -> bool:
    """Whether most have the size of YYYYMMDDHH and do spell it, which epoch seconds seldom do."""
    sized = numbers[_within(numbers, (FIRST_YEAR, LAST_YEAR + 1), 10**6)]
    is_most = len(sized) > _within(numbers, EPOCH_SECONDS).sum()
    return bool(is_most and np.mean(_stamps(sized, "%Y%m%d%H").notna()) > 0.5)


def _from_epoch(numbers: Floats, seconds: tuple[float, float], zone: ZoneInfo) -> Instants:
    """Seconds, milliseconds, microseconds or nanoseconds, which their sizes tell apart."""
    times = np.full(len(numbers), NO_TIME)
    for per_second in (1, 1e3, 1e6, 1e9):
        rows = _within(numbers, seconds, per_second)
        micros = (numbers[rows] * (1e6 / per_second)).round().astype(np.int64)
        times[rows] = _instants(pd.to_datetime(micros, unit="us", utc=True), zone)
    return times


def _from_numbers(numbers: Floats, zone: ZoneInfo) -> Instants:
    """A count since 1970, the digits of a date and time, or a spreadsheet's day number."""
    times = _from_epoch(numbers, _PLAIN_SECONDS, zone)
    for digits, layout in _STAMPS.items():
        rows = _within(numbers, (FIRST_YEAR, LAST_YEAR + 1), 10 ** (digits - 4))
        times[rows] = _instants(_stamps(numbers[rows], layout), zone)
    rows = _within(numbers, _PLAIN_DAY_NUMBERS)
    seconds = (numbers[rows] * 86400).round().astype("timedelta64[s]")
    times[rows] = _instants(pd.DatetimeIndex(np.datetime64("1899-12-30") + seconds), zone)
    return times


def _from_plain_iso(texts: Raw, zone: ZoneInfo) -> Instants:
    """The common case, quickly. Whatever it leaves as NaT gets a closer look."""
    try:
        parsed = pd.to_datetime(texts, format="ISO8601", errors="coerce", cache=False)
    except ValueError:  # offsets differ from row to row
        return np.full(len(texts), NO_TIME)
    # pandas also takes "now", "2025" and "2025-01" for ISO times.
    whole_date = np.fromiter(map(len, texts), int, len(texts)) >= 8
    return np.where(whole_date, _instants(parsed, zone), NO_TIME)


def _from_text(texts: Raw, zone: ZoneInfo, date_format: str | None) -> tuple[Instants, Bools]:
    """Instants, and which of the texts say that there is none."""
    words = [text.casefold() for text in texts]
    is_blank = np.array([word in BLANK or bool(_NO_DATE.fullmatch(word)) for word in words], bool)
    texts = np.where(is_blank, "", texts)
    times: Instants = np.full(len(texts), NO_TIME)
    if date_format and date_format != EPOCH_FORMAT:
        parsed = _as_formatted(texts, date_format)
        times = _instants(parsed, zone)
        is_blank |= _placeholders(parsed, times)
        texts = np.where(parsed.notna(), "", texts)

    numbers = np.array([t.replace(",", ".") if _NUMBER.fullmatch(t) else "nan" for t in texts])
    times = np.where(np.isnat(times), _counted(numbers.astype(float), zone, date_format), times)

    standard, has_zone = standard_spellings(np.where(np.isnat(times), texts, ""), date_format, zone)
    for layout in ("ISO8601", "mixed"):
        for zoned in (False, True):
            rows = np.flatnonzero(np.isnat(times) & (has_zone == zoned) & (standard != ""))
            parsed = pd.to_datetime(standard[rows], format=layout, errors="coerce", utc=zoned)
            times[rows] = _instants(parsed, zone)
            is_blank[rows] |= _placeholders(parsed, times[rows])
    return times, is_blank


def _as_formatted(texts: Raw, date_format: str) -> pd.DatetimeIndex:
    written: list[str] = texts.tolist()
    if _DIGITS_ONLY.fullmatch(date_format):
        # Stored as a number, 06012025 has lost its first digit, or gained a decimal point.
        width = len(date_format) + 2 * ("%Y" in date_format)
        digits = (text.removesuffix(".0") for text in written)
        written = [text.zfill(width) if len(text) >= width - 1 else "" for text in digits]
    return pd.to_datetime(written, format=date_format, errors="coerce", utc="%z" in date_format)


def _counted(numbers: Floats, zone: ZoneInfo, date_format: str | None) -> Instants:
    if date_format == EPOCH_FORMAT:
        return _from_epoch(numbers, _ANY_SECONDS, zone)
    if date_format and _DIGITS_ONLY.fullmatch(date_format):  # a number that fits it has been read
        return np.full(len(numbers), NO_TIME)
    if _may_be_hours(numbers):
        raise AmbiguousCell(
            int(np.argmax(numbers >= EPOCH_SECONDS[1])),
            "numbers of ten digits may be dates with an hour, or seconds since 1970. Set the date "
            f'format option, date_format, to "%Y%m%d%H" or "{EPOCH_FORMAT}".',
        )
    return _from_numbers(numbers, zone)


def _placeholders(parsed: pd.DatetimeIndex, plausible: Instants) -> Bools:
    """Systems write 1900-01-01 or 9999-12-31 for no date. 1925-03-04 is a slip for a real one."""
    is_turn_of_a_year = np.isin(parsed.month * 100 + parsed.day, (1230, 1231, 101))
    return np.asarray(np.isnat(plausible) & (is_turn_of_a_year | (parsed.year == 9999)))
