"""One monitored model."""

from datetime import date, timedelta
from math import isfinite
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, field_validator, model_validator

from monitor.config.alerts import Alerts
from monitor.config.base import Duration, Name, Section, refuse_repeats
from monitor.config.limits import MAX_FEATURES
from monitor.config.report import ReportSettings
from monitor.config.sources import Labels, Predictions
from monitor.errors import did_you_mean

ScoreKind = Literal["probability", "percent", "rank"]
Grain = Literal["day", "week", "month"]
Intersection = Annotated[tuple[Name, ...], Field(min_length=1)]

SCORE_CEILING: dict[ScoreKind, float] = {"probability": 1, "percent": 100}
DEFAULT_MIN_CELL = 11


def check_threshold(threshold: float, kind: ScoreKind) -> None:
    ceiling = SCORE_CEILING.get(kind)
    if not isfinite(threshold):
        raise ValueError("threshold must be a number.")
    if ceiling and not 0 <= threshold <= ceiling:
        raise ValueError(
            f"threshold {threshold:g} is outside 0-{ceiling:g}, the range of a {kind} score. "
            "Correct it, or change the score kind (probability, percent or rank)."
        )


class Reference(Section):
    start: date
    end: date  # exclusive

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end <= self.start:
            raise ValueError('"end" must be after "start".')
        return self


class Change(Section):
    date: date
    note: str
    threshold: float | None = None
    reference: Reference | None = None


class Challenger(Section):
    """A score that runs in shadow, in another column of the predictions."""

    score: Name
    name: Name | None = None
    threshold: float | None = None  # by default, the champion's

    @model_validator(mode="before")
    @classmethod
    def _from_a_column_name(cls, given: Any) -> Any:
        return {"score": given} if isinstance(given, str) else given

    @property
    def title(self) -> str:
        return self.name or self.score


class Features(Section):
    numeric: tuple[Name, ...] = ()
    categorical: tuple[Name, ...] = ()

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        names = [*self.numeric, *self.categorical]
        if len(names) > MAX_FEATURES:
            raise ValueError(f"{len(names)} features is more than the limit of {MAX_FEATURES}.")
        refuse_repeats(names, "feature")
        return self


class Model(Section):
    name: Annotated[str, Field(pattern=r"^\w[\w .()-]*$", max_length=100)]
    outcome: Name = "event"
    unit: Name = "prediction"
    threshold: float | None = None
    threshold_note: str | None = None
    score_kind: ScoreKind = "probability"
    window: Grain = "week"
    timezone: str = "UTC"
    horizon: Duration
    label_lag: Duration = timedelta(0)
    revisit: Duration = timedelta(days=90)
    trailing: int = Field(default=4, ge=1, le=400)
    reference: Reference | None = None
    site: Name | None = None
    subgroups: tuple[Name | Intersection, ...] = ()
    min_cell: int = Field(default=DEFAULT_MIN_CELL, ge=0)
    synthetic: bool = False
    predictions: Predictions
    labels: Labels
    features: Features = Features()
    alerts: Alerts = Alerts()
    changes: tuple[Change, ...] = ()
    challengers: tuple[Challenger, ...] = ()
    report: ReportSettings = ReportSettings()

    @model_validator(mode="before")
    @classmethod
    def _labels_default_to_the_predictions_database(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        predictions, labels = given.get("predictions"), given.get("labels")
        if not (isinstance(predictions, dict) and isinstance(labels, dict)):
            return given
        if "url" in predictions and not {"url", "path"} & labels.keys():
            return {**given, "labels": {**labels, "url": predictions["url"]}}
        return given

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            if name != "localtime":  # the host's zone must never matter
                return ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            pass
        hint = did_you_mean(name, available_timezones()) or ' Write it like "Europe/London".'
        raise ValueError(f'"{name}" is not a time zone.{hint}')

    @field_validator("changes")
    @classmethod
    def _in_date_order(cls, changes: tuple[Change, ...]) -> tuple[Change, ...]:
        return tuple(sorted(changes, key=lambda change: change.date))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.threshold is None and not self.predictions.flag:
            raise ValueError('give a "threshold", or the predictions\' "flag" column.')
        refuse_repeats([challenger.title for challenger in self.challengers], "challenger")
        others = [c.threshold for c in self.changes] + [c.threshold for c in self.challengers]
        for threshold in (self.threshold, *others):
            if threshold is not None:
                check_threshold(threshold, self.score_kind)
        if getattr(self.predictions, self.label_key) is None:
            raise ValueError(
                f'labels are matched by "{self.label_key}", so predictions need that key too.'
            )
        if self.label_key == "subject" and not self.horizon:
            raise ValueError('events matched by "subject" need a horizon longer than zero.')
        if "overall" in self.dimensions:
            raise ValueError('"overall" cannot name a subgroup. Rename the column in a query.')
        self._refuse_identifiers_as_groups()
        return self

    def _refuse_identifiers_as_groups(self) -> None:
        source = self.predictions
        grouped = {column for columns in self.dimensions.values() for column in columns}
        shown = grouped | {*self.features.categorical, *self.features.numeric}
        for column in shown & {source.id, source.subject, source.episode}:
            raise ValueError(
                f'"{column}" identifies a row or a person, so it cannot be a site, a subgroup '
                "or a feature."
            )

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def label_key(self) -> Literal["id", "episode", "subject"]:
        """The key of the predictions that labels are matched on."""
        if self.labels.id:
            return "episode" if self.labels.id == self.predictions.episode else "id"
        return "episode" if self.labels.episode else "subject"

    @property
    def assumed_delay(self) -> timedelta:
        """An event with no time of recording is sure to be in the source only after `label_lag`."""
        unrecorded_events = not (self.labels.recorded or self.labels.value)
        return self.label_lag if unrecorded_events and self.labels.time else timedelta(0)

    @property
    def dimensions(self) -> dict[str, tuple[str, ...]]:
        """The columns of each dimension but `overall`. The site's is always called `site`."""
        named: dict[str, tuple[str, ...]] = {"site": (self.site,)} if self.site else {}
        for subgroup in self.subgroups:
            parts = (subgroup,) if isinstance(subgroup, str) else subgroup
            columns = tuple(self.site if part == "site" and self.site else part for part in parts)
            named["*".join("site" if c == self.site else c for c in columns)] = columns
        return named

    def threshold_on(self, day: date) -> float | None:
        changed = [c.threshold for c in self.changes if c.date <= day and c.threshold is not None]
        return changed[-1] if changed else self.threshold

    def reference_on(self, day: date) -> Reference | None:
        changed = [c.reference for c in self.changes if c.date <= day and c.reference]
        return changed[-1] if changed else self.reference
