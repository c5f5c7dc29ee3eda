"""One monitored model."""

from datetime import date, timedelta
from math import isfinite
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, field_validator, model_validator

from monitor.config.alerts import Alerts
from monitor.config.base import Duration, Name, PositiveDuration, Section, refuse_repeats
from monitor.config.card import Card
from monitor.config.closures import check_region, public_holidays
from monitor.config.limits import MAX_FEATURES
from monitor.config.policy import FlagPolicy, Top
from monitor.config.report import ReportSettings
from monitor.config.sources import Labels, Predictions
from monitor.config.timeline import Acceptance, Change, FirstWeeks, Reference, SilentPeriod
from monitor.errors import did_you_mean
from monitor.stats.stays import StayRules

ScoreKind = Literal["probability", "percent", "rank"]
Grain = Literal["day", "week", "month"]
Intersection = Annotated[tuple[Name, ...], Field(min_length=1)]

SCORE_CEILING: dict[ScoreKind, float] = {"probability": 1, "percent": 100}
DEFAULT_MIN_CELL = 11
TIER_COLUMN, LOWEST_TIER = "(tier)", "low"
LONG_HORIZON = timedelta(days=90)  # past it, waiting for whole outcomes is too slow a check
_USUAL_INTERIM = (timedelta(days=30), LONG_HORIZON)
_MOST_INTERIM = 4  # each takes a part of the false-page budget


def check_threshold(threshold: float, kind: ScoreKind) -> None:
    ceiling = SCORE_CEILING.get(kind)
    if not isfinite(threshold):
        raise ValueError("threshold must be a number.")
    if ceiling and not 0 <= threshold <= ceiling:
        raise ValueError(
            f"threshold {threshold:g} is outside 0-{ceiling:g}, the range of a {kind} score. "
            "Correct it, or change the score kind (probability, percent or rank)."
        )


