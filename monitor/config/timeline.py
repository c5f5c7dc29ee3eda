"""What happened in a model's life, by date: changes, accepted problems and silences."""

from datetime import date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import model_validator

from monitor.config.base import Name, Section
from monitor.config.policy import FlagPolicy, Top


class Reference(Section):
    """A period of about 13 weeks in which the model was sound. The whole windows inside it are
    used.
    """

    start: date
    """The first day."""
    end: date
    """The day after the last."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end <= self.start:
            raise ValueError('"end" must be after "start".')
        return self


class FirstWeeks(Reference):
    """The reference of a model that was given none. No one has vouched for the model in them."""


class Change(Section):
    """Something that was done to the model or its feed. It is marked on the trends, named in alerts
    that begin within 28 days of it, and judged as a possible fix.
    """

    date: date
    """The change holds from the start of this day, in the model's time zone."""
    note: str
    """What was done, in words."""
    sites: tuple[Name, ...] | None = None
    """Where it was made. Without it, that is the sites in `site_thresholds`, or else those that the
    note names, or else everywhere.
    """
    threshold: float | None = None
    """The new threshold. Earlier predictions keep the threshold of their day."""
    site_thresholds: dict[Name, float] | None = None
    """The new thresholds of these sites. An empty table removes them all."""
    top: Top | None = None
    """The new list of highest scores."""
    reference: Reference | None = None
    """A new reference period, as after a new version. It can raise the standard for pages, and
    never lowers it.
    """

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
    """A problem that you have decided to live with. `riskwatch accept` prints these entries."""

    date: Day
    """The problem is accepted at the level that it had on this day."""
    rule: Name
    """The alert's rule."""
    dimension: Name = "overall"
    """The alert's dimension, such as `site`, or `(pocket)`."""
    group: Name = "all"
    """The alert's group, or a pocket's conditions."""
    topic: Name | None = None
    """One input, or one direction of the slope. Without it, all of the rule's topics are accepted.
    """
    note: str
    """Why it is accepted."""
    until: Day | None = None
    """From this day on, it is as if the problem had never been accepted."""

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
    """A time in which alerts are judged as usual, and no one is told."""

    start: date | datetime
    """The date or time at which it begins, in the model's time zone."""
    end: date | datetime
    """The date or time at which it ends. That moment is not silenced."""
    note: str
    """Why no one should be told."""
    site: Name | None = None
    """Silence only this site's alerts, and the alerts that they explain."""
    rules: tuple[Name, ...] | None = None
    """Silence only these rules."""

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
