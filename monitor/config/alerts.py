"""What a model must achieve, and how many false alarms its owner will bear."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from monitor.config.base import Name, PositiveDuration, Section, Share
from monitor.errors import did_you_mean
from monitor.stats.metrics import METRICS


class Limit(Section):
    """Warns when a metric's whole interval is past a limit."""

    metric: str
    below: float | None = None
    above: float | None = None
    dimension: Name | None = None
    group: Name | None = None

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, name: str) -> str:
        if name not in METRICS:
            raise ValueError(f'there is no metric "{name}".{did_you_mean(name, METRICS)}')
        if METRICS[name].formula is None:
            raise ValueError(f'a limit is judged on single windows, which have no "{name}".')
        return name

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.below is None and self.above is None:
            raise ValueError('give a limit: "below", "above" or both.')
        if self.group and not self.dimension:
            raise ValueError('"group" needs its "dimension".')
        return self


Capacity = Annotated[int, Field(gt=0)]


class Alerts(Section):
    recall_floor: Share | None = None
    roc_auc_floor: float | None = Field(default=None, gt=0.5, lt=1)
    precision_floor: Share | None = None
    false_page_budget: float = Field(default=0.05, gt=0, le=12)
    false_warning_budget: float = Field(default=0.5, gt=0, le=52)
    early: bool = True
    quiet_after: PositiveDuration = timedelta(days=3)  # the shortest silence that is reported
    blind_after: PositiveDuration = timedelta(days=7)  # of a dead feed, before it pages
    failing_after: PositiveDuration = timedelta(days=1)  # of failed runs, before they page
    capacity: Capacity | dict[str, Capacity] | None = None  # flags a window: in all, or by site
    rules: tuple[Limit, ...] = ()

    @property
    def floors(self) -> dict[str, float]:
        """By metric, those that are set."""
        given = {
            "recall": self.recall_floor,
            "roc_auc": self.roc_auc_floor,
            "precision": self.precision_floor,
        }
        return {metric: floor for metric, floor in given.items() if floor is not None}

    def capacity_of(self, dimension: str, group: str) -> int | None:
        if isinstance(self.capacity, dict):
            return self.capacity.get(group) if dimension == "site" else None
        return self.capacity if dimension == "overall" else None
