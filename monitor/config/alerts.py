"""What a model must achieve, and how many false alarms its owner will bear."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from monitor.config.base import Name, PositiveDuration, Section, Share
from monitor.errors import did_you_mean
from monitor.stats.metrics import METRICS


class Limit(Section):
    """A warning of your own. It fires when a metric's whole interval, in a window that has ended,
    is past a limit. These warnings are outside the budget of false warnings.
    """

    metric: str
    """The name of any metric that single windows have."""
    below: float | None = None
    """Warn when the metric is under this limit."""
    above: float | None = None
    """Warn when the metric is over this limit."""
    dimension: Name | None = None
    """Judge each group of this site or subgroup column. Without it, the whole model is judged."""
    group: Name | None = None
    """Judge only this group of the dimension."""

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
    """What the model must achieve, and how many false alerts you will bear. Most models need only
    `recall_floor`.
    """

    recall_floor: Share | None = None
    """The recall that the clinic requires. Without it, the target is the reference period's recall.
    """
    roc_auc_floor: float | None = Field(default=None, gt=0.5, lt=1)
    """The ROC-AUC that the clinic requires. Without it, the target is 0.02 under the reference
    period's.
    """
    precision_floor: Share | None = None
    """The precision that the clinic requires. Without it, precision is not judged."""
    false_page_budget: float = Field(default=0.05, gt=0, le=12)
    """The false pages that a sound model may raise in a year, over all of its slices and rules."""
    false_warning_budget: float = Field(default=0.5, gt=0, le=52)
    """The false warnings that a sound model may raise in a year."""
    early: bool = True
    """Whether a page may rest on windows whose labels are not all in yet."""
    quiet_after: PositiveDuration = timedelta(days=3)
    """The shortest silence of a feed that is reported."""
    blind_after: PositiveDuration = timedelta(days=7)
    """How long a feed may be dead before that pages."""
    failing_after: PositiveDuration = timedelta(days=1)
    """How long runs may fail before that pages."""
    capacity: Capacity | dict[str, Capacity] | None = None
    """The flags that the team can follow up in one window: a number, or a number for each site, as
    in `{ North = 80, West = 40 }`.
    """
    rules: tuple[Limit, ...] = ()
    """Your own warnings."""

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
