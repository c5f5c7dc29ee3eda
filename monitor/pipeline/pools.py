"""Mature windows measured as one sample, with curves, and advice for the trailing pool."""

import pandas as pd

from monitor.config.model import Model
from monitor.decisions.advice import advise
from monitor.ingest.flagging import stated_thresholds
from monitor.ingest.packed import PackedRows, stacked
from monitor.ingest.reader import Reader, at_sites, positions_in, rows_in
from monitor.ingest.rows import Rows, without_open_outcomes, without_outcomes
from monitor.measure.care import CareCounts, with_care_allowed_for
from monitor.measure.partitions import partition
from monitor.measure.periods import model_sample
from monitor.measure.slices import measure_ranked, ranked
from monitor.measure.weights import weigh
from monitor.pipeline.plan import PoolOrder
from monitor.results.calendar import DAY
from monitor.results.periods import Period
from monitor.results.slices import OVERALL


def measure_pool(reader: Reader, order: PoolOrder, rows: list[PackedRows]) -> Period:
    """Empties `rows`. This is a run's peak of memory, so each form of them frees the one before."""
    model, kind = reader.model, order.kind
    frame = without_open_outcomes(stacked(rows))
    rows.clear()
    members = [member for member in order.members if _is_still_whole(member, frame, model)]
    if not members:
        return Period(kind, order.members[0].start, order.members[-1].end, "mature", None, {})
    if len(members) < len(order.members):
        frame = frame.loc[positions_in(Rows(frame), members, model)]
    start, end = members[0].start, members[-1].end
    stated = stated_thresholds(frame, model, end - DAY)
    parts = partition(frame, model.shown_dimensions)
    held = at_sites(frame, model, {member.span: member.held_sites for member in members})
    frame, advice = weigh(frame, model, held), None
    if kind == "trailing":
        watched = parts[: 1 + len(model.dimensions)]
        advice = advise(without_outcomes(frame, held), watched, model, reader.today, order.risk)
    care = order.risk and CareCounts.of_rows(
        without_outcomes(frame, held), parts, model, order.risk
    )

    sample = model_sample(frame, model, held if held.any() else None)
    del frame
    sample, parts = ranked(sample, parts)
    slices = measure_ranked(sample, parts, with_curves=True)
    return Period(
        kind, start, end, "mature", stated.common,
        with_care_allowed_for(slices, care) if care else slices,
        fingerprint=order.digest,
        advice=advice,
        held_sites=tuple(sorted({site for member in members for site in member.held_sites})),
        site_thresholds=stated.by_site,
    )  # fmt: skip


def _is_still_whole(window: Period, frame: pd.DataFrame, model: Model) -> bool:
    """A window that was kept through a purge cannot be pooled from what is left of it."""
    outcome = rows_in(Rows(frame), window, model).frame["outcome"]
    events = window.slices[OVERALL].positives or 0
    return bool(len(outcome) >= 0.98 * window.predictions and (outcome == 1).sum() >= 0.98 * events)
