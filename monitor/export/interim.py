"""Interim figures as flat records."""

from collections.abc import Iterator
from datetime import date

from pydantic import BaseModel, Field

from monitor.export.records import Record
from monitor.results.snapshot import Snapshot
from monitor.stats.intervals import Estimate


class InterimRecord(BaseModel):
    model: str
    within_days: int = Field(description="Only events this soon after the prediction count.")
    dimension: str
    group: str
    metric: str
    value: float | None = Field(description="Null where undefined; `reason` then says why.")
    ci_low: float | None
    ci_high: float | None
    reason: str | None
    window_start: date
    window_end: date
    reference: float | None = Field(description="The reference's figure, within the same days.")
    reference_ci_low: float | None = Field(description="The lower end of the reference's interval.")
    reference_ci_high: float | None = Field(description="The upper end of that interval.")
    paging: bool = Field(description="Whether its rule is paging, perhaps on newer predictions.")


INTERIM_FIELDS = tuple(InterimRecord.model_fields)


def interim_records(snapshot: Snapshot) -> Iterator[Record]:
    for one in snapshot.status.interim:
        before = one.reference or Estimate(None)
        known = vars(one) | one.slice._asdict() | one.estimate.by_field()
        known |= {
            "model": snapshot.model,
            "within_days": one.days,
            "window_start": one.start.isoformat(),
            "window_end": one.end.isoformat(),
            "reference": before.value,
            "reference_ci_low": before.ci_low,
            "reference_ci_high": before.ci_high,
            "paging": one.paging_since is not None,
        }
        yield {name: known[name] for name in INTERIM_FIELDS}
