"""An explanation as flat records: its pockets, its inputs and its splits."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from monitor.config.model import Model
from monitor.export.records import Record
from monitor.results.explanations import Explanation
from monitor.results.pockets import Pocket, Way
from monitor.results.slices import OVERALL, Slice
from monitor.stats.intervals import Estimate
from monitor.text.explanations import pocket_text, standing_text


class ExplanationRecord(BaseModel):
    model: str
    kind: Literal["pocket", "input", "split"] = Field(description="The part of the explanation.")
    rank: int = Field(description="1 for the record of its kind that matters most.")
    dimension: str
    group: str
    window_start: date
    window_end: date
    metric: str
    before: float | None = Field(description="A split's or a pocket's figure in the reference.")
    after: float | None = Field(description="That figure now.")
    value: float | None = Field(
        description="A pocket's observed over predicted events, the part of the change that an "
        "input accounts for, or a split's whole change."
    )
    ci_low: float | None = Field(description="Of a pocket, allowing for the search.")
    ci_high: float | None
    conditions: list[dict[str, str | float | None]] | None = Field(
        description="Each of a pocket's conditions, with its `column`, its `test` (`<=`, `>`, `==` "
        "or `missing`) and its `value`."
    )
    slice: str | None = Field(description="The same conditions, as `--slice` takes them.")
    way: Way | None = Field(description="More events, fewer events, or a poor ranking.")
    standing: bool | None = Field(description="Whether the pocket was there in the reference.")
    share: float | None = Field(description="The pocket's share of the predictions.")
    recall: float | None = Field(description="The pocket's recall. It is null under care.")
    recall_before: float | None = Field(description="Its recall in the reference.")
    description: str | None = Field(description="The pocket in words.")
    input: str | None = Field(description="The input's name.")
    mix: float | None = Field(description="The part of `value` that came with other patients.")
    mix_low: float | None = Field(description="The lower end of its interval, for a split.")
    mix_high: float | None = Field(description="The upper end.")
    within: float | None = Field(description="The part that the same patients account for.")
    within_low: float | None = Field(description="The lower end of its interval, for a split.")
    within_high: float | None = Field(description="The upper end.")


EXPLANATION_FIELDS = tuple(ExplanationRecord.model_fields)


def explanation_records(model: Model, found: Explanation) -> Iterator[Record]:
    """Of each kind, the one that matters most comes first."""
    shared = _shared(model, found.slice, found.start, found.end)
    for rank, pocket in enumerate(found.pockets, start=1):
        yield shared | _pocket(model, pocket, rank, standing=False)
    for rank, one in enumerate(found.inputs, start=1):
        yield shared | {
            "kind": "input", "rank": rank, "metric": found.splits[0].metric, "input": one.name,
            "value": one.total, "mix": one.mix, "within": one.within,
        }  # fmt: skip
    for rank, split in enumerate(found.splits, start=1):
        yield shared | {
            "kind": "split", "rank": rank, "metric": split.metric, "before": split.before,
            "after": split.after, "value": split.after - split.before,
            **_part("mix", split.mix), **_part("within", split.within),
        }  # fmt: skip


def standing_records(model: Model, pockets: Sequence[Pocket]) -> Iterator[Record]:
    for rank, pocket in enumerate(pockets, start=1):
        yield _shared(model, OVERALL, pocket.start, pocket.end) | _pocket(model, pocket, rank, True)


def _shared(model: Model, key: Slice, start: date, end: date) -> Record:
    dates = {"window_start": start.isoformat(), "window_end": end.isoformat()}
    return dict.fromkeys(EXPLANATION_FIELDS) | {"model": model.name} | key._asdict() | dates


def _pocket(model: Model, pocket: Pocket, rank: int, standing: bool) -> Record:
    """Its conditions name the source's own columns, so that a query can use them."""
    columns = {"site": model.site} if model.site else {}
    return {
        "kind": "pocket",
        "rank": rank,
        "metric": "observed_expected",
        "before": pocket.before,
        "after": pocket.ratio.value,
        "value": pocket.ratio.value,
        "ci_low": pocket.ratio.ci_low,
        "ci_high": pocket.ratio.ci_high,
        "conditions": [
            one._replace(column=columns.get(one.column, one.column))._asdict()
            for one in pocket.slice.conditions
        ],
        "slice": pocket.slice.group,
        "way": pocket.way,
        "standing": standing,
        "share": pocket.share,
        "recall": pocket.recall,
        "recall_before": pocket.recall_before,
        "description": (standing_text if standing else pocket_text)(model, pocket),
    }


def _part(name: str, part: Estimate) -> Record:
    return {name: part.value, f"{name}_low": part.ci_low, f"{name}_high": part.ci_high}
