"""What each change and version did, as flat records."""

import datetime
from collections.abc import Iterator

from pydantic import BaseModel, Field

from monitor.export.records import Record
from monitor.results.changes import ChangeKind, Comparison
from monitor.results.periods import Window
from monitor.results.snapshot import Snapshot


class ChangeRecord(BaseModel):
    model: str
    date: datetime.date = Field(description="When it reached the first of these sites.")
    kind: ChangeKind = Field(description="What sort of change it was.")
    note: str = Field(description="What was done.")
    dimension: str = Field(description="`overall` is for the sites that changed, together.")
    group: str
    metric: str
    before: float | None = Field(description="The metric before the change.")
    after: float | None = Field(description="The metric after it.")
    value: float | None = Field(
        description="The difference, less what unchanged sites and the season account for. "
        "Null while there are too few outcomes."
    )
    ci_low: float | None = Field(
        description="The lower end of an interval that holds at 95% for all of a change's records "
        "together."
    )
    ci_high: float | None
    verdict: Comparison = Field(description="What the change did to the metric.")
    before_start: datetime.date | None = Field(
        description="The first day of the predictions before it."
    )
    before_end: datetime.date | None = Field(description="The day after their last.")
    after_start: datetime.date | None = Field(
        description="The first day of the predictions after it."
    )
    after_end: datetime.date | None = Field(description="The day after their last.")


CHANGE_FIELDS = tuple(ChangeRecord.model_fields)


def change_records(snapshot: Snapshot, dates: Window | None = None) -> Iterator[Record]:
    """Oldest first. With `dates`, only the changes that reached some site within them."""
    for change in snapshot.status.changes:
        for effect in change.effects if dates is None or change.is_within(dates) else ():
            before, after = effect.dates_before, effect.dates_after
            yield ChangeRecord(
                model=snapshot.model,
                date=change.days_in(effect.slice)[0],
                kind=change.kind,
                note=change.note,
                dimension=effect.slice.dimension,
                group=effect.slice.group,
                metric=effect.metric,
                before=effect.before.value,
                after=effect.after.value,
                value=effect.difference.value,
                ci_low=effect.difference.ci_low,
                ci_high=effect.difference.ci_high,
                verdict=effect.verdict,
                before_start=before.start if before else None,
                before_end=before.end if before else None,
                after_start=after.start if after else None,
                after_end=after.end if after else None,
            ).model_dump(mode="json")
