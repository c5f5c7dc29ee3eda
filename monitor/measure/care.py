"""Figures as they would be if care had prevented no event.

Care that works prevents flagged events, which lowers recall though no more are missed. So a treated
row counts as the events that its score would have brought without care.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from monitor.config.model import Model
from monitor.measure.counting import count_labelled
from monitor.measure.expected import ExpectedRisk
from monitor.results.counts import FLAGGED, Bands
from monitor.results.periods import SliceResult
from monitor.results.slices import Partition, Slice
from monitor.stats.banded_auc import banded_auc
from monitor.stats.gaps import design_effect
from monitor.stats.intervals import Estimate, share_among, spanning
from monitor.stats.measure import FEW, NO_LABELS_IN
from monitor.stats.metrics import METRICS, WITHOUT_CARE
from monitor.stats.sample import Floats

_NO_LABELS = NO_LABELS_IN.values()
_UNKNOWN_RISK = "too few untreated rows to allow for care"


class CareCounts(NamedTuple):
    """The labelled rows of one period, and the risk that their scores have without care."""

    slices: Sequence[Slice]
    counts: Bands  # by slice, flag, care and band
    risk: ExpectedRisk  # for those slices

    @classmethod
    def of_rows(
        cls, frame: pd.DataFrame, parts: Sequence[Partition], model: Model, risk: ExpectedRisk
    ) -> "CareCounts":
        slices = [key for part in parts for key in part.slices]
        counts = count_labelled(frame, parts, model)
        if not risk.is_known:  # before its first run, a rank has only these rows to learn from
            risk = ExpectedRisk(counts, slices, model.score_kind == "rank")
        return cls(slices, counts, risk.for_slices(slices))

    @property
    def levels(self) -> Floats:
        """By slice. Tiers share the whole's, since a tier that is treated cannot show its own."""
        levels = untreated_level(self.risk, self.counts.each(lambda a: a[np.newaxis]))
        return np.where([key.dimension == "tier" for key in self.slices], levels[0], levels)


def bands_without_care(risk: ExpectedRisk, counts: Bands, known: Floats | float = 1.0) -> Bands:
    """Of counts that end with slice, flag, care and band. The axis of care is summed away."""
    untreated, treated = counts.by_care()
    prevented = treated.events
    if treated.rows.any():
        expected = treated.rows * risk.of(treated) * np.asarray(known)[..., None]
        prevented = np.where(np.isnan(expected), prevented, expected)
    return Bands(
        untreated.rows + treated.rows, untreated.events + prevented, untreated.risk + treated.risk
    )


def events_without_care(risk: ExpectedRisk, counts: Bands, known: Floats | float = 1.0) -> Floats:
    """As `bands_without_care`, summed over the bands."""
    return np.asarray(bands_without_care(risk, counts, known).events.sum(axis=-1))


def untreated_level(risk: ExpectedRisk, counts: Bands, known: Floats | float = 1.0) -> Floats:
    """By slice: the events of untreated rows, over those that their scores used to bring.

    The counts are by window, slice, flag, care and band.
    """
    untreated = counts.by_care()[0]
    expected = (untreated.rows * risk.of(untreated)).sum(axis=-1) * known
    seen, due = (a.sum(axis=(0, -1)) + FEW for a in (untreated.events.sum(axis=-1), expected))
    return np.asarray(np.nan_to_num(seen / due, nan=1))


def at_either_level(figure_at: Callable[[float], Estimate], level: float) -> Estimate:
    """A figure, when untreated patients have `level` times the events that they used to have.

    Nothing shows whether treated patients would have had more too. So the figure lies half way
    between the two possibilities, and its interval spans both.
    """
    return spanning(figure_at(np.sqrt(level)), [figure_at(1.0), figure_at(level)])


def with_care_allowed_for(
    results: Mapping[Slice, SliceResult], care: CareCounts
) -> dict[Slice, SliceResult]:
    """Each slice that has outcomes gains the metrics that are declared `WITHOUT_CARE`."""
    seen, every = (bands_without_care(care.risk, care.counts, n) for n in (0.0, 1.0))
    treated, levels = care.counts.by_care()[1].rows, care.levels

    def figure_at(name: str, result: SliceResult, at: int, level: float) -> Estimate:
        rows = every.rows[at]
        events = seen.events[at] + level * (every.events[at] - seen.events[at])
        if name == "roc_auc":
            repeats = design_effect("recall", result.estimated, result.metrics)
            found = banded_auc(rows[None], events[None]).estimate(0, repeats)
        else:
            hits, among = {
                "recall": (events[FLAGGED].sum(), events.sum()),
                "precision": (events[FLAGGED].sum(), rows[FLAGGED].sum()),
                "prevalence": (events.sum(), rows.sum()),
            }[name]
            repeats = design_effect(name, result.estimated, result.metrics)
            found = share_among(hits, among, min(repeats, among))
        return replace(found, method="care_adjusted")

    def figure(name: str, result: SliceResult, at: int) -> Estimate:
        if not (treated[at].any() and result.labelled) or result.metrics[name].reason in _NO_LABELS:
            return result.metrics[name]
        if not care.risk.is_known:
            return Estimate(None, reason=_UNKNOWN_RISK)
        return at_either_level(partial(figure_at, name, result, at), float(levels[at]))

    allowed = dict(results)
    for at, key in enumerate(care.slices):
        if (result := results.get(key)) and result.positives is not None:
            added = {
                form: figure(name, result, at)
                for name, form in WITHOUT_CARE.items()
                if name in result.metrics
            }
            every_metric = {**result.metrics, **added}
            in_order = {name: every_metric[name] for name in METRICS if name in every_metric}
            allowed[key] = replace(result, metrics=in_order)
    return allowed
