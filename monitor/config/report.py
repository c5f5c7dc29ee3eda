"""Who is sent a model's report, and when."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field, PlainValidator

from monitor.config.base import Name, Section
from monitor.config.delivery import Address

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAYS = {"daily": tuple(range(7))} | {
    word: (number,) for number, day in enumerate(_DAYS) for word in (day, day[:3])
}


@dataclass(frozen=True)
class Schedule:
    weekdays: tuple[int, ...]  # Monday is 0
    at: time

    def last_due(self, now: datetime, zone: ZoneInfo) -> datetime:
        """In UTC. A time that the clocks repeat comes once, and one that they skip comes late."""
        today = now.astimezone(zone).date()
        days = (today - timedelta(days=back) for back in range(15))
        moments = (
            datetime.combine(day, self.at, zone).astimezone(UTC)
            for day in days
            if day.weekday() in self.weekdays
        )
        return next(moment for moment in moments if moment <= now)


def _parse_schedule(given: object) -> Schedule:
    found = re.fullmatch(r"([a-z, ]+) ([01]?[0-9]|2[0-3]):([0-5][0-9])", str(given).strip().lower())
    words = re.findall("[a-z]+", found[1]) if found else []
    if not found or not words or not set(words) <= _WEEKDAYS.keys():
        raise ValueError(
            f'"{given}" is not a schedule. '
            'Write it like "mon 07:00", "mon,thu 16:30" or "daily 07:00".'
        )
    weekdays = {number for word in words for number in _WEEKDAYS[word]}
    return Schedule(tuple(sorted(weekdays)), time(int(found[2]), int(found[3])))


class ReportSettings(Section):
    """Who is emailed the model's report, and when."""

    schedule: Annotated[Schedule, PlainValidator(_parse_schedule)] = Field(
        default="mon 07:00", validate_default=True
    )
    """When the report is sent, in the model's time zone. `"mon,thu 16:30"` and `"daily 07:00"` also
    work.
    """
    to: tuple[Address, ...] = ()
    """The addresses that get the whole model's report."""
    sites: dict[Name, tuple[Address, ...]] = Field(default_factory=dict)
    """Addresses for each site, spelt as in the data. They get only that site's results."""

    @property
    def audiences(self) -> dict[str, tuple[str, ...]]:
        """Recipients by site. The whole model's are under the empty name."""
        return {site: to for site, to in {"": self.to, **self.sites}.items() if to}