class Challenger(Section):
    """A score that runs in shadow, which each run compares with the model's. A column's name alone
    also serves as an entry.
    """

    score: Name
    """The column of the predictions that holds it, on the scale of the model's score."""
    name: Name | None = None
    """What the outputs call it. Without it, the column's name is used."""
    threshold: float | None = None
    """Its own threshold. Without it, the model's is used."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_column_name(cls, given: Any) -> Any:
        return {"score": given} if isinstance(given, str) else given

    @property
    def title(self) -> str:
        return self.name or self.score


class Features(Section):
    """The model's inputs, which are watched for drift and searched for pockets. The score, the site
    and the subgroups are always watched.
    """

    numeric: tuple[Name, ...] = ()
    """The columns that hold numbers."""
    categorical: tuple[Name, ...] = ()
    """The columns that hold names. The 30 commonest names of each are told apart."""

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        names = [*self.numeric, *self.categorical]
        if len(names) > MAX_FEATURES:
            raise ValueError(f"{len(names)} inputs is more than the limit of {MAX_FEATURES}.")
        refuse_repeats(names, "feature")
        return self


class Model(Section):
    """One monitored model. A change to a key that affects a figure makes the next run measure all
    of history again. To change the threshold or the reference period from a date on, record a
    change instead.
    """

    name: Annotated[str, Field(pattern=r"^\w[\w .()-]*$", max_length=100)]
    """Results are stored under this name, so a new name starts a new history."""
    outcome: Name = "event"
    """What the report and the alerts call an event, as a singular noun."""
    unit: Name = "prediction"
    """What they call a prediction, such as `stay`."""
    threshold: float | None = None
    """A prediction is flagged when its score is at least this. It is required unless there is
    `top`, or the predictions have a `flag`.
    """
    site_thresholds: dict[Name, float] = Field(default_factory=dict)
    """The thresholds of sites that have their own."""
    top: Top | None = None
    """Flag the highest scores, in place of a threshold."""
    tiers: dict[Name, float] = Field(default_factory=dict)
    """Named bands of risk, each from its score up, such as `{ medium = 0.1, high = 0.25 }`."""
    threshold_note: str | None = None
    """How the threshold was chosen, for the report."""
    score_kind: ScoreKind = "probability"
    """What the score is. Points and deciles are ranks, which have no calibration and are judged by
    the event rates that they had in the reference period.
    """
    window: Grain = "week"
    """The period that predictions are grouped into. Weeks start on Monday."""
    timezone: str = "UTC"
    """The IANA name of the zone that cuts the windows. Times without a zone are taken to be in it.
    """
    horizon: Duration
    """How long after a prediction an event counts."""
    interim: tuple[PositiveDuration, ...] | None = Field(default=None, max_length=_MOST_INTERIM)
    """Up to four shorter horizons, in whole days, which are judged while the full one runs. A
    horizon of over 90 days gets 30 and 90 days, unless this is an empty list.
    """
    label_lag: Duration = timedelta(0)
    """How long after the horizon a label may take to reach the source. `riskwatch check` measures
    it.
    """
    snooze: Duration = timedelta(0)
    """With `pick = "every"`, how long after an alarm no other is raised."""
    min_lead: Duration = timedelta(0)
    """With `pick = "every"`, the least warning that counts as catching an event."""
    revisit: Duration = timedelta(days=90)
    """Every run reads a window again until its labels have been due this long. After that, only the
    daily full run does. It is at least 60 days where stays can be open.
    """
    trailing: int = Field(default=4, ge=1, le=400)
    """How many of the newest mature windows make the headline figures."""
    closed: tuple[date, ...] = ()
    """Dates on which no predictions are expected."""
    holidays: Name | None = None
    """A country's public holidays, on which none are expected either, such as `US` or `GB-SCT`."""
    reference: Reference | None = None
    """The reference period. Without it, the first 13 weeks are used, and a group that was always
    below its target pages instead of being a standing gap.
    """
    site: Name | None = None
    """The column of sites. Its dimension is always called `site`."""
    subgroups: tuple[Name | Intersection, ...] = ()
    """The columns of subgroups. A list among them, such as `["site", "sex"]`, is an intersection,
    whose groups have names like `North*Female`.
    """
    min_cell: int = Field(default=DEFAULT_MIN_CELL, ge=0)
    """The figures of a group with fewer patients than this are withheld."""
    synthetic: bool = False
    """Whether reports and messages say that the data is synthetic."""
    predictions: Predictions
    """Where the predictions are."""
    labels: Labels
    """Where the outcomes are."""
    features: Features = Features()
    """The model's inputs."""
    alerts: Alerts = Alerts()
    """Floors and budgets."""
    changes: tuple[Change, ...] = ()
    """What has been done to the model."""
    accepted: tuple[Acceptance, ...] = ()
    """Known problems."""
    silences: tuple[SilentPeriod, ...] = ()
    """Times when no one is told."""
    challengers: tuple[Challenger, ...] = ()
    """Scores that run in shadow."""
    report: ReportSettings = ReportSettings()
    """The emailed report."""
    card: Card = Card()
    """Facts for the review."""

    @model_validator(mode="before")
    @classmethod
    def _labels_default_to_the_predictions_database(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        predictions, labels = given.get("predictions"), given.get("labels")
        if not (isinstance(predictions, dict) and isinstance(labels, dict)):
            return given
        if "url" in predictions and not {"url", "path"} & labels.keys():
            shared = {k: v for k, v in predictions.items() if k in ("url", "connect_args")}
            return {**given, "labels": shared | labels}
        return given

    @model_validator(mode="before")
    @classmethod
    def _flags_alone_are_ranks(cls, given: Any) -> Any:
        """With no score, a row is read as scoring 1 if it is flagged and 0 if not."""
        predictions = given.get("predictions") if isinstance(given, dict) else None
        if isinstance(predictions, dict) and not predictions.get("score"):
            return {**given, "score_kind": "rank"}
        return given

    @field_validator("holidays")
    @classmethod
    def _known_region(cls, region: str | None) -> str | None:
        return region and check_region(region)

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
        self._check_policies()
        self._check_flags_alone()
        self._check_interim()
        if not self.counts_every_score and (self.snooze or self.min_lead):
            raise ValueError('"snooze" and "min_lead" need pick = "every".')
        if self.counts_every_score and (self.labels.kind or not self.labels.time):
            raise ValueError(
                'pick = "every" needs events that have a "time", and fall in the stay.'
            )
        refuse_repeats([challenger.title for challenger in self.challengers], "challenger")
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

    def _check_policies(self) -> None:
        thresholds = [*self.tiers.values(), *(c.threshold for c in self.challengers)]
        for policy in map(self.policy_on, (date.min, *(change.date for change in self.changes))):
            thresholds += [policy.threshold, *dict(policy.site_thresholds).values()]
            if policy.threshold is None and not (policy.top or self.predictions.flag):
                raise ValueError(
                    'give a "threshold", or "top", or the predictions\' "flag" column.'
                )
            if policy.site_thresholds and not self.site:
                raise ValueError('"site_thresholds" needs "site", the column of sites.')
            if policy.top and policy.top.per == "week" != self.window:
                raise ValueError('a list for each week needs window = "week".')
        for threshold in thresholds:
            if threshold is not None:
                check_threshold(threshold, self.score_kind)
        if len(set(self.tiers.values())) < len(self.tiers):
            raise ValueError("two tiers begin at the same score.")
        for key, name, is_set in (
            ("tiers", "tier", self.tiers),
            ("version", "version", self.predictions.version),
        ):
            if is_set and any(name in dimension.split("*") for dimension in self.dimensions):
                raise ValueError(f'"{key}" makes a dimension "{name}". Remove that subgroup.')

    def _check_flags_alone(self) -> None:
        if self.has_score:
            return
        needing = {
            "threshold": self.threshold is not None,
            "site_thresholds": self.site_thresholds,
            "top": self.top,
            "tiers": self.tiers,
            "challengers": self.challengers,
            "roc_auc_floor": self.alerts.roc_auc_floor,
            "pick": self.predictions.pick in ("max", "every"),
        }
        if key := next((key for key, is_set in needing.items() if is_set), None):
            raise ValueError(f'this "{key}" needs the predictions\' "score" column.')
        if any(change.is_of_policy for change in self.changes):
            raise ValueError('a change of threshold needs the predictions\' "score" column.')

    def _check_interim(self) -> None:
        if self.interim and not self._has_timed_events:
            raise ValueError(
                '"interim" needs the labels\' "time", and cannot go with pick = "every".'
            )
        for span in self.interim or ():
            if span >= self.horizon:
                raise ValueError('each "interim" horizon must be shorter than "horizon".')
            if span % timedelta(days=1):
                raise ValueError('an "interim" horizon is a whole number of days, like "30d".')

    def _refuse_identifiers_as_groups(self) -> None:
        source = self.predictions
        grouped = {column for columns in self.dimensions.values() for column in columns}
        shown = grouped | {source.version or "", *self.features.categorical, *self.features.numeric}
        for column in shown & {source.id, source.subject, source.episode}:
            raise ValueError(
                f'"{column}" identifies a row or a person, so it cannot be a site, a subgroup '
                "or an input."
            )

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def has_score(self) -> bool:
        """If not, its rows' `score` is their flag, and no figure may treat that as a score."""
        return self.predictions.score is not None

    @property
    def _has_timed_events(self) -> bool:
        return bool(self.labels.time) and not self.counts_every_score

    @property
    def interim_days(self) -> tuple[int, ...]:
        """The shorter horizons that are measured while the full one runs, shortest first."""
        is_long = self.horizon > LONG_HORIZON and self._has_timed_events
        spans = (_USUAL_INTERIM if is_long else ()) if self.interim is None else self.interim
        return tuple(sorted({span.days for span in spans}))

    def within(self, days: int) -> Self:
        """A copy of this model whose horizon is `days`, for judging an interim horizon.

        The user's floors are for the full horizon, so the copy is compared with the reference
        alone. Precision is tested only where it has a floor, so it gets one of 1: the reference's
        precision is lower, and becomes the standard.
        """
        floors = {"recall_floor": None, "roc_auc_floor": None, "precision_floor": 1.0}
        budget = (self.alerts.false_page_budget - self.page_budget) / len(self.interim_days)
        return self.model_copy(
            update={
                "horizon": timedelta(days=days),
                "interim": (),
                "alerts": self.alerts.model_copy(update=floors | {"false_page_budget": budget}),
                "labels": self.labels.model_copy(update={"value": None}),  # only events count
            }
        )

    @property
    def page_budget(self) -> float:
        """The false pages a year for its own horizon. Any interim horizons share the other half."""
        return self.alerts.false_page_budget / (2 if self.interim_days else 1)

    def is_closed(self, day: date) -> bool:
        is_holiday = self.holidays is not None and day in public_holidays(self.holidays, day.year)
        return is_holiday or day in self.closed

    @property
    def counts_every_score(self) -> bool:
        return self.predictions.pick == "every"

    @property
    def stay_rules(self) -> StayRules:
        return StayRules(self.horizon, self.snooze, self.min_lead)

    @property
    def risk_kind(self) -> ScoreKind:
        """Of what is measured. The highest of many scores is no probability."""
        return "rank" if self.predictions.pick == "max" else self.score_kind

    @property
    def predicts_risk(self) -> bool:
        """Whether a row's score is the chance of that row's outcome."""
        return self.risk_kind != "rank" and not self.counts_every_score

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

    @property
    def shown_dimensions(self) -> dict[str, tuple[str, ...]]:
        """`dimensions`, and then those that are measured and never watched."""
        named = self.dimensions | ({"tier": (TIER_COLUMN,)} if self.tiers else {})
        if version := self.predictions.version:
            named["version"] = (version,)
            named |= {"site*version": (self.site, version)} if self.site else {}
        return named

    @property
    def tier_names(self) -> list[str]:
        """Lowest first, from the one under every tier that is set."""
        under = "none" if LOWEST_TIER in self.tiers else LOWEST_TIER
        return [under, *sorted(self.tiers, key=self.tiers.__getitem__)]

    def policy_on(self, day: date) -> FlagPolicy:
        policy = FlagPolicy(self.threshold, tuple(sorted(self.site_thresholds.items())), self.top)
        for change in self.changes:
            policy = change.applied_to(policy) if change.date <= day else policy
        return policy

    def with_first_weeks(self, span: tuple[date, date] | None) -> Self:
        """With these dates as its reference, unless it has been given one by their end."""
        if span is None or self.reference_on(span[1]):
            return self
        return self.model_copy(update={"reference": FirstWeeks(start=span[0], end=span[1])})

    @property
    def first_weeks(self) -> FirstWeeks | None:
        """Its reference, if that was not given."""
        return self.reference if isinstance(self.reference, FirstWeeks) else None

    def reference_on(self, day: date) -> Reference | None:
        changed = [c.reference for c in self.changes if c.date <= day and c.reference]
        return changed[-1] if changed else self.reference
