"""What a committee asks of a model, and only its owner knows."""

from datetime import date
from typing import Annotated, Any

from pydantic import Field, field_validator

from monitor.config.base import Name, Section

Text = Annotated[str, Field(max_length=5000)]


class Card(Section):
    """What a committee asks about a model. The review prints it, and it changes no figure."""

    owner: Text | None = None
    """Who answers for the model."""
    developer: Text | None = None
    """Who made the model."""
    intended_use: Text | None = None
    """The decision that the model supports."""
    population: Text | None = None
    """The patients whom the model is meant for."""
    outcome_definition: Text | None = None
    """What counts as an event, in words."""
    protected_inputs: tuple[Name, ...] | None = None
    """The model's inputs that measure race, color, national origin, sex, age or disability. An
    empty list says that there are none.
    """
    next_review: date | None = None
    """When the model is next due for review. `riskwatch check` warns once that date has passed."""

    @field_validator("protected_inputs", mode="before")
    @classmethod
    def _one_is_a_list_of_one(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given
