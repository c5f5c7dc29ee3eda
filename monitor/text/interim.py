"""Interim figures in words. Each says which events it counts, since it is not the final one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from monitor.config.model import Model
from monitor.results.interim import InterimFigure, interim_topic
from monitor.results.slices import Slice
from monitor.results.status import MonitorStatus
from monitor.stats.metrics import METRICS
from monitor.text import words


@dataclass(frozen=True)
class Horizon:
    """One slice's figures within one interim horizon."""

    title: str
    dates: str
    figures: Sequence[InterimFigure]


def horizons(model: Model, status: MonitorStatus, key: Slice) -> list[Horizon]:
    found = []
    for days, group in groupby((f for f in status.interim if f.slice == key), lambda f: f.days):
        figures = list(group)
        title = words.sentence_case(f"{words.plural(model.outcome)} {interim_topic(days)}")
        found.append(Horizon(title, words.dates(figures[0].start, figures[0].end), figures))
    return found


def caveat(model: Model) -> str:
    care = " They allow for recorded care." if model.predictions.intervention else ""
    return (
        f"The full horizon is {words.duration(model.horizon)}, so these figures count only the "
        f"{words.plural(model.outcome)} that came sooner. Each is held to the reference's figure "
        f"for the same days, and never to a floor.{care}"
    )


def interim_sentence(model: Model, status: MonitorStatus, key: Slice) -> str | None:
    """Of the shortest horizon that has a recall, since that has the newest predictions."""
    own = (f for f in status.interim if f.slice == key and f.metric == "recall")
    if (one := next((f for f in own if f.estimate.value is not None), None)) is None:
        return None
    before = one.reference.value if one.reference else None
    return (
        f"Interim {words.lower_first(METRICS[one.metric].title)}, of {words.plural(model.outcome)} "
        f"{interim_topic(one.days)}, is {words.with_interval(one.estimate)} for "
        f"{words.dates(one.start, one.end)}"
        + ("." if before is None else f", against {before:.2f} in the reference.")
    )
