"""The bars of an explanation's picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from monitor.alerts.rules.pocket import times
from monitor.config.model import Model
from monitor.results.explanations import Explanation
from monitor.results.pockets import Pocket
from monitor.text import explanations as said
from monitor.text.words import dimension_name, plural, sentence_case


class Bar(NamedTuple):
    """Its place is in percent of the width."""

    name: str
    left: float
    width: float
    figure: str
    style: str  # "whole", "mix", "within", "usual" or "now"
    interval: str = ""


@dataclass(frozen=True)
class Bars:
    bars: list[Bar]
    mark: float  # where the line lies that they are read against


@dataclass(frozen=True)
class Picture:
    summary: str
    metric: str
    split: Bars
    inputs: Bars
    pockets: list[tuple[str, str, Bars]]  # a sentence, what is drawn, and the bars


def picture(model: Model, found: Explanation) -> Picture:
    split, inputs = found.splits[0], said.leading_inputs(found)
    parts = [
        ("The whole change", split.after - split.before, "whole", ""),
        (said.MIX, split.mix.value or 0, "mix", said.bounds(split.mix)),
        (said.WITHIN, split.within.value or 0, "within", said.bounds(split.within)),
    ]
    by_input = [
        (
            sentence_case(dimension_name(i.name)),
            i.total,
            "mix" if abs(i.mix) > abs(i.within) else "within",
            "",
        )
        for i in inputs
    ]
    values = [0.0, *(value for _, value, _, _ in (*parts, *by_input))]
    low, reach = min(values), (max(values) - min(values)) or 1.0

    def drawn(rows: Sequence[tuple[str, float, str, str]]) -> Bars:
        """On one scale, so that an input's bar can be set against the whole change."""
        bars = [
            Bar(
                name,
                100 * (min(value, 0) - low) / reach,
                100 * abs(value) / reach,
                said.signed(value),
                *rest,
            )
            for name, value, *rest in rows
        ]
        return Bars(bars, -100 * low / reach)

    return Picture(
        said.change_text(model, found),
        said.metric_name(model, split.metric),
        drawn(parts),
        drawn(by_input),
        [(said.pocket_text(model, one), *_pocket_bars(model, one)) for one in found.pockets],
    )


def _pocket_bars(model: Model, pocket: Pocket) -> tuple[str, Bars]:
    if pocket.way == "ranking":
        shares = {"In the reference": pocket.recall_before, "Now": pocket.recall}
        bars = [
            Bar(name, 0, 100 * share, f"{share:.2f}", "now" if name == "Now" else "usual")
            for name, share in shares.items()
            if share is not None
        ]
        return "Their recall", Bars(bars, 0)
    ratios = {
        "In the reference": pocket.before,
        "Now": pocket.ratio.value,
        "Everyone else now": pocket.others,
    }
    top = max(1.0, *(ratio or 0 for ratio in ratios.values()))
    bars = [
        Bar(name, 0, 100 * ratio / top, times(ratio), "now" if name == "Now" else "usual")
        for name, ratio in ratios.items()
        if ratio is not None
    ]
    return f"Their {plural(model.outcome)}, over those expected. The line is at 1", Bars(
        bars, 100 / top
    )
