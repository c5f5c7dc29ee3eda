"""How scores become flags."""

from typing import Literal, NamedTuple

from pydantic import Field

from monitor.config.base import Section


class Top(Section):
    """A list of the highest scores at each site, in place of a threshold. A tie goes to the earlier
    prediction.
    """

    count: int = Field(ge=1)
    """How many predictions are flagged at each site."""
    per: Literal["day", "week"] = "day"
    """How often a new list is made. A weekly list needs weekly windows."""


class FlagPolicy(NamedTuple):
    threshold: float | None
    site_thresholds: tuple[tuple[str, float], ...]
    top: Top | None

    def threshold_at(self, site: str | None) -> float | None:
        return None if self.top else dict(self.site_thresholds).get(site or "", self.threshold)

    def at(self, site: str) -> "FlagPolicy":
        return FlagPolicy(self.threshold_at(site), (), self.top)
