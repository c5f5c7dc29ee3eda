"""Reading the time that a user gives as `--as-of`."""

from datetime import date, datetime

from monitor.config.limits import FIRST_YEAR, LAST_YEAR
from monitor.errors import InputError


def parse_as_of(given: str | date | None, name: str = "--as-of") -> datetime | None:
    if given is None:
        return None
    try:
        moment = datetime.fromisoformat(str(given))
    except ValueError:
        moment = None
    if moment is None or not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise InputError(f'{name}: "{given}" is not a time like 2025-07-01 or 2025-07-01T08:00Z.')
    return moment
