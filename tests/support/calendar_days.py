"""Slow and obvious rules for times of which some are dates, and synthetic times to try them on.

A moment here is a `date`, or a `datetime` in UTC.
"""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

# Each with a day near which its clocks change. Santiago's skip midnight itself, Lord Howe's move
# by half an hour, and Kiritimati is most of a day ahead of UTC.
ZONES = {
    "UTC": date(2025, 3, 9),
    "America/Chicago": date(2025, 11, 2),
    "Europe/Berlin": date(2025, 3, 30),
    "America/Santiago": date(2025, 9, 7),
    "Australia/Lord_Howe": date(2025, 4, 6),
    "Pacific/Kiritimati": date(2025, 6, 1),
}
_CLOCKS = [time(0, 30), time(4, 10), time(11, 45), time(16, 10), time(23, 30)]


def is_date(moment):
    return not isinstance(moment, datetime)


class Rules:
    def __init__(self, zone):
        self.zone, self.change = ZoneInfo(zone), ZONES[zone]

    def draw(self, random, day):
        """A moment on that day from the change of clocks. There are few, so that some are equal."""
        day = self.change + timedelta(day)
        if random.random() < 0.4:
            return day
        return datetime.combine(day, random.choice(_CLOCKS), self.zone).astimezone(UTC)

    def written(self, random, moment):
        """As a date, on the local clock, or with an offset."""
        if moment is None or isinstance(moment, str):
            return moment
        if is_date(moment) or random.random() < 0.5:
            return moment.isoformat()
        return f"{moment.astimezone(self.zone):%F %T}"

    def day(self, moment):
        return moment if is_date(moment) else moment.astimezone(self.zone).date()

    def before(self, one, other):
        return self.day(one) < self.day(other) if is_date(one) or is_date(other) else one < other

    def same_instant(self, one, other):
        return not is_date(one) and one == other

    def follows(self, event, start):
        return not self.before(event, start) and not self.same_instant(event, start)

    def inside(self, event, start, horizon):
        if not is_date(event) and not is_date(start):
            return event - start <= horizon
        clock = datetime.combine(start, time.max) if is_date(start) else start.astimezone(self.zone)
        return self.day(event) <= (clock + horizon).date()
