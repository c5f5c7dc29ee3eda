"""Requirements as flat records."""

from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel, Field

from monitor.export.records import Record
from monitor.results.requirements import RequirementState, Source
from monitor.results.snapshot import Snapshot
from monitor.text.requirements import Table


class RequirementRecord(BaseModel):
    model: str
    dimension: str
    group: str
    metric: str
    target: float | None = Field(
        description="What the metric is held to. Null until there is a floor or a reference."
    )
    source: Source = Field(description="Where the target comes from.")
    state: RequirementState = Field(description="Whether the requirement is met.")
    value: float | None = Field(
        description="The figure, which allows for care where care is recorded."
    )
    ci_low: float | None
    ci_high: float | None
    window_start: date | None
    window_end: date | None
    weeks_needed: int | None = Field(
        description="About how many more weeks would decide it, if that is known."
    )


REQUIREMENT_FIELDS = tuple(RequirementRecord.model_fields)


def requirement_records(snapshot: Snapshot) -> Iterator[Record]:
    """The whole model's come first."""
    for key, rows in Table.of(snapshot).by_slice.items():
        for one in (row.requirement for row in rows):
            known = vars(one) | key._asdict() | one.estimate.by_field()
            known |= {
                "model": snapshot.model,
                "window_start": one.start and one.start.isoformat(),
                "window_end": one.end and one.end.isoformat(),
            }
            yield {name: known[name] for name in REQUIREMENT_FIELDS}
