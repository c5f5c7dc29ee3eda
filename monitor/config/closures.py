"""The days on which a model's service does no work, and so makes no predictions."""

from datetime import date
from functools import cache

from monitor.errors import did_you_mean


def check_region(region: str) -> str:
    """A country's code, such as "US", or a part of one, such as "GB-SCT". Returns it tidied."""
    import holidays  # slow to import, and most models name no region

    country, _, part = region.strip().partition("-")
    country, countries = country.upper(), holidays.list_supported_countries()
    if country not in countries:
        raise ValueError(
            f'"{region}" is not the code of a country. Write it like "US", or like "GB-SCT" for a '
            "part of a country."
        )
    parts = {name.casefold(): name for name in countries[country]}
    if part and part.casefold() not in parts:
        known = f" Its parts are: {', '.join(parts.values())}." if parts else ""
        raise ValueError(f'{country} has no part "{part}".{did_you_mean(part, parts) or known}')
    return f"{country}-{parts[part.casefold()]}" if part else country


@cache
def public_holidays(region: str, year: int) -> frozenset[date]:
    import holidays

    country, _, part = region.partition("-")
    return frozenset(holidays.country_holidays(country, subdiv=part or None, years=year))
