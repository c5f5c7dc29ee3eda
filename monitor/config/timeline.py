"""What happened in a model's life, by date: changes, accepted problems and silences."""

from datetime import date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import model_validator

from monitor.config.base import Name, Section
from monitor.config.policy import FlagPolicy, Top


class Reference(Section):
    start: date
    end: date  # exclusive

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end <= self.start:
            raise ValueError('"end" must be after "start".')
        return self


class FirstWeeks(Reference):
    """The reference of a model that was given none. No one has vouched for the model in them."""


class Change(Section):
    date: date
    note: str
    sites: tuple[Name, ...] | None = None  # where it was made, if not everywhere
    threshold: float | None = None
    site_thresholds: dict[Name, float] | None = None
    top: Top | None = None
    reference: Reference | None = None

    @model_validator(mode="after")
    def _is_in_one_place(self) -> Self:
        if self.sites and (self.threshold is not None or self.top):
            raise ValueError(
                '"threshold" and "top" hold at every site, so they cannot go with "sites". '
                'Use "site_thresholds".'
            )
        return self

    @property
    def is_of_policy(self) -> bool:
        return any(key is not None for key in (self.threshold, self.site_thresholds, self.top))

    def applied_to(self, policy: FlagPolicy) -> FlagPolicy:
        """Sites that it does not name keep their thresholds, unless it names none."""
        if not self.is_of_policy:
            return policy
        sites = {} if self.site_thresholds == {} else dict(policy.site_thresholds)
        return FlagPolicy(
            policy.threshold if self.threshold is None else self.threshold,
            tuple(sorted((sites | (self.site_thresholds or {})).items())),
            self.top,
        )


Day = date  # since a field takes that name


class Acceptance(Section):
    date: Day
    rule: Name
    dimension: Name = "overall"
    group: Name = "all"
    topic: Name | None = None  # by default, all of the rule's
    note: str
    until: Day | None = None  # exclusive

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.until and self.until <= self.date:
            raise ValueError('"until" must be after "date".')
        if self.dimension == "overall" and self.group != "all":
            raise ValueError('"group" needs its "dimension", such as "site".')
        if self.dimension != "overall" and "group" not in self.model_fields_set:
            raise ValueError('"dimension" needs its "group".')
        return self

    def holds_on(self, day: Day) -> bool:
        return self.date <= day < (self.until or Day.max)

    def is_of(self, rule: str, topic: str) -> bool:
        return rule == self.rule and self.topic in (None, topic)


class SilentPeriod(Section):
    start: date | datetime
    end: date | datetime  # exclusive
    note: str
    site: Name | None = None
    rules: tuple[Name, ...] | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        start, end = self.moments(ZoneInfo("UTC"))
        if end <= start:
            raise ValueError('"end" must be after "start". The end itself is not silenced.')
        return self

    def days(self, zone: ZoneInfo) -> tuple[date, date]:
        """The first that it touches, and the one after the last."""
        start, end = self.moments(zone)
        return start.date(), (end - timedelta(microseconds=1)).date() + timedelta(days=1)

    def moments(self, zone: ZoneInfo) -> tuple[datetime, datetime]:
        """On the clock of that zone."""
        start, end = (
            given if isinstance(given, datetime) else datetime.combine(given, time())
            for given in (self.start, self.end)
        )
        return (
            start.replace(tzinfo=start.tzinfo or zone).astimezone(zone),
            end.replace(tzinfo=end.tzinfo or zone).astimezone(zone),
        )
